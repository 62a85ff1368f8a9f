//! Coordinate descent for each module: one parameter at a time in ever smaller steps, with the interval fitted again
//! for each move.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use plugsync_cccm::Guarantee;
use plugsync_workspace_model::document::{Diagnostic, Diagnostics, Tree, catalogue};
use plugsync_workspace_model::{Problem, limits};
use rayon::prelude::*;

use super::Goal;
use super::curve::{IntervalCurve, IntervalSteps};
use super::evaluator::{Candidate, CandidateEvaluator, SearchStage};
use super::goal::CandidateScore;
use super::moves::{self, CccmPlugIn, SearchPass, wraps_another};
use crate::sorting::sort_by;
use crate::sparse_recordings::RecordingSampling;

/// The maximum number of intervals measured for one module with one set of parameters.
const MAX_INTERVALS: usize = 8;
/// The number of passes over the parameters. Every module gets the first pass, and only the leading modules get the
/// rest.
const PASSES: u32 = 4;
/// The passes that are repeated for a finalist that fails confirmation.
const REVISING_PASSES: [u32; 2] = [1, 2];

pub(super) struct ParameterSearch<'a> {
    evaluator: &'a CandidateEvaluator<'a>,
    steps: IntervalSteps,
    /// For each module, the candidates that its search starts from.
    starts: Vec<Vec<Candidate>>,
    /// The schemes of the user's experiment that the goal allows. They are measured if no finalist meets the
    /// requirements.
    pub(super) fallbacks: Vec<Candidate>,
}

/// A candidate whose interval has been fitted.
#[derive(Clone)]
pub(super) struct FittedCandidate {
    pub(super) candidate: Candidate,
    score: CandidateScore,
    curve: IntervalCurve,
}

/// The state of the search within one module.
struct ModuleSearch {
    best: FittedCandidate,
    tried: BTreeSet<String>,
    /// Determines the trials on which moves are judged.
    stage: SearchStage,
}

impl<'a> ParameterSearch<'a> {
    pub(super) fn new(evaluator: &'a CandidateEvaluator<'a>, goal: &Goal) -> Result<Self, Diagnostics> {
        let (min, max) = (*goal.intervals_ms.start(), *goal.intervals_ms.end());
        if !(limits::INTERVAL_MS.contains(&min) && limits::INTERVAL_MS.contains(&max) && min <= max) {
            let help = format!("give the shorter first, and keep both within {:?} ms", limits::INTERVAL_MS);
            return Err(Diagnostic::new(format!("{min} to {max} ms is no range of intervals"), help).into());
        }
        let sampling = RecordingSampling::of(&evaluator.study.schemes[0].plan, evaluator.objective.connector);
        if let Some(sparse) = sampling.filter(|it| it.is_too_sparse()) {
            return Err(Diagnostic::new(sparse.cause(), sparse.remedy()).into());
        }
        let intervals_ms = sampling.map_or(min, |it| it.min_interval_ms().clamp(min, max))..=max;
        let of_the_file = evaluator.candidates_of_the_file();
        let at_first_interval = |module| Candidate { module, ..of_the_file[0].clone() };
        let named = goal.modules.iter().map(|ron| {
            let candidate = at_first_interval(moves::parse("--module", ron)?);
            let blame = |problem: Problem| Tree::string("--module", ron).blame(problem).into();
            evaluator.check_fit(&candidate.module).map(|()| candidate).map_err(blame)
        });
        let mut all = named.collect::<Result<Vec<_>, Diagnostics>>()?;
        if all.is_empty() {
            let listed = catalogue::<CccmPlugIn>().into_iter().filter_map(|it| moves::parse("a module", it.name).ok());
            // A module that guarantees nothing exists as a bad example, so it is searched only if the user names it.
            let eligible = listed.filter(|it| it.guarantee() != Guarantee::Nothing && evaluator.check_fit(it).is_ok());
            all = eligible.map(at_first_interval).chain(of_the_file.iter().cloned()).collect();
        }
        let mut starts = IndexMap::<_, Vec<_>>::new();
        for start in all {
            starts.entry(start.module.typetag_name()).or_default().push(start);
        }
        let steps = IntervalSteps::over(&intervals_ms, of_the_file.iter().map(|it| it.interval_ms));
        let is_allowed = |it: &Candidate| goal.modules.is_empty() && intervals_ms.contains(&it.interval_ms);
        let fallbacks = of_the_file.into_iter().filter(is_allowed).collect();
        Ok(Self { evaluator, steps, starts: starts.into_values().collect(), fallbacks })
    }

    /// The best parameters and interval of each of the `count` best modules, best first.
    pub(super) fn best_of_each_module(&self, count: usize) -> Vec<FittedCandidate> {
        let (wrappers, plain): (Vec<_>, Vec<_>) = self.starts.iter().partition(|it| wraps_another(&it[0].module));
        let mut best = self.search_all(plain.into_iter().cloned().collect(), count);
        // A wrapper's best parameters depend on the module that it wraps, so each pair is searched separately.
        let around = |wrapper: &Candidate, inner: &FittedCandidate| {
            let module = moves::wrapping(&wrapper.module, &inner.candidate.module)?;
            let start = Candidate { module, ..inner.candidate.clone() };
            self.evaluator.accepts(&start).then(|| vec![start])
        };
        let mut starts = Vec::from_iter(wrappers.iter().map(|own| own.to_vec()));
        starts.extend(wrappers.iter().flat_map(|own| best.iter().filter_map(|inner| around(&own[0], inner))));
        best.extend(self.search_all(starts, count));
        sort_by(&mut best, |a, b| a.score.order(b.score));
        let mut names = BTreeSet::new();
        best.retain(|fitted| names.insert(fitted.candidate.module.typetag_name()));
        best.truncate(count);
        best
    }

    /// Fits a candidate's interval again, on more replications.
    pub(super) fn refit(&self, earlier: &FittedCandidate, stage: SearchStage) -> Option<FittedCandidate> {
        self.fit_interval(&earlier.candidate, stage, &earlier.curve, None)
    }

    /// Varies the parameters again on more replications, for a module that looked too good on the first replication.
    pub(super) fn revise(&self, fitted: FittedCandidate, stage: SearchStage) -> FittedCandidate {
        let mut descent = ModuleSearch { tried: BTreeSet::from([fitted.candidate.coding()]), best: fitted, stage };
        for number in REVISING_PASSES {
            self.vary_parameters(&mut descent, &SearchPass { number, warp_threshold: self.evaluator.warp_threshold() });
        }
        descent.best
    }

    fn search_all(&self, starts: Vec<Vec<Candidate>>, refined: usize) -> Vec<FittedCandidate> {
        let pass = |number| SearchPass { number, warp_threshold: self.evaluator.warp_threshold() };
        let descents = starts.par_iter().with_max_len(1).filter_map(|starts| {
            let mut descent = self.begin(starts)?;
            self.descend(&mut descent, &pass(0));
            Some(descent)
        });
        let mut descents = Vec::from_par_iter(descents);
        sort_by(&mut descents, |a, b| a.best.score.order(b.best.score));
        let leaders = descents.par_iter_mut().take(refined).with_max_len(1);
        leaders.for_each(|descent| {
            for number in 1..PASSES {
                self.descend(descent, &pass(number));
            }
        });
        descents.into_iter().map(|descent| descent.best).collect()
    }

    fn begin(&self, starts: &[Candidate]) -> Option<ModuleSearch> {
        let mut tried = BTreeSet::new();
        let distinct = starts.iter().filter(|start| tried.insert(start.coding()));
        let fitted = distinct
            .filter_map(|start| self.fit_interval(start, SearchStage::Screening, &IntervalCurve::default(), None));
        Some(ModuleSearch { best: fitted.min_by(|a, b| a.score.order(b.score))?, tried, stage: SearchStage::Screening })
    }

    /// One pass over the packing and the parameters.
    fn descend(&self, descent: &mut ModuleSearch, pass: &SearchPass) {
        let present = descent.best.candidate.clone();
        // Packings are tried again in the second pass: the interval has changed, and with it the saving from deltas.
        if pass.number < 2 {
            let packings = present.packing.alternatives(self.evaluator.terms(), pass.warp_threshold);
            let moves = packings.into_iter().map(|packing| Candidate { packing, ..present.clone() });
            self.try_moves(descent, moves.filter(|candidate| self.evaluator.accepts(candidate)).collect());
        }
        self.vary_parameters(descent, pass);
    }

    /// Varies each parameter once. The parameters are listed again after each move, since a move may change which
    /// exist.
    fn vary_parameters(&self, descent: &mut ModuleSearch, pass: &SearchPass) {
        let mut visited = BTreeSet::new();
        while let Some((path, tunable)) =
            moves::parameters(&descent.best.candidate.module).into_iter().find(|(it, _)| visited.insert(it.clone()))
        {
            let present = &descent.best.candidate;
            let modules = pass.moves(&present.module, &path, &tunable).into_iter();
            let moves = modules.filter(|module| self.evaluator.check_fit(module).is_ok());
            self.try_moves(descent, moves.map(|module| Candidate { module, ..present.clone() }).collect());
        }
    }

    /// Replaces the best candidate so far with the best of `moves`, if that move is clearly better.
    fn try_moves(&self, ModuleSearch { best, tried, stage }: &mut ModuleSearch, mut moves: Vec<Candidate>) {
        moves.retain(|candidate| tried.insert(candidate.coding()));
        let challengers = moves.par_iter().with_max_len(1);
        let challengers = challengers.filter_map(|it| self.fit_interval(it, *stage, &best.curve, Some(best)));
        let strongest = Vec::from_par_iter(challengers).into_iter().min_by(|a, b| a.score.order(b.score));
        if let Some(strongest) = strongest.filter(|it| it.score.clearly_beats(best.score)) {
            *best = strongest;
        }
    }

    /// Finds a candidate's best interval, but gives up as soon as the candidate is not going to beat the `rival`.
    fn fit_interval(
        &self,
        start: &Candidate,
        stage: SearchStage,
        like: &IntervalCurve,
        rival: Option<&FittedCandidate>,
    ) -> Option<FittedCandidate> {
        let (objective, first) = (&self.evaluator.objective, self.steps.step_of(start.interval_ms));
        let candidate = |step| Candidate { interval_ms: self.steps.ms(step), ..start.clone() };
        let mut curve = IntervalCurve::default();
        curve.add(first, self.evaluator.read(&candidate(first), stage));
        if let Some(theirs) = rival.and_then(|rival| rival.curve.at(first))
            && !objective.is_better_in_any(curve.at(first)?, theirs)
        {
            return None;
        }
        for measured in 1..MAX_INTERVALS {
            let Some((step, guess)) = curve.next(&self.steps, objective, like) else { break };
            // The first prediction rests only on the shape of the rival's curve, so it is no reason to give up.
            if measured > 1 && guess.zip(rival).is_some_and(|(guess, rival)| !guess.clearly_beats(rival.score)) {
                break;
            }
            curve.add(step, self.evaluator.read(&candidate(step), stage));
        }
        let (step, score) = curve.best(objective, first)?;
        Some(FittedCandidate { candidate: candidate(step), score, curve: curve.or_shaped(like, &self.steps) })
    }
}
