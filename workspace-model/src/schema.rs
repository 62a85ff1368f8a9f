use serde::{Deserialize, Serialize};

use crate::Problem;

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

/// The layout of a type of entity.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Schema {
    name: String,
    fields: Vec<Field>,
    position: Option<FieldId>,
    velocity: Option<FieldId>,
    orientation: Option<FieldId>,
}

impl Schema {
    /// A type with these fields, in this order.
    pub fn new(name: &str, fields: impl IntoIterator<Item = (impl Into<String>, FieldKind)>) -> Self {
        let fields = fields.into_iter().map(|(name, kind)| Field { name: name.into(), kind }).collect();
        let mut schema = Self { name: name.into(), fields, position: None, velocity: None, orientation: None };
        schema.position = schema.first(&FieldKind::Position);
        schema.velocity = schema.first(&FieldKind::Velocity);
        schema.orientation = schema.first(&FieldKind::Rotation).or(schema.first(&FieldKind::Angle));
        schema
    }

    /// The type's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The fields, in declared order.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The field with that name.
    pub fn field(&self, name: &str) -> Option<FieldId> {
        self.fields.iter().position(|field| field.name == name).map(FieldId)
    }

    /// The first field of a kind.
    pub fn first(&self, kind: &FieldKind) -> Option<FieldId> {
        self.fields.iter().position(|field| field.kind == *kind).map(FieldId)
    }

    /// Where an entity is: its first `Position` field.
    #[inline]
    pub fn position(&self) -> Option<FieldId> {
        self.position
    }

    /// How an entity moves: its first `Velocity` field.
    #[inline]
    pub fn velocity(&self) -> Option<FieldId> {
        self.velocity
    }

    /// Which way an entity faces: its first `Rotation` field, or else its first `Angle`.
    #[inline]
    pub fn orientation(&self) -> Option<FieldId> {
        self.orientation
    }

    /// The first field of a kind that a plug-in, named `user`, cannot do without.
    pub fn require(&self, kind: &FieldKind, user: &str) -> Result<FieldId, Problem> {
        self.first(kind).ok_or_else(|| {
            let (name, field) = (&self.name, format!("{kind:?}").to_lowercase());
            Problem::new(
                format!("{user} needs a field of kind {kind:?}, and the type `{name}` has none"),
                format!("add `\"{field}\": {kind:?}` to the fields of `{name}`, or replace {user}"),
            )
        })
    }
}
