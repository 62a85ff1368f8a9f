//! The search: for each module, one parameter at a time in ever smaller steps, with the interval fitted anew each time.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use plugsync_cccm::Guarantee;
use plugsync_workspace_model::document::{Diagnostic, Diagnostics, Tree, catalogue};
use plugsync_workspace_model::{Problem, limits};
use rayon::prelude::*;

use super::Goal;
use super::curve::{Curve, Ladder};
use super::goal::Score;
use super::laboratory::{Candidate, Laboratory, Stage};
use super::moves::{self, Module, Pass, wraps_another};
use crate::sparse_recordings::Sampling;

/// The most intervals that are measured for one module with one set of parameters.
const MOST_INTERVALS: usize = 8;
/// Every module gets the first pass. Only the leading few get the others.
const PASSES: u32 = 4;
/// Those that are made again for a finalist that fails.
const REVISING_PASSES: [u32; 2] = [1, 2];

pub(super) struct Search<'a> {
    laboratory: &'a Laboratory<'a>,
    ladder: Ladder,
    /// For each module, where to start from.
    starts: Vec<Vec<Candidate>>,
    /// The file's own schemes that the goal allows.
    pub(super) fallbacks: Vec<Candidate>,
}

/// A module with its best interval.
#[derive(Clone)]
pub(super) struct Settled {
    pub(super) candidate: Candidate,
    score: Score,
    curve: Curve,
}

/// The search within one module.
struct Descent {
    best: Settled,
    tried: BTreeSet<String>,
    /// On which trials its moves are judged.
    stage: Stage,
}

impl<'a> Search<'a> {
    pub(super) fn new(laboratory: &'a Laboratory<'a>, goal: &Goal) -> Result<Self, Diagnostics> {
        let (least, most) = (*goal.intervals_ms.start(), *goal.intervals_ms.end());
        if !(limits::INTERVAL_MS.contains(&least) && limits::INTERVAL_MS.contains(&most) && least <= most) {
            let help = format!("give the shorter first, and keep both within {:?} ms", limits::INTERVAL_MS);
            return Err(Diagnostic::new(format!("{least} to {most} ms is no range of intervals"), help).into());
        }
        let sampling = Sampling::of(&laboratory.study.schemes[0].plan, laboratory.objective.connector);
        if let Some(sparse) = sampling.filter(|it| it.is_too_sparse()) {
            return Err(Diagnostic::new(sparse.cause(), sparse.remedy()).into());
        }
        let intervals_ms = sampling.map_or(least, |it| it.least_interval_ms().clamp(least, most))..=most;
        let of_the_file = laboratory.candidates_of_the_file();
        let at_first_interval = |module| Candidate { module, ..of_the_file[0].clone() };
        let named = goal.modules.iter().map(|ron| {
            let candidate = at_first_interval(moves::parse("--module", ron)?);
            let blame = |problem: Problem| Tree::string("--module", ron).blame(problem).into();
            laboratory.check_fit(&candidate.module).map(|()| candidate).map_err(blame)
        });
        let mut all = named.collect::<Result<Vec<_>, Diagnostics>>()?;
        if all.is_empty() {
            let listed = catalogue::<Module>().into_iter().filter_map(|it| moves::parse("a module", it.name).ok());
            // A module that promises nothing is there as a bad example. It is searched only if the user names it.
            let sound = listed.filter(|it| it.guarantee() != Guarantee::Nothing && laboratory.check_fit(it).is_ok());
            all = sound.map(at_first_interval).chain(of_the_file.iter().cloned()).collect();
        }
        let mut starts = IndexMap::<_, Vec<_>>::new();
        all.into_iter().for_each(|start| starts.entry(start.module.typetag_name()).or_default().push(start));
        let ladder = Ladder::over(&intervals_ms, of_the_file.iter().map(|it| it.interval_ms));
        let is_allowed = |it: &Candidate| goal.modules.is_empty() && intervals_ms.contains(&it.interval_ms);
        let fallbacks = of_the_file.into_iter().filter(is_allowed).collect();
        Ok(Self { laboratory, ladder, starts: starts.into_values().collect(), fallbacks })
    }

    /// The best parameters and interval of the `count` best modules, in order.
    pub(super) fn best_of_each_module(&self, count: usize) -> Vec<Settled> {
        let (wrappers, plain): (Vec<_>, Vec<_>) = self.starts.iter().partition(|it| wraps_another(&it[0].module));
        let mut best = self.search_all(plain.into_iter().cloned().collect(), count);
        // What a wrapper's own parameters should be depends on what it wraps, so each pair gets a search of its own.
        let around = |wrapper: &Candidate, inner: &Settled| {
            let module = moves::wrapping(&wrapper.module, &inner.candidate.module)?;
            let start = Candidate { module, ..inner.candidate.clone() };
            self.laboratory.admits(&start).then(|| vec![start])
        };
        let mut starts = Vec::from_iter(wrappers.iter().map(|own| own.to_vec()));
        starts.extend(wrappers.iter().flat_map(|own| best.iter().filter_map(|inner| around(&own[0], inner))));
        best.extend(self.search_all(starts, count));
        best.sort_by(|a, b| a.score.order(b.score));
        let mut names = BTreeSet::new();
        best.retain(|settled| names.insert(settled.candidate.module.typetag_name()));
        best.truncate(count);
        best
    }

    /// The interval fitted anew, on more replications.
    pub(super) fn settle(&self, earlier: &Settled, stage: Stage) -> Option<Settled> {
        self.fit_interval(&earlier.candidate, stage, &earlier.curve, None)
    }

    /// The parameters varied anew on more replications, for a module that the first one flattered.
    pub(super) fn revise(&self, settled: Settled, stage: Stage) -> Settled {
        let mut descent = Descent { tried: BTreeSet::from([settled.candidate.coding()]), best: settled, stage };
        for number in REVISING_PASSES {
            self.vary_parameters(&mut descent, &Pass { number, warp_threshold: self.laboratory.warp_threshold() });
        }
        descent.best
    }

    fn search_all(&self, starts: Vec<Vec<Candidate>>, refined: usize) -> Vec<Settled> {
        let pass = |number| Pass { number, warp_threshold: self.laboratory.warp_threshold() };
        let descents = starts.par_iter().with_max_len(1).filter_map(|starts| {
            let mut descent = self.begin(starts)?;
            self.descend(&mut descent, &pass(0));
            Some(descent)
        });
        let mut descents = Vec::from_par_iter(descents);
        descents.sort_by(|a, b| a.best.score.order(b.best.score));
        let leaders = descents.par_iter_mut().take(refined).with_max_len(1);
        leaders.for_each(|descent| (1..PASSES).for_each(|number| self.descend(descent, &pass(number))));
        descents.into_iter().map(|descent| descent.best).collect()
    }

    fn begin(&self, starts: &[Candidate]) -> Option<Descent> {
        let mut tried = BTreeSet::new();
        let distinct = starts.iter().filter(|start| tried.insert(start.coding()));
        let settled = distinct.filter_map(|start| self.fit_interval(start, Stage::Screening, &Curve::default(), None));
        Some(Descent { best: settled.min_by(|a, b| a.score.order(b.score))?, tried, stage: Stage::Screening })
    }

    /// One pass over the packing and the parameters.
    fn descend(&self, descent: &mut Descent, pass: &Pass) {
        let present = descent.best.candidate.clone();
        // The interval has moved by the second pass, and with it what deltas save.
        if pass.number < 2 {
            let packings = present.packing.alternatives(self.laboratory.terms(), pass.warp_threshold);
            let moves = packings.into_iter().map(|packing| Candidate { packing, ..present.clone() });
            self.challenge(descent, moves.filter(|candidate| self.laboratory.admits(candidate)).collect());
        }
        self.vary_parameters(descent, pass);
    }

    /// A move may itself change which parameters there are.
    fn vary_parameters(&self, descent: &mut Descent, pass: &Pass) {
        let mut visited = BTreeSet::new();
        while let Some((path, tunable)) =
            moves::parameters(&descent.best.candidate.module).into_iter().find(|(it, _)| visited.insert(it.clone()))
        {
            let present = &descent.best.candidate;
            let modules = pass.moves(&present.module, &path, &tunable).into_iter();
            let moves = modules.filter(|module| self.laboratory.check_fit(module).is_ok());
            self.challenge(descent, moves.map(|module| Candidate { module, ..present.clone() }).collect());
        }
    }

    /// Has the best of some moves take the place of the best so far, if it is clearly better.
    fn challenge(&self, Descent { best, tried, stage }: &mut Descent, mut moves: Vec<Candidate>) {
        moves.retain(|candidate| tried.insert(candidate.coding()));
        let challengers = moves.par_iter().with_max_len(1);
        let challengers = challengers.filter_map(|it| self.fit_interval(it, *stage, &best.curve, Some(best)));
        let strongest = Vec::from_par_iter(challengers).into_iter().min_by(|a, b| a.score.order(b.score));
        if let Some(strongest) = strongest.filter(|it| it.score.clearly_beats(best.score)) {
            *best = strongest;
        }
    }

    /// Finds a module's best interval, but gives up as soon as it is not going to beat the `rival`.
    fn fit_interval(&self, start: &Candidate, stage: Stage, like: &Curve, rival: Option<&Settled>) -> Option<Settled> {
        let (objective, first) = (&self.laboratory.objective, self.ladder.rung_of(start.interval_ms));
        let candidate = |rung| Candidate { interval_ms: self.ladder.ms(rung), ..start.clone() };
        let mut curve = Curve::default();
        curve.add(first, self.laboratory.read(&candidate(first), stage));
        if let Some(theirs) = rival.and_then(|rival| rival.curve.at(first))
            && !objective.has_an_edge(curve.at(first)?, theirs)
        {
            return None;
        }
        for measured in 1..MOST_INTERVALS {
            let Some((rung, guess)) = curve.next(&self.ladder, objective, like) else { break };
            // The first guess has only the rival's shape to go by, so it is not held against the module.
            if measured > 1 && guess.zip(rival).is_some_and(|(guess, rival)| !guess.clearly_beats(rival.score)) {
                break;
            }
            curve.add(rung, self.laboratory.read(&candidate(rung), stage));
        }
        let (rung, score) = curve.best(objective, first)?;
        Some(Settled { candidate: candidate(rung), score, curve: curve.or_shaped(like, &self.ladder) })
    }
}
