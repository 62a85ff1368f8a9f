//! Finds the oldest change that a reader should have received and has not.

use plugsync_runtime::Source;
use plugsync_workspace_model::{DQuat, Entity, EntityId, FieldId, Time, Value, View, WorkspaceId};

use crate::truth::Truth;

pub(crate) struct StalenessTracker {
    reader: WorkspaceId,
    /// The greatest age of a missed change so far.
    max_age: Option<Time>,
    /// The reader has every change up to this time. No search is needed until this time is older than `max_age`.
    up_to_date_until: Time,
}

impl StalenessTracker {
    pub(crate) fn new(reader: WorkspaceId) -> Self {
        Self { reader, max_age: None, up_to_date_until: Time::MIN }
    }

    /// Notes the age of a missed change. Returns the age if it is the greatest so far.
    #[inline]
    pub(crate) fn note(&mut self, age: Time) -> Option<Time> {
        (self.max_age < Some(age)).then(|| *self.max_age.insert(age))
    }

    /// Looks for missed changes in the reader's copy or, if the copy is on another node, in what the reader was shown.
    /// Returns the oldest one's age if it is the greatest so far.
    #[inline]
    pub(crate) fn check(&mut self, now: Time, source: Source<'_>, shown: Option<&View>, truth: &Truth) -> Option<Time> {
        if self.max_age.is_some_and(|max_age| now - self.up_to_date_until <= max_age) {
            return None;
        }
        self.search(now, source, shown, truth)
    }

    fn search(&mut self, now: Time, source: Source<'_>, shown: Option<&View>, truth: &Truth) -> Option<Time> {
        let view = source.copy.map(|copy| copy.view()).or(shown)?;
        let (max_age, mut oldest) = (self.max_age.unwrap_or(Time::ZERO), now);
        let write_times = |field: FieldId| source.copy.map_or(&[][..], |copy| &copy.states().written[field.0]);
        // Any one field's write time is a lower bound of a row's version. Rows mostly share their version, so once one
        // has set `oldest`, that bound rules out the others without a look at the truth.
        let bounds = truth.busiest_public_field().map_or(&[][..], write_times);
        let mut recent_from = oldest - truth.least_clock_error();
        let mut true_row = 0;
        for (row, id) in view.ids().iter().enumerate() {
            if bounds.get(row).is_some_and(|bound| source.heard.min(*bound) >= recent_from) {
                continue;
            }
            let Some(found) = truth.row_near(true_row + 1, *id) else { continue };
            true_row = found;
            // A copy that runs the rules itself stamps a change with its own, later time, so cap the stamp at `heard`.
            let written = truth.public_fields().iter().filter_map(|(field, _)| write_times(*field).get(row)).max();
            let version = written.map_or(source.heard, |written| source.heard.min(*written));
            let changes = truth.changes(true_row);
            if !changes.has_any_after(version) || changes.true_time(version) >= oldest || id.owner() == self.reader {
                continue;
            }
            if now - changes.true_time(version) <= max_age {
                oldest = changes.true_time(version);
            } else if let Some(since) = changes.first_after(version).filter(|since| *since < oldest)
                && differ(view.entity(row), truth.store().view().entity(true_row), truth)
            {
                oldest = since;
            }
            recent_from = oldest - truth.least_clock_error();
        }
        self.up_to_date_until = oldest;
        self.note(now - oldest)
    }

    /// Like [`Self::check`], for a reader that has been shown nothing since it last `heard` from its source.
    pub(crate) fn check_frozen(&mut self, now: Time, heard: Time, ids: &[EntityId], truth: &Truth) -> Option<Time> {
        let changes = ids.iter().filter_map(|id| truth.changes(truth.store().row(*id)?).first_after(heard));
        self.note(now - changes.min()?.min(now))
    }
}

/// Whether a held entity differs from the true one. A write of equal values, or of values that quantize alike, changes
/// nothing for a reader.
fn differ(held: Entity<'_>, actual: Entity<'_>, truth: &Truth) -> bool {
    truth.public_fields().iter().any(|&(field, step)| match (held.get(field), actual.get(field)) {
        (Value::Number(held), Value::Number(actual)) => (held - actual).abs() > step,
        (Value::Vector(held), Value::Vector(actual)) => !held.abs_diff_eq(actual, step),
        (Value::Rotation(held), Value::Rotation(actual)) => {
            // A quantized quaternion is normalized again, which moves each component by up to another step.
            ![actual, -actual].into_iter().any(|actual: DQuat| held.abs_diff_eq(actual, 2.0 * step))
        }
        (held, actual) => held != actual,
    })
}
