//! Finds rules whose effect does not follow from the world and the turn alone.

mod replays;

use std::fmt;
use std::sync::Arc;

use plugsync_links::Network;
use plugsync_refinery::Plan;
use plugsync_runtime::{Observation, Probe};
use plugsync_testbed::{Simulation, TrialError};
use plugsync_workspace_model::document::{Diagnostic, Diagnostics, Source, Tree};
use plugsync_workspace_model::{NodeId, Problem, Seed, Time};

use crate::shared::Shared;
pub use replays::Divergence;
use replays::Replays;

/// Only the authority runs the rules under it, so a game goes on whatever they do.
const MODULE: &str = "NonPredictive";
/// The delay gives lag compensation a past to look at.
const NETWORK: &str = "Network(delay: Uniform(min_ms: 20, max_ms: 60))";
const DURATION: Time = Time::from_secs(30.0);
/// A large game is cut short, once the entities of all its turns add up to this.
const MOST_COMPARED: usize = 10_000_000;
const SLICE: Time = Time::from_ms(100.0);

/// What a search for rules that are not deterministic has come to.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Determinism {
    /// No sync connector's type has rules.
    NoRules,
    /// Every replay agreed with the authority.
    Agreed {
        /// How long the games ran, together.
        played: Time,
        /// How many turns were replayed.
        turns: usize,
        /// How many of them were operations.
        operations: usize,
    },
    /// One did not.
    Diverged(Divergence),
}

/// Plays each game, and replays its turns. Games that differ only in their modules are played once.
pub fn check_determinism<'p>(plans: impl IntoIterator<Item = &'p Plan>) -> Result<Determinism, Diagnostics> {
    let (mut games, mut played, mut turns, mut operations) = (Vec::new(), Time::ZERO, 0, 0);
    for plan in plans {
        let Some(plan) = without_need_of_determinism(plan)? else { continue };
        let game = format!("{:?}", plan.architecture().excerpt(|_| true));
        if games.contains(&game) {
            continue;
        }
        games.push(game);
        let network = Tree::parse(&Source::inline("the network", NETWORK))?.decode().into_result()?;
        let connectors = (0..plan.architecture().syncs.len()).map(|sync| Replays::new(&plan, sync));
        let watcher = Shared::new(Watcher(connectors.collect()));
        let outcome = play(&plan, network, &watcher);
        for replays in watcher.borrow_mut().0.iter_mut().flatten() {
            replays.resimulate();
            (turns, operations) = (turns + replays.turns, operations + replays.operations);
        }
        if let Some(divergence) = watcher.borrow().divergences().min_by_key(|it| it.at) {
            return Ok(Determinism::Diverged(divergence.clone()));
        }
        let help = "correct that, and check again";
        played = played
            + outcome.map_err(|error| Diagnostic::from(Problem::new(format!("the game broke off {error}"), help)))?;
    }
    Ok(if games.is_empty() { Determinism::NoRules } else { Determinism::Agreed { played, turns, operations } })
}

/// `None` if no connector has rules.
fn without_need_of_determinism(plan: &Plan) -> Result<Option<Arc<Plan>>, Diagnostics> {
    let mut changed = None;
    for sync in plan.architecture().syncs.iter().filter(|sync| sync.terms.schema.rules().is_some()) {
        changed = Some(changed.as_ref().unwrap_or(plan).with_module(&sync.terms.name, MODULE, None)?);
    }
    Ok(changed.map(Arc::new))
}

/// Returns for how long it played.
fn play(plan: &Arc<Plan>, network: Network, watcher: &Shared<Watcher>) -> Result<Time, TrialError> {
    let (mut probe, mut now) = (watcher.clone(), Time::ZERO);
    let mut simulation = Simulation::start(Arc::clone(plan), network, Seed::new(1), Some(&mut probe))?;
    while now < DURATION && watcher.borrow().wants_more() {
        now = now + SLICE;
        simulation.run_until(now)?;
    }
    // A departure is a turn too.
    if let Some(player) = plan.instances().filter(|id| !plan.is_server(id.index)).last() {
        simulation.leave(player)?;
    }
    simulation.run_until(now + SLICE).map(|()| now + SLICE)
}

/// By connector.
struct Watcher(Vec<Option<Replays>>);

impl Watcher {
    fn divergences(&self) -> impl Iterator<Item = &Divergence> {
        self.0.iter().flatten().filter_map(|replays| replays.divergence.as_ref())
    }

    fn wants_more(&self) -> bool {
        self.divergences().next().is_none()
            && self.0.iter().flatten().map(|it| it.compared).sum::<usize>() < MOST_COMPARED
    }
}

impl Probe for Watcher {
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
