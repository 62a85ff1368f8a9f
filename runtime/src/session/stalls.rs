//! Finds the peers that stall a module for everyone, though they may answer every heartbeat.
//!
//! A peer that answered each time just before the time-out would stall the game for good too. So long waits add up.

use std::collections::BTreeMap;

use plugsync_workspace_model::{NodeId, Time};

use crate::Node;

/// A wait of up to one part in so many of the time-out is put down to the network.
const GRACE_PARTS: i64 = 4;
/// A second of stalling is forgotten after so many without any.
const SECONDS_TO_FORGET: i64 = 10;

#[derive(Default)]
pub(super) struct Stalls {
    /// For how long each peer has lately been awaited, beyond the grace.
    debts: BTreeMap<NodeId, Time>,
    looked: Time,
}

impl Stalls {
    /// The peers whose stalls will have reached the time-out by the next look, which is `ahead` of the shared time `now`.
    pub(super) fn offenders(&mut self, node: &Node, now: Time, ahead: Time, timeout: Time) -> Vec<NodeId> {
        let elapsed = now - std::mem::replace(&mut self.looked, now);
        let grace = Time::from_nanos(timeout.nanos() / GRACE_PARTS);
        let mut late = BTreeMap::<_, Time>::new();
        for (peer, since) in node.awaited(now).filter(|(_, since)| now - *since > grace) {
            let longest = late.entry(peer).or_default();
            *longest = (now - since - grace).min(elapsed).max(*longest);
        }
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

/// Why such a peer is dropped.
pub(super) fn accusation(timeout: Time) -> String {
    format!("it kept the other players waiting for {} s", timeout.ms() / 1e3)
}
