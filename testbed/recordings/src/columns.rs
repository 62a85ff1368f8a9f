//! What the names of columns mean, and what to ask where they leave something open.

mod catalogue;
mod clock;
mod frame_rate;
mod names;
mod questions;
mod vocabulary;

pub(crate) use catalogue::Catalogue;
pub(crate) use clock::{Clock, Timing};
pub(crate) use frame_rate::stated_in as frame_rates_in;
pub(crate) use names::{Name, Role, is_unit};
pub(crate) use questions::{Answer, Question, ask, ask_for_header};
pub(crate) use vocabulary::AXES;
