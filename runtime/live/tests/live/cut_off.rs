use std::iter;
use std::time::Duration;

use plugsync_live::{Transport, TransportEvent};
use plugsync_runtime::Delivery::{Datagram, Reliable};
use tokio::time::sleep;

use crate::support::{Host, Relay, opened};

const TICK: Duration = Duration::from_millis(200);
const TICKS_CUT_OFF: u8 = 25;
/// It takes about two. Many more would mean that QUIC's doubling time-out is in charge.
const MOST_TICKS_TO_RECOVER: u8 = 7;

/// One end, which sends a message of each delivery at every tick.
struct End {
    transport: Transport,
    connection: u64,
    reliable_ticks: Vec<u8>,
    has_fresh_datagram: bool,
}

impl End {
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
async fn both_deliveries_resume_soon_after_five_seconds_of_nothing() {
    let host = Host::new();
    let relay = Relay::to(host.address).await;
    let guest = Transport::dial(&relay.address.to_string(), host.fingerprint, None);
    let mut ends = [End::new(guest).await, End::new(host.transport).await];
    sleep(TICK).await;
    for tick in 0..TICKS_CUT_OFF + MOST_TICKS_TO_RECOVER {
        relay.cut(tick < TICKS_CUT_OFF);
        ends.iter_mut().for_each(|end| end.tick(tick));
        sleep(TICK).await;
    }
    for end in ends {
        assert!(end.has_fresh_datagram);
        assert!(end.reliable_ticks.starts_with(&Vec::from_iter(0..=TICKS_CUT_OFF)), "{:?}", end.reliable_ticks);
    }
}
