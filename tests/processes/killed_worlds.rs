//! A server that is killed, or whose disk fills up, loses nothing that it has acknowledged.

use std::sync::mpsc::channel;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use plugsync::live::{Event, Game, JoinOptions};
use plugsync::model::{DVec3, EntityId, Outcome, Seed, Ticket};
use plugsync::rand::RngExt;
use plugsync::town::{Fields, Operation};

use crate::support::{Folder, Process};

const MOVED: f64 = 20.0;
const SPEED: f64 = 200.0;
const ITEMS: usize = 6;
const SERVE: &str = "serve town.ron --state world.db";

/// The stock town with its persistence strategy, on one long street in which everything is in reach.
fn folder() -> Folder {
    let ron = include_str!("../../experiments/town/town.ron");
    let (start, end) = (ron.find("bounds:").unwrap(), ron.find("    workspaces:").unwrap());
    let rules = format!(
        "rules: Town(map: \"street.ron\", tick_hz: 200, speed: {SPEED}, reach: 1e9,
         item_types: {{\"coin\": ItemType}}, items: {{\"coin\": {ITEMS}}}))}},"
    );
    let ron = [&ron[..start], &rules, &ron[end..]].concat().replace("interval_ms: 50", "interval_ms: 2");
    let ron = ron
        .replace("ClientPrediction", "NonPredictive")
        .replace("TrophyHunter(game: \"trophy\")", "Merchant")
        .replace("OrbHunter(game: \"orbius\")", "Merchant");
    assert!(ron.contains(&format!("Synchronous(inner: Distance(moved: {MOVED}))")));
    Folder::new().with("town.ron", ron).with("street.ron", format!("Map(cell: 100000, rows: [\"{}\"])", ".".repeat(20)))
}

/// What the server has acknowledged to the players. The first player trades each item in turn for the second player's
/// only item, in a cycle, so who holds what shows how many trades there have been.
#[derive(Debug, Clone, Default)]
struct Acknowledged {
    characters: Vec<EntityId>,
    /// The second player's item.
    single: Option<EntityId>,
    /// The second player's item if the trade that has no verdict yet took effect.
    pending: Option<EntityId>,
    /// Where each character was last seen. `unseen` is how far a character could have moved since.
    places: Vec<f64>,
    unseen: f64,
    trades: usize,
}

struct Traders {
    players: [Game; 2],
    is_over: bool,
    /// When the last verdict came.
    last_verdict: Instant,
    /// Where the characters were last seen.
    places: Vec<f64>,
}

impl Traders {
    fn join(invite: &str, folder: &std::path::Path) -> Self {
        let players = [1, 2].map(|key| {
            let (mut options, street) = (JoinOptions::default(), folder.join("street.ron"));
            options.session.player_key = Some([key; 16]);
            options.session.assets = plugsync::model::Assets::new(move |_| std::fs::read(&street));
            Game::join(invite, options).unwrap()
        });
        let mut traders = Self { players, is_over: false, last_verdict: Instant::now(), places: Vec::new() };
        assert!(traders.until(None, |traders| {
            traders.players.iter().all(|it| it.read("things").is_ok_and(|it| it.len() >= ITEMS))
        }));
        traders
    }

    /// Updates the players until `is_done`, and returns whether that happened before `end` and before the game ended.
    fn until(&mut self, end: Option<Instant>, is_done: impl Fn(&Self) -> bool) -> bool {
        let end = end.unwrap_or_else(|| Instant::now() + Duration::from_secs(60));
        while !is_done(self) && !self.is_over && Instant::now() < end {
            sleep(Duration::from_millis(1));
            let events = Vec::from_iter(self.players.iter_mut().flat_map(Game::update));
            if let Some(characters) = self.characters() {
                self.places = characters.iter().map(|it| it.1).collect();
            }
            self.is_over = events.iter().any(|event| matches!(event, Event::Ended(_)));
        }
        is_done(self)
    }

    fn act(&mut self, player: usize, operation: &Operation, end: Option<Instant>) -> Option<Outcome> {
        let ticket: Ticket<Outcome> = self.players[player].submit("things", operation).ok()?;
        self.until(end, |_| ticket.outcome().is_some());
        let outcome = ticket.outcome()?.ok()?;
        self.last_verdict = Instant::now();
        Some(outcome)
    }

    /// Each item with its holder, in order of id.
    fn items(&self) -> Vec<(EntityId, Option<EntityId>)> {
        let view = self.players[0].read("things").unwrap();
        let fields = Fields::bind(view.schema(), "the test").unwrap();
        let items = view.entities().filter(|it| fields.kind.get(*it) == "coin");
        let mut items = Vec::from_iter(items.map(|it| (it.id(), fields.holder.get(it))));
        items.sort_unstable();
        items
    }

    fn characters(&self) -> Option<Vec<(EntityId, f64)>> {
        let view = self.players[0].read("things").ok()?;
        let own = |player: &Game| {
            view.entities().find(|it| Some(it.id().owner()) == player.player()).map(|it| (it.id(), it.position().x))
        };
        self.players.iter().map(own).collect()
    }

    fn deal(&mut self, known: &mut Acknowledged) {
        for player in [1, 0] {
            self.act(player, &Operation::Enter { name: "A".into() }, None).unwrap();
        }
        for (place, (item, _)) in self.items().into_iter().enumerate() {
            assert!(matches!(
                self.act(usize::from(place == 0), &Operation::PickUp { item }, None),
                Some(Outcome::Won(_))
            ));
        }
        (known.characters, known.places) = self.characters().unwrap().into_iter().unzip();
        known.single = Some(self.items()[0].0);
    }

    fn check(&self, known: &mut Acknowledged) {
        let (items, (characters, places)): (_, (Vec<_>, Vec<_>)) =
            (self.items(), self.characters().unwrap().into_iter().unzip());
        assert_eq!(characters, known.characters, "each player has their avatar back");
        let held_by =
            |player: usize| Vec::from_iter(items.iter().filter(|it| it.1 == Some(characters[player])).map(|it| it.0));
        assert_eq!([held_by(0).len(), held_by(1).len(), items.len()], [ITEMS - 1, 1, ITEMS]);
        let single = Some(held_by(1)[0]);
        assert!(
            single == known.single || single == known.pending,
            "an acknowledged trade is lost: {single:?} {known:?}"
        );
        for (place, seen) in places.iter().zip(&known.places) {
            assert!((seen - MOVED..=seen + known.unseen).contains(place), "{place} {known:?}");
        }
        known.single = single;
        known.pending = None;
    }

    /// Walks east and trades, until `end`.
    fn trade(&mut self, known: &mut Acknowledged, end: Instant) -> Option<()> {
        for player in [0, 1] {
            self.act(player, &Operation::Enter { name: "A".into() }, Some(end))?;
            self.act(player, &Operation::Steer { way: DVec3::X }, Some(end))?;
        }
        let items = Vec::from_iter(self.items().into_iter().map(|(item, _)| item));
        loop {
            let get = known.single?;
            let give = items[(items.iter().position(|item| *item == get)? + 1) % ITEMS];
            assert_eq!(self.act(1, &Operation::Offer { give: get, get: give }, Some(end))?, Outcome::Done);
            known.pending = Some(give);
            assert_eq!(self.act(0, &Operation::Offer { give, get }, Some(end))?, Outcome::Won(0));
            known.single = known.pending.take();
            known.trades += 1;
        }
    }
}

/// Checks the world against what was acknowledged, and trades for `time`. Then kills the server in the middle of the
/// trading.
fn check_trade_and_kill(
    mut server: Process,
    folder: &Folder,
    mut known: Acknowledged,
    time: Duration,
) -> (Process, Acknowledged) {
    let (invite, folder, (report, reported)) = (server.invite(), folder.path(""), channel());
    // Saying goodbye to a dead server takes the players seconds, which the test does not wait for.
    thread::spawn(move || {
        let mut traders = Traders::join(&invite, &folder);
        if known.single.is_none() {
            traders.deal(&mut known)
        } else {
            traders.check(&mut known)
        }
        traders.trade(&mut known, Instant::now() + time);
        if !traders.is_over {
            server.kill();
        }
        known.places.clone_from(&traders.places);
        // On a busy machine, the last verdict may have been in flight for a second.
        known.unseen = SPEED * (traders.last_verdict.elapsed().as_secs_f64() + 1.0);
        report.send((server, known)).unwrap();
    });
    reported.recv().unwrap()
}

#[test]
fn fifty_kills_during_trades_lose_nothing_that_was_acknowledged() {
    let (folder, mut known, mut random, mut first) =
        (folder(), Acknowledged::default(), Seed::new(2009).random(), None);
    for _ in 0..=50 {
        let time = Duration::from_micros(random.random_range(80_000..400_000));
        let (server, learnt) = check_trade_and_kill(folder.start(SERVE), &folder, known, time);
        assert_eq!(server.finish().status, None);
        known = learnt;
        first.get_or_insert(known.places[0]);
    }
    assert!(known.trades > 100 && known.places[0] > first.unwrap() + 20.0 * MOVED, "{known:?}");
}

#[test]
fn a_full_disk_stops_the_server_with_a_reason_and_no_false_acknowledgement() {
    let folder = folder();
    // Past this file size a write fails, as on a full disk. The size is in blocks of 512 bytes or more.
    let limited = folder
        .paste(&format!("sh -c \"trap '' XFSZ; ulimit -f 1000; exec '{}' {SERVE}\"", env!("CARGO_BIN_EXE_plugsync")));
    let (server, known) = check_trade_and_kill(limited, &folder, Acknowledged::default(), Duration::from_secs(60));
    server.finish().failed(1, "cannot save the world to world.db: its disk is full or failing");
    assert!(known.trades > 3, "{known:?}");
    check_trade_and_kill(folder.start(SERVE), &folder, known, Duration::ZERO);
}

#[test]
fn a_second_server_is_refused_and_the_first_saves_all_as_it_stops() {
    let folder = folder();
    let first = folder.start(&format!("{SERVE} --set server.things.persistence=Periodic(every_s:9999)"));
    let mut traders = Traders::join(&first.invite(), &folder.path(""));
    let mut known = Acknowledged::default();
    traders.deal(&mut known);
    folder.run(SERVE).failed(2, "it is in use by another server");
    first.terminate();
    first.finish().succeeded();
    assert!(!folder.path("world.db-wal").exists());
    check_trade_and_kill(folder.start(SERVE), &folder, known, Duration::ZERO);
}
