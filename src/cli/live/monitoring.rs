//! Starts and answers the web monitor.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::future::pending;
use std::path::Path;
use std::sync::Arc;
use std::{env, io};

use plugsync_live::{LiveNode, Load};
use plugsync_monitor::{MasterSnapshot, Monitor, MonitorError, NodeSnapshot, Request, StoreSnapshot, TickStats};
use plugsync_refinery::Plan;
use plugsync_runtime::Standing;
use plugsync_storage::LogWriter;
use plugsync_workspace_model::document::{Diagnostic, Diagnostics, Tree};
use plugsync_workspace_model::files::read_file;
use plugsync_workspace_model::{Assets, Problem, WorkspaceId};

use super::errors::{bad_input, bad_input_with_help};
use super::peers::peer_snapshots;
use super::session_log::evolve;

const TOKEN_VARIABLE: &str = "PLUGSYNC_MONITOR_TOKEN";

/// Starts a page's web server with the user's token, if one is set. `flag` is the flag that gave the address, for error
/// messages.
pub(in crate::cli) fn start_page<T>(
    start: impl FnOnce(Option<String>) -> Result<T, MonitorError>,
    flag: &str,
) -> Result<T, Diagnostic> {
    start(env::var(TOKEN_VARIABLE).ok()).map_err(|error| match error {
        MonitorError::Listen { .. } => {
            bad_input_with_help(error, &format!("give `{flag}` another address, or none for a free port"))
        }
        MonitorError::NotAHostName(_) => bad_input_with_help(error, "correct `--monitor-host`"),
        MonitorError::ShortToken | MonitorError::TokenNotUrlSafe => {
            bad_input_with_help(error, &format!("correct {TOKEN_VARIABLE}, or unset it for a random token"))
        }
        _ => bad_input(error),
    })
}

pub(super) async fn next(monitor: &mut Option<Monitor>) -> Request {
    match monitor {
        Some(monitor) => monitor.next().await,
        None => pending().await,
    }
}

/// Answers a viewer's request. A failure to send means that the viewer has gone, and is ignored. A node that has not
/// joined yet drops the request.
///
/// An error is one sentence, since it is shown on a page and not in a terminal.
pub(super) fn answer(
    request: Request,
    live_node: &mut LiveNode,
    log: &mut Option<LogWriter>,
    add_server: impl FnOnce(&str) -> Result<(), Diagnostic>,
) {
    match request {
        Request::GetSnapshot { wants_whole_world, reply } => {
            if wants_whole_world && live_node.session().is_host() {
                live_node.watch_whole_world();
            }
            let Some(snapshot) = snapshot(live_node) else { return };
            let _ = reply.send(snapshot);
        }
        Request::Swap { connector, module, interval_ms, reply } => {
            let Some((_, plan)) = live_node.session().seat() else { return };
            let next = plan.with_module(&connector, &module, interval_ms).map_err(|errors| errors.summary());
            let _ = reply.send(next.and_then(|next| evolve(live_node, &next, log).map_err(|it| it.to_string())));
        }
        Request::SetAttributes { connector, attributes, reply } => {
            let Some((_, plan)) = live_node.session().seat() else { return };
            let attributes = attributes.iter().map(|(name, value)| (name.as_str(), value.as_str()));
            let next = plan.with_attributes(&connector, attributes, &mut files_of(plan)).map_err(|it| it.summary());
            let _ = reply.send(next.and_then(|next| evolve(live_node, &next, log).map_err(|it| it.to_string())));
        }
        Request::AddServer { workspace, reply } => {
            let _ = reply.send(add_server(&workspace).map_err(|error| Diagnostics::from(error).summary()));
        }
        Request::Drain { server, reply } => {
            let Some((_, plan)) = live_node.session().seat() else { return };
            let drained = instance_named(&server, plan).and_then(|server| live_node.drain_server(server));
            let _ = reply.send(drained.map_err(|problem| problem.to_string()));
        }
    }
}

/// Assets that open only the files which a plan already names, so that a viewer cannot have the server read any other.
fn files_of(plan: &Plan) -> Assets {
    let named = RefCell::new(BTreeSet::new());
    if let Ok(tree) = Tree::encode(&plan.architecture().excerpt(|_| true)) {
        tree.on_one_line(&|path: &Path| {
            named.borrow_mut().extend(path.canonicalize());
            String::new()
        });
    }
    let named = named.into_inner();
    Assets::new(move |path| match path.canonicalize() {
        Ok(path) if named.contains(&path) => read_file(&path),
        _ => Err(io::Error::other("the monitor may name only a file that the running game uses")),
    })
}

fn instance_named(text: &str, plan: &Plan) -> Result<WorkspaceId, Problem> {
    let (name, number) = Plan::split_instance(text);
    let index = plan.workspace_named(name)?;
    let instance = number.ok_or_else(|| {
        Problem::new(format!("`{name}` does not say which server"), format!("add its number, as in `{name}[1]`"))
    })?;
    Ok(WorkspaceId { index, instance })
}

/// A cluster server's name as [`instance_named`] reads it, since a node's name can lack the number or have a suffix.
fn drain_name(id: WorkspaceId, plan: &Plan) -> Option<String> {
    let workspace = plan.architecture().workspaces.get(usize::from(id.index))?;
    plan.is_cluster(id.index).then(|| format!("{}[{}]", workspace.name, id.instance))
}

fn snapshot(live_node: &LiveNode) -> Option<NodeSnapshot> {
    let (session, now) = (live_node.session(), live_node.now());
    let (id, plan) = session.seat()?;
    let architecture = plan.architecture();
    let stores = session.node().into_iter().flat_map(|node| {
        node.stores().filter_map(move |(component, store)| {
            Some(StoreSnapshot {
                name: architecture.full_name(component),
                connector: architecture.sync_of(component).map(|sync| architecture.syncs[sync].terms.name.clone()),
                entities: store.view().len(),
                view: node.show(now, component)?,
            })
        })
    });
    let masters = session.standings().into_iter().map(|(sync, standing)| {
        let Standing { node, zones, load, is_draining, is_drained, .. } = standing;
        let (name, connector) = (plan.node_name(node), architecture.syncs[sync].terms.name.clone());
        let server = drain_name(node.workspace(), plan);
        MasterSnapshot { name, server, connector, zones, load, draining: is_draining, drained: is_drained }
    });
    let Load { ticks: count, total, recent_mean, recent_longest, busy, .. } = live_node.load();
    Some(NodeSnapshot {
        plan: Arc::clone(plan),
        node: plan.node_name(id),
        can_swap: session.is_host(),
        uptime: live_node.uptime(),
        stores: stores.collect(),
        peers: peer_snapshots(session, plan),
        masters: masters.collect(),
        ticks: TickStats { count, total, recent_mean, recent_longest, busy },
    })
}
