//! From the numbers of a run to what they say.

pub(crate) mod baseline;
pub(crate) mod comparisons;
mod conclusion;
pub(crate) mod flaws;
pub(crate) mod judgements;
pub(crate) mod phrases;
mod price;
pub(crate) mod ratios;
mod recommendation;
pub(crate) mod standings;
