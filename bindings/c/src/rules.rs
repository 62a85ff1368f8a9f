//! Runs a step that works on plain arrays.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use plugsync::game::{Definition, Stepper};
use plugsync::prelude::{Events, Inputs};

use crate::world::{Record, copy_padded, item};
use crate::{Entity, Input, SentInput, World};

/// The player is in this tick.
pub const PLUGSYNC_PLAYING: u8 = 1;
/// This is the player's first tick.
pub const PLUGSYNC_JOINED: u8 = 2;
/// The player has left for good. A new player may have joined with the same number, so handle this first.
pub const PLUGSYNC_LEFT: u8 = 4;
/// A buffer of this many bytes holds the data of any event or message.
pub const PLUGSYNC_MAX_EVENT_SIZE: usize = 4096;

const MAX_PLAYERS: usize = 10_000;
const MAX_ENTITIES: usize = 1_000_000;
const MAX_ENTITY_SIZE: usize = 60_000;
const MAX_WORLD_SIZE: usize = 16 << 20;
const MAX_DATA_BYTES: usize = 256 << 20;
pub(crate) const MAX_EVENTS: usize = 256;

/// The sizes and names of a game, on which all its programs must agree. They are those of `PlugsyncConfig`.
#[derive(Debug, Clone)]
#[expect(missing_docs, reason = "`Config` documents the fields")]
pub struct Shape {
    pub name: String,
    pub kinds: Vec<String>,
    pub players: usize,
    pub tick_hz: f64,
    pub max_entities: usize,
    pub entity_size: usize,
    pub world_size: usize,
    pub event_size: usize,
}

impl Shape {
    pub(crate) fn check(&self) -> Result<(), String> {
        let limits = [
            ("players", self.players, 1..=MAX_PLAYERS),
            ("max_entities", self.max_entities, 1..=MAX_ENTITIES),
            ("entity_size", self.entity_size, 0..=MAX_ENTITY_SIZE),
            ("world_size", self.world_size, 0..=MAX_WORLD_SIZE),
            ("event_size", self.event_size, 0..=PLUGSYNC_MAX_EVENT_SIZE),
            ("max_entities * entity_size", self.max_entities.saturating_mul(self.entity_size), 0..=MAX_DATA_BYTES),
        ];
        match limits.into_iter().find(|(_, value, range)| !range.contains(value)) {
            Some((name, value, range)) => {
                Err(format!("`{name}` is {value}; make it from {} to {}", range.start(), range.end()))
            }
            None => Ok(()),
        }
    }
}

/// What a step reads and changes, as in `PlugsyncStep`. Each array has its full capacity, and is zero past its count.
#[expect(missing_docs, reason = "`Step` documents the fields")]
pub struct StepBuffers<'a> {
    pub tick: u64,
    pub inputs: &'a [Input],
    pub players: &'a [u8],
    pub world: &'a mut [u8],
    pub entities: &'a mut [Entity],
    pub entity_data: &'a mut [u8],
    pub entity_count: usize,
    pub next_id: u32,
    pub events: &'a mut [u8],
    pub event_count: usize,
}

/// Why a step has failed, once one has. From then on no step is run, and the game must be ended.
pub type StepFailure = Arc<OnceLock<String>>;

/// The game of a step, which is never called on two threads at once.
pub fn definition(
    shape: Shape,
    step: impl FnMut(&mut StepBuffers<'_>) -> Result<(), String> + Send + 'static,
) -> Result<(Definition<World>, StepFailure), String> {
    shape.check()?;
    let aligned = |bytes: usize| vec![0; bytes.div_ceil(size_of::<u128>())];
    let scratch = Mutex::new(Scratch {
        step: Box::new(step),
        entities: vec![Entity::default(); shape.max_entities],
        blocks: [shape.world_size, shape.max_entities * shape.entity_size, MAX_EVENTS * shape.event_size].map(aligned),
    });
    let failure = StepFailure::default();
    Ok((Definition::new(ArrayStepper { shape, scratch, failure: Arc::clone(&failure) }), failure))
}

type ArrayStep = dyn FnMut(&mut StepBuffers<'_>) -> Result<(), String> + Send;

struct Scratch {
    step: Box<ArrayStep>,
    entities: Vec<Entity>,
    /// The world's data, the entities' and the events, aligned for any struct of the game's.
    blocks: [Vec<u128>; 3],
}

struct ArrayStepper {
    shape: Shape,
    scratch: Mutex<Scratch>,
    failure: StepFailure,
}

impl ArrayStepper {
    fn run(&self, world: &mut World, inputs: &Inputs<SentInput>, emitted: &mut Events<Vec<u8>>) -> Result<(), String> {
        let Shape { max_entities, entity_size, world_size, event_size, .. } = self.shape;
        let mut scratch = self.scratch.lock().unwrap_or_else(PoisonError::into_inner);
        let Scratch { step, entities, blocks } = &mut *scratch;
        // What an earlier step left behind differs between machines.
        entities.fill(Entity::default());
        let [data, entity_data, events] = blocks.each_mut().map(|block| {
            block.fill(0);
            bytemuck::cast_slice_mut::<_, u8>(block)
        });
        copy_padded(&mut data[..world_size], &world.data);
        for (index, (id, record)) in world.entities.iter().take(max_entities).enumerate() {
            entities[index] = record.entity(*id);
            copy_padded(&mut entity_data[item(index, entity_size)], &record.data);
        }
        let mut buffers = StepBuffers {
            tick: inputs.tick(),
            inputs: &Vec::from_iter(inputs.iter().map(Input::from)),
            players: &player_flags(inputs),
            world: &mut data[..world_size],
            entities,
            entity_data,
            entity_count: world.entities.len().min(max_entities),
            next_id: world.next_id.max(1),
            events,
            event_count: 0,
        };
        step(&mut buffers)?;

        let StepBuffers { entity_count, event_count, next_id, .. } = buffers;
        if entity_count > max_entities || event_count > MAX_EVENTS {
            return Err(format!(
                "it left {entity_count} entities and {event_count} events, with room for {max_entities} and {MAX_EVENTS}"
            ));
        }
        let mut next = World { next_id, data: buffers.world.into(), ..World::default() };
        for (index, entity) in buffers.entities[..entity_count].iter().enumerate() {
            if next
                .entities
                .insert(entity.id, Record::new(entity, &buffers.entity_data[item(index, entity_size)])?)
                .is_some()
            {
                return Err(format!("two entities have the id {}; give a new one `next_id++`", entity.id));
            }
        }
        *world = next;
        emitted.extend((0..event_count).map(|index| buffers.events[item(index, event_size)].to_vec()));
        Ok(())
    }
}

fn player_flags(inputs: &Inputs<SentInput>) -> Vec<u8> {
    let mut flags = vec![0; inputs.len()];
    let playing = Vec::from_iter(inputs.players().map(|(player, _)| player));
    for (players, flag) in
        [(&*playing, PLUGSYNC_PLAYING), (inputs.joined(), PLUGSYNC_JOINED), (inputs.left(), PLUGSYNC_LEFT)]
    {
        for player in players.iter().filter(|player| **player < inputs.len()) {
            flags[*player] |= flag;
        }
    }
    flags
}

impl Stepper<World> for ArrayStepper {
    fn name(&self) -> &str {
        &self.shape.name
    }

    fn players(&self) -> usize {
        self.shape.players
    }

    fn tick_hz(&self) -> f64 {
        self.shape.tick_hz
    }

    fn kinds(&self) -> Vec<String> {
        self.shape.kinds.clone()
    }

    fn format(&self) -> String {
        let Shape { max_entities, entity_size, world_size, event_size, .. } = self.shape;
        format!("{max_entities} {entity_size} {world_size} {event_size}")
    }

    fn step(&self, world: &mut World, inputs: &Inputs<SentInput>, events: &mut Events<Vec<u8>>) {
        if self.failure.get().is_none()
            && let Err(why) = self.run(world, inputs, events)
        {
            self.failure.get_or_init(|| format!("the step of tick {} has failed: {why}", inputs.tick()));
        }
    }
}
