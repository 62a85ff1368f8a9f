//! The functions of a game.

use std::ffi::{c_char, c_void};

use plugsync::game::Role;
use plugsync::prelude::Game;

use super::config::{Config, read_config};
use super::errors::{Outcome, guard};
use super::pointers::{Output, read, required_text, slice, text};
use crate::game::{Connection, OpenGame};
use crate::handles::Handles;
use crate::world::copy_padded;
use crate::{Entity, Input, PLUGSYNC_MAX_EVENT_SIZE};

pub(super) static GAMES: Handles<OpenGame> = Handles::new("game");

/// The world to draw: blended between ticks, and smoothed if the module does that.
pub const PLUGSYNC_SHOWN: u32 = 0;
/// The newest tick that this game has run.
pub const PLUGSYNC_PREDICTED: u32 = 1;
/// The newest world from the server.
pub const PLUGSYNC_CONFIRMED: u32 = 2;
/// In place of a player's number: the server, or no player.
pub const PLUGSYNC_SERVER: i32 = -1;
/// As a message's recipient: the server and every player, the sender too.
pub const PLUGSYNC_EVERYONE: i32 = -2;

/// A game's handle. It is never 0.
pub type GameHandle = u64;

/// How to host or join. All zeros are the defaults, by which only this machine can join.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Options {
    /// The host's module, with any attributes. Null means `Smoothed(inner: Rollback)`, or `Interpolation` without a step.
    pub module: *const c_char,
    /// Where the host listens, such as `0.0.0.0:7777`. Null means loopback, at a free port.
    pub listen: *const c_char,
    /// The `host` or `host:port` for the invite, if players reach this machine at another address.
    pub public_address: *const c_char,
    /// A network to emulate, such as `4g`.
    pub network: *const c_char,
    /// A secret by which the host knows a player who drops and joins again. All zeros means a new one.
    pub player_key: [u8; 16],
    /// If not 0, the host takes no player's place.
    pub is_dedicated: u32,
}

/// What has happened.
#[repr(u32)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EventKind {
    /// No event is waiting.
    None,
    /// This game's `player` is in.
    Started,
    /// A `player` is in the shown world. This and the next four need a step.
    Joined,
    /// A `player` has left for good.
    Left,
    /// The shown world has reached an event of the step. This comes once for each `id`, so play its sound now.
    Predicted,
    /// The server agrees that the event has happened.
    Confirmed,
    /// The event has not happened after all.
    Cancelled,
    /// A message has come from a `player`, or from `PLUGSYNC_SERVER`.
    Message,
    /// The game is over here, or could not be joined. The data is the reason, as text with no zero at its end.
    Ended,
}

/// An event, but for its data.
#[repr(C)]
#[derive(Debug, Clone, Copy)]
pub struct EventHeader {
    /// What has happened.
    pub kind: EventKind,
    /// To whom, or from whom.
    pub player: i32,
    /// The same for a predicted event and its verdict.
    pub id: u64,
    /// The size of its data.
    pub size: usize,
}

/// How a game is doing, as of its last update. A figure that is not known yet is 0.
#[repr(C)]
#[derive(Debug, Clone, Copy)]
pub struct Status {
    /// The tick of the shown world.
    pub tick: u64,
    /// The tick of the confirmed world.
    pub confirmed_tick: u64,
    /// This game's player, or `PLUGSYNC_SERVER` if it has none.
    pub player: i32,
    /// A player whom the game has been waiting for, or `PLUGSYNC_SERVER` if there is none.
    pub waiting_for: i32,
    /// The median round trip. At a server, this and the rest are the worst player's.
    pub round_trip_ms: f32,
    /// The spread of the round trips.
    pub jitter_ms: f32,
    /// How long nothing has got through, if that is longer than usual.
    pub silence_ms: f32,
    /// The share of datagrams that are lost.
    pub loss: f32,
}

/// Returns the options, and whether the host is dedicated.
unsafe fn read_options(given: *const Options) -> Result<(plugsync::prelude::Options, bool), String> {
    let mut options = plugsync::prelude::Options::default();
    if given.is_null() {
        return Ok((options, false));
    }
    // SAFETY: the caller vouches for the options, and so for their texts.
    let (given, listen) = unsafe {
        let given = read(given, "options")?;
        options.module = text(given.module, "module")?;
        options.public_address = text(given.public_address, "public_address")?;
        options.network = text(given.network, "network")?;
        (given, text(given.listen, "listen")?)
    };
    if let Some(listen) = listen {
        options.listen =
            listen.parse().map_err(|_| format!("cannot listen on `{listen}`; write it as in `0.0.0.0:7777`"))?;
    }
    options.player_key = Some(given.player_key).filter(|key| *key != [0; 16]);
    Ok((options, given.is_dedicated != 0))
}

unsafe fn open(
    config: *const Config,
    options: *const Options,
    invite: Option<&str>,
    game: *mut GameHandle,
) -> Result<(), String> {
    // SAFETY: the caller vouches for the three pointers.
    let ((shape, rules), (mut options, is_dedicated), mut out) =
        unsafe { (read_config(config)?, read_options(options)?, Output::new(game, 1, "game")?) };
    options.limits.players = shape.players;
    options.limits.entities = options.limits.entities.max(shape.max_entities);
    let role = invite.map_or(if is_dedicated { Role::Dedicated } else { Role::Host }, Role::Join);
    let connection = match rules {
        Some((rules, failure)) => {
            Game::start(&rules, role, options).map(|game| Connection::Stepped(Box::new(game), failure))
        }
        None => Connection::without_step(role, options),
    };
    out.set(GAMES.add(OpenGame::new(shape, connection.map_err(|error| error.to_string())?)))
}

/// Hosts a game over QUIC. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn plugsync_host(
    config: *const Config,
    options: *const Options,
    game: *mut GameHandle,
) -> Outcome {
    // SAFETY: the header's contract covers the pointers.
    guard(|| unsafe { open(config, options, None, game) })
}

/// Starts to join a game. An event, `STARTED` or `ENDED`, tells how it went. `options` may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn plugsync_join(
    config: *const Config,
    options: *const Options,
    invite: *const c_char,
    game: *mut GameHandle,
) -> Outcome {
    // SAFETY: the header's contract covers the pointers.
    guard(|| unsafe { open(config, options, Some(&required_text(invite, "invite")?), game) })
}

/// Says goodbye, which takes up to 3 s, and frees the game. Close every game before the library is unloaded.
#[unsafe(no_mangle)]
pub extern "C" fn plugsync_close(game: GameHandle) -> Outcome {
    guard(|| match GAMES.with(game, |game| Ok(game.is_lent))? {
        true => Err("this game belongs to a test net; close that".into()),
        false => GAMES.remove(game).map(drop),
    })
}

/// Gets all that another player needs to join, as text. 512 bytes are enough.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn plugsync_invite(game: GameHandle, invite: *mut c_char, capacity: usize) -> Outcome {
    guard(|| {
        // SAFETY: the header's contract covers the pointer.
        let mut out = unsafe { Output::new(invite.cast::<u8>(), capacity, "invite") }?;
        GAMES.with(game, |game| out.write(0, &[game.invite().as_bytes(), &[0]].concat()))
    })
}

/// Sets this player's input, which holds until the next call. Call it at any rate.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn plugsync_set_input(game: GameHandle, input: *const Input) -> Outcome {
    // SAFETY: the header's contract covers the pointer.
    guard(|| GAMES.with(game, |game| game.set_input(unsafe { read(input, "input") }?)))
}

/// Sends the input, and brings the worlds up to date. Call it in each frame, and then take all its events.
#[unsafe(no_mangle)]
pub extern "C" fn plugsync_update(game: GameHandle) -> Outcome {
    guard(|| {
        GAMES.with(game, |game| {
            game.update();
            Ok(())
        })
    })
}

/// Takes the oldest event, and its data. If `data` is too short, the event stays.
///
/// Of the events that earlier updates found, only the newest 16,384 wait.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn plugsync_next_event(
    game: GameHandle,
    event: *mut EventHeader,
    data: *mut c_void,
    capacity: usize,
) -> Outcome {
    guard(|| {
        // SAFETY: the header's contract covers the pointers.
        let (mut header_out, mut data_out) =
            unsafe { (Output::new(event, 1, "event")?, Output::new(data.cast(), capacity, "data")?) };
        GAMES.with(game, |game| {
            let Some((header, bytes)) = game.events.front() else {
                return header_out.set(EventHeader { kind: EventKind::None, player: PLUGSYNC_SERVER, id: 0, size: 0 });
            };
            // Only a reason for an ending can be longer.
            let bytes = &bytes[..bytes.len().min(PLUGSYNC_MAX_EVENT_SIZE)];
            data_out.write(0, bytes)?;
            header_out.set(EventHeader { size: bytes.len(), ..*header })?;
            game.events.pop_front();
            Ok(())
        })
    })
}

/// Copies all entities of `PLUGSYNC_SHOWN`, `PLUGSYNC_PREDICTED` or `PLUGSYNC_CONFIRMED`, and their data.
///
/// `capacity` counts entities, and `data_size` bytes. `data` may be null, to leave it out. `count` is set even if a
/// buffer is too short.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn plugsync_read(
    game: GameHandle,
    world: u32,
    entities: *mut Entity,
    capacity: usize,
    data: *mut c_void,
    data_size: usize,
    count: *mut usize,
) -> Outcome {
    guard(|| {
        // SAFETY: the header's contract covers the pointers.
        let (mut entities_out, mut data_out, mut count_out) = unsafe {
            let data = (!data.is_null()).then(|| Output::new(data.cast(), data_size, "data")).transpose()?;
            (Output::new(entities, capacity, "entities")?, data, Output::new(count, 1, "count")?)
        };
        GAMES.with(game, |game| {
            let mut padded = vec![0; game.shape.entity_size];
            let found = game.entities(world)?;
            count_out.set(found.len())?;
            entities_out.reserve(found.len())?;
            data_out.iter().try_for_each(|out| out.reserve(found.len() * padded.len()))?;
            found.into_iter().enumerate().try_for_each(|(index, (entity, bytes))| {
                copy_padded(&mut padded, bytes);
                data_out.iter_mut().try_for_each(|out| out.write(index * padded.len(), &padded))?;
                entities_out.write(index, &[entity])
            })
        })
    })
}

/// Copies the `world_size` bytes of one of those three worlds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn plugsync_read_world(game: GameHandle, world: u32, data: *mut c_void, size: usize) -> Outcome {
    guard(|| {
        // SAFETY: the header's contract covers the pointer.
        let mut out = unsafe { Output::new(data.cast(), size, "data") }?;
        GAMES.with(game, |game| {
            let mut padded = vec![0; game.shape.world_size];
            copy_padded(&mut padded, game.world_data(world)?);
            out.write(0, &padded)
        })
    })
}

/// In a game without a step, sets all of this player's entities. New ids are spawned, and missing ones despawned.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn plugsync_write(
    game: GameHandle,
    entities: *const Entity,
    count: usize,
    data: *const c_void,
    data_size: usize,
) -> Outcome {
    guard(|| {
        GAMES.with(game, |game| {
            if count > game.shape.max_entities {
                return Err(format!(
                    "`count` is {count}, and the config's `max_entities` only {}",
                    game.shape.max_entities
                ));
            }
            let needed = count * game.shape.entity_size;
            if data_size < needed {
                return Err(format!("`data` has {data_size} bytes, and {count} entities need {needed}"));
            }
            // SAFETY: the header's contract covers the pointers, and no more is read than their stated sizes.
            let (entities, data) =
                unsafe { (slice(entities, count, "entities")?, slice(data.cast(), needed, "data")?) };
            game.write(entities, data)
        })
    })
}

/// Sends up to 4,000 bytes to a player, `PLUGSYNC_SERVER` or `PLUGSYNC_EVERYONE`. Unless `is_reliable`, they may be lost.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn plugsync_send(
    game: GameHandle,
    to: i32,
    message: *const c_void,
    size: usize,
    is_reliable: u32,
) -> Outcome {
    guard(|| {
        if size > PLUGSYNC_MAX_EVENT_SIZE {
            return Err(format!("a message of {size} bytes is too long; split it"));
        }
        // SAFETY: the header's contract covers the pointer.
        let message = unsafe { slice(message.cast(), size, "message") }?;
        GAMES.with(game, |game| game.send(to, message, is_reliable != 0))
    })
}

/// Gets this game's player, its ticks, and the figures of its link.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn plugsync_status(game: GameHandle, status: *mut Status) -> Outcome {
    // SAFETY: the header's contract covers the pointer.
    guard(|| GAMES.with(game, |game| unsafe { Output::new(status, 1, "status") }?.set(game.status())))
}

/// At the host of a game with a step, changes every player to another module.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn plugsync_set_module(game: GameHandle, module: *const c_char) -> Outcome {
    guard(|| {
        // SAFETY: the header's contract covers the pointer.
        let module = unsafe { required_text(module, "module") }?;
        GAMES.with(game, |game| game.stepped()?.set_module(&module).map_err(|error| error.to_string()))
    })
}
