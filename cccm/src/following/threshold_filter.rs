//! Holds states back while the receivers' prediction is close enough, as dead reckoning does in DIS.

use std::slice;
use std::sync::Arc;

use plugsync_workspace_model::{EntityId, FieldId, FieldKind, News, Run, Schema, Store, Time, View};

use super::source;
use crate::motion::MotionChannel;
use crate::tracks::DynTracks;
use crate::{Context, Threshold};

/// A follower estimates from this many earlier states. Whenever the model's history may differ from a receiver's, this
/// many states are sent unconditionally.
const FORCED_STATES: u8 = 2;

/// Runs a model of the receivers' follower on the states that were sent, to decide which states must be sent next.
pub(super) struct ThresholdFilter {
    threshold: Threshold,
    /// Whether the threshold also applies to the states of other masters, which then send every change.
    pub(super) holds_relayed_states: bool,
    model: Box<dyn DynTracks>,
    sent: Store,
    /// One for each row of `sent`.
    forced: Vec<ForcedSend>,
    channels: Vec<MotionChannel>,
    /// The fields that are neither predicted nor used to predict. Any change to one of them is sent.
    others: Vec<FieldId>,
    shown: View,
    news: Vec<News>,
}

/// When an entity must be sent even though the receivers show it well enough.
struct ForcedSend {
    heartbeat: Time,
    /// How many more of its states must be sent unconditionally.
    states_left: u8,
}

impl ThresholdFilter {
    pub(super) fn new(threshold: Threshold, model: Box<dyn DynTracks>, schema: &Arc<Schema>) -> Self {
        let channels = MotionChannel::all(schema);
        let rates = [schema.velocity(), schema.first(&FieldKind::Acceleration)];
        let is_other = |field: &FieldId| !rates.contains(&Some(*field)) && channels.iter().all(|it| it.field != *field);
        let others = (0..schema.fields().len()).map(FieldId).filter(is_other).collect();
        let sent = Store::new(Arc::clone(schema));
        let shown = View::new(Arc::clone(schema));
        let (forced, news) = (Vec::new(), Vec::new());
        Self { threshold, holds_relayed_states: false, model, sent, forced, channels, others, shown, news }
    }

    pub(super) fn for_relayed_states(self, holds_relayed_states: bool) -> Self {
        Self { holds_relayed_states, ..self }
    }

    /// Removes from `changing` the rows that need not be sent, and gives the model all rows that are sent.
    pub(super) fn retain_needed(
        &mut self,
        new: &[usize],
        changing: &mut Vec<usize>,
        resting: &[usize],
        cx: &Context<'_>,
    ) {
        let store = cx.store();
        let now = cx.now();
        let holds_relayed_states = self.holds_relayed_states;
        let is_filtered = |row: &&usize| holds_relayed_states || source(**row, cx).is_none();
        changing.retain(|row| !is_filtered(&row) || self.must_send(store, *row, now));
        for row in new.iter().chain(&*changing).filter(is_filtered) {
            self.record_sent(store, *row, now);
        }
        for row in resting.iter().filter(is_filtered) {
            let sent_row = self.record_sent(store, *row, now);
            self.model.rest(&self.sent, sent_row, now);
            self.forced[sent_row].states_left = FORCED_STATES;
        }
    }

    fn must_send(&mut self, store: &Store, row: usize, now: Time) -> bool {
        let truth = store.view().entity(row);
        let is_optional =
            |sent_row: &usize| now < self.forced[*sent_row].heartbeat && self.forced[*sent_row].states_left == 0;
        let Some(sent_row) = self.sent.row(truth.id()).filter(is_optional) else { return true };
        let rows = sent_row..sent_row + 1;
        self.shown.copy_from(self.sent.view(), slice::from_ref(&rows));
        self.model.show(last_written(store, row), slice::from_ref(&rows), &mut self.shown);
        let shown = self.shown.entity(0);
        let is_off = |channel: &MotionChannel| {
            let limit = if channel.is_position() { self.threshold.distance } else { self.threshold.angle };
            channel.space.step(&shown.get(channel.field), &truth.get(channel.field)).length() > limit
        };
        self.channels.iter().any(is_off)
            || self.shown.teleports()[0] != store.view().teleports()[row]
            || self.others.iter().any(|field| shown.get(*field) != truth.get(*field))
    }

    /// Gives the model a row that is being sent, and returns the entity's row in `sent`.
    fn record_sent(&mut self, store: &Store, row: usize, now: Time) -> usize {
        let sent_row = self.sent.insert(store.view().ids()[row], store.masters()[row]);
        let heartbeat = now + self.threshold.heartbeat;
        match self.forced.get_mut(sent_row) {
            Some(forced_send) => {
                *forced_send = ForcedSend { heartbeat, states_left: forced_send.states_left.saturating_sub(1) }
            }
            None => {
                self.forced.push(ForcedSend { heartbeat, states_left: FORCED_STATES });
                self.model.push();
            }
        }
        // The model assumes no latency: a state reaches it at the moment it is written.
        let written = last_written(store, row);
        self.model.on_message(written, written);
        self.model.before_update(&self.sent, sent_row..sent_row + 1, written);
        self.sent.merge(store.states(), Run { source: row, row: sent_row, len: 1 }, &mut self.news);
        self.model.update(&self.sent, sent_row..sent_row + 1, &self.news, written);
        sent_row
    }

    pub(super) fn forget(&mut self, id: EntityId) {
        if let Some(row) = self.sent.remove(id) {
            self.forced.swap_remove(row);
            self.model.swap_remove(row);
        }
    }

    /// Forces the next states of an entity out, because some peer has just got it and has only one state to estimate
    /// from.
    pub(super) fn force_next_states(&mut self, id: EntityId) {
        if let Some(row) = self.sent.row(id) {
            self.forced[row].states_left = FORCED_STATES;
        }
    }

    /// Forces the next states of every entity out, because a new peer has only one state of each to estimate from.
    pub(super) fn force_all_next_states(&mut self) {
        for forced_send in &mut self.forced {
            forced_send.states_left = FORCED_STATES;
        }
    }
}

/// When any field of a row was last written.
pub fn last_written(store: &Store, row: usize) -> Time {
    store.states().written.iter().map(|times| times[row]).max().unwrap_or_default()
}
