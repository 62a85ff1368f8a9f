//! Finds the oldest change that a reader should have received and has not.

use plugsync_runtime::Source;
use plugsync_workspace_model::{DQuat, Entity, EntityId, Time, Value, View, WorkspaceId};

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
        let is_foreign = |source: usize| view.ids()[source].owner() != self.reader;
        let newest_write = |row: usize| {
            let times = &source.copy?.states().written;
            truth.public_fields().iter().map(|(field, _)| times[field.0][row]).max()
        };
        truth.store().locate(
            view.len(),
            |row| view.ids()[row],
            |run| {
                for (row, true_row) in run.sources().zip(run.rows()) {
                    // A copy that runs the rules itself stamps a change with its own, later time, so cap the stamp at
                    // `heard`.
                    let version = newest_write(row).map_or(source.heard, |written| written.min(source.heard));
                    let changes = truth.changes(true_row);
                    if !changes.has_any_after(version) || changes.true_time(version) >= oldest || !is_foreign(row) {
                        continue;
                    }
                    if now - changes.true_time(version) <= max_age {
                        oldest = changes.true_time(version);
                    } else if let Some(since) = changes.first_after(version).filter(|since| *since < oldest)
                        && differ(view.entity(row), truth.store().view().entity(true_row), truth)
                    {
                        oldest = since;
                    }
                }
            },
        );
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
