//! The requirements that a new study suggests for the user's own movement and network.

use std::path::Path;

use plugsync_study::{Overrides, RunOptions, load, run};
use plugsync_workspace_model::document::Diagnostics;

use super::figures::{INTERVAL_S, rounded};
use crate::cli::trials::cores;

/// The mean distance from the true path that is suggested as a limit, as a share of the warp threshold.
const PATH_ERROR_IN_WARPS: f64 = 0.5;
/// The limits on lateness, as multiples of the age that an update seldom passes.
const LAG_IN_AGES: f64 = 0.75;
const STALEST_IN_AGES: f64 = 2.0;
const JUMPS_HZ: f64 = 0.2;
/// The modules that hide the network. A bound is loosened if neither can meet it.
const SMOOTH_MODULES: [&str; 2] = ["Interpolation", "Smoothed(inner: Adaptive)"];
/// Such a bound lies this far above the better one's interval, so that it holds on other seeds.
const ROOM: f64 = 1.1;

pub(super) struct Requirements(Vec<Bound>);

struct Bound {
    metric: &'static str,
    most: f64,
    why: String,
}

impl Requirements {
    /// For entities that get as far as `reach` in `age_s`, the age that an update can reach.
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
        Self(bounds.map(|(metric, most, why)| Bound { metric, most, why: why.into() }).into())
    }

    /// Tries the smooth modules on an experiment, and loosens the bounds that the nearer of them is too close to.
    pub(super) fn make_attainable(&mut self, experiment: &Path) -> Result<(), Diagnostics> {
        let study =
            load(experiment, &Overrides { cccm: SMOOTH_MODULES.map(String::from).into(), ..Overrides::default() })?;
        let results = run(&study, &plugsync_testbed::run, &RunOptions { jobs: cores(), ..RunOptions::default() })?;
        let needed = |module: &str, bound: &Bound| results.upper_end(module, bound.metric).unwrap_or(0.0) * ROOM;
        let excess = |module: &str| {
            let shares = self.0.iter().filter(|bound| bound.most > 0.0).map(|bound| needed(module, bound) / bound.most);
            shares.fold(0.0, f64::max)
        };
        let nearest = SMOOTH_MODULES.into_iter().min_by(|a, b| excess(a).total_cmp(&excess(b))).unwrap_or_default();
        for bound in self.0.iter_mut().filter(|bound| needed(nearest, bound) > bound.most) {
            bound.why =
                format!("{} would be better, but that is too close to what `{nearest}` can do here.", bound.most);
            bound.most = rounded(needed(nearest, bound));
        }
        Ok(())
    }

    /// As an experiment's field, with its comments.
    pub(super) fn ron(&self, connector: &str) -> String {
        let bounds = self
            .0
            .iter()
            .map(|Bound { metric, most, why }| format!("\n        // {why}\n        {metric:?}: AtMost({most}),"));
        format!(
            "\n\n    // These are suggestions: put in what your players can bear. `run` exits with 1 if no scheme meets them all,\
             \n    // and `tune` keeps within them.\n    requirements: {{{connector:?}: {{{}\n    }}}},",
            String::from_iter(bounds)
        )
    }
}
