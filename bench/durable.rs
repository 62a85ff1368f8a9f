//! Counts the operations a second that a real server makes durable and acknowledges, against a baseline of one
//! transaction for each record.

use std::time::Instant;

use plugsync::model::{Assets, WorkspaceId};
use plugsync::persistence::{Disk, Record, WorldFile};
use plugsync::runtime::Plan;
use plugsync_runtime::outline_of;

use crate::server::Server;
use crate::support::Outcome;
use crate::table::Table;

const MIN_PER_S: f64 = 5000.0;
const BOTS: u32 = 200;
const RATE_HZ: u32 = 50;
const DURATION_S: f64 = 15.0;

pub fn run(table: &mut Table) -> Outcome<()> {
    // The usual folder for temporary files may be in memory.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let path = |name| folder.path().join(name).display().to_string();
    let ron = include_str!("../experiments/world/load.ron").replace("rate_hz: 1)", &format!("rate_hz: {RATE_HZ})"));
    let ron = ron.replace("side: 1000", "side: 1000, tick_hz: 100");
    let ron = ron.replacen("Store(of: \"Piece\")", "Store(of: \"Piece\", persistence: Synchronous)", 1);
    std::fs::write(path("game.ron"), &ron)?;

    let singly = commits_per_s(&ron, &path("single.db"))?;
    table.note("Transactions a second, with one record in each", format!("{singly:.0}"));
    let grouped = acknowledged_per_s(&[&path("game.ron"), "--state", &path("world.db")])?;
    let figure = format!("Durable operations a second, of {} offered", BOTS * RATE_HZ);
    table.judge(figure, format!("{grouped:.0}"), format!("At least {MIN_PER_S}"), grouped >= MIN_PER_S);
    Ok(())
}

fn commits_per_s(experiment: &str, path: &str) -> Outcome<f64> {
    let architecture =
        experiment.split_once("architecture: ").and_then(|(_, rest)| rest.split_once(",\n    duration_s"));
    let plan = Plan::from_ron("the game", architecture.ok_or("there is no architecture")?.0, &mut Assets::none())?;
    let mut file = WorldFile::new(path);
    file.load(&outline_of(&plan)?)?;
    let (start, mut count) = (Instant::now(), 0);
    while start.elapsed().as_secs() < 3 {
        file.write(&[Record::Player { id: WorkspaceId { index: 1, instance: count }, key: None }])?;
        count += 1;
    }
    Ok(f64::from(count) / start.elapsed().as_secs_f64())
}

fn acknowledged_per_s(arguments: &[&str]) -> Outcome<f64> {
    let (printed, have_stayed) = Server::start(arguments)?.run_bots(BOTS, DURATION_S)?;
    let count = printed.lines().find_map(|line| line.split_once(" operations were answered")?.0.parse::<f64>().ok());
    Ok(count.filter(|_| have_stayed).ok_or("the bots failed")? / DURATION_S)
}
