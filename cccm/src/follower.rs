use std::mem;
use std::ops::Range;

use plugsync_workspace_model::loops::{every, widened};
use plugsync_workspace_model::{DVec3, Entity, EntityMut, News, Store, Time, View};

/// A scheme that only decides how to show entities which someone else moves.
///
/// It sees decoded states and time, never bytes or peers. [`Following`](crate::Following) does the rest.
pub trait Follower: 'static {
    /// What the scheme remembers about one entity. The default only holds a place, and is never shown or updated.
    type Track: Default + 'static;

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
    tracks: Vec<F::Track>,
    /// For each row, whether an update has come. None does for an entity whose master is here.
    started: Vec<bool>,
    /// How many have. Mostly it is all or none, and then the loops need no branch.
    followed: usize,
    /// Stands in for a position or velocity that the type lacks.
    zeros: Vec<DVec3>,
}

impl<F: Follower> TracksOf<F> {
    pub(crate) fn new(follower: F) -> Self {
        Self { follower, tracks: Vec::new(), started: Vec::new(), followed: 0, zeros: Vec::new() }
    }

    /// Kept apart, so that a copy which follows nothing pays nothing.
    #[inline(never)]
    fn show_runs(&self, now: Time, rows: &[Range<usize>], view: &mut View) {
        let (follower, mut first) = (&self.follower, 0);
        for run in rows {
            let tracks = &self.tracks[run.clone()];
            if self.followed == self.started.len() {
                view.adjust(first, tracks, move |track, entity| follower.show(track, now, entity));
            } else {
                self.show_started(now, run.clone(), first, view);
            }
            first += run.len();
        }
    }

    /// Shows those of `rows` that have a track. The view holds them from `first` on.
    #[inline(never)]
    fn show_started(&self, now: Time, rows: Range<usize>, first: usize, view: &mut View) {
        let mut started = self.started[rows.clone()].iter();
        view.adjust(first, &self.tracks[rows], move |track, entity| {
            if started.next() == Some(&true) {
                self.follower.show(track, now, entity);
            }
        });
    }
}

impl<F: Follower> Tracks for TracksOf<F> {
    fn push(&mut self) {
        self.tracks.push(F::Track::default());
        self.started.push(false);
    }

    fn swap_remove(&mut self, row: usize) {
        self.tracks.swap_remove(row);
        self.followed -= usize::from(self.started.swap_remove(row));
    }

    fn hear(&mut self, sent: Time, now: Time) {
        self.follower.hear(sent, now);
    }

    fn update(&mut self, store: &Store, rows: Range<usize>, news: &[News], now: Time) {
        let view = store.view();
        self.zeros.resize(self.zeros.len().max(rows.len()), DVec3::ZERO);
        let [positions, velocities] =
            [view.positions(), view.velocities()].map(|all| all.get(rows.clone()).unwrap_or(&self.zeros));
        let times = &store.states().written[view.schema().position().map_or(0, |field| field.0)][rows.clone()];
        let (follower, tracks, first) = (&mut self.follower, &mut self.tracks[rows.clone()], rows.start);
        let updates = positions.iter().zip(velocities).zip(times).enumerate().map(
            move |(step, ((position, velocity), written))| Update {
                position,
                velocity,
                state: view.entity(first + step),
                written: *written,
                arrived: now,
                moved: true,
            },
        );
        if self.followed == self.started.len() && every(news.iter().map(|news| *news == News::Moved)) {
            return widened!(news.len(), {
                for (track, update) in tracks.iter_mut().zip(updates) {
                    follower.update(track, &update);
                }
            });
        }
        for (((track, started), news), update) in tracks.iter_mut().zip(&mut self.started[rows]).zip(news).zip(updates)
        {
            let update = Update { moved: *news >= News::Moved, ..update };
            match news {
                News::Stale => {}
                News::Changed | News::Moved if *started => follower.update(track, &update),
                _ => {
                    *track = follower.start(&update);
                    self.followed += usize::from(!mem::replace(started, true));
                }
            }
        }
    }

    fn show(&self, now: Time, rows: &[Range<usize>], view: &mut View) {
        if self.followed > 0 {
            self.show_runs(now, rows, view);
        }
    }
}
