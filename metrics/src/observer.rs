//! The probe: it keeps the truth, and turns what nodes report into sights for the metrics.

mod horizon;
mod ledger;
mod operations;
mod periods;
mod recovery;
mod umpire;

use std::collections::BTreeMap;
use std::ops::Range;

use plugsync_refinery::{PartKind, Plan};
use plugsync_runtime::{Caller, Observation, Probe, Remark, first_state};
use plugsync_workspace_model::architecture::Masters;
use plugsync_workspace_model::loops::{MASK_LEN, mask, places, widened};
use plugsync_workspace_model::{Master, NodeId, PlugIn, Store, Time, View, WorkspaceId};
use serde::{Deserialize, Serialize};

use crate::figures::Figures;
use crate::reader::Reader;
use crate::{Metric, Sight, Warp, Witness};
use horizon::Horizon;
use ledger::{Ledger, Meters};
pub use periods::Period;
use recovery::recover;
use umpire::Umpire;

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
pub struct Measures {
    /// For each sync connector, over all its readers.
    pub connectors: Vec<Vec<Option<f64>>>,
    /// For each reader.
    pub readers: Vec<(ReaderId, Vec<Option<f64>>)>,
}

/// Measures one trial.
pub struct Observer<'a> {
    stays: Stays,
    warmup: Time,
    warp_threshold: f64,
    witness: Option<&'a mut dyn Witness>,
    connectors: Vec<Connector<'a>>,
    seats: Vec<Seat>,
    figures: Figures,
    /// By an actor's part and then its store: the seat of its first instance, and how many instances follow.
    first_seats: Vec<Vec<(usize, u32)>>,
}

struct Connector<'a> {
    /// The entities as their masters have them or, under rules, as the authority's turns leave them.
    truth: Store,
    meters: Meters<'a>,
    /// The authority's workspace.
    servers: u16,
    masters: Masters,
    /// The work of all its instances.
    server: Ledger,
    /// The traffic and the work of each other workspace.
    replicas: BTreeMap<WorkspaceId, Ledger>,
    umpire: Option<Umpire>,
    horizon: Option<Horizon>,
}

struct Seat {
    id: ReaderId,
    workspace: WorkspaceId,
    reader: Reader,
    /// When its read was put off, if one waits.
    stalled: Option<Time>,
    ledger: Ledger,
}

impl<'a> Observer<'a> {
    /// An observer of some workspace instances, under a plan and those that follow it.
    pub fn new(plan: &Plan, stays: Stays, setup: &'a Setup, witness: Option<&'a mut dyn Witness>) -> Self {
        let connectors = plan.architecture().syncs.iter().enumerate().map(|(place, sync)| {
            let (servers, masters) = (sync.authority.workspace as u16, sync.terms.masters);
            let meters = Meters::new(&setup.metrics, &sync.terms.schema);
            let followers: Vec<_> =
                sync.stores.iter().filter(|id| **id != sync.authority).map(|id| id.workspace).collect();
            let replicas = stays.keys().copied().filter(|id| followers.contains(&id.index.into()));
            let replicas = replicas.map(|id| (id, meters.ledger())).collect();
            let (server, truth) = (meters.ledger(), first_state(plan, place));
            let umpire = Umpire::of(truth.view(), sync.terms.instances.clone());
            let horizon = sync.terms.sending.interest.as_deref().map(Horizon::new);
            Connector { truth, meters, servers, masters, server, replicas, umpire, horizon }
        });
        // Times are whole nanoseconds, so a step of exactly the threshold can come out a hair above it.
        let warp_threshold = setup.warp_threshold * (1.0 + 1e-6) + 1e-9;
        let connectors = connectors.collect();
        let mut observer = Self {
            stays,
            warmup: setup.warmup,
            warp_threshold,
            witness,
            connectors,
            seats: Vec::new(),
            figures: Figures::default(),
            first_seats: Vec::new(),
        };
        observer.seat_readers(plan);
        observer
    }

    fn seat_readers(&mut self, plan: &Plan) {
        for (id, part) in plan.parts() {
            let PartKind::Actor { calls } = &part.kind else { continue };
            let actor = &plan.architecture().component(part.component).name;
            let count = self.stays.keys().filter(|id| usize::from(id.index) == part.component.workspace).count() as u32;
            self.first_seats.resize(id.0 as usize + 1, Vec::new());
            for call in calls {
                let sync = plan.parts()[&plan.store_behind(*call)].kind.sync();
                self.first_seats[id.0 as usize].push((self.seats.len(), sync.map_or(0, |_| count)));
                let Some(connector) = sync else { continue };
                self.seats.extend((0..count).map(|instance| part.role.node(instance).workspace()).map(|workspace| {
                    Seat {
                        id: ReaderId { name: format!("{}.{actor}", plan.workspace_name(workspace)), connector },
                        workspace,
                        reader: Reader::new(workspace),
                        stalled: None,
                        ledger: self.connectors[connector].meters.ledger(),
                    }
                }));
            }
        }
    }

    /// The entities of each sync connector as they truly are now.
    pub fn truths(&self) -> impl Iterator<Item = &Store> {
        self.connectors.iter().map(|connector| &connector.truth)
    }

    /// The numbers of a trial that has ended.
    pub fn finish(mut self) -> Measures {
        let seconds = |id| self.stays.get(&id).map_or(0.0, |it| (it.end - it.start.max(self.warmup)).secs().max(0.0));
        let end = self.stays.values().map(|stay| stay.end).max().unwrap_or_default();
        for Connector { server, replicas, .. } in &mut self.connectors {
            server.exposure.authority_seconds = (end - self.warmup).secs().max(0.0);
            replicas.iter_mut().for_each(|(id, ledger)| ledger.exposure.replica_seconds = seconds(*id));
        }
        for seat in &mut self.seats {
            let Some(Range { end, .. }) = self.stays.get(&seat.workspace) else { continue };
            seat.end_stall(*end, self.warmup, &self.connectors[seat.id.connector].meters);
            seat.expose(*end, self.warmup);
        }

        let connectors = self.connectors.iter().enumerate().map(|(place, connector)| {
            let readers = self.seats.iter().filter(|seat| seat.id.connector == place).map(|seat| &seat.ledger);
            connector.meters.pool(readers.chain(connector.replicas.values()).chain([&connector.server]))
        });
        let connectors = connectors.collect();
        let readers = self.seats.into_iter().map(|seat| {
            let Connector { meters, replicas, servers, server, .. } = &self.connectors[seat.id.connector];
            let node = if seat.workspace.index == *servers { Some(server) } else { replicas.get(&seat.workspace) };
            (seat.id, meters.pool([&seat.ledger].into_iter().chain(node)))
        });
        Measures { connectors, readers: readers.collect() }
    }

    #[inline]
    fn seat(&self, node: NodeId, caller: Caller) -> Option<usize> {
        let (first, count) = *self.first_seats.get(caller.actor.0 as usize)?.get(caller.store)?;
        (node.workspace().instance < count).then(|| first + node.workspace().instance as usize)
    }

    #[inline]
    fn read(&mut self, now: Time, seat: usize, waited: bool, view: &View) {
        let (seat, warmup, warp_threshold) = (&mut self.seats[seat], self.warmup, self.warp_threshold);
        let Connector { truth, meters, horizon, servers, .. } = &mut self.connectors[seat.id.connector];
        let horizon = horizon.as_mut().filter(|_| seat.workspace.index != *servers);
        let in_sight = horizon.map(|horizon| horizon.in_sight(seat.workspace, truth));
        if seat.stalled.is_some() {
            seat.end_stall(now, warmup, meters);
        }
        if in_sight.is_none() && seat.reader.has_nothing_to_see(view, truth) {
            return seat.reader.last_frame = Some(now);
        }
        seat.expose(now, warmup);
        seat.reader.waits = waited;
        let frame = seat.reader.frame(now, (view, truth, in_sight), warp_threshold, &mut self.figures);
        if now >= warmup && frame.ids.len() + frame.missing > 0 {
            meters.show(&Sight::Frame(&frame), &mut seat.ledger);
            if let Some(witness) = &mut self.witness {
                witness.frame(&seat.id, &frame);
            }
        }
        if seat.reader.waits {
            for (entity, to, distance) in seat.reader.travels(view, &self.figures) {
                if now >= warmup && distance > warp_threshold {
                    meters.show(&Sight::Warp(distance), &mut seat.ledger);
                    self.witness.iter_mut().for_each(|witness| witness.warp(&seat.id, Warp { now, entity, to }));
                }
            }
        }
    }

    #[inline]
    fn shifted(&mut self, now: Time, seat: usize, before: &View, after: &View) {
        let (Seat { id, reader, ledger, .. }, threshold) = (&mut self.seats[seat], self.warp_threshold);
        if reader.waits || reader.last_frame.is_none() {
            return;
        }
        let Connector { truth, meters, .. } = &self.connectors[id.connector];
        let limit = threshold * threshold;
        let blocks = before.positions().chunks(MASK_LEN).zip(after.positions().chunks(MASK_LEN));
        for (block, (from, to)) in blocks.enumerate() {
            let far =
                widened!(from.len(), mask(from.iter().zip(to).map(|(from, to)| from.distance_squared(*to) > limit)));
            for place in places(far) {
                let row = block * MASK_LEN + place;
                if before.teleports()[row] == after.teleports()[row] && reader.counts(after.ids()[row], truth) {
                    meters.show(&Sight::Warp(from[place].distance(to[place])), ledger);
                    let warp = Warp { now, entity: after.ids()[row], to: to[place] };
                    self.witness.iter_mut().for_each(|witness| witness.warp(id, warp));
                }
            }
        }
    }
}

impl Seat {
    /// Counts the time for which the last frame has been on show.
    #[inline]
    fn expose(&mut self, now: Time, warmup: Time) {
        if let Some(since) = self.reader.last_frame.filter(|_| now > warmup) {
            let (exposure, seconds) = (&mut self.ledger.exposure, (now - since.max(warmup)).secs());
            exposure.entity_seconds += self.reader.watching() as f64 * seconds;
            exposure.reader_seconds += if self.reader.is_interested() { seconds } else { 0.0 };
        }
    }

    #[inline(never)]
    fn end_stall(&mut self, now: Time, warmup: Time, meters: &Meters<'_>) {
        if let Some(since) = self.stalled.take().filter(|_| now > warmup && self.reader.is_interested()) {
            meters.show(&Sight::Stall(now - since.max(warmup)), &mut self.ledger);
        }
    }
}

impl Probe for Observer<'_> {
    fn wants_shifts(&self, now: Time) -> bool {
        now >= self.warmup
    }

    fn observe(&mut self, now: Time, node: NodeId, connector: usize, observation: Observation<'_>) {
        match observation {
            Observation::Committed(writes) => self.connectors[connector].truth.apply(writes, Master::first(node), now),
            Observation::Departed { owner, heard } => self.connectors[connector].truth.remove_unless_in(heard, owner),
            Observation::Remark(Remark::Recovered { store, orphans, dead }) => {
                recover(&mut self.connectors[connector].truth, store, orphans, dead, now);
            }
            Observation::Began { store, is_resumed: true } => {
                let Connector { truth, meters, server, umpire, .. } = &mut self.connectors[connector];
                if now >= self.warmup {
                    recovery::compare(truth, store, |sight| meters.show(&sight, server));
                }
                (*truth, *umpire) = (store.clone(), umpire.take().and_then(|it| it.afresh(store.view())));
            }
            Observation::Amended(store) => self.connectors[connector].truth.amend(store.view().schema()),
            Observation::Read { caller, waited, view } => {
                self.seat(node, caller).into_iter().for_each(|seat| self.read(now, seat, waited, view));
            }
            Observation::Waiting(caller) => {
                self.seat(node, caller).into_iter().for_each(|seat| _ = self.seats[seat].stalled.get_or_insert(now));
            }
            Observation::Decided { .. }
            | Observation::Evaluated { .. }
            | Observation::Shown { .. }
            | Observation::Submitted(_)
            | Observation::Settled { .. }
            | Observation::Swapped { .. } => self.observe_rules(now, node, connector, observation),
            _ if now < self.warmup => {}
            Observation::Shifted { callers, before, after } => {
                for caller in callers {
                    self.seat(node, *caller).into_iter().for_each(|seat| self.shifted(now, seat, before, after));
                }
            }
            Observation::Saving { writes } => {
                let Connector { meters, server, .. } = &mut self.connectors[connector];
                meters.show(&Sight::Saving(writes), server);
            }
            Observation::Remark(remark) => {
                let Connector { meters, server, .. } = &mut self.connectors[connector];
                match remark {
                    Remark::Searched(work) => meters.show(&Sight::Search(work), server),
                    Remark::HandedOver(count) => meters.show(&Sight::HandOvers(count), server),
                    _ => {}
                }
            }
            Observation::Wrote { caller, started } => {
                let Some(seat) = self.seat(node, caller) else { return };
                self.connectors[connector].meters.show(&Sight::Feedback(now - started), &mut self.seats[seat].ledger);
            }
            Observation::Sent { to, bytes, states } => {
                let Connector { meters, replicas, server, .. } = &mut self.connectors[connector];
                for end in [node, to] {
                    match replicas.get_mut(&end.workspace()) {
                        Some(ledger) => meters.show(&Sight::Traffic { bytes, states }, ledger),
                        None => meters.show(&Sight::ServerTraffic(bytes), server),
                    }
                }
            }
            _ => {}
        }
    }
}
