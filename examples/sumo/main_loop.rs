//! The game's own loop. Text stands in for your graphics, and the computer's play for your keyboard.

use std::error::Error;
use std::process::ExitCode;
use std::thread::sleep;
use std::time::Duration;

use plugsync::prelude::*;

use super::game::{self, Fall, Ring};

const FRAME: Duration = Duration::from_millis(7);

/// Runs `host [PORT]`, `dedicated [PORT]` or `connect INVITE`. `None` for any other arguments.
pub fn main(arguments: &[&str]) -> Option<ExitCode> {
    let outcome = start(arguments).transpose()?.and_then(run);
    Some(outcome.inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS))
}

fn start(arguments: &[&str]) -> Result<Option<Game<Ring>>, Box<dyn Error>> {
    let options = Options::default();
    let game = match arguments {
        ["host"] => Game::host(options)?,
        ["host", port] => Game::host(options.port(port.parse()?))?,
        ["dedicated"] => Game::dedicated(options)?,
        ["dedicated", port] => Game::dedicated(options.port(port.parse()?))?,
        ["connect", invite] => Game::join(invite, options)?,
        _ => return Ok(None),
    };
    Ok(Some(game))
}

fn run(mut game: Game<Ring>) -> Result<(), Box<dyn Error>> {
    if !game.invite().is_empty() {
        println!("Others join with: connect {}", game.invite());
    }
    let mut screen = String::new();
    loop {
        if let Some(player) = game.player() {
            game.set_input(game::attack(game.shown(), player));
        }
        for event in game.update() {
            match event {
                Event::Predicted(_, Fall(player)) => println!("Player {player} falls!"),
                Event::Cancelled(_, Fall(player)) => println!("Player {player} did not fall after all"),
                Event::Ended(why) => return Err(why.into()),
                _ => {}
            }
        }
        draw(game.shown(), &mut screen);
        sleep(FRAME);
    }
}

fn draw(ring: &Ring, screen: &mut String) {
    let scores = ring.wrestlers.iter().map(|it| format!("player {} has fallen {} times", it.player, it.falls));
    let text = Vec::from_iter(scores).join(", ");
    if text != *screen {
        println!("{text}");
        *screen = text;
    }
}
