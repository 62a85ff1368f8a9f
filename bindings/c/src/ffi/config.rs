//! What a game is, and its step.

use std::ffi::{c_char, c_void};

use plugsync::game::Definition;

use super::errors::IS_IN_STEP;
use super::pointers::{read, required_text, text};
use crate::rules::MAX_EVENTS;
use crate::{Entity, Input, Shape, StepBuffers, StepFailure, World, definition};

/// One tick's world, for the step to change. The arrays are valid during the step, and are zero past their counts.
#[repr(C)]
pub struct Step {
    /// The tick that is being run.
    pub tick: u64,
    /// An input for each of the config's `players`.
    pub inputs: *const Input,
    /// For each of them, any of `PLUGSYNC_PLAYING`, `PLUGSYNC_JOINED` and `PLUGSYNC_LEFT`.
    pub players: *const u8,
    /// The game's `world_size` bytes, which start as zeros.
    pub world: *mut c_void,
    /// Room for `max_entities`. They come in the order of their ids, and may be left in any.
    pub entities: *mut Entity,
    /// The game's `entity_size` bytes for each of them.
    pub entity_data: *mut c_void,
    /// Room for `max_events` of `event_size` bytes each.
    pub events: *mut c_void,
    /// Raise it to spawn, and lower it to despawn.
    pub entity_count: u32,
    /// How many entities fit. Check it before you spawn.
    pub max_entities: u32,
    /// The id for the next entity. Raise it when you take it.
    pub next_id: u32,
    /// Raise it to emit an event.
    pub event_count: u32,
    /// How many events fit. Check it before you emit.
    pub max_events: u32,
}

/// Advances a world by one tick, and returns 0. Any other result ends the game.
///
/// It is called on the game's own threads, never on two at once, for any tick in any order. So it must depend only on
/// `step`, and must not call plugsync. It is not called after the game has been closed.
pub type StepFn = Option<unsafe extern "C" fn(context: *mut c_void, step: *mut Step) -> i32>;

/// What a game is. A host refuses a player whose config differs in more than the step and its context.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Config {
    /// The game's name. Put a version in it.
    pub name: *const c_char,
    /// The names of the kinds of entity, with commas between them, for the metrics. It may be null.
    pub kinds: *const c_char,
    /// The rules. If it is null, each player moves their own entities with `plugsync_write`.
    pub step: StepFn,
    /// The step's first argument.
    pub context: *mut c_void,
    /// Ticks a second. 0 means 60.
    pub tick_hz: f64,
    /// How many players fit, up to 10,000. Without a step no number is used twice, so a number can be higher than this.
    pub players: u32,
    /// How many entities fit, up to 1,000,000. Without a step, each player can have this many.
    pub max_entities: u32,
    /// The size of the game's own struct for each entity, up to 60,000 bytes.
    pub entity_size: u32,
    /// The size of its struct for what is in no entity, up to 16 MiB.
    pub world_size: u32,
    /// The size of its struct for an event, up to `PLUGSYNC_MAX_EVENT_SIZE`.
    pub event_size: u32,
}

struct Callback {
    step: unsafe extern "C" fn(*mut c_void, *mut Step) -> i32,
    context: *mut c_void,
}

// SAFETY: the documentation of `StepFn` tells the game that its step is called on other threads.
unsafe impl Send for Callback {}

impl Callback {
    fn call(&self, buffers: &mut StepBuffers<'_>) -> Result<(), String> {
        let mut step = Step {
            tick: buffers.tick,
            inputs: buffers.inputs.as_ptr(),
            players: buffers.players.as_ptr(),
            world: buffers.world.as_mut_ptr().cast(),
            entities: buffers.entities.as_mut_ptr(),
            entity_data: buffers.entity_data.as_mut_ptr().cast(),
            events: buffers.events.as_mut_ptr().cast(),
            entity_count: buffers.entity_count as u32,
            max_entities: buffers.entities.len() as u32,
            next_id: buffers.next_id,
            event_count: 0,
            max_events: MAX_EVENTS as u32,
        };
        IS_IN_STEP.set(true);
        // SAFETY: the game keeps its step and context until it is closed, and the arrays have the sizes of its config.
        let result = unsafe { (self.step)(self.context, &raw mut step) };
        IS_IN_STEP.set(false);
        (buffers.entity_count, buffers.event_count) = (step.entity_count as usize, step.event_count as usize);
        buffers.next_id = step.next_id;
        if result == 0 { Ok(()) } else { Err(format!("it returned {result}")) }
    }
}

type Rules = (Definition<World>, StepFailure);

/// The game's shape, and its rules if it has a step.
pub(super) unsafe fn read_config(config: *const Config) -> Result<(Shape, Option<Rules>), String> {
    // SAFETY: the caller vouches for the config, and so for its texts.
    let (config, name, kinds) = unsafe {
        let config = read(config, "config")?;
        (config, required_text(config.name, "name")?, text(config.kinds, "kinds")?)
    };
    let shape = Shape {
        name,
        kinds: kinds
            .iter()
            .flat_map(|it| it.split(','))
            .map(|kind| kind.trim().into())
            .filter(|it: &String| !it.is_empty())
            .collect(),
        players: config.players as usize,
        tick_hz: if config.tick_hz == 0.0 { 60.0 } else { config.tick_hz },
        max_entities: config.max_entities as usize,
        entity_size: config.entity_size as usize,
        world_size: config.world_size as usize,
        event_size: config.event_size as usize,
    };
    shape.check()?;
    let callback = config.step.map(|step| Callback { step, context: config.context });
    let rules =
        callback.map(|callback| definition(shape.clone(), move |buffers| callback.call(buffers))).transpose()?;
    Ok((shape, rules))
}
