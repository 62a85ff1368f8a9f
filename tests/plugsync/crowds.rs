//! Large crowds take other code paths than a few entities do, and must give the same results.

use plugsync::model::{NodeId, PlugIn, Time};
use plugsync_metrics::{Definition, Frame, Metric, Observer, ReaderId, Setup, Sight, Summary, Tally, stock_metrics};
use plugsync_runtime::{Observation, Probe};
use serde::{Deserialize, Serialize};

use crate::support::{FOLLOWERS, Game, assert_near};

/// The count fills more than two bit masks, and is not a multiple of the SIMD width.
const CROWD: &str = "RandomWaypoints(count: 150, area: (99, 99), speed: 100)";
const NETWORK: &str = "Normal(mean_ms: 100, sd_ms: 40), loss: 0.1";
const SECONDS: f64 = 8.0;
const WARMUP: Time = Time::from_secs(1.0);

fn setup() -> Setup {
    Setup { metrics: stock_metrics(), warmup: WARMUP, warp_threshold: 5.0 }
}

fn measure(game: &Game<'_>, setup: &Setup) -> Vec<Option<f64>> {
    let mut observer = Observer::new(&game.plan(), game.stays(SECONDS), setup, None);
    game.start(NETWORK, 1, Some(&mut observer)).run_until(Time::from_secs(SECONDS)).unwrap();
    observer.finish().connectors.remove(0)
}

/// Wraps an observer, and independently finds warps one entity at a time.
struct WarpFinder<'a> {
    observer: Observer<'a>,
    now: Time,
    warps: Vec<f64>,
}

impl Probe for WarpFinder<'_> {
    fn observe(&mut self, now: Time, node: NodeId, connector: usize, observation: Observation<'_>) {
        assert!(now >= std::mem::replace(&mut self.now, now), "events come in order of time");
        if let (Observation::Shifted { shifts, .. }, true) = (observation, now >= WARMUP) {
            let shifts = shifts.before.iter().zip(&shifts.after).map(|(a, b)| a.distance(*b));
            self.warps.extend(shifts.filter(|shift| *shift > 5.000005));
        }
        self.observer.observe(now, node, connector, observation);
    }
}

#[test]
fn the_metrics_of_a_crowd_can_be_recomputed_one_entity_at_a_time() {
    let (game, setup) = (Game { server: CROWD, server_hz: 23.0, clients: 2, ..Game::default() }, setup());
    let (mut errors, mut steps) = (Vec::new(), Vec::new());
    let mut on_frame = |_: &ReaderId, frame: &Frame<'_>| {
        for (place, (shown, truth)) in frame.entities().enumerate() {
            assert_eq!((frame.shown[place], frame.truth[place]), (shown.position(), truth.position()));
            assert_eq!(frame.errors[place], shown.position().distance(truth.position()));
        }
        errors.extend_from_slice(frame.errors);
        steps.extend(frame.steps.iter().copied().filter(|step| *step > 0.0));
    };
    let observer = Observer::new(&game.plan(), game.stays(SECONDS), &setup, Some(&mut on_frame));
    let mut probe = WarpFinder { observer, now: Time::ZERO, warps: Vec::new() };
    game.start(NETWORK, 1, Some(&mut probe)).run_until(Time::from_secs(SECONDS)).unwrap();

    let (warps, values) = (probe.warps, probe.observer.finish().connectors.remove(0));
    let value = |name| values[setup.metrics.iter().position(|it| it.definition().name == name).unwrap()].unwrap();
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    errors.sort_by(f64::total_cmp);
    assert_near(value("fidelity"), mean(&errors), 1e-9);
    assert_near(value("fidelity_p95"), errors[errors.len() * 95 / 100], 0.008);
    assert_near(value("animation_rate"), mean(&steps), 1e-9);
    assert_near(value("warp_magnitude"), mean(&warps), 1e-9);
    assert_eq!(values, measure(&game, &setup), "the shifts that the observer does not ask for count for nothing");
}

#[test]
fn the_order_of_the_fields_changes_no_metric() {
    for cccm in FOLLOWERS {
        let usual = Game { server: CROWD, cccm, ..Game::default() };
        let reversed = Game { fields: r#""velocity": Velocity, "position": Position"#, ..usual };
        assert_eq!(measure(&usual, &setup()), measure(&reversed, &setup()));
    }
}

/// Samples the value 1 two hundred times in each frame, and the value 3 a hundred times.
#[derive(Debug, Serialize, Deserialize)]
struct MedianOfMany {}

#[typetag::serde]
impl Metric for MedianOfMany {
    fn definition(&self) -> Definition {
        Definition::new("median", "", Summary::Quantile(0.5), "")
    }

    fn observe(&self, sight: &Sight<'_>, tally: &mut Tally) {
        if let Sight::Frame(_) = sight {
            tally.add_all(&[[1.0; 100], [3.0; 100], [1.0; 100]].concat());
        }
    }
}

#[test]
fn a_quantile_counts_past_sixteen_bits() {
    let setup = Setup { metrics: vec![PlugIn::new(Box::new(MedianOfMany {}) as Box<dyn Metric>)], ..setup() };
    // The median is three quarters of the way through the histogram bucket that starts at 1.
    assert_near(measure(&Game::default(), &setup)[0].unwrap(), 1.0 + 0.75 / 128.0, 1e-12);
}
