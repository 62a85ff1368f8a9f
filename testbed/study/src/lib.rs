//! Experiments: from a RON file and its overrides, through replications and statistics, to tables, plots and a report.

mod analysis;
mod experiment;
mod files;
mod grid;
mod load;
mod output;
mod requirements;
mod results;
mod run;
mod sparse_recordings;
mod statistics;
mod study;
mod trace;
mod tune;

pub use analysis::baseline::Baseline;
pub use files::read_tree;
pub use load::{LoadedGame, Overrides, Setting, load, load_blueprint, load_playable};
pub use output::{Folder, seen_from, slug, terminal_tables};
pub use results::Results;
pub use run::{Driver, Journal, Retention, RunOptions, Shard, Shards, run};
pub use statistics::{Estimate, Family, Sampled};
pub use study::Study;
pub use tune::{Goal, Tuning, tune};
