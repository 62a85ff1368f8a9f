//! Starts and answers the web monitor.

use std::env;
use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use plugsync_live::{Load, Station};
use plugsync_monitor::{
    MOST_ROWS, MasterSnapshot, Monitor, MonitorError, PeerSnapshot, Request, Snapshot, StoreSnapshot, Ticks,
};
use plugsync_refinery::Plan;
use plugsync_runtime::{PeerFigures, Standing};
use plugsync_storage::LogWriter;
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::{Problem, WorkspaceId};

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
pub(super) fn answer(
    request: Request,
    station: &mut Station,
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
            let next = plan.with_module(&connector, &module, interval_ms).map_err(|errors| errors.to_string());
            let swapped =
                next.and_then(|next| evolve(station, &next, log).map_err(|it| Diagnostic::from(it).to_string()));
            let _ = reply.send(swapped);
        }
        Request::AddServer { workspace, reply } => _ = reply.send(add_server(&workspace).map_err(|it| it.to_string())),
        Request::Drain { server, reply } => {
            let Some((_, plan)) = station.session().seat() else { return };
            let drained = instance_named(&server, plan).and_then(|server| station.drain_server(server));
            let _ = reply.send(drained.map_err(|problem| Diagnostic::from(problem).to_string()));
        }
    }
}

fn instance_named(text: &str, plan: &Plan) -> Result<WorkspaceId, Problem> {
    let (name, number) = Plan::split_instance(text);
    Ok(WorkspaceId { index: plan.workspace_named(name)?, instance: number.unwrap_or_default() })
}

fn snapshot(station: &Station) -> Option<Snapshot> {
    let (session, now) = (station.session(), station.now());
    let (id, plan) = session.seat()?;
    let architecture = plan.architecture();
    let stores = session.node().into_iter().flat_map(|node| {
        node.stores().filter_map(move |(component, store)| {
            Some(StoreSnapshot {
                name: architecture.full_name(component),
                connector: architecture.sync_of(component).map(|sync| architecture.syncs[sync].terms.name.clone()),
                entities: store.view().len(),
                view: node.show(now, component, MOST_ROWS)?,
            })
        })
    });
    let peers =
        session.peers().into_iter().map(|PeerFigures { node, round_trip, loss, bytes, bytes_per_s, .. }| {
            PeerSnapshot {
                name: plan.node_name(node),
                round_trip: round_trip.and_then(|time| Duration::try_from_secs_f64(time.secs()).ok()),
                loss,
                sent_bytes: bytes[0],
                received_bytes: bytes[1],
                sent_bytes_per_s: bytes_per_s[0],
                received_bytes_per_s: bytes_per_s[1],
            }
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
        peers: peers.collect(),
        masters: masters.collect(),
        ticks: Ticks { count, total, recent_mean, recent_longest, busy },
    })
}
