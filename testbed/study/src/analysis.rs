//! From the numbers of a run to what they say.

pub(crate) mod baseline;
pub(crate) mod comparisons;
pub(crate) mod conclusion;
pub(crate) mod flaws;
pub(crate) mod glossary;
pub(crate) mod judgements;
mod leaders;
pub(crate) mod phrases;
mod price;
mod ranking;
pub(crate) mod ratios;
mod recommendation;
mod snippet;
pub(crate) mod standings;
