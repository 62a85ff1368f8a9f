//! Runs a game's own loop, for a server and several players, in virtual time on an emulated network.

mod metrics;
mod trial_thread;

use std::sync::Arc;

use plugsync_game::{Error, Game, Options};
use plugsync_links::load_network;
use plugsync_refinery::Plan;
use plugsync_simulation::{Definition, Simulation, WorldTypes};
use plugsync_workspace_model::files::read_file;
use plugsync_workspace_model::{Assets, Problem, Seed, Time};

pub use metrics::{KindMetrics, Metrics};
use trial_thread::{TrialSettings, TrialThread};

/// How long a player may take to get into the game.
const JOIN_TIMEOUT: Time = Time::from_secs(60.0);

/// A dedicated server and its players on an emulated network, for tests. A seed fixes everything.
///
/// It runs the code that a live game does, but for the transport. Its methods panic if the game cannot go on, as when
/// the copies diverge, so that the test fails with the reason.
pub struct TestNet<S: WorldTypes> {
    settings: TrialSettings,
    first_players: usize,
    running: Option<Running<S>>,
}

struct Running<S: WorldTypes> {
    server: Game<S>,
    /// Each client's game, in the order of joining. `None` while it is gone.
    clients: Vec<Option<Game<S>>>,
    /// The number that each client's player last had.
    numbers: Vec<Option<usize>>,
    trial: TrialThread,
    now: Time,
}

#[expect(clippy::panic, reason = "a test kit reports by failing the test")]
#[track_caller]
fn fail(why: impl std::fmt::Display) -> ! {
    panic!("{why}")
}

/// A closure would hide the caller's location from the panic.
#[track_caller]
fn or_fail<T>(result: Result<T, impl std::fmt::Display>) -> T {
    match result {
        Ok(value) => value,
        Err(why) => fail(why),
    }
}

impl<S: Simulation> TestNet<S> {
    /// `network` is a preset's name, such as `4g`, or RON. `module` is as in [`Options::module`](field@Options::module).
    #[track_caller]
    pub fn new(players: usize, network: &str, module: &str) -> Self {
        or_fail(Self::of(&Definition::of_simulation(), players, network, module))
    }
}

impl<S: WorldTypes> TestNet<S> {
    /// Like [`new`](Self::new), for any definition's game.
    pub fn of(definition: &Definition<S>, players: usize, network: &str, module: &str) -> Result<Self, Error> {
        let game = definition.erased();
        if !(1..=game.players()).contains(&players) {
            let message = format!("the game has room for 1 to {} players, and not for {players}", game.players());
            return Err(Problem::new(message, "change one of the two").into());
        }
        let architecture = Options::default().module(module).architecture_of_game(game, players);
        let plan = Plan::from_ron("the architecture", &architecture, &mut game.provide(Assets::new(read_file)))?;
        let settings = TrialSettings {
            plan: Arc::new(plan),
            network: load_network(network)?,
            seed: Seed::new(1),
            frame: Time::from_secs(1.0 / 60.0),
            warp_threshold: 5.0,
        };
        Ok(Self { settings, first_players: players, running: None })
    }

    /// The virtual time from one frame to the next.
    pub fn frame_period(&self) -> Time {
        self.settings.frame
    }

    /// Sets how often each game's loop runs. The default is 60 times a second.
    #[must_use]
    pub fn frame_hz(mut self, frame_hz: f64) -> Self {
        self.settings.frame = Time::from_secs(1.0 / frame_hz.clamp(1.0, 10_000.0));
        self
    }

    /// Sets the seed of the network. The default is 1.
    #[must_use]
    pub fn seed(mut self, seed: u64) -> Self {
        self.settings.seed = Seed::new(seed);
        self
    }

    /// Sets how far a step must be off, in the game's own units, to count as a jump. The default is 5.
    #[must_use]
    pub fn warp_threshold(mut self, distance: f64) -> Self {
        self.settings.warp_threshold = distance;
        self
    }

    /// The first players join before anything else happens, and nothing is measured until they are in.
    fn running(&mut self) -> &mut Running<S> {
        let (settings, players) = (&self.settings, self.first_players);
        self.running.get_or_insert_with(|| {
            let trial = TrialThread::start(settings.clone());
            let server = Game::on_backend(trial.backend(None), true);
            let clients =
                (0..players).map(|client| Some(Game::on_backend(trial.backend(Some(client)), false))).collect();
            let mut running = Running { server, clients, numbers: vec![None; players], trial, now: Time::ZERO };
            while running.numbers.contains(&None) {
                if running.now > JOIN_TIMEOUT {
                    fail("a player is not in the game after a minute; is the network too slow for its world?");
                }
                running.frame(settings.frame, None);
            }
            running.trial.reset_metrics();
            running
        })
    }

    /// Runs for some seconds. In each frame, `frame` is called with the number and the game of each player who is in.
    ///
    /// If it does not call [`Game::update`], that is done after it.
    pub fn run(&mut self, seconds: f64, frame: impl FnMut(usize, &mut Game<S>)) {
        self.run_with_server(seconds, |_| {}, frame);
    }

    /// Like [`run`](Self::run), with a loop for the server too.
    pub fn run_with_server(
        &mut self,
        seconds: f64,
        mut server_frame: impl FnMut(&mut Game<S>),
        mut player_frame: impl FnMut(usize, &mut Game<S>),
    ) {
        let period = self.settings.frame;
        let running = self.running();
        let end = running.now + Time::from_secs(seconds);
        while running.now < end {
            running.frame(period, Some((&mut server_frame, &mut player_frame)));
        }
    }

    /// The server's game.
    pub fn server(&mut self) -> &mut Game<S> {
        &mut self.running().server
    }

    /// The game of a player who is in.
    #[track_caller]
    pub fn game(&mut self, player: usize) -> &mut Game<S> {
        let mut games = self.running().clients.iter_mut().flatten();
        or_fail(games.find(|game| game.player() == Some(player)).ok_or_else(|| format!("player {player} is not in")))
    }

    /// Has one more player start to join.
    pub fn join(&mut self) {
        let running = self.running();
        running.trial.join(running.clients.len());
        running.clients.push(Some(Game::on_backend(running.trial.backend(Some(running.clients.len())), false)));
        running.numbers.push(None);
    }

    /// Has a player say goodbye and leave.
    #[track_caller]
    pub fn leave(&mut self, player: usize) {
        let (client, running) = self.running().remove(player);
        running.trial.leave(client);
    }

    /// Kills a player's process. The server notices at its time-out.
    #[track_caller]
    pub fn crash(&mut self, player: usize) {
        let (client, running) = self.running().remove(player);
        running.trial.crash(client);
    }

    /// Has a player who has crashed start to join again, with the same key.
    #[track_caller]
    pub fn rejoin(&mut self, player: usize) {
        let (client, running) = self.running().remove(player);
        running.trial.rejoin(client);
        running.clients[client] = Some(Game::on_backend(running.trial.backend(Some(client)), false));
    }

    /// Changes the network for what is sent from now on.
    #[track_caller]
    pub fn set_network(&mut self, network: &str) {
        let network = or_fail(load_network(network));
        self.running().trial.set_network(network);
    }

    /// What the players have seen, since they were all in or since [`reset_metrics`](Self::reset_metrics).
    pub fn metrics(&mut self) -> Metrics {
        let running = self.running();
        running.trial.metrics()
    }

    /// Forgets what has been measured so far, as after a warm-up.
    pub fn reset_metrics(&mut self) {
        let running = self.running();
        running.trial.reset_metrics();
    }
}

type Loops<'a, S> = (&'a mut dyn FnMut(&mut Game<S>), &'a mut dyn FnMut(usize, &mut Game<S>));

impl<S: WorldTypes> Running<S> {
    /// Without `loops`, the games keep their events for the first frame that has some.
    fn frame(&mut self, period: Time, mut loops: Option<Loops<'_, S>>) {
        self.now = self.now + period;
        self.trial.run_until(self.now);
        let updates = self.server.updates();
        if let Some((server_frame, _)) = &mut loops {
            server_frame(&mut self.server);
        }
        self.server.update_unless_updated(updates, loops.is_none());
        for (game, number) in self.clients.iter_mut().zip(&mut self.numbers) {
            let Some(game) = game else { continue };
            let updates = game.updates();
            let called =
                game.player().zip(loops.as_mut()).map(|(player, (_, player_frame))| player_frame(player, game));
            game.update_unless_updated(updates, called.is_none());
            *number = game.player().or(*number);
        }
    }

    /// Drops the game of the client that last had a number, and returns that client.
    #[track_caller]
    fn remove(&mut self, player: usize) -> (usize, &mut Self) {
        let client = self.numbers.iter().rposition(|number| *number == Some(player));
        let client = or_fail(client.ok_or_else(|| format!("player {player} has never been in")));
        self.clients[client] = None;
        (client, self)
    }
}
