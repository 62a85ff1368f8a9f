use serde::{Deserialize, Serialize};

/// What a field means, which is all that a module knows about it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum FieldKind {
    /// A point in the world.
    Position,
    /// World units a second.
    Velocity,
    /// World units a second, each second.
    Acceleration,
    /// Radians.
    Angle,
    /// A unit quaternion.
    Rotation,
    /// A real number.
    Scalar,
    /// A whole number.
    Int,
    /// True or false.
    Bool,
    /// A string.
    Text,
    /// Opaque bytes.
    Bytes,
    /// One of the named choices.
    Enum(Vec<String>),
    /// A reference to an entity, or to none.
    Entity,
    /// Any number of values of one kind.
    List(Box<FieldKind>),
}

/// A field's place in its schema.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FieldId(pub usize);

/// One field of a type.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    /// The name that it was declared under.
    pub name: String,
    /// What it means.
    pub kind: FieldKind,
}
