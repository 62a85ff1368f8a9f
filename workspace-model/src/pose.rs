//! Where an entity is, how it moves and which way it faces, and the change from a parent's frame to the world's.

use std::slice;

use glam::{DQuat, DVec3, DVec4};

use crate::{Entity, Schema, Value, View};

/// An entity's position, velocity and orientation, in the world or in the frame of its parent.
///
/// A type has at most one [orientation](Schema::orientation), so at most one of `angle` and `rotation` is in use.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Pose {
    /// The position.
    pub position: DVec3,
    /// The velocity. Zero if the type has none.
    pub velocity: DVec3,
    /// The turn about the z axis, in radians, if the type's orientation is an `Angle`. Otherwise 0.
    pub angle: f64,
    /// The rotation, if the type's orientation is a `Rotation`. Otherwise the identity.
    pub rotation: DQuat,
}

impl Pose {
    /// The world pose of a child whose pose in this frame is `local`.
    ///
    /// No field holds a parent's rate of turn, so the velocity leaves out the part that comes from the turning.
    #[must_use]
    pub fn to_world(&self, local: &Self) -> Self {
        let turn = self.turn();
        Self {
            position: self.position + turn * local.position,
            velocity: self.velocity + turn * local.velocity,
            angle: self.angle + local.angle,
            rotation: self.unit_rotation() * local.rotation,
        }
    }

    /// The pose in this frame of an entity whose world pose is `world`. This is the inverse of
    /// [`to_world`](Self::to_world).
    #[must_use]
    pub fn to_local(&self, world: &Self) -> Self {
        let back = self.turn().conjugate();
        Self {
            position: back * (world.position - self.position),
            velocity: back * (world.velocity - self.velocity),
            angle: world.angle - self.angle,
            rotation: self.unit_rotation().conjugate() * world.rotation,
        }
    }

    /// The orientation as a unit quaternion, whichever kind of field holds it.
    pub fn turn(&self) -> DQuat {
        if self.angle == 0.0 {
            return self.unit_rotation();
        }
        let (sine, cosine) = libm::sincos(self.angle / 2.0);
        self.unit_rotation() * DQuat::from_xyzw(0.0, 0.0, sine, cosine)
    }

    /// A peer can write a quaternion of any length, which would scale the children's positions.
    pub(crate) fn unit_rotation(&self) -> DQuat {
        DVec4::from(self.rotation).try_normalize().map_or(DQuat::IDENTITY, DQuat::from_vec4)
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.position.is_finite() && self.velocity.is_finite() && self.angle.is_finite() && self.rotation.is_finite()
    }

    /// The value for the orientation field of a type. `None` if the type has no orientation.
    pub(crate) fn orientation_value(&self, schema: &Schema) -> Option<Value> {
        Some(match Value::initial(&schema.fields()[schema.orientation()?.0].kind) {
            Value::Rotation(_) => self.rotation.into(),
            _ => self.angle.into(),
        })
    }
}

impl Entity<'_> {
    /// The entity's position, velocity and orientation: in the world if it comes from an actor's read, and in its
    /// parent's frame if it comes from the rules' [`World`](crate::World).
    pub fn pose(self) -> Pose {
        let pose = Pose { position: self.position(), velocity: self.velocity(), ..Pose::default() };
        match self.view.schema().orientation().map(|field| self.get(field)) {
            Some(Value::Number(angle)) => Pose { angle, ..pose },
            Some(Value::Rotation(rotation)) => Pose { rotation, ..pose },
            _ => pose,
        }
    }
}

impl View {
    /// Overwrites the position, the velocity and the orientation in a row, as far as the type has them.
    #[doc(hidden)]
    pub fn set_pose(&mut self, row: usize, pose: &Pose) {
        let schema = self.schema();
        let values = [
            schema.position().zip(Some(pose.position.into())),
            schema.velocity().zip(Some(pose.velocity.into())),
            schema.orientation().zip(pose.orientation_value(schema)),
        ];
        self.adjust(row, slice::from_ref(&values), |values, entity| {
            for (field, value) in values.iter().flatten() {
                entity.set(*field, value);
            }
        });
    }
}
