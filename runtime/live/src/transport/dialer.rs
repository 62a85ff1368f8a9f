use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use quinn::{ClientConfig, Connection, Endpoint};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout_at};

use super::connection::carry;
use super::ending::explain;
use super::handle::Orders;
use super::inbox::Inbox;
use super::limits::{DIAL_TIMEOUT, MOST_ADDRESSES};
use super::tasks::Spawner;
use super::{Emulation, quic, socket};
use crate::Fingerprint;

/// How long each of a name's addresses has to itself before the next is tried too, as in RFC 8305.
const HEAD_START: Duration = Duration::from_millis(250);
/// How long the other addresses have left once one has answered and failed. They are most likely silent.
const SECOND_CHANCE: Duration = Duration::from_secs(2);

/// The task that makes one connection, and then carries it.
pub(super) struct Dialer {
    pub(super) address: String,
    pub(super) fingerprint: Fingerprint,
    pub(super) emulation: Option<Emulation>,
    pub(super) local_address: Arc<OnceLock<SocketAddr>>,
    pub(super) spawner: Spawner,
}

/// The endpoint that got through and its connection, or else the reason for people.
type Outcome = Result<(Endpoint, Connection), String>;

impl Dialer {
    pub(super) async fn run(self, mut orders: Orders, inbox: Inbox) {
        let outcome = tokio::select! {
            outcome = self.connect() => outcome,
            ending = &mut orders.abort => Err(ending.map(|ending| ending.to_string()).unwrap_or_default()),
        };
        match outcome {
            Ok((endpoint, connection)) => {
                if let Ok(address) = endpoint.local_addr() {
                    self.local_address.get_or_init(|| address);
                }
                orders.shared.connection.get_or_init(|| connection.clone());
                inbox.opened(connection.remote_address(), None);
                carry(connection, orders, inbox).await;
            }
            Err(reason) => inbox.closed(reason),
        }
    }

    async fn connect(&self) -> Outcome {
        let mut deadline = Instant::now() + DIAL_TIMEOUT;
        let mut attempts = self.start_attempts(self.resolve(deadline).await?)?;
        let mut failure = None;
        while let Ok(Some(Ok(outcome))) = timeout_at(deadline, attempts.join_next()).await {
            match outcome {
                Ok(connected) => return Ok(connected),
                Err(reason) => failure = failure.or(Some(reason)),
            }
            deadline = deadline.min(Instant::now() + SECOND_CHANCE);
        }
        Err(failure.unwrap_or_else(|| format!("no answer from {} within {} s", self.address, DIAL_TIMEOUT.as_secs())))
    }

    async fn resolve(&self, deadline: Instant) -> Result<Vec<SocketAddr>, String> {
        let address = &self.address;
        match timeout_at(deadline, tokio::net::lookup_host(address)).await {
            Ok(Ok(found)) => Ok(found.take(MOST_ADDRESSES).collect()),
            Ok(Err(error)) => Err(format!("cannot find {address}: {error}")),
            Err(_) => Err(format!("cannot find {address} within {} s", DIAL_TIMEOUT.as_secs())),
        }
    }

    /// Skips a target for which no socket can be had, as when the system has no IPv6, unless that leaves none.
    fn start_attempts(&self, targets: Vec<SocketAddr>) -> Result<JoinSet<Outcome>, String> {
        let config = quic::client_config(self.fingerprint).map_err(|error| error.to_string())?;
        let mut attempts = JoinSet::new();
        let mut failure = format!("{} has no address", self.address);
        for target in targets {
            match socket::open(source_for(target), None, self.emulation.as_ref(), &self.spawner) {
                Ok(endpoint) => {
                    attempts.spawn(attempt(endpoint, config.clone(), target, HEAD_START * attempts.len() as u32));
                }
                Err(error) => failure = error.to_string(),
            }
        }
        if attempts.is_empty() { Err(failure) } else { Ok(attempts) }
    }
}

async fn attempt(endpoint: Endpoint, config: ClientConfig, target: SocketAddr, wait: Duration) -> Outcome {
    sleep(wait).await;
    // The name is neither sent nor checked: the fingerprint stands for it.
    let connecting = endpoint.connect_with(config, target, "plugsync");
    let connecting = connecting.map_err(|error| format!("cannot dial {target}: {error}"))?;
    Ok((endpoint, connecting.await.map_err(|error| explain(&error))?))
}

/// Where to bind. A game on one computer opens no port to the network, and so provokes no firewall.
fn source_for(target: SocketAddr) -> SocketAddr {
    let ip: IpAddr = match target.ip() {
        IpAddr::V4(ip) if ip.is_loopback() => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(ip) if ip.is_loopback() => Ipv6Addr::LOCALHOST.into(),
        IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
        IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
    };
    SocketAddr::new(ip, 0)
}
