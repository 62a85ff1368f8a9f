use plugsync_links::{Delay, Draw};
use rand::RngExt;
use serde::{Deserialize, Serialize};
use statrs::distribution::Exp;

use crate::support::*;

const CORRELATION_MS: f64 = 500.0;
const SPAN_MS: f64 = 1e6;
/// Delays that are three times `CORRELATION_MS` apart have a correlation of e⁻⁹.
const INDEPENDENT: f64 = SPAN_MS / (3.0 * CORRELATION_MS);
const PAUSES_MS: [f64; 2] = [5.0, 250.0];

/// A plug-in delay model that does not implement `at_level_ms`.
#[derive(Debug, Serialize, Deserialize)]
struct Exponential {
    mean_ms: f64,
}

#[typetag::serde]
impl Delay for Exponential {
    fn draw_ms(&self, draw: &mut Draw) -> f64 {
        -self.mean_ms * libm::log(1.0 - draw.random.random::<f64>())
    }
}

fn wandering(delay: &str, pause_ms: f64) -> Vec<f64> {
    let network = format!("(delay: {delay}, correlation_ms: {CORRELATION_MS})");
    delays_ms(&network, ticks(pause_ms).take((SPAN_MS / pause_ms) as usize))
}

fn autocorrelation(delays: &[f64], lag: usize) -> f64 {
    let centre = mean(delays.iter().copied());
    let covariance =
        |lag| mean(delays.iter().zip(&delays[lag..]).map(|(one, later)| (one - centre) * (later - centre)));
    covariance(lag) / covariance(0)
}

#[test]
fn every_model_keeps_its_distribution() {
    let plug_in = ("Exponential(mean_ms: 50)", Box::new(Exp::new(1.0 / 50.0).unwrap()) as _);
    for (delay, distribution) in stock_models().into_iter().chain([plug_in]) {
        for pause_ms in PAUSES_MS {
            assert_follows(wandering(delay, pause_ms), INDEPENDENT, &*distribution);
        }
        // Packets that are far apart give a sharper test.
        let sparse = delays_ms(&format!("(delay: {delay}, correlation_ms: {CORRELATION_MS})"), every(4999.0));
        assert_follows(sparse, PACKETS as f64, &*distribution);
    }
}

#[test]
fn correlation_falls_with_time_as_a_bell_curve() {
    for pause_ms in PAUSES_MS {
        let delays = wandering("Normal(mean_ms: 100, sd_ms: 10)", pause_ms);
        for lag_ms in [250.0, 500.0, 1500.0] {
            let expected = libm::exp(-(lag_ms / CORRELATION_MS) * (lag_ms / CORRELATION_MS));
            let error = (1.0 - expected * expected) / INDEPENDENT.sqrt();
            assert_close(autocorrelation(&delays, (lag_ms / pause_ms) as usize), expected, error);
        }
    }
}

#[test]
fn a_delay_that_wanders_slowly_keeps_packets_in_order() {
    // The delay's slope has a standard deviation of √2 × 10 / 500, and it takes a slope of -1 to overtake.
    let delays = wandering("Normal(mean_ms: 100, sd_ms: 10)", 5.0);
    assert!(delays.windows(2).all(|pair| pair[0] < 5.0 + pair[1]));
}

#[test]
fn a_plug_in_wanders_too() {
    // The k-th of 32 draws has the variance Σ 1/i² over i > 32 - k. Its mean over k, H(32) / 32, is left as jitter.
    let jitter = (1..=32).map(|i| 1.0 / f64::from(i)).sum::<f64>() / 32.0;
    let delays = wandering("Exponential(mean_ms: 50)", 5.0);
    assert_close(autocorrelation(&delays, 1), 1.0 - jitter, jitter * (8.0 / INDEPENDENT).sqrt());
    assert_close(autocorrelation(&delays, 400), 0.0, 1.0 / INDEPENDENT.sqrt());
}
