//! Players of `market.ron` who would notice the loss of any trade that was acknowledged.
//!
//! Each is dealt one item, and swaps it at the market for the next of a cycle of items that only they use. So the item
//! that a player holds shows how many of their trades there have been.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle, sleep};
use std::time::{Duration, Instant};

use plugsync::live::{Event, Game, JoinOptions};
use plugsync::model::{CallError, EntityId, FieldId, Outcome, Value};
use serde::Serialize;

use super::wait_until;

pub const MARKET: &str = include_str!("../../../experiments/trade/market.ron");
pub const ITEMS: i64 = 240;
pub const PLAYERS: u8 = 6;
const ANSWER_WITHIN: Duration = Duration::from_secs(2);

#[derive(Serialize)]
enum Operation {
    Enter,
    Swap { own: EntityId, give: i64, other: EntityId, get: i64 },
}

/// All players, as threads.
pub struct Traders {
    shared: Arc<Shared>,
    threads: Vec<JoinHandle<()>>,
}

#[derive(Default)]
struct Shared {
    invites: Mutex<Vec<String>>,
    trades: [AtomicUsize; PLAYERS as usize],
    must_stop: AtomicBool,
}

impl Traders {
    /// Starts the players. Whenever one has no connection, it tries the `invites` in turn.
    pub fn start(invites: Vec<String>) -> Self {
        let shared = Arc::new(Shared { invites: Mutex::new(invites), ..Shared::default() });
        let start = |number: u8| {
            let shared = Arc::clone(&shared);
            thread::spawn(move || {
                let count = |is_trade, _: &str, _| {
                    _ = shared.trades[usize::from(number)].fetch_add(usize::from(is_trade), Relaxed)
                };
                let must_stop = || shared.must_stop.load(Relaxed);
                Trader::new(number, None, &count, &must_stop).run(|| shared.invites.lock().unwrap().clone());
            })
        };
        Self { threads: (0..PLAYERS).map(start).collect(), shared }
    }

    pub fn set_invites(&self, invites: Vec<String>) {
        *self.shared.invites.lock().unwrap() = invites;
    }

    /// How many trades have been acknowledged to each player.
    pub fn trades(&self) -> [usize; PLAYERS as usize] {
        self.shared.trades.each_ref().map(|count| count.load(Relaxed))
    }

    /// Waits until every player has made a trade that began after this call.
    #[track_caller]
    pub fn wait_for_trades(&self) {
        let before = self.trades();
        wait_until("every player trades", || {
            assert!(self.threads.iter().all(|thread| !thread.is_finished()), "a player has found a fault");
            self.trades().iter().zip(before).all(|(now, before)| *now > before + 1)
        });
    }
}

impl Drop for Traders {
    fn drop(&mut self) {
        self.shared.must_stop.store(true, Relaxed);
        let failures = self.threads.drain(..).filter_map(|thread| thread.join().err()).count();
        assert!(failures == 0 || thread::panicking(), "a player has found a fault");
    }
}

pub struct Trader<'a> {
    number: u8,
    /// The player's stall, and its item after the last trade that was acknowledged.
    held: Option<(String, i64)>,
    /// Is told the stall and its item, and whether they follow a trade or have been found on joining.
    report: &'a dyn Fn(bool, &str, i64),
    must_stop: &'a dyn Fn() -> bool,
}

impl<'a> Trader<'a> {
    pub fn new(
        number: u8,
        held: Option<(String, i64)>,
        report: &'a dyn Fn(bool, &str, i64),
        must_stop: &'a dyn Fn() -> bool,
    ) -> Self {
        Self { number, held, report, must_stop }
    }

    pub fn run(&mut self, invites: impl Fn() -> Vec<String>) {
        // Dropping a game waits for its goodbye, which takes seconds if the other end is dead.
        let mut games = Vec::new();
        while !(self.must_stop)() {
            let invites = invites();
            let mut options = JoinOptions::default();
            options.session.player_key = Some([self.number; 16]);
            let mut game =
                Game::join(&invites[(usize::from(self.number) + games.len()) % invites.len()], options).unwrap();
            self.play(&mut game);
            games.push(game);
            sleep(Duration::from_millis(100));
        }
    }

    /// Returns when the connection ends, or when a trade is interrupted: a new visit shows what became of it.
    fn play(&mut self, game: &mut Game) -> Option<()> {
        let dialled = Instant::now();
        self.until(game, |game| (game.player().is_some() || dialled.elapsed() > ANSWER_WITHIN).then_some(()))?;
        let player = game.player()?;
        let stall = |game: &Game, is_market: bool| {
            let view = game.read("stalls").ok()?;
            let stall = view
                .entities()
                .find(|it| if is_market { it.id().owner().index == 0 } else { it.id().is_of(player) })?;
            Some((stall.id(), stall.list(FieldId(0)).first().cloned()))
        };
        self.until(game, |game| game.read("stalls").ok().map(drop))?;
        if self.held.is_none() {
            let ticket = game.submit("stalls", &Operation::Enter).ok()?;
            // It is refused if an earlier visit has got this far.
            self.until(game, |_| ticket.outcome().map(|verdict| matches!(verdict, Ok(_) | Err(CallError::Refused))))?
                .then_some(())?;
        }
        let (own, Some(Value::Int(mut item))) = self.until(game, |game| stall(game, false))? else { panic!("no item") };
        // Under interest management, a player sees the market only once it has a stall.
        let (market, _) = self.until(game, |game| stall(game, true))?;
        let (name, next) = (own.to_string(), |item| (item + i64::from(PLAYERS)) % ITEMS);
        if let Some((stall, held)) = &self.held {
            assert_eq!(&name, stall, "a player has another stall");
            // The trade that had no verdict may have taken effect.
            assert!(item == *held || item == next(*held), "{item}, after {held} was acknowledged");
        }
        (self.report)(false, &name, item);
        loop {
            let get = next(item);
            self.held = Some((name.clone(), item));
            let ticket = game.submit("stalls", &Operation::Swap { own, give: item, other: market, get }).ok()?;
            match self.until(game, |_| ticket.outcome())? {
                Ok(outcome) => assert_eq!(outcome, Outcome::Won(get as u32), "the world has lost a trade"),
                Err(CallError::TooFast) => continue,
                Err(_) => return None,
            }
            item = get;
            (self.report)(true, &name, item);
        }
    }

    fn until<T>(&self, game: &mut Game, look: impl Fn(&Game) -> Option<T>) -> Option<T> {
        loop {
            sleep(Duration::from_millis(10));
            let has_ended = game.update().iter().any(|event| matches!(event, Event::Ended(_)));
            if has_ended || (self.must_stop)() {
                return None;
            } else if let Some(found) = look(game) {
                return Some(found);
            }
        }
    }
}
