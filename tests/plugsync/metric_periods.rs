//! A running game is measured one period at a time, while its network changes.

use std::cell::RefCell;

use plugsync::model::{NodeId, Time, WorkspaceId};
use plugsync_metrics::{Observer, Setup, stock_metrics};
use plugsync_runtime::{Observation, Probe};

use crate::support::{Game, assert_near, network};

const CLIENT: WorkspaceId = WorkspaceId { index: 1, instance: 0 };

struct SharedProbe<'r, 'o>(&'r RefCell<Observer<'o>>);

impl Probe for SharedProbe<'_, '_> {
    fn observe(&mut self, now: Time, node: NodeId, connector: usize, observation: Observation<'_>) {
        self.0.borrow_mut().observe(now, node, connector, observation);
    }
}

/// Runs a period of 4 s with each of `delays_ms`. Returns a client's metric in each period, and then over all periods
/// together.
fn measure(cccm: &str, metric: &str, delays_ms: &[u32]) -> Vec<f64> {
    let game = Game { cccm, ..Game::default() };
    let setup = Setup { metrics: stock_metrics(), warmup: Time::ZERO, warp_threshold: 5.0 };
    let observer = RefCell::new(Observer::new(&game.plan(), game.stays(100.0), &setup, None));
    let mut probe = SharedProbe(&observer);
    let mut simulation = game.start("Constant(ms: 0)", 1, Some(&mut probe));
    let periods = Vec::from_iter(delays_ms.iter().zip(0..).map(|(ms, number)| {
        let [start, end] = [number, number + 1].map(|number| Time::from_secs(4.0 * f64::from(number)));
        simulation.set_network(network(&format!("Constant(ms: {ms})")));
        simulation.run_until(end).unwrap();
        observer.borrow_mut().take_period(CLIENT, start..end)
    }));
    let place = setup.metrics.iter().position(|it| it.definition().name == metric).unwrap();
    periods.chunks(1).chain([&periods[..]]).map(|some| observer.borrow().measure(0, some)[place].unwrap()).collect()
}

#[test]
fn each_period_has_the_error_of_its_own_delay() {
    // At 100 units a second, the lag is the delay and half an interval of 100 ms.
    let errors = measure("NonPredictive", "fidelity", &[100, 100, 400, 400]);
    assert_near(errors[1], 15.0, 0.1);
    assert_near(errors[3], 45.0, 0.1);
    assert_near(errors[4], 30.0, 0.1);
}

#[test]
fn rates_are_for_the_periods_own_seconds() {
    for rate in measure("NonPredictive", "updates_per_s", &[0, 0, 0]) {
        assert_near(rate, 10.0, 0.1);
    }
}

#[test]
fn a_wait_that_outlasts_a_period_fills_it() {
    assert_near(measure("Centralized", "stall_ms", &[10, 60_000, 60_000])[2], 1000.0, 1e-9);
}
