//! Every benchmark. `cargo bench` prints the table of `docs/measurements.md`, and fails if a target is missed.
//!
//! `cargo bench -- NAME…` runs only some.

mod agreement;
mod asteroids;
mod clients;
mod cluster;
mod congestion;
mod crowd;
mod durable;
mod libraries;
mod loading;
mod prediction;
mod proxy;
mod realm;
mod rival;
mod rollback;
mod server;
mod support;
mod table;
mod tune;
mod wire;
mod world;

use std::process::ExitCode;

use support::Outcome;
use table::Table;

type Benchmark = fn(&mut Table) -> Outcome<()>;

const BENCHMARKS: [(&str, Benchmark); 17] = [
    ("crowd", crowd::run),
    ("asteroids", asteroids::run),
    ("rival", rival::run),
    ("rollback", rollback::run),
    ("prediction", prediction::run),
    ("clients", clients::run),
    ("congestion", congestion::run),
    ("world", world::run),
    ("cluster", cluster::run),
    ("realm", realm::run),
    ("durable", durable::run),
    ("loading", loading::run),
    ("tune", tune::run),
    ("wire", wire::run),
    ("proxy", proxy::run),
    ("libraries", libraries::run),
    ("agreement", agreement::run),
];

fn main() -> Outcome<ExitCode> {
    let names = BENCHMARKS.map(|(name, _)| name);
    let wanted = Vec::from_iter(std::env::args().skip(1).filter(|it| !it.starts_with("--") && !it.ends_with(".ron")));
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(format!("there is no benchmark `{unknown}`; choose among {}", names.join(", ")).into());
    }
    let mut table = Table::start();
    for (name, run) in BENCHMARKS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|it| it == name)) {
        table.benchmark = name;
        if let Err(error) = run(&mut table) {
            table.judge("It failed", error, "No failure", false);
        }
    }
    Ok(if table.has_miss { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}
