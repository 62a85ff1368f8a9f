//! Finds the part of a step that one server can commit alone.
//!
//! Every server runs each step, on exact states of its own entities and on older states of the others. Each master
//! commits its entities' movement. Any other write is a *change*, and a change may be one half of a transfer. So the server runs
//! the step again without some entities, and commits its changes only if they, or all the others, are a whole step of
//! that smaller world. What a whole step conserves is then conserved.

use std::collections::{BTreeMap, BTreeSet};

use plugsync_workspace_model::{EntityId, NodeId, Rulebook, Store, Turn, Write};

/// After this many further runs, all changed entities are taken to depend on each other.
const MAX_RUNS: usize = 4;
/// Replaces the id in a spawn's writes, since ids are counted out and so differ from run to run.
const ANY_SPAWN: EntityId = EntityId { spawner: NodeId::REGISTRY, counter: 0 };

type Entities = BTreeSet<EntityId>;

#[derive(Default)]
pub(super) struct StepSplit {
    /// This server's entities that sit out the step.
    pub(super) waiting: Entities,
    /// The entities that must be here before those can go on.
    pub(super) partners: Entities,
    /// For each spawn that is caused by changed entities, whether they are this server's.
    pub(super) is_own_spawn: BTreeMap<EntityId, bool>,
}

impl StepSplit {
    /// For a step that cannot be run on a smaller world: all its changes and spawns are taken to depend on each other.
    fn undivided(whole: &Changes, own: Entities, foreign: Entities) -> Self {
        let caused = whole.spawns.keys().filter(|_| !whole.of_entities.is_empty());
        let is_own_spawn = caused.map(|id| (*id, foreign.is_empty())).collect();
        let (waiting, partners) =
            if own.is_empty() || foreign.is_empty() { Default::default() } else { (own, foreign) };
        Self { waiting, partners, is_own_spawn }
    }
}

pub(super) struct Step<'a> {
    pub(super) turn: &'a Turn,
    pub(super) store: &'a Store,
    pub(super) server: NodeId,
    /// For each field, whether it is part of an entity's movement.
    pub(super) is_motion: &'a [bool],
    /// For each row, whether it is left out of every run.
    pub(super) is_far: &'a [bool],
}

/// What one run of the step does besides movement.
#[derive(Default)]
struct Changes {
    of_entities: BTreeMap<EntityId, Vec<Write>>,
    spawns: BTreeMap<EntityId, Vec<Write>>,
}

impl Changes {
    fn has_spawn(&self, spawn: &[Write]) -> bool {
        self.spawns.values().any(|it| it == spawn)
    }

    /// The entities that are not `hidden`, and that the two runs change differently.
    fn differences(&self, other: &Self, hidden: &Entities) -> Entities {
        let changed = self.of_entities.keys().chain(other.of_entities.keys()).filter(|id| !hidden.contains(id));
        changed.filter(|id| self.of_entities.get(id) != other.of_entities.get(id)).copied().collect()
    }
}

impl Step<'_> {
    /// `writes` are those of the step on all entities that are not far.
    pub(super) fn split(&self, writes: &[Write]) -> StepSplit {
        let whole = self.changes(writes);
        let (own, foreign): (Entities, Entities) = whole.of_entities.keys().partition(|id| self.is_own(**id));
        if self.store.view().schema().rules().is_some_and(Rulebook::needs_whole_world) {
            return StepSplit::undivided(&whole, own, foreign);
        }
        let mut split = StepSplit::default();
        if !own.is_empty() && !foreign.is_empty() {
            let (mut dependent, blindly_written) = self.find_dependent(&whole, &own, &foreign);
            split.partners = &self.find_partners(&whole, &mut dependent, &foreign) | &blindly_written;
            // Without partners, the dependent entities have only read the foreign ones.
            if !split.partners.is_empty() {
                split.waiting = dependent;
            }
        }
        if whole.spawns.is_empty() {
            return split;
        }
        let needs_own = self.spawns_that_need(&own, &whole);
        let needs_others = self.spawns_that_need(&(&foreign | &split.waiting), &whole);
        // Neither side could commit a spawn that needs both, so all that it may need must come here.
        let must_gather = split.waiting.is_empty() && !needs_own.is_disjoint(&needs_others);
        for id in needs_own.union(&needs_others) {
            split.is_own_spawn.insert(*id, !must_gather && !needs_others.contains(id));
        }
        if must_gather { StepSplit { waiting: own, partners: foreign, ..split } } else { split }
    }

    /// Hides the `foreign` entities, and then each entity that is changed differently without them, until the rest are
    /// changed as in the `whole` run. Returns the `own` entities that had to be hidden, and the foreign ones that the
    /// step writes without reading them.
    fn find_dependent(&self, whole: &Changes, own: &Entities, foreign: &Entities) -> (Entities, Entities) {
        let mut hidden = foreign.clone();
        for _ in 0..MAX_RUNS {
            let run = self.run_without(&hidden);
            let blindly_written = Entities::from_iter(run.of_entities.keys().filter(|id| hidden.contains(id)).copied());
            if !blindly_written.is_empty() || !run.spawns.values().all(|spawn| whole.has_spawn(spawn)) {
                return (own.clone(), &blindly_written & foreign);
            }
            let differences = whole.differences(&run, &hidden);
            if differences.is_empty() {
                return (&hidden & own, Entities::new());
            }
            hidden.extend(differences);
        }
        (own.clone(), Entities::new())
    }

    /// The foreign entities that are changed differently without the `dependent` ones. Own entities that are join those.
    fn find_partners(&self, whole: &Changes, dependent: &mut Entities, foreign: &Entities) -> Entities {
        if dependent.is_empty() {
            return Entities::new();
        }
        for _ in 0..MAX_RUNS {
            let differences = whole.differences(&self.run_without(dependent), dependent);
            let (own, partners): (Entities, Entities) = differences.into_iter().partition(|id| self.is_own(*id));
            if own.is_empty() || !partners.is_empty() {
                return partners;
            }
            dependent.extend(own);
        }
        dependent.extend(whole.of_entities.keys().filter(|id| self.is_own(**id)));
        foreign.clone()
    }

    /// The spawns of the `whole` run that are not made without some entities.
    fn spawns_that_need(&self, entities: &Entities, whole: &Changes) -> Entities {
        if entities.is_empty() {
            return Entities::new();
        }
        let run = self.run_without(entities);
        whole.spawns.iter().filter(|(_, spawn)| !run.has_spawn(spawn)).map(|(id, _)| *id).collect()
    }

    fn is_own(&self, id: EntityId) -> bool {
        self.store.row(id).is_some_and(|row| self.store.masters()[row].node == self.server)
    }

    fn run_without(&self, hidden: &Entities) -> Changes {
        let mut is_hidden = self.is_far.to_vec();
        for row in hidden.iter().filter_map(|id| self.store.row(*id)) {
            is_hidden[row] = true;
        }
        self.changes(&self.store.evaluate_without(self.turn, &is_hidden).writes)
    }

    fn changes(&self, writes: &[Write]) -> Changes {
        let mut changes = Changes::default();
        for write in writes {
            let id = write.entity();
            if let Write::Spawn(_) = write {
                changes.spawns.insert(id, Vec::new());
            } else if let Some(spawn) = changes.spawns.get_mut(&id) {
                spawn.push(without_id(write));
            } else if !is_movement(write, self.is_motion)
                && (changes.of_entities.contains_key(&id) || !self.has_no_effect(write))
            {
                changes.of_entities.entry(id).or_default().push(write.clone());
            }
        }
        changes
    }

    fn has_no_effect(&self, write: &Write) -> bool {
        let Write::Set(id, field, value) = write else { return false };
        self.store.row(*id).is_some_and(|row| self.store.view().entity(row).get(*field) == *value)
    }
}

pub(super) fn is_movement(write: &Write, is_motion: &[bool]) -> bool {
    matches!(write, Write::Move(..)) || matches!(write, Write::Set(_, field, _) if is_motion[field.0])
}

fn without_id(write: &Write) -> Write {
    let mut write = write.clone();
    let (Write::Spawn(id) | Write::Set(id, ..) | Write::Move(id, ..) | Write::Teleport(id, _) | Write::Despawn(id)) =
        &mut write;
    *id = ANY_SPAWN;
    write
}
