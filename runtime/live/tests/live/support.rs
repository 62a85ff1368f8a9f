//! What the tests share.

mod relay;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use bytes::Bytes;
use plugsync_links::Network;
use plugsync_live::{Arrival, Emulation, Fingerprint, Identity, Transport, TransportEvent};
use plugsync_workspace_model::Seed;
use plugsync_workspace_model::document::{Source, Tree};
use proptest::test_runner::{Config, RngSeed};
pub use relay::UdpRelay;
use tokio::time::timeout;

pub const ANY_PORT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0);
pub const MIB: usize = 1 << 20;
/// Far longer than anything takes, so that a busy computer fails no test.
pub const TEST_TIMEOUT: Duration = Duration::from_secs(30);

/// A listener on a free port.
pub struct TestListener {
    pub transport: Transport,
    pub address: SocketAddr,
    pub fingerprint: Fingerprint,
}

impl TestListener {
    pub fn new() -> Self {
        Self::with(&Identity::generate().unwrap(), None)
    }

    pub fn with(identity: &Identity, emulation: Option<Emulation>) -> Self {
        let transport = Transport::listen(ANY_PORT, identity, emulation).unwrap();
        Self { address: transport.local_address().unwrap(), fingerprint: identity.fingerprint(), transport }
    }

    pub fn dial(&self, emulation: Option<Emulation>) -> Transport {
        Transport::dial(&self.address.to_string(), self.fingerprint, emulation)
    }

    /// Returns a dialer whose connection is open at both ends, and the listener's number for that connection.
    pub async fn connect(&mut self, emulation: Option<Emulation>) -> (Transport, u64) {
        let mut client = self.dial(emulation);
        opened(&mut client).await;
        (client, opened(&mut self.transport).await)
    }
}

pub async fn next(transport: &mut Transport) -> Arrival {
    timeout(TEST_TIMEOUT, transport.next()).await.unwrap()
}

pub async fn opened(transport: &mut Transport) -> u64 {
    match next(transport).await {
        Arrival { what: TransportEvent::Opened(_), connection, .. } => connection,
        other => panic!("{other:?} is not an opening"),
    }
}

pub async fn message(transport: &mut Transport) -> Bytes {
    match next(transport).await.what {
        TransportEvent::Message(bytes) => bytes,
        other => panic!("{other:?} is not a message"),
    }
}

pub async fn closed(transport: &mut Transport) -> String {
    match next(transport).await.what {
        TransportEvent::Closed(reason) => reason,
        other => panic!("{other:?} is not a closing"),
    }
}

pub fn emulation(network: &str) -> Option<Emulation> {
    Some(Emulation::for_guest(&decode(network), Seed::new(2006)).unwrap())
}

pub fn host_emulation(network: &str) -> Option<Emulation> {
    Some(Emulation::for_host(&decode(network), Seed::new(2006)).unwrap())
}

fn decode(network: &str) -> Network {
    Tree::parse(&Source::inline("test", network)).unwrap().decode().into_result().unwrap()
}

/// A message that differs in every byte from the messages of nearby numbers.
pub fn numbered(number: usize, length: usize) -> Vec<u8> {
    (0..length).map(|place| ((number + place) % 251) as u8).collect()
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(2006), failure_persistence: None, ..Config::default() }
}
