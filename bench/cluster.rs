//! How four servers and four gateways divide the load of `cluster.ron`, beside one server behind the same gateways.
//!
//! Bytes and entities come from the testbed, which sees every connection. Processor time comes from real processes.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::thread::sleep;
use std::time::Duration;

use plugsync::model::{Assets, NodeId, Seed, Time};
use plugsync_refinery::Plan;
use plugsync_testbed::Simulation;
use plugsync_workspace_model::document::{Diagnostics, Source, Tree};
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::server::KillOnDrop;
use crate::support::{Outcome, program};
use crate::table::Table;

const FILE: &str = "bench/cluster.ron";
/// The workspaces of that file, by their indices.
pub const SERVERS: u16 = 0;
const GATEWAYS: u16 = 1;
const PLAYERS: u16 = 2;
const GATEWAY_COUNT: usize = 4;
const PLAYER_COUNT: usize = 600;
const WARM_UP_S: u64 = 10;
const MEASURED_S: u64 = 20;
const MAX_SHARE: f64 = 0.4;

struct Load {
    /// Each server's bytes and entities.
    bytes: Vec<f64>,
    entities: Vec<f64>,
    /// The most that any process carries of the players' traffic.
    share_of_traffic: f64,
}

pub fn run(table: &mut Table) -> Outcome<()> {
    let ron = std::fs::read_to_string(FILE)?;
    let (one, four) = (in_testbed(&ron, 1)?, in_testbed(&ron, 4)?);
    let share = |four: &[f64], one: &[f64]| four.iter().copied().fold(0.0, f64::max) / one[0];
    table.at_most("The busiest of four servers, to one alone: bytes", share(&four.bytes, &one.bytes), MAX_SHARE);
    table.at_most("Its entities", share(&four.entities, &one.entities), MAX_SHARE);
    table.at_most("Its processor time", processor_time(4)? / processor_time(1)?, MAX_SHARE);
    table.at_most("The largest share of the players' traffic in any process", four.share_of_traffic, MAX_SHARE);

    let saved = ron.replacen(r#"Store(of: "Avatar")"#, r#"Store(of: "Avatar", persistence: Periodic)"#, 1);
    let (one, four) = (in_testbed(&saved, 1)?, in_testbed(&saved, 4)?);
    table.at_most("Saved, the busiest of four servers: bytes", share(&four.bytes, &one.bytes), MAX_SHARE);
    table.at_most("Its entities", share(&four.entities, &one.entities), MAX_SHARE);
    Ok(())
}

/// Starts an architecture in the testbed, on a network with a constant delay.
pub fn start(ron: &str, delay_ms: f64) -> Outcome<Simulation<'static>> {
    let plan = Plan::from_ron("the architecture", ron, &mut Assets::none()).map_err(|it| it.summary())?;
    let network = Source::inline("the network", &format!("Network(delay: Constant(ms: {delay_ms}))"));
    let network = Tree::parse(&network).map_err(Diagnostics::from);
    let network = network.and_then(|tree| tree.decode().into_result()).map_err(|it| it.summary())?;
    Ok(Simulation::start(plan.into(), network, Seed::new(1), None)?)
}

fn in_testbed(ron: &str, servers: usize) -> Outcome<Load> {
    let mut simulation = start(&ron.replacen("count: 4", &format!("count: {servers}"), 1), 20.0)?;
    simulation.run_until(Time::from_secs(WARM_UP_S as f64))?;
    simulation.take_traffic();
    simulation.run_until(Time::from_secs((WARM_UP_S + MEASURED_S) as f64))?;

    let (mut all, mut of_players, mut total) = (BTreeMap::<NodeId, f64>::new(), BTreeMap::<NodeId, f64>::new(), 0.0);
    for (ends, traffic) in simulation.take_traffic() {
        let (bytes, workspaces) = (traffic.bytes as f64, ends.map(|end| end.workspace().index));
        total += if workspaces.contains(&PLAYERS) { bytes } else { 0.0 };
        for end in ends {
            *all.entry(end).or_default() += bytes;
            // A server has the players' traffic from the gateways, and a gateway has it from the players.
            let source = if end.workspace().index == SERVERS { GATEWAYS } else { PLAYERS };
            *of_players.entry(end).or_default() += if workspaces.contains(&source) { bytes } else { 0.0 };
        }
    }
    let servers = || simulation.nodes().filter(|node| node.id().workspace().index == SERVERS);
    let entities = servers().filter_map(|node| node.store("avatars")).map(|store| store.view().len() as f64);
    Ok(Load {
        bytes: servers().map(|node| all[&node.id()]).collect(),
        entities: entities.collect(),
        share_of_traffic: of_players.into_values().fold(0.0, f64::max) / total,
    })
}

/// The seconds that the busiest server computes for, on all its threads.
fn processor_time(servers: usize) -> Outcome<f64> {
    let mut serve = program();
    serve.args(["serve", FILE, &format!("--set=server.count={servers}")]).env("PLUGSYNC_LOG", "error");
    serve.arg(format!("--duration-s={}", WARM_UP_S + MEASURED_S + 8));
    let mut host = KillOnDrop(serve.stdout(Stdio::piped()).spawn()?);
    let mut lines = BufReader::new(host.0.stdout.take().ok_or("the server has no output")?).lines();
    let mut bots = Vec::new();
    for invite in lines
        .by_ref()
        .filter_map(|line| line.ok()?.split(' ').find(|word| word.starts_with("plugsync1:")).map(String::from))
        .take(GATEWAY_COUNT)
    {
        let mut join = program();
        join.args(["join", &invite, &format!("--bots={}", PLAYER_COUNT / GATEWAY_COUNT)]);
        join.arg(format!("--duration-s={}", WARM_UP_S + MEASURED_S + 2)).env("PLUGSYNC_LOG", "off");
        bots.push(KillOnDrop(join.stdout(Stdio::null()).spawn()?));
    }
    sleep(Duration::from_secs(WARM_UP_S));
    let before = times_of_servers(Pid::from_u32(host.0.id()))?;
    sleep(Duration::from_secs(MEASURED_S));
    let after = times_of_servers(Pid::from_u32(host.0.id()))?;
    for bot in &mut bots {
        if !bot.0.wait()?.success() {
            return Err("not all bots joined and stayed".into());
        }
    }
    if !host.0.wait()?.success() || after.len() != servers {
        return Err(format!("{} of {servers} servers were found, or the host has failed", after.len()).into());
    }
    Ok(after.iter().map(|(pid, ms)| ms - before.get(pid).unwrap_or(&0)).max().unwrap_or_default() as f64 / 1e3)
}

/// The milliseconds of processor time of a host, and of each further server that it has started.
fn times_of_servers(host: Pid) -> Outcome<BTreeMap<Pid, u64>> {
    let (mut system, wanted) = (System::new()?, ProcessRefreshKind::nothing().with_cpu().with_cmd(UpdateKind::Always));
    system.refresh_processes_specifics(ProcessesToUpdate::All, false, wanted.without_tasks());
    let servers = system.processes().iter().filter(|(pid, process)| {
        let is_gateway = process.cmd().iter().any(|word| word.to_string_lossy().ends_with("gateway"));
        **pid == host || (process.parent() == Some(host) && !is_gateway)
    });
    Ok(servers.map(|(pid, process)| (*pid, process.accumulated_cpu_time())).collect())
}
