use std::iter;
use std::time::Duration;

use plugsync_live::{Transport, TransportEvent};
use plugsync_runtime::Delivery::{Datagram, Reliable};
use tokio::time::sleep;

use crate::support::{TestListener, UdpRelay, opened};

const TICK: Duration = Duration::from_millis(200);
const TICKS_CUT_OFF: u8 = 25;
/// Recovery takes about two ticks. Many more would mean that it waits for QUIC's doubling probe timeout.
const MAX_TICKS_TO_RECOVER: u8 = 7;

/// One end of the connection. At every tick it sends a reliable message and a datagram.
struct TickingPeer {
    transport: Transport,
    connection: u64,
    reliable_ticks: Vec<u8>,
    has_fresh_datagram: bool,
}

impl TickingPeer {
    async fn new(mut transport: Transport) -> Self {
        Self { connection: opened(&mut transport).await, transport, reliable_ticks: vec![], has_fresh_datagram: false }
    }

    fn tick(&mut self, tick: u8) {
        self.transport.send(self.connection, Reliable, &[b'r', tick]);
        self.transport.send(self.connection, Datagram, &[b'd', tick]);
        for arrival in iter::from_fn(|| self.transport.try_next()) {
            match arrival.what {
                TransportEvent::Message(bytes) if bytes[0] == b'r' => self.reliable_ticks.push(bytes[1]),
                TransportEvent::Message(bytes) => self.has_fresh_datagram |= bytes[1] >= TICKS_CUT_OFF,
                other => panic!("{other:?}"),
            }
        }
    }
}

#[tokio::test]
async fn both_deliveries_resume_soon_after_an_outage_of_five_seconds() {
    let host = TestListener::new();
    let relay = UdpRelay::to(host.address).await;
    let client = Transport::dial(&relay.address.to_string(), host.fingerprint, None);
    let mut ends = [TickingPeer::new(client).await, TickingPeer::new(host.transport).await];
    sleep(TICK).await;
    for tick in 0..TICKS_CUT_OFF + MAX_TICKS_TO_RECOVER {
        relay.cut(tick < TICKS_CUT_OFF);
        for end in &mut ends {
            end.tick(tick);
        }
        sleep(TICK).await;
    }
    for end in ends {
        assert!(end.has_fresh_datagram);
        assert!(end.reliable_ticks.starts_with(&Vec::from_iter(0..=TICKS_CUT_OFF)), "{:?}", end.reliable_ticks);
    }
}
