//! What the moving behaviours share: the fields that they write, and the loop that writes them.

use plugsync_workspace_model::{Actor, CallError, DQuat, DVec3, EntityId, FieldId, FieldKind, Problem, StoreHandle};
use plugsync_workspace_model::{Wiring, Writes};

use crate::cast::Cast;
use crate::pilot::{Leeway, Pilot};

/// Where an entity is and how it moves, at one moment.
#[derive(Clone, Copy)]
pub(crate) struct Motion {
    pub(crate) position: DVec3,
    pub(crate) velocity: DVec3,
}

/// The store that a behaviour writes, and the further fields of its type that follow from the motion.
#[derive(Clone, Copy)]
pub(crate) struct Body {
    pub(crate) store: StoreHandle,
    pub(crate) angle: Option<FieldId>,
    pub(crate) rotation: Option<FieldId>,
    pub(crate) acceleration: Option<FieldId>,
    /// How fast its entities veer about the z axis, in radians a second.
    pub(crate) turn_rate: f64,
    /// How a person may steer its first entity, if one may.
    pub(crate) leeway: Option<Leeway>,
}

impl Body {
    pub(crate) fn find(wiring: &Wiring, store: Option<&str>, behaviour: &str) -> Result<Self, Problem> {
        let callee = wiring.store_to_write(store)?;
        callee.schema.require(&FieldKind::Position, behaviour)?;
        Ok(Self {
            store: callee.handle,
            angle: callee.schema.first(&FieldKind::Angle),
            rotation: callee.schema.first(&FieldKind::Rotation),
            acceleration: callee.schema.first(&FieldKind::Acceleration),
            turn_rate: 0.0,
            leeway: None,
        })
    }

    /// Turns an entity about the z axis to face the way that it moves, and states its acceleration, if its type has such fields.
    #[inline]
    fn face(&self, entity: EntityId, velocity: DVec3, writes: &mut Writes) {
        let heading = || libm::atan2(velocity.y, velocity.x);
        if let Some(field) = self.acceleration {
            writes.set(entity, field, DVec3::Z.cross(velocity) * self.turn_rate);
        }
        if let Some(field) = self.angle {
            writes.set(entity, field, heading());
        }
        if let Some(field) = self.rotation {
            let (sine, cosine) = libm::sincos(heading() / 2.0);
            writes.set(entity, field, DQuat::from_xyzw(0.0, 0.0, sine, cosine));
        }
    }

    /// Keeps an entity for each path, and each frame sets its motion for that moment.
    ///
    /// A path takes the seconds since the actor started, so the movement is the same however long calls wait.
    pub(crate) async fn follow(self, mut actor: Actor, paths: Vec<impl FnMut(f64) -> Motion>) -> Result<(), CallError> {
        let (start, mut writes) = (actor.now(), Writes::new());
        actor.frame().await;
        actor.read_all().await?;
        let (mut cast, elapsed_s) = (Cast::of(&actor, self.store), (actor.now() - start).secs());
        let walkers = paths.into_iter().map(|mut path| (cast.enlist(path(elapsed_s).position, &mut writes), path));
        let mut walkers: Vec<_> = walkers.collect();
        cast.dismiss_rest(&mut writes);
        let mut pilot = self.leeway.filter(|_| actor.keys().is_some() && !walkers.is_empty()).map(|leeway| {
            let (entity, mut path) = walkers.remove(0);
            Pilot::new(entity, path(elapsed_s).position, elapsed_s, leeway)
        });
        loop {
            let elapsed_s = (actor.now() - start).secs();
            if let Some(pilot) = &mut pilot {
                let Motion { position, velocity } = pilot.steer(elapsed_s, actor.keys().unwrap_or_default());
                writes.move_to(pilot.entity, position, velocity);
                if velocity != DVec3::ZERO {
                    self.face(pilot.entity, velocity, &mut writes);
                }
            }
            for (entity, path) in &mut walkers {
                let motion = path(elapsed_s);
                writes.move_to(*entity, motion.position, motion.velocity);
                self.face(*entity, motion.velocity, &mut writes);
            }
            actor.write(self.store, &mut writes).await?;
            actor.frame().await;
            actor.read_all().await?;
        }
    }
}
