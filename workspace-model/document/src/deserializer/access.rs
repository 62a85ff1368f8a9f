//! Serde's access traits for a tree: its children as a sequence or a map, and its name as a tag.

use serde::de::{DeserializeSeed, Deserializer, EnumAccess, IntoDeserializer, MapAccess, SeqAccess};
use serde::de::{VariantAccess, Visitor};

use super::TreeDeserializer;
use crate::error::DecodeError;

pub(super) struct ChildAccess<'a> {
    parent: TreeDeserializer<'a>,
    next: usize,
    /// How many more items to make up, if the parent is a placeholder.
    placeholder_items: usize,
}

impl<'a> ChildAccess<'a> {
    pub(super) fn new(parent: TreeDeserializer<'a>, placeholder_items: usize) -> Self {
        Self { parent, next: 0, placeholder_items: if parent.is_placeholder() { placeholder_items } else { 0 } }
    }

    pub(super) fn is_done(&self) -> bool {
        self.next == self.parent.tree.children.len()
    }

    /// Takes the next item, with its index in the parent. An item that a placeholder stands for has no index.
    fn advance(&mut self) -> Option<(TreeDeserializer<'a>, Option<usize>)> {
        if self.placeholder_items > 0 {
            self.placeholder_items -= 1;
            return Some((self.parent, None));
        }
        if self.is_done() {
            return None;
        }
        let index = self.next;
        self.next += 1;
        Some((self.parent.child(index), Some(index)))
    }

    fn record_in_item(&self, index: Option<usize>, error: DecodeError) -> DecodeError {
        match index {
            Some(index) => self.parent.record_in_child(index, error),
            None => error,
        }
    }

    fn peek_key(&self) -> Option<TreeDeserializer<'a>> {
        let key = self.parent.tree.children.get(self.next)?.key.as_deref()?;
        Some(TreeDeserializer::new(key, self.parent.trace))
    }

    fn bad_key(&self, error: DecodeError) -> DecodeError {
        DecodeError::BadKey { index: self.next, reason: error.to_string() }
    }
}

fn missing_value() -> DecodeError {
    DecodeError::expected("a value")
}

impl<'de> SeqAccess<'de> for ChildAccess<'_> {
    type Error = DecodeError;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, DecodeError> {
        let Some((child, index)) = self.advance() else { return Ok(None) };
        seed.deserialize(child).map(Some).map_err(|error| self.record_in_item(index, error))
    }
}

impl<'de> MapAccess<'de> for ChildAccess<'_> {
    type Error = DecodeError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, DecodeError> {
        let Some(key) = self.peek_key() else { return Ok(None) };
        seed.deserialize(key).map(Some).map_err(|error| self.bad_key(error))
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, DecodeError> {
        let (child, index) = self.advance().ok_or_else(missing_value)?;
        seed.deserialize(child).map_err(|error| self.record_in_item(index, error))
    }
}

/// `Name(…)` seen as an enum's variant, or as the map of one entry that `typetag` wants.
pub(super) struct TaggedAccess<'a> {
    content: TreeDeserializer<'a>,
    tag: Option<&'a str>,
}

impl<'a> TaggedAccess<'a> {
    pub(super) fn new(deserializer: TreeDeserializer<'a>) -> Self {
        Self {
            content: TreeDeserializer { name: None, ..deserializer },
            tag: Some(deserializer.name.unwrap_or_default()),
        }
    }
}

impl<'de> MapAccess<'de> for TaggedAccess<'_> {
    type Error = DecodeError;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, DecodeError> {
        self.tag.take().map(|tag| seed.deserialize(tag.into_deserializer())).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, DecodeError> {
        seed.deserialize(self.content)
    }
}

impl<'de> EnumAccess<'de> for TaggedAccess<'_> {
    type Error = DecodeError;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), DecodeError> {
        seed.deserialize(self.tag.unwrap_or_default().into_deserializer()).map(|variant| (variant, self))
    }
}

impl<'de> VariantAccess<'de> for TaggedAccess<'_> {
    type Error = DecodeError;

    fn unit_variant(self) -> Result<(), DecodeError> {
        serde::Deserialize::deserialize(self.content)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, DecodeError> {
        self.content.inner(|inner| seed.deserialize(inner))
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, DecodeError> {
        self.content.deserialize_tuple(len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        visitor.visit_map(self.content.fields(fields)?)
    }
}
