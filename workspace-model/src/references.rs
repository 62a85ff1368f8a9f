//! Hides references to entities that a reader is not shown.

use crate::{Column, EntityId, FieldId, FieldKind, Schema, Value, View};

impl Schema {
    /// Whether the type has an `Entity` field, or a list of them.
    #[doc(hidden)]
    pub fn has_references(&self) -> bool {
        self.fields().iter().any(|field| field.kind.holds_references())
    }
}

impl FieldKind {
    pub(crate) fn holds_references(&self) -> bool {
        match self {
            Self::List(item) => item.holds_references(),
            kind => *kind == Self::Entity,
        }
    }
}

impl View {
    /// Makes each reference to an entity that `is_shown` rejects name none, except in the entities that `is_exact`
    /// selects. A list keeps its length.
    #[doc(hidden)]
    pub fn hide_references(
        &mut self,
        is_exact: impl Fn(EntityId) -> bool,
        mut is_shown: impl FnMut(FieldId, EntityId) -> bool,
    ) {
        for field in 0..self.columns().len() {
            if !self.schema().fields()[field].kind.holds_references() {
                continue;
            }
            let (ids, columns) = self.cells_mut();
            let Column::Discrete(cells) = &mut columns[field] else { continue };
            for (_, cell) in ids.iter().zip(cells).filter(|(id, _)| !is_exact(**id)) {
                hide(cell, &mut |id| is_shown(FieldId(field), id));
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
