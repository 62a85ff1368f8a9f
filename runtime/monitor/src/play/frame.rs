//! A scene as JSON, truncated so that a large game cannot make a huge response.

use std::collections::BTreeSet;

use plugsync_workspace_model::{Entity, EntityId, FieldId, FieldKind, Time, View};
use serde::Serialize;

use super::{PlayScene, SceneLayer, VerdictEvent};
use crate::state::cell::JsonCell;
use crate::state::store::FieldHeading;

/// The limits for each sync connector.
const MAX_ENTITIES: usize = 300;
const MAX_FIELDS: usize = 8;

#[derive(Serialize)]
pub(super) struct SceneJson<'a> {
    started_ms: u64,
    time_s: f64,
    layers: Vec<LayerJson<'a>>,
    news: &'a [VerdictEvent],
    ending: Option<&'a str>,
}

#[derive(Serialize)]
struct LayerJson<'a> {
    name: &'a str,
    has_positions: bool,
    /// How many entities the player's read had, which may be more than are listed here.
    entities: usize,
    waiting_ms: Option<f64>,
    /// The fields for which each entity has `values`.
    fields: Vec<FieldHeading<'a>>,
    shown: Vec<EntityJson>,
    truth: Vec<EntityJson>,
}

#[derive(Serialize)]
struct EntityJson {
    id: String,
    owner: String,
    side: EntitySide,
    is_steered: bool,
    /// Whether the rules spawned the entity by themselves, so that it is nobody's avatar.
    is_thing: bool,
    at: [f64; 2],
    heading: Option<f64>,
    values: Vec<JsonCell>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum EntitySide {
    Own,
    Other,
    /// The entity belongs to the authority's workspace.
    World,
}

impl<'a> SceneJson<'a> {
    pub(super) fn of(scene: &PlayScene<'a>, started_ms: u64) -> Self {
        let layers = scene.layers.iter().enumerate().map(|(index, layer)| LayerJson::of(scene, index, layer)).collect();
        Self { started_ms, time_s: scene.now.secs(), layers, news: scene.news, ending: scene.ending }
    }
}

impl<'a> LayerJson<'a> {
    fn of(&PlayScene { plan, player, steered, .. }: &PlayScene<'a>, index: usize, layer: &SceneLayer<'a>) -> Self {
        let sync = &plan.architecture().syncs[index];
        let schema = &sync.terms.schema;
        let (has_positions, angle) = (schema.position().is_some(), schema.first(&FieldKind::Angle));
        let is_label = |kind: &FieldKind| matches!(kind, FieldKind::Int | FieldKind::Text);
        let fields = schema.fields().iter().enumerate().filter(|(_, it)| !has_positions || is_label(&it.kind));
        let fields = Vec::from_iter(fields.take(MAX_FIELDS));
        // A predicted spawn is shown before it exists in the truth, so both views are searched.
        let ids = layer.truth.ids().iter().chain(layer.shown.ids()).copied();
        let steered = steered.and_then(|workspace| ids.filter(|id| id.is_of(workspace)).min());
        let entity_json = |entity: Entity<'_>, count: usize| EntityJson {
            id: entity.id().to_string(),
            owner: plan.workspace_name(entity.id().owner()),
            side: match entity.id().owner() {
                owner if owner == player || Some(entity.id()) == steered => EntitySide::Own,
                owner if usize::from(owner.index) == sync.authority.workspace => EntitySide::World,
                _ => EntitySide::Other,
            },
            is_steered: Some(entity.id()) == steered,
            is_thing: !entity.id().is_of(entity.id().owner()),
            at: entity.position().truncate().to_array(),
            heading: angle.map(|field| entity.number(field)),
            values: fields
                .iter()
                .take(count)
                .map(|(id, it)| JsonCell::of(&entity.get(FieldId(*id)), &it.kind))
                .collect(),
        };
        let rank = |id: EntityId| (Some(id) != steered, id.owner() != player, !id.is_of(id.owner()), id);
        let shown = first_by_key(layer.shown, rank);
        // The true positions of shown entities are kept first. A shown entity without its ghost would seem to have no
        // error.
        let shown_ids = BTreeSet::from_iter(shown.iter().map(|entity| entity.id()));
        let truth = if has_positions {
            first_by_key(layer.truth, |id| (!shown_ids.contains(&id), rank(id)))
        } else {
            Vec::new()
        };
        Self {
            name: &sync.terms.name,
            has_positions,
            entities: layer.shown.len(),
            waiting_ms: layer.waiting.map(Time::ms),
            shown: shown.into_iter().map(|entity| entity_json(entity, fields.len())).collect(),
            truth: truth.into_iter().map(|entity| entity_json(entity, 0)).collect(),
            fields: fields.iter().map(|(_, field)| FieldHeading::of(field)).collect(),
        }
    }
}

/// The entities that sort first by `key`. Rows are local to a copy, so simply taking the first rows of two views would
/// give different entities.
fn first_by_key<K: Ord>(view: &View, key: impl Fn(EntityId) -> K) -> Vec<Entity<'_>> {
    let mut entities = Vec::from_iter(view.entities().filter(|entity| entity.is_in_world()));
    entities.sort_by_key(|entity| key(entity.id()));
    entities.truncate(MAX_ENTITIES);
    entities
}
