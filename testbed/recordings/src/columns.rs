//! Chooses columns by their names, and asks the user for a parameter where the names are ambiguous.

mod clock;
mod frame_rate;
mod lookup;

mod ambiguities;

pub(crate) use clock::{TimeEncoding, TimeOptions};
pub(crate) use frame_rate::stated_in as frame_rates_in;
pub(crate) use lookup::ColumnLookup;

pub(crate) use ambiguities::{Ambiguity, Resolved, ambiguity_error, missing_header_error};
