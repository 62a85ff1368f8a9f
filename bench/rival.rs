//! Builds and runs `replicon/`, which is outside the workspace, and compares plugsync's figures with bevy_replicon's.

use std::process::Command;

use crate::support::{Outcome, timed};
use crate::table::Table;

pub fn run(table: &mut Table) -> Outcome<()> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--quiet", "--release", "--locked", "--manifest-path", "bench/replicon/Cargo.toml"]);
    let printed = timed(&mut cargo)?.1;
    let mut reader = csv::Reader::from_reader(printed.as_bytes());
    let rows: Vec<(String, f64, f64, f64)> = reader.deserialize().collect::<Result<_, _>>()?;
    let (_, their_ms, their_bytes, _) = rows.first().ok_or("it printed nothing")?;
    for (index, (name, ms, bytes, error)) in rows.iter().enumerate() {
        let measured = format!("{ms:.3} ms, {bytes:.0} B, {error:.4}");
        if index == 0 {
            table.note(format!("{name}: a tick's time, its bytes for a client, and the error"), measured);
        } else if name.contains("deltas") {
            let is_met = *ms <= their_ms / 2.0 && *bytes <= their_bytes / 5.0;
            table.judge(name, measured, "Half the time, a fifth of the bytes", is_met);
        } else {
            table.judge(name, measured, "Less time, fewer bytes", ms < their_ms && bytes < their_bytes);
        }
    }
    Ok(())
}
