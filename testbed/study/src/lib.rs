//! Studies: from an experiment's RON file and its overrides, through replications and statistics, to tables, plots and
//! a report.
//!
//! The modules form layers, and each imports only from those before it: `grid` and `experiment`, `study`, `load`,
//! `results`, `analysis`, `run`, `output`, `tune`. `run` comes after `analysis` because it adds replications until the
//! requirements are decided. `measured` makes a study of a game's logs. The other modules are small pieces that several layers share.

mod analysis;
mod baseline;
mod csv_cells;
mod experiment;
mod files;
mod folder;
mod formatting;
mod frames;
mod grid;
mod load;
mod measured;
mod metric_versions;
mod output;
mod requirements;
mod results;
mod run;
mod scheme;
mod scope;
mod shard;
mod sorting;
mod sparse_recordings;
mod statistics;
mod study;
mod trace;
mod tune;

pub use baseline::Baseline;
pub use files::{read_tree, relative_path};
pub use folder::OutputFolder;
pub use formatting::slug;
pub use load::{LoadedGame, Overrides, Setting, load, load_game, load_playable};
pub use measured::{ClientLog, GameLogs, LinkRates, Measurement, MovementLog, PlannedRun, TruthLog};
pub use output::terminal_tables;
pub use requirements::RequirementBound;
pub use results::Results;
pub use run::{Driver, Journal, Retention, RunOptions, Shards, run};
pub use shard::Shard;
pub use statistics::{Estimate, IntervalFamily, SampleStats};
pub use study::Study;
pub use tune::{Goal, Tuning, tune};
