use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use quinn::{ClientConfig, Connection, Endpoint};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout_at};

use super::arrival_queue::ArrivalSender;
use super::close_reason::describe_error;
use super::connection::run_connection;
use super::emulation::Emulation;
use super::handle::ConnectionCommands;
use super::limits::{DIAL_TIMEOUT, MAX_ADDRESSES};
use super::tasks::TaskSpawner;
use super::{quic, socket};
use crate::Fingerprint;

/// How long one of a name's addresses is tried alone before the next is tried too, as in RFC 8305.
const ATTEMPT_DELAY: Duration = Duration::from_millis(250);
/// How much longer the other addresses are tried once one has answered and failed. They are probably silent.
const TIMEOUT_AFTER_FAILURE: Duration = Duration::from_secs(2);
/// A handshake that takes this long is joined by a fresh one. QUIC doubles its wait after each loss, so two bursts of
/// loss can hold one handshake up for longer than the whole dial may take.
const REDIAL_AFTER: Duration = Duration::from_secs(4);

/// The task that establishes one connection, and then runs it.
pub(super) struct Dialer {
    pub(super) address: String,
    pub(super) fingerprint: Fingerprint,
    pub(super) emulation: Option<Emulation>,
    pub(super) local_address: Arc<OnceLock<SocketAddr>>,
    pub(super) spawner: TaskSpawner,
}

/// The endpoint that connected and its connection, or the reason for the failure to show to users.
type DialResult = Result<(Endpoint, Connection), String>;

impl Dialer {
    pub(super) async fn run(self, mut commands: ConnectionCommands, arrival_sender: ArrivalSender) {
        let outcome = tokio::select! {
            outcome = self.connect() => outcome,
            reason = &mut commands.abort => Err(reason.map(|reason| reason.to_string()).unwrap_or_default()),
        };
        match outcome {
            Ok((endpoint, connection)) => {
                if let Ok(address) = endpoint.local_addr() {
                    self.local_address.get_or_init(|| address);
                }
                commands.shared.connection.get_or_init(|| connection.clone());
                arrival_sender.opened(connection.remote_address(), None);
                run_connection(connection, commands, arrival_sender).await;
            }
            Err(reason) => arrival_sender.closed(reason),
        }
    }

    async fn connect(&self) -> DialResult {
        let mut deadline = Instant::now() + DIAL_TIMEOUT;
        let targets = self.resolve(deadline).await?;
        let mut attempts = JoinSet::new();
        let mut failure = None;
        loop {
            if failure.is_none() {
                self.start_attempts(&targets, &mut attempts)?;
            }
            let redial = Instant::now() + REDIAL_AFTER;
            while let Ok(Some(Ok(outcome))) = timeout_at(deadline.min(redial), attempts.join_next()).await {
                match outcome {
                    Ok(connected) => return Ok(connected),
                    Err(reason) => failure = failure.or(Some(reason)),
                }
                deadline = deadline.min(Instant::now() + TIMEOUT_AFTER_FAILURE);
            }
            if attempts.is_empty() || Instant::now() >= deadline {
                break;
            }
        }
        Err(failure.unwrap_or_else(|| format!("no answer from {} within {} s", self.address, DIAL_TIMEOUT.as_secs())))
    }

    async fn resolve(&self, deadline: Instant) -> Result<Vec<SocketAddr>, String> {
        let address = &self.address;
        match timeout_at(deadline, tokio::net::lookup_host(address)).await {
            Ok(Ok(found)) => Ok(found.take(MAX_ADDRESSES).collect()),
            Ok(Err(error)) => Err(format!("cannot find {address}: {error}")),
            Err(_) => Err(format!("cannot find {address} within {} s", DIAL_TIMEOUT.as_secs())),
        }
    }

    /// Skips a target for which no socket can be opened, as when the system has no IPv6. It fails if that leaves no
    /// target.
    fn start_attempts(&self, targets: &[SocketAddr], attempts: &mut JoinSet<DialResult>) -> Result<(), String> {
        let config = quic::client_config(self.fingerprint).map_err(|error| error.to_string())?;
        let earlier = attempts.len();
        let mut failure = format!("{} has no address", self.address);
        for &target in targets {
            match socket::open(source_for(target), None, self.emulation.as_ref(), &self.spawner) {
                Ok(endpoint) => {
                    let wait = ATTEMPT_DELAY * (attempts.len() - earlier) as u32;
                    attempts.spawn(attempt(endpoint, config.clone(), target, wait));
                }
                Err(error) => failure = error.to_string(),
            }
        }
        if attempts.is_empty() { Err(failure) } else { Ok(()) }
    }
}

async fn attempt(endpoint: Endpoint, config: ClientConfig, target: SocketAddr, wait: Duration) -> DialResult {
    sleep(wait).await;
    // The server name is neither sent nor checked, because the fingerprint identifies the server.
    let connecting = endpoint.connect_with(config, target, "plugsync");
    let connecting = connecting.map_err(|error| format!("cannot dial {target}: {error}"))?;
    Ok((endpoint, connecting.await.map_err(|error| describe_error(&error))?))
}

/// The address to bind to. A game on one computer opens no port to the network, and so triggers no firewall prompt.
fn source_for(target: SocketAddr) -> SocketAddr {
    let ip: IpAddr = match target.ip() {
        IpAddr::V4(ip) if ip.is_loopback() => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(ip) if ip.is_loopback() => Ipv6Addr::LOCALHOST.into(),
        IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    SocketAddr::new(ip, 0)
}
