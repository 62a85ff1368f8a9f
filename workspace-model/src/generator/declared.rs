//! The part of an architecture that code is generated from.

use indexmap::IndexMap;
use serde::Deserialize;

use crate::document::{Decoded, Diagnostic, Tree, Version};
use crate::{FieldKind, Problem};

pub(crate) type DeclaredFields = IndexMap<String, FieldKind>;

#[derive(Deserialize)]
#[serde(rename = "Architecture")]
pub(crate) struct DeclaredTypes {
    pub(crate) wire_seed: Option<u64>,
    pub(crate) types: IndexMap<String, DeclaredType>,
}

#[derive(Deserialize)]
#[serde(rename = "Type")]
pub(crate) struct DeclaredType {
    pub(crate) fields: DeclaredFields,
    #[serde(default)]
    pub(crate) operations: IndexMap<String, DeclaredFields>,
}

impl DeclaredTypes {
    /// Decodes the types. Only the known attributes that are not needed are removed first, so a misspelt one is still
    /// an error.
    pub(crate) fn read(architecture: &Tree) -> Result<Decoded<Self>, Diagnostic> {
        if architecture.get(&["types"]).is_none() {
            return Err(
                architecture.blame(Problem::new("this has no `types`", "give an architecture, or an experiment"))
            );
        }
        let mut tree = architecture.clone();
        if let Some(version) =
            tree.get(&["version"]).filter(|it| (*it).clone().decode::<Version>().into_result().is_err())
        {
            return Err(version.blame(Problem::new("this version of the format is not known", "update plugsync")));
        }
        tree.retain(|it| !matches!(it.key(), Some("version" | "name" | "workspaces" | "connectors")));
        for types in tree.children_mut().iter_mut().filter(|it| it.key() == Some("types")) {
            for declared in types.children_mut() {
                declared.retain(|it| !matches!(it.key(), Some("rules" | "bounds" | "migrations")));
            }
        }
        Ok(tree.decode())
    }
}
