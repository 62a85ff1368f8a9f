//! Measures what one actor sees of one store.

use plugsync_runtime::Source;
use plugsync_workspace_model::{EntityId, Time, View, WorkspaceId};

use super::ledger::{Ledger, Meters};
use super::{PATIENCE, ReaderId};
use crate::corrections::Corrections;
use crate::figures::Figures;
use crate::lag::{Fit, ShownSamples};
use crate::picture::{Picture, Whose};
use crate::staleness::Staleness;
use crate::truth::Truth;
use crate::{SampleSink, Sight, Topic, Warp};

pub(super) struct Reader {
    pub(super) id: ReaderId,
    pub(super) workspace: WorkspaceId,
    pub(super) ledger: Ledger,
    others: Picture,
    /// `None` where nothing can correct the reader's own entities, and no metric asks to see them.
    own: Option<Picture>,
    /// Whether it is a player's own entities that `own` has, so that their warps count.
    is_player: bool,
    corrections: Corrections,
    staleness: Staleness,
    /// `None` unless a metric needs the lag.
    samples: Option<ShownSamples>,
    last_read: Option<LastRead>,
    /// Until when its exposure has been counted.
    exposed_until: Option<Time>,
    /// When its read was put off, if one waits.
    stalled_since: Option<Time>,
    /// When its write was put off, if one waits.
    pub(super) writing_since: Option<Time>,
    /// Whether its stay is over. A server that is being drained still reads for a while.
    pub(super) has_left: bool,
}

#[derive(Clone, Copy)]
struct LastRead {
    /// The last frame that has been accounted for, whether it showed this read first or again.
    shown_at: Time,
    /// If so, what the reader is shown is this read, whatever happens to its copy.
    has_waited: bool,
    heard: Time,
    period: Option<Time>,
}

/// What a reader is measured against, and who is told.
pub(super) struct Context<'c, 'm> {
    pub(super) now: Time,
    pub(super) warmup: Time,
    pub(super) warp_threshold: f64,
    pub(super) truth: &'c Truth,
    pub(super) meters: &'c Meters<'m>,
    pub(super) figures: &'c mut Figures,
    pub(super) witness: Option<&'c mut (dyn SampleSink + 'm)>,
}

/// A completed read.
pub(super) struct Read<'r> {
    pub(super) view: &'r View,
    pub(super) has_waited: bool,
    pub(super) source: Source<'r>,
    pub(super) period: Option<Time>,
    /// With interest management, what the reader can really see.
    pub(super) in_sight: Option<&'r [EntityId]>,
}

impl Reader {
    /// One of so many `readers` of its connector.
    pub(super) fn new(
        id: ReaderId,
        workspace: WorkspaceId,
        is_player: bool,
        readers: usize,
        meters: &Meters<'_>,
    ) -> Self {
        Self {
            id,
            workspace,
            ledger: meters.ledger(),
            others: Picture::new(Whose::NotOf(workspace)),
            own: (is_player || meters.asks_for(Topic::OwnFrame)).then(|| Picture::new(Whose::Of(workspace))),
            is_player,
            corrections: Corrections::default(),
            staleness: Staleness::new(workspace),
            samples: meters.asks_for(Topic::Lag).then(|| ShownSamples::among(readers)),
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
    pub(super) fn read(&mut self, read: &Read<'_>, cx: &mut Context<'_, '_>) {
        if read.has_waited {
            // The step from the last frame shows all of them at once.
            self.corrections.clear();
        }
        self.catch_up(cx);
        self.stalled_since = None;
        self.exposed_until = Some(cx.now);
        let Read { has_waited, source, period, .. } = *read;
        self.last_read = Some(LastRead { shown_at: cx.now, has_waited, heard: source.heard, period });
        if read.in_sight.is_some() || !self.others.is_still_empty(read.view, cx.truth) {
            self.see_others(read, cx);
        }
        if let Some(own) = self.own.as_mut().filter(|own| !own.is_still_empty(read.view, cx.truth)) {
            let frame = own.frame(cx.now, (read.view, cx.truth, None), cx.warp_threshold, cx.figures);
            if cx.now >= cx.warmup && frame.ids.len() + frame.missing > 0 {
                cx.meters.show(&Sight::OwnFrame(&frame), &mut self.ledger);
            }
            if cx.now >= cx.warmup && has_waited && self.is_player {
                for (.., step) in own.steps(cx.figures).filter(|(.., step)| *step > cx.warp_threshold) {
                    cx.meters.show(&Sight::OwnWarp(step), &mut self.ledger);
                    cx.meters.show(&Sight::WarpShown { is_own: true }, &mut self.ledger);
                }
            }
        }
    }

    #[inline]
    fn see_others(&mut self, read: &Read<'_>, cx: &mut Context<'_, '_>) {
        let frame = self.others.frame(cx.now, (read.view, cx.truth, read.in_sight), cx.warp_threshold, cx.figures);
        if cx.now < cx.warmup || frame.ids.len() + frame.missing == 0 {
            return;
        }
        cx.meters.show(&Sight::Frame(&frame), &mut self.ledger);
        if let Some(witness) = &mut cx.witness {
            witness.frame(&self.id, &frame);
        }
        if let Some(samples) = &mut self.samples {
            samples.offer(cx.now, frame.ids, frame.shown, cx.truth);
        }
        if read.has_waited {
            for (entity, to, step) in self.others.steps(cx.figures).filter(|(.., step)| *step > cx.warp_threshold) {
                cx.meters.show(&Sight::Warp(step), &mut self.ledger);
                cx.meters.show(&Sight::WarpShown { is_own: false }, &mut self.ledger);
                if let Some(witness) = &mut cx.witness {
                    witness.warp(&self.id, Warp { now: cx.now, entity, to });
                }
            }
        }
        self.check_copy(read.source, Some(read.view), cx);
        let record = self.others.missing_since().and_then(|since| self.staleness.note(cx.now - since));
        self.show_staleness(record, cx);
    }

    /// Looks for changes that the reader's copy lacks.
    #[inline]
    pub(super) fn check_copy(&mut self, source: Source<'_>, shown: Option<&View>, cx: &Context<'_, '_>) {
        let record = self.staleness.check(cx.now, source, shown, cx.truth);
        self.show_staleness(record, cx);
    }

    #[inline]
    fn show_staleness(&mut self, record: Option<Time>, cx: &Context<'_, '_>) {
        if let Some(age) = record {
            cx.meters.show(&Sight::Stale(age), &mut self.ledger);
        }
    }

    /// Notes what a message or a timer did to what a read would show.
    #[inline]
    pub(super) fn shift(&mut self, before: &View, after: &View, cx: &Context<'_, '_>) {
        if self.last_read.is_none_or(|read| read.has_waited) {
            return;
        }
        self.corrections.add(cx.now, [before, after], cx.truth.store(), cx.warp_threshold, |entity, distance| {
            if self.others.whose.includes(entity) {
                cx.meters.show(&Sight::Warp(distance), &mut self.ledger);
            } else if self.is_player && entity.is_of(self.workspace) {
                cx.meters.show(&Sight::OwnWarp(distance), &mut self.ledger);
            }
        });
    }

    /// Notes that a write has been done or refused.
    #[inline]
    pub(super) fn end_write(&mut self, now: Time, meters: &Meters<'_>) {
        let is_in_time = self.writing_since.take().is_none_or(|since| now - since <= PATIENCE);
        meters.show(&Sight::Answer { is_in_time }, &mut self.ledger);
    }

    /// Accounts for all that has happened on the screen since the last read, up to the frame that is due now.
    #[inline]
    pub(super) fn catch_up(&mut self, cx: &mut Context<'_, '_>) {
        if !self.corrections.is_empty() {
            self.show_warps(cx);
        }
        if self.stalled_since.is_some() {
            self.count_stall(cx);
        }
        if let Some(LastRead { shown_at, period: Some(period), .. }) = self.last_read {
            // A real timer is never exactly on time, so a frame counts as missed only half a period later.
            let overdue = (cx.now - shown_at - period).nanos().saturating_mul(2);
            if overdue >= period.nanos() {
                self.count_frozen_frames(shown_at, period, cx);
            }
        }
        if let Some(since) = self.exposed_until.as_mut().filter(|since| cx.now > cx.warmup.max(**since)) {
            let seconds = (cx.now - cx.warmup.max(std::mem::replace(since, cx.now))).secs();
            let (exposure, own) = (&mut self.ledger.exposure, self.own.as_ref().filter(|_| self.is_player));
            exposure.entity_seconds += self.others.ids().len() as f64 * seconds;
            exposure.own_entity_seconds += own.map_or(0, |own| own.ids().len()) as f64 * seconds;
            exposure.reader_seconds += if self.others.has_entities() { seconds } else { 0.0 };
        }
    }

    fn show_warps(&mut self, cx: &mut Context<'_, '_>) {
        for warp in self.corrections.drain(cx.warp_threshold) {
            if self.others.whose.includes(warp.entity) {
                cx.meters.show(&Sight::WarpShown { is_own: false }, &mut self.ledger);
                if let Some(witness) = &mut cx.witness {
                    witness.warp(&self.id, warp);
                }
            } else if self.is_player && warp.entity.is_of(self.workspace) {
                cx.meters.show(&Sight::WarpShown { is_own: true }, &mut self.ledger);
            }
        }
    }

    #[inline(never)]
    fn count_stall(&mut self, cx: &mut Context<'_, '_>) {
        let Some(since) = self.stalled_since.filter(|since| cx.now > cx.warmup.max(*since)) else { return };
        self.stalled_since = Some(cx.now);
        let stall = cx.now - since.max(cx.warmup);
        let record = match self.last_read {
            Some(read) if self.others.has_entities() => {
                self.staleness.check_frozen(cx.now, read.heard, self.others.ids(), cx.truth)
            }
            // A reader whose very first read waits has no picture, and lacks all that there is to see.
            None if cx.truth.store().view().ids().iter().any(|id| self.others.whose.includes(*id)) => {
                self.ledger.exposure.reader_seconds += stall.secs();
                self.staleness.note(cx.now - since)
            }
            _ => return,
        };
        cx.meters.show(&Sight::Stall(stall), &mut self.ledger);
        self.show_staleness(record, cx);
    }

    #[inline(never)]
    fn count_frozen_frames(&mut self, shown_at: Time, period: Time, cx: &mut Context<'_, '_>) {
        let due = |frame: u64| shown_at + Time::from_nanos(period.nanos().saturating_mul(frame as i64));
        let frames = ((cx.now - shown_at).secs() / period.secs()).round().max(1.0) as u64 - 1;
        let in_warmup = (((cx.warmup - shown_at).secs() / period.secs()).max(0.0) as u64).min(frames);
        let mut freeze = self.others.freeze(cx.now, frames, cx.truth, cx.warp_threshold);
        freeze.frames -= in_warmup;
        if freeze.frames > 0 && freeze.entities > 0 {
            cx.meters.show(&Sight::Freeze(&freeze), &mut self.ledger);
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

    /// Takes what has been counted so far, and starts counting anew.
    pub(super) fn take_ledger(&mut self, meters: &Meters<'_>) -> Ledger {
        self.staleness = Staleness::new(self.workspace);
        std::mem::replace(&mut self.ledger, meters.ledger())
    }

    /// Accounts for the end of the reader's stay, which is now, and frees all but its ledger.
    pub(super) fn finish(&mut self, cx: &mut Context<'_, '_>) {
        self.catch_up(cx);
        if let Some(Fit { lag, error, entity_frames }) = self.samples.take().and_then(|it| it.fit(cx.truth, cx.now)) {
            cx.meters.show(&Sight::Lag { lag, error, entity_frames }, &mut self.ledger);
        }
        (self.others, self.own, self.corrections) = (Picture::new(self.others.whose), None, Corrections::default());
        self.has_left = true;
    }
}
