use plugsync::model::{NodeId, Time, WorkspaceId};
use plugsync_runtime::{Observation, Probe};
use plugsync_workspace_model::{Master, Store};

use crate::support::{EVERY_KIND, Game, assert_near};

const ROUGH: &str = "Normal(mean_ms: 100, sd_ms: 40), loss: 0.1";

fn game(ownership: &str) -> Game<'_> {
    let client = if ownership == "Spawner" { "Churn(stop_s: 99)" } else { "Viewer" };
    Game {
        cccm: "Pessimistic",
        fields: EVERY_KIND,
        server: "Churn(stop_s: 99)",
        client,
        clients: 4,
        ownership,
        ..Game::default()
    }
}

#[test]
fn every_read_is_true_under_jitter_and_loss() {
    for ownership in ["Authority", "Spawner"] {
        let measured = game(ownership).measure(ROUGH);
        for metric in ["fidelity", "fidelity_p95", "angle_error", "missing"] {
            assert_eq!(measured.row(&[metric]), [Some(0.0), Some(0.0), Some(0.0), Some(5.0)], "{metric}");
        }
        assert!(measured.get("feedback_ms") > 200.0 && measured.get("animation_hz") > 0.0);
    }
}

#[test]
fn a_follower_is_not_true_on_the_same_game_but_costs_its_writers_nothing() {
    let measured = Game { cccm: "NonPredictive", server_hz: 5.0, client_hz: 5.0, ..game("Spawner") }.measure(ROUGH);
    assert!(measured.get("fidelity") > 0.0 && measured.get("missing") > 0.0);
    assert_eq!(measured.get("feedback_ms"), 0.0);
}

#[test]
fn a_writer_at_a_client_waits_for_the_authority_and_for_the_locks() {
    let game = Game { server: "Viewer", clients: 1, ..game("Spawner") };
    assert_near(game.measure("Constant(ms: 50)").get("feedback_ms"), 200.0, 1e-9);
}

#[test]
fn the_interval_is_ignored() {
    let rate = |interval_ms| Game { interval_ms, ..game("Authority") }.measure(ROUGH).get("updates_per_s");
    assert_eq!(rate(10.0), rate(5000.0));
}

#[test]
fn warps_do_not_depend_on_whether_a_read_happens_to_meet_a_lock() {
    // Each frame moves the villager by 10 units, and each write by less than the threshold.
    for delay_ms in [0.0, 0.001, 1.0] {
        let measured = Game { cccm: "Pessimistic", client_hz: 10.0, ..Game::default() }
            .measure(&format!("Constant(ms: {delay_ms})"));
        assert_near(measured.get("warps_hz"), 10.0, 0.01);
    }
}

/// A probe that applies every commit to a store of its own, and asserts that every read equals that store.
struct SerialOracle {
    store: Store,
    reads_by_newcomers: usize,
}

impl Probe for SerialOracle {
    fn observe(&mut self, now: Time, node: NodeId, _: usize, observation: Observation<'_>) {
        match observation {
            Observation::Committed { writes, .. } => self.store.apply(writes, Master::first(node), now),
            Observation::Read { view, .. } => {
                let mut read = self.store.emptied();
                read.overwrite(view, now);
                assert!(
                    view.len() == self.store.view().len() && read.checksum() == self.store.checksum(),
                    "at {now:?}"
                );
                self.reads_by_newcomers += usize::from(node.workspace().instance >= 4);
            }
            _ => {}
        }
    }
}

#[test]
fn every_read_is_true_while_clients_join_and_leave_in_the_middle_of_rounds() {
    let game = game("Spawner");
    for seed in 0..10 {
        let store = Store::new(game.plan().architecture().syncs[0].terms.schema.clone());
        let mut serial = SerialOracle { store, reads_by_newcomers: 0 };
        let mut simulation = game.start(ROUGH, seed, Some(&mut serial));
        for turn in 0..20 {
            simulation.run_until(Time::from_secs(0.7 * f64::from(turn + 1))).unwrap();
            simulation.leave(WorkspaceId { index: 1, instance: turn }).unwrap();
            simulation.join(WorkspaceId { index: 1, instance: turn + 4 }).unwrap();
        }
        assert!(serial.reads_by_newcomers > 10);
    }
}
