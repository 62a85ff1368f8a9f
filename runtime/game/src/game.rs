//! The handle of a simulation.

mod roster;
mod start;

use std::mem;
use std::sync::{Arc, OnceLock};

use plugsync_runtime::{Delivery, Ending, MessageError, Notice, Recipient, Secret};
use plugsync_simulation::{EventId, EventStatus, EventTracker, SimulationLogic, WorldRows, WorldTypes};
use plugsync_simulation::{State, latch_bytes, to_bytes};
use plugsync_workspace_model::{Tick, Time, View, WorkspaceId};

use crate::client::Client;
use crate::participant::{Worlds, simulation_of};
use crate::{Backend, Error, Link, Message, To, message};
use roster::Roster;
pub use start::Role;

/// Something that has happened since the last frame. `E` is the simulation's own event.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event<E> {
    /// This game's player is in the world, with this number.
    Started(usize),
    /// A player is in the shown world. Those who were there first are reported too, and so is this game's own.
    Joined(usize),
    /// A player has left for good.
    Left(usize),
    /// The shown world has reached an event. This comes once for each, so play its sound now.
    Predicted(EventId, E),
    /// The server agrees that a predicted event has happened.
    Confirmed(EventId, E),
    /// A predicted event has not happened after all.
    Cancelled(EventId, E),
    /// A message has arrived.
    Message(Message),
    /// The game is over here, or could not be joined. No event follows.
    Ended(Ending),
}

/// One process's part in a networked [`Simulation`](plugsync_simulation::Simulation). No method waits for the network.
///
/// In each frame, call [`set_input`](Self::set_input) and [`update`](Self::update), and draw [`shown`](Self::shown).
/// Dropping the game says goodbye, which takes up to 3 s.
pub struct Game<S: WorldTypes> {
    client: Client,
    /// The inputs since the last frame: all of them latched, and the newest.
    inputs: Vec<Vec<u8>>,
    shown: S,
    latest: Option<LatestWorlds<S>>,
    events: EventTracker,
    roster: Roster,
    link: Link,
    is_dedicated: bool,
    /// Events that the next [`update`](Self::update) returns first.
    held_events: Vec<Event<S::Event>>,
    updates: u64,
}

/// The predicted and the confirmed world of the last frame, each decoded when it is first asked for.
struct LatestWorlds<S> {
    logic: Arc<SimulationLogic>,
    shown_tick: Tick,
    predicted: (View, OnceLock<Option<S>>),
    confirmed: (View, OnceLock<Option<S>>),
}

impl<S: WorldTypes> Game<S> {
    /// A game with no connection, as before a player chooses one. It shows the `Default` world, and has no events.
    pub fn offline() -> Self {
        Self::new(Client::offline(), false)
    }

    #[doc(hidden)]
    pub fn on_backend(backend: Box<dyn Backend>, is_dedicated: bool) -> Self {
        Self::new(Client::of(backend, Secret::default()), is_dedicated)
    }

    fn new(client: Client, is_dedicated: bool) -> Self {
        Self {
            client,
            inputs: Vec::new(),
            shown: S::default(),
            latest: None,
            events: EventTracker::default(),
            roster: Roster::default(),
            link: Link::default(),
            is_dedicated,
            held_events: Vec::new(),
            updates: 0,
        }
    }

    /// All that another player needs to [`join`](Self::join) over QUIC. It is empty on other transports.
    pub fn invite(&self) -> &str {
        self.client.invite.as_deref().unwrap_or_default()
    }

    /// The secret that another player needs to [`join_on`](Self::join_on) a transport.
    pub fn secret(&self) -> Secret {
        self.client.secret
    }

    /// Sets this player's input, which holds until the next call. Call it at any rate.
    ///
    /// Each tick takes the newest input, except that a `true` or a `Some` of any frame in the tick is kept. An input with
    /// a NaN or an infinity is ignored.
    pub fn set_input(&mut self, input: S::Input) {
        let input = to_bytes(&input);
        let latched = self.inputs.first().map(|earlier| latch_bytes::<S::Input>(earlier, &input));
        self.inputs = latched.into_iter().chain([input]).collect();
    }

    /// Sends the input, brings the worlds up to date, and returns what has happened.
    pub fn update(&mut self) -> Vec<Event<S::Event>> {
        self.updates += 1;
        let frame = self.client.frame(mem::take(&mut self.inputs), Vec::new());
        let mut events = mem::take(&mut self.held_events);
        if let Some((seat, worlds)) = frame.seat.zip(frame.worlds) {
            let logic = simulation_of(worlds.shown.schema()).filter(|logic| logic.is_of::<S>());
            let Some(logic) = logic else {
                self.client.end();
                events.push(Event::Ended(Ending::Refused("the server runs another game".into())));
                return events;
            };
            self.show(seat, logic, worlds, &mut events);
        }
        let waiting_for = frame.awaited.iter().filter_map(|player| self.roster.number_of(*player)).collect();
        self.link = Link { waiting_for, ..frame.link };
        let (now, mut ending) = (frame.seat.map_or(Time::ZERO, |(_, now)| now), None);
        for notice in frame.notices {
            match notice {
                Notice::Message { from, bytes, .. } => self.roster.hold(from, bytes, now),
                Notice::Ended(why) => ending = Some(why),
                _ => {}
            }
        }
        self.roster.release_messages(now, frame.server, &mut events);
        events.extend(ending.map(Event::Ended));
        events
    }

    fn show(
        &mut self,
        (own, now): (WorkspaceId, Time),
        logic: Arc<SimulationLogic>,
        worlds: Worlds,
        events: &mut Vec<Event<S::Event>>,
    ) {
        let [shown, confirmed] =
            [&worlds.shown, &worlds.confirmed].map(|it| WorldRows::of(logic.columns(), it.entities()));
        let Some((world, is_complete)) = shown.decode() else { return };
        self.shown = world;
        self.roster.update(own, (&shown, &confirmed), (now, is_complete), events);
        if self.is_dedicated || self.roster.own().is_some() {
            self.events.update((&shown, &confirmed), logic.period(), |status, id, event| {
                events.push(match status {
                    EventStatus::Predicted => Event::Predicted(id, event),
                    EventStatus::Confirmed => Event::Confirmed(id, event),
                    EventStatus::Cancelled => Event::Cancelled(id, event),
                });
            });
        }
        let shown_tick = shown.tick();
        let (predicted, confirmed) = ((worlds.predicted, OnceLock::new()), (worlds.confirmed, OnceLock::new()));
        self.latest = Some(LatestWorlds { logic, shown_tick, predicted, confirmed });
    }

    /// This game's player. `None` until [`Event::Started`], and at a dedicated server.
    pub fn player(&self) -> Option<usize> {
        self.roster.own()
    }

    /// The players who are in the shown world.
    pub fn players(&self) -> impl Iterator<Item = usize> {
        self.roster.present()
    }

    /// The world to draw: blended between ticks, and smoothed if the module does that.
    ///
    /// Until a world has arrived, this is the `Default`. It has this game's player once [`player`](Self::player) is known.
    pub fn shown(&self) -> &S {
        &self.shown
    }

    /// The world at the newest tick that this game has run. Under a module that predicts nothing, it is the confirmed one.
    pub fn predicted(&self) -> &S {
        self.decoded(|latest| &latest.predicted)
    }

    /// The newest world that this game has from the server. No rollback changes it.
    pub fn confirmed(&self) -> &S {
        self.decoded(|latest| &latest.confirmed)
    }

    fn decoded<'a>(&'a self, which: impl FnOnce(&'a LatestWorlds<S>) -> &'a (View, OnceLock<Option<S>>)) -> &'a S {
        let Some(latest) = &self.latest else { return &self.shown };
        let (view, decoded) = which(latest);
        let decode = || Some(WorldRows::of(latest.logic.columns(), view.entities()).decode()?.0);
        decoded.get_or_init(decode).as_ref().unwrap_or(&self.shown)
    }

    /// The tick of the shown world.
    pub fn tick(&self) -> Tick {
        self.latest.as_ref().map_or(0, |latest| latest.shown_tick)
    }

    /// The tick of the confirmed world.
    pub fn confirmed_tick(&self) -> Tick {
        self.latest.as_ref().map_or(0, |it| WorldRows::of(it.logic.columns(), it.confirmed.0.entities()).tick())
    }

    /// The round trip, the loss, and whom the game is waiting for.
    pub fn link(&self) -> &Link {
        &self.link
    }

    /// Sends a message, which arrives once, and after this game's earlier reliable messages.
    pub fn send(&mut self, to: To, message: &impl State) -> Result<(), MessageError> {
        self.send_as(to, Delivery::Reliable, message)
    }

    /// Sends a message that may be lost, late or repeated.
    pub fn send_unreliably(&mut self, to: To, message: &impl State) -> Result<(), MessageError> {
        self.send_as(to, Delivery::Datagram, message)
    }

    fn send_as(&mut self, to: To, delivery: Delivery, message: &impl State) -> Result<(), MessageError> {
        if !self.is_dedicated && self.player().is_none() {
            return Err(MessageError::NotRunning);
        }
        let to = match to {
            To::Server => Recipient::Server,
            To::Player(player) => {
                Recipient::Player(self.roster.workspace_of(player).ok_or(MessageError::NoSuchPlayer)?)
            }
            To::Everyone => Recipient::Everyone,
        };
        self.client.send(to, delivery, message::encode(message))
    }

    /// At the host, changes every player to another module, given in RON, while the game runs. The attributes stay as they are.
    pub fn set_module(&mut self, module: &str) -> Result<(), Error> {
        self.client.set_module(module)
    }

    /// Runs a frame for a test's loop that has run none since [`updates`](Self::updates) were counted.
    #[doc(hidden)]
    pub fn update_unless_updated(&mut self, updates: u64, holds_events: bool) {
        let events = if self.updates == updates { self.update() } else { Vec::new() };
        if holds_events {
            self.held_events = events;
        }
    }

    #[doc(hidden)]
    pub fn updates(&self) -> u64 {
        self.updates
    }
}
