//! Finds the peers that stall a module for everyone, though they may answer every heartbeat.
//!
//! Long waits add up, since a peer that always answered just before the time-out would otherwise stall the game forever.

use std::collections::BTreeMap;

use plugsync_workspace_model::{NodeId, Time};

use crate::Node;

/// A wait of up to the time-out divided by this is blamed on the network, and not counted.
const GRACE_PARTS: i64 = 4;
/// A download excuses one wait for this many time-outs, since a peer could only pretend to be reading.
const DOWNLOAD_TIMEOUTS: i64 = 6;
/// Each second of stalling is forgotten after this many seconds without a stall.
const SECONDS_TO_FORGET: i64 = 10;

#[derive(Default)]
pub(super) struct StallDetector {
    /// How long each peer has lately kept a module waiting, beyond the grace period.
    debts: BTreeMap<NodeId, Time>,
    last_check: Time,
}

impl StallDetector {
    /// The peers whose stalls will have reached the time-out by the next check, which is due `ahead` after the shared time `now`.
    ///
    /// A peer that `is_downloading` is not blamed, or one player's large writes could get the others dropped.
    pub(super) fn offenders(
        &mut self,
        node: &Node,
        now: Time,
        (ahead, timeout): (Time, Time),
        is_downloading: impl Fn(NodeId) -> bool,
    ) -> Vec<NodeId> {
        let elapsed = now - std::mem::replace(&mut self.last_check, now);
        let grace = Time::from_nanos(timeout.nanos() / GRACE_PARTS);
        let mut late = BTreeMap::<_, Time>::new();
        node.awaited_peers(now, |peer, since| {
            let is_excused = || is_downloading(peer) && (now - since).nanos() / DOWNLOAD_TIMEOUTS < timeout.nanos();
            if now - since > grace && !is_excused() {
                let longest = late.entry(peer).or_default();
                *longest = (now - since - grace).min(elapsed).max(*longest);
            }
        });
        for (_, debt) in self.debts.iter_mut().filter(|(peer, _)| !late.contains_key(peer)) {
            *debt = *debt - Time::from_nanos(elapsed.nanos() / SECONDS_TO_FORGET);
        }
        self.debts.retain(|peer, debt| *debt > Time::ZERO && node.has_peer(*peer));
        let mut offenders = Vec::new();
        for (peer, time) in late {
            let debt = self.debts.entry(peer).or_default();
            *debt = *debt + time;
            if grace + *debt + ahead > timeout {
                offenders.push(peer);
            }
        }
        offenders
    }
}

/// The reason given for dropping a peer that stalls.
pub(super) fn stall_reason(timeout: Time) -> String {
    format!("it kept the other players waiting for {} s", timeout.ms() / 1e3)
}
