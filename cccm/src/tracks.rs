use std::ops::Range;

use plugsync_workspace_model::loops::{every, widened};
use plugsync_workspace_model::{DVec3, News, Store, Time, View};

use crate::{Follower, Threshold, Update};

/// A [`Follower`] of any type, with a track for each row of its store. Other modules can wrap it.
pub struct Tracks {
    pub(crate) batch: Box<dyn Batch>,
    /// What holds states back at their master, and the model of the receivers that it goes by.
    pub(crate) gate: Option<(Threshold, Box<dyn Batch>)>,
}

impl Tracks {
    /// No tracks yet.
    pub fn new(follower: impl Follower) -> Self {
        Self { batch: Box::new(TracksOf::new(follower)), gate: None }
    }

    /// Has an entity sent only once `model`, a second such follower that the sender runs, shows it too far off.
    ///
    /// All states then go reliably, since no next one is on its way to repair a loss.
    #[must_use]
    pub fn sent_past(self, threshold: Threshold, model: Self) -> Self {
        Self { gate: Some((threshold, model.batch)), ..self }
    }

    /// Whether states are held back until a threshold is passed.
    #[doc(hidden)]
    pub fn has_threshold(&self) -> bool {
        self.gate.is_some()
    }

    /// For how long a change that stays within the threshold is held back, if there is a threshold.
    #[doc(hidden)]
    pub fn heartbeat(&self) -> Option<Time> {
        self.gate.as_ref().map(|(threshold, _)| threshold.heartbeat)
    }

    /// Changes what is shown, and not when states are sent.
    pub(crate) fn wrapped<B: Batch + 'static>(self, wrap: impl FnOnce(Box<dyn Batch>) -> B) -> Self {
        Self { batch: Box::new(wrap(self.batch)), gate: self.gate }
    }
}

/// One virtual call serves a whole batch of entities.
pub(crate) trait Batch {
    fn push(&mut self);
    fn swap(&mut self, one: usize, other: usize);
    fn swap_remove(&mut self, row: usize);
    fn hear(&mut self, sent: Time, now: Time);
    /// Learns that some rows are about to be updated, while the store is still as it was.
    fn expect(&mut self, _store: &Store, _rows: Range<usize>, _now: Time) {}
    fn update(&mut self, store: &Store, rows: Range<usize>, news: &[News], now: Time);
    fn show(&self, now: Time, rows: &[Range<usize>], view: &mut View);
    fn moment(&self, now: Time, sent: Time, arrived: Time) -> Time;
    fn shows_past(&self) -> bool;
    /// The moment of the past at which a row is shown. `None` if it is shown in the present.
    fn shown_time(&self, row: usize, now: Time) -> Option<Time>;

    /// Learns that a row is no longer written.
    fn rest(&mut self, store: &Store, row: usize, now: Time) {
        self.expect(store, row..row + 1, now);
        self.update(store, row..row + 1, &[News::Changed], now);
    }
}

struct TracksOf<F: Follower> {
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
    fn new(follower: F) -> Self {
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

impl<F: Follower> Batch for TracksOf<F> {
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
                    (*track, *started) = (follower.start(&update), true);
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
