//! RON text as a tree that remembers where each value came from.
//!
//! Files and flags are parsed into [`Tree`]s, which can be grafted onto each other, and only then decoded into types.
//! So an error points at the line or flag that holds the value, however the run was put together.

mod catalogue;
mod decode;
mod diagnostic;
mod encode;
mod fault;
mod parse;
mod print;
mod reader;
mod source;
mod tree;
mod version;

pub(crate) use catalogue::without_defaults;
pub use catalogue::{Listing, Parameter, catalogue, fields_of};
pub use decode::Decoded;
pub use diagnostic::{Diagnostic, Diagnostics};
pub use source::Source;
pub use tree::Tree;
pub use version::Version;
