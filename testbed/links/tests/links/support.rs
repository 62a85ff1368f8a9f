use plugsync_links::{Direction, Link, Network};
use plugsync_workspace_model::document::{Source, Tree};
use plugsync_workspace_model::{Seed, Time};
use statrs::distribution::ContinuousCDF;

pub const PACKETS: usize = 20_000;

type Distribution = dyn ContinuousCDF<f64, f64>;

pub fn network(ron: &str) -> Network {
    let network: Network = Tree::parse(&Source::inline("test", ron)).unwrap().decode().into_result().unwrap();
    assert_eq!(network.problems(), []);
    network
}

pub fn link(ron: &str) -> Link {
    Link::new(network(ron).conditions(Direction::Up, &[]), Seed::new(7))
}

/// An endless series of times, `ms` apart, from zero.
pub fn ticks(ms: f64) -> impl Iterator<Item = Time> {
    (0..).map(move |packet| Time::from_ms(f64::from(packet) * ms))
}

pub fn every(ms: f64) -> impl Iterator<Item = Time> {
    ticks(ms).take(PACKETS)
}

/// The delay of a datagram that is sent at each time, or `None` if it is lost.
pub fn fates_ms(ron: &str, times: impl Iterator<Item = Time>) -> Vec<Option<f64>> {
    let mut link = link(ron);
    times.map(|sent| Some((link.datagram(sent, 100).next()? - sent).ms())).collect()
}

/// The delays of the datagrams that arrive.
pub fn delays_ms(ron: &str, times: impl Iterator<Item = Time>) -> Vec<f64> {
    fates_ms(ron, times).into_iter().flatten().collect()
}

pub fn mean(values: impl IntoIterator<Item = impl Into<f64>>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value.into(), count + 1.0));
    sum / count
}

/// Asserts that `measured` is within four standard errors of `expected`.
#[track_caller]
pub fn assert_close(measured: f64, expected: f64, standard_error: f64) {
    assert!((measured - expected).abs() <= 4.0 * standard_error, "{measured} is not {expected} ± 4 × {standard_error}");
}

/// The standard error of the share of successes among independent tries.
pub fn error_of_share(chance: f64, tries: f64) -> f64 {
    (chance * (1.0 - chance) / tries).sqrt()
}

/// The Kolmogorov-Smirnov test at the 0.1% level, for a sample whose effective size is at least `independent`.
#[track_caller]
pub fn assert_follows(mut sample: Vec<f64>, independent: f64, distribution: &Distribution) {
    sample.sort_by(f64::total_cmp);
    let share = |rank: usize| rank as f64 / sample.len() as f64;
    let gaps = sample.iter().enumerate().map(|(rank, value)| (distribution.cdf(*value) - share(rank)).abs());
    let widest = gaps.fold(0.0, f64::max);
    assert!(widest < 1.95 / independent.sqrt(), "the distribution is off by {widest}");
}

/// Each stock model that has a spread, and its distribution from `statrs`.
pub fn stock_models() -> [(&'static str, Box<Distribution>); 4] {
    use statrs::distribution::{LogNormal, Normal, Pareto, Uniform};
    [
        ("Normal(mean_ms: 100, sd_ms: 10)", Box::new(Normal::new(100.0, 10.0).unwrap())),
        ("Uniform(min_ms: 20, max_ms: 80)", Box::new(Uniform::new(20.0, 80.0).unwrap())),
        ("LogNormal(median_ms: 40, sigma: 0.5)", Box::new(LogNormal::new(libm::log(40.0), 0.5).unwrap())),
        ("Pareto(min_ms: 20, shape: 1.5)", Box::new(Pareto::new(20.0, 1.5).unwrap())),
    ]
}
