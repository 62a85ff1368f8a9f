//! Holds states back while the receivers show them well enough, as DIS does.

use std::slice;
use std::sync::Arc;

use plugsync_workspace_model::{EntityId, FieldId, FieldKind, News, Run, Schema, Store, Time, View};

use super::source;
use crate::Context;
use crate::motion::Channel;
use crate::tracks::Batch;

/// A follower estimates from this many earlier states. Where the model's may differ from a receiver's, so many are sent.
const HISTORY: u8 = 2;

/// How far off the receivers may show an entity before it is sent again.
#[derive(Debug, Clone, Copy)]
pub struct Threshold {
    /// For its position.
    pub distance: f64,
    /// For its angles and rotations, in radians.
    pub angle: f64,
    /// How long an entity that is being written may go unsent all the same.
    pub heartbeat: Time,
}

/// A receiver's follower, run by the sender on what it has sent.
pub(super) struct Gate {
    threshold: Threshold,
    model: Box<dyn Batch>,
    sent: Store,
    /// One for each row of that store.
    turns: Vec<Turn>,
    channels: Vec<Channel>,
    /// The fields that are neither predicted nor used to predict. Any change to one is sent.
    others: Vec<FieldId>,
    shown: View,
    news: Vec<News>,
}

/// When an entity is sent however well it is shown.
struct Turn {
    heartbeat: Time,
    /// How many more of its states go first.
    owed: u8,
}

impl Gate {
    pub(super) fn new(threshold: Threshold, model: Box<dyn Batch>, schema: &Arc<Schema>) -> Self {
        let (channels, rates) = (Channel::all(schema), [schema.velocity(), schema.first(&FieldKind::Acceleration)]);
        let is_other = |field: &FieldId| !rates.contains(&Some(*field)) && channels.iter().all(|it| it.field != *field);
        let others = (0..schema.fields().len()).map(FieldId).filter(is_other).collect();
        let (sent, shown) = (Store::new(Arc::clone(schema)), View::new(Arc::clone(schema)));
        Self { threshold, model, sent, turns: Vec::new(), channels, others, shown, news: Vec::new() }
    }

    /// Holds back those of the changing rows that need not be sent, and learns of all that are. A relay holds back none.
    pub(super) fn sift(&mut self, new: &[usize], changing: &mut Vec<usize>, resting: &[usize], cx: &Context<'_>) {
        let (store, now, is_ours) = (cx.store(), cx.now(), |row: &&usize| source(**row, cx).is_none());
        changing.retain(|row| !is_ours(&row) || self.lets_through(store, *row, now));
        for row in new.iter().chain(&*changing).filter(is_ours) {
            self.note(store, *row, now);
        }
        for row in resting.iter().filter(is_ours) {
            let ours = self.note(store, *row, now);
            self.model.rest(&self.sent, ours, now);
            self.turns[ours].owed = HISTORY;
        }
    }

    fn lets_through(&mut self, store: &Store, row: usize, now: Time) -> bool {
        let truth = store.view().entity(row);
        let is_optional = |ours: &usize| now < self.turns[*ours].heartbeat && self.turns[*ours].owed == 0;
        let Some(ours) = self.sent.row(truth.id()).filter(is_optional) else { return true };
        let rows = ours..ours + 1;
        self.shown.copy_from(self.sent.view(), slice::from_ref(&rows));
        self.model.show(last_written(store, row), slice::from_ref(&rows), &mut self.shown);
        let shown = self.shown.entity(0);
        let is_off = |channel: &Channel| {
            let limit = if channel.is_position() { self.threshold.distance } else { self.threshold.angle };
            channel.space.step(&shown.get(channel.field), &truth.get(channel.field)).length() > limit
        };
        self.channels.iter().any(is_off)
            || self.shown.teleports()[0] != store.view().teleports()[row]
            || self.others.iter().any(|field| shown.get(*field) != truth.get(*field))
    }

    /// Learns that a row is sent, and returns its row here.
    fn note(&mut self, store: &Store, row: usize, now: Time) -> usize {
        let (ours, heartbeat) =
            (self.sent.insert(store.view().ids()[row], store.masters()[row]), now + self.threshold.heartbeat);
        match self.turns.get_mut(ours) {
            Some(turn) => *turn = Turn { heartbeat, owed: turn.owed.saturating_sub(1) },
            None => {
                self.turns.push(Turn { heartbeat, owed: HISTORY });
                self.model.push();
            }
        }
        // The model knows no latency: a state reaches it as it is written.
        let written = last_written(store, row);
        self.model.hear(written, written);
        self.model.expect(&self.sent, ours..ours + 1, written);
        self.sent.merge(store.states(), Run { source: row, row: ours, len: 1 }, &mut self.news);
        self.model.update(&self.sent, ours..ours + 1, &self.news, written);
        ours
    }

    pub(super) fn forget(&mut self, id: EntityId) {
        if let Some(row) = self.sent.remove(id) {
            self.turns.swap_remove(row);
            self.model.swap_remove(row);
        }
    }

    /// Learns that some peer has only now got an entity, and so has only one state of it to estimate from.
    pub(super) fn open_for(&mut self, id: EntityId) {
        self.sent.row(id).into_iter().for_each(|row| self.turns[row].owed = HISTORY);
    }

    /// Learns of a new peer, which has only one state of each entity to estimate from.
    pub(super) fn open(&mut self) {
        self.turns.iter_mut().for_each(|turn| turn.owed = HISTORY);
    }
}

/// When any field of a row was last written.
pub fn last_written(store: &Store, row: usize) -> Time {
    store.states().written.iter().map(|times| times[row]).max().unwrap_or_default()
}
