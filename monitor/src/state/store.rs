//! A store as a table.

use plugsync_refinery::Plan;
use plugsync_workspace_model::{Entity, Field, FieldId, FieldKind, WorkspaceId};
use serde::Serialize;

use super::cell::Cell;
use crate::{MOST_ROWS, StoreSnapshot};

#[derive(Serialize)]
pub(super) struct StoreState<'a> {
    name: &'a str,
    connector: Option<&'a str>,
    r#type: &'a str,
    entities: usize,
    fields: Vec<Heading<'a>>,
    rows: Vec<Row>,
}

#[derive(Serialize)]
pub(crate) struct Heading<'a> {
    name: &'a str,
    kind: String,
}

#[derive(Serialize)]
struct Row {
    id: String,
    owner: String,
    values: Vec<Cell>,
}

impl<'a> StoreState<'a> {
    pub(super) fn of(store: &'a StoreSnapshot, plan: &Plan) -> Self {
        let schema = store.view.schema();
        let fields = schema.fields();
        let mut entities: Vec<_> = store.view.entities().take(MOST_ROWS).collect();
        // A view's rows shift as entities go, which would make the table jump.
        entities.sort_unstable_by_key(|entity| entity.id());
        Self {
            name: &store.name,
            connector: store.connector.as_deref(),
            r#type: schema.name(),
            entities: store.entities,
            fields: fields.iter().map(Heading::of).collect(),
            rows: entities.into_iter().map(|entity| Row::of(entity, fields, plan)).collect(),
        }
    }
}

impl<'a> Heading<'a> {
    pub(crate) fn of(field: &'a Field) -> Self {
        Self { name: &field.name, kind: kind_name(&field.kind) }
    }
}

impl Row {
    fn of(entity: Entity<'_>, fields: &[Field], plan: &Plan) -> Self {
        let values = fields.iter().enumerate().map(|(place, field)| Cell::of(&entity.get(FieldId(place)), &field.kind));
        Self { id: entity.id().to_string(), owner: owner_name(entity.id().owner(), plan), values: values.collect() }
    }
}

/// An id comes from a peer, so its workspace may be none of the plan's.
pub(crate) fn owner_name(owner: WorkspaceId, plan: &Plan) -> String {
    let is_declared = usize::from(owner.index) < plan.architecture().workspaces.len();
    if is_declared { plan.workspace_name(owner) } else { "unknown".into() }
}

/// A kind as it is written in RON, without an enum's choices.
fn kind_name(kind: &FieldKind) -> String {
    match kind {
        FieldKind::Enum(_) => "Enum".into(),
        FieldKind::List(item) => format!("List({})", kind_name(item)),
        plain => format!("{plain:?}"),
    }
}
