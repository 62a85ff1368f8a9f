//! Finds a frame rate in comments and titles, such as `# framerate: 16` or `# 25 fps`.

use crate::values::{DecimalMark, has_ambiguous_mark};

/// Words that come before a rate. Spaces and punctuation within them are ignored.
const LABELS: [&str; 7] =
    ["fps", "framerate", "framespersecond", "framespersec", "tickrate", "samplerate", "samplingrate"];
/// Words that come after a rate. `Hz` is left out, because it may give the frequency of a filter.
const UNITS: [&str; 5] = ["fps", "framespersec", "framesasecond", "frames/s", "ticks/s"];

/// The distinct rates that `notes` state, in order.
pub(crate) fn stated_in(notes: &[&str]) -> Vec<f64> {
    let mut rates = Vec::new();
    for rate in notes.iter().flat_map(|note| stated_on_line(note)) {
        if !rates.contains(&rate) {
            rates.push(rate);
        }
        // Two rates are enough to show that the file contradicts itself.
        if rates.len() == 2 {
            break;
        }
    }
    rates
}

fn stated_on_line(note: &str) -> Vec<f64> {
    let note = note.to_lowercase();
    let mut rates = Vec::new();
    let mut rest = note.as_str();
    let mut label_is_taken = false;
    while let Some(start) = rest.find(|character: char| character.is_ascii_digit()) {
        let (before, number, after) = split_number(rest, start);
        let words_after = letters(after.split(|character: char| character.is_ascii_digit()).next().unwrap_or(""));
        // In `run 3, fps: 25`, `fps` belongs to the number after it. In `25 fps, 9 players`, it belongs to the number
        // before it.
        let has_label =
            !label_is_taken && LABELS.iter().any(|label| letters(before).trim_end_matches("hz").ends_with(label));
        let has_unit = UNITS.iter().any(|unit| words_after.starts_with(unit)) && is_unit_of_number(after);
        let is_scaled = words_after.starts_with("khz") || after.starts_with('/') || before.ends_with(['-', '/']);
        let is_ambiguous = number.contains(',') && has_ambiguous_mark(number);
        if (has_label || has_unit) && !is_scaled && !is_ambiguous {
            let rate = DecimalMark::Point.parse(&number.replace(',', "."));
            rates.extend(rate.filter(|&rate| rate > 0.0));
        }
        label_is_taken = has_unit && UNITS.contains(&words_after.as_str());
        rest = after;
    }
    rates
}

/// The text before the number at `start`, the number, and the text after it.
fn split_number(text: &str, start: usize) -> (&str, &str, &str) {
    let (before, rest) = text.split_at(start);
    let end = rest.find(|character| !matches!(character, '0'..='9' | '.' | ',')).unwrap_or(rest.len());
    let (number, after) = rest.split_at(rest[..end].trim_end_matches(['.', ',']).len());
    (before, number, after)
}

/// Whether the next word follows the number directly, and is not itself a label as in `fps:`.
fn is_unit_of_number(after: &str) -> bool {
    let word = after.trim_start();
    word.starts_with(char::is_alphabetic) && !word.trim_start_matches(char::is_alphabetic).starts_with([':', '='])
}

fn letters(text: &str) -> String {
    text.chars().filter(|&character| character.is_alphabetic() || character == '/').collect()
}
