//! From the numbers of a run to what they say.

pub(crate) mod baseline;
pub(crate) mod comparisons;
mod conclusion;
pub(crate) mod judgements;
pub(crate) mod phrases;
pub(crate) mod ratios;
