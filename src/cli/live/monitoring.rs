//! Starts and answers the web monitor.

use std::env;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use plugsync_live::{LiveNode, Load};
use plugsync_monitor::{MasterSnapshot, Monitor, MonitorError, PeerSnapshot, Request, Snapshot, StoreSnapshot, Ticks};
use plugsync_refinery::Plan;
use plugsync_runtime::{Session, Standing};
use plugsync_storage::LogWriter;
use plugsync_workspace_model::document::{Diagnostic, Diagnostics};
use plugsync_workspace_model::{Problem, Time, WorkspaceId};

use super::attendance::evolve;
use super::{explained, unusable};

const TOKEN_VARIABLE: &str = "PLUGSYNC_MONITOR_TOKEN";

/// Starts a page's server with the user's token, if there is one. `flag` is the one that gave its address.
pub(in crate::cli) fn start_page<T>(
    start: impl FnOnce(Option<String>) -> Result<T, MonitorError>,
    flag: &str,
) -> Result<T, Diagnostic> {
    start(env::var(TOKEN_VARIABLE).ok()).map_err(|error| match error {
        MonitorError::Listen { .. } => {
            explained(error, &format!("give `{flag}` another address, or none for a free port"))
        }
        MonitorError::NotAHostName(_) => explained(error, "correct `--monitor-host`"),
        MonitorError::ShortToken | MonitorError::TokenNotUrlSafe => {
            explained(error, &format!("correct {TOKEN_VARIABLE}, or unset it for a random token"))
        }
        _ => unusable(error),
    })
}

pub(super) async fn next(monitor: &mut Option<Monitor>) -> Request {
    match monitor {
        Some(monitor) => monitor.next().await,
        None => pending().await,
    }
}

/// A viewer that has gone needs no answer, and a node that has no seat yet has none to give.
///
/// An error is one sentence, since a page shows it, and not a terminal.
pub(super) fn answer(
    request: Request,
    station: &mut LiveNode,
    log: &mut Option<LogWriter>,
    add_server: impl FnOnce(&str) -> Result<(), Diagnostic>,
) {
    match request {
        Request::Look(reply) => {
            let Some(snapshot) = snapshot(station) else { return };
            let _ = reply.send(snapshot);
        }
        Request::Swap { connector, module, interval_ms, reply } => {
            let Some((_, plan)) = station.session().seat() else { return };
            let next = plan.with_module(&connector, &module, interval_ms).map_err(|errors| errors.summary());
            let _ = reply.send(next.and_then(|next| evolve(station, &next, log).map_err(|it| it.to_string())));
        }
        Request::AddServer { workspace, reply } => {
            let _ = reply.send(add_server(&workspace).map_err(|error| Diagnostics::from(error).summary()));
        }
        Request::Drain { server, reply } => {
            let Some((_, plan)) = station.session().seat() else { return };
            let drained = instance_named(&server, plan).and_then(|server| station.drain_server(server));
            let _ = reply.send(drained.map_err(|problem| problem.to_string()));
        }
    }
}

fn instance_named(text: &str, plan: &Plan) -> Result<WorkspaceId, Problem> {
    let (name, number) = Plan::split_instance(text);
    let index = plan.workspace_named(name)?;
    let instance = number.ok_or_else(|| {
        Problem::new(format!("`{name}` does not say which server"), format!("add its number, as in `{name}[1]`"))
    })?;
    Ok(WorkspaceId { index, instance })
}

/// The node's connections, worst first.
pub(super) fn peers(session: &Session, plan: &Plan) -> Vec<PeerSnapshot> {
    let duration = |time: Time| Duration::try_from_secs_f64(time.secs()).ok();
    let mut peers = Vec::from_iter(session.peers().into_iter().map(|figures| PeerSnapshot {
        name: plan.node_name(figures.node),
        round_trip: figures.round_trip.and_then(duration),
        jitter: figures.jitter.and_then(duration),
        loss: figures.loss,
        sent_loss: figures.sent_loss,
        silence: figures.silence.and_then(duration),
        past_silence: figures.past_silence.and_then(|(length, ago)| duration(length).zip(duration(ago))),
        sent_bytes: figures.bytes[0],
        received_bytes: figures.bytes[1],
        sent_bytes_per_s: figures.bytes_per_s[0],
        received_bytes_per_s: figures.bytes_per_s[1],
    }));
    PeerSnapshot::sort_worst_first(&mut peers);
    peers
}

fn snapshot(station: &LiveNode) -> Option<Snapshot> {
    let (session, now) = (station.session(), station.now());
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
        MasterSnapshot { name, connector, zones, load, draining: is_draining, drained: is_drained }
    });
    let Load { ticks: count, total, recent_mean, recent_longest, busy, .. } = station.load();
    Some(Snapshot {
        plan: Arc::clone(plan),
        node: plan.node_name(id),
        can_swap: session.is_host(),
        uptime: station.uptime(),
        stores: stores.collect(),
        peers: peers(session, plan),
        masters: masters.collect(),
        ticks: Ticks { count, total, recent_mean, recent_longest, busy },
    })
}
