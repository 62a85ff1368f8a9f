//! What one line of `ping` says. Its shape tells that, since its words depend on the system's language.

use std::net::Ipv6Addr;

use crate::TimeUnit;
use crate::values::{DecimalMark, Delay, STEPS_PER_UNIT, Time, TimeFormat};

/// `icmp_seq=3` and its kin, and macOS's `Request timeout for icmp_seq 3`.
const NUMBER_LABELS: [&str; 3] = ["seq=", "icmp_req=", "icmp_seq "];
const ENGLISH_FAILURES: [&str; 5] = ["timed out", "unreachable", "general failure", "transmit failed", "ttl expired"];
/// A timestamp is within so many words of the start, as in `Sat Dec 26 08:59:15 UTC 2026`.
const STAMP_WORDS: usize = 5;
/// A number from here up is a Unix time, not a count of bytes: the year 1973.
const EARLIEST_EPOCH: i128 = 100_000_000 * STEPS_PER_UNIT;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Line {
    /// `PING host …`, with which Unix starts.
    Banner,
    /// A line that ends with a colon. Windows starts with one, and so do its statistics.
    Heading,
    /// A reply, or word of a numbered probe that has none.
    Probe {
        number: Option<i64>,
        delay_ms: Option<f64>,
    },
    /// A sentence. Among the replies of Windows, each stands for a probe that failed.
    Sentence {
        is_known_failure: bool,
    },
    /// The first line of the statistics.
    Counts(Counts),
    /// A blank line, or the rest of the statistics.
    Filler,
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Counts {
    pub(super) sent: usize,
    pub(super) received: usize,
    /// From the first probe to the last. Only Linux says.
    pub(super) elapsed_ms: Option<u64>,
}

impl Line {
    pub(super) fn read(line: &str) -> Self {
        let line = line.trim().trim_matches('"');
        let (number, delay_ms) = (number_in(line), delay_in(line));
        let lower = || line.to_ascii_lowercase();
        if number.is_some() || delay_ms.is_some() {
            Self::Probe { number, delay_ms }
        } else if line.contains("PING ") || line.contains("PING6(") {
            Self::Banner
        } else if let Some(counts) = counts_in(line) {
            Self::Counts(counts)
        } else if line.ends_with([':', '：']) {
            Self::Heading
        } else if is_filler(line) {
            Self::Filler
        } else if ENGLISH_FAILURES.iter().any(|failure| lower().contains(failure)) {
            Self::Sentence { is_known_failure: true }
        } else if is_sentence(line) {
            Self::Sentence { is_known_failure: false }
        } else {
            Self::Unknown
        }
    }
}

/// Whether only `ping` would write this line.
pub(super) fn is_unmistakable(line: &str) -> bool {
    let is_ipv6 = |word: &str| {
        let address = word.split('%').next().unwrap_or(word);
        address.strip_suffix(':').unwrap_or(address).parse::<Ipv6Addr>().is_ok() || address.parse::<Ipv6Addr>().is_ok()
    };
    let has_ttl_or_address = || line.to_ascii_lowercase().contains("ttl=") || line.split(' ').any(is_ipv6);
    (line.contains("icmp_") && number_in(line).is_some()) || (delay_in(line).is_some() && has_ttl_or_address())
}

/// The timestamp that `ping -D`, `--apple-time`, `ts` or a script has put in front.
pub(super) fn timestamp_in(line: &str) -> Option<Time> {
    let words = line.split([' ', '\t', '[', ']', '"', '|', ';']).filter(|word| !word.is_empty()).take(STAMP_WORDS + 1);
    let words = Vec::from_iter(words.map(|word| word.trim_end_matches([':', ','])));
    // A date and its time, or a time and its PM, are two words.
    let mut phrases =
        words.windows(2).enumerate().flat_map(|(place, pair)| [pair.join(" "), pair[0].into()].map(|it| (place, it)));
    phrases.find_map(|(place, phrase)| {
        let time = Time::parse(&phrase, DecimalMark::Point)?;
        let is_stamp = match time.format {
            TimeFormat::Number => place == 0 && time.steps >= EARLIEST_EPOCH,
            TimeFormat::Clock => phrase.matches(':').count() == 2,
            TimeFormat::LocalDate | TimeFormat::DateWithOffset => true,
        };
        is_stamp.then_some(time)
    })
}

fn number_in(line: &str) -> Option<i64> {
    NUMBER_LABELS.iter().find_map(|label| {
        let (_, rest) = line.split_once(label)?;
        rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse::<u32>().ok().map(i64::from)
    })
}

/// `time=34.9 ms`, `Zeit<1ms` or `время=12мс`. The statistics have a space after their `=`.
fn delay_in(line: &str) -> Option<f64> {
    line.rmatch_indices(['=', '<']).find_map(|(place, _)| {
        let rest = &line[place + 1..];
        let after = rest.trim_start_matches(|letter| matches!(letter, '0'..='9' | '.' | ','));
        let (unit, next) = after.trim_start().split_once(' ').unwrap_or((after.trim_start(), ""));
        let is_ms = unit.trim_end_matches([',', ';', '.', '"']).eq_ignore_ascii_case("ms");
        // In another script, and perhaps in the wrong code page, a unit is any word that is not the next label.
        let is_foreign = !unit.is_ascii() && !unit.contains(['=', '<']) && !next.starts_with(['=', '<']);
        let delay = Delay::split(line[place..line.len() - after.len()].trim_start_matches('='));
        let number = delay.number.replace(',', ".").parse().ok().filter(|_| is_ms || is_foreign)?;
        Some(delay.in_ms(number, TimeUnit::Ms))
    })
}

/// `20 packets transmitted, 17 received, 15% packet loss` or `Packets: Sent = 10, Received = 9, Lost = 1 (10% loss)`.
fn counts_in(line: &str) -> Option<Counts> {
    let is_windows = line.matches('=').count() == 3 && !line.contains("ms");
    let numbers: Vec<usize> = if is_windows {
        let after_signs = line.split('=').skip(1).map(str::trim_start);
        // A unit after the number would make it the line of round-trip times.
        let count = |rest: &str| rest.split([',', '，', '、', ' ', '£']).next()?.parse().ok();
        after_signs.map_while(count).collect()
    } else if line.contains('%') {
        let last_number = |clause: &str| clause.split(' ').rev().find_map(|word| word.parse().ok());
        line.split([',', '，']).map_while(last_number).collect()
    } else {
        return None;
    };
    let last_word = line.rsplit(' ').next().unwrap_or(line);
    let elapsed_ms = last_word.strip_suffix("ms").and_then(|number| number.parse().ok());
    Some(Counts { sent: *numbers.first()?, received: *numbers.get(1)?, elapsed_ms })
}

fn is_filler(line: &str) -> bool {
    let is_interrupt = line.ends_with("-C") || line.ends_with("-Break") || line.ends_with("^C");
    let is_statistics = line.contains(" = ")
        || line.contains("---")
        || line.ends_with("),")
        || line.ends_with(')') && line.contains('%');
    line.is_empty() || is_interrupt || is_statistics || line.starts_with("pipe ") || line.starts_with("PATTERN:")
}

/// The full stop of Chinese and Japanese is two unknown characters in the wrong code page.
fn is_sentence(line: &str) -> bool {
    !line.starts_with('#') && (line.ends_with('.') || line.chars().rev().take(2).any(|letter| !letter.is_ascii()))
}
