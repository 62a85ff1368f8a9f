//! A scene as JSON, cut so that a large game cannot make a huge answer.

use std::collections::BTreeSet;

use plugsync_workspace_model::{Entity, EntityId, FieldId, FieldKind, Time, View};
use serde::Serialize;

use super::{Layer, News, Scene};
use crate::state::cell::Cell;
use crate::state::store::{Heading, owner_name};

/// Of each sync connector.
const MOST_ENTITIES: usize = 300;
const MOST_FIELDS: usize = 8;

#[derive(Serialize)]
pub(super) struct Frame<'a> {
    started_ms: u64,
    time_s: f64,
    layers: Vec<Sheet<'a>>,
    news: &'a [News],
    ending: Option<&'a str>,
}

#[derive(Serialize)]
struct Sheet<'a> {
    name: &'a str,
    has_positions: bool,
    /// How many the read had, which may be more than are here.
    entities: usize,
    waiting_ms: Option<f64>,
    /// Those of which the figures have values.
    fields: Vec<Heading<'a>>,
    shown: Vec<Figure>,
    truth: Vec<Figure>,
}

#[derive(Serialize)]
struct Figure {
    id: String,
    owner: String,
    side: Side,
    is_steered: bool,
    /// Whether rules have spawned it by themselves, so that it is nobody's avatar.
    is_thing: bool,
    at: [f64; 2],
    heading: Option<f64>,
    values: Vec<Cell>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Side {
    Own,
    Other,
    /// The authority's.
    World,
}

impl<'a> Frame<'a> {
    pub(super) fn of(scene: &Scene<'a>, started_ms: u64) -> Self {
        let layers = scene.layers.iter().enumerate().map(|(place, layer)| Sheet::of(scene, place, layer)).collect();
        Self { started_ms, time_s: scene.now.secs(), layers, news: scene.news, ending: scene.ending }
    }
}

impl<'a> Sheet<'a> {
    fn of(&Scene { plan, player, steered, .. }: &Scene<'a>, place: usize, layer: &Layer<'a>) -> Self {
        let sync = &plan.architecture().syncs[place];
        let schema = &sync.terms.schema;
        let (has_positions, angle) = (schema.position().is_some(), schema.first(&FieldKind::Angle));
        let is_label = |kind: &FieldKind| matches!(kind, FieldKind::Int | FieldKind::Text);
        let fields = schema.fields().iter().enumerate().filter(|(_, it)| !has_positions || is_label(&it.kind));
        let fields = Vec::from_iter(fields.take(MOST_FIELDS));
        // A predicted spawn is shown before it is true.
        let ids = layer.truth.ids().iter().chain(layer.shown.ids()).copied();
        let steered = steered.and_then(|workspace| ids.filter(|id| id.is_of(workspace)).min());
        let figure = |entity: Entity<'_>, count: usize| Figure {
            id: entity.id().to_string(),
            owner: owner_name(entity.id().owner(), plan),
            side: match entity.id().owner() {
                owner if owner == player || Some(entity.id()) == steered => Side::Own,
                owner if usize::from(owner.index) == sync.authority.workspace => Side::World,
                _ => Side::Other,
            },
            is_steered: Some(entity.id()) == steered,
            is_thing: !entity.id().is_of(entity.id().owner()),
            at: entity.position().truncate().to_array(),
            heading: angle.map(|field| entity.number(field)),
            values: fields.iter().take(count).map(|(id, it)| Cell::of(&entity.get(FieldId(*id)), &it.kind)).collect(),
        };
        let rank = |id: EntityId| (Some(id) != steered, id.owner() != player, !id.is_of(id.owner()), id);
        let shown = foremost(layer.shown, rank);
        // A shown entity whose ghost was cut would seem to be exactly in its place.
        let shown_ids = BTreeSet::from_iter(shown.iter().map(|entity| entity.id()));
        let truth =
            if has_positions { foremost(layer.truth, |id| (!shown_ids.contains(&id), rank(id))) } else { Vec::new() };
        Self {
            name: &sync.terms.name,
            has_positions,
            entities: layer.shown.len(),
            waiting_ms: layer.waiting.map(Time::ms),
            shown: shown.into_iter().map(|entity| figure(entity, fields.len())).collect(),
            truth: truth.into_iter().map(|entity| figure(entity, 0)).collect(),
            fields: fields.iter().map(|(_, field)| Heading::of(field)).collect(),
        }
    }
}

/// The entities that come first by a key. Rows are local to a copy, so the first rows of two would not be the same.
fn foremost<K: Ord>(view: &View, key: impl Fn(EntityId) -> K) -> Vec<Entity<'_>> {
    let mut entities = Vec::from_iter(view.entities());
    entities.sort_by_key(|entity| key(entity.id()));
    entities.truncate(MOST_ENTITIES);
    entities
}
