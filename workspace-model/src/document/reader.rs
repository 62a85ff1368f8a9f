//! Tree to type: a serde deserializer that is lenient about form and strict about names.

mod access;

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde::de::{Deserializer, Expected, IntoDeserializer, Visitor};

use super::Tree;
use super::fault::{Fault, Trail};
use super::tree::Shape;
use crate::assets::FILE_MARK;
use crate::limits;
use access::{Children, Tagged};

#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    tree: &'a Tree,
    /// The tree's name, unless it has been used up as a variant or a plug-in's tag.
    name: Option<&'a str>,
    trail: &'a RefCell<Trail>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(tree: &'a Tree, trail: &'a RefCell<Trail>) -> Self {
        Self { tree, name: tree.name(), trail }
    }

    /// Keeps a fault on the trail. That must happen before it passes through a plug-in, which leaves only its text.
    fn noted<T>(self, result: Result<T, Fault>) -> Result<T, Fault> {
        result.inspect_err(|fault| {
            self.trail.borrow_mut().fault.get_or_insert_with(|| fault.clone());
        })
    }

    /// Reads the child at `place`.
    fn descend<T>(self, place: usize, read: impl FnOnce(Self) -> Result<T, Fault>) -> Result<T, Fault> {
        let result = read(Self::new(&self.tree.children[place], self.trail));
        self.noted(result).inspect_err(|_| self.trail.borrow_mut().places.push(place))
    }

    fn is_hole(self) -> bool {
        self.tree.shape == Shape::Hole
    }

    fn literal<T: serde::de::DeserializeOwned>(self) -> Option<T> {
        match &self.tree.shape {
            Shape::Literal(text) => ron::from_str(text).ok(),
            Shape::Hole => ron::from_str("1").ok(),
            _ => None,
        }
    }

    fn number(self) -> Result<f64, Fault> {
        let number = self.literal::<f64>().or_else(|| self.literal::<i64>().map(|whole| whole as f64));
        match number.ok_or_else(|| Fault::expected("a number"))? {
            number if number.abs() <= limits::MAGNITUDE => Ok(number),
            _ => Err(Fault::expected(format!("a finite number, no larger than {:e}", limits::MAGNITUDE))),
        }
    }

    fn whole<'de, V: Visitor<'de>>(self, visitor: V, least: i64, most: u64) -> Result<V::Value, Fault> {
        self.noted(match (self.literal::<u64>(), self.literal::<i64>()) {
            (Some(whole), _) if whole <= most => visitor.visit_u64(whole),
            (None, Some(whole)) if whole >= least => visitor.visit_i64(whole),
            _ => Err(Fault::expected(format!("a whole number from {least} to {most}"))),
        })
    }

    fn items<'de, V: Visitor<'de>>(self, holes: usize, visitor: V) -> Result<V::Value, Fault> {
        let expected = (&visitor as &dyn Expected).to_string();
        let mut items = Children::new(self, holes);
        let value = match (&self.tree.shape, self.name) {
            (Shape::List | Shape::Tuple | Shape::Hole, None) => visitor.visit_seq(&mut items),
            _ if expected == "a sequence" => Err(Fault::expected("a list in square brackets")),
            _ => Err(Fault::expected(&expected)),
        };
        self.noted(value.and_then(|value| if items.is_done() { Ok(value) } else { Err(Fault::Expected(expected)) }))
    }

    fn entries<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let mut seen = BTreeSet::new();
        match self.tree.children.iter().position(|child| child.key().is_some_and(|key| !seen.insert(key))) {
            Some(place) => Err(Fault::Repeated { place }),
            None => visitor.visit_map(Children::new(self, 0)),
        }
    }

    fn fields<'de, V: Visitor<'de>>(self, known: &'static [&'static str], visitor: V) -> Result<V::Value, Fault> {
        self.trail.borrow_mut().first_fields.get_or_insert(known);
        if !matches!(self.tree.shape, Shape::Struct | Shape::Hole) {
            let name = self.tree.name().unwrap_or_default();
            return Err(Fault::expected(match known.first() {
                Some(field) => format!("named fields, as in `{name}({field}: …)`"),
                None => format!("`{name}` alone, which takes no parameters"),
            }));
        }
        match self.tree.children.iter().position(|child| !child.key().is_some_and(|key| known.contains(&key))) {
            Some(place) => Err(Fault::UnknownField { place, known }),
            None => self.entries(visitor),
        }
    }

    /// Uses up the name, which may be left out but not be another.
    fn named(self, name: &'static str) -> Result<Self, Fault> {
        match self.name {
            Some(typed) if typed != name => self.noted(Err(Fault::UnknownName(vec![name]))),
            _ => Ok(Self { name: None, ..self }),
        }
    }

    /// Reads the one value in `Name(value)`. Anything else stands for that value itself.
    fn inner<T>(self, read: impl FnOnce(Self) -> Result<T, Fault>) -> Result<T, Fault> {
        match (&self.tree.shape, self.tree.children.as_slice()) {
            (Shape::Tuple, [_]) => self.descend(0, read),
            _ => read(Self { name: None, ..self }),
        }
    }
}

macro_rules! whole_numbers {
    ($($method:ident: $whole:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            self.whole(visitor, <$whole>::MIN as i64, <$whole>::MAX as u64)
        }
    )*};
}

macro_rules! same_as {
    ($target:ident: $($method:ident),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
            self.$target(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = Fault;

    whole_numbers!(deserialize_i8: i8, deserialize_i16: i16, deserialize_i32: i32, deserialize_i64: i64);
    whole_numbers!(deserialize_u8: u8, deserialize_u16: u16, deserialize_u32: u32, deserialize_u64: u64);
    same_as!(deserialize_f64: deserialize_f32);
    same_as!(deserialize_str: deserialize_string, deserialize_identifier);
    same_as!(deserialize_any: deserialize_char, deserialize_bytes, deserialize_byte_buf);

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.noted(match (&self.tree.shape, self.name) {
            (Shape::Text(_) | Shape::File(_) | Shape::Hole, _) => self.deserialize_str(visitor),
            (Shape::Literal(_), _) => match (self.literal(), self.literal(), self.literal(), self.literal()) {
                (Some(truth), ..) => visitor.visit_bool(truth),
                (_, Some(whole), ..) => visitor.visit_u64(whole),
                (_, _, Some(whole), _) => visitor.visit_i64(whole),
                (.., Some(letter)) => visitor.visit_char(letter),
                _ => self.deserialize_f64(visitor),
            },
            (_, Some("None" | "Some")) => self.deserialize_option(visitor),
            (Shape::Struct, Some(name)) if self.tree.children.is_empty() => visitor.visit_str(name),
            (_, Some(_)) => visitor.visit_map(Tagged::new(self)),
            (Shape::Struct | Shape::Map, None) => self.entries(visitor),
            (Shape::List | Shape::Tuple, None) => self.items(0, visitor),
        })
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        let truth = self.literal().or(self.is_hole().then_some(false));
        visitor.visit_bool(self.noted(truth.ok_or_else(|| Fault::expected("`true` or `false`")))?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.noted(self.number().and_then(|number| visitor.visit_f64(number)))
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.noted(match &self.tree.shape {
            Shape::Text(text) => visitor.visit_str(text),
            Shape::File(path) => visitor.visit_str(&path.to_string_lossy()),
            Shape::Hole => visitor.visit_str(""),
            _ => Err(Fault::expected("text in double quotes")),
        })
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.name {
            Some("Some") => self.inner(|inner| visitor.visit_some(inner)),
            Some("None") => visitor.visit_none(),
            _ if self.is_hole() => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.noted(self.fields(&[], serde::de::IgnoredAny))?;
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, Fault> {
        self.named(name)?.deserialize_unit(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, Fault> {
        match self.tree.file().filter(|_| name == FILE_MARK) {
            Some(path) => visitor.visit_newtype_struct(path.to_string_lossy().into_deserializer()),
            None if self.tree.name() == Some(name) => self.inner(|inner| visitor.visit_newtype_struct(inner)),
            None => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        self.items(0, visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, Fault> {
        self.items(len, visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, Fault> {
        self.named(name)?.items(len, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        // typetag asks for a map of one entry, and only its description of itself tells it from a real map.
        let wants_plug_in = (&visitor as &dyn Expected).to_string().starts_with("dyn ");
        self.noted(match self.tree.shape {
            Shape::Map => self.entries(visitor),
            _ if wants_plug_in => visitor.visit_map(Tagged::new(self)),
            Shape::Hole => self.entries(visitor),
            _ => Err(Fault::expected("a map, as in `{\"name\": …}`")),
        })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        self.noted(self.named(name).and_then(|reader| reader.fields(fields, visitor)))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        // Inside a plug-in, the visitor's own error would come back as bare text, without the choices.
        if self.name.is_some_and(|name| !known.is_empty() && !known.contains(&name)) {
            return self.noted(Err(Fault::UnknownName(known.to_vec())));
        }
        self.noted(visitor.visit_enum(Tagged::new(self)))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_unit()
    }
}
