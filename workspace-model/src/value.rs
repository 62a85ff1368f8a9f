use glam::{DQuat, DVec3};

use crate::{EntityId, FieldKind, limits};

/// The content of one field of one entity.
#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    /// A `Position`, a `Velocity` or an `Acceleration`.
    Vector(DVec3),
    /// An `Angle` or a `Scalar`.
    Number(f64),
    /// A `Rotation`.
    Rotation(DQuat),
    /// An `Int`.
    Int(i64),
    /// A `Bool`.
    Bool(bool),
    /// A `Text`.
    Text(String),
    /// `Bytes`.
    Bytes(Vec<u8>),
    /// An `Enum`, as the index of its choice.
    Choice(u32),
    /// An `Entity` or a `Parent`.
    Entity(Option<EntityId>),
    /// A `List`.
    List(Vec<Value>),
}

impl Value {
    /// What a field holds until it is first written.
    pub fn initial(kind: &FieldKind) -> Self {
        match kind {
            FieldKind::Position | FieldKind::Velocity | FieldKind::Acceleration => Self::Vector(DVec3::ZERO),
            FieldKind::Angle | FieldKind::Scalar => Self::Number(0.0),
            FieldKind::Rotation => Self::Rotation(DQuat::IDENTITY),
            FieldKind::Int => Self::Int(0),
            FieldKind::Bool => Self::Bool(false),
            FieldKind::Text => Self::Text(String::new()),
            FieldKind::Bytes => Self::Bytes(Vec::new()),
            FieldKind::Enum(_) => Self::Choice(0),
            FieldKind::Entity | FieldKind::Parent => Self::Entity(None),
            FieldKind::List(_) => Self::List(Vec::new()),
        }
    }

    /// Whether a field of that kind can hold the value: the right variant, finite, and not too long.
    pub fn fits(&self, kind: &FieldKind) -> bool {
        match (self, kind) {
            (Self::Vector(vector), FieldKind::Position | FieldKind::Velocity | FieldKind::Acceleration) => {
                vector.is_finite()
            }
            (Self::Number(number), FieldKind::Angle | FieldKind::Scalar) => number.is_finite(),
            (Self::Rotation(rotation), FieldKind::Rotation) => rotation.is_finite(),
            (Self::Int(_), FieldKind::Int) | (Self::Bool(_), FieldKind::Bool) => true,
            (Self::Entity(_), FieldKind::Entity | FieldKind::Parent) => true,
            (Self::Text(text), FieldKind::Text) => text.len() <= limits::VALUE_LEN,
            (Self::Bytes(bytes), FieldKind::Bytes) => bytes.len() <= limits::VALUE_LEN,
            (Self::Choice(choice), FieldKind::Enum(choices)) => (*choice as usize) < choices.len(),
            (Self::List(items), FieldKind::List(kind)) => {
                items.len() <= limits::VALUE_LEN && items.iter().all(|item| item.fits(kind))
            }
            _ => false,
        }
    }

    /// Whether two values have the same bits, and so the same checksum. Unlike `==`, this distinguishes 0 from -0.
    pub fn is_identical(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Vector(a), Self::Vector(b)) => a.to_array().map(f64::to_bits) == b.to_array().map(f64::to_bits),
            (Self::Rotation(a), Self::Rotation(b)) => a.to_array().map(f64::to_bits) == b.to_array().map(f64::to_bits),
            (Self::Number(a), Self::Number(b)) => a.to_bits() == b.to_bits(),
            (Self::List(a), Self::List(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.is_identical(b)),
            _ => self == other,
        }
    }

    /// Feeds the value's bits to a hash, in an order that is the same on every machine.
    pub(crate) fn digest(&self, feed: &mut impl FnMut(&[u8])) {
        let mut floats = |floats: &[f64]| {
            for float in floats {
                feed(&float.to_le_bytes());
            }
        };
        match self {
            Self::Vector(vector) => floats(&vector.to_array()),
            Self::Number(number) => floats(&[*number]),
            Self::Rotation(rotation) => floats(&rotation.to_array()),
            Self::Int(int) => feed(&int.to_le_bytes()),
            Self::Bool(bool) => feed(&[u8::from(*bool)]),
            Self::Text(text) => digest_bytes(text.as_bytes(), feed),
            Self::Bytes(bytes) => digest_bytes(bytes, feed),
            Self::Choice(choice) => feed(&choice.to_le_bytes()),
            Self::Entity(None) => digest_bytes(&[], feed),
            Self::Entity(Some(id)) => {
                digest_bytes([id.spawner.bits(), id.counter].map(u64::to_le_bytes).as_flattened(), feed)
            }
            Self::List(items) => {
                feed(&(items.len() as u64).to_le_bytes());
                for item in items {
                    item.digest(feed);
                }
            }
        }
    }
}

fn digest_bytes(bytes: &[u8], feed: &mut impl FnMut(&[u8])) {
    feed(&(bytes.len() as u64).to_le_bytes());
    feed(bytes);
}

macro_rules! value_from {
    ($($variant:ident($inner:ty)),*) => {$(
        impl From<$inner> for Value {
            #[inline]
            fn from(inner: $inner) -> Self {
                Self::$variant(inner.into())
            }
        }
    )*};
}

value_from!(Vector(DVec3), Number(f64), Rotation(DQuat), Int(i64), Bool(bool), Text(String), Text(&str));
value_from!(Bytes(Vec<u8>), Entity(EntityId), List(Vec<Value>));
