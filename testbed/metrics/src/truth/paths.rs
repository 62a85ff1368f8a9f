//! The true paths of entities during a trial, for comparing what a reader was shown with the past.

use plugsync_workspace_model::{DVec3, Time};

use crate::spread::evenly_spread;

/// The most points that all paths hold together, at 32 bytes each. At the limit, half of the paths are dropped.
const MAX_POINTS: usize = 1 << 20;
/// A gap between two writes that is this many times the previous gap counts as a rest, and not as one slow move.
const GAPS_IN_A_REST: i64 = 4;

#[derive(Debug, Clone, Copy)]
pub(crate) struct PathId(u32);

/// The paths of all entities or, once they need too much memory, of an evenly spread share of the entities.
pub(crate) struct TruePaths {
    paths: Vec<TruePath>,
    entities: u64,
    share: f64,
    points: usize,
    /// When recording stopped because even a single path was too long, if that has happened.
    full_at: Option<Time>,
}

/// Straight lines from each write of an entity to the next.
pub(crate) struct TruePath {
    /// A number from 0 to 1. The path is kept while its rank is below `TruePaths::share`.
    rank: f64,
    points: Vec<(Time, DVec3)>,
}

impl Default for TruePaths {
    fn default() -> Self {
        Self { paths: Vec::new(), entities: 0, share: 1.0, points: 0, full_at: None }
    }
}

impl TruePaths {
    /// Starts a path for a new entity, if the entity falls in the share that is recorded.
    pub(super) fn start(&mut self) -> Option<PathId> {
        let rank = evenly_spread(self.entities);
        self.entities += 1;
        (rank < self.share && self.full_at.is_none()).then(|| {
            self.paths.push(TruePath { rank, points: Vec::new() });
            PathId(self.paths.len() as u32 - 1)
        })
    }

    pub(super) fn extend(&mut self, id: PathId, now: Time, position: DVec3, has_teleported: bool) {
        let path = &mut self.paths[id.0 as usize];
        if path.rank >= self.share || self.full_at.is_some() {
            return;
        }
        let before = path.points.len();
        path.points.extend(path.departure(now, has_teleported));
        path.points.push((now, position));
        self.points += path.points.len() - before;
        if self.points > MAX_POINTS {
            self.thin_out(now);
        }
    }

    #[cold]
    fn thin_out(&mut self, now: Time) {
        if self.paths.iter().filter(|path| path.rank < self.share).count() < 2 {
            self.full_at = Some(now);
            return;
        }
        self.share /= 2.0;
        for path in self.paths.iter_mut().filter(|path| path.rank >= self.share) {
            self.points -= std::mem::take(&mut path.points).len();
        }
    }

    /// Returns a path, or `None` if it has been dropped.
    pub(crate) fn get(&self, id: PathId) -> Option<&TruePath> {
        self.paths.get(id.0 as usize).filter(|path| !path.points.is_empty())
    }

    /// Until when the paths are known, if the trial ended at `end`.
    pub(crate) fn known_until(&self, end: Time) -> Time {
        self.full_at.map_or(end, |full_at| full_at.min(end))
    }
}

impl TruePath {
    /// The point at which the entity left its last position, if it rested there or teleported from there.
    fn departure(&self, now: Time, has_teleported: bool) -> Option<(Time, DVec3)> {
        let &(last_time, last_position) = self.points.last()?;
        if has_teleported {
            return Some((now, last_position));
        }
        let gap = last_time - self.points.iter().rev().take(8).find(|(time, _)| *time < last_time)?.0;
        ((now - last_time).nanos() > gap.nanos().saturating_mul(GAPS_IN_A_REST)).then_some((now - gap, last_position))
    }

    /// The entity's position at `time`. `next` caches the index of the first point after the previous query, and may
    /// start with any value.
    #[inline]
    pub(crate) fn at(&self, time: Time, next: &mut usize) -> DVec3 {
        let around = |next: usize| Some((*self.points.get(next.checked_sub(1)?)?, *self.points.get(next)?));
        if !around(*next).is_some_and(|(from, to)| from.0 <= time && time < to.0) {
            *next = self.points.partition_point(|(written, _)| *written <= time);
        }
        match around(*next) {
            Some((from, to)) => from.1.lerp(to.1, (time - from.0).secs() / (to.0 - from.0).secs()),
            None => self.points[next.saturating_sub(1)].1,
        }
    }
}
