//! The probe: it keeps the truth, and turns what nodes report into sights for the metrics.

mod connector;
mod horizon;
mod ledger;
mod operations;
mod periods;
mod reader;
mod recovery;
mod umpire;
mod wire_shares;

use std::collections::BTreeMap;
use std::ops::Range;

use plugsync_refinery::{PartKind, Plan};
use plugsync_runtime::{Caller, Observation, Probe, ReplicaEvent, WireTraffic};
use plugsync_workspace_model::{NodeId, PlugIn, Store, Time, WorkspaceId};
use serde::{Deserialize, Serialize};

use crate::figures::Figures;
use crate::{Metric, SampleSink, Sight};
use connector::Connector;
pub use periods::Period;
use reader::{Context, Read, Reader};
use recovery::recover;

/// A write or an operation that has no answer after this long is unanswered.
pub const PATIENCE: Time = Time::from_secs(10.0);

/// What to measure.
#[derive(Debug, Clone)]
pub struct Setup {
    /// The metrics, in the order of their values.
    pub metrics: Vec<PlugIn<dyn Metric>>,
    /// Nothing before this time counts.
    pub warmup: Time,
    /// A shown entity that is moved further than this at once has warped.
    pub warp_threshold: f64,
}

/// One actor of one workspace instance, as a caller of the store on one connector.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReaderId {
    /// Such as `client[2].game`.
    pub name: String,
    /// The sync connector's place in the architecture.
    pub connector: usize,
}

/// The workspace instances of a trial, each with the time for which it takes part. Instances are numbered without gaps.
pub type Stays = BTreeMap<WorkspaceId, Range<Time>>;

/// One trial's numbers. Each list has a value for each metric, or `None` where it is undefined.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Measurements {
    /// For each sync connector, over all its readers.
    pub connectors: Vec<Vec<Option<f64>>>,
    /// For each reader.
    pub readers: Vec<(ReaderId, Vec<Option<f64>>)>,
}

/// Measures one trial.
pub struct Observer<'a> {
    stays: Stays,
    warmup: Time,
    /// When the trial's time is up. From then on, only answers count.
    end: Time,
    /// The readers that have not left yet, each with the end of its stay. The next to leave is last.
    departures: Vec<(Time, usize)>,
    warp_threshold: f64,
    witness: Option<&'a mut dyn SampleSink>,
    connectors: Vec<Connector<'a>>,
    readers: Vec<Reader>,
    figures: Figures,
    /// By an actor's part and then its store: the reader of its first instance, and how many instances follow.
    first_readers: Vec<Vec<(usize, u32)>>,
}

impl<'a> Observer<'a> {
    /// An observer of some workspace instances, under a plan and those that follow it.
    pub fn new(plan: &Plan, stays: Stays, setup: &'a Setup, witness: Option<&'a mut dyn SampleSink>) -> Self {
        let connectors = (0..plan.architecture().syncs.len()).map(|place| Connector::new(plan, place, &stays, setup));
        let mut observer = Self {
            connectors: connectors.collect(),
            warmup: setup.warmup,
            end: stays.values().map(|stay| stay.end).max().unwrap_or_default(),
            departures: Vec::new(),
            stays,
            // Times are whole nanoseconds, so a step of exactly the threshold can come out a hair above it.
            warp_threshold: setup.warp_threshold * (1.0 + 1e-6) + 1e-9,
            witness,
            readers: Vec::new(),
            figures: Figures::default(),
            first_readers: Vec::new(),
        };
        observer.add_readers(plan);
        let ends =
            observer.readers.iter().map(|it| observer.stays.get(&it.workspace).map_or(Time::ZERO, |stay| stay.end));
        observer.departures = ends.zip(0..).collect();
        observer.departures.sort_unstable_by(|a, b| b.cmp(a));
        observer
    }

    fn add_readers(&mut self, plan: &Plan) {
        for (id, part) in plan.parts() {
            let PartKind::Actor { calls } = &part.kind else { continue };
            let actor = &plan.architecture().component(part.component).name;
            let count = self.stays.keys().filter(|id| usize::from(id.index) == part.component.workspace).count() as u32;
            self.first_readers.resize(id.0 as usize + 1, Vec::new());
            for call in calls {
                let sync = plan.parts()[&plan.store_behind(*call)].kind.sync();
                self.first_readers[id.0 as usize].push((self.readers.len(), sync.map_or(0, |_| count)));
                let Some(place) = sync else { continue };
                let connector = &self.connectors[place];
                for workspace in (0..count).map(|instance| part.role.node(instance).workspace()) {
                    let id = ReaderId { name: format!("{}.{actor}", plan.workspace_name(workspace)), connector: place };
                    let is_player = workspace.index != connector.servers || connector.umpire.is_some();
                    self.readers.push(Reader::new(id, workspace, is_player, self.stays.len(), &connector.meters));
                }
            }
        }
    }

    /// The entities of each sync connector as they truly are now.
    pub fn truths(&self) -> impl Iterator<Item = &Store> {
        self.connectors.iter().map(|connector| connector.truth.store())
    }

    /// The numbers of a trial that has ended.
    pub fn finish(mut self) -> Measurements {
        self.finish_readers(self.end);
        self.count_unanswered();
        let seconds = |id| self.stays.get(&id).map_or(0.0, |it| (it.end - it.start.max(self.warmup)).secs().max(0.0));
        for Connector { server, replicas, .. } in &mut self.connectors {
            server.exposure.authority_seconds = (self.end - self.warmup).secs().max(0.0);
            for (id, replica) in replicas {
                replica.ledger.exposure.replica_seconds = seconds(*id);
            }
        }

        let connectors = self.connectors.iter().enumerate().map(|(place, connector)| {
            let readers = self.readers.iter().filter(|reader| reader.id.connector == place).map(|it| &it.ledger);
            let replicas = connector.replicas.values().map(|replica| &replica.ledger);
            connector.meters.pool(readers.chain(replicas).chain([&connector.server]))
        });
        let connectors = connectors.collect();
        let readers = self.readers.into_iter().map(|reader| {
            let Connector { meters, replicas, servers, server, .. } = &self.connectors[reader.id.connector];
            let replica = replicas.get(&reader.workspace).map(|replica| &replica.ledger);
            let node = if reader.workspace.index == *servers { Some(server) } else { replica };
            (reader.id, meters.pool([&reader.ledger].into_iter().chain(node)))
        });
        Measurements { connectors, readers: readers.collect() }
    }

    /// Measures the readers whose stays have ended by now, before the truth moves on.
    #[cold]
    fn finish_readers(&mut self, now: Time) {
        while let Some((end, place)) = self.departures.pop_if(|(end, _)| *end <= now) {
            let (reader, mut cx) = self.reader_at(place, end);
            reader.finish(&mut cx);
        }
    }

    /// The writes and operations that still wait: the connector, the workspace and the time of each, and a write's reader.
    fn waiting(&self) -> impl Iterator<Item = (usize, WorkspaceId, Time, Option<usize>)> {
        let writes = self.readers.iter().enumerate().filter_map(|(place, reader)| {
            Some((reader.id.connector, reader.workspace, reader.writing_since?, Some(place)))
        });
        let operations = self.connectors.iter().enumerate().flat_map(|(place, connector)| {
            let submitted = connector.umpire.iter().flat_map(|umpire| &umpire.submitted);
            submitted.map(move |(id, since)| (place, id.player, *since, None))
        });
        writes.chain(operations).filter(|(_, workspace, since, _)| {
            self.stays.get(workspace).is_some_and(|stay| stay.end == self.end || stay.end - *since > PATIENCE)
        })
    }

    fn count_unanswered(&mut self) {
        for (connector, workspace, _, reader) in Vec::from_iter(self.waiting()) {
            let (connector, sight) = (&mut self.connectors[connector], Sight::Answer { is_in_time: false });
            match reader {
                Some(reader) => connector.meters.show(&sight, &mut self.readers[reader].ledger),
                None => connector.show_at(workspace, &sight),
            }
        }
    }

    #[inline]
    fn reader_of(&self, node: NodeId, caller: Caller) -> Option<usize> {
        let (first, count) = *self.first_readers.get(caller.actor.0 as usize)?.get(caller.store)?;
        (node.workspace().instance < count).then(|| first + node.workspace().instance as usize)
    }

    #[inline]
    fn reader_at(&mut self, place: usize, now: Time) -> (&mut Reader, Context<'_, 'a>) {
        let Self { readers, connectors, warmup, warp_threshold, figures, witness, .. } = self;
        let Connector { truth, meters, .. } = &connectors[readers[place].id.connector];
        let (warmup, warp_threshold, witness) = (*warmup, *warp_threshold, witness.as_deref_mut());
        (&mut readers[place], Context { now, warmup, warp_threshold, truth, meters, figures, witness })
    }

    #[inline]
    fn read(&mut self, now: Time, place: usize, read: Read<'_>) {
        let Self { readers, connectors, warmup, warp_threshold, figures, witness, .. } = self;
        let Some(reader) = Some(&mut readers[place]).filter(|reader| !reader.has_left) else { return };
        let Connector { truth, meters, horizon, servers, .. } = &mut connectors[reader.id.connector];
        let horizon = horizon.as_mut().filter(|_| reader.workspace.index != *servers);
        let read = Read { in_sight: horizon.map(|horizon| horizon.in_sight(reader.workspace, truth)), ..read };
        let (warmup, warp_threshold, witness) = (*warmup, *warp_threshold, witness.as_deref_mut());
        reader.read(&read, &mut Context { now, warmup, warp_threshold, truth, meters, figures, witness });
    }

    /// After the end, this only learns of the answers to what was asked before it.
    #[cold]
    fn observe_overtime(&mut self, now: Time, node: NodeId, connector: usize, observation: Observation<'_>) {
        match observation {
            Observation::Wrote { caller, .. } | Observation::Refused(caller) => {
                let reader = self.reader_of(node, caller).map(|place| &mut self.readers[place]);
                if let Some(reader) = reader.filter(|reader| reader.writing_since.is_some()) {
                    reader.end_write(now, &self.connectors[connector].meters);
                }
            }
            Observation::Settled { id, .. } => _ = self.connectors[connector].settle(id, now),
            _ => {}
        }
    }

    /// The server has started again from its disk, and so has every player.
    #[cold]
    fn restart(&mut self, now: Time, place: usize, store: &Store) {
        let Connector { truth, meters, server, umpire, .. } = &mut self.connectors[place];
        if now >= self.warmup {
            recovery::compare(truth.store(), store, |sight| meters.show(&sight, server));
        }
        truth.rewind(now, |truth| truth.clone_from(store));
        *umpire = umpire.take().and_then(|umpire| umpire.afresh(store.view()));
        for reader in self.readers.iter_mut().filter(|reader| reader.id.connector == place) {
            reader.writing_since = None;
        }
    }
}

impl Probe for Observer<'_> {
    fn wants_shifts(&self, now: Time) -> bool {
        now >= self.warmup && now < self.end
    }

    fn warm_up(&self) -> Time {
        self.warmup
    }

    fn carried(&mut self, now: Time, player: WorkspaceId, traffic: WireTraffic) {
        if now > self.warmup && now <= self.end {
            wire_shares::share_out(&mut self.connectors, player, traffic);
        }
    }

    fn awaits_answers(&self, now: Time) -> bool {
        self.waiting().any(|(_, _, since, _)| now - since <= PATIENCE)
    }

    fn observe(&mut self, now: Time, node: NodeId, place: usize, observation: Observation<'_>) {
        if self.departures.last().is_some_and(|(end, _)| *end <= now) {
            self.finish_readers(now);
        }
        if now >= self.end {
            return self.observe_overtime(now, node, place, observation);
        }
        let connector = &mut self.connectors[place];
        match observation {
            Observation::Committed { writes, stamp } => connector.truth.commit(writes, node, now, stamp),
            Observation::Departed { owner, heard } => {
                connector.truth.edit(|truth| truth.remove_unless_in(heard, owner))
            }
            Observation::ReplicaEvent(ReplicaEvent::Recovered { store, orphans, dead }) => {
                connector.truth.rewind(now, |truth| recover(truth, store, orphans, dead, now));
            }
            Observation::Began { store, is_resumed: true } => self.restart(now, place, store),
            Observation::Amended(store) => connector.truth.edit(|truth| truth.amend(store.view().schema())),
            Observation::Read { caller, waited, view, source, period } => {
                if let Some(reader) = self.reader_of(node, caller) {
                    self.read(now, reader, Read { view, has_waited: waited, source, period, in_sight: None });
                }
            }
            Observation::Waiting(caller) => {
                if let Some(reader) = self.reader_of(node, caller) {
                    self.readers[reader].wait(now);
                }
            }
            Observation::Writing(caller) => {
                if let Some(reader) = self.reader_of(node, caller) {
                    self.readers[reader].writing_since.get_or_insert(now);
                }
            }
            Observation::Wrote { caller, .. } | Observation::Refused(caller) => {
                let Some(reader) = self.reader_of(node, caller) else { return };
                let (reader, meters) = (&mut self.readers[reader], &self.connectors[place].meters);
                reader.end_write(now, meters);
                if let Observation::Wrote { started, .. } = observation
                    && now >= self.warmup
                {
                    meters.show(&Sight::Feedback(now - started), &mut reader.ledger);
                }
            }
            Observation::Decided { .. }
            | Observation::Evaluated { .. }
            | Observation::Shown { .. }
            | Observation::Submitted(_)
            | Observation::Settled { .. }
            | Observation::Swapped { .. } => self.observe_rules(now, node, place, observation),
            Observation::Labelled { entity, label } => {
                if let Some(witness) = &mut self.witness {
                    witness.label(place, entity, label);
                }
            }
            _ if now < self.warmup => {}
            Observation::Shifted { callers, before, after } => {
                for caller in callers {
                    if let Some(reader) = self.reader_of(node, *caller) {
                        let (reader, cx) = self.reader_at(reader, now);
                        reader.shift(before, after, &cx);
                    }
                }
            }
            Observation::Served { caller, source } => {
                if let Some(reader) = self.reader_of(node, caller) {
                    let (reader, cx) = self.reader_at(reader, now);
                    reader.check_copy(source, None, &cx);
                }
            }
            Observation::Saving { writes } => connector.meters.show(&Sight::Saving(writes), &mut connector.server),
            Observation::ReplicaEvent(ReplicaEvent::Searched(work)) => {
                connector.meters.show(&Sight::Search(work), &mut connector.server);
            }
            Observation::ReplicaEvent(ReplicaEvent::HandedOver(count)) => {
                connector.meters.show(&Sight::HandOvers(count), &mut connector.server);
            }
            Observation::Sent { to, bytes, states } => connector.count_message([node, to], bytes, states),
            _ => {}
        }
    }
}
