//! The measuring probe. It keeps the true state of each connector, and turns what nodes report into sights for the
//! metrics.

mod connector;
mod operations;
mod tallies;
mod true_interest;

mod periods;
mod reactions;
mod reader;
mod recovery;
mod rules_tracker;
mod wire_shares;

use plugsync_refinery::{PartKind, Plan};
use plugsync_runtime::{Caller, Observation, Probe, ReplicaEvent, WireTraffic};
use plugsync_workspace_model::architecture::Sending;
use plugsync_workspace_model::{NodeId, Store, Time, View, WorkspaceId};

use crate::figures::FrameFigures;
use crate::{ANSWER_TIMEOUT, Measurements, ReaderId, SampleSink, Setup, Sight, Stays};
use connector::ConnectorObserver;
use reader::{CompletedRead, ReadContext, ReaderObserver};
use recovery::recover;
pub use tallies::Period;
use true_interest::TrueInterest;

/// Measures one trial.
pub struct Observer<'a> {
    stays: Stays,
    warmup: Time,
    /// When the trial ends. Afterwards only the answers to earlier calls are counted.
    end: Time,
    /// The end time and the index of each reader that has not left yet. The next reader to leave is last.
    departures: Vec<(Time, usize)>,
    /// No reader leaves before this time, and the trial does not end.
    next_departure: Time,
    warp_threshold: f64,
    sink: Option<&'a mut dyn SampleSink>,
    connectors: Vec<ConnectorObserver<'a>>,
    readers: Vec<ReaderObserver>,
    figures: FrameFigures,
    /// Indexed by an actor's part and then by its store: the index in `readers` of the actor's first instance, and the
    /// number of instances, whose readers are consecutive.
    first_readers: Vec<Vec<(usize, u32)>>,
}

impl<'a> Observer<'a> {
    /// An observer of the workspace instances in `stays`, under `plan` and any plans that it is later swapped for.
    pub fn new(plan: &Plan, stays: Stays, setup: &'a Setup, sink: Option<&'a mut dyn SampleSink>) -> Self {
        let connectors =
            (0..plan.architecture().syncs.len()).map(|index| ConnectorObserver::new(plan, index, &stays, setup));
        let mut observer = Self {
            connectors: connectors.collect(),
            warmup: setup.warmup,
            end: stays.values().map(|stay| stay.end).max().unwrap_or_default(),
            departures: Vec::new(),
            next_departure: Time::MIN,
            stays,
            // Times are whole nanoseconds, so a step of exactly the threshold can come out slightly above it.
            warp_threshold: setup.warp_threshold * (1.0 + 1e-6) + 1e-9,
            sink,
            readers: Vec::new(),
            figures: FrameFigures::default(),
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
                let Some(index) = sync else { continue };
                let connector = &self.connectors[index];
                for workspace in (0..count).map(|instance| part.role.node(instance).workspace()) {
                    let id = ReaderId { name: format!("{}.{actor}", plan.workspace_name(workspace)), connector: index };
                    let is_player = workspace.index != connector.servers || connector.rules_tracker.is_some();
                    self.readers.push(ReaderObserver::new(
                        id,
                        workspace,
                        is_player,
                        self.stays.len(),
                        &connector.metric_set,
                    ));
                }
            }
        }
    }

    /// The entities of each sync connector as they truly are now.
    pub fn truths(&self) -> impl Iterator<Item = &Store> {
        self.connectors.iter().map(|connector| connector.truth.store())
    }

    /// The rows of each of the [`truths`](Self::truths), with the poses of children in the world.
    pub fn true_views(&self) -> impl Iterator<Item = &View> {
        self.connectors.iter().map(|connector| connector.truth.world_view())
    }

    /// The numbers of a trial that has ended.
    pub fn finish(mut self) -> Measurements {
        self.finish_readers(self.end);
        self.count_unanswered();
        let seconds = |id| self.stays.get(&id).map_or(0.0, |it| (it.end - it.start.max(self.warmup)).secs().max(0.0));
        for ConnectorObserver { server, replicas, metric_set, .. } in &mut self.connectors {
            server.exposure.authority_seconds = (self.end - self.warmup).secs().max(0.0);
            for (id, replica) in replicas {
                replica.tallies.exposure.replica_seconds = seconds(*id);
                metric_set
                    .record(&Sight::Departure { was_disconnected: replica.was_disconnected }, &mut replica.tallies);
            }
        }

        let connectors = self.connectors.iter().enumerate().map(|(index, connector)| {
            let readers = self.readers.iter().filter(|reader| reader.id.connector == index).map(|it| &it.tallies);
            let replicas = connector.replicas.values().map(|replica| &replica.tallies);
            connector.metric_set.pool(readers.chain(replicas).chain([&connector.server]))
        });
        let connectors = connectors.collect();
        let readers = self.readers.into_iter().map(|reader| {
            let ConnectorObserver { metric_set, replicas, servers, server, .. } = &self.connectors[reader.id.connector];
            let replica = replicas.get(&reader.workspace).map(|replica| &replica.tallies);
            let node = if reader.workspace.index == *servers { Some(server) } else { replica };
            (reader.id, metric_set.pool([&reader.tallies].into_iter().chain(node)))
        });
        Measurements { connectors, readers: readers.collect() }
    }

    /// Finishes the readers that have left by `now`, before the truth changes again.
    #[cold]
    fn finish_readers(&mut self, now: Time) {
        while let Some((end, index)) = self.departures.pop_if(|(end, _)| *end <= now) {
            let (reader, mut cx) = self.reader_at(index, end);
            reader.finish(&mut cx);
        }
        self.next_departure = self.departures.last().map_or(self.end, |(end, _)| *end);
    }

    /// The writes and operations that are still unanswered: each one's connector, workspace and start time, and for a
    /// write its reader.
    fn waiting(&self) -> impl Iterator<Item = (usize, WorkspaceId, Time, Option<usize>)> {
        let writes = self.readers.iter().enumerate().filter_map(|(index, reader)| {
            Some((reader.id.connector, reader.workspace, reader.writing_since?, Some(index)))
        });
        let operations = self.connectors.iter().enumerate().flat_map(|(index, connector)| {
            let submitted = connector.rules_tracker.iter().flat_map(|rules_tracker| &rules_tracker.submitted);
            submitted.map(move |(id, since)| (index, id.player, *since, None))
        });
        writes.chain(operations).filter(|(_, workspace, since, _)| {
            self.stays.get(workspace).is_some_and(|stay| stay.end == self.end || stay.end - *since > ANSWER_TIMEOUT)
        })
    }

    fn count_unanswered(&mut self) {
        for (connector, workspace, _, reader) in Vec::from_iter(self.waiting()) {
            let (connector, sight) = (&mut self.connectors[connector], Sight::Answer { is_in_time: false });
            match reader {
                Some(reader) => connector.metric_set.record(&sight, &mut self.readers[reader].tallies),
                None => connector.record_at(workspace, &sight),
            }
        }
    }

    #[inline]
    fn reader_of(&self, node: NodeId, caller: Caller) -> Option<usize> {
        let (first, count) = *self.first_readers.get(caller.actor.0 as usize)?.get(caller.store)?;
        (node.workspace().instance < count).then(|| first + node.workspace().instance as usize)
    }

    #[inline]
    fn reader_at(&mut self, index: usize, now: Time) -> (&mut ReaderObserver, ReadContext<'_, 'a>) {
        let Self { readers, connectors, warmup, warp_threshold, figures, sink, .. } = self;
        let ConnectorObserver { truth, metric_set, .. } = &connectors[readers[index].id.connector];
        let (warmup, warp_threshold, sink) = (*warmup, *warp_threshold, sink.as_deref_mut());
        (&mut readers[index], ReadContext { now, warmup, warp_threshold, truth, metric_set, figures, sink })
    }

    #[inline]
    fn read(&mut self, now: Time, index: usize, read: CompletedRead<'_>) {
        let Self { readers, connectors, warmup, warp_threshold, figures, sink, .. } = self;
        let Some(reader) = Some(&mut readers[index]).filter(|reader| !reader.has_left) else { return };
        if let Some(lender) = connectors[reader.id.connector].true_interest.as_ref().and_then(|it| it.eyes)
            && let Ok([ConnectorObserver { true_interest: Some(true_interest), .. }, lender]) =
                connectors.get_disjoint_mut([reader.id.connector, lender])
        {
            true_interest.set_eyes(reader.workspace, lender.truth.store());
        }
        let ConnectorObserver { truth, metric_set, true_interest, servers, reactions, .. } =
            &mut connectors[reader.id.connector];
        if let Some(reactions) = reactions {
            reactions.on_read(reader.workspace, now, read.view, |id, delay| {
                if let Some(row) = truth.store().row(id).filter(|_| now >= *warmup) {
                    metric_set.record(
                        &Sight::Reaction { entity: truth.store().view().entity(row), delay },
                        &mut reader.tallies,
                    );
                }
            });
        }
        let true_interest = true_interest.as_mut().filter(|_| reader.workspace.index != *servers);
        let read = CompletedRead {
            in_sight: true_interest.map(|true_interest| true_interest.in_sight(reader.workspace, truth)),
            ..read
        };
        let (warmup, warp_threshold, sink) = (*warmup, *warp_threshold, sink.as_deref_mut());
        reader.read(&read, &mut ReadContext { now, warmup, warp_threshold, truth, metric_set, figures, sink });
    }

    /// Handles an observation after the trial's end, when only the answers to earlier calls count.
    #[cold]
    fn observe_after_end(&mut self, now: Time, node: NodeId, connector: usize, observation: Observation<'_>) {
        match observation {
            Observation::Wrote { caller, .. } | Observation::Refused(caller) => {
                let reader = self.reader_of(node, caller).map(|index| &mut self.readers[index]);
                if let Some(reader) = reader.filter(|reader| reader.writing_since.is_some()) {
                    reader.end_write(now, &self.connectors[connector].metric_set);
                }
            }
            Observation::Settled { id, .. } => {
                self.connectors[connector].settle(id, now);
            }
            _ => {}
        }
    }

    /// Measures a connector against its new attributes from now on.
    #[cold]
    fn follow(&mut self, index: usize, sending: &Sending) {
        let interest = sending.interest.as_deref();
        let eyes =
            interest.and_then(|it| it.eyes()).and_then(|name| self.connectors.iter().position(|it| it.name == name));
        let connector = &mut self.connectors[index];
        connector.true_interest = interest.map(|interest| TrueInterest::new(interest, eyes));
        connector.truth.follow(sending);
    }

    /// Handles a restart of the server from its disk, with which every player starts again too.
    #[cold]
    fn restart(&mut self, now: Time, index: usize, store: &Store) {
        let ConnectorObserver { truth, metric_set, server, rules_tracker, .. } = &mut self.connectors[index];
        if now >= self.warmup {
            recovery::compare(truth.store(), store, |sight| metric_set.record(&sight, server));
        }
        truth.rewind(now, |truth| truth.clone_from(store));
        *rules_tracker = rules_tracker.take().and_then(|rules_tracker| rules_tracker.restarted(store.view()));
        for reader in self.readers.iter_mut().filter(|reader| reader.id.connector == index) {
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
            wire_shares::apportion(&mut self.connectors, player, traffic);
        }
    }

    fn disconnected(&mut self, now: Time, instance: WorkspaceId, is_final: bool) {
        for replica in self.connectors.iter_mut().filter_map(|connector| connector.replicas.get_mut(&instance)) {
            replica.was_disconnected |= now < self.end;
        }
        // Otherwise a scheme that loses players would seem to send less and to warp less.
        if let Some(stay) = self.stays.get_mut(&instance).filter(|stay| is_final && now < stay.end) {
            stay.end = now.max(stay.start);
            let readers = &self.readers;
            let leavers = self.departures.extract_if(.., |(_, reader)| readers[*reader].workspace == instance);
            for (_, index) in Vec::from_iter(leavers) {
                let (reader, mut cx) = self.reader_at(index, now);
                reader.finish(&mut cx);
            }
        }
    }

    fn awaits_answers(&self, now: Time) -> bool {
        self.waiting().any(|(_, _, since, _)| now - since <= ANSWER_TIMEOUT)
    }

    fn observe(&mut self, now: Time, node: NodeId, index: usize, observation: Observation<'_>) {
        if now >= self.next_departure {
            self.finish_readers(now);
            if now >= self.end {
                return self.observe_after_end(now, node, index, observation);
            }
        }
        let connector = &mut self.connectors[index];
        match observation {
            Observation::Committed { writes, stamp } => connector.truth.commit(writes, node, now, stamp),
            Observation::Departed { owner, heard } => {
                connector.truth.edit(|truth| truth.remove_unless_in(heard, owner))
            }
            Observation::ReplicaEvent(ReplicaEvent::Recovered { store, orphans, dead }) => {
                connector.truth.rewind(now, |truth| recover(truth, store, orphans, dead, now));
            }
            Observation::Began { store, is_resumed: true } => self.restart(now, index, store),
            Observation::SwapStarted(terms) => self.follow(index, &terms.sending),
            Observation::Amended(store) => connector.truth.edit(|truth| truth.set_schema(store.view().schema())),
            Observation::Read { caller, waited, view, source, period } => {
                if let Some(reader) = self.reader_of(node, caller) {
                    self.read(now, reader, CompletedRead { view, has_waited: waited, source, period, in_sight: None });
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
                let (reader, metric_set) = (&mut self.readers[reader], &self.connectors[index].metric_set);
                reader.end_write(now, metric_set);
                if let Observation::Wrote { started, .. } = observation
                    && now >= self.warmup
                {
                    metric_set.record(&Sight::Feedback(now - started), &mut reader.tallies);
                }
            }
            Observation::Decided { .. }
            | Observation::Evaluated { .. }
            | Observation::Shown { .. }
            | Observation::Submitted(_)
            | Observation::InputWaited(_)
            | Observation::Settled { .. }
            | Observation::Swapped { .. } => self.observe_rules(now, node, index, observation),
            Observation::Labelled { entity, label } => {
                if let Some(sink) = &mut self.sink {
                    sink.label(index, entity, label);
                }
            }
            _ if now < self.warmup => {}
            Observation::Shifted { callers, shifts } => {
                for caller in callers {
                    if let Some(reader) = self.reader_of(node, *caller) {
                        let (reader, cx) = self.reader_at(reader, now);
                        reader.shift(shifts, &cx);
                    }
                }
            }
            Observation::Served { caller, source } => {
                if let Some(reader) = self.reader_of(node, caller) {
                    let (reader, cx) = self.reader_at(reader, now);
                    reader.check_copy(source, None, &cx);
                }
            }
            Observation::Saving { writes } => {
                connector.metric_set.record(&Sight::Saving(writes), &mut connector.server)
            }
            Observation::ReplicaEvent(ReplicaEvent::Searched(work)) => {
                connector.metric_set.record(&Sight::Search(work), &mut connector.server);
            }
            Observation::ReplicaEvent(ReplicaEvent::Flushed { due, deferred }) => {
                connector.metric_set.record(&Sight::Flushed { due, deferred }, &mut connector.server);
            }
            Observation::ReplicaEvent(ReplicaEvent::HandedOver(count)) => {
                connector.metric_set.record(&Sight::HandOvers(count), &mut connector.server);
            }
            Observation::Relayed { bytes } => connector.count_relayed(bytes),
            Observation::Sent { to, bytes, states } => connector.count_message([node, to], bytes, states),
            _ => {}
        }
    }
}
