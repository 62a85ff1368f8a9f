use std::ops::Range;

use plugsync_workspace_model::{DVec3, Entity, EntityMut, News, Store, Time, View};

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
    /// When the master wrote the position, or the first field of a type without one.
    pub written: Time,
    /// When the news arrived, which is now.
    pub arrived: Time,
    /// Whether the position or the velocity is among the fields that are new.
    pub moved: bool,
    position: &'a DVec3,
    velocity: &'a DVec3,
}

impl Update<'_> {
    /// The newest position, or the origin for a type without one.
    #[inline]
    pub fn position(&self) -> DVec3 {
        *self.position
    }

    /// The newest velocity, or zero for a type without one.
    #[inline]
    pub fn velocity(&self) -> DVec3 {
        *self.velocity
    }
}

/// A follower with a track for each row of its store. One virtual call serves a whole batch of entities.
pub(crate) trait Tracks {
    fn push(&mut self);
    fn swap_remove(&mut self, row: usize);
    fn hear(&mut self, sent: Time, now: Time);
    fn update(&mut self, store: &Store, rows: Range<usize>, news: &[News], now: Time);
    fn show(&self, now: Time, rows: &[Range<usize>], view: &mut View);
}

pub(crate) struct TracksOf<F: Follower> {
    follower: F,
    /// `None` for an entity that no update has come for, because its master is here.
    tracks: Vec<Option<F::Track>>,
    /// Whether an update has ever come. An owner's copy may follow nothing.
    follows_any: bool,
    /// Stands in for a position or velocity that the type lacks.
    zeros: Vec<DVec3>,
}

impl<F: Follower> TracksOf<F> {
    pub(crate) fn new(follower: F) -> Self {
        Self { follower, tracks: Vec::new(), follows_any: false, zeros: Vec::new() }
    }
}

impl<F: Follower> Tracks for TracksOf<F> {
    fn push(&mut self) {
        self.tracks.push(None);
    }

    fn swap_remove(&mut self, row: usize) {
        self.tracks.swap_remove(row);
    }

    fn hear(&mut self, sent: Time, now: Time) {
        self.follows_any = true;
        self.follower.hear(sent, now);
    }

    fn update(&mut self, store: &Store, rows: Range<usize>, news: &[News], now: Time) {
        let view = store.view();
        self.zeros.resize(self.zeros.len().max(rows.len()), DVec3::ZERO);
        let [positions, velocities] =
            [view.positions(), view.velocities()].map(|all| all.get(rows.clone()).unwrap_or(&self.zeros));
        let times = &store.states().written[view.schema().position().map_or(0, |field| field.0)][rows.clone()];
        let states = positions.iter().zip(velocities).zip(times).zip(rows.clone());
        for ((track, news), (((position, velocity), written), row)) in
            self.tracks[rows].iter_mut().zip(news).zip(states)
        {
            let update = Update {
                position,
                velocity,
                state: view.entity(row),
                written: *written,
                arrived: now,
                moved: *news >= News::Moved,
            };
            match (news, track) {
                (News::Stale, _) => {}
                (News::Changed | News::Moved, Some(track)) => self.follower.update(track, &update),
                (_, track) => *track = Some(self.follower.start(&update)),
            }
        }
    }

    fn show(&self, now: Time, rows: &[Range<usize>], view: &mut View) {
        let mut first = 0;
        for run in rows.iter().filter(|_| self.follows_any) {
            view.adjust(first, &self.tracks[run.clone()], |track, entity| {
                if let Some(track) = track {
                    self.follower.show(track, now, entity);
                }
            });
            first += run.len();
        }
    }
}
