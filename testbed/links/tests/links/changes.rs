use plugsync_workspace_model::Time;

use crate::support::link;

#[test]
fn on_a_link_that_gets_faster_only_datagrams_overtake() {
    let (mut changing, ms) = (link("Network(delay: Constant(ms: 300))"), Time::from_ms);
    assert_eq!(changing.reliable(ms(0.0), 100), Some(ms(300.0)));
    changing.adopt(link("Network(delay: Constant(ms: 10))"));
    assert_eq!(changing.datagram(ms(5.0), 100).next(), Some(ms(15.0)));
    assert_eq!(changing.reliable(ms(5.0), 100), Some(ms(300.0)));
    assert_eq!(changing.reliable(ms(400.0), 100), Some(ms(410.0)));
}
