//! What the sessions of a trial are started with. The live driver of trials uses this too.

use std::sync::Arc;

use plugsync_refinery::{Plan, RoleId};
use plugsync_runtime::{Hosting, Joining, Limits, Secret};
use plugsync_workspace_model::{NodeId, Seed, Time, WorkspaceId};

/// How a trial's host is set up. Only the time-out limits its clients, since a trial measures and does not police.
pub fn hosting(seed: Seed, timeout: Time, instances: impl IntoIterator<Item = WorkspaceId>) -> Hosting {
    let mut hosting = Hosting::default();
    hosting.seed = seed.named("nodes");
    hosting.limits = Limits::TRUSTING;
    hosting.limits.timeout = timeout;
    hosting.grace = Time::ZERO;
    hosting.reserved = instances.into_iter().map(|instance| (party(instance), instance)).collect();
    hosting
}

/// How a client asks for one particular node. `plans` are the host's, from the first on.
pub fn joining(plan: &Plan, plans: Vec<Arc<Plan>>, node: NodeId) -> Joining {
    let workspace = &plan.architecture().workspaces[usize::from(node.workspace().index)].name;
    let hint = plan.role(RoleId::of(node)).and_then(|role| role.hint.as_ref());
    let mut joining = Joining::default();
    joining.workspace = Some(workspace.clone());
    joining.node = Some(hint.unwrap_or(workspace).clone());
    joining.wire_seed = plan.architecture().wire_seed();
    joining.known_plans = plans;
    joining.will_listen = true;
    joining
}

/// The party for which the host reserves a workspace instance, so that each client gets the links that are meant for it.
pub fn party(WorkspaceId { index, instance }: WorkspaceId) -> Secret {
    (u128::from(index) << 32 | u128::from(instance)).to_le_bytes()
}
