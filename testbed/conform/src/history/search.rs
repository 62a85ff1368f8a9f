//! Wing and Gong's search for a linearization: take any call that no other must precede, and go back if that leads
//! nowhere. A point that has been reached before, with the same calls taken and the same store, is not tried again.

use std::collections::BTreeSet;

use plugsync_workspace_model::{OperationId, Store, Time};

use super::{Call, Kind, NEVER};

/// The problem is NP-complete, so the search gives up after this many points.
const MOST_POINTS: usize = 500_000;

/// Whether a [`History`](crate::History) could have come from a single copy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Linearizability {
    /// It could.
    Holds,
    /// It could not: no order gets past the read that ended at this time.
    BrokenByRead(Time),
    /// It could not: no order gets past the verdict on this operation.
    BrokenByVerdict(OperationId),
    /// Too many calls overlap for the search to tell.
    Unknown,
}

#[derive(Clone)]
struct Point {
    /// How many calls of each line have been taken.
    taken: Vec<usize>,
    store: Store,
    checksum: u64,
}

pub(super) fn search(first: &Store, lines: &[&[Call]]) -> Linearizability {
    // For each call, the earliest end of it and of those behind it, which cannot take effect until it has.
    let deadlines = Vec::from_iter(lines.iter().map(|line| {
        let mut firsts: Vec<Option<&Call>> = vec![None; line.len() + 1];
        for (place, call) in line.iter().enumerate().rev() {
            firsts[place] = firsts[place + 1].into_iter().chain([call]).min_by_key(|call| call.ended);
        }
        firsts
    }));
    let mut open = vec![Point { taken: vec![0; lines.len()], store: first.clone(), checksum: first.checksum() }];
    let (mut reached, mut furthest) = (BTreeSet::new(), None::<&Call>);
    while let Some(mut point) = open.pop() {
        let (urgent, ready) = loop {
            let urgent =
                deadlines.iter().zip(&point.taken).filter_map(|(of, taken)| of[*taken]).min_by_key(|call| call.ended);
            let Some(urgent) = urgent.filter(|call| call.ended != NEVER) else { return Linearizability::Holds };
            let heads = lines
                .iter()
                .zip(&point.taken)
                .enumerate()
                .filter_map(|(line, (calls, taken))| Some((line, calls.get(*taken)?)));
            let ready = Vec::from_iter(heads.filter(|(_, call)| call.began <= urgent.ended));
            // A read changes nothing, so one that fits now need never be tried later.
            match ready.iter().find(|(_, call)| matches!(call.kind, Kind::Read(read, _) if read == point.checksum)) {
                Some((line, _)) => point.taken[*line] += 1,
                None => break (urgent, ready),
            }
        };
        furthest = furthest.into_iter().chain([urgent]).max_by_key(|call| call.ended);
        if !reached.insert((point.taken.clone(), point.checksum)) {
            continue;
        } else if reached.len() > MOST_POINTS {
            return Linearizability::Unknown;
        }
        open.extend(point.successors(ready));
    }
    match furthest.map(|call| &call.kind) {
        Some(Kind::Read(_, at)) => Linearizability::BrokenByRead(*at),
        Some(Kind::Turn(turn, _)) if let Some(id) = turn.decides() => Linearizability::BrokenByVerdict(id),
        _ => Linearizability::Unknown,
    }
}

impl Point {
    /// Where each of the calls leads. The likeliest is last: that of the call which ended first.
    fn successors(&self, mut ready: Vec<(usize, &Call)>) -> Vec<Self> {
        ready.sort_by_key(|(_, call)| std::cmp::Reverse(call.ended));
        let mut successors = Vec::new();
        for (line, call) in ready {
            let Kind::Turn(turn, told) = &call.kind else { continue };
            let effect = self.store.evaluate(turn, None);
            if told.is_some_and(|told| told != effect.verdict) {
                continue;
            }
            let mut next = self.clone();
            next.taken[line] += 1;
            // One with no answer may have been lost.
            successors.extend(told.is_none().then(|| next.clone()));
            next.store.enact(turn, &effect.writes, Time::ZERO, drop);
            next.checksum = next.store.checksum();
            successors.push(next);
        }
        successors
    }
}
