//! The conformance kit: it puts a module through the faults that users of netcode have met, and through seeded random
//! schedules of bad networks, placements, joins and departures, and holds it to the guarantee that it declares.
//!
//! It also checks histories for linearizability, and rules for determinism.

mod attribute;
mod audit;
mod case;
mod determinism;
mod difference;
mod drill;
mod games;
mod history;
mod judge;
mod nesting;
mod placement;
mod refreshes;
mod report;
mod scenarios;
mod schedules;
mod shared;
mod sketch;
mod traffic;
mod witness;
mod workload;

use plugsync_cccm::Cccm;
use plugsync_workspace_model::PlugIn;
use plugsync_workspace_model::document::{Diagnostics, Source, Tree};
use rayon::prelude::*;

pub use attribute::Attribute;
use case::Case;
pub use determinism::{Determinism, Divergence, check_determinism};
use games::Game;
pub use history::{History, Linearizability};
use nesting::Nesting;
pub use placement::Placement;
pub use report::{Failure, Report, Verdict};
use sketch::{Sketch, Subject};

/// How much to try.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// How many random schedules of writes, and how many of operations.
    pub schedules: u32,
    /// The seed of the first. Each further one has the next number.
    pub seed: u64,
    /// What the connector has besides the module. With none, each schedule draws its own.
    pub with: Vec<Attribute>,
    /// That of every schedule. With none, each draws one that the module allows.
    pub placement: Option<Placement>,
    /// Whether every schedule loses packets on every link. Otherwise three in five do.
    pub is_lossy: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { schedules: 500, seed: 1, with: Vec::new(), placement: None, is_lossy: false }
    }
}

/// Checks a module, given in RON, such as `"Smoothed(inner: Adaptive)"`. The error is for one that cannot be run at all.
pub fn conform(module: &str, options: Options) -> Result<Report, Diagnostics> {
    let as_written = Tree::parse(&Source::inline("the module", module))?;
    let decoded: PlugIn<dyn Cccm> = as_written.clone().decode().into_result()?;
    let nesting = Nesting::of(&decoded, &as_written);
    let subject = Subject { module: decoded.to_string(), with: options.with.clone() };
    let kept = |games: &[Sketch]| Vec::from_iter(games.iter().filter(|game| game.case().is_ok()).cloned());
    let written = kept(&[scenarios::richest(&subject)]);
    let ruled = kept(&Game::ALL.map(|game| scenarios::ruled(&subject, game)));
    if written.is_empty() && ruled.is_empty() {
        // The complaint about a type that the module is not meant for would hide the one that matters.
        let of_writes = scenarios::richest(&subject).case().err().unwrap_or_default();
        let needs_rules = of_writes.summary().contains("rules");
        return Err(scenarios::ruled(&subject, Game::Market).case().err().filter(|_| needs_rules).unwrap_or(of_writes));
    }

    let judge = |scenarios: Vec<(&str, Vec<Sketch>)>| -> Vec<(String, Verdict)> {
        scenarios.into_par_iter().map(|(name, sketches)| (name.into(), Verdict::of(&sketches))).collect()
    };
    let random = |of: &str, games| {
        (format!("{} random schedules of {of}", options.schedules), schedules::verdict(games, &nesting, &options))
    };
    let mut verdicts = judge(scenarios::of_writes(&subject, options.seed));
    verdicts.push(("A link is too slow for a crowd".into(), scenarios::on_full_links(&subject, options.seed)));
    verdicts.push(random("writes", &written));
    verdicts.extend(judge(scenarios::of_operations(&subject, options.seed)));
    let of_mispredictions = scenarios::of_mispredictions(&subject, &nesting, options.seed);
    verdicts.push(("A verdict arrives before the correction of its misprediction".into(), of_mispredictions));
    let at_the_limit = scenarios::at_the_limit(&subject, options.seed);
    verdicts.push(("A correction arrives just as prediction reaches its limit".into(), at_the_limit));
    verdicts.push(random("operations", &ruled));
    Ok(Report { module: subject.module, guarantee: decoded.guarantee(), verdicts })
}

/// Runs one case again, as a [`Failure`] gave it. Returns what is wrong, if anything still is.
pub fn reproduce(case: Tree) -> Result<Option<String>, Diagnostics> {
    Ok(Case::read(case)?.run().err())
}
