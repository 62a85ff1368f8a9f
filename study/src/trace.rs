use plugsync_metrics::{Frame, ReaderId};
use plugsync_workspace_model::{DVec3, EntityId, Time};

/// How much of a run the plots of path and error show.
const WINDOW: Time = Time::from_secs(40.0);
/// Frames closer than this are thinned out, which bounds a trace and its plot.
const SPACING: Time = Time::from_ms(30.0);

/// One entity as one reader saw it: the first of each to be measured.
#[derive(Debug, Clone, Default)]
pub(crate) struct Trace {
    pub(crate) subject: Option<(String, EntityId)>,
    pub(crate) moments: Vec<Moment>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Moment {
    pub(crate) time: Time,
    pub(crate) shown: DVec3,
    pub(crate) truth: DVec3,
}

impl Trace {
    pub(crate) fn see(&mut self, reader: &ReaderId, frame: &Frame<'_>) {
        let too_late = self.moments.first().is_some_and(|first| frame.now - first.time > WINDOW);
        if too_late || self.moments.last().is_some_and(|last| frame.now - last.time < SPACING) {
            return;
        }
        if self.subject.is_none() {
            self.subject = frame.ids.iter().min().map(|id| (reader.name.clone(), *id));
        }
        let Some((_, entity)) = self.subject.as_ref().filter(|(name, _)| *name == reader.name) else { return };
        let place = frame.ids.iter().position(|id| id == entity);
        self.moments.extend(place.map(|at| Moment { time: frame.now, shown: frame.shown[at], truth: frame.truth[at] }));
    }
}
