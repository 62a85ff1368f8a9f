//! What the kit's actors do. They write whichever fields the type has.

use std::f64::consts::TAU;

use plugsync_workspace_model::{
    Actor, Assets, Behaviour, CallError, Callee, DQuat, DVec3, EntityId, FieldId, FieldKind,
};
use plugsync_workspace_model::{Prepared, Problem, Random, Value, Wiring, Writes};
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// Along the x axis, in units a second. Angles turn at one radian a second.
pub(crate) const SPEED: f64 = 100.0;
/// When a routine that ends does so, and when the teleport is.
pub(crate) const MOMENT_S: f64 = 5.0;
pub(crate) const REST_S: [f64; 2] = [10.0, 30.0];
/// A crowd is this many entities, which take several datagrams, and it moves for this long.
const CROWD: usize = 100;
pub(crate) const CROWD_S: f64 = 20.0;
/// How far the teleport goes, along the y axis.
pub(crate) const LEAP: f64 = 1000.0;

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
        Ok(Prepared::new(move |actor| perform(actor, store.clone(), routine)))
    }
}

async fn perform(mut actor: Actor, store: Callee, routine: Routine) -> Result<(), CallError> {
    let (start, random) = (actor.now(), actor.seed().random());
    let mut performer = Performer { store, random, writes: Writes::new(), alive: Vec::new(), phase: 0 };
    for frame in 0.. {
        actor.frame().await;
        actor.read_all().await?;
        performer.act(&actor, routine, (actor.now() - start).secs(), frame);
        actor.write(performer.store.handle, &mut performer.writes).await?;
    }
    Ok(())
}

struct Performer {
    store: Callee,
    random: Random,
    writes: Writes,
    alive: Vec<EntityId>,
    /// How many of the routine's moments had passed at the last frame.
    phase: usize,
}

impl Performer {
    fn act(&mut self, actor: &Actor, routine: Routine, seconds: f64, frame: usize) {
        if routine == Routine::Watch {
            return;
        }
        if frame == 0 {
            let count = if routine == Routine::Crowd { CROWD } else { 1 };
            self.alive.extend((0..count).map(|_| actor.spawn(&mut self.writes)));
        }
        let moments: &[f64] = match routine {
            Routine::MoveAfterRest => &REST_S,
            Routine::Crowd => &[CROWD_S],
            _ => &[MOMENT_S],
        };
        let phase = moments.partition_point(|moment| *moment <= seconds);
        let is_new_phase = phase != std::mem::replace(&mut self.phase, phase);
        match (routine, phase) {
            (Routine::Churn, 0) => (0..4).for_each(|_| self.meddle(actor, seconds)),
            (Routine::Alternate, 0) => self.set(self.alive[0], frame % self.store.schema.fields().len(), seconds),
            (Routine::Crowd, 0) => self.jostle(),
            (Routine::Stop | Routine::MoveAfterRest | Routine::Churn | Routine::Alternate | Routine::Crowd, 1) => {
                if is_new_phase {
                    self.halt();
                }
            }
            (Routine::MoveAfterRest, 2) => self.walk(seconds - REST_S[1] + REST_S[0], 0.0),
            (Routine::Teleport, 1) => {
                if is_new_phase {
                    self.writes.teleport(self.alive[0], DVec3::new(SPEED * seconds, LEAP, 0.0));
                }
                self.walk(seconds, LEAP);
            }
            _ => self.walk(seconds, 0.0),
        }
    }

    fn walk(&mut self, seconds: f64, y: f64) {
        (0..self.store.schema.fields().len()).for_each(|field| self.set(self.alive[0], field, seconds));
        self.writes.move_to(self.alive[0], DVec3::new(SPEED * seconds, y, 0.0), DVec3::X * SPEED);
    }

    fn halt(&mut self) {
        if let Some(velocity) = self.store.schema.velocity() {
            self.alive.iter().for_each(|entity| self.writes.set(*entity, velocity, DVec3::ZERO));
        }
    }

    /// Moves each entity about a place of its own, in a way that cannot be predicted.
    fn jostle(&mut self) {
        for (place, entity) in self.alive.iter().enumerate() {
            let home = DVec3::new((place % 10) as f64, (place / 10) as f64, 0.0) * 10.0 + DVec3::new(3.0, 3.0, 0.0);
            let way = DVec3::new(self.random.random(), self.random.random(), 0.0);
            self.writes.move_to(*entity, home + way * 4.0, way * SPEED);
        }
    }

    fn meddle(&mut self, actor: &Actor, seconds: f64) {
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

    /// Gives a field the value that it has at that time of a walk.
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
            // Now and then it is too long for a datagram.
            FieldKind::Text => format!("{seconds:.3}").repeat(if seconds % 3.0 < 0.1 { 300 } else { 1 }).into(),
            _ => return,
        };
        self.writes.set(entity, FieldId(field), value);
    }
}
