//! Headless apps in a `TestNet`.

use std::mem;
use std::time::Duration;

use bevy_app::App;
use bevy_time::TimeUpdateStrategy;
use plugsync::game::Error;
use plugsync::prelude::{Game, TestNet};

use crate::{Network, PlayerInput, Snapshot};

/// A dedicated server's app and its players' apps, on an emulated network in virtual time.
pub struct TestApps<I: PlayerInput> {
    /// The network, with its settings and its metrics.
    pub net: TestNet<Snapshot<I>>,
    /// The server's app.
    pub server: App,
    /// Each player's app, by number, from their first frame on.
    pub players: Vec<App>,
    make_app: Box<dyn Fn() -> App>,
}

impl<I: PlayerInput> TestApps<I> {
    /// `make_app` gives an app with the game's plug-ins, which neither hosts nor joins. The rest is as for [`TestNet::new`].
    pub fn new(
        players: usize,
        network: &str,
        module: &str,
        make_app: impl Fn() -> App + 'static,
    ) -> Result<Self, Error> {
        let server = started(make_app());
        let net = TestNet::of(&server.world().resource::<Network<I>>().definition, players, network, module)?;
        Ok(Self { net, server, players: Vec::new(), make_app: Box::new(make_app) })
    }

    /// Runs all apps for some seconds. `before_frame` gets each player's number and app, to set its input.
    pub fn run(&mut self, seconds: f64, mut before_frame: impl FnMut(usize, &mut App)) {
        let period = Duration::from_secs_f64(self.net.frame_period().secs());
        let player_frame = |player: usize, game: &mut _| {
            while self.players.len() <= player {
                self.players.push(started((self.make_app)()));
            }
            update(&mut self.players[player], game, period, |app| before_frame(player, app));
        };
        self.net.run_with_server(seconds, |game| update(&mut self.server, game, period, |_| {}), player_frame);
    }
}

fn started(mut app: App) -> App {
    app.finish();
    app.cleanup();
    app.update();
    app
}

/// Lends a game to an app for one frame.
fn update<I: PlayerInput>(
    app: &mut App,
    game: &mut Game<Snapshot<I>>,
    period: Duration,
    before: impl FnOnce(&mut App),
) {
    app.insert_resource(TimeUpdateStrategy::ManualDuration(period));
    mem::swap(&mut app.world_mut().resource_mut::<Network<I>>().game, game);
    before(app);
    app.update();
    mem::swap(&mut app.world_mut().resource_mut::<Network<I>>().game, game);
}
