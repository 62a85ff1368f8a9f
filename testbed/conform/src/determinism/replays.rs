//! Runs each of an authority's turns twice more: once immediately, and once later from a saved state, as a rollback
//! would.

use std::fmt;
use std::sync::Arc;

use plugsync_refinery::Plan;
use plugsync_runtime::first_state;
use plugsync_workspace_model::{Store, Tick, Time, Turn, Verdict, View};

use crate::difference::{StateDifference, excerpts};
use crate::operation_checker::name_turn;

/// How many turns a re-simulation goes back.
const RESIMULATION_DEPTH: usize = 32;

/// The first point at which a replay differs from the authority.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Divergence {
    /// The sync connector's name.
    pub connector: String,
    /// The world's tick or, if the rules do not step, the tick of the clock.
    pub tick: Tick,
    /// The turn, in words.
    pub turn: String,
    /// What differs, with both values.
    pub what: String,
    pub(super) at: Time,
}

pub(super) struct ReplayChecker {
    plan: Arc<Plan>,
    sync: usize,
    serial: Store,
    /// The world before the turns in `recent`.
    saved: Store,
    recent: Vec<DecidedTurn>,
    pub(super) divergence: Option<Divergence>,
    pub(super) turns: usize,
    pub(super) operations: usize,
    /// How many entities have been compared, summed over all turns.
    pub(super) compared: usize,
}

struct DecidedTurn {
    at: Time,
    turn: Turn,
    verdict: Verdict,
    /// The authority's copy after the turn.
    store: Store,
}

impl ReplayChecker {
    /// `None` if the connector's type has no rules.
    pub(super) fn new(plan: &Arc<Plan>, sync: usize) -> Option<Self> {
        let terms = &plan.architecture().syncs[sync].terms;
        terms.schema.rules()?;
        let (serial, saved) = (first_state(plan, sync), first_state(plan, sync));
        let divergence = StateDifference::exact(&saved, &serial).map(|difference| Divergence {
            connector: terms.name.clone(),
            tick: 0,
            turn: "the start of the world".into(),
            what: describe(&difference, "when it is started again"),
            at: Time::ZERO,
        });

        Some(Self {
            plan: Arc::clone(plan),
            sync,
            serial,
            saved,
            recent: Vec::new(),
            divergence,
            turns: 0,
            operations: 0,
            compared: 0,
        })
    }

    pub(super) fn follow(&mut self, at: Time, turn: &Turn, verdict: Verdict, store: &Store) {
        if self.divergence.is_some() {
            return;
        }
        self.turns += 1;
        self.operations += usize::from(matches!(turn, Turn::Act(_)));
        self.compared += store.view().len();
        let decision = DecidedTurn { at, turn: turn.clone(), verdict, store: store.clone() };
        match decision.replay(&mut self.serial, "when the turn is evaluated again") {
            Some(what) => self.divergence = Some(self.locate(&decision, what)),
            None => self.recent.push(decision),
        }
        if self.recent.len() == RESIMULATION_DEPTH {
            self.resimulate();
        }
    }

    /// Replays the recent turns from the saved state, unless a divergence has already been found.
    pub(super) fn resimulate(&mut self) {
        if self.divergence.is_none() {
            let mut world = reordered(&self.saved);
            let how = "when it is re-simulated from an earlier state";
            self.divergence = self.recent.iter().find_map(|it| Some(self.locate(it, it.replay(&mut world, how)?)));
        }
        if let Some(last) = self.recent.drain(..).next_back() {
            self.saved = last.store;
        }
    }

    fn locate(&self, decision: &DecidedTurn, what: String) -> Divergence {
        let terms = &self.plan.architecture().syncs[self.sync].terms;
        let stepless_rules = terms.schema.rules().filter(|rules| !rules.steps());
        let tick = stepless_rules.map_or(decision.store.view().tick(), |rules| rules.tick_at(decision.at));
        Divergence {
            connector: terms.name.clone(),
            tick,
            turn: name_turn(&self.plan, &decision.turn),
            what,
            at: decision.at,
        }
    }
}

impl DecidedTurn {
    /// Plays the turn on `world`. Returns a description of how the result differs from the authority's, if it does.
    fn replay(&self, world: &mut Store, how: &str) -> Option<String> {
        let verdict = world.replay(&self.turn, self.store.view().tick(), self.at).verdict;
        let of_state = StateDifference::exact(world, &self.store).map(|difference| describe(&difference, how));
        of_state.or_else(|| {
            (verdict != self.verdict).then(|| format!("the verdict is {:?}, but {verdict:?} {how}", self.verdict))
        })
    }
}

fn describe(difference: &StateDifference, how: &str) -> String {
    match difference {
        StateDifference::Lacks(entity) => format!("the entity {entity} exists, but does not {how}"),
        StateDifference::Adds(entity) => format!("the entity {entity} does not exist, but does {how}"),
        StateDifference::Field { entity, name, found, expected } => {
            let [again, first] = excerpts([found, expected]);
            format!("`{name}` of the entity {entity} is {first}, but {again} {how}")
        }
    }
}

/// A copy of the store and its past states with the rows reversed. Replicas may order their rows differently, so rules
/// must not depend on that order.
fn reordered(store: &Store) -> Store {
    let reversed = |view: &View| {
        let mut reversed = view.clone();
        reversed.copy_from(view, &Vec::from_iter((0..view.len()).rev().map(|row| row..row + 1)));
        reversed
    };
    let mut world = store.emptied();
    world.overwrite(&reversed(store.view()), Time::ZERO);
    world.set_tick(store.view().tick());
    for past in store.past() {
        world.remember(reversed(past));
    }
    world
}

impl fmt::Display for Divergence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { connector, tick, turn, what, .. } = self;
        writeln!(f, "the rules on `{connector}` are not deterministic: at tick {tick}, after {turn}, {what}")?;
        write!(f, "help: look in them for state of their own, a clock, chance, or the order of a hash map")
    }
}
