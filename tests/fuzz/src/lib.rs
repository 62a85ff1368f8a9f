//! What the fuzz targets share: small games, networks in memory that run them, and the writing of seeds.

mod churn;
pub mod games;
pub mod nodes;
pub mod script;
pub mod sessions;

use std::fs;
use std::path::{Path, PathBuf};

/// A path within the repository.
pub fn repository_path(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

/// Adds seeds to the corpus that `cargo fuzz run` gives to a target. Each target does so as it starts, before libFuzzer
/// reads the corpus, so the seeds always have the formats of the code under test.
pub fn write_seeds(target: &str, seeds: impl IntoIterator<Item = Vec<u8>>) {
    let folder = repository_path("tests/fuzz/corpus").join(target);
    fs::create_dir_all(&folder).unwrap();
    for (number, seed) in seeds.into_iter().enumerate() {
        fs::write(folder.join(format!("seed-{number}")), seed).unwrap();
    }
}
