//! Classifies one line of `ping`. It goes by the line's shape, since the words depend on the system's language.

use std::net::IpAddr;

use crate::TimeUnit;
use crate::values::{DecimalMark, DelayText, ParsedTime, STEPS_PER_UNIT, TimeFormat};

/// The labels of a sequence number, as in `icmp_seq=3` and in macOS's `Request timeout for icmp_seq 3`.
const NUMBER_LABELS: [&str; 3] = ["seq=", "icmp_req=", "icmp_seq "];
const ENGLISH_FAILURES: [&str; 9] = [
    "timed out",
    "timeout",
    "no response",
    "no reply",
    "refused",
    "unreachable",
    "general failure",
    "transmit failed",
    "ttl expired",
];
/// Words of Windows' "General failure" in several languages.
const GENERAL_FAILURES: [&str; 8] = ["fail", "fehler", "erro", "falha", "сбой", "故障", "エラー", "오류"];
/// The text between the target and the sequence number on a line of fping.
const AFTER_TARGET: &str = " : [";
/// A timestamp lies within this many words of the start of a line, as in `Sat Dec 26 08:59:15 UTC 2026`.
const MAX_STAMP_WORDS: usize = 5;
/// A number of this size or more is a Unix time (from 1973 on), and not a count of bytes.
const MIN_EPOCH: i128 = 100_000_000 * STEPS_PER_UNIT;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum PingLine {
    /// `PING host …`, the first line on Unix.
    Banner,
    /// A line that ends with a colon. On Windows, both the output and its statistics start with one.
    Heading,
    /// A reply, or a report that a numbered probe has no reply.
    Probe {
        number: Option<i64>,
        delay_ms: Option<f64>,
    },
    /// A message in words. Among the replies of Windows, each message stands for a failed probe.
    Message {
        is_known_failure: bool,
    },
    /// The first line of the statistics.
    Statistics(PingStatistics),
    /// A blank line, or the rest of the statistics.
    Filler,
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct PingStatistics {
    pub(super) sent: usize,
    pub(super) received: usize,
    /// The time from the first probe to the last. Only Linux reports it.
    pub(super) elapsed_ms: Option<u64>,
}

impl PingLine {
    pub(super) fn read(line: &str) -> Self {
        let line = line.trim().trim_matches('"');
        let lower = line.to_ascii_lowercase();
        // Some tools print how long they waited for a failed probe, and that time is not a delay.
        let is_known_failure = ENGLISH_FAILURES.iter().any(|failure| has_phrase(&lower, failure));
        let (number, delay_ms) = (number_in(&lower), delay_in(line).filter(|_| !is_known_failure));
        if lower.contains("(warmup)") {
            Self::Filler
        } else if number.is_some() || delay_ms.is_some() {
            Self::Probe { number, delay_ms }
        } else if line.contains("PING ") || line.contains("PING6(") {
            Self::Banner
        } else if let Some(counts) = counts_in(line) {
            Self::Statistics(counts)
        } else if line.ends_with([':', '：']) {
            Self::Heading
        } else if is_filler(line) {
            Self::Filler
        } else if is_known_failure {
            Self::Message { is_known_failure }
        } else if is_message(line) {
            Self::Message { is_known_failure: false }
        } else {
            Self::Unknown
        }
    }
}

/// Whether only `ping` or a tool like it would write this line.
pub(super) fn is_unmistakable(line: &str) -> bool {
    let lower = line.to_ascii_lowercase();
    (lower.contains("icmp_") && number_in(&lower).is_some())
        || (delay_in(line).is_some() && (lower.contains("ttl=") || host_in(line).is_some()))
}

/// The target of a line of fping, which may probe several in turn.
pub(super) fn target_in(line: &str) -> Option<&str> {
    line.split_once(AFTER_TARGET)?.0.split_whitespace().next_back()
}

/// The target of a line of fping, or else the first address on the line, without its port.
pub(super) fn host_in(line: &str) -> Option<&str> {
    let is_address = |text: &&str| text.parse::<IpAddr>().is_ok();
    let address = |word| {
        let word = str::trim_matches(word, ['(', ')', ',']).split(['%', '/']).next()?;
        let without_colon = word.strip_suffix(':').unwrap_or(word);
        let without_port = without_colon.rsplit_once(':').map_or("", |(host, _)| host.trim_matches(['[', ']']));
        [without_colon, word, without_port].into_iter().find(is_address)
    };
    target_in(line).or_else(|| line.split(' ').find_map(address))
}

/// Whether a failure is a time-out, which Windows waited for. Windows reports other failures at once, with their source
/// or their cause.
pub(super) fn is_time_out(line: &str) -> bool {
    host_in(line).is_none() && !GENERAL_FAILURES.iter().any(|word| line.to_lowercase().contains(word))
}

/// Whether the line contains the phrase, other than as part of a host's name.
fn has_phrase(line: &str, phrase: &str) -> bool {
    line.match_indices(phrase).any(|(start, _)| {
        let mut after = line[start + phrase.len()..].chars().skip_while(|it| matches!(it, '.' | '-'));
        !line[..start].ends_with(['.', '-']) && !after.next().is_some_and(char::is_alphanumeric)
    })
}

/// The timestamp that `ping -D`, `--apple-time`, `ts` or a script has put at the start of the line.
pub(super) fn timestamp_in(line: &str) -> Option<ParsedTime> {
    let words =
        line.split([' ', '\t', '[', ']', '"', '|', ';']).filter(|word| !word.is_empty()).take(MAX_STAMP_WORDS + 1);
    let words = Vec::from_iter(words.map(|word| word.trim_end_matches([':', ','])));
    // Try pairs of words too, because a date with its time, or a time with its PM, is two words.
    let mut phrases =
        words.windows(2).enumerate().flat_map(|(index, pair)| [pair.join(" "), pair[0].into()].map(|it| (index, it)));
    phrases.find_map(|(index, phrase)| {
        let time = ParsedTime::parse(&phrase, DecimalMark::Point)?;
        let is_stamp = match time.format {
            TimeFormat::Number => index == 0 && time.steps >= MIN_EPOCH,
            TimeFormat::Clock => phrase.matches(':').count() == 2,
            TimeFormat::LocalDate | TimeFormat::DateWithOffset => true,
            // Skip the date. Its clock time comes next, and may be followed by AM or PM.
            TimeFormat::RegionalDate | TimeFormat::CompactDate => false,
        };
        is_stamp.then_some(time)
    })
}

/// The sequence number on a line, which must be in lower case.
fn number_in(line: &str) -> Option<i64> {
    let labelled = NUMBER_LABELS.iter().chain([&AFTER_TARGET]).find_map(|label| Some(line.split_once(label)?.1));
    // In every language, Unix prints the number before the TTL and the time after it. Windows prints the TTL last.
    let before_ttl = || Some(line.split_once(" ttl=").filter(|(_, after)| after.contains('='))?.0.rsplit_once('=')?.1);
    let digits = labelled.or_else(before_ttl)?.split(|letter: char| !letter.is_ascii_digit()).next()?;
    digits.parse::<u32>().ok().map(i64::from)
}

fn delay_in(line: &str) -> Option<f64> {
    labelled_delay_in(line).or_else(|| bare_delay_in(line))
}

/// A delay without a label, as in `Connecting to 192.0.2.9:7777: 40.2ms` or `host : [0], 64 bytes, 40.2 ms (…)`.
fn bare_delay_in(line: &str) -> Option<f64> {
    let delay = |clause: &str| {
        let (number, rest) = clause.split_once("ms")?;
        let is_unit = !rest.starts_with(char::is_alphanumeric);
        DecimalMark::Point.parse(&number.trim().replace(',', ".")).filter(|ms| is_unit && *ms >= 0.0)
    };
    let mut clauses = line.split(": ").skip(1).flat_map(|part| part.split(", "));
    clauses.find_map(delay).filter(|_| !line.contains(" = ") && host_in(line).is_some())
}

/// A delay with a label, as in `time=34.9 ms`, `Zeit<1ms` or `время=12мс`. The statistics do not match, because they
/// have a space after their `=`.
fn labelled_delay_in(line: &str) -> Option<f64> {
    line.rmatch_indices(['=', '<']).find_map(|(index, _)| {
        let rest = &line[index + 1..];
        let after = rest.trim_start_matches(|letter| matches!(letter, '0'..='9' | '.' | ','));
        let (unit, next) = after.trim_start().split_once(' ').unwrap_or((after.trim_start(), ""));
        let is_ms = unit.trim_end_matches([',', ';', '.', '"']).eq_ignore_ascii_case("ms");
        // In a non-Latin script, perhaps in the wrong code page, take any word for the unit unless it is the next
        // label.
        let is_foreign = !unit.is_ascii() && !unit.contains(['=', '<']) && !next.starts_with(['=', '<']);
        let delay = DelayText::split(line[index..line.len() - after.len()].trim_start_matches('='));
        let number = delay.number.replace(',', ".").parse().ok().filter(|_| is_ms || is_foreign)?;
        Some(delay.in_ms(number, TimeUnit::Ms))
    })
}

/// Parses statistics such as `20 packets transmitted, 17 received, 15% packet loss` or
/// `Packets: Sent = 10, Received = 9, Lost = 1 (10% loss)`.
fn counts_in(line: &str) -> Option<PingStatistics> {
    let is_windows = line.matches('=').count() == 3 && !line.contains("ms");
    let numbers: Vec<usize> = if is_windows {
        let after_signs = line.split('=').skip(1).map(str::trim_start);
        // A number with a unit does not parse, which rules out the line of round-trip times.
        let count = |rest: &str| rest.split([',', '，', '、', ' ', '£']).next()?.parse().ok();
        after_signs.map_while(count).collect()
    } else if line.contains('%') {
        let last_number = |clause: &str| clause.split(' ').rev().find_map(|word| word.parse().ok());
        line.split([',', '，']).map_while(last_number).collect()
    } else {
        return None;
    };
    // The last clause is the time, in a unit whose name depends on the language.
    let last_clause =
        line.rsplit([',', '，']).next().filter(|it| !is_windows && !it.contains('%') && line.contains('%'));
    let elapsed_ms =
        last_clause.and_then(|it| it.split(|letter: char| !letter.is_ascii_digit()).find_map(|it| it.parse().ok()));
    Some(PingStatistics { sent: *numbers.first()?, received: *numbers.get(1)?, elapsed_ms })
}

fn is_filler(line: &str) -> bool {
    let is_interrupt = line.ends_with("-C") || line.ends_with("-Break") || line.ends_with("^C");
    let is_statistics = line.contains(" = ")
        || line.contains("---")
        || line.ends_with("),")
        || line.ends_with(')') && line.contains('%');
    line.is_empty() || is_interrupt || is_statistics || line.starts_with("pipe ") || line.starts_with("PATTERN:")
}

/// Whether the line ends like a sentence. In the wrong code page, the Chinese and Japanese full stop is two arbitrary
/// characters.
fn is_message(line: &str) -> bool {
    !line.starts_with('#') && (line.ends_with('.') || line.chars().rev().take(2).any(|letter| !letter.is_ascii()))
}
