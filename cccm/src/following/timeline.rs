//! The follower's tracks, and which entities a read shows.
//!
//! The store gains or loses an entity as soon as the spawn or despawn arrives. A read can differ from the store in two
//! ways:
//!
//! - Under a follower that shows the past, an entity appears, teleports and disappears when the shown time reaches that
//!   event.
//! - Under any follower, an entity that has spawned and despawned between two reads is still shown.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::slice;
use std::sync::Arc;

use plugsync_workspace_model::{DVec3, EntityId, News, Run, States, Store, Time, View};

use super::last_written;
use crate::tracks::DynTracks;

/// Under a follower that shows the present, a removed entity that no read has shown stays for one interval, but at most
/// this long.
const MAX_LINGER: Time = Time::from_ms(100.0);
/// How long after its end a removed entity still waits for its first read. It does not wait at all in a copy that has
/// not been read for this long, such as a dedicated server's.
const MAX_WAIT_FOR_READ: Time = Time::from_secs(1.0);
/// If more than this many teleports of one entity are waiting to be shown, the oldest is shown early.
const MAX_TELEPORTS: usize = 1024;

pub(super) struct DisplayTimeline {
    /// A track for each row of the store, followed by a track for each entity in `removed`.
    tracks: Box<dyn DynTracks>,
    rows: usize,
    shows_past: bool,
    interval: Time,
    /// When this copy joined. Entities that existed by then are shown at once, so that a swap of modules leaves no
    /// empty frames.
    pub(super) joined: Time,
    /// The entities of the store that no read has shown yet, each with the shown time at which it appears.
    unseen: BTreeMap<EntityId, Time>,
    teleports: BTreeMap<EntityId, PendingTeleports>,
    removed: VecDeque<LingeringEntity>,
    next_expiry: Time,
    last_read: Time,
    /// The teleport counts of the rows that are being merged, from before the merge.
    counts_before: Vec<u32>,
}

/// The teleports of one entity that are still to be shown, each with its time and the count before it.
#[derive(Default)]
struct PendingTeleports(VecDeque<(Time, u32)>);

impl PendingTeleports {
    /// The teleport count to show at the time `shown`. `None` if the store's count is right.
    fn count_at(&self, shown: Time) -> Option<u32> {
        self.0.iter().find(|(at, _)| *at > shown).map(|(_, count)| *count)
    }
}

/// An entity that has left the store, and is still to be shown.
struct LingeringEntity {
    /// Its last state, as a view of one row.
    state: View,
    /// When its master despawned it, or it left the player's interest.
    at: Time,
    /// The range of shown times in which it is visible.
    span: Range<Time>,
    /// When a read first showed it. It stays beyond its span until a read has shown it.
    first_read: Option<Time>,
    teleports: PendingTeleports,
}

impl LingeringEntity {
    fn is_over(&self, shown: Time, now: Time) -> bool {
        let awaits_a_read = self.first_read.is_none_or(|read| read == now) && shown < self.span.end + MAX_WAIT_FOR_READ;
        shown >= self.span.end && !awaits_a_read
    }
}

impl DisplayTimeline {
    pub(super) fn new(tracks: Box<dyn DynTracks>, interval: Time) -> Self {
        Self {
            shows_past: tracks.shows_past(),
            tracks,
            rows: 0,
            interval,
            joined: Time::MIN,
            unseen: BTreeMap::new(),
            teleports: BTreeMap::new(),
            removed: VecDeque::new(),
            next_expiry: Time::MIN,
            last_read: Time::MIN,
            counts_before: Vec::new(),
        }
    }

    /// Adds a track for the store's next row.
    pub(super) fn push(&mut self) {
        self.tracks.push();
        if !self.removed.is_empty() {
            self.tracks.swap(self.rows, self.rows + self.removed.len());
            self.removed.rotate_left(1);
        }
        self.rows += 1;
    }

    /// Removes a row's track, as the store removes the row. Its entity is not shown again.
    pub(super) fn swap_remove(&mut self, row: usize, id: EntityId) {
        self.unseen.remove(&id);
        self.teleports.remove(&id);
        self.rows -= 1;
        self.tracks.swap(row, self.rows);
        self.tracks.swap_remove(self.rows);
        if !self.removed.is_empty() {
            self.removed.rotate_right(1);
        }
    }

    /// Resets a row's track, because a master shows its own entities as they are.
    pub(super) fn clear(&mut self, row: usize, id: EntityId) {
        self.push();
        self.swap_remove(row, id);
    }

    /// Called before a row is removed from the store. Its entity existed until `at`, and may still have to be shown.
    pub(super) fn remove(&mut self, store: &Store, row: usize, at: Time, now: Time) {
        let id = store.view().ids()[row];
        let at = at.min(now);
        let appears = self.unseen.remove(&id);
        let awaits_a_read = appears.is_some() && now - self.last_read <= MAX_WAIT_FOR_READ;
        let end = match self.tracks.shown_time(row, now) {
            Some(shown) if shown < at || awaits_a_read => at,
            None if awaits_a_read => now + self.interval.min(MAX_LINGER),
            _ => return self.swap_remove(row, id),
        };
        let mut state = View::new(Arc::clone(store.view().schema()));
        state.copy_from(store.view(), slice::from_ref(&(row..row + 1)));
        self.rows -= 1;
        self.tracks.swap(row, self.rows);
        self.removed.push_front(LingeringEntity {
            state,
            at,
            span: appears.unwrap_or(Time::MIN)..end,
            first_read: if awaits_a_read { None } else { Some(Time::MIN) },
            teleports: self.teleports.remove(&id).unwrap_or_default(),
        });
        // In a copy that nobody reads, as on most servers, nothing else would drop the removed entities.
        if now >= self.next_expiry {
            self.expire(now);
        }
    }

    #[inline]
    pub(super) fn on_message(&mut self, sent: Time, now: Time) {
        self.tracks.on_message(sent, now);
    }

    /// Merges what is newer in a run of `incoming` into the store, and updates the tracks.
    #[inline]
    pub(super) fn merge(&mut self, store: &mut Store, incoming: &States, run: Run, news: &mut Vec<News>, now: Time) {
        self.tracks.before_update(store, run.rows(), now);
        if self.shows_past {
            store.view().teleports()[run.rows()].clone_into(&mut self.counts_before);
        }
        store.merge(incoming, run, news);
        if self.shows_past && news.contains(&News::Teleported) {
            self.defer_teleports(store, run.rows(), now);
        }
        self.tracks.update(store, run.rows(), news, now);
    }

    fn defer_teleports(&mut self, store: &Store, rows: Range<usize>, now: Time) {
        let Some(position) = store.view().schema().position() else { return };
        for (row, &before) in rows.zip(&self.counts_before) {
            let at = store.states().written[position.0][row];
            let is_to_come = self.tracks.shown_time(row, now).is_some_and(|shown| shown < at);
            if is_to_come && before != store.view().teleports()[row] {
                let PendingTeleports(waiting) = self.teleports.entry(store.view().ids()[row]).or_default();
                waiting.push_back((at, before));
                waiting.drain(..waiting.len().saturating_sub(MAX_TELEPORTS));
            }
        }
    }

    /// Called once a row's first state has been merged.
    pub(super) fn introduce(&mut self, store: &Store, row: usize, now: Time) {
        // A peer must not be able to hide its entity by stamping it with a future time.
        let written = last_written(store, row).min(now);
        let appears = if self.shows_past && written >= self.joined { written } else { Time::MIN };
        self.unseen.insert(store.view().ids()[row], appears);
    }

    /// Tells the follower that a row is at rest.
    pub(super) fn rest(&mut self, store: &Store, row: usize, now: Time) {
        self.tracks.rest(store, row, now);
    }

    /// Keeps a row that is shown in the past from being extrapolated beyond its last state.
    pub(super) fn stop(&mut self, store: &Store, row: usize, now: Time) {
        if self.tracks.shown_time(row, now).is_some() {
            self.rest(store, row, now);
        }
    }

    #[inline]
    pub(super) fn moment(&self, now: Time, sent: Time, arrived: Time) -> Time {
        self.tracks.moment(now, sent, arrived)
    }

    /// The earliest removal time among the entities that have left the store and are still to be shown.
    pub(super) fn earliest_unshown_removal(&mut self, now: Time) -> Option<Time> {
        self.expire(now);
        self.removed.iter().map(|removed| removed.at).min()
    }

    #[inline]
    fn differs_from_store(&self) -> bool {
        !(self.unseen.is_empty() && self.teleports.is_empty() && self.removed.is_empty())
    }

    /// Called just before a read is answered.
    #[inline]
    pub(super) fn on_read(&mut self, store: &Store, now: Time) {
        self.last_read = now;
        if self.differs_from_store() {
            self.advance(store, now);
        }
    }

    #[cold]
    fn advance(&mut self, store: &Store, now: Time) {
        let shown_time = |id: &EntityId| store.row(*id).and_then(|row| self.tracks.shown_time(row, now));
        self.unseen.retain(|id, appears| shown_time(id).is_some_and(|shown| shown < *appears));
        self.teleports.retain(|id, PendingTeleports(waiting)| {
            let shown = shown_time(id);
            waiting.retain(|(at, _)| shown.is_some_and(|shown| shown < *at));
            !waiting.is_empty()
        });
        for (removed, row) in self.removed.iter_mut().zip(self.rows..) {
            if self.tracks.shown_time(row, now).unwrap_or(now) >= removed.span.start {
                removed.first_read.get_or_insert(now);
            }
        }
        self.expire(now);
    }

    fn expire(&mut self, now: Time) {
        self.next_expiry = now + MAX_LINGER;
        for index in (0..self.removed.len()).rev() {
            let shown = self.tracks.shown_time(self.rows + index, now).unwrap_or(now);
            if self.removed[index].is_over(shown, now) {
                self.removed.swap_remove_back(index);
                self.tracks.swap_remove(self.rows + index);
            }
        }
    }

    /// Adjusts a copy of some rows, and neither adds nor removes any.
    #[inline]
    pub(super) fn show(&self, now: Time, rows: &[Range<usize>], view: &mut View) {
        self.tracks.show(now, rows, view);
    }

    /// See [`Replica::show_positions`](crate::Replica::show_positions).
    #[inline]
    pub(super) fn show_positions(&self, now: Time, store: &Store, rows: &[Range<usize>], out: &mut Vec<DVec3>) -> bool {
        self.tracks.show_positions(now, store, rows, out)
    }

    /// Turns a copy of the whole store into what a read returns.
    #[inline]
    pub(super) fn show_all(&self, store: &Store, now: Time, view: &mut View) {
        self.show(now, slice::from_ref(&(0..self.rows)), view);
        if self.differs_from_store() {
            self.show_differences(store, now, view);
        }
    }

    #[cold]
    fn show_differences(&self, store: &Store, now: Time, view: &mut View) {
        let in_the_past = |id: EntityId| store.row(id).and_then(|row| Some((row, self.tracks.shown_time(row, now)?)));
        for (id, teleports) in &self.teleports {
            if let Some((row, shown)) = in_the_past(*id)
                && let Some(count) = teleports.count_at(shown)
            {
                view.set_teleports(row, count);
            }
        }
        let is_to_come = |id: EntityId, appears: Time| in_the_past(id).is_some_and(|(_, shown)| shown < appears);
        let hidden = BTreeSet::from_iter(self.unseen.iter().filter(|it| is_to_come(*it.0, *it.1)).map(|it| *it.0));
        if !hidden.is_empty() {
            view.retain(|id| !hidden.contains(&id));
        }
        if !self.removed.is_empty() {
            self.add_removed(|id| store.row(id).is_some() && !hidden.contains(&id), now, view);
        }
    }

    /// Adds the removed entities that are still visible. One that has left a player's interest and come back is shown
    /// only once.
    fn add_removed(&self, is_back: impl Fn(EntityId) -> bool, now: Time, view: &mut View) {
        let mut added = BTreeSet::new();
        let mut one = View::new(Arc::clone(view.schema()));
        for (removed, row) in self.removed.iter().zip(self.rows..) {
            let id = removed.state.ids()[0];
            let past = self.tracks.shown_time(row, now);
            let shown = past.unwrap_or(now);
            if shown < removed.span.start || removed.is_over(shown, now) || is_back(id) || !added.insert(id) {
                continue;
            }
            one.copy_all(&removed.state);
            // A follower that shows the present would extrapolate the entity to places where it is known never to have
            // been.
            if past.is_some() {
                self.tracks.show(now, slice::from_ref(&(row..row + 1)), &mut one);
            }
            if let Some(count) = removed.teleports.count_at(shown) {
                one.set_teleports(0, count);
            }
            view.append(one.entity(0));
        }
    }
}
