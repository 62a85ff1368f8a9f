//! A snapshot as the JSON of `/api/v1/state`. The names of these fields are stable API.

pub(crate) mod cell;
mod cluster;
pub(crate) mod store;

use serde::Serialize;

use crate::peer::PeerCondition;
use crate::{MasterSnapshot, NodeSnapshot, PeerSnapshot, TickStats};
use cluster::{ScalableWorkspace, ZoneGrid};
use store::{EntityDetail, StoreState};

#[derive(Serialize)]
pub(crate) struct NodeState<'a> {
    architecture: &'a str,
    node: &'a str,
    can_swap: bool,
    can_add: Vec<ScalableWorkspace<'a>>,
    can_fetch_world: bool,
    uptime_s: f64,
    connectors: Vec<ConnectorState<'a>>,
    stores: Vec<StoreState<'a>>,
    peers: Vec<PeerState<'a>>,
    masters: &'a [MasterSnapshot],
    ticks: TickState,
}

#[derive(Serialize)]
struct ConnectorState<'a> {
    name: &'a str,
    module: String,
    interval_ms: f64,
    zones: Option<ZoneGrid>,
}

#[derive(Serialize)]
struct PeerState<'a> {
    name: &'a str,
    condition: PeerCondition,
    round_trip_s: Option<f64>,
    jitter_s: Option<f64>,
    loss: Option<f64>,
    sent_loss: Option<f64>,
    silence_s: Option<f64>,
    past_silence: Option<PastSilence>,
    sent_bytes: u64,
    received_bytes: u64,
    sent_bytes_per_s: f64,
    received_bytes_per_s: f64,
}

#[derive(Serialize)]
struct PastSilence {
    length_s: f64,
    ago_s: f64,
}

#[derive(Serialize)]
struct TickState {
    count: u64,
    total_s: f64,
    recent_mean_s: f64,
    recent_longest_s: f64,
    busy: f64,
}

impl<'a> NodeState<'a> {
    pub(crate) fn of(snapshot: &'a NodeSnapshot, detail: EntityDetail) -> Self {
        let architecture = snapshot.plan.architecture();
        let connectors = architecture.syncs.iter().enumerate().map(|(index, sync)| ConnectorState {
            name: &sync.terms.name,
            module: sync.cccm.to_string(),
            interval_ms: sync.terms.interval.ms(),
            zones: ZoneGrid::of(&snapshot.plan, index),
        });
        Self {
            architecture: &architecture.name,
            node: &snapshot.node,
            can_swap: snapshot.can_swap,
            // Only the host can swap, and only the host can add a server.
            can_add: if snapshot.can_swap { ScalableWorkspace::all_of(&snapshot.plan) } else { Vec::new() },
            can_fetch_world: snapshot.can_swap
                && (0..architecture.syncs.len()).any(|sync| snapshot.plan.is_divided(sync)),
            uptime_s: snapshot.uptime.as_secs_f64(),
            connectors: connectors.collect(),
            stores: snapshot.stores.iter().map(|store| StoreState::of(store, &snapshot.plan, detail)).collect(),
            peers: snapshot.peers.iter().map(PeerState::of).collect(),
            masters: &snapshot.masters,
            ticks: TickState::of(&snapshot.ticks),
        }
    }
}

impl<'a> PeerState<'a> {
    fn of(peer: &'a PeerSnapshot) -> Self {
        Self {
            name: &peer.name,
            condition: peer.condition(),
            round_trip_s: peer.round_trip.map(|time| time.as_secs_f64()),
            jitter_s: peer.jitter.map(|time| time.as_secs_f64()),
            loss: peer.loss,
            sent_loss: peer.sent_loss,
            silence_s: peer.silence.map(|time| time.as_secs_f64()),
            past_silence: peer
                .past_silence
                .map(|(length, ago)| PastSilence { length_s: length.as_secs_f64(), ago_s: ago.as_secs_f64() }),
            sent_bytes: peer.sent_bytes,
            received_bytes: peer.received_bytes,
            sent_bytes_per_s: peer.sent_bytes_per_s,
            received_bytes_per_s: peer.received_bytes_per_s,
        }
    }
}

impl TickState {
    fn of(ticks: &TickStats) -> Self {
        Self {
            count: ticks.count,
            total_s: ticks.total.as_secs_f64(),
            recent_mean_s: ticks.recent_mean.as_secs_f64(),
            recent_longest_s: ticks.recent_longest.as_secs_f64(),
            busy: ticks.busy,
        }
    }
}
