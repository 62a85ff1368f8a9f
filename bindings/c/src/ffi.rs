//! The functions that C calls.
//!
//! # Safety
//!
//! Every function relies on the contract at the top of the header: a pointer that is not null is valid for its stated
//! size during the call, and text ends with a zero. Null and misaligned pointers are refused.

#![expect(clippy::missing_safety_doc, reason = "one contract, above, holds for every function")]

mod config;
mod errors;
mod games;
mod pointers;
mod test_nets;

pub use config::*;
pub use errors::*;
pub use games::*;
pub use test_nets::*;
