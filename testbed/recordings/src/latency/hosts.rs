//! Keeps the probes of different hosts apart.

use indexmap::IndexMap;

use crate::ReadError;
use crate::error::quote;
use crate::quantile;

/// Two links differ if the median of one exceeds the other's times this factor, plus this many milliseconds.
const MIN_DIFFERENCE: (f64, f64) = (1.25, 2.0);
const MAX_LISTED: usize = 8;

/// The hosts in a file, and their typical delays.
pub(super) struct HostDelays<'a> {
    /// Each host's median delay, or `None` for a host that never answers.
    medians_ms: IndexMap<&'a str, Option<f64>>,
    /// Whether the hosts' probes alternate, rather than coming one host after the other.
    alternate: bool,
}

impl<'a> HostDelays<'a> {
    /// Takes each probe's host and delay, in the order of the file.
    pub(super) fn of(probes: impl Iterator<Item = (&'a str, Option<f64>)>) -> Self {
        let (mut delays, mut latest) = (IndexMap::<_, Vec<_>>::new(), None);
        let (mut count, mut changes) = (0, 0);
        for (host, delay_ms) in probes {
            delays.entry(host).or_default().extend(delay_ms);
            changes += usize::from(latest.replace(host).is_some_and(|latest| latest != host));
            count += 1;
        }
        let alternate = changes >= delays.len() && 4 * changes > count;
        let medians = delays.into_iter().map(|(host, delays)| (host, quantile(delays.into_iter(), 0.5)));
        // Drop hosts that never answer, unless they alternate: a lost probe may name the router that gave up on it.
        Self { medians_ms: medians.filter(|(_, median)| alternate || median.is_some()).collect(), alternate }
    }

    pub(super) fn differ(&self) -> bool {
        let min_ms = self.medians_ms.values().flatten().copied().fold(f64::INFINITY, f64::min);
        self.medians_ms.values().flatten().any(|ms| *ms > min_ms * MIN_DIFFERENCE.0 + MIN_DIFFERENCE.1)
    }

    /// Returns the host to keep, or `None` to keep all.
    ///
    /// # Errors
    ///
    /// If the file mixes links and the user has not chosen one, or if the chosen host is not in the file.
    pub(super) fn choose<'w>(&self, wanted: Option<&'w str>) -> Result<Option<&'w str>, ReadError> {
        let problem = match wanted {
            Some("*") => return Ok(None),
            Some(host) if self.medians_ms.contains_key(host) => return Ok(wanted),
            Some(host) => format!("`host` is {}, which has no answer in the file", quote(host)),
            None if self.alternate || self.differ() => format!("the file mixes {} hosts", self.medians_ms.len()),
            None => return Ok(None),
        };
        // Suggest the farthest host. Users often measure their router as well as the server, and the router is nearer.
        let Some((farthest, _)) =
            self.medians_ms.iter().max_by(|a, b| a.1.unwrap_or(-1.0).total_cmp(&b.1.unwrap_or(-1.0)))
        else {
            return Err(ReadError::new(problem, "leave out `host`, since the file names none"));
        };
        let listed = self.medians_ms.iter().take(MAX_LISTED).map(|(host, median)| match median {
            Some(ms) => format!("{} at {ms:.2} ms", quote(host)),
            None => format!("{} without an answer", quote(host)),
        });
        let more = if self.medians_ms.len() > MAX_LISTED { ", and more" } else { "" };
        Err(ReadError::new(
            format!("{problem}. By their medians, there is {}{more}", Vec::from_iter(listed).join(", ")),
            format!(
                "say which your players reach, such as `host: {}`, or pool them with `host: \"*\"`",
                quote(farthest)
            ),
        ))
    }
}
