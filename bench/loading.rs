//! Loads generated recordings of one million and of ten million rows, and compares time and memory with the files'
//! sizes.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use crate::support::{Outcome, best_of_three, program};
use crate::table::Table;

const ROWS: [u64; 2] = [1_000_000, 10_000_000];
const MIN_MB_PER_S: f64 = 100.0;
const MAX_MEMORY_RATIO: f64 = 2.0;
/// A row of the large file may take this many times as long as a row of the small file.
const MAX_TIME_RATIO: f64 = 1.25;

struct FileShape {
    name: &'static str,
    header: &'static str,
    entities: u64,
    row: fn(f64, u64, [f64; 3]) -> String,
}

const SHAPES: [FileShape; 4] = [
    FileShape {
        name: "3D, 20 entities",
        header: "time,id,x,y,z\n",
        entities: 20,
        row: |time, id, [x, y, z]| format!("{time:.4},car{id},{x:.2},{y:.2},{z:.2}"),
    },
    FileShape {
        name: "2D, 1,000 entities",
        header: "time,id,x,y\n",
        entities: 1000,
        row: |time, id, [x, y, _]| format!("{time:.3},{id},{x:.2},{y:.2}"),
    },
    FileShape {
        name: "All digits, 1 entity",
        header: "time,x,y,z\n",
        entities: 1,
        row: |time, _, [x, y, z]| format!("{time},{x},{y},{z}"),
    },
    FileShape {
        name: "JSON Lines, 20 entities",
        header: "",
        entities: 20,
        row: |time, id, [x, y, z]| {
            format!(r#"{{"time": {time:.4}, "id": "car{id}", "x": {x:.2}, "y": {y:.2}, "z": {z:.2}}}"#)
        },
    },
];

pub fn run(table: &mut Table) -> Outcome<()> {
    let scratch = tempfile::tempdir()?;
    let (file, game) = (scratch.path().join("lap.txt"), scratch.path().join("game.ron"));
    fs::copy("bench/loading.ron", &game)?;
    for shape in &SHAPES {
        // `check` does all that a run does before its first trial, which includes hashing the file.
        let load = |rows| Outcome::Ok((write(shape, rows, &file)?, best_of_three(program().arg("check").arg(&game))?));
        let ((_, small), (bytes, large)) = (load(ROWS[0])?, load(ROWS[1])?);
        let (rate, memory) = (bytes / 1e6 / large.seconds, large.peak_bytes / bytes);
        let growth = (large.seconds / ROWS[1] as f64) / (small.seconds / ROWS[0] as f64);
        table.judge(
            format!("{}, {:.0} MB: speed, memory, growth", shape.name, bytes / 1e6),
            format!("{rate:.0} MB/s, {memory:.2}, {growth:.2}"),
            format!("{MIN_MB_PER_S} MB/s, {MAX_MEMORY_RATIO}, {MAX_TIME_RATIO}"),
            rate >= MIN_MB_PER_S && memory < MAX_MEMORY_RATIO && growth <= MAX_TIME_RATIO,
        );
    }
    Ok(())
}

/// Writes a recording of entities on circles, at 60 samples a second. Returns the file's size in bytes.
fn write(shape: &FileShape, rows: u64, path: &Path) -> Outcome<f64> {
    let mut file = BufWriter::new(File::create(path)?);
    file.write_all(shape.header.as_bytes())?;
    for row in 0..rows {
        let (time, id) = ((row / shape.entities) as f64 / 60.0, row % shape.entities);
        let (sine, cosine) = libm::sincos(time + id as f64);
        writeln!(file, "{}", (shape.row)(time, id, [4000.0 * cosine, 4000.0 * sine, 500.0 + 400.0 * sine]))?;
    }
    file.flush()?;
    Ok(fs::metadata(path)?.len() as f64)
}
