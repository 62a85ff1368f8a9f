//! Parses delays as they are written: `12.5`, `12,5 ms`, `<1ms` or `timeout`.

use crate::TimeUnit;

/// Words for a lost probe, in lower case and with only their letters.
const LOSS_WORDS: [&str; 12] = [
    "timeout",
    "timedout",
    "requesttimeout",
    "requesttimedout",
    "lost",
    "loss",
    "dropped",
    "fail",
    "failed",
    "noreply",
    "noanswer",
    "unreachable",
];

/// The parts of a delay's text.
pub(crate) struct DelayText<'a> {
    pub(crate) number: &'a str,
    unit: Option<TimeUnit>,
    is_upper_bound: bool,
}

impl<'a> DelayText<'a> {
    pub(crate) fn split(text: &'a str) -> Self {
        let unbounded = text.strip_prefix('<');
        let rest = unbounded.unwrap_or(text);
        let (number, word) = rest.split_at(rest.trim_end_matches(char::is_alphabetic).len());
        let unit = TimeUnit::from_word(&word.to_lowercase()).filter(|_| !number.is_empty());
        Self { number: if unit.is_some() { number } else { rest }.trim(), unit, is_upper_bound: unbounded.is_some() }
    }

    /// Converts the delay's parsed `number` to milliseconds. An upper bound counts as half its value, so `<1ms` is 0.5
    /// ms.
    pub(crate) fn in_ms(&self, number: f64, usual_unit: TimeUnit) -> f64 {
        let ms = match self.unit.unwrap_or(usual_unit) {
            TimeUnit::Ms => number,
            unit => number * 1e3 / unit.per_second(),
        };
        if self.is_upper_bound { ms / 2.0 } else { ms }
    }
}

/// Whether a cell says that no answer came.
pub(crate) fn says_lost(cell: &str) -> bool {
    let letters = cell.bytes().filter(u8::is_ascii_alphanumeric).map(|letter| letter.to_ascii_lowercase());
    cell == "*" || LOSS_WORDS.iter().any(|word| letters.clone().eq(word.bytes()))
}
