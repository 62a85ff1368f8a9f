//! Follows a store under rules: it sets what players were shown against what was decided, and notices rollbacks.

use std::collections::BTreeMap;
use std::sync::Arc;

use plugsync_workspace_model::{
    Entity, Instances, OperationId, Rulebook, Tick, Time, Turn, Verdict, View, WorkspaceId, limits,
};

pub(super) struct Umpire {
    rules: Rulebook,
    instances: Option<Arc<Instances>>,
    /// The operations of which only one verdict is known yet: the true one, or the one that was shown.
    halves: BTreeMap<OperationId, Half>,
    /// The last tick and the last own operation that each copy has guessed at.
    cursors: BTreeMap<WorkspaceId, (Option<Tick>, Option<u64>)>,
    violations: usize,
    /// When each operation that waits for its verdict was submitted.
    pub(super) submitted: BTreeMap<OperationId, Time>,
}

enum Half {
    True(Verdict),
    Shown { seat: usize, verdict: Verdict },
}

/// An operation of which both are known.
pub(super) struct Judged {
    pub(super) seat: usize,
    pub(super) shown: Verdict,
    pub(super) truth: Verdict,
}

impl Umpire {
    /// `None` for a type without rules.
    pub(super) fn of(world: &View, instances: Option<Arc<Instances>>) -> Option<Self> {
        let (rules, (halves, cursors, submitted)) = (world.schema().rules()?.clone(), Default::default());
        Some(Self { rules, instances, halves, cursors, violations: 0, submitted })
    }

    /// One for the world that a restart has brought back.
    pub(super) fn afresh(self, world: &View) -> Option<Self> {
        Self::of(world, self.instances)
    }

    pub(super) fn decide(&mut self, id: OperationId, truth: Verdict) -> Option<Judged> {
        // An actor that never reads is never shown anything.
        let forgotten = id.number.checked_sub(2 * limits::WAITING_OPERATIONS as u64);
        forgotten.into_iter().for_each(|number| _ = self.halves.remove(&OperationId { number, ..id }));
        self.join(id, Half::True(truth))
    }

    pub(super) fn show(&mut self, id: OperationId, seat: usize, verdict: Verdict) -> Option<Judged> {
        self.join(id, Half::Shown { seat, verdict })
    }

    fn join(&mut self, id: OperationId, half: Half) -> Option<Judged> {
        match (self.halves.remove(&id), half) {
            (Some(Half::True(truth)), Half::Shown { seat, verdict })
            | (Some(Half::Shown { seat, verdict }), Half::True(truth)) => Some(Judged { seat, shown: verdict, truth }),
            (_, half) => self.halves.insert(id, half).and(None),
        }
    }

    /// How many more breaches of the invariants the authority's copy holds than at the last turn.
    pub(super) fn new_violations(&mut self, world: &View) -> usize {
        let count = self.violations_in(world);
        count.saturating_sub(std::mem::replace(&mut self.violations, count))
    }

    /// Entities in different copies of an area cannot clash, so each copy is judged by itself, and the outside once.
    fn violations_in(&self, world: &View) -> usize {
        let Some(rules) = world.schema().rules() else { return 0 };
        let whole = rules.violations(world);
        let Some(instances) = self.instances.as_deref().filter(|_| whole > 0) else { return whole };
        let mut part = View::new(Arc::clone(world.schema()));
        let mut among = |is_there: &dyn Fn(Entity<'_>) -> bool| {
            let rows = (0..world.len()).filter(|row| is_there(world.entity(*row)));
            part.copy_from(world, &Vec::from_iter(rows.map(|row| row..row + 1)));
            rules.violations(&part)
        };
        let outside = among(&|entity| !instances.covers(entity.position(), 0.0));
        let copies = (0..instances.copies()).map(|copy| among(&|entity| instances.shows(copy, entity)));
        whole.min(copies.fold(outside, |sum, count| sum + count.saturating_sub(outside)))
    }

    /// Whether the turn is work for the rules.
    pub(super) fn is_evaluation(&self, turn: &Turn) -> bool {
        match turn {
            Turn::Step(_) => self.rules.steps(),
            Turn::Refusal(..) => false,
            Turn::Act(_) | Turn::Leave(_) | Turn::Pause(_) => true,
        }
    }

    /// If a copy has gone back to guess at this turn again, by how many ticks.
    pub(super) fn rollback(&mut self, copy: WorkspaceId, turn: &Turn) -> Option<Tick> {
        match (self.cursors.entry(copy).or_default(), turn) {
            ((last, _), Turn::Step(tick)) => last.replace(*tick)?.checked_sub(*tick).map(|back| back + 1),
            ((None, last), Turn::Act(operation)) if operation.id.player == copy => {
                (last.replace(operation.id.number)? >= operation.id.number).then_some(0)
            }
            _ => None,
        }
    }

    /// Learns that a copy starts afresh, under another module.
    pub(super) fn restart(&mut self, copy: WorkspaceId) {
        self.cursors.remove(&copy);
    }
}
