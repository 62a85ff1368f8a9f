use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Tree;
use crate::catalogue::{catalogue, without_defaults};
use crate::encode::{PLUG_IN_MARK, same_ron};

/// A shared value of a `typetag` trait, written in RON as `Name` or `Name(parameter: value)`.
#[derive(Debug)]
pub struct PlugIn<T: ?Sized>(Arc<T>);

impl<T: ?Sized> PlugIn<T> {
    /// Wraps a plug-in that was constructed in code.
    pub fn new(plug_in: Box<T>) -> Self {
        Self(plug_in.into())
    }
}

impl<T: ?Sized> Clone for PlugIn<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T: ?Sized> Deref for PlugIn<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Shows the plug-in as RON, with only the parameters that differ from their defaults.
impl<T: ?Sized + Serialize> fmt::Display for PlugIn<T>
where
    Box<T>: DeserializeOwned,
{
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match Tree::encode(self) {
            Ok(tree) => without_defaults(tree, &catalogue::<Self>()).fmt(f),
            Err(_) => f.write_str("a plug-in that cannot be written as RON"),
        }
    }
}

/// Plug-ins are equal if they have the same name and parameters.
impl<T: ?Sized + Serialize> PartialEq for PlugIn<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || same_ron(self, other)
    }
}

impl<T: ?Sized + Serialize> Serialize for PlugIn<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_newtype_struct(PLUG_IN_MARK, &*self.0)
    }
}

impl<'de, T: ?Sized> Deserialize<'de> for PlugIn<T>
where
    Box<T>: Deserialize<'de>,
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Box::deserialize(deserializer).map(Self::new)
    }
}
