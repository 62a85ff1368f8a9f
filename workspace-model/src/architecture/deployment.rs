//! Where a workspace's nodes stand, how much they can handle, and which of them are masters.

use std::fmt;
use std::ops::RangeInclusive;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Architecture, Hints, Workspace};
use crate::{NonNegative, Positive, Problem, Time, limits};

const MESSAGES_PER_S: RangeInclusive<f64> = 1.0..=1e9;
const DISK_MS: RangeInclusive<f64> = 0.0..=60_000.0;
const USUAL_DISK_MS: f64 = 5.0;

/// The nodes of a connector that keep its whole world, and may be the masters of its entities.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Masters {
    /// The authority, which exists once.
    Authority,
    /// Each instance of the authority's workspace.
    Servers,
    /// Every copy.
    Everyone,
}

/// What a workspace says of its nodes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Deployment {
    /// Whether they only stand between the players and the servers.
    pub is_gateway: bool,
    /// The instances stand at these in turn.
    pub sites: Vec<String>,
    /// How many messages each can receive or send in a second, in the testbed.
    pub messages_per_s: Option<f64>,
    /// How long each takes to make a transaction durable, in the testbed.
    pub disk: Time,
}

impl Deployment {
    /// Where an instance stands.
    pub fn site(&self, instance: u32) -> Option<&str> {
        self.sites.get((instance as usize).checked_rem(self.sites.len())?).map(String::as_str)
    }
}

/// One name, or a list.
#[derive(Debug, Clone)]
pub(super) struct Sites(Vec<String>);

impl Serialize for Sites {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.as_slice() {
            [only] => only.serialize(serializer),
            all => all.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Sites {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Sites {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the name of a site in quotes, or a list of them")
    }

    fn visit_str<E>(self, name: &str) -> Result<Self, E> {
        Ok(Self(vec![name.into()]))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut names: A) -> Result<Self, A::Error> {
        while let Some(name) = names.next_element()? {
            self.0.push(name);
        }
        Ok(self)
    }
}

impl<H: Hints> Workspace<H> {
    pub(super) fn deployment(&self) -> Deployment {
        let sites = self.site.iter().flat_map(|sites| sites.0.clone()).collect();
        let disk = Time::from_ms(self.disk_ms.map_or(USUAL_DISK_MS, NonNegative::get));
        Deployment { is_gateway: self.gateway, sites, messages_per_s: self.messages_per_s.map(Positive::get), disk }
    }
}

impl<H: Hints> Architecture<H> {
    pub(super) fn check_deployment(&self, name: &str, workspace: &Workspace<H>) -> Vec<Result<(), Problem>> {
        let Deployment { is_gateway, sites, messages_per_s, .. } = workspace.deployment();
        let mut checks = vec![Problem::unless_within("site", sites.len(), 0..=limits::PARTS)];
        checks.extend(sites.iter().map(|site| Problem::unless_printable(site).map_err(|problem| problem.at("site"))));
        checks.extend(messages_per_s.map(|rate| Problem::unless_within("messages_per_s", rate, MESSAGES_PER_S)));
        checks.extend(workspace.disk_ms.map(|ms| Problem::unless_within("disk_ms", ms.get(), DISK_MS)));
        let first_gateway = self.workspaces.iter().find(|(_, other)| other.gateway).map(|(name, _)| name);
        checks.push(match (is_gateway, workspace.components.is_empty(), first_gateway) {
            (false, true, _) => {
                Err(Problem::new("this workspace is empty", "add an actor or a store").at("components"))
            }
            (true, false, _) => {
                Err(Problem::new("a gateway only forwards", "move these to another workspace").at("components"))
            }
            (true, _, Some(first)) if first != name => {
                let help = format!("raise the `count` of `{first}`, and list a `site` for each instance");
                Err(Problem::new("only one workspace can be the gateways", help).at("gateway"))
            }
            (true, ..) if sites.is_empty() && self.workspaces.iter().any(|(_, other)| other.site.is_some()) => {
                let message =
                    "these gateways have no `site`, so the way through them would skip the delays between sites";
                Err(Problem::new(message, "give them a `site`").at("gateway"))
            }
            _ => Ok(()),
        });
        checks
    }
}
