//! RON text as a tree that remembers where each value came from.
//!
//! Files and command-line flags are parsed into [`Tree`]s, which can be grafted onto each other, and only then decoded
//! into Rust types. An error therefore points at the line or flag that holds the bad value, however the run was put
//! together.
//!
//! The crate also has the types that parameters are declared with: [`PlugIn`], [`FilePath`], and numbers that check
//! their own range.
//!
//! Generic code here is compiled again for each type that any crate reads or writes, so keep generic functions thin and
//! do the work in non-generic ones.

pub mod limits;
#[doc(hidden)]
pub mod text;

mod catalogue;
mod decode;
mod deserializer;
mod diagnostic;
mod encode;
mod error;
mod file_path;
mod locate;
mod number;
mod parse;
mod plug_in;
mod print;
mod problem;
mod source;
mod source_file;
mod tree;
mod version;

pub use catalogue::{Listing, Parameter, catalogue, fields_of};
pub use decode::{Decoded, Validate};
pub use diagnostic::{Diagnostic, Diagnostics};
pub use encode::same_ron;
pub use file_path::FilePath;
pub use number::{Count, Fraction, NonNegative, Point, Positive};
pub use plug_in::PlugIn;
pub use problem::{Problem, suggest};
pub use source::Source;
pub use tree::Tree;
pub use version::Version;
