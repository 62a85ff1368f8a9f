//! Loads made-up recordings of one and of ten million rows, and compares the time and the memory with the files' sizes.
//!
//! `cargo bench --bench loading` prints the table that `docs/measurements.md` quotes, and fails if a target is missed.

mod support;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::ExitCode;

use support::{Outcome, best_of_three, exit_code, program, verdict};

const ROWS: [u64; 2] = [1_000_000, 10_000_000];
const LEAST_MB_PER_S: f64 = 100.0;
const MOST_MEMORY_RATIO: f64 = 2.0;
/// A row of the large file may take this many times as long as one of the small.
const MOST_TIME_RATIO: f64 = 1.25;

struct Shape {
    name: &'static str,
    header: &'static str,
    entities: u64,
    row: fn(f64, u64, [f64; 3]) -> String,
}

const SHAPES: [Shape; 4] = [
    Shape {
        name: "3D, 20 entities",
        header: "time,id,x,y,z\n",
        entities: 20,
        row: |time, id, [x, y, z]| format!("{time:.4},car{id},{x:.2},{y:.2},{z:.2}"),
    },
    Shape {
        name: "2D, 1,000 entities",
        header: "time,id,x,y\n",
        entities: 1000,
        row: |time, id, [x, y, _]| format!("{time:.3},{id},{x:.2},{y:.2}"),
    },
    Shape {
        name: "all digits, 1 entity",
        header: "time,x,y,z\n",
        entities: 1,
        row: |time, _, [x, y, z]| format!("{time},{x},{y},{z}"),
    },
    Shape {
        name: "JSON Lines, 20 entities",
        header: "",
        entities: 20,
        row: |time, id, [x, y, z]| {
            format!(r#"{{"time": {time:.4}, "id": "car{id}", "x": {x:.2}, "y": {y:.2}, "z": {z:.2}}}"#)
        },
    },
];

fn main() -> Outcome<ExitCode> {
    let scratch = tempfile::tempdir()?;
    let (file, game) = (scratch.path().join("lap.txt"), scratch.path().join("game.ron"));
    fs::copy("bench/loading.ron", &game)?;
    let mut met = true;
    for shape in &SHAPES {
        let mut seconds_per_row = Vec::new();
        for rows in ROWS {
            let bytes = write(shape, rows, &file)?;
            let read = best_of_three(program().arg("inspect").arg(&file))?;
            // `check` does all that a run does before its first trial, which includes hashing the file.
            let loaded = best_of_three(program().arg("check").arg(&game))?;
            let (mb, memory_ratio) = (bytes / 1e6, loaded.peak_bytes / bytes);
            let [read_rate, load_rate] = [&read, &loaded].map(|cost| mb / cost.seconds);
            println!("{}, {rows} rows, {mb:.0} MB:", shape.name);
            println!("  inspect {read_rate:.0} MB/s, check {load_rate:.0} MB/s, memory {memory_ratio:.2} × the file");
            seconds_per_row.push(loaded.seconds / rows as f64);
            if let [small, large] = seconds_per_row[..] {
                let ratio = large / small;
                let targets = [load_rate >= LEAST_MB_PER_S, memory_ratio < MOST_MEMORY_RATIO, ratio <= MOST_TIME_RATIO];
                let [speed, memory, linear] = targets.map(verdict);
                println!("  speed {speed}, memory {memory}, linear time {linear} (ratio for a row: {ratio:.2})");
                met &= !targets.contains(&false);
            }
        }
    }
    Ok(exit_code(met))
}

/// Entities on circles, at 60 samples a second. Returns the file's size.
fn write(shape: &Shape, rows: u64, path: &Path) -> Outcome<f64> {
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
