use plugsync::model::Time;
use plugsync_runtime::{Breakdown, Fault};
use plugsync_testbed::TrialError;

use crate::support::{Game, journal};

#[test]
fn rules_that_diverge_are_caught_by_the_checksum() {
    for cccm in ["Lockstep", "Rollback", "LocalLag"] {
        let game = Game { rules: "Journal(strays_at: 90)", ..journal(cccm, "Viewer") };
        let ended = game.start("Constant(ms: 30)", 1, None).run_until(Time::from_secs(5.0));
        let Err(TrialError::Node { fault, .. }) = ended else { panic!("{cccm} went on") };
        let Fault::Breakdown(Breakdown::Differs(90, what)) = fault else { panic!("{fault}") };
        assert!(what.starts_with("`0.0.256#0.") && what.contains(" here, and "), "{what}");
    }
}

#[test]
fn a_tick_waits_for_a_silent_player_until_the_time_out() {
    let on = r#"Constant(ms: 10), only: {"client[0]": (outages: [(at_s: 1, for_s: 60)])}"#;
    let mut simulation = journal("Lockstep(timeout_ms: 2000)", "Viewer").start(on, 1, None);
    let mut ticks_at = |seconds| {
        simulation.run_until(Time::from_secs(seconds)).unwrap();
        Vec::from_iter(simulation.nodes().map(|node| node.store("things").unwrap().view().tick()))
    };
    assert!(ticks_at(2.9).iter().all(|tick| (57..=60).contains(tick)));
    let later = ticks_at(10.0);
    assert!(later[1] <= 60 && [0, 2, 3].iter().all(|node| later[*node] >= 595), "{later:?}");
}

#[test]
fn only_operations_travel() {
    for cccm in ["Lockstep", "Rollback", "LocalLag"] {
        let game = Game { client_hz: 2.0, ..journal(cccm, "Scribe(stop_s: 99)") };
        assert_eq!(game.measure("Constant(ms: 30)").get("updates_per_s"), 0.0);
    }
}
