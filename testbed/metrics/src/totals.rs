//! Running totals of the sights that occur in every frame or message.
//!
//! Most stock metrics are a ratio of two of these totals. They read the totals once, when tallies are pooled, which
//! saves a call for each metric and sight.

use crate::Sight;

/// The totals of one reader or one replica.
#[derive(Debug, Clone, Copy, Default)]
pub struct Totals {
    /// The distance from shown to true position, for each entity in each frame.
    pub(crate) errors: Total,
    /// The steps that are above zero.
    pub(crate) steps: Total,
    /// The squared slips, with those of frozen frames.
    pub(crate) slips_squared: Total,
    /// How many slips are above the warp threshold.
    pub(crate) jumps: f64,
    /// The entities that were missing, among those that were due.
    pub(crate) missing: Total,
    /// The late answers, among all answers.
    pub(crate) late_answers: Total,
    pub(crate) feedback_ms: Total,
    /// The encoded bytes of messages.
    pub(crate) bytes: f64,
    /// The entities' states in messages.
    pub(crate) states: f64,
}

/// The sum of some values, and their number.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Total {
    pub(crate) sum: f64,
    pub(crate) count: usize,
}

impl Total {
    #[inline(always)]
    fn add(&mut self, sum: f64, count: usize) {
        self.sum += sum;
        self.count += count;
    }

    fn merge(&mut self, other: Self) {
        self.add(other.sum, other.count);
    }
}

impl Totals {
    /// Always inlined, because each caller knows the kind of its sight.
    #[inline(always)]
    pub(crate) fn add(&mut self, sight: &Sight<'_>) {
        match *sight {
            Sight::Frame(frame) => {
                self.errors.add(frame.sums.errors, frame.errors.len());
                self.steps.add(frame.sums.steps, frame.sums.moved);
                self.slips_squared.add(frame.sums.slips_squared, frame.continuing);
                self.jumps += frame.sums.jumps as f64;
                self.missing.add(frame.missing as f64, frame.due);
            }
            Sight::Freeze(freeze) => {
                let frames = freeze.frames as f64;
                self.slips_squared.add(freeze.slips_squared * frames, freeze.entities * freeze.frames as usize);
                self.jumps += freeze.jumps as f64 * frames;
            }
            Sight::Answer { is_in_time } => self.late_answers.add(f64::from(!is_in_time), 1),
            Sight::Feedback(time) => self.feedback_ms.add(time.ms(), 1),
            Sight::Traffic { bytes, states } => {
                self.bytes += bytes as f64;
                self.states += states as f64;
            }
            _ => {}
        }
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.errors.merge(other.errors);
        self.steps.merge(other.steps);
        self.slips_squared.merge(other.slips_squared);
        self.jumps += other.jumps;
        self.missing.merge(other.missing);
        self.late_answers.merge(other.late_answers);
        self.feedback_ms.merge(other.feedback_ms);
        self.bytes += other.bytes;
        self.states += other.states;
    }
}
