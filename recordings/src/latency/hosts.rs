//! Keeps the probes of different hosts apart.

use indexmap::IndexMap;

use super::quantile;
use crate::ReadError;
use crate::error::quote;

/// Two links differ if one's median is this many times the other's, and this many milliseconds more.
const DIFFERENT: (f64, f64) = (1.25, 2.0);
const MOST_LISTED: usize = 8;

/// The delays of each host.
pub(super) struct Hosts<'a> {
    medians_ms: IndexMap<&'a str, f64>,
    /// Whether their probes alternate, and do not come one host after the other.
    pub(super) take_turns: bool,
}

impl<'a> Hosts<'a> {
    /// From each answer's host and delay, in the order of the file.
    pub(super) fn of(answers: impl Iterator<Item = (&'a str, f64)>) -> Self {
        let (mut delays, mut latest) = (IndexMap::<_, Vec<_>>::new(), None);
        let (mut count, mut changes) = (0, 0);
        for (host, delay_ms) in answers {
            delays.entry(host).or_default().push(delay_ms);
            changes += usize::from(latest.replace(host).is_some_and(|latest| latest != host));
            count += 1;
        }
        let take_turns = changes >= delays.len() && 4 * changes > count;
        let median = |(host, delays): (&'a str, Vec<f64>)| Some((host, quantile(delays.into_iter(), 0.5)?));
        Self { medians_ms: delays.into_iter().filter_map(median).collect(), take_turns }
    }

    pub(super) fn differ(&self) -> bool {
        let least = self.medians_ms.values().copied().fold(f64::INFINITY, f64::min);
        self.medians_ms.values().any(|ms| *ms > least * DIFFERENT.0 + DIFFERENT.1)
    }

    /// The host to keep, unless all are kept.
    ///
    /// # Errors
    ///
    /// If the file mixes links and the user has not chosen one, or has chosen one that it lacks.
    pub(super) fn choose<'w>(&self, wanted: Option<&'w str>) -> Result<Option<&'w str>, ReadError> {
        let problem = match wanted {
            Some("*") => return Ok(None),
            Some(host) if self.medians_ms.contains_key(host) => return Ok(wanted),
            Some(host) => format!("`host` is {}, which has no answer in the file", quote(host)),
            None if self.take_turns || self.differ() => format!("the file mixes {} hosts", self.medians_ms.len()),
            None => return Ok(None),
        };
        // A router is often measured beside the server, and is the nearer.
        let Some((farthest, _)) = self.medians_ms.iter().max_by(|a, b| a.1.total_cmp(b.1)) else {
            return Err(ReadError::new(problem, "leave out `host`, since the file names none"));
        };
        let listed =
            self.medians_ms.iter().take(MOST_LISTED).map(|(host, ms)| format!("{} at {ms:.2} ms", quote(host)));
        let more = if self.medians_ms.len() > MOST_LISTED { ", and more" } else { "" };
        Err(ReadError::new(
            format!("{problem}. By their medians, there is {}{more}", Vec::from_iter(listed).join(", ")),
            format!(
                "say which your players reach, such as `host: {}`, or pool them with `host: \"*\"`",
                quote(farthest)
            ),
        ))
    }
}
