//! Item types, which can inherit from each other.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use plugsync_workspace_model::Problem;
use serde::{Deserialize, Serialize};

use crate::thing::{CHARACTER, SCOREBOARD};

/// The most item types in a catalogue. `MAX_LEVELS` is the deepest inheritance.
const MAX_TYPES: usize = 1024;
const MAX_LEVELS: usize = 32;

/// An item type. A property that it omits is inherited from its parent, and defaults to 0.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ItemType {
    /// The name of the parent type.
    pub is: Option<String>,
    /// How much of a character's capacity the item uses.
    pub weight: Option<u32>,
    /// What the item is worth.
    pub value: Option<u32>,
}

/// The item types of the town, or of one subgame.
#[derive(Debug)]
pub struct Catalogue(BTreeMap<String, ItemType>);

impl Catalogue {
    /// Checks and combines two lists of types. A type in `later` replaces one of the same name in `first`.
    pub(crate) fn new(first: &IndexMap<String, ItemType>, later: Vec<(String, ItemType)>) -> Result<Self, Problem> {
        let catalogue = Self(first.clone().into_iter().chain(later).collect());
        if catalogue.0.len() > MAX_TYPES {
            return Err(Problem::new(format!("there are more than {MAX_TYPES} types of item"), "remove some"));
        }
        for (name, declared) in &catalogue.0 {
            catalogue.check(name, declared).map_err(|it| it.at(name))?;
        }
        Ok(catalogue)
    }

    fn check(&self, name: &str, declared: &ItemType) -> Result<(), Problem> {
        Problem::unless_printable(name).map_err(Problem::in_key)?;
        if [CHARACTER, SCOREBOARD].contains(&name) {
            return Err(Problem::new(format!("`{name}` is a kind of the town's own"), "choose another name").in_key());
        }
        if let Some(parent) = &declared.is {
            self.require(parent).map_err(|it| it.at("is"))?;
        }
        if self.self_and_ancestors(name).nth(MAX_LEVELS).is_some() {
            let message = format!("`{name}` descends from itself, or through more than {MAX_LEVELS} levels");
            return Err(Problem::new(message, "remove one `is`").at("is"));
        }
        Ok(())
    }

    pub(crate) fn require(&self, kind: &str) -> Result<(), Problem> {
        if self.0.contains_key(kind) { Ok(()) } else { Err(Problem::unknown("type of item", kind, self.0.keys())) }
    }

    fn self_and_ancestors(&self, kind: &str) -> impl Iterator<Item = (&String, &ItemType)> {
        std::iter::successors(self.0.get_key_value(kind), |(_, child)| self.0.get_key_value(child.is.as_ref()?))
    }

    /// Finds the item type that a player typed, ignoring case if there is no exact match.
    pub(crate) fn find(&self, typed: &str) -> Option<&str> {
        find_name(typed, self.0.keys().map(String::as_str))
    }

    /// Whether `kind` is `ancestor` or inherits from it.
    pub fn is_a(&self, kind: &str, ancestor: &str) -> bool {
        self.self_and_ancestors(kind).any(|(name, _)| name == ancestor)
    }

    /// The weight of an item of type `kind`.
    pub fn weight(&self, kind: &str) -> u32 {
        self.self_and_ancestors(kind).find_map(|(_, declared)| declared.weight).unwrap_or_default()
    }

    /// The value of an item of type `kind`.
    pub fn value(&self, kind: &str) -> u32 {
        self.self_and_ancestors(kind).find_map(|(_, declared)| declared.value).unwrap_or_default()
    }
}

/// Finds the name that equals `typed`, or else one that differs from it only in case.
pub(crate) fn find_name<'a>(typed: &str, mut names: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
    let lower_case = typed.to_lowercase();
    names.clone().find(|name| *name == typed).or_else(|| names.find(|name| name.to_lowercase() == lower_case))
}
