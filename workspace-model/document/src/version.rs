use serde::de::{Error, Unexpected};
use serde::{Deserialize, Deserializer, Serialize};

const CURRENT: u32 = 1;

/// The `version` of the RON format. A file that leaves it out is of version 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Version(u32);

impl Default for Version {
    fn default() -> Self {
        Self(1)
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match u32::deserialize(deserializer)? {
            CURRENT => Ok(Self(CURRENT)),
            other => {
                let expected = format!("{CURRENT} (a later format needs a later plugsync)");
                Err(Error::invalid_value(Unexpected::Unsigned(other.into()), &expected.as_str()))
            }
        }
    }
}
