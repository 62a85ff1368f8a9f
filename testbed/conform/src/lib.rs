//! The conformance kit. It checks that a module keeps the guarantee that it declares, under known netcode faults and
//! under seeded random schedules of bad networks, placements, joins and departures.
//!
//! It also checks histories for linearizability, and rules for determinism.

mod attribute;
mod case;
mod case_spec;
mod determinism;
mod difference;
mod evaluations;
mod frame_checks;
mod games;
mod history;
mod nesting;
mod operation_checker;
mod placement;
mod probe;
mod random;
mod refreshes;
mod report;
mod routine;
mod scenario;
mod scenarios;
mod schedules;
mod shared_probe;
mod traffic;

use plugsync_cccm::Cccm;
use plugsync_workspace_model::PlugIn;
use plugsync_workspace_model::document::{Diagnostics, Source, Tree};
use rayon::prelude::*;

pub use attribute::Attribute;
use case::ConformanceCase;
use case_spec::{CaseSpec, ModuleUnderTest};
pub use determinism::{Determinism, Divergence, check_determinism};
use games::TestGame;
pub use history::{History, Linearizability};
use nesting::Nesting;
pub use placement::Placement;
pub use report::{Failure, Report, Verdict};

/// What the conformance kit tries.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// How many random schedules to run. There are this many of writes, and as many of operations.
    pub schedules: u32,
    /// The seed of the first schedule. Each further schedule has the next number.
    pub seed: u64,
    /// The attributes of the connector. If there are none, each schedule draws its own.
    pub with: Vec<Attribute>,
    /// The placement of every schedule. With `None`, each schedule draws one that the module allows.
    pub placement: Option<Placement>,
    /// Whether every schedule loses packets on every link. Otherwise three schedules in five do.
    pub is_lossy: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { schedules: 500, seed: 1, with: Vec::new(), placement: None, is_lossy: false }
    }
}

/// Checks a module that is given in RON, such as `"Smoothed(inner: Adaptive)"`.
///
/// Returns an error only if the module cannot be run at all. Failed checks are in the report.
pub fn conform(module: &str, options: Options) -> Result<Report, Diagnostics> {
    let as_written = Tree::parse(&Source::inline("the module", module))?;
    let decoded: PlugIn<dyn Cccm> = as_written.clone().decode().into_result()?;
    let nesting = Nesting::of(&decoded, &as_written);
    let subject = ModuleUnderTest { module: decoded.to_string(), with: options.with.clone() };
    let supported = |games: &[CaseSpec]| Vec::from_iter(games.iter().filter(|game| game.case().is_ok()).cloned());
    let write_games = supported(&[scenarios::write_game(&subject)]);
    let rule_games = supported(&TestGame::ALL.map(|game| scenarios::operation_game(&subject, game)));
    if write_games.is_empty() && rule_games.is_empty() {
        // Report the error from the kind of game that the module is meant for. The other kind's error would only say
        // that the type does not suit the module.
        let of_writes = scenarios::write_game(&subject).case().err().unwrap_or_default();
        let needs_rules = of_writes.summary().contains("rules");
        return Err(scenarios::operation_game(&subject, TestGame::Market)
            .case()
            .err()
            .filter(|_| needs_rules)
            .unwrap_or(of_writes));
    }

    let run_each = |scenarios: Vec<(&str, Vec<CaseSpec>)>| -> Vec<(String, Verdict)> {
        scenarios.into_par_iter().map(|(name, specs)| (name.into(), case_spec::run_all(&specs))).collect()
    };
    let random = |of: &str, games| {
        (format!("{} random schedules of {of}", options.schedules), schedules::verdict(games, &nesting, &options))
    };
    let mut verdicts = run_each(scenarios::of_writes(&subject, options.seed));
    verdicts.push(("A link is too slow for a crowd".into(), scenarios::on_saturated_links(&subject, options.seed)));
    verdicts.push(random("writes", &write_games));
    verdicts.extend(run_each(scenarios::of_operations(&subject, options.seed)));
    let of_mispredictions = scenarios::of_mispredictions(&subject, &nesting, options.seed);
    verdicts.push(("A verdict arrives before the correction of its misprediction".into(), of_mispredictions));
    let at_prediction_limit = scenarios::at_prediction_limit(&subject, options.seed);
    verdicts.push(("A correction arrives just as prediction reaches its limit".into(), at_prediction_limit));
    verdicts.push(random("operations", &rule_games));
    Ok(Report { module: subject.module, guarantee: decoded.guarantee(), verdicts })
}

/// Runs the case of a [`Failure`] again. Returns what is wrong, or `None` if the case now passes.
pub fn reproduce(case: Tree) -> Result<Option<String>, Diagnostics> {
    Ok(ConformanceCase::read(case)?.run().err())
}
