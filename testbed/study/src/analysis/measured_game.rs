//! The conclusion about a game that was measured from its logs: how it does, and what another scheme would gain.

use super::comparisons::{SchemePair, is_positive};
use super::conclusion::ConclusionBlock;
use super::judgements::RequirementVerdict;
use super::recommendation::MAX_SITUATIONS;
use crate::Results;
use crate::formatting::{capitalized, figure, listed};
use crate::measured::Alternatives;
use crate::results::ResultCell;
use crate::sorting::group_by_key;

/// A scheme gains only if it takes off at least this share of the error or of the jumps.
const CLEAR_GAIN: f64 = 0.1;
/// This many jumps a second are no reason to prefer another scheme. `tune` allows as many.
const FEW_JUMPS_HZ: f64 = 0.2;

/// A `lag_ms` outside this range is at the end of the search for it.
const LAGS_MS: std::ops::Range<f64> = -990.0..19_900.0;
/// A scheme that needs this many times the game's bytes has not kept within them.
const TOO_MANY_BYTES: f64 = 1.25;

/// The figures by which a scheme is set against the game.
#[derive(Clone, Copy)]
struct Feel {
    error: f64,
    jumps_hz: f64,
}

impl Results<'_> {
    /// The cells that requirements and a baseline apply to. A measured game is not excused by its alternatives.
    pub(crate) fn judged_cells(&self) -> Vec<&ResultCell<'_>> {
        self.cells.iter().filter(|cell| self.study.measured.is_none() || cell.indices.scheme == 0).collect()
    }

    pub(super) fn conclusion_of_measured(&self, alternatives: Option<&Alternatives>) -> Vec<ConclusionBlock> {
        let measured = self.judged_cells();
        let mut blocks = vec![self.verdict_on_measured(&measured), self.price_list("As measured", &measured)];
        let Some(alternatives) = alternatives else {
            let hint = "To see what another scheme would gain, give `--network` and `--wire-bytes-per-s`, or use \
                        `plugsync measure`.";
            return blocks.into_iter().chain([ConclusionBlock::Text(hint.into())]).collect();
        };
        let networks = group_by_key(Vec::from_iter(&self.cells), |cell| cell.indices.network);
        let items = networks.iter().take(MAX_SITUATIONS).filter_map(|cells| self.gain_on(cells, alternatives));
        blocks.push(ConclusionBlock::List { lead: "What would be better:".into(), items: items.collect() });
        blocks.push(ConclusionBlock::Text(format!(
            "The other schemes are simulated on the game's own movement and the same network, with `{}`. They send \
             only that movement, in QUIC packets whose headers and acknowledgements count. The game's bytes also carry \
             its inputs and its other state.",
            alternatives.attributes()
        )));
        blocks
    }

    fn mean(&self, cell: &ResultCell<'_>, metric: &str) -> Option<f64> {
        Some(cell.estimate(0, self.metric(metric)?)?.mean)
    }

    fn verdict_on_measured(&self, cells: &[&ResultCell<'_>]) -> ConclusionBlock {
        let judgements = self.worst_judgements(cells);
        let unmet = judgements.iter().filter(|judgement| judgement.verdict != RequirementVerdict::Met);
        let is_at_limit = cells.iter().filter_map(|cell| self.mean(cell, "lag_ms")).any(|lag| !LAGS_MS.contains(&lag));
        let doubt = "No delay fits the two paths, so check that the logs have the same units, axes and clock.";
        let reasons = unmet.map(|it| capitalized(&self.explain(it)) + ".").chain(is_at_limit.then(|| doubt.into()));
        let reason = Vec::from_iter(reasons).join(" ");
        let headline = match judgements.iter().map(|judgement| judgement.verdict).max() {
            Some(RequirementVerdict::Met) => "The game meets every requirement.".into(),
            Some(RequirementVerdict::Undecided) => {
                "The runs cannot tell whether the game meets its requirements.".into()
            }
            Some(RequirementVerdict::Broken) => "The game breaks a requirement.".into(),
            None => {
                let errors = cells.iter().filter_map(|cell| Some((self.mean(cell, "fidelity")?, cell.network)));
                match errors.max_by(|one, other| one.0.total_cmp(&other.0)) {
                    Some((error, network)) if cells.len() > 1 => {
                        format!(
                            "On `{network}`, its worst network, the picture is a mean {} world units from the truth.",
                            figure(error)
                        )
                    }
                    Some((error, _)) => format!("The picture is a mean {} world units from the truth.", figure(error)),
                    None => "No frame shows an entity while it exists.".into(),
                }
            }
        };
        ConclusionBlock::Answer { headline, reason }
    }

    /// A sentence on the best alternative among the cells of one network, the first of which is the game's.
    fn gain_on(&self, cells: &[&ResultCell<'_>], alternatives: &Alternatives) -> Option<String> {
        let feel = |cell| Some(Feel { error: self.mean(cell, "fidelity")?, jumps_hz: self.mean(cell, "jumps_hz")? });
        let (game, others) = cells.split_first()?;
        let now = feel(game)?;
        let is_gain = |then: &Feel| {
            let is_smoother = now.jumps_hz > FEW_JUMPS_HZ && then.jumps_hz < now.jumps_hz * (1.0 - CLEAR_GAIN);
            let is_closer = then.error < now.error * (1.0 - CLEAR_GAIN);
            then.jumps_hz <= now.jumps_hz.max(FEW_JUMPS_HZ)
                && (is_closer || (is_smoother && then.error <= now.error * (1.0 + CLEAR_GAIN)))
        };
        let games_bytes = self.mean(game, "wire_bytes_per_s").unwrap_or(alternatives.budget);
        let bytes = |cell| self.mean(cell, "wire_bytes_per_s").unwrap_or(f64::INFINITY);
        let gains = others.iter().filter_map(|cell| Some((cell, feel(cell).filter(is_gain)?)));
        let Some((best, _)) = gains.min_by(|one, other| one.1.error.total_cmp(&other.1.error)) else {
            return Some(format!("On `{}`, none of the other schemes is clearly closer or smoother.", game.network));
        };
        let (mut gains, mut costs) = (Vec::new(), Vec::new());
        for (metric, label, unit) in [
            ("fidelity", "the mean error", " world units"),
            ("lag_ms", "the lateness", " ms"),
            ("path_error", "the error apart from lateness", ""),
            ("jumps_hz", "the jumps", " a second"),
        ] {
            let Some((from, to)) = self.mean(game, metric).zip(self.mean(best, metric)) else { continue };
            // Adding zero turns a rounded -0 into 0.
            let [from, to] = [from, to].map(|value| if metric == "lag_ms" { value.round() + 0.0 } else { value });
            let list = if to.abs() < from.abs() { &mut gains } else { &mut costs };
            list.extend(
                (figure(from) != figure(to)).then(|| format!("{label} from {} to {}{unit}", figure(from), figure(to))),
            );
        }
        let costs = if costs.is_empty() { String::new() } else { format!(" It would raise {}.", listed(&costs)) };
        let difference = SchemePair(game, best).differences(0, self.metric("fidelity")?).estimate();
        let is_open = difference.is_some_and(|it| it.interval().is_some() && is_positive(it).is_none());
        Some(format!(
            "On `{}`, `{}` would take {}, {} {} bytes a second where the game has {}.{costs}{}",
            game.network,
            best.scheme,
            listed(&gains),
            if bytes(best) > TOO_MANY_BYTES * games_bytes { "but cannot do with fewer than" } else { "for" },
            figure(bytes(best)),
            figure(games_bytes),
            if is_open { " These few runs cannot tell that error from the game's." } else { "" },
        ))
    }
}
