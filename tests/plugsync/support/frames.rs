//! A main loop for tests that hold a `Game` handle.

use std::ops::{Deref, DerefMut};
use std::thread::sleep;
use std::time::{Duration, Instant};

use plugsync::live::{Ending, Event, Game};
use plugsync::model::Ticket;
use plugsync::model::{CallError, DVec3, EntityId, Writes};

/// Only a game that is stuck takes this long.
const DEADLINE: Duration = Duration::from_secs(30);

/// A `Game` handle whose actor calls the store `things`, and every event that the handle has returned.
pub struct PlayerHandle {
    game: Game,
    pub events: Vec<Event>,
}

/// Updates each player once a frame until the condition holds.
#[track_caller]
pub fn frames_until<const N: usize>(
    mut players: [&mut PlayerHandle; N],
    mut is_done: impl FnMut(&mut [&mut PlayerHandle; N]) -> bool,
) {
    let began = Instant::now();
    loop {
        for player in &mut players {
            player.events.extend(player.game.update());
        }
        if is_done(&mut players) {
            return;
        }
        assert!(began.elapsed() < DEADLINE, "{:?}", players.map(|player| &player.events));
        sleep(Duration::from_millis(4));
    }
}

impl PlayerHandle {
    pub fn new(game: Game) -> Self {
        Self { game, events: Vec::new() }
    }

    #[track_caller]
    pub fn started(game: Game) -> Self {
        let mut player = Self::new(game);
        frames_until([&mut player], |[player]| !player.events.is_empty());
        assert!(matches!(player.events[0], Event::Started(_)), "{:?}", player.events);
        player
    }

    #[track_caller]
    pub fn await_ending(&mut self) -> Ending {
        frames_until([self], |[player]| matches!(player.events.last(), Some(Event::Ended(_))));
        let Some(Event::Ended(ending)) = self.events.last() else { unreachable!() };
        ending.clone()
    }

    #[track_caller]
    pub fn await_outcome(&mut self, ticket: &Ticket) -> Result<(), CallError> {
        frames_until([self], |_| ticket.outcome().is_some());
        ticket.outcome().unwrap()
    }

    pub fn submit(&mut self, fill: impl FnOnce(&mut Writes)) -> Ticket {
        let mut writes = Writes::new();
        fill(&mut writes);
        self.game.write("things", &mut writes).unwrap()
    }

    pub fn spawn_at(&mut self, x: f64) -> EntityId {
        let mut writes = Writes::new();
        let entity = self.game.spawn(&mut writes).unwrap();
        writes.teleport(entity, DVec3::X * x);
        self.game.write("things", &mut writes).unwrap();
        entity
    }

    pub fn put(&mut self, entity: EntityId, x: f64) -> Ticket {
        self.submit(|writes| writes.move_to(entity, DVec3::X * x, DVec3::ZERO))
    }

    pub fn x_of(&self, entity: EntityId) -> Option<f64> {
        Some(self.game.read("things").unwrap().find(entity)?.position().x)
    }

    pub fn is_stale(&self) -> bool {
        self.game.read("things").unwrap().is_stale()
    }
}

impl Deref for PlayerHandle {
    type Target = Game;

    fn deref(&self) -> &Game {
        &self.game
    }
}

impl DerefMut for PlayerHandle {
    fn deref_mut(&mut self) -> &mut Game {
        &mut self.game
    }
}
