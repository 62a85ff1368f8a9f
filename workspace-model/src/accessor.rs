//! Typed access to fields. `plugsync generate` writes the bindings that use it.

use std::marker::PhantomData;

use glam::{DQuat, DVec3};

use crate::{Entity, EntityId, FieldId, FieldKind, Problem, Schema, Value, Writes};

/// A Rust type that a field can hold.
pub trait Content {
    /// The type that a read returns. It borrows texts and bytes.
    type Read<'a>;

    /// Converts from a value. A missing value, or one of another kind, reads as the field's initial value.
    fn read(value: Option<&Value>) -> Self::Read<'_>;

    /// Converts into a value.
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
    /// Finds the field with this name and kind. `user` names the plug-in that needs it, for the error message.
    pub fn bind(schema: &Schema, name: &str, kind: &FieldKind, user: &str) -> Result<Self, Problem> {
        schema.require_named(name, kind, user).map(|field| Self(field, PhantomData))
    }

    /// The field's id in its schema.
    pub fn id(self) -> FieldId {
        self.0
    }

    /// Reads the field of an entity, which must be of the type that the accessor was bound to.
    pub fn get(self, entity: Entity<'_>) -> T::Read<'_> {
        T::of(entity, self.0)
    }

    /// Adds a write of the field to `writes`.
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
