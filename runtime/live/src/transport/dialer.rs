use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use quinn::ClientConfig;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout_at};

use super::arrival_queue::ArrivalSender;
use super::close_reason::describe_error;
use super::commands::{Command, CommandReceiver};
use super::emulation::Emulation;
use super::endpoint::{DIALED, Endpoint};
use super::event::{Arrival, TransportEvent};
use super::handle::SharedConnectionState;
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
    pub(super) shared: Arc<SharedConnectionState>,
    pub(super) spawner: TaskSpawner,
}

/// The endpoint that connected, or the reason for the failure to show to users.
type DialResult = Result<Endpoint, String>;

impl Dialer {
    pub(super) async fn run(self, mut commands: CommandReceiver, arrivals: ArrivalSender) {
        let mut early = Vec::new();
        let outcome = tokio::select! {
            outcome = self.connect() => outcome,
            reason = collect_until_closed(&mut commands, &mut early) => Err(reason),
        };
        match outcome {
            Ok(mut endpoint) => {
                if let Ok(address) = endpoint.socket.local_address() {
                    self.local_address.get_or_init(|| address);
                }
                endpoint.open_dialed(early);
                endpoint.run(commands, arrivals).await;
            }
            Err(reason) => report_failure(reason, &arrivals),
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
            match socket::open(source_for(target), self.emulation.as_ref(), &self.spawner) {
                Ok(socket) => {
                    let (endpoint, shared) = (Endpoint::new(socket, None), Arc::clone(&self.shared));
                    let wait = ATTEMPT_DELAY * (attempts.len() - earlier) as u32;
                    attempts.spawn(attempt(endpoint, config.clone(), target, shared, wait));
                }
                Err(error) => failure = error.to_string(),
            }
        }
        if attempts.is_empty() { Err(failure) } else { Ok(()) }
    }
}

/// Tells the transport that its connection could not be made.
pub(super) fn report_failure(reason: String, arrivals: &ArrivalSender) {
    let arrival =
        Arrival { at: Instant::now().into(), connection: DIALED.number, what: TransportEvent::Closed(reason) };
    // This fails only if the transport is shutting down.
    let _ = arrivals.send(vec![arrival.into()]);
}

/// Keeps the reliable messages that are sent during the dial. Returns a reason if the transport gives the dial up.
async fn collect_until_closed(commands: &mut CommandReceiver, early: &mut Vec<Command>) -> String {
    while let Some(batch) = commands.recv().await {
        for (_, command) in batch {
            match command {
                Command::Reliable(_) => early.push(command),
                Command::Abort(reason) => return reason.to_string(),
                Command::Close => return String::new(),
                Command::Datagram(_) | Command::ResumeReading => {}
            }
        }
    }
    String::new()
}

async fn attempt(
    mut endpoint: Endpoint,
    config: ClientConfig,
    target: SocketAddr,
    shared: Arc<SharedConnectionState>,
    wait: Duration,
) -> DialResult {
    sleep(wait).await;
    endpoint.dial(config, target, shared).map_err(|error| format!("cannot dial {target}: {error}"))?;
    endpoint.connected().await.map_err(|error| describe_error(&error))?;
    Ok(endpoint)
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
