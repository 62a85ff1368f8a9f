use std::fmt::Display;

use serde::de::{self, Expected, Unexpected};

/// Why one value could not be decoded.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum DecodeError {
    #[error("expected {0}")]
    Expected(String),
    #[error("unknown name")]
    UnknownName(Vec<&'static str>),
    #[error("unknown field")]
    UnknownField { index: usize, known: &'static [&'static str] },
    #[error("repeated name")]
    Repeated { index: usize },
    #[error("{reason}")]
    BadKey { index: usize, reason: String },
    #[error("missing field {0}")]
    Missing(&'static str),
    #[error("{0}")]
    Other(String),
}

impl DecodeError {
    pub(crate) fn expected(what: impl Display) -> Self {
        Self::Expected(what.to_string())
    }
}

impl de::Error for DecodeError {
    fn custom<T: Display>(message: T) -> Self {
        Self::Other(message.to_string())
    }

    fn invalid_type(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::expected(expected)
    }

    fn invalid_value(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::expected(expected)
    }

    fn invalid_length(_: usize, expected: &dyn Expected) -> Self {
        Self::expected(expected)
    }

    fn unknown_variant(_: &str, known: &'static [&'static str]) -> Self {
        Self::UnknownName(known.to_vec())
    }

    fn missing_field(field: &'static str) -> Self {
        Self::Missing(field)
    }
}

/// The first error of one attempt to deserialize, and the path to the value that caused it.
///
/// It is kept apart from the error that serde returns, because `typetag` flattens that error into a string.
#[derive(Debug, Default)]
pub(crate) struct ErrorTrace {
    pub(crate) error: Option<DecodeError>,
    /// The index of each value within its parent, innermost first.
    pub(crate) path: Vec<usize>,
    /// The field names of the first struct that was requested. The catalogue learns a plug-in's parameters from them.
    pub(crate) first_fields: Option<&'static [&'static str]>,
}

impl ErrorTrace {
    /// Takes the error as it was first recorded, or else returns the one that came back through serde.
    pub(crate) fn original(&mut self, returned: DecodeError) -> DecodeError {
        self.error.take().unwrap_or(returned)
    }
}
