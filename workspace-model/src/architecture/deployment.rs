//! Where a workspace's nodes stand, how much they can handle, and which of them are masters.

use std::fmt;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Time;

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
pub(super) struct Sites(pub(super) Vec<String>);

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
