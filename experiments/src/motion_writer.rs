//! The loop that the moving behaviours share, which writes each entity's motion to a store.

use plugsync_workspace_model::{Actor, CallError, DQuat, DVec3, EntityId, FieldId, FieldKind, Problem, StoreHandle};
use plugsync_workspace_model::{Wiring, Writes};

use crate::entity_pool::EntityPool;
use crate::keyboard_control::{KeyboardControl, SteeringLimits};
use crate::motion::Motion;

/// The store that a behaviour writes, and the optional fields of its type that are derived from the motion.
#[derive(Clone, Copy)]
pub(crate) struct MotionWriter {
    pub(crate) store: StoreHandle,
    pub(crate) angle: Option<FieldId>,
    pub(crate) rotation: Option<FieldId>,
    pub(crate) acceleration: Option<FieldId>,
    /// How fast the entities turn about the z axis, in radians a second.
    pub(crate) turn_rate: f64,
    /// Set if a human player may steer the first entity.
    pub(crate) steering_limits: Option<SteeringLimits>,
}

impl MotionWriter {
    pub(crate) fn find(wiring: &Wiring, store: Option<&str>, behaviour: &str) -> Result<Self, Problem> {
        let callee = wiring.store_to_write(store)?;
        callee.schema.require(&FieldKind::Position, behaviour)?;
        Ok(Self {
            store: callee.handle,
            angle: callee.schema.first(&FieldKind::Angle),
            rotation: callee.schema.first(&FieldKind::Rotation),
            acceleration: callee.schema.first(&FieldKind::Acceleration),
            turn_rate: 0.0,
            steering_limits: None,
        })
    }

    /// Turns an entity about the z axis to face its velocity, and sets its acceleration. Fields that the type lacks are
    /// skipped.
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

    /// Runs the actor: it keeps one entity for each path, and writes their motions in every frame.
    ///
    /// A path is a function of the seconds since the actor started, so the movement does not depend on how long calls
    /// wait.
    pub(crate) async fn follow(self, mut actor: Actor, paths: Vec<impl FnMut(f64) -> Motion>) -> Result<(), CallError> {
        let start = actor.now();
        let mut writes = Writes::new();
        actor.frame().await;
        actor.read_all().await?;
        let mut pool = EntityPool::of(&actor, self.store);
        let elapsed_s = (actor.now() - start).secs();
        let walkers =
            paths.into_iter().map(|mut path| (pool.take_or_spawn(path(elapsed_s).position, &mut writes), path));
        let mut walkers: Vec<_> = walkers.collect();
        pool.despawn_unused(&mut writes);
        let mut control =
            self.steering_limits.filter(|_| actor.keys().is_some() && !walkers.is_empty()).map(|steering_limits| {
                let (entity, mut path) = walkers.remove(0);
                KeyboardControl::new(entity, path(elapsed_s).position, elapsed_s, steering_limits)
            });
        loop {
            let elapsed_s = (actor.now() - start).secs();
            if let Some(control) = &mut control {
                let Motion { position, velocity } = control.steer(elapsed_s, actor.keys().unwrap_or_default());
                writes.move_to(control.entity, position, velocity);
                if velocity != DVec3::ZERO {
                    self.face(control.entity, velocity, &mut writes);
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
