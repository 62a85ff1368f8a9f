//! How serde walks a tree's children, and its name.

use serde::de::{DeserializeSeed, Deserializer, EnumAccess, IntoDeserializer, MapAccess, SeqAccess};
use serde::de::{VariantAccess, Visitor};

use super::{Fault, Reader};

pub(super) struct Children<'a> {
    parent: Reader<'a>,
    next: usize,
    /// How many more items a hole makes up.
    holes: usize,
}

impl<'a> Children<'a> {
    pub(super) fn new(parent: Reader<'a>, holes: usize) -> Self {
        Self { parent, next: 0, holes: if parent.is_hole() { holes } else { 0 } }
    }

    pub(super) fn is_done(&self) -> bool {
        self.next == self.parent.tree.children.len()
    }
}

impl<'de> SeqAccess<'de> for Children<'_> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Fault> {
        if self.holes > 0 {
            self.holes -= 1;
            return seed.deserialize(self.parent).map(Some);
        }
        if self.is_done() {
            return Ok(None);
        }
        self.next += 1;
        self.parent.descend(self.next - 1, |child| seed.deserialize(child)).map(Some)
    }
}

impl<'de> MapAccess<'de> for Children<'_> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Fault> {
        let Some(key) = self.parent.tree.children.get(self.next).and_then(|child| child.key.as_deref()) else {
            return Ok(None);
        };
        let place = self.next;
        seed.deserialize(Reader::new(key, self.parent.trail))
            .map(Some)
            .map_err(|fault| Fault::BadKey { place, reason: fault.to_string() })
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        self.next_element_seed(seed)?.ok_or_else(|| Fault::expected("a value"))
    }
}

/// `Name(…)` seen as an enum's variant, or as the map of one entry that `typetag` wants.
pub(super) struct Tagged<'a> {
    content: Reader<'a>,
    tag: Option<&'a str>,
}

impl<'a> Tagged<'a> {
    pub(super) fn new(reader: Reader<'a>) -> Self {
        Self { content: Reader { name: None, ..reader }, tag: Some(reader.name.unwrap_or_default()) }
    }
}

impl<'de> MapAccess<'de> for Tagged<'_> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Fault> {
        self.tag.take().map(|tag| seed.deserialize(tag.into_deserializer())).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        seed.deserialize(self.content)
    }
}

impl<'de> EnumAccess<'de> for Tagged<'_> {
    type Error = Fault;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self), Fault> {
        seed.deserialize(self.tag.unwrap_or_default().into_deserializer()).map(|variant| (variant, self))
    }
}

impl<'de> VariantAccess<'de> for Tagged<'_> {
    type Error = Fault;

    fn unit_variant(self) -> Result<(), Fault> {
        serde::Deserialize::deserialize(self.content)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, Fault> {
        self.content.inner(|inner| seed.deserialize(inner))
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Fault> {
        self.content.deserialize_tuple(len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, fields: &'static [&'static str], visitor: V) -> Result<V::Value, Fault> {
        self.content.fields(fields, visitor)
    }
}
