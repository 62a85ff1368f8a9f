//! Which scheme and setting to use, given the requirements.

use std::ptr;

use super::conclusion::Block;
use super::judgements::{Judgement, Verdict};
use super::phrases::{capitalized, listed};
use super::standings::Standing;
use crate::Results;
use crate::results::Cell;

/// Past this many, the networks' own sentences are left to the table of requirements.
pub(super) const MOST_SITUATIONS: usize = 8;
/// Past this many, flawed choices are only counted.
const MOST_FLAWED: usize = 4;
const WHOSE_LIMITS: &str = "The limits are the experiment's `requirements`. Those that `plugsync new` writes are only \
    suggestions, so put in what your players can bear.";

impl Results<'_> {
    pub(super) fn recommendation(&self) -> Vec<Block> {
        let (situations, standings) = (self.situations(), self.overall_standings());
        let everywhere = match &situations[..] {
            [only] => self.name_situation(only[0]),
            _ => "every network".into(),
        };
        let mut blocks = Vec::from_iter(self.advice(&standings, &everywhere));
        let mut sound = standings.iter().filter(|standing| !standing.is_ruled_out());
        if let Some(best) = sound.next() {
            blocks.push(self.price_list(&format!("The price of {}", self.name_choice(best.cells[0])), &best.cells));
            blocks.push(self.snippet(best.cells[0], best.meets_all()));
        }
        let runner_up = sound.next();
        if let Some(next) = runner_up {
            let how = if next.meets_all() { "It meets them too".into() } else { self.shortfall(next) };
            let lead = format!("The runner-up is {}. {how}. Its price", self.name_choice(next.cells[0]));
            blocks.push(self.price_list(&lead, &next.cells));
        }
        blocks.extend(self.flaw_sentences(&standings).into_iter().map(Block::Text));
        let has_choices = self.cells.len() > situations.len();
        if has_choices && (2..=MOST_SITUATIONS).contains(&situations.len()) {
            // Where a network alone leaves the same choices as all together, there is nothing to add.
            let fit = self.fit(&standings);
            let differing =
                situations.iter().filter(|cells| fit.is_empty() || self.fit(&self.standings(cells)).len() > fit.len());
            let told = Vec::from_iter(standings.first().into_iter().chain(runner_up).flat_map(|it| &it.judgements));
            blocks.extend(differing.filter_map(|cells| self.advice_on(cells, &told)).map(Block::Text));
        }
        blocks.push(Block::Text(WHOSE_LIMITS.into()));
        blocks
    }

    /// The names of the choices that can be recommended.
    fn fit(&self, standings: &[Standing<'_>]) -> Vec<String> {
        let fit = standings.iter().filter(|standing| standing.meets_all() && !standing.is_ruled_out());
        fit.map(|standing| self.name_choice(standing.cells[0])).collect()
    }

    fn advice(&self, standings: &[Standing<'_>], everywhere: &str) -> Option<Block> {
        let best = standings.first()?;
        let (choice, closest) = (self.name_choice(best.cells[0]), self.explain(best.judgements.first()?));
        let has_flawed_fit = standings.iter().any(|it| it.meets_all() && it.is_ruled_out());
        let (none, shortfall) = (String::from("No scheme can be recommended."), self.shortfall(best));
        let (headline, reason) = match self.fit(standings).len() {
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
                let has_flawed = !best.is_ruled_out() && standings.iter().any(Standing::is_ruled_out);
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
                    standings.get(1).and_then(|next| self.rival(next)).unwrap_or_default(),
                ),
            ),
            fit => (
                format!("Use {choice}."),
                format!(
                    "Of the {fit} choices that meet every requirement on {everywhere}, it stays furthest within the \
                     limits, ahead of {}. Where it comes closest to one, {closest}.",
                    self.name_choice(standings[1].cells[0]),
                ),
            ),
        };
        Some(Block::Answer { headline, reason })
    }

    /// Why the next choice will not do, in a sentence that has a space before it.
    fn rival(&self, next: &Standing<'_>) -> Option<String> {
        let worst = next.judgements.first().filter(|worst| worst.verdict != Verdict::Met)?;
        let verb = if worst.verdict == Verdict::Broken { "breaks" } else { "may break" };
        let (choice, label) = (self.name_choice(next.cells[0]), &self.metrics[worst.requirement.metric].label);
        Some(format!(" The next best, {choice}, {verb} the limit on the {label}."))
    }

    /// The requirements that a choice does not meet, in a sentence each, without the last full stop.
    fn shortfall(&self, standing: &Standing<'_>) -> String {
        self.shortfall_beyond(standing, &[])
    }

    /// The same, but it only refers to the judgements that have been told already.
    fn shortfall_beyond(&self, standing: &Standing<'_>, told: &[&Judgement<'_>]) -> String {
        let unmet = standing.judgements.iter().filter(|judgement| judgement.verdict != Verdict::Met);
        let (old, new): (Vec<_>, Vec<_>) = unmet.partition(|judgement| {
            told.iter().any(|it| ptr::eq(it.cell, judgement.cell) && ptr::eq(it.requirement, judgement.requirement))
        });
        let mut sentences = Vec::from_iter((!old.is_empty()).then(|| "Its shortfall is given above".to_owned()));
        let opening = if old.is_empty() { "With it" } else { "Besides that" };
        for (place, judgement) in new.into_iter().enumerate() {
            let clause = self.explain(judgement);
            sentences.push(if place == 0 { format!("{opening}, {clause}") } else { capitalized(&clause) });
        }
        sentences.join(". ")
    }

    fn flaw_sentences(&self, standings: &[Standing<'_>]) -> Vec<String> {
        let flawed = Vec::from_iter(standings.iter().filter(|standing| !standing.flaws.is_empty()));
        let mut sentences = Vec::from_iter(flawed.iter().take(MOST_FLAWED).map(|standing| {
            let flaws = Vec::from_iter(standing.flaws.iter().map(|flaw| self.describe_flaw(flaw))).join(". It also ");
            let choice = self.name_choice(standing.cells[0]);
            let barring = standing.flaws.iter().filter(|flaw| flaw.kind.rules_out());
            match listed(&Vec::from_iter(barring.map(|flaw| format!("`{}`", flaw.kind.metric())))) {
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

    fn advice_on(&self, cells: &[&Cell<'_>], told: &[&Judgement<'_>]) -> Option<String> {
        let (standings, situation) = (self.standings(cells), self.name_situation(cells[0]));
        let fit = self.fit(&standings);
        let nearest = standings.first()?;
        Some(match self.name_choice(nearest.cells[0]) {
            choice if fit.len() == 1 => format!("On {situation} alone, only {choice} meets them."),
            choice if fit.len() > 1 => {
                format!("On {situation} alone, {} choices meet them, and {choice} has the most room.", fit.len())
            }
            _ if nearest.is_ruled_out() => format!("On {situation} alone, every scheme is ruled out."),
            choice if nearest.is_undecided() => {
                format!("On {situation} alone, {choice} may do. {}.", self.shortfall_beyond(nearest, told))
            }
            choice => {
                format!(
                    "On {situation} alone, none will do. The nearest is {choice}. {}.",
                    self.shortfall_beyond(nearest, told)
                )
            }
        })
    }
}
