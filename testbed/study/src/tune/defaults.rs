//! Default bounds for metrics that the user has not constrained, so that the search does not sacrifice them by
//! accident.

use plugsync_workspace_model::document::{Diagnostics, Tree};
use rayon::prelude::*;

use super::evaluator::{CandidateEvaluator, ConfirmAttempt, SearchStage};
use crate::analysis::flaws::FlawKind;
use crate::files::InputFiles;
use crate::load::load_tree;
use crate::requirements::RequirementBound;
use crate::{Overrides, Results, Study};

/// A rate of visible jumps that is always accepted.
const JUMPS_HZ: f64 = 0.2;
/// How far `missing` may lie above that of the best starting scheme.
const MORE_MISSING: f64 = 0.02;
/// The metrics measured for each starting scheme.
const MEASURED: [&str; 5] = ["jumps_hz", "missing", "fidelity_p95", "angle_error", "feedback_ms"];

pub(super) struct DefaultBound {
    pub(super) metric: &'static str,
    pub(super) max: f64,
    /// Explains to the user where the number comes from.
    pub(super) why: &'static str,
}

/// The measurements of one of the experiment's own schemes.
struct StartingScheme {
    /// For each of [`MEASURED`], the mean and the upper end of the interval, each on the network where it is highest.
    figures: [Option<(f64, f64)>; MEASURED.len()],
    is_ruled_out: bool,
    starvation_limit_ms: f64,
}

impl StartingScheme {
    fn of(results: &Results<'_>, connector: usize) -> Self {
        let figures = MEASURED.map(|name| {
            let metric = results.metric(name)?;
            let estimates = results.cells.iter().filter_map(|cell| cell.estimate(connector, metric));
            let ends = estimates.map(|it| (it.mean, it.interval().map_or(it.mean, |(_, high)| high)));
            ends.reduce(|a, b| (a.0.max(b.0), a.1.max(b.1)))
        });
        let has = |kind| results.cells.iter().any(|cell| results.flaw(cell, connector, kind).is_some());
        let is_ruled_out = FlawKind::ALL.into_iter().filter(|kind| kind.rules_out()).any(has);
        let starvation_limit_ms =
            results.cells.iter().map(|cell| cell.starvation_limit_ms(connector, 0)).fold(0.0, f64::max);
        Self { figures, is_ruled_out, starvation_limit_ms }
    }
}

/// Runs the experiment's own schemes, and derives a bound for each important metric that the user has not mentioned.
pub(super) fn default_bounds(evaluator: &CandidateEvaluator<'_>) -> Vec<DefaultBound> {
    let (study, connector) = (evaluator.study, evaluator.objective.connector);
    let starts = evaluator.candidates_of_the_file().into_par_iter().with_max_len(1).filter_map(|candidate| {
        evaluator.measure(&candidate, SearchStage::Fitting(ConfirmAttempt::FIRST), |results| {
            Some(StartingScheme::of(results, connector))
        })
    });
    let starts = Vec::from_par_iter(starts);
    // A scheme that stalls shows no error, and would set bounds that no other scheme can meet.
    let eligible = || starts.iter().filter(|start| !start.is_ruled_out);
    let figures = |name: &str| {
        let index = MEASURED.iter().position(|it| *it == name);
        eligible().filter_map(move |start| start.figures[index?])
    };
    let min_jumps = figures("jumps_hz").map(|(_, high)| high).reduce(f64::min).filter(|it| *it > JUMPS_HZ);
    let min_missing = figures("missing").map(|(mean, _)| mean).reduce(f64::min).unwrap_or(0.0);
    let worst = |name| figures(name).map(|(_, high)| round_up(high)).reduce(f64::max);

    let definitions = study.definitions();
    let schema = &study.schemes[0].plan.architecture().syncs[connector].terms.schema;
    let is_mentioned = |name: &str| {
        let required = study.requirements.iter().filter(|it| it.connector == connector).map(|it| it.metric);
        required.chain([evaluator.objective.metric]).any(|metric| definitions[metric].name == name)
    };
    // `lag_ms` and `path_error` bound the error only together: either alone leaves the other kind of error free.
    let bounds_error = is_mentioned("fidelity") || (is_mentioned("lag_ms") && is_mentioned("path_error"));
    let has_rules = schema.rules().is_some();
    let as_the_worst = "that of the worst starting scheme";
    let bounds = [
        ("stall_ms", Some(0.0), "no stalls"),
        match min_jumps {
            Some(min) => ("jumps_hz", Some(round_up(min)), "that of the smoothest starting scheme"),
            None => ("jumps_hz", Some(JUMPS_HZ), "a visible jump in five seconds"),
        },
        (
            "missing",
            Some(((min_missing + MORE_MISSING) * 1e3).round() / 1e3),
            "2 points above the best starting scheme",
        ),
        ("stalest_ms", starts.first().map(|start| round_up(start.starvation_limit_ms)), "no entity is starved"),
        ("disconnects", Some(0.0), "no player is disconnected"),
        ("unanswered", Some(0.0), "every request is answered"),
        ("violations", Some(0.0), "no invariant is broken"),
        ("fidelity_p95", worst("fidelity_p95").filter(|_| !bounds_error), as_the_worst),
        ("angle_error", worst("angle_error"), as_the_worst),
        ("feedback_ms", worst("feedback_ms").filter(|_| has_rules), as_the_worst),
    ];
    let applies = |name: &str| definitions.iter().any(|it| it.name == name && it.applies_to(schema));
    let bounds = bounds.into_iter().filter(|(metric, ..)| applies(metric) && !is_mentioned(metric));
    bounds.filter_map(|(metric, max, why)| Some(DefaultBound { metric, max: max?, why })).collect()
}

/// Loads the study again with `bounds` added to its requirements.
pub(super) fn bounded(study: &Study, connector: &str, bounds: &[DefaultBound]) -> Result<Study, Diagnostics> {
    let mut experiment = study.resolved.clone();
    let mut requirements = experiment.get(&["requirements"]).cloned().unwrap_or_else(|| Tree::map([]));
    let mut own = requirements.get(&[connector]).cloned().unwrap_or_else(|| Tree::map([]));
    for DefaultBound { metric, max, .. } in bounds {
        own.insert(metric, Tree::encode(&RequirementBound::AtMost(*max))?);
    }
    requirements.insert(connector, own);
    experiment.insert("requirements", requirements);
    load_tree(&study.file, experiment, &Overrides::default(), InputFiles::clone(&study.inputs))
}

/// Rounds up to two significant digits.
fn round_up(number: f64) -> f64 {
    let rounded = super::moves::to_two_digits(number);
    if rounded >= number {
        return rounded;
    }
    super::moves::to_two_digits(rounded + libm::pow(10.0, libm::log10(number).floor() - 1.0))
}
