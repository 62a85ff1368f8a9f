//! Hides references to entities that a reader is not shown.

use crate::{Column, EntityId, FieldKind, Schema, Value, View};

impl Schema {
    /// Whether the type has an `Entity` field, or a list of them.
    #[doc(hidden)]
    pub fn has_references(&self) -> bool {
        self.fields().iter().any(|field| holds_references(&field.kind))
    }
}

fn holds_references(kind: &FieldKind) -> bool {
    match kind {
        FieldKind::List(item) => holds_references(item),
        kind => *kind == FieldKind::Entity,
    }
}

impl View {
    /// Makes each reference to an entity that `is_shown` rejects name none, except in the entities that `is_exact`
    /// selects. A list keeps its length.
    #[doc(hidden)]
    pub fn hide_references(&mut self, is_exact: impl Fn(EntityId) -> bool, mut is_shown: impl FnMut(EntityId) -> bool) {
        for field in 0..self.columns().len() {
            if !holds_references(&self.schema().fields()[field].kind) {
                continue;
            }
            let (ids, columns) = self.cells_mut();
            let Column::Discrete(cells) = &mut columns[field] else { continue };
            for (_, cell) in ids.iter().zip(cells).filter(|(id, _)| !is_exact(**id)) {
                hide(cell, &mut is_shown);
            }
        }
    }
}

fn hide(value: &mut Value, is_shown: &mut impl FnMut(EntityId) -> bool) {
    match value {
        Value::Entity(named) => *named = named.filter(|id| is_shown(*id)),
        Value::List(items) => {
            for item in items {
                hide(item, is_shown);
            }
        }
        _ => {}
    }
}
