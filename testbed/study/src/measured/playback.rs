//! Reports a run's logs to a probe, as the nodes of a trial would have reported their writes and reads.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use plugsync_metrics::Stays;
use plugsync_recordings::Sample;
use plugsync_refinery::{PartKind, Plan};
use plugsync_runtime::{Caller, Observation, Probe, Source, WireTraffic};
use plugsync_workspace_model::{DQuat, DVec3, EntityId, FieldKind, Master, NodeId, Schema, Store, Time, Value};
use plugsync_workspace_model::{WorkspaceId, Write};

use super::logs::{GameLogs, LinkRates};
use super::true_movement::TrueMovement;
use super::view_log::ViewLog;

const SERVER: WorkspaceId = WorkspaceId { index: 0, instance: 0 };
const CLIENTS: u16 = 1;
/// A true sample that is at most this much later than a frame was rounded from the same instant, and comes first.
const SAME_INSTANT: Time = Time::from_nanos(1000);
/// A view may show a teleport this much later than it happened, or this much sooner.
const MAX_TELEPORT_LAG: Time = Time::from_secs(3.0);
const MAX_TELEPORT_LEAD: Time = Time::from_secs(1.0);

fn client(index: usize) -> WorkspaceId {
    WorkspaceId { index: CLIENTS, instance: index as u32 }
}

impl GameLogs {
    pub(crate) fn stays(&self) -> Stays {
        let clients = self.views.iter().enumerate().map(|(index, view)| (client(index), Time::ZERO..view.end));
        clients.chain([(SERVER, Time::ZERO..self.end)]).collect()
    }

    /// `plan` must be that of the study's own architecture.
    pub(crate) fn play(&self, plan: &Plan, probe: &mut dyn Probe) {
        let viewer = plan.parts().iter().find(|(_, part)| {
            matches!(part.kind, PartKind::Actor { .. }) && part.component.workspace == usize::from(CLIENTS)
        });
        let Some(((&actor, _), sync)) = viewer.zip(plan.architecture().syncs.first()) else { return };
        let (entities, schema) = (Entities::of(self), &sync.terms.schema);
        let mut screens = Vec::from_iter(self.views.iter().map(|view| Screen::new(view, schema)));
        let frames =
            self.views.iter().enumerate().flat_map(|(view, log)| {
                log.frames.iter().enumerate().map(move |(frame, (time, _))| (*time, view, frame))
            });
        let mut frames = Vec::from_iter(frames);
        frames.sort_unstable();

        let changes = entities.changes();
        let mut changes = changes.chunk_by(|one, next| one.0 == next.0).peekable();
        for (now, index, frame) in frames {
            while let Some(simultaneous) = changes.next_if(|it| it[0].0 <= now + SAME_INSTANT) {
                entities.commit(simultaneous, simultaneous[0].0.min(now), schema, probe);
            }
            let screen = &mut screens[index];
            screen.draw(frame, &entities);
            let read = Observation::Read {
                caller: Caller { actor, store: 0 },
                waited: false,
                view: screen.store.view(),
                source: Source { copy: None, heard: now },
                period: screen.view.refresh_after(frame),
            };
            probe.observe(now, NodeId::new(client(index), 0), 0, read);
        }
        for (index, view) in self.views.iter().enumerate() {
            let total = |rate: f64| (rate * (view.end - probe.warm_up()).secs()).round() as u64;
            if let Some(LinkRates { bytes, packets, dropped }) = view.link {
                let traffic =
                    WireTraffic { bytes: total(bytes), packets: total(packets), dropped: total(dropped), delayed: 0 };
                probe.carried(view.end, client(index), traffic);
            }
        }
    }
}

/// The true entities, one for each life.
struct Entities<'l> {
    truth: &'l TrueMovement,
    ids: Vec<EntityId>,
    /// For each life, the time and the length of each teleport.
    teleports: Vec<Vec<(Time, f64)>>,
}

/// A time, the index of a life, and one of its samples, or `None` for its end.
type TrueChange = (Time, usize, Option<usize>);

impl<'l> Entities<'l> {
    fn of(logs: &'l GameLogs) -> Self {
        let truth = &logs.truth;
        // A reader's metrics leave out the entities that its own workspace has spawned.
        let owners =
            BTreeMap::from_iter((0..logs.views.len()).filter_map(|it| Some((logs.views[it].own_track?, client(it)))));
        let ids = truth.lives.iter().zip(0..).map(|(life, counter)| EntityId {
            spawner: NodeId::new(owners.get(&life.track).copied().unwrap_or(SERVER), 0),
            counter,
        });
        let teleports = truth.lives.iter().map(|life| {
            let arrivals = life.samples.clone().filter(|sample| truth.is_teleport(life, *sample));
            arrivals.map(|sample| (truth.time(life, sample), truth.move_to(life, sample).length())).collect()
        });
        Self { truth, ids: ids.collect(), teleports: teleports.collect() }
    }

    fn changes(&self) -> Vec<TrueChange> {
        let mut changes = Vec::new();
        for (index, life) in self.truth.lives.iter().enumerate() {
            changes
                .extend(life.samples.clone().map(|sample| (self.truth.game_time(life, sample), index, Some(sample))));
            // The entity is gone in the first tick that lacks it.
            changes.push((life.span.end + self.truth.step, index, None));
        }
        changes.sort_unstable();
        changes
    }

    fn commit(&self, changes: &[TrueChange], now: Time, schema: &Schema, probe: &mut dyn Probe) {
        let (server, mut writes) = (NodeId::new(SERVER, 0), Vec::new());
        for &(time, index, sample) in changes {
            let (id, life) = (self.ids[index], &self.truth.lives[index]);
            match sample {
                None => writes.push(Write::Despawn(id)),
                Some(sample) => {
                    let (pose, mut velocity) = (self.truth.track(life).sample(sample), DVec3::ZERO);
                    if sample == life.samples.start {
                        writes.push(Write::Spawn(id));
                        probe.observe(
                            now,
                            server,
                            0,
                            Observation::Labelled { entity: id, label: self.truth.track(life).id() },
                        );
                        // Until an entity's second write, its true step is that of its written velocity.
                        if !self.truth.is_teleport(life, sample + 1) {
                            velocity = self.truth.move_to(life, sample + 1)
                                / (self.truth.game_time(life, sample + 1) - time).secs();
                        }
                    }
                    write_pose(id, (pose, velocity), self.truth.is_teleport(life, sample), schema, &mut writes);
                }
            }
            probe.observe(now, server, 0, Observation::Committed { writes: &writes, stamp: time });
            writes.clear();
        }
    }
}

fn write_pose(
    id: EntityId,
    (pose, velocity): (Sample, DVec3),
    is_teleport: bool,
    schema: &Schema,
    writes: &mut Vec<Write>,
) {
    writes.extend(is_teleport.then(|| Write::Teleport(id, pose.position.into())));
    writes.push(Write::Move(id, pose.position.into(), velocity));
    let angle = schema.first(&FieldKind::Angle).zip(pose.angle.map(Value::Number));
    let rotation =
        schema.first(&FieldKind::Rotation).zip(pose.rotation.map(|it| Value::Rotation(DQuat::from_array(it))));
    writes.extend(angle.into_iter().chain(rotation).map(|(field, value)| Write::Set(id, field, value)));
}

/// What one client shows.
struct Screen<'l> {
    view: &'l ViewLog,
    store: Store,
    /// The true teleports that this client has shown, each as a life and its time.
    shown_teleports: BTreeSet<(usize, Time)>,
}

impl<'l> Screen<'l> {
    fn new(view: &'l ViewLog, schema: &Arc<Schema>) -> Self {
        Self { view, store: Store::new(Arc::clone(schema)), shown_teleports: BTreeSet::new() }
    }

    fn draw(&mut self, frame: usize, entities: &Entities<'_>) {
        let (view, server) = (self.view, NodeId::new(SERVER, 0));
        let ((now, rows), mut writes, mut drawn) = (view.frames[frame].clone(), Vec::new(), Vec::new());
        for &(track, sample) in &view.rows[rows] {
            let pose = view.log.movement.tracks[track as usize].sample(sample as usize);
            let life = view.true_tracks[track as usize].and_then(|track| entities.truth.life_at(track, now));
            let unknown = EntityId { spawner: server, counter: entities.ids.len() as u64 + u64::from(track) };
            let id = life.map_or(unknown, |life| entities.ids[life]);
            let last = self.store.row(id).map(|row| self.store.view().entity(row).position());
            writes.extend(last.is_none().then_some(Write::Spawn(id)));
            let step = last.map_or(0.0, |last| last.distance(pose.position.into()));
            let is_teleport = life.is_some_and(|life| self.shows_teleport(life, &entities.teleports[life], now, step));
            write_pose(id, (pose, DVec3::ZERO), is_teleport, self.store.view().schema(), &mut writes);
            drawn.push(id);
        }
        self.store.apply(&writes, Master::first(server), now);
        if self.store.view().len() > drawn.len() {
            drawn.sort_unstable();
            for id in
                Vec::from_iter(self.store.view().ids().iter().copied().filter(|id| drawn.binary_search(id).is_err()))
            {
                self.store.remove(id);
            }
        }
    }

    /// A log does not mark teleports. So each true one excuses one step near it in time, of at least half its length.
    fn shows_teleport(&mut self, life: usize, teleports: &[(Time, f64)], now: Time, step: f64) -> bool {
        let recent = &teleports[teleports.partition_point(|(at, _)| *at < now - MAX_TELEPORT_LAG)..];
        let mut near = recent.iter().take_while(|(at, _)| *at <= now + MAX_TELEPORT_LEAD);
        near.any(|(at, length)| step >= length / 2.0 && self.shown_teleports.insert((life, *at)))
    }
}
