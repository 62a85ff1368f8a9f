//! Measures what one actor sees of one store.

use plugsync_runtime::{Shifts, Source};
use plugsync_workspace_model::{EntityId, Time, View, WorkspaceId};

use super::tallies::{MetricSet, TallySet};

use crate::corrections::Corrections;
use crate::figures::FrameFigures;
use crate::lag::{LagFit, ShownSamples};
use crate::screen_tracker::{OwnerFilter, ScreenTracker};
use crate::staleness::StalenessTracker;
use crate::truth::Truth;
use crate::{ANSWER_TIMEOUT, ReaderId, SampleSink, Sight, Topic, Warp};

pub(super) struct ReaderObserver {
    pub(super) id: ReaderId,
    pub(super) workspace: WorkspaceId,
    pub(super) tallies: TallySet,
    others: ScreenTracker,
    /// Tracks the reader's own entities. `None` if nothing can correct them and no metric asks for them.
    own: Option<ScreenTracker>,
    /// Whether the reader is a player, so that warps of its own entities count.
    is_player: bool,
    corrections: Corrections,
    staleness: StalenessTracker,
    /// `None` unless a metric needs the lag.
    samples: Option<ShownSamples>,
    last_read: Option<LastRead>,
    /// The time up to which the reader's exposure has been counted.
    exposed_until: Option<Time>,
    /// When the reader's read began to wait, if one is waiting.
    stalled_since: Option<Time>,
    /// When the reader's write began to wait, if one is waiting.
    pub(super) writing_since: Option<Time>,
    /// Whether the reader has left. A server that is being drained still reads for a while afterwards.
    pub(super) has_left: bool,
}

#[derive(Clone, Copy)]
struct LastRead {
    /// The time of the last frame that has been accounted for, whether it was this read's own frame or a repeat of it.
    shown_at: Time,
    /// Whether the read had to wait. The reader then sees only this read's result, whatever happens to its copy.
    has_waited: bool,
    heard: Time,
    period: Option<Time>,
}

/// What a reader is measured against, and where the results go.
pub(super) struct ReadContext<'c, 'm> {
    pub(super) now: Time,
    pub(super) warmup: Time,
    pub(super) warp_threshold: f64,
    pub(super) truth: &'c Truth,
    pub(super) metric_set: &'c MetricSet<'m>,
    pub(super) figures: &'c mut FrameFigures,
    pub(super) sink: Option<&'c mut (dyn SampleSink + 'm)>,
}

/// A completed read.
pub(super) struct CompletedRead<'r> {
    pub(super) view: &'r View,
    pub(super) has_waited: bool,
    pub(super) source: Source<'r>,
    pub(super) period: Option<Time>,
    /// With interest management, what the reader can really see.
    pub(super) in_sight: Option<&'r [EntityId]>,
}

impl ReaderObserver {
    /// A reader that shares its connector with `readers` readers in all.
    pub(super) fn new(
        id: ReaderId,
        workspace: WorkspaceId,
        is_player: bool,
        readers: usize,
        metric_set: &MetricSet<'_>,
    ) -> Self {
        Self {
            id,
            workspace,
            tallies: metric_set.new_tallies(),
            others: ScreenTracker::new(OwnerFilter::NotOf(workspace)),
            own: (is_player || metric_set.asks_for(Topic::OwnFrame))
                .then(|| ScreenTracker::new(OwnerFilter::Of(workspace))),
            is_player,
            corrections: Corrections::default(),
            staleness: StalenessTracker::new(workspace),
            samples: metric_set.asks_for(Topic::Lag).then(|| ShownSamples::among(readers)),
            last_read: None,
            exposed_until: None,
            stalled_since: None,
            writing_since: None,
            has_left: false,
        }
    }

    pub(super) fn wait(&mut self, now: Time) {
        self.stalled_since.get_or_insert(now);
    }

    #[inline]
    pub(super) fn read(&mut self, read: &CompletedRead<'_>, cx: &mut ReadContext<'_, '_>) {
        if read.has_waited {
            // The step from the last frame already includes all the corrections, so do not count them again.
            self.corrections.clear();
        }
        self.catch_up(cx);
        self.stalled_since = None;
        self.exposed_until = Some(cx.now);
        let CompletedRead { has_waited, source, period, .. } = *read;
        self.last_read = Some(LastRead { shown_at: cx.now, has_waited, heard: source.heard, period });
        if read.in_sight.is_some() || !self.others.is_still_empty(read.view, cx.truth) {
            self.measure_others(read, cx);
        }
        if let Some(own) = self.own.as_mut().filter(|own| !own.is_still_empty(read.view, cx.truth)) {
            let frame = own.frame(cx.now, (read.view, cx.truth, None), cx.warp_threshold, cx.figures);
            if cx.now >= cx.warmup && frame.ids.len() + frame.missing > 0 {
                cx.metric_set.record(&Sight::OwnFrame(&frame), &mut self.tallies);
            }
            if cx.now >= cx.warmup && has_waited && self.is_player {
                for (.., step) in own.steps(cx.figures).filter(|(.., step)| *step > cx.warp_threshold) {
                    cx.metric_set.record(&Sight::OwnWarp(step), &mut self.tallies);
                    cx.metric_set.record(&Sight::WarpShown { is_own: true }, &mut self.tallies);
                }
            }
        }
    }

    #[inline]
    fn measure_others(&mut self, read: &CompletedRead<'_>, cx: &mut ReadContext<'_, '_>) {
        let frame = self.others.frame(cx.now, (read.view, cx.truth, read.in_sight), cx.warp_threshold, cx.figures);
        if cx.now < cx.warmup || frame.ids.len() + frame.missing == 0 {
            return;
        }
        cx.metric_set.record(&Sight::Frame(&frame), &mut self.tallies);
        if let Some(sink) = &mut cx.sink {
            sink.frame(&self.id, &frame);
            let slips = frame.ids.iter().zip(frame.shown).zip(frame.slips_squared);
            for ((&entity, &to), _) in slips.filter(|(_, slip)| slip.sqrt() > cx.warp_threshold) {
                sink.jump(&self.id, Warp { now: cx.now, entity, to });
            }
        }
        if let Some(samples) = &mut self.samples {
            samples.offer(cx.now, frame.ids, frame.shown, cx.truth);
        }
        if read.has_waited {
            for (entity, to, step) in self.others.steps(cx.figures).filter(|(.., step)| *step > cx.warp_threshold) {
                cx.metric_set.record(&Sight::Warp(step), &mut self.tallies);
                cx.metric_set.record(&Sight::WarpShown { is_own: false }, &mut self.tallies);
                if let Some(sink) = &mut cx.sink {
                    sink.warp(&self.id, Warp { now: cx.now, entity, to });
                }
            }
        }
        self.check_copy(read.source, Some(read.view), cx);
        let new_max = self.others.missing_since().and_then(|since| self.staleness.note(cx.now - since));
        self.record_staleness(new_max, cx);
    }

    /// Looks for changes that the reader's copy lacks.
    #[inline]
    pub(super) fn check_copy(&mut self, source: Source<'_>, shown: Option<&View>, cx: &ReadContext<'_, '_>) {
        let new_max = self.staleness.check(cx.now, source, shown, cx.truth);
        self.record_staleness(new_max, cx);
    }

    #[inline]
    fn record_staleness(&mut self, new_max: Option<Time>, cx: &ReadContext<'_, '_>) {
        if let Some(age) = new_max {
            cx.metric_set.record(&Sight::Stale(age), &mut self.tallies);
        }
    }

    /// Records how a message or a timer changed what a read would show.
    #[inline]
    pub(super) fn shift(&mut self, shifts: &Shifts, cx: &ReadContext<'_, '_>) {
        if self.last_read.is_none_or(|read| read.has_waited) {
            return;
        }
        self.corrections.add(cx.now, shifts, cx.truth.store(), cx.warp_threshold, |entity, distance| {
            if self.others.filter.includes(entity) {
                cx.metric_set.record(&Sight::Warp(distance), &mut self.tallies);
            } else if self.is_player && entity.is_of(self.workspace) {
                cx.metric_set.record(&Sight::OwnWarp(distance), &mut self.tallies);
            }
        });
    }

    /// Notes that a write has been completed or refused.
    #[inline]
    pub(super) fn end_write(&mut self, now: Time, metric_set: &MetricSet<'_>) {
        let is_in_time = self.writing_since.take().is_none_or(|since| now - since <= ANSWER_TIMEOUT);
        metric_set.record(&Sight::Answer { is_in_time }, &mut self.tallies);
    }

    /// Accounts for all that has happened on the screen since the last read, up to the frame that is due now.
    #[inline]
    pub(super) fn catch_up(&mut self, cx: &mut ReadContext<'_, '_>) {
        if !self.corrections.is_empty() {
            self.record_warps(cx);
        }
        if self.stalled_since.is_some() {
            self.count_stall(cx);
        }
        if let Some(LastRead { shown_at, period: Some(period), .. }) = self.last_read {
            // A real timer is never exactly on time, so a frame counts as missed only when it is half a period late.
            let overdue = (cx.now - shown_at - period).nanos().saturating_mul(2);
            if overdue >= period.nanos() {
                self.count_frozen_frames(shown_at, period, cx);
            }
        }
        if let Some(since) = self.exposed_until.as_mut().filter(|since| cx.now > cx.warmup.max(**since)) {
            let seconds = (cx.now - cx.warmup.max(std::mem::replace(since, cx.now))).secs();
            let (exposure, own) = (&mut self.tallies.exposure, self.own.as_ref().filter(|_| self.is_player));
            exposure.entity_seconds += self.others.ids().len() as f64 * seconds;
            exposure.own_entity_seconds += own.map_or(0, |own| own.ids().len()) as f64 * seconds;
            exposure.reader_seconds += if self.others.has_entities() { seconds } else { 0.0 };
        }
    }

    fn record_warps(&mut self, cx: &mut ReadContext<'_, '_>) {
        for warp in self.corrections.drain(cx.warp_threshold) {
            if self.others.filter.includes(warp.entity) {
                cx.metric_set.record(&Sight::WarpShown { is_own: false }, &mut self.tallies);
                if let Some(sink) = &mut cx.sink {
                    sink.warp(&self.id, warp);
                }
            } else if self.is_player && warp.entity.is_of(self.workspace) {
                cx.metric_set.record(&Sight::WarpShown { is_own: true }, &mut self.tallies);
            }
        }
    }

    #[inline(never)]
    fn count_stall(&mut self, cx: &mut ReadContext<'_, '_>) {
        let Some(since) = self.stalled_since.filter(|since| cx.now > cx.warmup.max(*since)) else { return };
        self.stalled_since = Some(cx.now);
        let stall = cx.now - since.max(cx.warmup);
        let new_max = match self.last_read {
            Some(read) if self.others.has_entities() => {
                self.staleness.check_frozen(cx.now, read.heard, self.others.ids(), cx.truth)
            }
            // A reader whose very first read is waiting has been shown nothing, so it lacks every entity.
            None if cx.truth.store().view().ids().iter().any(|id| self.others.filter.includes(*id)) => {
                self.tallies.exposure.reader_seconds += stall.secs();
                self.staleness.note(cx.now - since)
            }
            _ => return,
        };
        cx.metric_set.record(&Sight::Stall(stall), &mut self.tallies);
        self.record_staleness(new_max, cx);
    }

    #[inline(never)]
    fn count_frozen_frames(&mut self, shown_at: Time, period: Time, cx: &mut ReadContext<'_, '_>) {
        let due = |frame: u64| shown_at + Time::from_nanos(period.nanos().saturating_mul(frame as i64));
        let frames = ((cx.now - shown_at).secs() / period.secs()).round().max(1.0) as u64 - 1;
        let in_warmup = (((cx.warmup - shown_at).secs() / period.secs()).max(0.0) as u64).min(frames);
        let mut freeze = self.others.freeze(cx.now, frames, cx.truth, cx.warp_threshold);
        freeze.frames -= in_warmup;
        if freeze.frames > 0 && freeze.entities > 0 {
            cx.metric_set.record(&Sight::Freeze(&freeze), &mut self.tallies);
            if let Some(samples) = &mut self.samples {
                for frame in in_warmup + 1..=frames {
                    samples.offer(due(frame), self.others.ids(), self.others.shown(), cx.truth);
                }
            }
        }
        if let Some(own) = &mut self.own {
            own.freeze(cx.now, frames, cx.truth, cx.warp_threshold);
        }
        if let Some(read) = &mut self.last_read {
            read.shown_at = due(frames);
        }
    }

    /// Takes the tallies so far, and starts new ones.
    pub(super) fn take_tallies(&mut self, metric_set: &MetricSet<'_>) -> TallySet {
        self.staleness = StalenessTracker::new(self.workspace);
        std::mem::replace(&mut self.tallies, metric_set.new_tallies())
    }

    /// Accounts for the reader leaving now, and frees everything but its tallies.
    pub(super) fn finish(&mut self, cx: &mut ReadContext<'_, '_>) {
        self.catch_up(cx);
        if let Some(LagFit { lag, error, entity_frames }) = self.samples.take().and_then(|it| it.fit(cx.truth, cx.now))
        {
            cx.metric_set.record(&Sight::Lag { lag, error, entity_frames }, &mut self.tallies);
        }
        self.others = ScreenTracker::new(self.others.filter);
        self.own = None;
        self.corrections = Corrections::default();
        self.has_left = true;
    }
}
