//! Which scheme and setting to use, given the requirements.

use super::judgements::Verdict;
use super::phrases::listed;
use super::standings::Standing;
use crate::Results;
use crate::results::Cell;

/// Past this many, the networks' own sentences are left to the table of requirements.
pub(super) const MOST_SITUATIONS: usize = 8;
/// Past this many, flawed choices are only counted.
const MOST_FLAWED: usize = 4;

impl Results<'_> {
    pub(super) fn recommendation(&self) -> Vec<String> {
        let (situations, standings) = (self.situations(), self.standings(&Vec::from_iter(&self.cells)));
        let everywhere = match &situations[..] {
            [only] => self.name_situation(only[0]),
            _ => "every network".into(),
        };
        let mut sentences = Vec::from_iter(self.advice(&standings, &everywhere));
        let mut sound = standings.iter().filter(|standing| !standing.is_ruled_out());
        sentences.extend(
            sound
                .next()
                .map(|best| format!("The price of {}: {}.", self.name_choice(best.cells[0]), self.price(&best.cells))),
        );
        sentences.extend(sound.next().map(|next| {
            let (choice, price) = (self.name_choice(next.cells[0]), self.price(&next.cells));
            let how = if next.meets_all() { "It meets them too".into() } else { self.shortfall(next) };
            format!("The runner-up is {choice}. {how}. Its price: {price}.")
        }));
        sentences.extend(self.flaw_sentences(&standings));
        let has_choices = self.cells.len() > situations.len();
        if has_choices && (2..=MOST_SITUATIONS).contains(&situations.len()) {
            // Where a network alone leaves the same choices as all together, there is nothing to add.
            let fit = self.fit(&standings);
            let differing =
                situations.iter().filter(|cells| fit.is_empty() || self.fit(&self.standings(cells)).len() > fit.len());
            sentences.extend(differing.filter_map(|cells| self.advice_on(cells)));
        }
        sentences
    }

    /// The names of the choices that can be recommended.
    fn fit(&self, standings: &[Standing<'_>]) -> Vec<String> {
        let fit = standings.iter().filter(|standing| standing.meets_all() && !standing.is_ruled_out());
        fit.map(|standing| self.name_choice(standing.cells[0])).collect()
    }

    fn advice(&self, standings: &[Standing<'_>], everywhere: &str) -> Option<String> {
        let best = standings.first()?;
        let (choice, closest) = (self.name_choice(best.cells[0]), self.explain(best.judgements.first()?));
        let fit = self.fit(standings).len();
        let has_flawed_fit = standings.iter().any(|it| it.meets_all() && it.is_ruled_out());
        Some(match fit {
            0 if best.is_ruled_out() && best.meets_all() => "No scheme can be recommended.".into(),
            0 if has_flawed_fit => format!(
                "No scheme can be recommended, since all that meet every requirement on {everywhere} are ruled out. The \
                 nearest of the others is {choice}. {}.",
                self.shortfall(best)
            ),
            0 if best.is_undecided() => format!(
                "The trials cannot tell whether a scheme meets every requirement on {everywhere}. The likeliest is \
                 {choice}. {}.",
                self.shortfall(best)
            ),
            0 => format!(
                "No scheme and setting meets every requirement on {everywhere}. The nearest is {choice}. {}.",
                self.shortfall(best)
            ),
            1 => format!(
                "Use {choice}. It alone meets every requirement on {everywhere}{}. Where it comes closest to a limit, \
                 {closest}.",
                if has_flawed_fit { " and is not ruled out" } else { "" }
            ),
            _ => format!(
                "Use {choice}. Of the {fit} choices that meet every requirement on {everywhere}, it stays furthest within \
                 the limits. Where it comes closest to one, {closest}."
            ),
        })
    }

    /// The requirements that a choice does not meet, as a sentence without its full stop.
    fn shortfall(&self, standing: &Standing<'_>) -> String {
        let unmet = standing.judgements.iter().filter(|judgement| judgement.verdict != Verdict::Met);
        format!("With it, {}", Vec::from_iter(unmet.map(|judgement| self.explain(judgement))).join("; and "))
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

    fn advice_on(&self, cells: &[&Cell<'_>]) -> Option<String> {
        let (standings, situation) = (self.standings(cells), self.name_situation(cells[0]));
        let fit = self.fit(&standings);
        let nearest = standings.first()?;
        Some(match self.name_choice(nearest.cells[0]) {
            _ if !fit.is_empty() => format!("On {situation} alone, they are met by {}.", listed(&fit)),
            _ if nearest.is_ruled_out() => format!("On {situation} alone, every scheme is ruled out."),
            choice if nearest.is_undecided() => {
                format!("On {situation} alone, {choice} may do. {}.", self.shortfall(nearest))
            }
            choice => {
                format!("On {situation} alone, none will do. The nearest is {choice}. {}.", self.shortfall(nearest))
            }
        })
    }
}
