//! A client's log, as frames.

use std::collections::BTreeMap;
use std::ops::Range;

use plugsync_workspace_model::Time;

use super::logs::{ClientLog, LinkRates, LogClock, MovementLog};
use super::true_movement::TrueMovement;

/// Unless the frame rate is known, a frame that lasts longer than this many typical ones is a frozen picture.
const STEPS_IN_A_FREEZE: i64 = 4;

#[derive(Debug)]
pub(super) struct ViewLog {
    pub(super) log: MovementLog,
    /// For each track, the server's track with the same id.
    pub(super) true_tracks: Vec<Option<usize>>,
    pub(super) own_id: Option<String>,
    /// The server's track of the client's own entity.
    pub(super) own_track: Option<usize>,
    /// Each frame's time, and its part of `rows`.
    pub(super) frames: Vec<(Time, Range<usize>)>,
    /// A track, and the index of one of its samples.
    pub(super) rows: Vec<(u32, u32)>,
    /// The typical time between frames.
    pub(super) step: Time,
    refresh: Option<Time>,
    /// When this log or the server's ends. The frame at that time may be incomplete, and is left out.
    pub(super) end: Time,
    pub(super) link: Option<LinkRates>,
}

impl ViewLog {
    pub(super) fn new(
        ClientLog { log, own, frame, link, .. }: ClientLog,
        clock: LogClock,
        truth: &TrueMovement,
    ) -> Self {
        let (tracks, step) = (&log.movement.tracks, log.step());
        let end = clock.time(log.movement.duration_s()).min(truth.end());
        let mut samples = Vec::new();
        for (track, index) in tracks.iter().zip(0u32..) {
            let times = track.times_s().map(|seconds| clock.time(seconds)).zip(0u32..);
            samples
                .extend(times.filter(|(time, _)| (Time::ZERO..end).contains(time)).map(|(time, at)| (time, index, at)));
        }
        samples.sort_unstable();

        // A logger may read the clock for each row, so a frame ends where an entity comes again, or after half a step.
        let (mut frames, mut last_frames) = (Vec::<(Time, Range<usize>)>::new(), vec![0; tracks.len()]);
        for (row, &(time, track, _)) in samples.iter().enumerate() {
            let is_repeat = last_frames[track as usize] == frames.len();
            match frames.last_mut() {
                Some((start, rows)) if !is_repeat && 2 * (time - *start).nanos() < step.nanos() => rows.end += 1,
                _ => frames.push((time, row..row + 1)),
            }
            last_frames[track as usize] = frames.len();
        }

        let known = BTreeMap::from_iter(truth.log.movement.tracks.iter().map(|track| track.id()).zip(0..));
        Self {
            true_tracks: tracks.iter().map(|track| known.get(track.id()).copied()).collect(),
            own_track: own.as_deref().and_then(|id| known.get(id).copied()),
            own_id: own,
            rows: samples.into_iter().map(|(_, track, sample)| (track, sample)).collect(),
            refresh: frame,
            log,
            frames,
            step,
            end,
            link,
        }
    }

    /// How often the screen repeats this frame until the next, if it does.
    pub(super) fn refresh_after(&self, frame: usize) -> Option<Time> {
        let lasts = self.frames.get(frame + 1).map(|(next, _)| *next - self.frames[frame].0);
        self.refresh.or(lasts.filter(|it| it.nanos() > STEPS_IN_A_FREEZE * self.step.nanos()).map(|_| self.step))
    }
}
