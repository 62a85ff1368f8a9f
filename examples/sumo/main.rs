//! An ordinary game, networked with its own structs. `plugsync new --crate` starts from these files.
//!
//! `host`, `dedicated` and `connect` run the game's own loop. All other commands are plugsync's, and know the game.

mod game;
mod main_loop;
mod network;

fn main() -> std::process::ExitCode {
    let arguments = Vec::from_iter(std::env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned()));
    main_loop::main(&Vec::from_iter(arguments.iter().map(String::as_str))).unwrap_or_else(plugsync::main)
}
