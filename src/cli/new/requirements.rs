//! The requirements that a new study suggests for the user's own movement and network.

use std::path::Path;

use plugsync_study::{Overrides, RunOptions, load, run};
use plugsync_workspace_model::document::Diagnostics;

use super::figures::INTERVAL_S;
use crate::cli::survey::rounded;
use crate::cli::trials::cores;

/// The mean distance from the true path that is suggested as a limit, as a share of the warp threshold.
const PATH_ERROR_IN_WARPS: f64 = 0.5;
/// The limits on `lag_ms` and `stalest_ms`, as multiples of the age that an update seldom exceeds.
const LAG_IN_AGES: f64 = 0.75;
const STALEST_IN_AGES: f64 = 2.0;
const JUMPS_HZ: f64 = 0.2;
/// The modules that hide the network. A bound is loosened if neither can meet it.
const SMOOTH_MODULES: [&str; 2] = ["Interpolation", "Smoothed(inner: Adaptive)"];
/// A loosened bound is this many times the upper end of the better module's interval, so that it holds on other seeds.
const MARGIN_FACTOR: f64 = 1.1;

pub(super) struct SuggestedRequirements(Vec<SuggestedBound>);

struct SuggestedBound {
    metric: &'static str,
    max: f64,
    why: String,
}

impl SuggestedRequirements {
    /// The bounds for entities that move as far as `reach` in `age_s`, which is the age that an update can reach.
    pub(super) fn suggested(reach: f64, age_s: f64, warp_threshold: f64) -> Self {
        let (age_ms, interval_ms) = (rounded(age_s * 1e3), INTERVAL_S * 1e3);
        let about_reach =
            format!("How far entities get in {age_ms} ms, the age that updates every {interval_ms} ms can reach here.");
        let about_path = "However late it is, the picture stays within half a warp of the true path.";
        let bounds = [
            ("fidelity_p95", rounded(reach), about_reach.as_str()),
            ("path_error", rounded(warp_threshold * PATH_ERROR_IN_WARPS), about_path),
            (
                "lag_ms",
                rounded(age_ms * LAG_IN_AGES),
                "The picture is typically no later than three quarters of that age.",
            ),
            (
                "stalest_ms",
                rounded(age_ms * STALEST_IN_AGES),
                "Even after bad luck, a sudden turn reaches every player by then.",
            ),
            ("jumps_hz", JUMPS_HZ, "An entity may visibly jump once in five seconds."),
            ("stall_ms", 0.0, "The picture never waits for the network."),
        ];
        Self(bounds.map(|(metric, max, why)| SuggestedBound { metric, max, why: why.into() }).into())
    }

    /// Runs the experiment with each of [`SMOOTH_MODULES`], picks the module that comes nearer to meeting all bounds,
    /// and loosens each bound that this module misses or barely meets.
    pub(super) fn make_attainable(&mut self, experiment: &Path) -> Result<(), Diagnostics> {
        let study =
            load(experiment, &Overrides { cccm: SMOOTH_MODULES.map(String::from).into(), ..Overrides::default() })?;
        let results = run(&study, &plugsync_testbed::run, &RunOptions { jobs: cores(), ..RunOptions::default() })?;
        let needed = |module: &str, bound: &SuggestedBound| {
            results.upper_end(module, bound.metric).unwrap_or(0.0) * MARGIN_FACTOR
        };
        let excess = |module: &str| {
            let shares = self.0.iter().filter(|bound| bound.max > 0.0).map(|bound| needed(module, bound) / bound.max);
            shares.fold(0.0, f64::max)
        };
        let nearest = SMOOTH_MODULES.into_iter().min_by(|a, b| excess(a).total_cmp(&excess(b))).unwrap_or_default();
        for bound in self.0.iter_mut().filter(|bound| needed(nearest, bound) > bound.max) {
            bound.why =
                format!("{} would be better, but that is too close to what `{nearest}` can do here.", bound.max);
            bound.max = rounded(needed(nearest, bound));
        }
        Ok(())
    }

    /// The requirements as a field of an experiment's RON, with their comments.
    pub(super) fn ron(&self, connector: &str) -> String {
        let bounds = self.0.iter().map(|SuggestedBound { metric, max, why }| {
            format!("\n        // {why}\n        {metric:?}: AtMost({max}),")
        });
        format!(
            "\n\n    // These are suggestions: put in what your players can bear. `run` exits with 1 if no scheme meets them all,\
             \n    // and `tune` keeps within them.\n    requirements: {{{connector:?}: {{{}\n    }}}},",
            String::from_iter(bounds)
        )
    }
}
