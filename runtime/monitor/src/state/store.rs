//! A store as a table.

use std::collections::BTreeMap;

use plugsync_refinery::Plan;
use plugsync_workspace_model::{Entity, Field, FieldId, FieldKind, View, WorkspaceId};
use serde::Serialize;

use super::cell::JsonCell;
use crate::StoreSnapshot;

/// The most entities of one store that `/api/v1/state` lists.
pub const MAX_ROWS: usize = 2000;
/// The most entities of one store that are on the map.
const MAX_POINTS: usize = 10_000;

/// How much detail a store's entities are listed with.
#[derive(Clone, Copy)]
pub(crate) enum EntityDetail {
    /// With all their values.
    Rows,
    /// With only what the map needs.
    Points,
}

#[derive(Serialize)]
pub(super) struct StoreState<'a> {
    name: &'a str,
    connector: Option<&'a str>,
    r#type: &'a str,
    entities: usize,
    fields: Vec<FieldHeading<'a>>,
    #[serde(flatten)]
    contents: StoreContents,
}

#[derive(Serialize)]
#[serde(untagged)]
enum StoreContents {
    Rows {
        rows: Vec<EntityRow>,
    },
    Points {
        /// Each point is an id, an owner, x and y.
        points: Vec<(String, String, f64, f64)>,
        /// Each point's z, which is separate because the length of a point is stable API.
        points_z: Vec<f64>,
    },
}

#[derive(Serialize)]
pub(crate) struct FieldHeading<'a> {
    name: &'a str,
    kind: String,
}

#[derive(Serialize)]
pub(crate) struct EntityRow {
    id: String,
    owner: String,
    values: Vec<JsonCell>,
}

impl<'a> StoreState<'a> {
    pub(super) fn of(store: &'a StoreSnapshot, plan: &Plan, detail: EntityDetail) -> Self {
        let schema = store.view.schema();
        let fields = schema.fields();
        let row = |entity| EntityRow::of(entity, fields, plan);
        let point = |entity: Entity<'_>| {
            let (id, at) = (entity.id(), entity.position());
            ((id.to_string(), plan.workspace_name(id.owner()), at.x, at.y), at.z)
        };
        let contents = match detail {
            EntityDetail::Rows => StoreContents::Rows { rows: sample(&store.view, MAX_ROWS).map(row).collect() },
            EntityDetail::Points if schema.position().is_none() => {
                StoreContents::Points { points: Vec::new(), points_z: Vec::new() }
            }
            EntityDetail::Points => {
                let (points, points_z) = sample(&store.view, MAX_POINTS).map(point).unzip();
                StoreContents::Points { points, points_z }
            }
        };
        Self {
            name: &store.name,
            connector: store.connector.as_deref(),
            r#type: schema.name(),
            entities: store.entities,
            fields: fields.iter().map(FieldHeading::of).collect(),
            contents,
        }
    }
}

/// At most `limit` entities, in order of id. They are picked from the owners in turn, so that truncation leaves no
/// owner out.
fn sample(view: &View, limit: usize) -> impl Iterator<Item = Entity<'_>> {
    let mut entities = Vec::from_iter(view.entities().map(|entity| (0, entity)));
    entities.sort_unstable_by_key(|(_, entity)| entity.id());
    if entities.len() > limit {
        let mut counts = BTreeMap::<WorkspaceId, usize>::new();
        for (turn, entity) in &mut entities {
            *turn = *counts.entry(entity.id().owner()).and_modify(|count| *count += 1).or_default();
        }
        entities.select_nth_unstable_by_key(limit, |(turn, entity)| (*turn, entity.id()));
        entities.truncate(limit);
        entities.sort_unstable_by_key(|(_, entity)| entity.id());
    }
    entities.into_iter().map(|(_, entity)| entity)
}

impl<'a> FieldHeading<'a> {
    pub(crate) fn of(field: &'a Field) -> Self {
        Self { name: &field.name, kind: kind_name(&field.kind) }
    }
}

impl EntityRow {
    pub(crate) fn of(entity: Entity<'_>, fields: &[Field], plan: &Plan) -> Self {
        let values =
            fields.iter().enumerate().map(|(index, field)| JsonCell::of(&entity.get(FieldId(index)), &field.kind));
        Self { id: entity.id().to_string(), owner: plan.workspace_name(entity.id().owner()), values: values.collect() }
    }
}

/// A kind as it is written in RON, without an enum's choices.
fn kind_name(kind: &FieldKind) -> String {
    match kind {
        FieldKind::Enum(_) => "Enum".into(),
        FieldKind::List(item) => format!("List({})", kind_name(item)),
        plain => format!("{plain:?}"),
    }
}
