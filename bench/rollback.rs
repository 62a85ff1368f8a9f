//! Builds and runs `ggrs/`, which is outside the workspace, and compares the time of a rollback with ggrs's.

use crate::support::{Outcome, rows_of_program};
use crate::table::Table;

pub fn run(table: &mut Table) -> Outcome<()> {
    for (game, theirs, ours) in rows_of_program::<(String, f64, f64)>("bench/ggrs/Cargo.toml")? {
        table.at_most(format!("{game}: our {ours:.1} µs, to ggrs's {theirs:.1} µs"), ours / theirs, 1.5);
    }
    Ok(())
}
