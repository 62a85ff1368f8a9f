//! The command line: a file for each command.

mod check;
mod completions;
mod conform;
mod console;
mod copy_world;
mod data_files;
mod database_url;
mod failure;
mod generate;
mod inspect;
mod join;
mod live;
mod measure;
mod merge;
mod modules;
mod new;
mod play;
mod proxy;
mod publishing;
mod record;
mod refine;
mod replay;
mod run;
mod score;
mod scoring;
mod serve;
mod set_flags;
mod survey;
mod temp_files;
mod trials;
mod tune;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing_subscriber::filter::LevelFilter;

use failure::CommandFailure;
use set_flags::SetFlags;

/// Plug-replaceable consistency for multiplayer games: declare a game in RON, change one attribute, and measure.
#[derive(Parser)]
#[command(name = "plugsync", version, after_help = "To start: plugsync new demo && plugsync run demo/experiment.ron")]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Run),
    Tune(tune::Tune),
    Merge(merge::Merge),
    Measure(Box<measure::Measure>),
    Score(score::Score),
    Proxy(proxy::Proxy),
    Check(check::Check),
    Refine(refine::Refine),
    Modules(modules::Modules),
    New(new::New),
    Inspect(inspect::Inspect),
    Conform(conform::Conform),
    Play(play::Play),
    Serve(serve::Serve),
    Join(join::Join),
    CopyWorld(copy_world::CopyWorld),
    Replay(replay::Replay),
    Generate(generate::Generate),
    Completions(completions::Completions),
}

/// Runs the command line, with every plug-in that is linked into the program.
pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    // A live trial and a game for play have too many nodes for a log of each node's joins and departures to be useful.
    console::start_log(if matches!(command, Command::Run(_) | Command::Replay(_) | Command::Play(_)) {
        LevelFilter::WARN
    } else {
        LevelFilter::INFO
    });
    let outcome = match command {
        Command::Run(command) => command.execute(),
        Command::Tune(command) => command.execute(),
        Command::Merge(command) => command.execute(),
        Command::Measure(command) => command.execute(),
        Command::Score(command) => command.execute(),
        Command::Proxy(command) => command.execute().map_err(CommandFailure::from),
        Command::Check(command) => command.execute(),
        Command::Refine(command) => command.execute().map_err(CommandFailure::from),
        Command::Modules(command) => command.execute().map_err(CommandFailure::from),
        Command::New(command) => command.execute().map_err(CommandFailure::from),
        Command::Inspect(command) => command.execute().map_err(CommandFailure::from),
        Command::Conform(command) => command.execute(),
        Command::Play(command) => command.execute(),
        Command::Serve(command) => command.execute(),
        Command::Join(command) => command.execute(),
        Command::CopyWorld(command) => command.execute(),
        Command::Replay(command) => command.execute(),
        Command::Generate(command) => command.execute().map_err(CommandFailure::from),
        Command::Completions(command) => command.execute().map_err(CommandFailure::from),
    };
    let (status, message) = match outcome {
        Ok(()) => return ExitCode::SUCCESS,
        Err(CommandFailure::Broken(why)) => (1, format!("error: {why}")),
        Err(CommandFailure::BadInput(errors)) => (2, errors.to_string()),
    };
    console::print_error(&message);
    ExitCode::from(status)
}
