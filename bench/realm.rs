//! 96,000 players on 32 servers in the testbed, beside 3,000 on one server at the same density.

use plugsync::model::{NodeId, Time};

use crate::cluster::{SERVERS, start};
use crate::support::{Outcome, cost, program};
use crate::table::Table;

const FILE: &str = "bench/realm.ron";
/// What makes the file a single zone of 3,000 players.
const ALONE: [(&str, &str); 4] =
    [("count: 32", "count: 1"), ("96000", "3000"), ("5657", "1000"), ("columns: 8, rows: 4", "columns: 1")];
const WARM_UP_S: f64 = 4.0;
const DURATION_S: f64 = 8.0;
const MAX_GB: f64 = 8.0;
const MAX_LOAD_RATIO: f64 = 1.5;

#[derive(Default, Clone, Copy)]
struct Load {
    /// As the balancer and the monitor count it.
    writes_and_messages: f64,
    bytes: f64,
    entities: f64,
}

pub fn run(table: &mut Table) -> Outcome<()> {
    let ron = std::fs::read_to_string(FILE)?;
    let alone = loads(&ALONE.iter().fold(ron.clone(), |ron, (old, new)| ron.replace(old, new)))?[0];
    let all = loads(&ron)?;
    let ratio =
        |servers: &[Load], figure: fn(&Load) -> f64| servers.iter().map(figure).fold(0.0, f64::max) / figure(&alone);
    let load = ratio(&all, |it| it.writes_and_messages);
    table.at_most("The busiest of 32 servers, to one with 3,000 players: load", load, MAX_LOAD_RATIO);
    table.at_most("Its bytes, if it is not the host", ratio(&all[1..], |it| it.bytes), MAX_LOAD_RATIO);
    table.at_most("The host's bytes", ratio(&all[..1], |it| it.bytes), MAX_LOAD_RATIO);
    table.note("The most entities on a server, to that one", format!("{:.2}", ratio(&all, |it| it.entities)));

    let out = tempfile::tempdir()?;
    let trial = cost(program().args(["run", FILE, "--no-plots", "--out"]).arg(out.path()))?;
    table.at_most("Peak memory of `run` with 96,000 players, in GB", trial.peak_bytes / 1e9, MAX_GB);
    table.note("Its time, to real time", format!("{:.0}", trial.seconds / DURATION_S));
    Ok(())
}

/// Each server's load, the host's first.
fn loads(experiment: &str) -> Outcome<Vec<Load>> {
    let architecture =
        experiment.split_once("architecture:").and_then(|(_, rest)| rest.rsplit_once(",\n    duration_s"));
    let mut simulation = start(architecture.ok_or("the experiment has no architecture")?.0, 0.5)?;
    simulation.run_until(Time::from_secs(WARM_UP_S))?;
    simulation.take_traffic();
    simulation.run_until(Time::from_secs(DURATION_S))?;

    let standings = simulation.standings();
    let mut loads = vec![Load::default(); standings.len()];
    let place = |node: NodeId| Some(node.workspace()).filter(|id| id.index == SERVERS).map(|id| id.instance as usize);
    for (ends, traffic) in simulation.take_traffic() {
        for server in ends.into_iter().filter_map(place) {
            loads[server].bytes += traffic.bytes as f64;
        }
    }
    for (_, standing) in standings {
        let store = simulation.node(standing.node).and_then(|node| node.store("pieces"));
        let (server, store) = place(standing.node).zip(store).ok_or("a server has stopped")?;
        (loads[server].writes_and_messages, loads[server].entities) = (standing.load, store.view().len() as f64);
    }
    Ok(loads)
}
