//! The actors of the scenarios of writes. Each follows a routine, and writes whichever fields the type has.

use std::f64::consts::TAU;

use plugsync_workspace_model::{
    Actor, Assets, Behaviour, CallError, Callee, DQuat, DVec3, EntityId, FieldId, FieldKind,
};
use plugsync_workspace_model::{Prepared, Problem, Random, Value, Wiring, Writes};
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// The speed of a walk along the x axis, in units a second. Angles turn at one radian a second.
pub(crate) const SPEED: f64 = 100.0;
/// When a routine changes phase, in seconds: it stops, or it teleports its entity.
pub(crate) const PHASE_CHANGE_S: f64 = 5.0;
/// When the rest of [`Routine::MoveAfterRest`] begins and ends.
pub(crate) const REST_S: [f64; 2] = [10.0, 30.0];
/// The number of entities in a crowd: enough to fill several datagrams.
const CROWD_SIZE: usize = 100;
/// How long a crowd keeps moving.
pub(crate) const CROWD_S: f64 = 20.0;
/// The distance of the teleport, along the y axis.
pub(crate) const TELEPORT_DISTANCE: f64 = 1000.0;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Routine {
    Walk,
    Stop,
    MoveAfterRest,
    Teleport,
    /// Writes one field in each frame, in turn, and then stops.
    Alternate,
    /// Spawns, moves, sets, teleports and despawns at random, and then stops.
    Churn,
    /// Keeps many entities moving, and then stops.
    Crowd,
    /// Only reads.
    Watch,
}

/// The behaviour of the conformance kit's actors.
#[derive(Debug, Serialize, Deserialize)]
struct ConformanceDrill {
    routine: Routine,
}

#[typetag::serde]
impl Behaviour for ConformanceDrill {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let routine = self.routine;
        let store = match wiring.stores().first() {
            Some(store) if routine == Routine::Watch => store.clone(),
            _ => wiring.store_to_write(None)?.clone(),
        };
        Ok(Prepared::new(move |actor| run_routine(actor, store.clone(), routine)))
    }
}

async fn run_routine(mut actor: Actor, store: Callee, routine: Routine) -> Result<(), CallError> {
    let (start, random) = (actor.now(), actor.seed().random());
    let mut runner = RoutineRunner { store, random, writes: Writes::new(), alive: Vec::new(), phase: 0 };
    for frame in 0.. {
        actor.frame().await;
        actor.read_all().await?;
        runner.act(&actor, routine, (actor.now() - start).secs(), frame);
        actor.write(runner.store.handle, &mut runner.writes).await?;
    }
    Ok(())
}

struct RoutineRunner {
    store: Callee,
    random: Random,
    writes: Writes,
    alive: Vec<EntityId>,
    /// The routine's phase at the last frame: how many of its changes had passed.
    phase: usize,
}

impl RoutineRunner {
    fn act(&mut self, actor: &Actor, routine: Routine, seconds: f64, frame: usize) {
        if routine == Routine::Watch {
            return;
        }
        if frame == 0 {
            let count = if routine == Routine::Crowd { CROWD_SIZE } else { 1 };
            self.alive.extend((0..count).map(|_| actor.spawn(&mut self.writes)));
        }
        let phase_changes_s: &[f64] = match routine {
            Routine::MoveAfterRest => &REST_S,
            Routine::Crowd => &[CROWD_S],
            _ => &[PHASE_CHANGE_S],
        };
        let phase = phase_changes_s.partition_point(|change_s| *change_s <= seconds);
        let is_new_phase = phase != std::mem::replace(&mut self.phase, phase);
        match (routine, phase) {
            (Routine::Churn, 0) => {
                for _ in 0..4 {
                    self.write_at_random(actor, seconds);
                }
            }
            (Routine::Alternate, 0) => self.set(self.alive[0], frame % self.store.schema.fields().len(), seconds),
            (Routine::Crowd, 0) => self.move_crowd(),
            (Routine::Stop | Routine::MoveAfterRest | Routine::Churn | Routine::Alternate | Routine::Crowd, 1) => {
                if is_new_phase {
                    self.halt();
                }
            }
            (Routine::MoveAfterRest, 2) => self.walk(seconds - REST_S[1] + REST_S[0], 0.0),
            (Routine::Teleport, 1) => {
                if is_new_phase {
                    self.writes.teleport(self.alive[0], DVec3::new(SPEED * seconds, TELEPORT_DISTANCE, 0.0));
                }
                self.walk(seconds, TELEPORT_DISTANCE);
            }
            _ => self.walk(seconds, 0.0),
        }
    }

    fn walk(&mut self, seconds: f64, y: f64) {
        for field in 0..self.store.schema.fields().len() {
            self.set(self.alive[0], field, seconds);
        }
        self.writes.move_to(self.alive[0], DVec3::new(SPEED * seconds, y, 0.0), DVec3::X * SPEED);
    }

    fn halt(&mut self) {
        if let Some(velocity) = self.store.schema.velocity() {
            for entity in &self.alive {
                self.writes.set(*entity, velocity, DVec3::ZERO);
            }
        }
    }

    /// Moves each entity unpredictably around its own point on a grid.
    fn move_crowd(&mut self) {
        for (index, entity) in self.alive.iter().enumerate() {
            let home = DVec3::new((index % 10) as f64, (index / 10) as f64, 0.0) * 10.0 + DVec3::new(3.0, 3.0, 0.0);
            let direction = DVec3::new(self.random.random(), self.random.random(), 0.0);
            self.writes.move_to(*entity, home + direction * 4.0, direction * SPEED);
        }
    }

    fn write_at_random(&mut self, actor: &Actor, seconds: f64) {
        let mut point = || DVec3::new(self.random.random(), self.random.random(), 0.0) * SPEED;
        let (position, velocity, chosen) = (point(), point(), self.random.random_range(0..self.alive.len()));
        let (entity, field) = (self.alive[chosen], self.random.random_range(0..self.store.schema.fields().len()));
        match self.random.random_range(0..20) {
            0 | 1 if self.alive.len() < 6 => self.alive.push(actor.spawn(&mut self.writes)),
            2 if self.alive.len() > 1 => self.writes.despawn(self.alive.swap_remove(chosen)),
            3 => self.writes.teleport(entity, position),
            4..10 => self.writes.move_to(entity, position, velocity),
            _ => self.set(entity, field, seconds),
        }
    }

    /// Sets a field to the value that it has `seconds` into a walk.
    fn set(&mut self, entity: EntityId, field: usize, seconds: f64) {
        let (sine, cosine) = libm::sincos(seconds / 2.0);
        let sign = if seconds % 0.7 < 0.35 { 1.0 } else { -1.0 };
        let value: Value = match self.store.schema.fields()[field].kind {
            FieldKind::Position => (DVec3::X * SPEED * seconds).into(),
            FieldKind::Velocity => (DVec3::X * SPEED).into(),
            FieldKind::Angle => libm::remainder(seconds, TAU).into(),
            FieldKind::Rotation => (DQuat::from_xyzw(0.0, 0.0, sine, cosine) * sign).into(),
            FieldKind::Scalar => seconds.into(),
            FieldKind::Int => ((seconds * 1e3) as i64).into(),
            // Now and then the text is too long for a datagram.
            FieldKind::Text => format!("{seconds:.3}").repeat(if seconds % 3.0 < 0.1 { 300 } else { 1 }).into(),
            _ => return,
        };
        self.writes.set(entity, FieldId(field), value);
    }
}
