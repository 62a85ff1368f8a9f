//! Finds the oldest change that a reader should have, and has not got.

use plugsync_runtime::Source;
use plugsync_workspace_model::{DQuat, Entity, EntityId, Time, Value, View, WorkspaceId};

use crate::truth::Truth;

pub(crate) struct Staleness {
    reader: WorkspaceId,
    /// The greatest age so far.
    record: Option<Time>,
    /// The reader lacks no change that is older than this. Until that age would be a record, there is no need to look.
    up_to_date_until: Time,
}

impl Staleness {
    pub(crate) fn new(reader: WorkspaceId) -> Self {
        Self { reader, record: None, up_to_date_until: Time::MIN }
    }

    /// Returns the age, if it is a record.
    #[inline]
    pub(crate) fn note(&mut self, age: Time) -> Option<Time> {
        (self.record < Some(age)).then(|| *self.record.insert(age))
    }

    /// Looks at the entities in the reader's copy or, if that is on another node, in its picture. Returns a new record.
    #[inline]
    pub(crate) fn check(&mut self, now: Time, source: Source<'_>, shown: Option<&View>, truth: &Truth) -> Option<Time> {
        if self.record.is_some_and(|record| now - self.up_to_date_until <= record) {
            return None;
        }
        self.look(now, source, shown, truth)
    }

    fn look(&mut self, now: Time, source: Source<'_>, shown: Option<&View>, truth: &Truth) -> Option<Time> {
        let view = source.copy.map(|copy| copy.view()).or(shown)?;
        let (record, mut oldest) = (self.record.unwrap_or(Time::ZERO), now);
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
                    // A copy that runs the rules itself stamps a change with its own, later time.
                    let version = newest_write(row).map_or(source.heard, |written| written.min(source.heard));
                    let changes = truth.changes(true_row);
                    if !changes.has_any_after(version) || changes.true_time(version) >= oldest || !is_foreign(row) {
                        continue;
                    }
                    if now - changes.true_time(version) <= record {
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

    /// For a reader that has been shown nothing since it `heard` from its source. Returns a new record.
    pub(crate) fn check_frozen(&mut self, now: Time, heard: Time, ids: &[EntityId], truth: &Truth) -> Option<Time> {
        let changes = ids.iter().filter_map(|id| truth.changes(truth.store().row(*id)?).first_after(heard));
        self.note(now - changes.min()?.min(now))
    }
}

/// A write of the same values, or of ones that round to the same, changes nothing for a reader.
fn differ(held: Entity<'_>, truly: Entity<'_>, truth: &Truth) -> bool {
    truth.public_fields().iter().any(|&(field, step)| match (held.get(field), truly.get(field)) {
        (Value::Number(held), Value::Number(truly)) => (held - truly).abs() > step,
        (Value::Vector(held), Value::Vector(truly)) => !held.abs_diff_eq(truly, step),
        (Value::Rotation(held), Value::Rotation(truly)) => {
            // A rounded quaternion is scaled to length 1 again, which moves each component by up to another step.
            ![truly, -truly].into_iter().any(|truly: DQuat| held.abs_diff_eq(truly, 2.0 * step))
        }
        (held, truly) => held != truly,
    })
}
