//! A `Game` is one process and starts no other, so it refuses a plan that would wait for nodes which nobody will run.

use std::sync::Arc;

use plugsync_refinery::Plan;
use plugsync_runtime::Ending;
use plugsync_workspace_model::{NodeId, Problem};

use crate::{HostOptions, Invites, LiveNode, SetupError};

/// Starts a server, unless the plan needs other server nodes too.
pub(super) fn host_alone(plan: Arc<Plan>, options: HostOptions) -> Result<(LiveNode, Invites), SetupError> {
    if options.disk.is_none() && !plan.architecture().persistent.is_empty() {
        tracing::warn!("the game has `persistence`, and nothing is saved without `HostOptions::disk`");
    }
    let (live_node, invites) = LiveNode::host(plan, options)?;
    if let Some((host, plan)) = live_node.session().seat() {
        let servers = plan.instances().filter(|it| *it == host.workspace() || plan.is_server(it.index));
        if let Some(others) = other_node_names(host, servers.flat_map(|server| plan.nodes_of(server)), plan) {
            let help = "keep all authorities in one instance of a workspace without `node` hints, and have no gateways, or host with `plugsync serve`";
            return Err(
                Problem::new(format!("a game hosts only one node, and this one needs {others} too"), help).into()
            );
        }
    }
    Ok((live_node, invites))
}

/// Leaves the session if the player's workspace has other nodes too, and returns the reason.
pub(super) fn leave_if_split(live_node: &mut LiveNode) -> Option<Ending> {
    let (own, plan) = live_node.session().seat()?;
    let others = other_node_names(own, plan.nodes_of(own.workspace()), plan)?;
    live_node.leave(None);
    Some(Ending::Refused(format!(
        "a game runs only one node, and this player needs {others} too; remove the workspace's `node` hints, \
         or join with a `party` and run each other node with `plugsync join --party`"
    )))
}

fn other_node_names(own: NodeId, nodes: impl Iterator<Item = NodeId>, plan: &Plan) -> Option<String> {
    let names = Vec::from_iter(nodes.filter(|node| *node != own).map(|node| format!("`{}`", plan.node_name(node))));
    (!names.is_empty()).then(|| names.join(", "))
}
