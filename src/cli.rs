//! The command line: a file for each command.

mod check;
mod completions;
mod conform;
mod console;
mod data_files;
mod drafts;
mod generate;
mod inspect;
mod join;
mod live;
mod merge;
mod modules;
mod new;
mod play;
mod publishing;
mod record;
mod refine;
mod replay;
mod run;
mod serve;
mod trials;
mod tune;

use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use plugsync_study::{Overrides, Setting};
use plugsync_workspace_model::document::{Diagnostic, Diagnostics};
use tracing_subscriber::filter::LevelFilter;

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
    Check(check::Check),
    Refine(refine::Refine),
    Modules(modules::Modules),
    New(new::New),
    Inspect(inspect::Inspect),
    Conform(conform::Conform),
    Play(play::Play),
    Serve(serve::Serve),
    Join(join::Join),
    Replay(replay::Replay),
    Generate(generate::Generate),
    Completions(completions::Completions),
}

#[derive(Args, Default, PartialEq)]
struct Settings {
    /// Change one value, such as `client.count=4` or `avatars.interval_ms=100`. Repeatable
    #[arg(long, value_name = "PATH=VALUE")]
    set: Vec<String>,
}

impl Settings {
    fn with_modules(&self, cccm: Vec<String>) -> Overrides {
        let settings = self.set.iter().map(|text| Setting { flag: "--set", text: text.clone() }).collect();
        Overrides { cccm, settings, ..Overrides::default() }
    }
}

/// Why a command did not succeed.
enum Failure {
    BadInput(Diagnostics),
    /// A requirement or a guarantee was broken, rules are not deterministic, or a live game broke off.
    Broken(String),
}

impl From<Diagnostics> for Failure {
    fn from(errors: Diagnostics) -> Self {
        Self::BadInput(errors)
    }
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        Self::BadInput(error.into())
    }
}

/// Runs the command line, with every plug-in that is linked into the program.
pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    // A live trial has too many nodes for each one's comings and goings to be of use, and so has a game for play.
    console::start_log(if matches!(command, Command::Run(_) | Command::Replay(_) | Command::Play(_)) {
        LevelFilter::WARN
    } else {
        LevelFilter::INFO
    });
    let outcome = match command {
        Command::Run(command) => command.execute(),
        Command::Tune(command) => command.execute(),
        Command::Merge(command) => command.execute(),
        Command::Check(command) => command.execute(),
        Command::Refine(command) => command.execute().map_err(Failure::from),
        Command::Modules(command) => command.execute().map_err(Failure::from),
        Command::New(command) => command.execute().map_err(Failure::from),
        Command::Inspect(command) => command.execute().map_err(Failure::from),
        Command::Conform(command) => command.execute(),
        Command::Play(command) => command.execute(),
        Command::Serve(command) => command.execute(),
        Command::Join(command) => command.execute(),
        Command::Replay(command) => command.execute(),
        Command::Generate(command) => command.execute().map_err(Failure::from),
        Command::Completions(command) => command.execute().map_err(Failure::from),
    };
    let (status, complaint) = match outcome {
        Ok(()) => return ExitCode::SUCCESS,
        Err(Failure::Broken(why)) => (1, format!("error: {why}")),
        Err(Failure::BadInput(errors)) => (2, errors.to_string()),
    };
    console::complain(&complaint);
    ExitCode::from(status)
}
