//! Unwraps sequence numbers, so that they keep counting past the point where they wrap.

/// Timestamps confirm a number if they predict it to within this many probes, plus one for every this many probes
/// predicted.
const TOLERANCE: (i64, i64) = (3, 50);
/// Keeps a prediction far from overflow.
const MAX_AHEAD: f64 = 1e12;

#[derive(Default)]
pub(super) struct SequenceUnwrapper {
    /// The highest number so far.
    pub(super) newest: Option<i64>,
    /// The first and the latest number that had a timestamp, each with its timestamp.
    timed: Option<[(i64, f64); 2]>,
}

impl SequenceUnwrapper {
    /// Unwraps a number that wraps at `modulus` by using its timestamp. Returns `None` if the timestamps do not confirm
    /// any value.
    pub(super) fn by_time(&self, number: i64, modulus: i64, time_s: Option<f64>) -> Option<i64> {
        let [(first, first_s), (latest, latest_s)] = self.timed?;
        let ahead = (time_s? - latest_s) * (latest - first) as f64 / (latest_s - first_s);
        let ahead = Some(ahead).filter(|ahead| ahead.abs() < MAX_AHEAD)? as i64;
        let counted = nearest(number, modulus, latest + ahead);
        ((counted - latest - ahead).abs() <= TOLERANCE.0 + ahead.abs() / TOLERANCE.1).then_some(counted)
    }

    /// Unwraps a number by its timestamp or, failing that, to the value nearest to the newest number.
    pub(super) fn unwrap_number(&self, number: i64, modulus: i64, time_s: Option<f64>) -> i64 {
        let by_order = || self.newest.map_or(number, |newest| nearest(number, modulus, newest));
        self.by_time(number, modulus, time_s).unwrap_or_else(by_order)
    }

    pub(super) fn note(&mut self, counted: i64, time_s: Option<f64>) {
        self.newest = self.newest.max(Some(counted));
        if let Some(time_s) = time_s {
            self.timed.get_or_insert([(counted, time_s); 2])[1] = (counted, time_s);
        }
    }
}

fn nearest(number: i64, modulus: i64, to: i64) -> i64 {
    to + (number - to + modulus / 2).rem_euclid(modulus) - modulus / 2
}
