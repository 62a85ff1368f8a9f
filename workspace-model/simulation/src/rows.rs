//! The rows that a world is kept in.

use std::borrow::Cow;

use plugsync_workspace_model::{
    DQuat, DVec3, Entity, EntityId, FieldId, FieldKind, Problem, Schema, Tick, Value, WorkspaceId, Writes, limits,
};
use serde::{Deserialize, Serialize};

use crate::encoder::EncodedEntity;
use crate::place::{Motion, Place};
use crate::{Decoder, Encoder, Layout, State};

/// The first choices of the field `kind`. No Rust type can have these names.
pub(crate) const BOOKKEEPING_KINDS: [&str; 4] = ["(world)", "(clock)", "(seat)", "(events)"];
pub(crate) const WORLD: u32 = 0;
pub(crate) const CLOCK: u32 = 1;
pub(crate) const SEAT: u32 = 2;
pub(crate) const EVENTS: u32 = 3;

/// The fields of a store that holds a `State`.
#[derive(Debug, Clone)]
pub struct Columns {
    angle: Option<FieldId>,
    rotation: Option<FieldId>,
    kind: FieldId,
    place: FieldId,
    state: FieldId,
    kinds: Vec<String>,
    numbered_kinds: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct EntityRow<'a> {
    pub(crate) entity: Entity<'a>,
    pub(crate) place: Place,
    pub(crate) bytes: &'a [u8],
}

/// The state of the `(clock)` row.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Clock {
    pub(crate) tick: Tick,
    pub(crate) events: u64,
    /// The number and the workspace of each player who was in the last step.
    pub(crate) players: Vec<(usize, WorkspaceId)>,
}

/// A store's rows, sorted by what they hold.
pub struct WorldRows<'a> {
    pub(crate) columns: &'a Columns,
    /// Each list is in the order of its places, and then of its ids.
    pub(crate) entities: Vec<EntityRow<'a>>,
    pub(crate) parts: Vec<EntityRow<'a>>,
    pub(crate) seats: Vec<EntityRow<'a>>,
    pub(crate) events: Vec<EntityRow<'a>>,
    pub(crate) clock_row: Option<EntityRow<'a>>,
    pub(crate) clock: Clock,
}

impl Columns {
    /// Finds the fields in a schema, which must have exactly those of the layout.
    pub fn bind(layout: &Layout, schema: &Schema) -> Result<Self, Problem> {
        let declared = schema.fields().iter().map(|field| (field.name.clone(), field.kind.clone()));
        if !declared.eq(layout.fields()) {
            let message = format!("the fields of `{}` are not those of this build of the game", schema.name());
            return Err(Problem::new(
                message,
                "leave `fields` out of a simulation's type, and run one build everywhere",
            ));
        }
        Ok(Self {
            angle: schema.first(&FieldKind::Angle),
            rotation: schema.first(&FieldKind::Rotation),
            kind: schema.find("kind")?,
            place: schema.find("place")?,
            state: schema.find("state")?,
            kinds: layout.kinds.clone(),
            numbered_kinds: layout.numbered_kinds,
        })
    }

    pub(crate) fn kind_of(&self, entity: Entity<'_>) -> u32 {
        entity.choice(self.kind)
    }

    pub(crate) fn is_bookkeeping(&self, entity: Entity<'_>) -> bool {
        (self.kind_of(entity) as usize) < BOOKKEEPING_KINDS.len()
    }

    fn kind_of_new(&self, entity: &EncodedEntity) -> u32 {
        let numbered = entity.kind_number.map(usize::from).filter(|number| *number < self.numbered_kinds);
        let index = numbered.or_else(|| self.kinds.iter().position(|kind| kind == entity.kind));
        index.map_or(WORLD, |index| (BOOKKEEPING_KINDS.len() + index) as u32)
    }

    #[inline]
    pub(crate) fn row<'a>(&self, entity: Entity<'a>) -> EntityRow<'a> {
        EntityRow { entity, place: Place::unpack(entity.int(self.place)), bytes: entity.bytes(self.state) }
    }

    /// The numbers of a motion that has `count` of them.
    #[inline]
    pub(crate) fn numbers(&self, entity: Entity<'_>, motion: Motion, count: usize) -> [f64; 4] {
        match (motion, if count == 1 { self.angle } else { self.rotation }) {
            (Motion::Position, _) => entity.position().extend(0.0).to_array(),
            (Motion::Velocity, _) => entity.velocity().extend(0.0).to_array(),
            (Motion::Rotation, field) => match field.map(|field| entity.get(field)) {
                Some(Value::Number(angle)) => [angle, 0.0, 0.0, 0.0],
                Some(Value::Rotation(rotation)) => rotation.to_array(),
                _ => [0.0; 4],
            },
        }
    }

    /// Writes a row's kind, place and bytes, as far as they differ from its `old` ones.
    pub(crate) fn write_state(
        &self,
        (id, old): (EntityId, Option<&EntityRow<'_>>),
        (kind, place): (u32, Place),
        bytes: &[u8],
        writes: &mut Writes,
    ) {
        if old.is_none_or(|old| self.kind_of(old.entity) != kind) {
            writes.set(id, self.kind, Value::Choice(kind));
        }
        if old.is_none_or(|old| old.place != place) {
            writes.set(id, self.place, place.pack());
        }
        if old.is_none_or(|old| old.bytes != bytes) {
            writes.set(id, self.state, bytes.to_vec());
        }
    }

    /// Writes an entity's row, as far as it differs from its `old` one. `velocity` is for an entity that declares none.
    pub(crate) fn write_entity(
        &self,
        (id, old): (EntityId, Option<&EntityRow<'_>>),
        (new, out): (&EncodedEntity, &Encoder),
        velocity: DVec3,
        writes: &mut Writes,
    ) {
        let motion = [new.position(), new.velocity().unwrap_or(velocity)];
        let bits = |vectors: [DVec3; 2]| vectors.map(|vector| vector.to_array().map(f64::to_bits));
        if old.is_none_or(|old| bits([old.entity.position(), old.entity.velocity()]) != bits(motion)) {
            writes.move_to(id, motion[0], motion[1]);
        }
        let rotation = match new.motions[Motion::Rotation as usize] {
            Some(([angle, ..], 1)) => self.angle.map(|field| (field, Value::Number(angle))),
            Some((numbers, _)) => self.rotation.map(|field| (field, Value::Rotation(DQuat::from_array(numbers)))),
            None => None,
        };
        if let Some((field, value)) = rotation
            && old.is_none_or(|old| !old.entity.get(field).is_identical(&value))
        {
            writes.set(id, field, value);
        }
        let bytes = out.entity_bytes.get(new.bytes.clone()).unwrap_or_default();
        self.write_state((id, old), (self.kind_of_new(new), new.place), bytes, writes);
    }

    /// Writes a value as one entity of a store without rules. `old` is the entity as it is, `elapsed_s` ago.
    pub fn write_one(&self, id: EntityId, old: Option<(Entity<'_>, f64)>, value: &impl State, writes: &mut Writes) {
        let out = Encoder::of_entity(value);
        for new in &out.entities {
            let velocity = old.map_or(DVec3::ZERO, |(old, elapsed_s)| (new.position() - old.position()) / elapsed_s);
            let velocity = if velocity.is_finite() { velocity } else { DVec3::ZERO };
            self.write_entity((id, old.map(|(old, _)| self.row(old)).as_ref()), (new, &out), velocity, writes);
        }
    }

    /// Teleports an entity of a store without rules to where a value is.
    pub fn write_teleport(&self, id: EntityId, value: &impl State, writes: &mut Writes) {
        for new in &Encoder::of_entity(value).entities {
            writes.teleport(id, new.position());
        }
    }

    /// The inverse of [`write_one`](Self::write_one).
    pub fn read_one<T: State>(&self, entity: Entity<'_>) -> Option<T> {
        Decoder::of_entity(&self.row(entity), self).whole()
    }
}

impl EncodedEntity {
    fn vector(&self, motion: Motion) -> Option<DVec3> {
        self.motions[motion as usize].map(|(numbers, _)| DVec3::from_slice(&numbers))
    }

    pub(crate) fn position(&self) -> DVec3 {
        self.vector(Motion::Position).unwrap_or_default()
    }

    pub(crate) fn velocity(&self) -> Option<DVec3> {
        self.vector(Motion::Velocity)
    }
}

impl<'a> WorldRows<'a> {
    /// Sorts the entities of a store or a view.
    pub fn of(columns: &'a Columns, all: impl Iterator<Item = Entity<'a>>) -> Self {
        let (mut entities, mut parts, mut seats, mut events) = Default::default();
        let mut clock_row = None;
        for entity in all {
            let list: &mut Vec<_> = match columns.kind_of(entity) {
                WORLD => &mut parts,
                SEAT => &mut seats,
                EVENTS => &mut events,
                CLOCK => {
                    clock_row = Some(columns.row(entity));
                    continue;
                }
                _ => &mut entities,
            };
            list.push(columns.row(entity));
        }
        for list in [&mut entities, &mut parts, &mut seats, &mut events] {
            list.sort_unstable_by_key(|row: &EntityRow<'_>| (row.place.key(), row.entity.id()));
        }
        let clock = clock_row.and_then(|row| postcard::from_bytes(row.bytes).ok()).unwrap_or_default();
        Self { columns, entities, parts, seats, events, clock_row, clock }
    }

    /// The world, and whether its lists and maps have all their entities. `None` while an essential row is missing.
    pub fn decode<S: State>(&self) -> Option<(S, bool)> {
        let bytes = match &self.parts[..] {
            _ if self.clock_row.is_none() => return None,
            [] => return None,
            [only] => Cow::Borrowed(only.bytes),
            parts => Cow::Owned(Vec::from_iter(parts.iter().map(|part| part.bytes)).concat()),
        };
        let mut decoder = Decoder::of_world(&bytes, &self.entities, self.columns);
        Some((decoder.whole()?, decoder.is_complete))
    }

    /// The number and the workspace of each player who was in the last step.
    pub fn players(&self) -> &[(usize, WorkspaceId)] {
        &self.clock.players
    }

    /// A player's number, once a step has had the player.
    pub fn number_of(&self, player: WorkspaceId) -> Option<usize> {
        self.players().iter().find(|(_, workspace)| *workspace == player).map(|(number, _)| *number)
    }

    /// The tick of the last step.
    pub fn tick(&self) -> Tick {
        self.clock.tick
    }
}

/// The bytes of the `(world)` rows. There is always at least one.
pub(crate) fn parts_of(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.chunks(limits::VALUE_LEN).chain(bytes.is_empty().then_some(bytes))
}
