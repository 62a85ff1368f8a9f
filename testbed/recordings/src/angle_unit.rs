//! The units that an angle can be in.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::quote;

/// The unit of a column of angles.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum AngleUnit {
    /// Radians.
    Rad,
    /// Degrees.
    Deg,
}

impl AngleUnit {
    pub(crate) fn in_words(self) -> &'static str {
        if self == Self::Deg { "degrees" } else { "radians" }
    }
}

impl FromStr for AngleUnit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "rad" | "radians" => Ok(Self::Rad),
            "deg" | "degrees" => Ok(Self::Deg),
            _ => Err(format!("{} is not a unit of angles; use Rad or Deg", quote(text))),
        }
    }
}
