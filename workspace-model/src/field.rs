use serde::{Deserialize, Serialize};

/// What a field means. Its kind is all that a module knows about a field.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum FieldKind {
    /// A point in the world.
    Position,
    /// A velocity, in world units a second.
    Velocity,
    /// An acceleration, in world units a second squared.
    Acceleration,
    /// An angle, in radians.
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
    /// The entity of the same store that this one rides on, or none. The position, the velocity and the orientation are
    /// stored and written in that entity's frame, and are read in the world's.
    Parent,
}

/// The index of a field in its schema.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FieldId(pub usize);

/// One field of a type.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Field {
    /// The field's declared name.
    pub name: String,
    /// What the field means.
    pub kind: FieldKind,
}
