//! One of several masters' account of a turn, from which a replay can run that turn again.

use std::sync::Arc;

use plugsync_cccm::wire::{Decoder, Malformed, Message};
use plugsync_workspace_model::{Effect, NodeId, ReadSet, Schema, Store, Time, Turn, Verdict, View, Write};
use serde::{Deserialize, Serialize};

/// A turn that one of several masters has run.
#[derive(Debug)]
#[doc(hidden)]
pub struct OperationRun {
    /// Its turn.
    pub turn: Turn,
    /// Who has run it.
    pub runner: TurnRunner,
    /// The verdict.
    pub verdict: Verdict,
    /// The entities that it read or wrote as they were before it, and their [checksum](Store::checksum) after it. `None` if
    /// it may have depended on more.
    pub effect: Option<(View, u64)>,
}

/// What a turn's effect depends on, besides the entities. The names of the fields are part of the log's format.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[doc(hidden)]
pub struct TurnRunner {
    /// The master, which is in the ids of what a step or a departure spawns.
    pub master: NodeId,
    /// How often the connector had been swapped there, which tells the rules.
    pub epoch: u32,
}

impl OperationRun {
    /// `store` is as the turn has found it.
    pub(crate) fn new(turn: &Turn, runner: TurnRunner, effect: &Effect, read: &ReadSet, store: &Store) -> Self {
        // The rules can reach an entity's ancestors, and the past, without a record of which entities they read.
        // A step comes with all that it could read.
        let is_recorded =
            !read.has_looked_back && (store.view().schema().parent().is_none() || matches!(turn, Turn::Step(_)));
        let before_and_after = is_recorded.then(|| {
            let ids = read.entities.iter().copied().chain(effect.writes.iter().map(Write::entity));
            let mut rows = Vec::from_iter(ids.filter_map(|id| store.row(id)));
            rows.sort_unstable();
            rows.dedup();
            let mut before = View::new(Arc::clone(store.view().schema()));
            before.copy_from(store.view(), &Vec::from_iter(rows.into_iter().map(|row| row..row + 1)));
            before.set_tick(store.view().tick());
            let mut after = store.emptied();
            after.overwrite(&before, Time::ZERO);
            after.enact(turn, &effect.writes, Time::ZERO, drop);
            (before, after.checksum())
        });
        Self { turn: turn.clone(), runner, verdict: effect.verdict, effect: before_and_after }
    }

    pub(crate) fn put(&self, message: &mut Message) {
        message.begin(&(
            &self.turn,
            self.runner,
            self.verdict,
            self.effect.as_ref().map(|(before, after)| (before.tick(), after)),
        ));
        if let Some((before, _)) = &self.effect {
            message.put_view(before, &Vec::from_iter(0..before.len()));
        }
    }

    pub(crate) fn take(mut decoder: Decoder<'_>, schema: &Arc<Schema>) -> Result<Self, Malformed> {
        let (turn, runner, verdict, header): (_, _, _, Option<_>) = decoder.take()?;
        let effect = header.map(|(tick, after)| {
            let mut before = View::new(Arc::clone(schema));
            decoder.take_view(&mut before)?;
            before.set_tick(tick);
            Ok((before, after))
        });
        let run = Self { turn, runner, verdict, effect: effect.transpose()? };
        decoder.finish().map(|()| run)
    }
}
