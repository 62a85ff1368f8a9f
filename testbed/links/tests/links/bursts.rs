//! In Gilbert's chain with a loss of p and bursts of b, the states at a lag of τ have a correlation of exp(−τ / b(1 − p)).

use crate::harness::{links, reliable_arrivals};
use crate::support::*;

const NETWORK: &str = "(loss: 0.2, burst_ms: 200)";
const LOSS: f64 = 0.2;
const BURST_MS: f64 = 200.0;
const LONG_RUN: usize = 400_000;

fn losses(pause_ms: f64) -> Vec<bool> {
    fates_ms(NETWORK, ticks(pause_ms).take(LONG_RUN)).iter().map(Option::is_none).collect()
}

fn correlation(lag_ms: f64) -> f64 {
    libm::exp(-lag_ms / (BURST_MS * (1.0 - LOSS)))
}

#[test]
fn the_overall_loss_is_the_stated_one() {
    for pause_ms in [2.0, 500.0] {
        let independent = LONG_RUN as f64 * (1.0 - correlation(pause_ms)) / (1.0 + correlation(pause_ms));
        assert_close(mean(losses(pause_ms)), LOSS, error_of_share(LOSS, independent));
    }
}

#[test]
fn the_correlation_of_losses_falls_with_the_time_between_them() {
    for pause_ms in [2.0, 500.0] {
        let chance = LOSS + (1.0 - LOSS) * correlation(pause_ms);
        let lost_again = mean(losses(pause_ms).windows(2).filter(|pair| pair[0]).map(|pair| pair[1]));
        assert_close(lost_again, chance, error_of_share(chance, LOSS * LONG_RUN as f64));
    }
}

#[test]
fn bursts_last_as_long_as_stated() {
    let losses = losses(2.0);
    let bursts = Vec::from_iter(losses.split(|is_lost| !is_lost).filter(|burst| !burst.is_empty()));
    // Burst lengths are exponential, so their standard deviation equals their mean.
    assert_close(
        mean(bursts.iter().map(|it| it.len() as f64 * 2.0)),
        BURST_MS,
        BURST_MS / (bursts.len() as f64).sqrt(),
    );
}

#[test]
fn a_reliable_message_waits_out_a_burst_however_long() {
    // Half of the messages meet a burst, which has 100 s to go on average: 400 times the pause between two keep-alives.
    const MESSAGES: usize = 2000;
    let links = links("(delay: Constant(ms: 1), down: (loss: 0.5, burst_ms: 100000))");
    let waits_s =
        ticks(1e7).take(MESSAGES).map(|sent| (reliable_arrivals(links.clone(), [sent], 100)[0] - sent).secs());
    assert_close(mean(waits_s), 50.0, (0.75 / MESSAGES as f64).sqrt() * 100.0);
}
