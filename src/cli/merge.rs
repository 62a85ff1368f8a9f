use std::path::PathBuf;

use clap::Args;
use plugsync_study::Shards;

use super::publishing::{BaselineFlags, publish};
use super::{CommandFailure, console};

/// Put the shards of a run together, into the results that one plain run gives
#[derive(Args)]
#[command(after_help = "Example: plugsync merge shards/1 shards/2 --out results/study")]
pub(super) struct Merge {
    /// The folders that `plugsync run --shard` wrote, in any order
    #[arg(value_name = "DIR", required = true)]
    shards: Vec<PathBuf>,
    /// Where the files go
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    baseline: BaselineFlags,
}

impl Merge {
    pub(super) fn execute(self) -> Result<(), CommandFailure> {
        let shards = Shards::open(&self.shards)?;
        let study = shards.study()?;
        let folder = study.open_folder(&self.out, shards.retention().traces)?;
        let baseline = self.baseline.read(&study, &folder)?;
        let journal = shards.merge(&study, &folder)?;
        console::warn(&Vec::from_iter(journal.notice().map(String::from)));
        publish(journal, &folder, baseline)
    }
}
