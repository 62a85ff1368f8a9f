//! The last step of a read, for types with parents or references. It works on what the module shows, so it holds under
//! every module.

use std::sync::Arc;

use plugsync_cccm::Guarantee;
use plugsync_refinery::Plan;
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{EntityId, FieldId, NodeId, RowIndex, Schema, Time, View, WorkspaceId, WorldSpace};

use super::copies::{StoreCopies, StoreCopy};

/// Puts one reader's views into world space, and hides their references to entities that its node does not show.
pub(super) struct ReadResolver {
    reader: WorkspaceId,
    /// One for each store that the reader calls.
    stores: Vec<CalledStore>,
    /// One for each copy on the node, kept to save allocations.
    copies: Vec<ShownCopy>,
}

struct CalledStore {
    component: ComponentId,
    type_name: String,
    /// For each field, the type of the entities that it names, if that is declared.
    targets: Vec<Option<String>>,
    exact: ExactEntities,
    /// Whether the module promises that all reads equal the master's store.
    is_always_equal: bool,
    hides_references: bool,
    space: WorldSpace,
    /// The entities of the last read. `None` until the first.
    last_read: Option<RowIndex>,
    /// Whether the last read was answered by another node.
    is_remote: bool,
}

/// The entities that a reader gets as they are stored, because it decides what they hold.
#[derive(Clone, Copy)]
enum ExactEntities {
    All,
    OwnedBy(WorkspaceId),
    None,
}

impl ExactEntities {
    fn includes(self, id: EntityId) -> bool {
        match self {
            Self::All => true,
            Self::OwnedBy(reader) => id.owner() == reader,
            Self::None => false,
        }
    }
}

/// The entities that a copy shows. They are worked out only if a reference names none of the store that is being read.
struct ShownCopy {
    view: View,
    space: WorldSpace,
    entities: RowIndex,
    is_current: bool,
}

impl ShownCopy {
    fn new(copy: &StoreCopy) -> Self {
        Self { view: copy.empty_view(), space: WorldSpace::default(), entities: RowIndex::default(), is_current: false }
    }

    fn shows(&mut self, id: EntityId, copy: &StoreCopy, now: Time) -> bool {
        if !self.is_current {
            copy.show(now, &mut self.view);
            if self.view.schema().parent().is_some() {
                self.space.resolve(&mut self.view, now, false, |_| false);
            }
            self.entities.update(&self.view);
            self.is_current = true;
        }
        self.entities.row(id).is_some()
    }
}

impl ReadResolver {
    /// A resolver for a reader on `node` that calls `stores`. `None` if none of them has parents or references.
    pub(super) fn new(plan: &Plan, node: NodeId, stores: &[ComponentId]) -> Option<Box<Self>> {
        let schemas = stores.iter().filter_map(|store| Some((*store, plan.architecture().schema(*store)?)));
        if !schemas.clone().any(|(_, schema)| schema.parent().is_some() || schema.has_references()) {
            return None;
        }
        let called = |(component, schema): (ComponentId, &Arc<Schema>)| CalledStore {
            component,
            type_name: schema.name().into(),
            targets: plan.architecture().reference_targets(schema),
            exact: ExactEntities::All,
            is_always_equal: false,
            hides_references: false,
            space: WorldSpace::default(),
            last_read: None,
            is_remote: false,
        };
        let mut resolver = Self { reader: node.workspace(), stores: schemas.map(called).collect(), copies: Vec::new() };
        resolver.follow(plan);
        Some(Box::new(resolver))
    }

    /// Adapts to the modules of `plan`.
    pub(super) fn follow(&mut self, plan: &Plan) {
        let architecture = plan.architecture();
        let workspace = usize::from(self.reader.index);
        for store in &mut self.stores {
            let Some(sync) = architecture.sync_of(store.component).map(|sync| &architecture.syncs[sync]) else {
                continue;
            };
            store.is_always_equal = sync.cccm.guarantee() == Guarantee::AlwaysEqual;
            store.exact = match sync.terms.schema.rules() {
                // An exception for the writer would make its reads differ from the others'.
                _ if store.is_always_equal => ExactEntities::None,
                Some(_) if sync.authority.workspace == workspace => ExactEntities::All,
                Some(_) => ExactEntities::None,
                None => ExactEntities::OwnedBy(self.reader),
            };
            // A read that equals the master's store can be ahead only of an entity on another connector.
            store.hides_references =
                sync.terms.schema.has_references() && !(store.is_always_equal && architecture.syncs.len() == 1);
        }
    }

    /// Turns what the module shows of the reader's store at `index` into what the read returns.
    pub(super) fn resolve(&mut self, index: usize, is_remote: bool, now: Time, view: &mut View, copies: &StoreCopies) {
        let store = &mut self.stores[index];
        let (exact, component) = (store.exact, store.component);
        if view.schema().parent().is_some() {
            store.space.resolve(view, now, !store.is_always_equal, |id| exact.includes(id));
        }
        store.is_remote = is_remote;
        store.last_read.get_or_insert_default().update(view);
        if !store.hides_references || matches!(exact, ExactEntities::All) {
            return;
        }
        self.copies.extend(copies.iter().skip(self.copies.len()).map(ShownCopy::new));
        for copy in &mut self.copies {
            copy.is_current = false;
        }
        let is_shown = |FieldId(field), id| {
            let may_hold = |name: &str| self.stores[index].targets[field].as_ref().is_none_or(|target| target == name);
            let was_read = |store: &CalledStore| Some(store.last_read.as_ref()?.row(id).is_some());
            let mut reads = self.stores.iter().filter(|store| store.is_remote || store.component == component);
            if reads.any(|store| may_hold(&store.type_name) && was_read(store) == Some(true)) {
                return true;
            }
            let mut others = copies.iter().zip(&mut self.copies).filter(|(copy, _)| copy.component() != component);
            others.any(|(copy, shown)| {
                // If the reader reads that store too, it looks for the entity in its last read, which may be older.
                let called = self.stores.iter().find(|store| store.component == copy.component());
                may_hold(shown.view.schema().name())
                    && called.and_then(was_read) != Some(false)
                    && shown.shows(id, copy, now)
            })
        };
        view.hide_references(|id| exact.includes(id), is_shown);
    }
}
