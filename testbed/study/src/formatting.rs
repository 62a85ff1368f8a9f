//! Formats numbers, lists and names for messages, tables and file names.

use crate::statistics::Estimate;

/// What a table shows for an undefined value.
pub(crate) const UNDEFINED: &str = "–";
/// A list of more items than this is cut short, and ends with a count of the rest.
const MAX_LISTED: usize = 6;

/// Joins items as `a, b and c`.
pub(crate) fn listed(items: &[String]) -> String {
    match items {
        [] => String::new(),
        [only] => only.clone(),
        _ if items.len() > MAX_LISTED => {
            format!("{} and {} more", items[..MAX_LISTED - 1].join(", "), items.len() + 1 - MAX_LISTED)
        }
        [others @ .., last] => format!("{} and {last}", others.join(", ")),
    }
}

pub(crate) fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

/// A number to three significant digits, without trailing zeros in its fraction.
pub(crate) fn figure(number: f64) -> String {
    let text = round_like(number, number);
    if text.contains('.') && !text.contains('e') {
        text.trim_end_matches('0').trim_end_matches('.').into()
    } else {
        text
    }
}

pub(crate) fn percent(share: f64) -> String {
    format!("{}%", figure(share * 100.0))
}

/// Formats `mean ± margin`. The mean has three significant digits and the margin the same decimal place, unless the
/// margin would then have more than two digits.
pub(crate) fn format_estimate(estimate: Option<Estimate>) -> String {
    match estimate.map(|estimate| (estimate.mean, estimate.widest_margin())) {
        None => UNDEFINED.into(),
        Some((mean, Some(margin))) if margin > 0.0 => {
            let leader = mean.abs().max(margin * 10.0);
            format!("{} ± {}", round_like(mean, leader), round_like(margin, leader))
        }
        Some((mean, _)) => round_like(mean, mean),
    }
}

/// Formats a number, rounded at the third significant digit of `leader`.
pub(crate) fn round_like(number: f64, leader: f64) -> String {
    // The factor keeps 9.996 from being shown as 10.00.
    let magnitude = libm::log10(leader.abs() * 1.0005).floor();
    let text = match magnitude {
        _ if leader == 0.0 => format!("{number:.0}"),
        -5.0..9.0 => format!("{number:.*}", (2.0 - magnitude).max(0.0) as usize),
        _ => format!("{number:.2e}"),
    };
    // A small negative number that rounds to zero is shown without its sign.
    match text.strip_prefix('-') {
        Some(digits) if digits.parse() == Ok(0.0) => digits.into(),
        _ => text,
    }
}

/// Turns a name that the user chose into a file name that is safe on every system.
pub fn slug(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty());
    let slug: String = words.collect::<Vec<_>>().join("-").chars().take(50).collect();
    if slug.is_empty() { "unnamed".into() } else { slug }
}
