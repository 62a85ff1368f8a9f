//! Builds and runs `replicon/`, which is outside the workspace, and compares plugsync's figures with bevy_replicon's.

use crate::support::{Outcome, rows_of_program};
use crate::table::Table;

pub fn run(table: &mut Table) -> Outcome<()> {
    let rows: Vec<(String, f64, f64, f64)> = rows_of_program("bench/replicon/Cargo.toml")?;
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
