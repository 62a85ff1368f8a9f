//! One of the parts into which a study is split.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const MAX_SHARDS: usize = 100_000;

/// Part I of N, written `I/N` and counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    pub(crate) number: usize,
    pub(crate) count: usize,
}

impl Shard {
    /// Whether this shard runs a unit of work. Units are assigned round-robin, so each shard gets its share of the slow
    /// schemes.
    pub(crate) fn takes(self, work_unit: usize) -> bool {
        work_unit % self.count + 1 == self.number
    }

    pub(crate) fn folder_suffix(self) -> String {
        format!("shard-{}-of-{}", self.number, self.count)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.trim().parse().ok().zip(n.trim().parse().ok()));
        match numbers.ok_or("write which shard of how many, as in `1/4`")? {
            (_, count) if !(1..=MAX_SHARDS).contains(&count) => Err(format!("there can be 1 to {MAX_SHARDS} shards")),
            (number, count) if !(1..=count).contains(&number) => {
                Err(format!("shards go from 1/{count} to {count}/{count}"))
            }
            (number, count) => Ok(Self { number, count }),
        }
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}
