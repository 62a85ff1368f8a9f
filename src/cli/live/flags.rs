use std::net::SocketAddr;
use std::time::Duration;

use clap::Args;
use hex::FromHex;
use plugsync_links::Network;
use plugsync_live::load_network;
use plugsync_live::{Emulation, random_bytes};
use plugsync_runtime::Secret;
use plugsync_workspace_model::document::{Diagnostics, Tree};
use plugsync_workspace_model::{Problem, Seed};

use super::errors::bad_input;
use crate::cli::record::RecordFlag;

/// About thirty years, which every system can add to its clock without overflow.
const MAX_DURATION_S: f64 = 1e9;

#[derive(Args)]
pub(in crate::cli) struct LiveFlags {
    /// Stop after this long [default: at Ctrl-C]
    #[arg(long = "duration-s", value_name = "SECONDS", value_parser = parse_duration)]
    pub(in crate::cli) duration: Option<Duration>,
    /// Add an emulated link, in both directions: a preset such as low or 4g, or `Network(delay: …, loss: …)`
    #[arg(long, value_name = "PRESET_OR_RON")]
    pub(in crate::cli) network: Option<String>,
    /// If the workspace has several nodes, print the commands for the others instead of starting them
    #[arg(long)]
    pub(in crate::cli) alone: bool,
    /// Serve the web monitor, and print its address
    #[arg(long, value_name = "IP:PORT", num_args = 0..=1, default_missing_value = "127.0.0.1:0")]
    pub(super) monitor: Option<SocketAddr>,
    /// A further host name that the monitor answers to. Repeatable
    #[arg(long, value_name = "NAME", requires = "monitor")]
    pub(super) monitor_host: Vec<String>,
    #[command(flatten)]
    pub(in crate::cli) record: RecordFlag,
}

impl LiveFlags {
    pub(in crate::cli) fn emulation(
        &self,
        for_end: fn(&Network, Seed) -> Result<Emulation, Problem>,
    ) -> Result<Option<Emulation>, Diagnostics> {
        let Some(text) = &self.network else { return Ok(None) };
        // Each process emulates its own link, with a random seed so that no two links lose and delay packets alike.
        let seed = Seed::new(u64::from_le_bytes(random_bytes().map_err(bad_input)?));
        let emulation = for_end(&load_network(text)?, seed);
        Ok(Some(emulation.map_err(|problem| Tree::string("--network", text).blame(problem))?))
    }
}

pub(in crate::cli) fn parse_duration(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().filter(|seconds| *seconds > 0.0 && *seconds <= MAX_DURATION_S);
    seconds
        .map(Duration::from_secs_f64)
        .ok_or(format!("give a number of seconds above 0, and at most {MAX_DURATION_S:e}"))
}

pub(in crate::cli) fn parse_secret(text: &str) -> Result<Secret, &'static str> {
    Secret::from_hex(text).map_err(|_| "it is not 32 hexadecimal digits")
}
