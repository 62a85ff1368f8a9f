use plugsync::model::{CallError, NodeId, Time};
use plugsync_runtime::{Observation, Probe};

use crate::support::{journal, take_verdicts};

/// A probe that records the longest wait for a verdict of any client but the first, and how many moves the server
/// evaluated.
#[derive(Default)]
struct Waits {
    submitted: std::collections::BTreeMap<plugsync::cccm::OperationId, Time>,
    longest: Time,
    moves_at_server: usize,
}

impl Probe for Waits {
    fn observe(&mut self, now: Time, node: NodeId, _: usize, observation: Observation<'_>) {
        match observation {
            Observation::Submitted(operation) => {
                self.submitted.insert(operation.id, now);
            }
            Observation::Settled { id, .. } if id.player.instance > 0 => {
                self.longest = self.longest.max(now - self.submitted[&id]);
            }
            Observation::Evaluated { turn: plugsync::cccm::Turn::Act(_), .. } => {
                self.moves_at_server += usize::from(node.workspace().index == 0);
            }
            _ => {}
        }
    }
}

#[test]
fn a_silent_client_stalls_nobody_past_its_time_out() {
    // The silent client's moves still arrive, and each depends on all earlier moves. But the client never receives a
    // request to evaluate them.
    let on = r#"Constant(ms: 20), only: {"client[0]": (down: (outages: [(at_s: 1, for_s: 60)]))}"#;
    let mut waits = Waits::default();
    let game = journal("Semmo(timeout_ms: 500)", "Scribe(stop_s: 5)");
    game.start(on, 1, Some(&mut waits)).run_until(Time::from_secs(8.0)).unwrap();
    // The uplink, the time-out, a round trip to evaluate again, up to an interval, and the downlink.
    assert!((500.0..=20.0 + 500.0 + 40.0 + 50.0 + 20.0).contains(&waits.longest.ms()), "{:?}", waits.longest);
    assert_eq!(waits.moves_at_server, 0);
    let others = take_verdicts().split_off(&101_000_000);
    assert!(others.len() == 200 && others.values().all(|it| matches!(it, Some(Ok(_) | Err(CallError::Refused)))));
}
