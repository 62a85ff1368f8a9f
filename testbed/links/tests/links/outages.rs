use plugsync_workspace_model::Time;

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
        let mut link = link("(delay: Constant(ms: 10), outages: [(at_s: 0, for_s: 100000), (at_s: 9, for_s: 200000)])");
        assert!(every(pause_ms).all(|sent| link.reliable(sent, 100) == Some(Time::from_secs(200_009.01))));
    }
}
