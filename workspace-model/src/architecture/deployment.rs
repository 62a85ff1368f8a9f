//! Where a workspace's nodes are located, how much load they can handle, and which nodes are masters.

use std::fmt;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Time;

/// Which nodes of a connector hold its whole world, and so may be the masters of its entities.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Masters {
    /// Only the authority, which has one instance.
    Authority,
    /// Each instance of the authority's workspace.
    Servers,
    /// Every node that has a copy of the store.
    Everyone,
}

/// The deployment attributes of a workspace's nodes.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Deployment {
    /// Whether the nodes only relay messages between players and servers.
    pub is_gateway: bool,
    /// The sites of the instances, assigned round robin.
    pub sites: Vec<String>,
    /// How many messages each node can receive or send in a second, in the testbed.
    pub messages_per_s: Option<f64>,
    /// How long each node takes to make a transaction durable, in the testbed.
    pub disk: Time,
}

impl Deployment {
    /// The site of an instance, if the workspace declares any.
    pub fn site(&self, instance: u32) -> Option<&str> {
        self.sites.get((instance as usize).checked_rem(self.sites.len())?).map(String::as_str)
    }
}

/// The `site` attribute: one name, or a list of names.
#[derive(Debug, Clone)]
pub(super) struct SiteList(pub(super) Vec<String>);

impl Serialize for SiteList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.as_slice() {
            [only] => only.serialize(serializer),
            all => all.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for SiteList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self(Vec::new()))
    }
}

impl<'de> Visitor<'de> for SiteList {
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
