use plugsync_workspace_model::Time;

use crate::harness::{MAX_RECOVERY_MS, links, reliable_arrivals};
use crate::support::*;

const NETWORK: &str = "(delay: Constant(ms: 10), outages: [(at_s: 10, for_s: 2), (at_s: 5, for_s: 0.5, every_s: 20)])";

#[test]
fn exactly_the_packets_that_are_sent_in_an_outage_are_lost() {
    for pause_ms in [5_u32, 499] {
        for (packet, fate) in (0..).zip(fates_ms(NETWORK, every(pause_ms.into()))) {
            let ms = packet * pause_ms;
            let is_out = (10_000..12_000).contains(&ms) || (5000..5500).contains(&(ms % 20_000));
            assert_eq!(fate, (!is_out).then_some(10.0), "at {ms} ms");
        }
    }
}

#[test]
fn reliable_messages_get_through_when_an_outage_of_any_length_ends() {
    for pause_ms in [5.0, 5000.0] {
        let links = links("(delay: Constant(ms: 10), outages: [(at_s: 0, for_s: 100000), (at_s: 9, for_s: 200000)])");
        for arrival in reliable_arrivals(links, every(pause_ms), 100) {
            // A keep-alive, its acknowledgement and the retransmission take 10 ms each.
            let late_ms = (arrival - Time::from_secs(200_009.0)).ms();
            assert!((30.0..=30.0 + MAX_RECOVERY_MS).contains(&late_ms), "{late_ms}");
        }
    }
}
