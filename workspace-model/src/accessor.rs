//! Fields with Rust types, which `plugsync generate` writes the bindings for.

use std::marker::PhantomData;

use glam::{DQuat, DVec3};

use crate::{Entity, EntityId, FieldId, FieldKind, Problem, Schema, Value, Writes};

/// What a field can hold, as a Rust type.
pub trait Content {
    /// The same as it is read, which borrows texts and bytes.
    type Read<'a>;

    /// What a value holds. One of another kind, or none, reads as a new entity's.
    fn read(value: Option<&Value>) -> Self::Read<'_>;

    /// It as a value.
    fn into_value(self) -> Value;

    /// The content of an entity's field.
    fn of(entity: Entity<'_>, field: FieldId) -> Self::Read<'_> {
        Self::read(entity.discrete(field))
    }
}

/// One field of a type, whose content is a `T`.
#[derive(Debug)]
pub struct Accessor<T>(FieldId, PhantomData<fn() -> T>);

impl<T> Clone for Accessor<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Accessor<T> {}

impl<T: Content> Accessor<T> {
    /// The field of that name and kind, which a plug-in, named `user`, cannot do without.
    pub fn bind(schema: &Schema, name: &str, kind: &FieldKind, user: &str) -> Result<Self, Problem> {
        schema.require_named(name, kind, user).map(|field| Self(field, PhantomData))
    }

    /// Its place in the type.
    pub fn id(self) -> FieldId {
        self.0
    }

    /// Its content, in an entity of its type.
    pub fn get(self, entity: Entity<'_>) -> T::Read<'_> {
        T::of(entity, self.0)
    }

    /// Gives it new content.
    pub fn set(self, writes: &mut Writes, entity: EntityId, content: T) {
        writes.set(entity, self.0, content.into_value());
    }
}

macro_rules! plain_content {
    ($($variant:ident($type:ty)),*) => {$(
        impl Content for $type {
            type Read<'a> = Self;

            fn read(value: Option<&Value>) -> Self {
                if let Some(Value::$variant(content)) = value { *content } else { Self::default() }
            }

            fn into_value(self) -> Value {
                Value::$variant(self)
            }

            fn of(entity: Entity<'_>, field: FieldId) -> Self {
                Self::read(Some(&entity.get(field)))
            }
        }
    )*};
}

plain_content!(Vector(DVec3), Number(f64), Rotation(DQuat), Int(i64), Bool(bool), Entity(Option<EntityId>));

impl Content for String {
    type Read<'a> = &'a str;

    fn read(value: Option<&Value>) -> &str {
        if let Some(Value::Text(text)) = value { text } else { "" }
    }

    fn into_value(self) -> Value {
        Value::Text(self)
    }
}

impl Content for Vec<u8> {
    type Read<'a> = &'a [u8];

    fn read(value: Option<&Value>) -> &[u8] {
        if let Some(Value::Bytes(bytes)) = value { bytes } else { &[] }
    }

    fn into_value(self) -> Value {
        Value::Bytes(self)
    }
}

impl<T: Content> Content for Vec<T> {
    type Read<'a> = Vec<T::Read<'a>>;

    fn read(value: Option<&Value>) -> Self::Read<'_> {
        if let Some(Value::List(items)) = value {
            items.iter().map(|item| T::read(Some(item))).collect()
        } else {
            Vec::new()
        }
    }

    fn into_value(self) -> Value {
        Value::List(self.into_iter().map(T::into_value).collect())
    }
}
