use plugsync_workspace_model::{Entity, EntityMut, News, Store, Time, View};

/// A scheme that only decides how to show entities which someone else moves.
///
/// It sees decoded states and time, never bytes or peers. [`Following`](crate::Following) does the rest.
pub trait Follower: 'static {
    /// What the scheme remembers about one entity.
    type Track: 'static;

    /// Learns of a message, before the states in it.
    fn hear(&mut self, _sent: Time, _arrived: Time) {}

    /// Starts on an entity that is new, or has teleported.
    fn start(&mut self, update: &Update<'_>) -> Self::Track;

    /// Takes in a newer state. By default, a new position or velocity starts the track afresh.
    #[inline]
    fn update(&mut self, track: &mut Self::Track, update: &Update<'_>) {
        if update.moved {
            *track = self.start(update);
        }
    }

    /// Turns `entity`, which holds the newest state, into what is shown at `now`.
    fn show(&self, track: &Self::Track, now: Time, entity: &mut EntityMut<'_>);
}

/// News of one entity.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Update<'a> {
    /// The newest value of each field.
    pub state: Entity<'a>,
    /// When the master wrote the position, or the time of arrival for a type without one.
    pub written: Time,
    /// When the news arrived, which is now.
    pub arrived: Time,
    /// Whether the position or the velocity is among the fields that are new.
    pub moved: bool,
}

/// A follower with a track for each row of its store. One virtual call serves a whole batch of entities.
pub(crate) trait Tracks {
    fn push(&mut self);
    fn swap_remove(&mut self, row: usize);
    fn update(&mut self, store: &Store, news: &[News], sent: Time, now: Time);
    fn show(&self, now: Time, rows: &[usize], view: &mut View);
}

pub(crate) struct TracksOf<F: Follower> {
    follower: F,
    /// `None` for an entity that no update has come for, because its master is here.
    tracks: Vec<Option<F::Track>>,
}

impl<F: Follower> TracksOf<F> {
    pub(crate) fn new(follower: F) -> Self {
        Self { follower, tracks: Vec::new() }
    }
}

impl<F: Follower> Tracks for TracksOf<F> {
    fn push(&mut self) {
        self.tracks.push(None);
    }

    fn swap_remove(&mut self, row: usize) {
        self.tracks.swap_remove(row);
    }

    fn update(&mut self, store: &Store, news: &[News], sent: Time, now: Time) {
        self.follower.hear(sent, now);
        let position = store.view().schema().position();
        for &News { row, moved, teleported, .. } in news.iter().filter(|news| news.fresh) {
            let written = position.map_or(now, |field| store.written(row, field));
            let update = Update { state: store.view().entity(row), written, arrived: now, moved };
            match &mut self.tracks[row] {
                Some(track) if !teleported => self.follower.update(track, &update),
                track => *track = Some(self.follower.start(&update)),
            }
        }
    }

    fn show(&self, now: Time, rows: &[usize], view: &mut View) {
        for (place, &row) in rows.iter().enumerate() {
            if let Some(track) = &self.tracks[row] {
                self.follower.show(track, now, &mut view.entity_mut(place));
            }
        }
    }
}
