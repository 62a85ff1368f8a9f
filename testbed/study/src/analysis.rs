//! Interprets the results of a run: comparisons, verdicts on requirements, rankings and the written conclusion.

pub(crate) mod comparisons;
pub(crate) mod conclusion;
pub(crate) mod flaws;
pub(crate) mod glossary;
pub(crate) mod judgements;
mod leaders;
mod measured_game;
pub(crate) mod phrases;
mod precision;
mod price;
mod ranking;
pub(crate) mod ratios;
mod recommendation;
pub(crate) mod regressions;
mod snippet;
pub(crate) mod standings;
mod warnings;
