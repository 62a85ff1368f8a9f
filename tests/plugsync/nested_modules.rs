//! Every nesting of the stock modules conforms, and the conformance kit generates nestings by itself.

use plugsync::cccm::*;
use plugsync::conform::{Options, conform};
use plugsync::model::*;
use serde::{Deserialize, Serialize};

use crate::support::run_case;

#[test]
fn a_final_verdict_is_shown_under_every_nesting() {
    let followers = ["NonPredictive", "DeadReckoning", "OptimizedPredictive", "Adaptive", "Interpolation"];
    let smoothed = followers.map(|inner| format!("Smoothed(inner: {inner})"));
    let twice = format!("Smoothed(inner: {}, method: Projective)", smoothed[1]);
    for inner in followers.into_iter().chain(smoothed.iter().map(String::as_str)).chain([twice.as_str()]) {
        // In each of these games, an operation's receipt arrives before the correction of a misprediction.
        let games = [
            "seed: 9042, interval_ms: 100, network: Network(delay: Uniform(min_ms: 0, max_ms: 20), loss: 0.1, burst_ms: 300)",
            "seed: 9004, interval_ms: 600, network: Network(delay: Constant(ms: 50))",
        ];
        for game in games {
            for (module, rules) in [("ClientPrediction(others", "Chase"), ("Semmo(shown", "Market")] {
                let case = format!(
                    "version: 1, module: {module}: {inner}), scenario: Play, rules: {rules}, players: 1, events: []"
                );
                assert_eq!(run_case(&format!("{case}, {game}")), None, "{case}, {game}");
            }
        }
    }
}

/// Offers wrapping modules a follower that shows every entity in the wrong place. Unwrapped, it uses a correct
/// follower.
#[derive(Debug, Serialize, Deserialize)]
struct WrongIfWrapped {}

#[typetag::serde]
impl Cccm for WrongIfWrapped {
    fn follower(&self, _: &Terms) -> Option<Tracks> {
        Some(Tracks::new(Shifted(1.0)))
    }

    fn takes_operations(&self, _: &Terms) -> bool {
        false
    }

    fn start(&self, terms: &Terms, seat: &Seat) -> Box<dyn Replica> {
        Box::new(Following::new(terms, seat, Tracks::new(Shifted(0.0))))
    }
}

struct Shifted(f64);

impl Follower for Shifted {
    type Track = ();

    fn start(&mut self, _: &Update<'_>) {}

    fn show(&self, (): &(), _: Time, entity: &mut EntityMut<'_>) {
        entity.set_position(entity.position() + DVec3::X * self.0);
    }
}

#[test]
fn a_fault_that_shows_only_in_a_nesting_is_found() {
    let mut options = Options::default();
    options.schedules = 10;
    let report = conform("WrongIfWrapped", options).unwrap();
    let failure = report.failure().unwrap_or_else(|| panic!("{report}"));
    assert!(failure.case.contains("module: Smoothed(inner: WrongIfWrapped"), "{report}");
}
