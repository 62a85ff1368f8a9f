mod linear;

use std::ops::Range;

use plugsync_workspace_model::loops::{every, widened};
use plugsync_workspace_model::{DVec3, News, Store, Time, View};

use crate::{Follower, Update};
use linear::LinearTracks;

/// How far off the receivers may show an entity before it is sent again.
#[derive(Debug, Clone, Copy)]
pub struct Threshold {
    /// The limit for its position.
    pub distance: f64,
    /// The limit for its angles and rotations, in radians.
    pub angle: f64,
    /// The longest that an entity which is being written may go unsent, however well it is shown.
    pub heartbeat: Time,
}

/// A [`Follower`] of any type, with a track for each row of its store. Other modules can wrap it.
pub struct Tracks {
    pub(crate) tracks: Box<dyn DynTracks>,
    /// The threshold that holds states back at their master, and the model of the receivers that it is applied to.
    pub(crate) filter: Option<(Threshold, Box<dyn DynTracks>)>,
}

impl Tracks {
    /// Wraps a follower, which has no tracks yet.
    pub fn new(follower: impl Follower) -> Self {
        Self { tracks: Box::new(TracksOf::new(follower)), filter: None }
    }

    /// Shows each entity moved along its velocity since its newest state arrived. The type must have both a position
    /// and a velocity.
    pub(crate) fn linear() -> Self {
        Self { tracks: Box::new(LinearTracks::default()), filter: None }
    }

    /// Sends an entity only once `model` shows it further off than `threshold`. The model is a second instance of the
    /// follower, which the sender runs.
    ///
    /// All states are then sent reliably, because no next update is on its way to repair a loss.
    #[must_use]
    pub fn sent_past(self, threshold: Threshold, model: Self) -> Self {
        Self { filter: Some((threshold, model.tracks)), ..self }
    }

    /// Whether states are held back until a threshold is passed.
    #[doc(hidden)]
    pub fn has_threshold(&self) -> bool {
        self.filter.is_some()
    }

    /// For how long a change that stays within the threshold is held back, if there is a threshold.
    #[doc(hidden)]
    pub fn heartbeat(&self) -> Option<Time> {
        self.filter.as_ref().map(|(threshold, _)| threshold.heartbeat)
    }

    /// Wraps the follower, which changes what is shown but not when states are sent.
    pub(crate) fn wrapped<B: DynTracks + 'static>(self, wrap: impl FnOnce(Box<dyn DynTracks>) -> B) -> Self {
        Self { tracks: Box::new(wrap(self.tracks)), filter: self.filter }
    }
}

/// A follower and its tracks, with the type erased. One virtual call serves a whole batch of entities.
pub(crate) trait DynTracks {
    fn push(&mut self);
    fn swap(&mut self, one: usize, other: usize);
    fn swap_remove(&mut self, row: usize);
    fn on_message(&mut self, sent: Time, now: Time);
    /// Called just before some rows are updated, while the store still holds their old states.
    fn before_update(&mut self, _store: &Store, _rows: Range<usize>, _now: Time) {}
    fn update(&mut self, store: &Store, rows: Range<usize>, news: &[News], now: Time);
    fn show(&self, now: Time, rows: &[Range<usize>], view: &mut View);
    /// See [`Replica::show_positions`](crate::Replica::show_positions).
    fn show_positions(&self, _now: Time, _store: &Store, _rows: &[Range<usize>], _positions: &mut Vec<DVec3>) -> bool {
        false
    }
    fn moment(&self, now: Time, sent: Time, arrived: Time) -> Time;
    fn shows_past(&self) -> bool;
    /// The moment of the past at which a row is shown. `None` if it is shown in the present.
    fn shown_time(&self, row: usize, now: Time) -> Option<Time>;

    /// Tells the follower that a row is at rest.
    fn rest(&mut self, store: &Store, row: usize, now: Time) {
        self.before_update(store, row..row + 1, now);
        self.update(store, row..row + 1, &[News::Changed], now);
    }
}

struct TracksOf<F: Follower> {
    follower: F,
    tracks: Vec<F::Track>,
    /// For each row, whether an update has arrived. None arrives for an entity whose master is here.
    started: Vec<bool>,
    /// How many rows have started. Usually it is all or none, and then the loops need no branch.
    followed: usize,
    /// Stands in for a position or velocity that the type lacks.
    zeros: Vec<DVec3>,
}

impl<F: Follower> TracksOf<F> {
    fn new(follower: F) -> Self {
        Self { follower, tracks: Vec::new(), started: Vec::new(), followed: 0, zeros: Vec::new() }
    }

    /// Not inlined, so that a copy which follows nothing pays nothing.
    #[inline(never)]
    fn show_runs(&self, now: Time, rows: &[Range<usize>], view: &mut View) {
        let follower = &self.follower;
        let mut first = 0;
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

impl<F: Follower> DynTracks for TracksOf<F> {
    fn push(&mut self) {
        self.tracks.push(F::Track::default());
        self.started.push(false);
    }

    fn swap(&mut self, one: usize, other: usize) {
        self.tracks.swap(one, other);
        self.started.swap(one, other);
    }

    fn swap_remove(&mut self, row: usize) {
        self.tracks.swap_remove(row);
        self.followed -= usize::from(self.started.swap_remove(row));
    }

    fn moment(&self, now: Time, sent: Time, arrived: Time) -> Time {
        self.follower.moment(now, sent, arrived)
    }

    fn shows_past(&self) -> bool {
        F::SHOWS_PAST
    }

    fn shown_time(&self, row: usize, now: Time) -> Option<Time> {
        (F::SHOWS_PAST && self.started[row]).then(|| self.follower.shown_time(&self.tracks[row], now))
    }

    fn on_message(&mut self, sent: Time, now: Time) {
        self.follower.hear(sent, now);
    }

    fn update(&mut self, store: &Store, rows: Range<usize>, news: &[News], now: Time) {
        let view = store.view();
        self.zeros.resize(self.zeros.len().max(rows.len()), DVec3::ZERO);
        let [positions, velocities] =
            [view.positions(), view.velocities()].map(|all| all.get(rows.clone()).unwrap_or(&self.zeros));
        let times = &store.states().written[view.schema().position().map_or(0, |field| field.0)][rows.clone()];
        let follower = &mut self.follower;
        let tracks = &mut self.tracks[rows.clone()];
        let first = rows.start;
        let updates = positions.iter().zip(velocities).zip(times).enumerate().map(
            move |(step, ((position, velocity), written))| Update {
                position,
                velocity,
                state: view.entity(first + step),
                written: *written,
                arrived: now,
                moved: true,
                times: (&store.states().written, first + step),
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
                News::Teleported if *started => follower.teleport(track, &update),
                _ => {
                    *track = follower.start(&update);
                    *started = true;
                    self.followed += 1;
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
