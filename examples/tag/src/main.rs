//! Tag, for two or more. One copy hosts and prints an invite, and the others join with it.
//!
//! `cargo run --manifest-path examples/tag/Cargo.toml -- --help`

mod rules;
mod screen;

use std::error::Error;
use std::process::ExitCode;

use macroquad::prelude::{KeyCode, get_frame_time, is_key_down, is_key_pressed, is_quit_requested};
use macroquad::prelude::{next_frame, prevent_quit};
use plugsync::live::{Emulation, Event, Game, GameError, HostOptions, JoinOptions, load_network};
use plugsync::model::{DVec3, Seed};

use rules::Runner;
use screen::{Screen, name};

const ARCHITECTURE: &str = include_str!("../tag.ron");
const MODULES: [(KeyCode, &str); 5] = [
    (KeyCode::Key1, "NonPredictive"),
    (KeyCode::Key2, "DeadReckoning"),
    (KeyCode::Key3, "OptimizedPredictive"),
    (KeyCode::Key4, "Pessimistic"),
    (KeyCode::Key5, "Centralized"),
];
const USAGE: &str = "To host: tag [--listen 0.0.0.0:7777] [--public-address HOST[:PORT]] [--network LINK]
To join: tag INVITE [--network LINK]
LINK is an emulated bad link: low, medium, or 'Network(delay: Constant(ms: 80), loss: 0.05)'";

fn main() -> ExitCode {
    let (mut game, is_host) = match connect(std::env::args().skip(1)) {
        Ok(connected) => connected,
        Err(error) => {
            eprintln!("{error}");
            return ExitCode::from(2);
        }
    };
    macroquad::Window::from_config(screen::window(), async move {
        // Closing the window then ends the loop, so that the game is dropped and says goodbye.
        prevent_quit();
        let (mut screen, mut runner) = (Screen::new(is_host), None);
        while !is_quit_requested() && !is_key_pressed(KeyCode::Escape) {
            if let Err(error) = frame(&mut game, &mut runner, &mut screen) {
                screen.news = error.to_string();
            }
            screen.draw_captions(runner.is_some());
            next_frame().await;
        }
    });
    ExitCode::SUCCESS
}

/// Hosts or joins, as the arguments say. Returns the game, and whether this process is the host.
fn connect(mut arguments: impl Iterator<Item = String>) -> Result<(Game, bool), Box<dyn Error>> {
    let (mut hosting, mut joining, mut invite) = (HostOptions::default(), JoinOptions::default(), None);
    let (mut network, seed) = (None, Seed::new(std::process::id().into()));
    while let Some(argument) = arguments.next() {
        let mut value = || arguments.next().ok_or(USAGE);
        match argument.as_str() {
            "--listen" => hosting.listen = value()?.parse().map_err(|_| USAGE)?,
            "--public-address" => hosting.public_address = Some(value()?),
            "--network" => network = Some(load_network(&value()?)?),
            _ if argument.starts_with('-') => return Err(USAGE.into()),
            _ => invite = Some(argument),
        }
    }
    if let Some(invite) = invite {
        joining.emulation = network.map(|network| Emulation::for_guest(&network, seed)).transpose()?;
        return Ok((Game::join(&invite, joining)?, false));
    }
    hosting.emulation = network.map(|network| Emulation::for_host(&network, seed)).transpose()?;
    let game = Game::host(ARCHITECTURE, hosting)?;
    println!("Others join with this invite:\n{}", game.invite());
    Ok((game, true))
}

fn frame(game: &mut Game, runner: &mut Option<Runner>, screen: &mut Screen) -> Result<(), GameError> {
    for event in game.update() {
        match event {
            Event::Started(player) => *runner = Some(Runner::spawn(game, player)?),
            Event::PlayerJoined(player) => screen.news = format!("{} is here", name(player)),
            Event::PlayerLeft(player) => screen.news = format!("{} has left", name(player)),
            Event::Ended(why) => (*runner, screen.news) = (None, why.to_string()),
            _ => {}
        }
    }
    let Some(runner) = runner else { return Ok(()) };
    let runners = game.read("runners")?;
    runner.run(game, &runners, steering(), get_frame_time().into())?;
    screen.draw_field(game, &runners, runner);

    if let Some((_, module)) = MODULES.iter().find(|(key, _)| is_key_pressed(*key)) {
        game.evolve(&ARCHITECTURE.replace("DeadReckoning", module))?;
    }
    Ok(())
}

fn steering() -> DVec3 {
    use KeyCode::{A, D, Down, Left, Right, S, Up, W};
    let held = |keys: [KeyCode; 2]| f64::from(keys.into_iter().any(is_key_down));
    DVec3::new(held([Right, D]) - held([Left, A]), held([Down, S]) - held([Up, W]), 0.0).normalize_or_zero()
}
