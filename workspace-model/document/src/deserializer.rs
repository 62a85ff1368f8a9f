//! A serde deserializer over a [`Tree`]. It is lenient about form and strict about names.
//!
//! The methods that take a visitor are compiled for each type that is read. To keep builds short, they only call the
//! visitor, and leave every check and message to non-generic methods.

mod access;

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeSet;

use serde::de::{DeserializeOwned, Deserializer, Expected, IntoDeserializer, Visitor};

use crate::error::{DecodeError, ErrorTrace};
use crate::file_path::FILE_MARK;
use crate::limits;
use crate::tree::{Tree, TreeKind};
use access::{ChildAccess, TaggedAccess};

#[derive(Clone, Copy)]
pub(crate) struct TreeDeserializer<'a> {
    tree: &'a Tree,
    /// The tree's name, until it is consumed as a struct's name, an enum's variant or a plug-in's tag.
    name: Option<&'a str>,
    trace: &'a RefCell<ErrorTrace>,
}

impl<'a> TreeDeserializer<'a> {
    pub(crate) fn new(tree: &'a Tree, trace: &'a RefCell<ErrorTrace>) -> Self {
        Self { tree, name: tree.name(), trace }
    }

    /// Records the error of `result`, if any, in the trace.
    fn recorded<T>(self, result: Result<T, DecodeError>) -> Result<T, DecodeError> {
        result.map_err(|error| self.record(error))
    }

    /// Records the first error. This must happen before the error passes through a plug-in, which keeps only its text.
    fn record(self, error: DecodeError) -> DecodeError {
        self.trace.borrow_mut().error.get_or_insert_with(|| error.clone());
        error
    }

    fn child(self, index: usize) -> Self {
        Self::new(&self.tree.children[index], self.trace)
    }

    /// Records an error that arose in a child, and adds the child to the error's path.
    fn record_in_child(self, index: usize, error: DecodeError) -> DecodeError {
        self.trace.borrow_mut().path.push(index);
        self.record(error)
    }

    fn is_placeholder(self) -> bool {
        self.tree.kind == TreeKind::Placeholder
    }

    /// Call this only from non-generic methods, or the parser of `ron` is compiled into each calling crate.
    fn literal<T: DeserializeOwned>(self) -> Option<T> {
        match &self.tree.kind {
            TreeKind::Literal(text) => ron::from_str(text).ok(),
            TreeKind::Placeholder => ron::from_str("1").ok(),
            _ => None,
        }
    }

    fn boolean(self) -> Result<bool, DecodeError> {
        let boolean = self.literal().or(self.is_placeholder().then_some(false));
        boolean.ok_or_else(|| self.record(DecodeError::expected("`true` or `false`")))
    }

    fn number(self) -> Result<f64, DecodeError> {
        let number = self.literal::<f64>().or_else(|| self.literal::<i64>().map(|integer| integer as f64));
        self.recorded(match number {
            Some(number) if number.abs() <= limits::MAGNITUDE => Ok(number),
            Some(_) => Err(DecodeError::expected(format!("a finite number, no larger than {:e}", limits::MAGNITUDE))),
            None => Err(DecodeError::expected("a number")),
        })
    }

    fn integer(self, min: i64, max: u64) -> Result<IntegerLiteral, DecodeError> {
        match (self.literal::<u64>(), self.literal::<i64>()) {
            (Some(integer), _) if integer <= max => Ok(IntegerLiteral::Unsigned(integer)),
            (None, Some(integer)) if integer >= min => Ok(IntegerLiteral::Negative(integer)),
            _ => Err(self.record(DecodeError::expected(format!("a whole number from {min} to {max}")))),
        }
    }

    fn string(self) -> Result<Cow<'a, str>, DecodeError> {
        match &self.tree.kind {
            TreeKind::Text(text) => Ok(text.into()),
            TreeKind::File(path) => Ok(path.to_string_lossy()),
            TreeKind::Placeholder => Ok("".into()),
            _ => Err(self.record(DecodeError::expected("text in double quotes"))),
        }
    }

    /// The resolved path, if the newtype called `name` is a [`FilePath`](crate::FilePath) and this value is a string.
    fn file_path(self, name: &str) -> Option<String> {
        self.tree.file().filter(|_| name == FILE_MARK).map(|path| path.to_string_lossy().into_owned())
    }

    /// Infers what the value is from its syntax, for a type that accepts several forms.
    fn infer(self) -> InferredValue<'a> {
        match (&self.tree.kind, self.name) {
            (TreeKind::Text(_) | TreeKind::File(_) | TreeKind::Placeholder, _) => InferredValue::String,
            (TreeKind::Literal(_), _) => match (self.literal(), self.literal(), self.literal(), self.literal()) {
                (Some(boolean), ..) => InferredValue::Bool(boolean),
                (_, Some(integer), ..) => InferredValue::Integer(IntegerLiteral::Unsigned(integer)),
                (_, _, Some(integer), _) => InferredValue::Integer(IntegerLiteral::Negative(integer)),
                (.., Some(letter)) => InferredValue::Char(letter),
                _ => InferredValue::Number,
            },
            (_, Some("None" | "Some")) => InferredValue::Option,
            (TreeKind::Struct, Some(name)) if self.tree.children.is_empty() => InferredValue::BareName(name),
            (_, Some(_)) => InferredValue::Tagged,
            (TreeKind::Struct | TreeKind::Map, None) => InferredValue::Map,
            (TreeKind::List | TreeKind::Tuple, None) => InferredValue::Sequence,
        }
    }

    /// Checks that the value is a list or a tuple, and returns the visitor's description of what it expects.
    fn check_sequence(self, visitor: &dyn Expected) -> Result<String, DecodeError> {
        let expected = visitor.to_string();
        self.recorded(match (&self.tree.kind, self.name) {
            (TreeKind::List | TreeKind::Tuple | TreeKind::Placeholder, None) => Ok(expected),
            _ if expected == "a sequence" => Err(DecodeError::expected("a list in square brackets")),
            _ => Err(DecodeError::Expected(expected)),
        })
    }

    /// Visits the items of a list or a tuple. A placeholder stands for `placeholder_len` items.
    fn visit_items<'de, V: Visitor<'de>>(self, placeholder_len: usize, visitor: V) -> Result<V::Value, DecodeError> {
        let expected = self.check_sequence(&visitor)?;
        let mut items = ChildAccess::new(self, placeholder_len);
        let value = self.recorded(visitor.visit_seq(&mut items))?;
        if items.is_done() { Ok(value) } else { Err(self.record(DecodeError::Expected(expected))) }
    }

    /// The entries of a map or a struct, unless a key is repeated.
    fn entries(self) -> Result<ChildAccess<'a>, DecodeError> {
        let mut seen = BTreeSet::new();
        match self.tree.children.iter().position(|child| child.key().is_some_and(|key| !seen.insert(key))) {
            Some(index) => Err(self.record(DecodeError::Repeated { index })),
            None => Ok(ChildAccess::new(self, 0)),
        }
    }

    /// The entries of a map, or `None` if the visitor wants a plug-in.
    fn map_entries(self, visitor: &dyn Expected) -> Result<Option<ChildAccess<'a>>, DecodeError> {
        // typetag asks for a map with one entry. Only its `expecting` text tells it apart from a real map.
        let wants_plug_in = visitor.to_string().starts_with("dyn ");
        match self.tree.kind {
            TreeKind::Map => self.entries().map(Some),
            _ if wants_plug_in => Ok(None),
            TreeKind::Placeholder => self.entries().map(Some),
            _ => Err(self.record(DecodeError::expected("a map, as in `{\"name\": …}`"))),
        }
    }

    /// The fields of a struct, unless one is repeated or is not among the `known` ones.
    fn fields(self, known: &'static [&'static str]) -> Result<ChildAccess<'a>, DecodeError> {
        self.trace.borrow_mut().first_fields.get_or_insert(known);
        if !matches!(self.tree.kind, TreeKind::Struct | TreeKind::Placeholder) {
            let name = self.tree.name().unwrap_or_default();
            return Err(self.record(DecodeError::expected(match known.first() {
                Some(field) => format!("named fields, as in `{name}({field}: …)`"),
                None => format!("`{name}` alone, which takes no parameters"),
            })));
        }
        match self.tree.children.iter().position(|child| !child.key().is_some_and(|key| known.contains(&key))) {
            Some(index) => Err(self.record(DecodeError::UnknownField { index, known })),
            None => self.entries(),
        }
    }

    /// The variant of an enum, unless its name is not among the `known` ones.
    fn variant(self, known: &'static [&'static str]) -> Result<TaggedAccess<'a>, DecodeError> {
        // The visitor checks the name too, but inside a plug-in its error would arrive as text, without the choices.
        if self.name.is_some_and(|name| !known.is_empty() && !known.contains(&name)) {
            return Err(self.record(DecodeError::UnknownName(known.to_vec())));
        }
        Ok(TaggedAccess::new(self))
    }

    /// Consumes the value's name, which must be `name` or be omitted.
    fn consume_name(self, name: &'static str) -> Result<Self, DecodeError> {
        match self.name {
            Some(typed) if typed != name => Err(self.record(DecodeError::UnknownName(vec![name]))),
            _ => Ok(Self { name: None, ..self }),
        }
    }

    /// Reads the single value in `Name(value)`. Any other form is read as the inner value itself.
    fn inner<T>(self, read: impl FnOnce(Self) -> Result<T, DecodeError>) -> Result<T, DecodeError> {
        let is_wrapped = matches!((&self.tree.kind, self.tree.children.len()), (TreeKind::Tuple, 1));
        let inner = if is_wrapped { self.child(0) } else { Self { name: None, ..self } };
        read(inner).map_err(|error| if is_wrapped { self.record_in_child(0, error) } else { error })
    }
}

/// An integer in the form that a visitor takes it.
#[derive(Clone, Copy)]
enum IntegerLiteral {
    Unsigned(u64),
    Negative(i64),
}

impl IntegerLiteral {
    fn visit<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        match self {
            Self::Unsigned(integer) => visitor.visit_u64(integer),
            Self::Negative(integer) => visitor.visit_i64(integer),
        }
    }
}

/// What a value is, judged by its syntax alone.
enum InferredValue<'a> {
    Bool(bool),
    Integer(IntegerLiteral),
    Number,
    Char(char),
    String,
    Option,
    /// `Name`, with no brackets or with empty ones.
    BareName(&'a str),
    /// `Name(…)`.
    Tagged,
    Map,
    Sequence,
}

macro_rules! integers {
    ($($method:ident: $integer:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
            self.recorded(self.integer(<$integer>::MIN as i64, <$integer>::MAX as u64)?.visit(visitor))
        }
    )*};
}

macro_rules! forward_to {
    ($target:ident: $($method:ident),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
            self.$target(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for TreeDeserializer<'_> {
    type Error = DecodeError;

    integers!(deserialize_i8: i8, deserialize_i16: i16, deserialize_i32: i32, deserialize_i64: i64);
    integers!(deserialize_u8: u8, deserialize_u16: u16, deserialize_u32: u32, deserialize_u64: u64);
    forward_to!(deserialize_f64: deserialize_f32);
    forward_to!(deserialize_str: deserialize_string, deserialize_identifier);
    forward_to!(deserialize_any: deserialize_char, deserialize_bytes, deserialize_byte_buf);

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        self.recorded(match self.infer() {
            InferredValue::Bool(boolean) => visitor.visit_bool(boolean),
            InferredValue::Integer(integer) => integer.visit(visitor),
            InferredValue::Number => self.deserialize_f64(visitor),
            InferredValue::Char(letter) => visitor.visit_char(letter),
            InferredValue::String => self.deserialize_str(visitor),
            InferredValue::Option => self.deserialize_option(visitor),
            InferredValue::BareName(name) => visitor.visit_str(name),
            InferredValue::Tagged => visitor.visit_map(TaggedAccess::new(self)),
            InferredValue::Map => visitor.visit_map(self.entries()?),
            InferredValue::Sequence => self.visit_items(0, visitor),
        })
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        visitor.visit_bool(self.boolean()?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        self.recorded(visitor.visit_f64(self.number()?))
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        self.recorded(visitor.visit_str(&self.string()?))
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        match self.name {
            Some("Some") => self.inner(|inner| visitor.visit_some(inner)),
            Some("None") => visitor.visit_none(),
            _ if self.is_placeholder() => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        self.fields(&[])?;
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value, DecodeError> {
        self.consume_name(name)?.deserialize_unit(visitor)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        match self.file_path(name) {
            Some(path) => visitor.visit_newtype_struct(path.into_deserializer()),
            None if self.tree.name() == Some(name) => self.inner(|inner| visitor.visit_newtype_struct(inner)),
            None => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        self.visit_items(0, visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value, DecodeError> {
        self.visit_items(len, visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        len: usize,
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        self.consume_name(name)?.visit_items(len, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        self.recorded(match self.map_entries(&visitor)? {
            Some(entries) => visitor.visit_map(entries),
            None => visitor.visit_map(TaggedAccess::new(self)),
        })
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        self.recorded(visitor.visit_map(self.consume_name(name)?.fields(fields)?))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, DecodeError> {
        self.recorded(visitor.visit_enum(self.variant(known)?))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, DecodeError> {
        visitor.visit_unit()
    }
}
