//! The columns that are read from a movement file.

use super::track::ComponentCounts;
use crate::AngleUnit;
use crate::columns::TimeEncoding;
use crate::file_format::{FormatFact, describe};
use crate::table::DataTable;

/// The columns to read, by index.
pub(super) struct MovementColumns {
    pub(super) time: usize,
    pub(super) clock: TimeEncoding,
    /// The columns that together tell the entities apart.
    pub(super) id: Vec<usize>,
    /// The positions in each row. There is at least one.
    pub(super) bodies: Vec<PositionColumns>,
    pub(super) velocity: Option<Vec<usize>>,
    /// The column of the angle, with its unit if the user or the column's name gives one.
    pub(super) angle: Option<(usize, Option<AngleUnit>)>,
    pub(super) rotation: Option<Vec<usize>>,
    pub(super) shape: ComponentCounts,
    /// Whether the user named the time column, in which case it is trusted.
    pub(super) time_is_named: bool,
}

/// The columns of one position in a row.
pub(super) struct PositionColumns {
    /// The entity's id, if these columns belong to a single entity.
    pub(super) name: Option<String>,
    pub(super) position: Vec<usize>,
}

impl MovementColumns {
    /// Every column that is read, except the id. The time column is first.
    pub(super) fn numeric(&self) -> Vec<usize> {
        let others = self.velocity.iter().chain(&self.rotation).flatten().copied().chain(self.angle.map(|it| it.0));
        [self.time].into_iter().chain(self.positions()).chain(others).collect()
    }

    pub(super) fn facts(&self, table: &DataTable) -> Vec<FormatFact> {
        let describe = |columns: &[usize]| describe(table, columns);
        let without_id = if self.bodies.len() > 1 { "each entity has its own columns" } else { "there is one entity" };
        let facts = [
            ("time", Some(format!("{}, {}", describe(&[self.time]), self.clock))),
            ("id", Some(if self.id.is_empty() { format!("none, so {without_id}") } else { describe(&self.id) })),
            ("position", Some(describe(&self.positions()))),
            ("velocity", self.velocity.as_deref().map(describe)),
            (
                "angle",
                self.angle.map(|(column, unit)| {
                    format!("{}, in {}", describe(&[column]), unit.unwrap_or(AngleUnit::Rad).in_words())
                }),
            ),
            ("rotation", self.rotation.as_deref().map(describe)),
        ];
        facts.into_iter().filter_map(|(topic, fact)| Some((topic, fact?))).collect()
    }

    pub(super) fn positions(&self) -> Vec<usize> {
        self.bodies.iter().flat_map(|body| &body.position).copied().collect()
    }
}
