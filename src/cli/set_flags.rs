//! The `--set` flag, which several commands share.

use clap::Args;
use plugsync_study::{Overrides, Setting};

#[derive(Args, Default, PartialEq)]
pub(super) struct SetFlags {
    /// Change one value, such as `client.count=4` or `avatars.interval_ms=100`. Repeatable
    #[arg(long, value_name = "PATH=VALUE")]
    pub(super) set: Vec<String>,
}

impl SetFlags {
    pub(super) fn with_modules(&self, cccm: Vec<String>) -> Overrides {
        let settings = self.set.iter().map(|text| Setting { flag: "--set", text: text.clone() }).collect();
        Overrides { cccm, settings, ..Overrides::default() }
    }
}
