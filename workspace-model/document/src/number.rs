//! Numbers that check their own range as they are read, so that a plug-in's parameters need no validation code.

use std::fmt;

use glam::DVec3;
use serde::de::{self, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

macro_rules! ranged {
    ($(#[$doc:meta])* $name:ident in $min:expr, $max:expr, $expected:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize)]
        #[serde(transparent)]
        pub struct $name(f64);

        impl $name {
            /// Clamps a number to the valid range. Use this for values written in code.
            pub const fn clamped(number: f64) -> Self {
                Self(number.max($min).min($max))
            }

            /// The plain number.
            pub const fn get(self) -> f64 {
                self.0
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                match f64::deserialize(deserializer)? {
                    number if ($min..=$max).contains(&number) => Ok(Self(number)),
                    number => Err(de::Error::invalid_value(Unexpected::Float(number), &$expected)),
                }
            }
        }
    };
}

ranged! {
    /// A finite number above zero.
    Positive in f64::MIN_POSITIVE, f64::MAX, "a number above 0"
}

ranged! {
    /// A finite number that is zero or more.
    NonNegative in 0.0, f64::MAX, "a number that is 0 or more"
}

ranged! {
    /// A fraction, from zero to one.
    Fraction in 0.0, 1.0, "a number from 0 to 1, such as 0.05 for 5%"
}

/// A whole number of things, from one to `MAX`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(transparent)]
pub struct Count<const MAX: u32 = 1_000_000>(u32);

impl<const MAX: u32> Count<MAX> {
    /// Clamps a number to the valid range. Use this for values written in code.
    pub fn clamped(number: u32) -> Self {
        Self(number.min(MAX).max(1))
    }

    /// The plain number.
    pub const fn get(self) -> u32 {
        self.0
    }
}

impl<'de, const MAX: u32> Deserialize<'de> for Count<MAX> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let number = f64::deserialize(deserializer)?;
        let nearest = Self::clamped(number as u32);
        if f64::from(nearest.0) == number {
            return Ok(nearest);
        }
        Err(de::Error::invalid_value(Unexpected::Float(number), &ExpectedCount { max: MAX }))
    }
}

/// Describes the range of a [`Count`] in an error message.
struct ExpectedCount {
    max: u32,
}

impl de::Expected for ExpectedCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a whole number from 1 to the limit of {}", self.max)
    }
}

/// A vector, written in RON as `(x, y)` or `(x, y, z)`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Point(pub DVec3);

impl Serialize for Point {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let DVec3 { x, y, z } = self.0;
        if z == 0.0 { (x, y).serialize(serializer) } else { (x, y, z).serialize(serializer) }
    }
}

impl<'de> Deserialize<'de> for Point {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_tuple(3, PointVisitor)
    }
}

struct PointVisitor;

impl<'de> Visitor<'de> for PointVisitor {
    type Value = Point;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a vector, (x, y) or (x, y, z)")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut axes: A) -> Result<Point, A::Error> {
        match (axes.next_element()?, axes.next_element()?) {
            (Some(x), Some(y)) => Ok(Point(DVec3::new(x, y, axes.next_element()?.unwrap_or(0.0)))),
            _ => Err(de::Error::invalid_length(1, &self)),
        }
    }
}
