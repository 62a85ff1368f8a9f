//! A snapshot in Prometheus's text format. The names are stable, and the units are base units.

use plugsync_workspace_model::architecture::Terms;
use prometheus::{CounterVec, GaugeVec, Opts, Registry, Result, TextEncoder};

use crate::{MasterSnapshot, NodeSnapshot, PeerSnapshot, TickStats};

pub(crate) fn render(snapshot: &NodeSnapshot) -> Result<String> {
    let registry = SnapshotRegistry(Registry::new_custom(Some("plugsync".into()), None)?);
    node(&registry, snapshot)?;
    connectors(&registry, snapshot)?;
    peers(&registry, &snapshot.peers)?;
    masters(&registry, &snapshot.masters)?;
    ticks(&registry, &snapshot.ticks)?;
    TextEncoder::new().encode_to_string(&registry.0.gather())
}

fn node(registry: &SnapshotRegistry, snapshot: &NodeSnapshot) -> Result<()> {
    let info = registry.gauges("node_info", "Names the node and its architecture.", &["architecture", "node"])?;
    info.with_label_values(&[&snapshot.plan.architecture().name, &snapshot.node]).set(1.0);
    registry.gauge("uptime_seconds", "How long the node has run.", snapshot.uptime.as_secs_f64())?;
    let entities = registry.gauges("store_entities", "Entities in the node's copy of a store.", &["store"])?;
    for store in &snapshot.stores {
        entities.with_label_values(&[&store.name]).set(store.entities as f64);
    }
    Ok(())
}

fn connectors(registry: &SnapshotRegistry, snapshot: &NodeSnapshot) -> Result<()> {
    let info = registry.gauges("connector_info", "Names a sync connector's module.", &["connector", "module"])?;
    let intervals = registry.gauges("connector_interval_seconds", "A sync connector's interval.", &["connector"])?;
    for sync in &snapshot.plan.architecture().syncs {
        let Terms { name, interval, .. } = &sync.terms;
        info.with_label_values(&[name, &sync.cccm.to_string()]).set(1.0);
        intervals.with_label_values(&[name]).set(interval.ms() / 1e3);
    }
    Ok(())
}

fn peers(registry: &SnapshotRegistry, peers: &[PeerSnapshot]) -> Result<()> {
    registry.gauge("peers", "Nodes that this one is connected to.", peers.len() as f64)?;
    let gauges = |name, help| registry.gauges(name, help, &["peer"]);
    let counters = |name, help| registry.counters(name, help, &["peer"]);
    let round_trips = gauges("peer_round_trip_seconds", "The round trip to a peer.")?;
    let jitters = gauges("peer_jitter_seconds", "The spread of the last minute's round trips to a peer.")?;
    let losses = gauges("peer_loss_ratio", "The share of a peer's datagrams that did not arrive.")?;
    let sent_losses = gauges("peer_sent_loss_ratio", "The share of the datagrams sent to a peer that did not arrive.")?;
    let silences = gauges("peer_silence_seconds", "How long a peer has been silent or deaf, or else 0.")?;
    let past_silences =
        gauges("peer_past_silence_seconds", "The length of a silence that ended within a minute, or else 0.")?;
    let sent = counters("peer_sent_bytes_total", "Bytes sent to a peer.")?;
    let received = counters("peer_received_bytes_total", "Bytes received from a peer.")?;
    let sending = gauges("peer_sent_bytes_per_second", "The recent rate of sending to a peer.")?;
    let receiving = gauges("peer_received_bytes_per_second", "The recent rate of receiving from a peer.")?;
    for peer in peers {
        let label = &[&peer.name];
        if let Some(round_trip) = peer.round_trip {
            round_trips.with_label_values(label).set(round_trip.as_secs_f64());
        }
        if let Some(jitter) = peer.jitter {
            jitters.with_label_values(label).set(jitter.as_secs_f64());
        }
        if let Some(loss) = peer.loss {
            losses.with_label_values(label).set(loss);
        }
        if let Some(loss) = peer.sent_loss {
            sent_losses.with_label_values(label).set(loss);
        }
        silences.with_label_values(label).set(peer.silence.unwrap_or_default().as_secs_f64());
        past_silences.with_label_values(label).set(peer.past_silence.unwrap_or_default().0.as_secs_f64());
        sent.with_label_values(label).inc_by(peer.sent_bytes as f64);
        received.with_label_values(label).inc_by(peer.received_bytes as f64);
        sending.with_label_values(label).set(peer.sent_bytes_per_s);
        receiving.with_label_values(label).set(peer.received_bytes_per_s);
    }
    Ok(())
}

fn masters(registry: &SnapshotRegistry, masters: &[MasterSnapshot]) -> Result<()> {
    let gauges = |name, help| registry.gauges(name, help, &["connector", "master"]);
    let loads = gauges("master_load", "A master's writes and messages a second.")?;
    let zones = gauges("master_zones", "The zones that a master has, alone or shared.")?;
    for master in masters {
        let labels = &[&master.connector, &master.name];
        loads.with_label_values(labels).set(master.load);
        zones.with_label_values(labels).set(master.zones.len() as f64);
    }
    Ok(())
}

fn ticks(registry: &SnapshotRegistry, ticks: &TickStats) -> Result<()> {
    registry.counter("ticks_total", "Wake-ups of the node's timers.", ticks.count as f64)?;
    registry.counter("tick_seconds_total", "Time spent in ticks.", ticks.total.as_secs_f64())?;
    registry.gauge("tick_recent_mean_seconds", "The mean time of recent ticks.", ticks.recent_mean.as_secs_f64())?;
    registry.gauge("tick_recent_longest_seconds", "The longest recent tick.", ticks.recent_longest.as_secs_f64())?;
    registry.gauge("busy_ratio", "The share of the last second spent in the node, messages included.", ticks.busy)
}

/// The metrics of one snapshot. Each snapshot gets a new registry, so a peer that has left leaves no series behind.
struct SnapshotRegistry(Registry);

impl SnapshotRegistry {
    fn gauges(&self, name: &str, help: &str, labels: &[&str]) -> Result<GaugeVec> {
        let family = GaugeVec::new(Opts::new(name, help), labels)?;
        self.0.register(Box::new(family.clone())).map(|()| family)
    }

    fn counters(&self, name: &str, help: &str, labels: &[&str]) -> Result<CounterVec> {
        let family = CounterVec::new(Opts::new(name, help), labels)?;
        self.0.register(Box::new(family.clone())).map(|()| family)
    }

    fn gauge(&self, name: &str, help: &str, value: f64) -> Result<()> {
        self.gauges(name, help, &[]).map(|family| family.with_label_values::<&str>(&[]).set(value))
    }

    fn counter(&self, name: &str, help: &str, value: f64) -> Result<()> {
        self.counters(name, help, &[]).map(|family| family.with_label_values::<&str>(&[]).inc_by(value))
    }
}
