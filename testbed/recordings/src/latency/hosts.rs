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
    /// None for a host that never answers.
    medians_ms: IndexMap<&'a str, Option<f64>>,
    /// Whether their probes alternate, and do not come one host after the other.
    take_turns: bool,
}

impl<'a> Hosts<'a> {
    /// From each probe's host and delay, in the order of the file.
    pub(super) fn of(probes: impl Iterator<Item = (&'a str, Option<f64>)>) -> Self {
        let (mut delays, mut latest) = (IndexMap::<_, Vec<_>>::new(), None);
        let (mut count, mut changes) = (0, 0);
        for (host, delay_ms) in probes {
            delays.entry(host).or_default().extend(delay_ms);
            changes += usize::from(latest.replace(host).is_some_and(|latest| latest != host));
            count += 1;
        }
        let take_turns = changes >= delays.len() && 4 * changes > count;
        let medians = delays.into_iter().map(|(host, delays)| (host, quantile(delays.into_iter(), 0.5)));
        // A few lost probes may name the router that gave up on them.
        Self { medians_ms: medians.filter(|(_, median)| take_turns || median.is_some()).collect(), take_turns }
    }

    pub(super) fn differ(&self) -> bool {
        let least = self.medians_ms.values().flatten().copied().fold(f64::INFINITY, f64::min);
        self.medians_ms.values().flatten().any(|ms| *ms > least * DIFFERENT.0 + DIFFERENT.1)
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
        let Some((farthest, _)) =
            self.medians_ms.iter().max_by(|a, b| a.1.unwrap_or(-1.0).total_cmp(&b.1.unwrap_or(-1.0)))
        else {
            return Err(ReadError::new(problem, "leave out `host`, since the file names none"));
        };
        let listed = self.medians_ms.iter().take(MOST_LISTED).map(|(host, median)| match median {
            Some(ms) => format!("{} at {ms:.2} ms", quote(host)),
            None => format!("{} without an answer", quote(host)),
        });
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
