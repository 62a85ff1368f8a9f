//! The stock strategies. Linking them registers them under their names in RON.

mod distance;
mod periodic;
mod synchronous;
