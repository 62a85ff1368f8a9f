//! Where a plan puts its stores and authorities, and so which nodes exchange messages.
//!
//! None of this depends on the modules, so a swap needs no new connection.

use std::collections::BTreeSet;
use std::sync::Arc;

use plugsync_cluster::Saving;
use plugsync_persistence::{Outline, Persistence};
use plugsync_refinery::{Plan, RoleId};
use plugsync_workspace_model::architecture::{ComponentId, Masters, ValidKind};
use plugsync_workspace_model::{NodeId, PlugIn, Problem, Store, Time};

/// The nodes that `node` depends on. The [`Registry`](crate::Registry) adds a cluster's servers, which come and go.
pub fn contacts(plan: &Plan, node: NodeId) -> BTreeSet<NodeId> {
    let far_ends = stores_used_by(plan, RoleId::of(node)).flat_map(|store| {
        let authority = plan
            .architecture()
            .sync_of(store)
            .filter(|it| !has_several_masters(plan, *it))
            .map(|it| authority(plan, it));
        authority.into_iter().chain([plan.home(store).node(node.workspace().instance)])
    });
    far_ends.filter(|other| *other != node).collect()
}

/// The stores that a role holds or calls.
fn stores_used_by(plan: &Plan, role: RoleId) -> impl Iterator<Item = ComponentId> {
    let components = plan.architecture().components().filter(move |(id, _)| plan.home(*id) == role);
    components.flat_map(|(id, component)| match &component.kind {
        ValidKind::Actor(actor) => actor.calls.clone(),
        ValidKind::Store(_) => vec![id],
    })
}

/// Whether a role of another workspace than the authority's holds or calls a store on a sync connector.
pub(crate) fn depends_on(plan: &Plan, role: RoleId, sync: usize) -> bool {
    !role.shares_workspace_with(RoleId::of(authority(plan, sync)))
        && stores_used_by(plan, role).any(|store| plan.architecture().syncs[sync].stores.contains(&store))
}

/// Whether a sync connector has several masters.
pub(crate) fn has_several_masters(plan: &Plan, sync: usize) -> bool {
    plan.architecture().syncs[sync].terms.masters != Masters::Authority
}

/// The epoch in a connector's messages. Several masters go on exchanging states during a swap, so theirs stays 0.
pub(crate) fn message_epoch(plan: &Plan, sync: usize) -> u32 {
    if has_several_masters(plan, sync) { 0 } else { plan.epochs()[sync] }
}

/// The `persistence` of the store on a sync connector, if that is a cluster's.
pub(crate) fn cluster_strategy(plan: &Plan, sync: usize) -> Option<&PlugIn<dyn Persistence>> {
    let architecture = plan.architecture();
    architecture.persistent.get(&architecture.syncs[sync].authority).filter(|_| has_several_masters(plan, sync))
}

/// Whether the store on a sync connector is a cluster's, and is saved.
pub(crate) fn cluster_saving(plan: &Plan, sync: usize) -> Saving {
    Saving::by(cluster_strategy(plan, sync))
}

/// Whether a store is on a connector that [is divided](Plan::is_divided).
pub(crate) fn is_store_divided(plan: &Plan, store: ComponentId) -> bool {
    plan.architecture().sync_of(store).is_some_and(|sync| plan.is_divided(sync))
}

/// Whether a node is the one that saves some cluster's store.
pub(crate) fn saves_cluster(plan: &Plan, node: NodeId) -> bool {
    (0..plan.architecture().syncs.len())
        .any(|sync| cluster_strategy(plan, sync).is_some() && authority(plan, sync) == node)
}

/// What a disk needs to know of a game. It is an error if the game saves no store.
#[doc(hidden)]
pub fn outline_of(plan: &Plan) -> Result<Outline, Problem> {
    Outline::of(plan.architecture(), |store| is_store_divided(plan, store))
}

/// The node that holds the authority's copy on a sync connector.
pub(crate) fn authority(plan: &Plan, sync: usize) -> NodeId {
    plan.home(plan.architecture().syncs[sync].authority).node(0)
}

/// Checks that a node is the only master on every connector, and has every persistent store. The error names
/// `purpose` as the feature that requires this.
pub fn require_sole_authority(plan: &Plan, node: NodeId, purpose: &str) -> Result<(), Problem> {
    require_whole_world(plan, node, purpose, |sync| !has_several_masters(plan, sync))
}

/// As [`require_sole_authority`], but the node may also be the first server of clusters whose stores are saved.
pub fn require_first_server(plan: &Plan, node: NodeId, purpose: &str) -> Result<(), Problem> {
    let is_allowed = |sync| !has_several_masters(plan, sync) || cluster_saving(plan, sync) != Saving::Never;
    require_whole_world(plan, node, purpose, is_allowed)
}

/// As [`require_sole_authority`], but the node may also be the first of several masters.
pub fn require_every_store(plan: &Plan, node: NodeId, purpose: &str) -> Result<(), Problem> {
    require_whole_world(plan, node, purpose, |_| true)
}

fn require_whole_world(
    plan: &Plan,
    node: NodeId,
    purpose: &str,
    is_allowed: impl Fn(usize) -> bool,
) -> Result<(), Problem> {
    let architecture = plan.architecture();
    let refuse = |why: String, help| {
        Err(Problem::new(format!("{purpose} needs one server that has everything, and {why}"), help))
    };
    if let Some(sync) = (0..architecture.syncs.len()).find(|sync| !is_allowed(*sync)) {
        return refuse(
            format!("`{}` has several masters", architecture.syncs[sync].terms.name),
            "remove its `placement`",
        );
    }
    let mut stores = architecture.syncs.iter().map(|sync| &sync.authority).chain(architecture.persistent.keys());
    stores.find(|store| plan.home(**store).node(0) != node).map_or(Ok(()), |store| {
        let why = format!("`{}` is not on {}", architecture.full_name(*store), plan.node_name(node));
        refuse(why, "put all authorities on one node, and host that")
    })
}

/// An empty copy of the store on a sync connector.
pub fn empty_copy(plan: &Plan, sync: usize) -> Store {
    let terms = &plan.architecture().syncs[sync].terms;
    Store::under(authority(plan, sync), Arc::clone(&terms.schema), terms.lag_compensation)
        .instanced(terms.instances.clone())
}

/// What the store on a sync connector holds before anyone has changed it. A probe starts its truth from this.
pub fn first_state(plan: &Plan, sync: usize) -> Store {
    let mut store = empty_copy(plan, sync);
    let founded = store.found(Time::ZERO);
    debug_assert!(founded.is_ok(), "validation has tried the rules' start");
    store
}

/// The node of a role that `node` calls: the one in its own workspace instance, or else the role's first.
pub(crate) fn counterpart(node: NodeId, role: RoleId) -> NodeId {
    role.node(if role.shares_workspace_with(RoleId::of(node)) { node.workspace().instance } else { 0 })
}
