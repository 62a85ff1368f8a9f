//! The states that are being sent, and when each of their fields last changed.
//!
//! Time is counted in *rounds*. Each call of the publisher that may send is a new round.

use std::ops::Range;
use std::sync::Arc;

use plugsync_workspace_model::architecture::{Masters, Terms, Visibility};
use plugsync_workspace_model::{DVec3, EntityId, FieldId, News, Run, Store, Time, WorkspaceId};

use super::messages::MessageKind;
use crate::wire::{History, Presence, StateCodec};

pub(super) struct StateTable {
    /// A copy of the store, as of each entity's last [`refresh`](Self::refresh).
    pub(super) sent: Store,
    pub(super) codec: StateCodec,
    pub(super) round: u64,
    /// For each field, and last for the teleport count: who may see it, and a stamp for each row.
    columns: Vec<(Visibility, Vec<FieldStamp>)>,
    /// For each row, the round in which it was last published to the feeds, and as what.
    pub(super) published: Vec<(u64, MessageKind)>,
    /// For each row, the round in which the entity entered the table. Its history starts then.
    pub(super) inserted: Vec<u64>,
    pub(super) histories: Vec<History>,
    pub(super) has_hidden_fields: bool,
    /// Whether a peer gets an entity's states from this sender alone. With several masters it may hold a value that
    /// another sent, so every write is sent with its value.
    pub(super) is_only_source: bool,
    news: Vec<News>,
}

/// The last rounds in which a field was found written, and found to have a new value.
#[derive(Clone, Copy)]
struct FieldStamp {
    written: u64,
    changed: u64,
}

impl StateTable {
    pub(super) fn new(terms: &Terms, visibility: &[Visibility]) -> Self {
        let of_teleports = terms.schema.position().map_or(Visibility::Everyone, |field| visibility[field.0]);
        Self {
            sent: Store::new(Arc::clone(&terms.schema)),
            codec: StateCodec::new(&terms.schema, &terms.sending.steps),
            round: 0,
            columns: visibility.iter().chain([&of_teleports]).map(|it| (*it, Vec::new())).collect(),
            published: Vec::new(),
            inserted: Vec::new(),
            histories: Vec::new(),
            has_hidden_fields: visibility.iter().any(|it| *it != Visibility::Everyone),
            is_only_source: terms.masters == Masters::Authority,
            news: Vec::new(),
        }
    }

    /// An entity's row. `guess` is where it was last found.
    #[inline]
    pub(super) fn row(&self, id: EntityId, guess: usize) -> Option<usize> {
        if self.sent.view().ids().get(guess) == Some(&id) { Some(guess) } else { self.sent.row(id) }
    }

    /// Brings some rows of the store into the table, and appends their rows here to `found`.
    pub(super) fn refresh(&mut self, store: &Store, mut rows: &[usize], found: &mut Vec<usize>) {
        let ids = store.view().ids();
        while let Some(&source) = rows.first() {
            let row = self.row(ids[source], source).unwrap_or_else(|| self.insert(store, source));
            let ours = &self.sent.view().ids()[row..];
            let is_next =
                |(step, (next, id)): &(usize, (&usize, &EntityId))| **next == source + step && ids[**next] == **id;
            let len = rows.iter().zip(ours).enumerate().take_while(is_next).count();
            self.refresh_run(store, Run { source, row, len });
            found.extend(row..row + len);
            rows = &rows[len..];
        }
    }

    /// Like [`refresh`](Self::refresh) for one entity. `None` if the store lacks it.
    pub(super) fn refresh_one(&mut self, store: &Store, id: EntityId) -> Option<usize> {
        let source = store.row(id)?;
        let row = self.row(id, source).unwrap_or_else(|| self.insert(store, source));
        self.refresh_run(store, Run { source, row, len: 1 });
        Some(row)
    }

    fn insert(&mut self, store: &Store, source: usize) -> usize {
        for (_, stamps) in &mut self.columns {
            stamps.push(FieldStamp { written: self.round, changed: self.round });
        }
        self.published.push((0, MessageKind::Spawn));
        self.inserted.push(self.round);
        self.histories.push(History::default());
        self.sent.insert(store.view().ids()[source], store.masters()[source])
    }

    fn refresh_run(&mut self, store: &Store, run: Run) {
        let (ours, theirs) = (self.sent.states(), store.states());
        let Some(((_, of_teleports), fields)) = self.columns.split_last_mut() else { return };
        for (field, (_, stamps)) in fields.iter_mut().enumerate() {
            let columns = [&ours.view.columns()[field], &theirs.view.columns()[field]];
            let times = ours.written[field][run.rows()].iter().zip(&theirs.written[field][run.sources()]);
            for (step, (stamp, (ours, theirs))) in stamps[run.rows()].iter_mut().zip(times).enumerate() {
                if theirs > ours {
                    stamp.written = self.round;
                    let (old, new) = ((columns[0], run.row + step), (columns[1], run.source + step));
                    if !(self.is_only_source && self.codec.is_same(field, old, new)) {
                        stamp.changed = self.round;
                    }
                }
            }
        }
        self.sent.merge(theirs, run, &mut self.news);
        for (stamp, _) in of_teleports[run.rows()].iter_mut().zip(&self.news).filter(|it| *it.1 == News::Teleported) {
            *stamp = FieldStamp { written: self.round, changed: self.round };
        }
    }

    /// Whether the table has a later write of a row's entity than the store has.
    pub(super) fn is_ahead_of(&self, store: &Store, source: usize) -> bool {
        let mut times = self.sent.states().written.iter().zip(&store.states().written);
        let row = self.sent.row(store.view().ids()[source]);
        row.is_some_and(|row| times.any(|(ours, theirs)| ours[row] > theirs[source]))
    }

    pub(super) fn remove(&mut self, id: EntityId) {
        if let Some(row) = self.sent.remove(id) {
            for (_, stamps) in &mut self.columns {
                stamps.swap_remove(row);
            }
            self.published.swap_remove(row);
            self.inserted.swap_remove(row);
            self.histories.swap_remove(row);
        }
    }

    /// The indices of the fields. One more column follows them, for the teleport counts.
    pub(super) fn fields(&self) -> Range<usize> {
        0..self.columns.len() - 1
    }

    pub(super) fn visibility(&self, field: usize) -> Visibility {
        self.columns[field].0
    }

    #[inline]
    pub(super) fn is_visible(&self, column: usize, row: usize, player: WorkspaceId) -> bool {
        !self.has_hidden_fields || self.columns[column].0.admits(player, self.sent.view().ids()[row])
    }

    /// What a peer lacks of a field, if it has the entity as it was in the round `since`.
    #[inline]
    pub(super) fn presence(&self, column: usize, row: usize, since: u64) -> Presence {
        match self.columns[column].1[row] {
            stamp if stamp.changed > since => Presence::Value,
            stamp if stamp.written > since => Presence::TimeOnly,
            _ => Presence::Absent,
        }
    }

    /// Whether a field that the player may see has been written after the round `since`.
    #[inline]
    pub(super) fn has_news(&self, row: usize, since: u64, player: WorkspaceId) -> bool {
        self.fields().any(|field| self.columns[field].1[row].written > since && self.is_visible(field, row, player))
    }

    /// Whether a float that the player may see has changed after the round `since`.
    #[inline]
    pub(super) fn has_new_numbers(&self, row: usize, since: u64, player: WorkspaceId) -> bool {
        let is_new = |field: usize| self.columns[field].1[row].changed > since && self.is_visible(field, row, player);
        self.fields().any(|field| self.codec.is_number(field) && is_new(field))
    }

    /// The field that was last written, of those that the player may see, and the time of that write.
    pub(super) fn last_visible_write(&self, row: usize, player: WorkspaceId) -> Option<(usize, Time)> {
        let visible = self.fields().filter(|field| self.is_visible(*field, row, player));
        visible.map(|field| (field, self.sent.states().written[field][row])).max_by_key(|(_, written)| *written)
    }

    /// Whether a player sees an entity with no velocity.
    pub(super) fn seems_still(&self, row: usize, player: WorkspaceId) -> bool {
        let is_shown = |FieldId(field)| self.is_visible(field, row, player);
        !self.sent.view().schema().velocity().is_some_and(is_shown)
            || self.sent.view().entity(row).velocity() == DVec3::ZERO
    }

    /// Keeps a row's state as the baseline of a frame.
    #[inline]
    pub(super) fn record(&mut self, row: usize, frame: u64) {
        if let Some(record) = self.histories[row].insert(frame, 0, self.codec.record_len()) {
            self.codec.record(self.sent.states(), row, record);
        }
    }
}
