//! The conformance kit: it puts a module through the faults that users of netcode have met, and through seeded random
//! schedules of bad networks, joins and departures, and holds it to the guarantee that it declares.

mod case;
mod drill;
mod judge;
mod report;
mod scenarios;
mod schedules;
mod sketch;
mod stall;
mod witness;

use plugsync_cccm::Cccm;
use plugsync_workspace_model::document::{Diagnostics, Source, Tree};
use plugsync_workspace_model::{PlugIn, Seed};
use rayon::prelude::*;

use case::Case;
pub use report::{Failure, Report, Verdict};

/// How much to try.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Options {
    /// How many random schedules.
    pub schedules: u32,
    /// The seed of the first. Each further one has the next number.
    pub seed: u64,
}

impl Default for Options {
    fn default() -> Self {
        Self { schedules: 500, seed: 1 }
    }
}

/// Checks a module, given in RON, such as `"Smoothed(inner: Adaptive)"`. The error is for one that cannot be run at all.
pub fn conform(module: &str, options: Options) -> Result<Report, Diagnostics> {
    let decoded: PlugIn<dyn Cccm> = Tree::parse(&Source::inline("the module", module))?.decode().into_result()?;
    let module = decoded.to_string();
    scenarios::richest(&module).case()?;

    let scenarios = scenarios::all(&module, options.seed);
    let mut verdicts: Vec<_> =
        scenarios.into_par_iter().map(|(name, sketches)| (name.into(), Verdict::of(&sketches))).collect();
    let seeds = (0..options.schedules).into_par_iter().map(|number| options.seed.wrapping_add(number.into()));
    let sketches = seeds.map(|seed| schedules::draw(&module, seed, Seed::new(seed).random()));
    let failure = sketches.find_map_first(schedules::shrink);
    verdicts
        .push((format!("{} random schedules", options.schedules), failure.map_or(Verdict::Passed, Verdict::Failed)));
    Ok(Report { module, guarantee: decoded.guarantee(), verdicts })
}

/// Runs one case again, as a [`Failure`] gave it. Returns what is wrong, if anything still is.
pub fn reproduce(case: Tree) -> Result<Option<String>, Diagnostics> {
    Ok(Case::read(case)?.run().err())
}
