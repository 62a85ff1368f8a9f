//! Tracks that move each entity along its newest velocity, a whole column at a time.

use std::ops::Range;

use plugsync_workspace_model::loops::{every, extrapolate};
use plugsync_workspace_model::{DVec3, News, Store, Time, View};

use super::DynTracks;

/// The start of a row that has had no update. No time has passed since then, so the row is shown as it is.
const NEVER: f64 = f64::INFINITY;

/// First-order dead reckoning from the time of arrival, for a type with a position and a velocity.
#[derive(Default)]
pub(super) struct LinearTracks {
    /// For each row, when its newest position or velocity arrived.
    arrived_s: Vec<f64>,
    /// Whether any update has arrived. None does at a copy that is the master of all its entities.
    is_following: bool,
}

impl DynTracks for LinearTracks {
    fn push(&mut self) {
        self.arrived_s.push(NEVER);
    }

    fn swap(&mut self, one: usize, other: usize) {
        self.arrived_s.swap(one, other);
    }

    fn swap_remove(&mut self, row: usize) {
        self.arrived_s.swap_remove(row);
    }

    fn on_message(&mut self, _: Time, _: Time) {}

    fn update(&mut self, _: &Store, rows: Range<usize>, news: &[News], now: Time) {
        self.is_following = true;
        let (arrivals_s, now_s) = (&mut self.arrived_s[rows], now.secs());
        if every(news.iter().map(|news| *news >= News::Moved)) {
            return arrivals_s.fill(now_s);
        }
        for (arrived_s, news) in arrivals_s.iter_mut().zip(news) {
            if *news >= News::Moved || (*news == News::Changed && *arrived_s == NEVER) {
                *arrived_s = now_s;
            }
        }
    }

    fn show(&self, now: Time, rows: &[Range<usize>], view: &mut View) {
        if self.is_following
            && let Some((positions, velocities)) = view.motion_mut()
        {
            let mut first = 0;
            for run in rows {
                let shown = first..first + run.len();
                first = shown.end;
                extrapolate(
                    &mut positions[shown.clone()],
                    &velocities[shown],
                    &self.arrived_s[run.clone()],
                    now.secs(),
                );
            }
        }
    }

    fn show_positions(&self, now: Time, store: &Store, rows: &[Range<usize>], positions: &mut Vec<DVec3>) -> bool {
        for run in rows {
            let (first, velocities) = (positions.len(), &store.view().velocities()[run.clone()]);
            positions.extend_from_slice(&store.view().positions()[run.clone()]);
            extrapolate(&mut positions[first..], velocities, &self.arrived_s[run.clone()], now.secs());
        }
        true
    }

    fn moment(&self, now: Time, sent: Time, arrived: Time) -> Time {
        sent + (now - arrived)
    }

    fn shows_past(&self) -> bool {
        false
    }

    fn shown_time(&self, _: usize, _: Time) -> Option<Time> {
        None
    }
}
