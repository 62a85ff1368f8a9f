use std::f64::consts::TAU;

use plugsync_workspace_model::{DQuat, DVec3, EntityMut, FieldId, FieldKind, Schema, Value};

/// How the values of a continuous field differ from each other.
///
/// Every difference is a vector, so one predictor serves positions, angles and rotations alike.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ValueSpace {
    Euclidean,
    /// Angles and rotations, which go the short way round.
    Angular,
}

impl ValueSpace {
    /// `None` for a discrete kind, which is never blended.
    pub(crate) fn of(kind: &FieldKind) -> Option<Self> {
        match kind {
            FieldKind::Position | FieldKind::Velocity | FieldKind::Acceleration | FieldKind::Scalar => {
                Some(Self::Euclidean)
            }
            FieldKind::Angle | FieldKind::Rotation => Some(Self::Angular),
            _ => None,
        }
    }

    /// The step that leads from one value to another. For rotations it is an axis whose length is the angle.
    pub(crate) fn step(self, from: &Value, to: &Value) -> DVec3 {
        match (from, to) {
            (Value::Vector(from), Value::Vector(to)) => to - from,
            (Value::Number(from), Value::Number(to)) if self == Self::Angular => {
                DVec3::Z * libm::remainder(to - from, TAU)
            }
            (Value::Number(from), Value::Number(to)) => DVec3::Z * (to - from),
            (Value::Rotation(from), Value::Rotation(to)) if from != to => {
                let turn = *to * from.conjugate();
                let turn = if turn.w < 0.0 { -turn } else { turn };
                turn.xyz().normalize_or_zero() * 2.0 * libm::atan2(turn.xyz().length(), turn.w)
            }
            _ => DVec3::ZERO,
        }
    }

    /// The value that a step leads to. An angle is not wrapped, since games differ in where they cut the circle.
    pub(crate) fn after(from: &Value, step: DVec3) -> Value {
        match from {
            Value::Vector(from) => Value::Vector(from + step),
            Value::Number(from) => Value::Number(from + step.z),
            Value::Rotation(from) if step != DVec3::ZERO => Value::Rotation(rotation(step) * *from),
            _ => from.clone(),
        }
    }
}

/// The rotation about `axis`, by an angle that is the axis's length.
pub(super) fn rotation(axis: DVec3) -> DQuat {
    let (sine, cosine) = libm::sincos(axis.length() / 2.0);
    DQuat::from_vec4((axis.normalize_or_zero() * sine).extend(cosine))
}

/// A field that says where an entity is or how it is turned. Only these are predicted and smoothed.
#[derive(Debug, Clone, Copy)]
pub(crate) struct MotionChannel {
    pub(crate) field: FieldId,
    pub(crate) space: ValueSpace,
}

impl MotionChannel {
    /// The position, and every angle and rotation.
    pub(crate) fn all(schema: &Schema) -> Vec<Self> {
        let fields = schema.fields().iter().zip((0..).map(FieldId));
        let spaces =
            fields.filter_map(|(declared, field)| Some(Self { field, space: ValueSpace::of(&declared.kind)? }));
        spaces
            .filter(|channel| channel.space == ValueSpace::Angular || Some(channel.field) == schema.position())
            .collect()
    }

    pub(crate) fn is_position(self) -> bool {
        self.space == ValueSpace::Euclidean
    }

    /// Moves the shown value of the field by `step`.
    pub(crate) fn shift(self, entity: &mut EntityMut<'_>, step: DVec3) {
        if step != DVec3::ZERO {
            entity.set(self.field, &ValueSpace::after(&entity.get(self.field), step));
        }
    }
}
