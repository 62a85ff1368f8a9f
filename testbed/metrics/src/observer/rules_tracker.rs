//! Follows a store under rules: pairs the verdicts that players were shown with those that were decided, and detects
//! rollbacks and broken invariants.

use std::collections::BTreeMap;
use std::sync::Arc;

use plugsync_workspace_model::{
    Entity, Instances, OperationId, Rulebook, Tick, Time, Turn, Verdict, View, WorkspaceId, WorldSpace, limits,
};

pub(super) struct RulesTracker {
    rules: Rulebook,
    instances: Option<Arc<Instances>>,
    /// The operations for which only one verdict is known so far: either the decided one or the shown one.
    unpaired: BTreeMap<OperationId, UnpairedVerdict>,
    /// The last tick and the last own operation that each copy has predicted.
    last_predicted: BTreeMap<WorkspaceId, (Option<Tick>, Option<u64>)>,
    violations: usize,
    /// When each operation that waits for its verdict was submitted.
    pub(super) submitted: BTreeMap<OperationId, Time>,
}

enum UnpairedVerdict {
    Decided(Verdict),
    Shown { reader: usize, verdict: Verdict },
}

/// The shown and the decided verdict of one operation.
pub(super) struct VerdictPair {
    pub(super) reader: usize,
    pub(super) shown: Verdict,
    pub(super) truth: Verdict,
}

impl RulesTracker {
    /// `None` for a type without rules.
    pub(super) fn of(world: &View, instances: Option<Arc<Instances>>) -> Option<Self> {
        let rules = world.schema().rules()?.clone();
        Some(Self {
            rules,
            instances,
            unpaired: BTreeMap::new(),
            last_predicted: BTreeMap::new(),
            violations: 0,
            submitted: BTreeMap::new(),
        })
    }

    /// A new tracker, for the world that a restart has restored.
    pub(super) fn restarted(self, world: &View) -> Option<Self> {
        Self::of(world, self.instances)
    }

    pub(super) fn decide(&mut self, id: OperationId, truth: Verdict) -> Option<VerdictPair> {
        // An actor that never reads is never shown a verdict, so drop old entries to bound the memory.
        if let Some(number) = id.number.checked_sub(2 * limits::WAITING_OPERATIONS as u64) {
            self.unpaired.remove(&OperationId { number, ..id });
        }
        self.pair(id, UnpairedVerdict::Decided(truth))
    }

    pub(super) fn show(&mut self, id: OperationId, reader: usize, verdict: Verdict) -> Option<VerdictPair> {
        self.pair(id, UnpairedVerdict::Shown { reader, verdict })
    }

    fn pair(&mut self, id: OperationId, known: UnpairedVerdict) -> Option<VerdictPair> {
        match (self.unpaired.remove(&id), known) {
            (Some(UnpairedVerdict::Decided(truth)), UnpairedVerdict::Shown { reader, verdict })
            | (Some(UnpairedVerdict::Shown { reader, verdict }), UnpairedVerdict::Decided(truth)) => {
                Some(VerdictPair { reader, shown: verdict, truth })
            }
            (_, known) => {
                self.unpaired.insert(id, known);
                None
            }
        }
    }

    /// How many more violations of the invariants the authority's copy holds than after the previous turn.
    pub(super) fn new_violations(&mut self, world: &View) -> usize {
        let count = self.violations_in(world);
        count.saturating_sub(std::mem::replace(&mut self.violations, count))
    }

    /// Counts the violations in a world. Entities in different instances of an area cannot clash, so each instance is
    /// checked by itself, and what lies outside the instances is counted once.
    fn violations_in(&self, world: &View) -> usize {
        let Some(rules) = world.schema().rules() else { return 0 };
        let whole = rules.violations(world);
        let Some(instances) = self.instances.as_deref().filter(|_| whole > 0) else { return whole };
        let mut part = View::new(Arc::clone(world.schema()));
        let mut in_world = world.clone();
        WorldSpace::default().resolve(&mut in_world, Time::ZERO, false, |_| true);
        let mut among = |is_there: &dyn Fn(Entity<'_>) -> bool| {
            let rows = (0..world.len()).filter(|row| is_there(in_world.entity(*row)));
            part.copy_from(world, &Vec::from_iter(rows.map(|row| row..row + 1)));
            rules.violations(&part)
        };
        let outside = among(&|entity| !instances.covers(entity.position(), 0.0));
        let copies =
            (0..instances.copies()).map(|copy| among(&|entity| instances.shows(copy, entity.id(), entity.position())));
        whole.min(copies.fold(outside, |sum, count| sum + count.saturating_sub(outside)))
    }

    /// Whether the turn runs the rules.
    pub(super) fn is_evaluation(&self, turn: &Turn) -> bool {
        match turn {
            Turn::Step(_) => self.rules.steps(),
            Turn::Refusal(..) => false,
            Turn::Act(_) | Turn::Leave(_) | Turn::Pause(_) => true,
        }
    }

    /// Notes a predicted turn. If the copy has gone back to predict it again, returns by how many ticks.
    pub(super) fn rollback(&mut self, copy: WorkspaceId, turn: &Turn) -> Option<Tick> {
        match (self.last_predicted.entry(copy).or_default(), turn) {
            ((last, _), Turn::Step(tick)) => last.replace(*tick)?.checked_sub(*tick).map(|back| back + 1),
            ((None, last), Turn::Act(operation)) if operation.id.player == copy => {
                (last.replace(operation.id.number)? >= operation.id.number).then_some(0)
            }
            _ => None,
        }
    }

    /// Forgets a copy's predictions, because it starts again under another module.
    pub(super) fn restart(&mut self, copy: WorkspaceId) {
        self.last_predicted.remove(&copy);
    }
}
