//! Wing and Gong's search for a linearization: take any call that no other call must precede, and backtrack if that
//! leads nowhere. A state that has been reached before, with the same calls taken and the same store, is not tried
//! again.

use std::collections::BTreeSet;

use plugsync_workspace_model::{OperationId, Store, Time};

use super::call::{CallKind, NEVER, RecordedCall};

/// The problem is NP-complete, so the search gives up after this many states.
const MAX_STATES: usize = 500_000;

/// Whether a [`History`](crate::History) could have come from a single copy.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Linearizability {
    /// The history is linearizable.
    Holds,
    /// Not linearizable: no order of the calls explains the read that ended at this time.
    BrokenByRead(Time),
    /// Not linearizable: no order of the calls explains the verdict on this operation.
    BrokenByVerdict(OperationId),
    /// Too many calls overlap for the search to tell.
    Unknown,
}

#[derive(Clone)]
struct SearchState {
    /// How many calls of each sequence have been taken.
    taken: Vec<usize>,
    store: Store,
    checksum: u64,
}

pub(super) fn search(first: &Store, sequences: &[&[RecordedCall]]) -> Linearizability {
    // A call's deadline is the earliest end among it and the later calls of its sequence, since none of those can take
    // effect before it does.
    let deadlines = Vec::from_iter(sequences.iter().map(|sequence| {
        let mut earliest: Vec<Option<&RecordedCall>> = vec![None; sequence.len() + 1];
        for (index, call) in sequence.iter().enumerate().rev() {
            earliest[index] = earliest[index + 1].into_iter().chain([call]).min_by_key(|call| call.ended);
        }
        earliest
    }));
    let mut open =
        vec![SearchState { taken: vec![0; sequences.len()], store: first.clone(), checksum: first.checksum() }];
    let (mut reached, mut furthest) = (BTreeSet::new(), None::<&RecordedCall>);
    while let Some(mut state) = open.pop() {
        let (urgent, ready) = loop {
            let urgent =
                deadlines.iter().zip(&state.taken).filter_map(|(of, taken)| of[*taken]).min_by_key(|call| call.ended);
            let Some(urgent) = urgent.filter(|call| call.ended != NEVER) else { return Linearizability::Holds };
            let heads = sequences
                .iter()
                .zip(&state.taken)
                .enumerate()
                .filter_map(|(sequence, (calls, taken))| Some((sequence, calls.get(*taken)?)));
            let ready = Vec::from_iter(heads.filter(|(_, call)| call.began <= urgent.ended));
            // A read changes nothing, so a read that matches the store now can be taken without branching.
            match ready.iter().find(|(_, call)| matches!(call.kind, CallKind::Read(read, _) if read == state.checksum))
            {
                Some((sequence, _)) => state.taken[*sequence] += 1,
                None => break (urgent, ready),
            }
        };
        furthest = furthest.into_iter().chain([urgent]).max_by_key(|call| call.ended);
        if !reached.insert((state.taken.clone(), state.checksum)) {
            continue;
        } else if reached.len() > MAX_STATES {
            return Linearizability::Unknown;
        }
        open.extend(state.successors(ready));
    }
    match furthest.map(|call| &call.kind) {
        Some(CallKind::Read(_, at)) => Linearizability::BrokenByRead(*at),
        Some(CallKind::Turn(turn, _)) if let Some(id) = turn.decides() => Linearizability::BrokenByVerdict(id),
        _ => Linearizability::Unknown,
    }
}

impl SearchState {
    /// The states that the ready calls lead to. The likeliest, that of the call which ended first, is last so that it
    /// is tried first.
    fn successors(&self, mut ready: Vec<(usize, &RecordedCall)>) -> Vec<Self> {
        ready.sort_by_key(|(_, call)| std::cmp::Reverse(call.ended));
        let mut successors = Vec::new();
        for (sequence, call) in ready {
            let CallKind::Turn(turn, reported) = &call.kind else { continue };
            let effect = self.store.evaluate(turn, None);
            if reported.is_some_and(|reported| reported != effect.verdict) {
                continue;
            }
            let mut next = self.clone();
            next.taken[sequence] += 1;
            // A call with no answer may have been lost, so also try it without its effect.
            successors.extend(reported.is_none().then(|| next.clone()));
            next.store.enact(turn, &effect.writes, Time::ZERO, drop);
            next.checksum = next.store.checksum();
            successors.push(next);
        }
        successors
    }
}
