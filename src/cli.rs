//! The command line: a file for each command.

mod check;
mod console;
mod inspect;
mod modules;
mod new;
mod refine;
mod run;

use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use plugsync_study::Setting;
use plugsync_workspace_model::document::Diagnostics;

const BAD_INPUT: u8 = 2;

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
    Check(check::Check),
    Refine(refine::Refine),
    Modules(modules::Modules),
    New(new::New),
    Inspect(inspect::Inspect),
}

#[derive(Args)]
struct Settings {
    /// Change one value, such as `client.count=4` or `network.loss=0.05`. Repeatable
    #[arg(long, value_name = "PATH=VALUE")]
    set: Vec<String>,
}

impl Settings {
    fn into_list(self) -> Vec<Setting> {
        self.set.into_iter().map(|text| Setting { flag: "--set", text }).collect()
    }
}

/// Runs the command line, with every plug-in that is linked into the program.
pub fn main() -> ExitCode {
    let outcome: Result<(), Diagnostics> = match Cli::parse().command {
        Command::Run(command) => command.execute(),
        Command::Check(command) => command.execute(),
        Command::Refine(command) => command.execute(),
        Command::Modules(command) => command.execute(),
        Command::New(command) => command.execute(),
        Command::Inspect(command) => command.execute(),
    };
    outcome.map_or_else(
        |errors| {
            console::complain(&errors);
            ExitCode::from(BAD_INPUT)
        },
        |()| ExitCode::SUCCESS,
    )
}
