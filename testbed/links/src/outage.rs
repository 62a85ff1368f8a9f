use std::ops::Range;
use std::sync::Arc;

use plugsync_workspace_model::{NonNegative, Positive, Problem, Seed, Time};
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// As long as the longest trial.
const MAX_OUTAGE_S: f64 = 1e6;
const MIN_OUTAGE_S: f64 = 0.001;

/// A period in which every packet is lost.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Outage {
    at_s: NonNegative,
    for_s: Positive,
    /// The time from the start of one repetition to the start of the next.
    #[serde(skip_serializing_if = "Option::is_none")]
    every_s: Option<Positive>,
}

impl Outage {
    pub(crate) fn new(at_s: f64, for_s: f64, every_s: Option<f64>) -> Self {
        Self {
            at_s: NonNegative::clamped(at_s),
            for_s: Positive::clamped(for_s),
            every_s: every_s.map(Positive::clamped),
        }
    }

    pub(crate) fn check(&self) -> Result<(), Problem> {
        Problem::unless_within("at_s", self.at_s.get(), 0.0..=MAX_OUTAGE_S)?;
        Problem::unless_within("for_s", self.for_s.get(), MIN_OUTAGE_S..=MAX_OUTAGE_S)?;
        let Some(every_s) = self.every_s else { return Ok(()) };
        if every_s <= self.for_s {
            let message = format!("an outage of {} s every {} s never ends", self.for_s.get(), every_s.get());
            let help = "`every_s` is from one start to the next, so make it longer than `for_s`";
            return Err(Problem::new(message, help).at("every_s"));
        }
        Problem::unless_within("every_s", every_s.get(), MIN_OUTAGE_S..=MAX_OUTAGE_S)
    }

    pub(crate) fn covers(&self, at: Time) -> bool {
        let since_first = at - Time::from_secs(self.at_s.get());
        if since_first < Time::ZERO {
            return false;
        }
        let period = self.every_s.map(|every_s| Time::from_secs(every_s.get()).nanos().max(1));
        let since_last = period.map_or(since_first, |period| Time::from_nanos(since_first.nanos() % period));
        since_last < Time::from_secs(self.for_s.get())
    }
}

/// The outages in a recording of a link. The recording loops, and each link starts at a random point in it.
#[derive(Debug, Clone)]
pub struct RecordedOutages {
    spans_s: Arc<[Range<f64>]>,
    duration_s: f64,
}

impl RecordedOutages {
    /// `spans_s` must be in order, and within the recording's duration. Returns `None` if there are no spans.
    pub fn new(spans_s: &[Range<f64>], duration_s: f64) -> Option<Self> {
        (!spans_s.is_empty() && duration_s > 0.0).then(|| Self { spans_s: spans_s.into(), duration_s })
    }

    pub(crate) fn longest_s(&self) -> f64 {
        self.spans_s.iter().map(|span| span.end - span.start).fold(0.0, f64::max)
    }

    /// Whether an outage covers `at`, on the link whose two directions share the seed `pair`.
    pub(crate) fn covers(&self, pair: Seed, at: Time) -> bool {
        let start_s = pair.named("outages").random().random::<f64>() * self.duration_s;
        let seconds = (start_s + at.secs()).rem_euclid(self.duration_s);
        let span = self.spans_s.get(self.spans_s.partition_point(|span| span.end <= seconds));
        span.is_some_and(|span| span.start <= seconds)
    }
}
