//! QUIC, on a thread of its own.

use std::sync::mpsc;

use plugsync_links::load_network;
use plugsync_live::{Arrival, Emulation, Identity, Invite, SetupError, TransportEvent, public_address};
use plugsync_workspace_model::Seed;
use tokio::runtime::Runtime;

use super::{Connection, Delivery, Input, Secret, Transport};
use crate::client::{Client, HostRole};
use crate::options::random_secret;
use crate::{Error, Options};

/// After this many arrivals the session's timers get their turn, so that a flood cannot stop the game.
const MAX_ARRIVALS_AT_ONCE: usize = 2048;

/// The transport of [`Game::host`](crate::Game::host) and [`Game::join`](crate::Game::join). Make one yourself only to
/// pair it with another transport.
pub struct Quic(Option<(plugsync_live::Transport, Runtime)>);

impl Quic {
    /// Listens as the options say. Returns the invite too, which has `secret` in it.
    pub fn listen(options: &Options, secret: Secret) -> Result<(Self, String), Error> {
        let identity = options.identity.clone().map_or_else(Identity::generate, Ok)?;
        let emulation = options.network.as_deref().map(load_network).transpose()?;
        let emulation = emulation.map(|network| Emulation::for_host(&network, Seed::new(1))).transpose()?;
        let runtime = runtime()?;
        let listen = || plugsync_live::Transport::listen(options.listen, &identity, emulation);
        let quic = Self(Some((in_runtime(&runtime, listen)?, runtime)));
        let bound = quic.0.as_ref().and_then(|(transport, _)| transport.local_address()).unwrap_or(options.listen);
        let address = public_address(bound, options.public_address.as_deref())?;
        Ok((quic, Invite { address, fingerprint: identity.fingerprint(), secret }.to_string()))
    }

    fn dial(invite: &Invite, options: &Options) -> Result<Self, Error> {
        let emulation = options.network.as_deref().map(load_network).transpose()?;
        let emulation = emulation.map(|network| Emulation::for_guest(&network, Seed::new(1))).transpose()?;
        let runtime = runtime()?;
        let dial = || plugsync_live::Transport::dial(&invite.address, invite.fingerprint, emulation);
        Ok(Self(Some((in_runtime(&runtime, dial), runtime))))
    }

    fn with(&mut self, call: impl FnOnce(&mut plugsync_live::Transport)) {
        if let Some((transport, _)) = &mut self.0 {
            call(transport);
        }
    }
}

fn runtime() -> Result<Runtime, SetupError> {
    plugsync_live::quic_thread_runtime().map_err(SetupError::Thread)
}

fn in_runtime<T>(runtime: &Runtime, make: impl FnOnce() -> T) -> T {
    let _entered = runtime.enter();
    make()
}

impl Transport for Quic {
    fn poll(&mut self, deliver: &mut dyn FnMut(Input<'_>)) {
        self.with(|transport| {
            for _ in 0..MAX_ARRIVALS_AT_ONCE {
                let Some(Arrival { connection: number, what, .. }) = transport.try_next() else { break };
                let connection = Connection(number);
                match &what {
                    TransportEvent::Opened(_) => {
                        deliver(Input::Opened(connection));
                        if let Some(binding) = transport.channel_binding(number) {
                            deliver(Input::Bound(connection, binding));
                        }
                    }
                    TransportEvent::Message(bytes) => deliver(Input::Message(connection, bytes)),
                    TransportEvent::Closed(why) => deliver(Input::Closed(connection, why)),
                }
            }
        });
    }

    fn send(&mut self, Connection(to): Connection, delivery: Delivery, bytes: &[u8]) {
        self.with(|transport| transport.queue(to, delivery, bytes));
    }

    fn close(&mut self, Connection(connection): Connection) {
        self.with(|transport| transport.close(connection));
    }

    fn allow(&mut self, Connection(from): Connection, max_bytes: usize) {
        self.with(|transport| transport.allow(from, max_bytes));
    }

    fn flush(&mut self) {
        self.with(plugsync_live::Transport::flush);
    }
}

impl Drop for Quic {
    /// Waits until the peers have the goodbyes. The caller may be inside another runtime, where `block_on` would panic.
    fn drop(&mut self) {
        if let Some((transport, runtime)) = self.0.take() {
            let (done, wait) = mpsc::channel::<()>();
            runtime.spawn(async move {
                transport.shut_down().await;
                drop(done);
            });
            wait.recv().unwrap_or_default();
            runtime.shutdown_background();
        }
    }
}

impl Client {
    pub(crate) fn host_quic(game: (&str, usize), role: HostRole, options: &Options) -> Result<Self, Error> {
        let mut options = options.clone();
        let secret = *options.secret.insert(options.secret.map_or_else(random_secret, Ok)?);
        let (quic, invite) = Quic::listen(&options, secret)?;
        let mut client = Self::host(quic, game, role, &options)?;
        client.invite = Some(invite);
        Ok(client)
    }

    pub(crate) fn join_quic(invite: &str, options: &Options) -> Result<Self, Error> {
        let invite: Invite = invite.parse()?;
        let mut client = Self::join(Quic::dial(&invite, options)?, invite.secret, options)?;
        client.invite = Some(invite.to_string());
        Ok(client)
    }
}
