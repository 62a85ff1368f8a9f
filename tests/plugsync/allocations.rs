//! Once a trial is under way, its frames and its messages need no new memory.

use plugsync_metrics::{Observer, Setup, stock_metrics};
use plugsync_workspace_model::Time;

use crate::support::{Game, MODULES};

const CROWD: &str = "RandomWaypoints(count: 64, area: (500, 500), speed: 100)";
const CLIENTS: u32 = 4;

/// Counts the allocations between 30 s and 40 s of a trial, with every stock metric on.
fn allocations(cccm: &str) -> u64 {
    let game = Game { server: CROWD, clients: CLIENTS, client_hz: 60.0, interval_ms: 50.0, cccm, ..Game::default() };
    let setup = Setup { metrics: stock_metrics(), warmup: Time::ZERO, warp_threshold: 5.0 };
    let mut observer = Observer::new(&game.plan(), game.stays(40.0), &setup, None);
    let mut simulation = game.start("Normal(mean_ms: 100, sd_ms: 10)", 1, Some(&mut observer));
    simulation.run_until(Time::from_secs(30.0)).unwrap();
    allocation_counter::measure(|| simulation.run_until(Time::from_secs(40.0)).unwrap()).count_total
}

#[test]
fn the_steady_state_allocates_nothing_for_a_frame_or_a_message() {
    let others = ["Adaptive", "Interpolation", "Smoothed"];
    let counts = Vec::from_iter(MODULES.into_iter().chain(others).map(|cccm| (cccm, allocations(cccm))));
    // A reader's error histogram may still grow. An allocation for each of the 200 sends, or for each of the 2,400
    // frames, would be far over this limit.
    assert!(counts.iter().all(|(_, count)| *count <= 5 * u64::from(CLIENTS)), "{counts:?}");
}
