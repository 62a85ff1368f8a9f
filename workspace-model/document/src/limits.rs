//! The limits on RON input. Anything beyond them is refused.

/// The deepest nesting of brackets in a RON file.
pub(crate) const NESTING: usize = 32;
/// The largest magnitude of a real number in a RON file.
pub const MAGNITUDE: f64 = 1e12;
/// The most characters in a name.
pub const NAME_CHARS: usize = 200;
