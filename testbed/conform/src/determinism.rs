//! Finds rules that are not deterministic: rules whose effect depends on more than the world and the turn.

mod replays;

use std::fmt;
use std::sync::Arc;

use plugsync_links::Network;
use plugsync_refinery::Plan;
use plugsync_runtime::{Observation, Probe};
use plugsync_testbed::{Simulation, TrialError};
use plugsync_workspace_model::document::{Diagnostic, Diagnostics, Source, Tree};
use plugsync_workspace_model::{NodeId, Problem, Seed, Time};

use crate::shared_probe::SharedProbe;
pub use replays::Divergence;
use replays::ReplayChecker;

/// Under this module only the authority runs the rules, so the game keeps going even if they are not deterministic.
const MODULE: &str = "NonPredictive";
/// The delay gives lag compensation a past to look at.
const NETWORK: &str = "Network(delay: Uniform(min_ms: 20, max_ms: 60))";
const DURATION: Time = Time::from_secs(30.0);
/// A large game is cut short once this many entities have been compared, summed over all turns.
const MAX_COMPARED: usize = 10_000_000;
const SLICE: Time = Time::from_ms(100.0);

/// The result of checking a game's rules for determinism.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Determinism {
    /// No sync connector's type has rules.
    NoRules,
    /// Every replay agreed with the authority.
    Agreed {
        /// How long the games ran in total.
        played: Time,
        /// How many turns were replayed.
        turns: usize,
        /// How many of the turns were operations.
        operations: usize,
    },
    /// A replay disagreed with the authority.
    Diverged(Divergence),
}

/// Plays each game, and replays its turns. Games that differ only in their modules are played once.
pub fn check_determinism<'p>(plans: impl IntoIterator<Item = &'p Plan>) -> Result<Determinism, Diagnostics> {
    let (mut games, mut played, mut turns, mut operations) = (Vec::new(), Time::ZERO, 0, 0);
    for plan in plans {
        let Some(plan) = with_authority_only_modules(plan)? else { continue };
        let game = Tree::encode(&plan.architecture().excerpt(|_| true))?.to_string();
        if games.contains(&game) {
            continue;
        }
        games.push(game);
        let network = Tree::parse(&Source::inline("the network", NETWORK))?.decode().into_result()?;
        let connectors = (0..plan.architecture().syncs.len()).map(|sync| ReplayChecker::new(&plan, sync));
        let replay_probe = SharedProbe::new(ReplayProbe(connectors.collect()));
        let outcome = play(&plan, network, &replay_probe);
        for replays in replay_probe.borrow_mut().0.iter_mut().flatten() {
            replays.resimulate();
            turns += replays.turns;
            operations += replays.operations;
        }
        if let Some(divergence) = replay_probe.borrow().divergences().min_by_key(|it| it.at) {
            return Ok(Determinism::Diverged(divergence.clone()));
        }
        let help = "correct that, and check again";
        played = played
            + outcome.map_err(|error| Diagnostic::from(Problem::new(format!("the game broke off {error}"), help)))?;
    }
    Ok(if games.is_empty() { Determinism::NoRules } else { Determinism::Agreed { played, turns, operations } })
}

/// The plan with [`MODULE`] on every connector that has rules, or `None` if no connector has rules.
fn with_authority_only_modules(plan: &Plan) -> Result<Option<Arc<Plan>>, Diagnostics> {
    let mut changed = None;
    for sync in plan.architecture().syncs.iter().filter(|sync| sync.terms.schema.rules().is_some()) {
        changed = Some(changed.as_ref().unwrap_or(plan).with_module(&sync.terms.name, MODULE, None)?);
    }
    Ok(changed.map(Arc::new))
}

/// Plays the game, and returns for how long it ran.
fn play(plan: &Arc<Plan>, network: Network, replay_probe: &SharedProbe<ReplayProbe>) -> Result<Time, TrialError> {
    let (mut probe, mut now) = (replay_probe.clone(), Time::ZERO);
    let mut simulation = Simulation::start(Arc::clone(plan), network, Seed::new(1), Some(&mut probe))?;
    while now < DURATION && replay_probe.borrow().wants_more() {
        now = now + SLICE;
        simulation.run_until(now)?;
    }
    // A departure is a turn too, so make one player leave.
    if let Some(player) = plan.instances().filter(|id| !plan.is_server(id.index)).last() {
        simulation.leave(player)?;
    }
    simulation.run_until(now + SLICE).map(|()| now + SLICE)
}

/// Replays the turns of each sync connector. A connector without rules has `None`.
struct ReplayProbe(Vec<Option<ReplayChecker>>);

impl ReplayProbe {
    fn divergences(&self) -> impl Iterator<Item = &Divergence> {
        self.0.iter().flatten().filter_map(|replays| replays.divergence.as_ref())
    }

    fn wants_more(&self) -> bool {
        self.divergences().next().is_none()
            && self.0.iter().flatten().map(|it| it.compared).sum::<usize>() < MAX_COMPARED
    }
}

impl Probe for ReplayProbe {
    fn observe(&mut self, now: Time, _: NodeId, connector: usize, observation: Observation<'_>) {
        if let (Observation::Decided { turn, verdict, store, .. }, Some(replays)) =
            (observation, &mut self.0[connector])
        {
            replays.follow(now, turn, verdict, store);
        }
    }
}

impl fmt::Display for Determinism {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoRules => write!(f, "no type on a sync connector has rules, so there is no determinism to check"),
            Self::Agreed { played, turns, operations } => write!(
                f,
                "in {:.0} s of play, {turns} turns ({operations} of them operations) came out the same when evaluated \
                 again, and when re-simulated from earlier states with their rows in another order",
                played.secs()
            ),
            Self::Diverged(divergence) => divergence.fmt(f),
        }
    }
}
