//! Messages as bytes, in the `postcard` encoding.
//!
//! Values are encoded by their field's kind, with no tag, so a peer's bytes decide neither a value's type nor how
//! deeply it nests.

mod message;
mod patch;
mod states;
mod values;
mod writes;

pub use message::{Decoder, Malformed, Message, append};
pub(crate) use patch::Patch;
pub(crate) use states::{
    Baselines, BatchContext, DecodedRecords, History, MAX_BASELINE_AGE, Presence, Selection, StateCodec,
};
