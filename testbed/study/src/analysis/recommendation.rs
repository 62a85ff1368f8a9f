//! Which scheme and setting to use, given the requirements.

use std::ptr;

use super::conclusion::ConclusionBlock;
use super::judgements::{Judgement, RequirementVerdict};
use super::standings::ChoiceStanding;
use crate::Results;
use crate::formatting::{capitalized, listed};
use crate::results::ResultCell;

/// With more networks and conditions than this, the conclusion has no sentence for each, and the requirements table has
/// the details.
pub(super) const MAX_SITUATIONS: usize = 8;
/// Flawed choices beyond this many are only counted.
const MAX_FLAWED: usize = 4;
const WHOSE_LIMITS: &str = "The limits are the experiment's `requirements`. Those that `plugsync new` writes are only \
    suggestions, so put in what your players can bear.";

impl Results<'_> {
    pub(super) fn recommendation(&self) -> Vec<ConclusionBlock> {
        let (situations, standings) = (self.situations(), self.overall_standings());
        let everywhere = match &situations[..] {
            [only] => self.name_situation(only[0]),
            _ => "every network".into(),
        };
        let mut blocks = Vec::from_iter(self.advice(&standings, &everywhere));
        let mut eligible = standings.iter().filter(|standing| !standing.is_ruled_out());
        if let Some(best) = eligible.next() {
            blocks.push(self.price_list(&format!("The price of {}", self.name_choice(best.cells[0])), &best.cells));
            blocks.push(self.snippet(best.cells[0], best.meets_all()));
        }
        let runner_up = eligible.next();
        if let Some(next) = runner_up {
            let how = if next.meets_all() { "It meets them too".into() } else { self.shortfall(next) };
            let lead = format!("The runner-up is {}. {how}. Its price", self.name_choice(next.cells[0]));
            blocks.push(self.price_list(&lead, &next.cells));
        }
        blocks.extend(self.flaw_sentences(&standings).into_iter().map(ConclusionBlock::Text));
        let has_choices = self.cells.len() > situations.len();
        if has_choices && (2..=MAX_SITUATIONS).contains(&situations.len()) {
            // If the same choices pass on one network as on all networks together, that network needs no sentence of
            // its own.
            let passing = self.passing(&standings);
            let differing = situations
                .iter()
                .filter(|cells| passing.is_empty() || self.passing(&self.standings(cells)).len() > passing.len());
            let reported = Vec::from_iter(standings.first().into_iter().chain(runner_up).flat_map(|it| &it.judgements));
            blocks.extend(differing.filter_map(|cells| self.advice_on(cells, &reported)).map(ConclusionBlock::Text));
        }
        blocks.push(ConclusionBlock::Text(WHOSE_LIMITS.into()));
        blocks
    }

    /// The names of the choices that can be recommended.
    fn passing(&self, standings: &[ChoiceStanding<'_>]) -> Vec<String> {
        let passing = standings.iter().filter(|standing| standing.meets_all() && !standing.is_ruled_out());
        passing.map(|standing| self.name_choice(standing.cells[0])).collect()
    }

    fn advice(&self, standings: &[ChoiceStanding<'_>], everywhere: &str) -> Option<ConclusionBlock> {
        let best = standings.first()?;
        let (choice, closest) = (self.name_choice(best.cells[0]), self.explain(best.judgements.first()?));
        let has_flawed_fit = standings.iter().any(|it| it.meets_all() && it.is_ruled_out());
        let (none, shortfall) = (String::from("No scheme can be recommended."), self.shortfall(best));
        let (headline, reason) = match self.passing(standings).len() {
            0 if best.is_ruled_out() && best.meets_all() => (none, "Each has a flaw that rules it out.".into()),
            0 if has_flawed_fit => (
                none,
                format!(
                    "All that meet every requirement on {everywhere} are ruled out. The nearest of the others is \
                     {choice}. {shortfall}."
                ),
            ),
            0 if best.is_undecided() => (
                format!("The trials cannot tell whether a scheme meets every requirement on {everywhere}."),
                format!("The likeliest is {choice}. {shortfall}."),
            ),
            0 => {
                let has_flawed = !best.is_ruled_out() && standings.iter().any(ChoiceStanding::is_ruled_out);
                let flawless = if has_flawed { " Choices that a flaw rules out do not count." } else { "" };
                (
                    format!("No scheme and setting meets every requirement on {everywhere}."),
                    format!("The nearest is {choice}. {shortfall}.{flawless}"),
                )
            }
            1 => (
                format!("Use {choice}."),
                format!(
                    "It alone meets every requirement on {everywhere}{}. Where it comes closest to a limit, {closest}.{}",
                    if has_flawed_fit { " and is not ruled out" } else { "" },
                    standings.get(1).and_then(|next| self.runner_up_failure(next)).unwrap_or_default(),
                ),
            ),
            passing => (
                format!("Use {choice}."),
                format!(
                    "Of the {passing} choices that meet every requirement on {everywhere}, it stays furthest within the \
                     limits, ahead of {}. Where it comes closest to one, {closest}.",
                    self.name_choice(standings[1].cells[0]),
                ),
            ),
        };
        Some(ConclusionBlock::Answer { headline, reason })
    }

    /// A sentence, with a leading space, on why the second-best choice fails.
    fn runner_up_failure(&self, next: &ChoiceStanding<'_>) -> Option<String> {
        let worst = next.judgements.first().filter(|worst| worst.verdict != RequirementVerdict::Met)?;
        let verb = if worst.verdict == RequirementVerdict::Broken { "breaks" } else { "may break" };
        let (choice, label) = (self.name_choice(next.cells[0]), &self.metrics[worst.requirement.metric].label);
        Some(format!(" The next best, {choice}, {verb} the limit on the {label}."))
    }

    /// A sentence for each requirement that a choice does not meet, without the last full stop.
    fn shortfall(&self, standing: &ChoiceStanding<'_>) -> String {
        self.shortfall_beyond(standing, &[])
    }

    /// Like [`Self::shortfall`], but refers back to the judgements in `reported` rather than repeating them.
    fn shortfall_beyond(&self, standing: &ChoiceStanding<'_>, reported: &[&Judgement<'_>]) -> String {
        let unmet = standing.judgements.iter().filter(|judgement| judgement.verdict != RequirementVerdict::Met);
        let (old, new): (Vec<_>, Vec<_>) = unmet.partition(|judgement| {
            reported.iter().any(|it| ptr::eq(it.cell, judgement.cell) && ptr::eq(it.requirement, judgement.requirement))
        });
        let mut sentences = Vec::from_iter((!old.is_empty()).then(|| "Its shortfall is given above".to_owned()));
        let opening = if old.is_empty() { "With it" } else { "Besides that" };
        for (index, judgement) in new.into_iter().enumerate() {
            let clause = self.explain(judgement);
            sentences.push(if index == 0 { format!("{opening}, {clause}") } else { capitalized(&clause) });
        }
        sentences.join(". ")
    }

    fn flaw_sentences(&self, standings: &[ChoiceStanding<'_>]) -> Vec<String> {
        let flawed = Vec::from_iter(standings.iter().filter(|standing| !standing.flaws.is_empty()));
        let mut sentences = Vec::from_iter(flawed.iter().take(MAX_FLAWED).map(|standing| {
            let flaws = Vec::from_iter(standing.flaws.iter().map(|flaw| self.describe_flaw(flaw))).join(". It also ");
            let choice = self.name_choice(standing.cells[0]);
            let disqualifying = standing.flaws.iter().filter(|flaw| flaw.kind.rules_out());
            match listed(&Vec::from_iter(disqualifying.map(|flaw| format!("`{}`", flaw.kind.metric())))) {
                metrics if metrics.is_empty() => format!("{choice} {flaws}."),
                _ if !standing.meets_all() => format!("{choice} is ruled out, since it {flaws}."),
                metrics => format!(
                    "{choice} meets the requirements, but is ruled out, since it {flaws}. To accept that, add a \
                     requirement on {metrics}."
                ),
            }
        }));
        let others = flawed.len() - sentences.len();
        sentences.extend((others > 0).then(|| format!("{others} more choices have such flaws, as the table shows.")));
        sentences
    }

    fn advice_on(&self, cells: &[&ResultCell<'_>], reported: &[&Judgement<'_>]) -> Option<String> {
        let (standings, situation) = (self.standings(cells), self.name_situation(cells[0]));
        let passing = self.passing(&standings);
        let nearest = standings.first()?;
        Some(match self.name_choice(nearest.cells[0]) {
            choice if passing.len() == 1 => format!("On {situation} alone, only {choice} meets them."),
            choice if passing.len() > 1 => {
                format!("On {situation} alone, {} choices meet them, and {choice} has the most room.", passing.len())
            }
            _ if nearest.is_ruled_out() => format!("On {situation} alone, every scheme is ruled out."),
            choice if nearest.is_undecided() => {
                format!("On {situation} alone, {choice} may do. {}.", self.shortfall_beyond(nearest, reported))
            }
            choice => {
                format!(
                    "On {situation} alone, none will do. The nearest is {choice}. {}.",
                    self.shortfall_beyond(nearest, reported)
                )
            }
        })
    }
}
