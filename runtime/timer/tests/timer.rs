//! A timer wakes a waiting thread again and again, and its own thread ends with it.

use std::sync::mpsc;

use plugsync_timer::HighResolutionTimer;

#[test]
fn it_fires_until_it_is_dropped() {
    let (wake, woken) = mpsc::channel();
    let timer = HighResolutionTimer::start(move || wake.send(()).unwrap()).unwrap();
    assert_eq!(woken.iter().take(20).count(), 20);
    drop(timer);
    assert!(woken.iter().take(10_000).count() < 10_000);
}
