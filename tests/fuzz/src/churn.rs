//! A behaviour that makes every kind of write, to every kind of field.

use std::collections::VecDeque;

use plugsync_workspace_model::{Actor, Assets, Behaviour, CallError, Callee, DQuat, DVec3, EntityId, FieldId};
use plugsync_workspace_model::{FieldKind, Prepared, Problem, Value, Wiring, Writes};
use serde::{Deserialize, Serialize};

/// Each frame spawns an entity and changes the others. An entity lives for three frames.
#[derive(Debug, Serialize, Deserialize)]
struct Churn {}

#[typetag::serde]
impl Behaviour for Churn {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let store = wiring.store_to_write(None)?.clone();
        Ok(Prepared::new(move |actor| churn(actor, store.clone())))
    }
}

async fn churn(mut actor: Actor, store: Callee) -> Result<(), CallError> {
    let mut writes = Writes::new();
    let mut alive = VecDeque::new();
    for frame in 0.. {
        actor.frame().await;
        actor.read_all().await?;
        let newest = actor.spawn(&mut writes);
        // The entities start on either side of x = 50, where the zones of a cluster meet.
        writes.teleport(newest, DVec3::new(f64::from(frame % 2 * 60 + 20), 10.0, 0.0));
        for (age, entity) in alive.iter().enumerate() {
            for (place, field) in store.schema.fields().iter().enumerate().skip(age * 6) {
                writes.set(*entity, FieldId(place), value_in_frame(&field.kind, frame, newest));
            }
            writes.move_to(*entity, DVec3::new(f64::from(frame * 35 % 100), 20.0, 0.0), DVec3::X);
        }
        alive.push_front(newest);
        if alive.len() > 3
            && let Some(oldest) = alive.pop_back()
        {
            writes.despawn(oldest);
        }
        actor.write(store.handle, &mut writes).await?;
    }
    Ok(())
}

fn value_in_frame(kind: &FieldKind, frame: u32, entity: EntityId) -> Value {
    let number = f64::from(frame) + 0.5;
    match kind {
        FieldKind::Position | FieldKind::Velocity | FieldKind::Acceleration => DVec3::splat(number).into(),
        FieldKind::Angle | FieldKind::Scalar => number.into(),
        FieldKind::Rotation => DQuat::from_xyzw(number, 1.0, 0.0, 1.0).normalize().into(),
        FieldKind::Int => i64::from(frame).into(),
        FieldKind::Bool => frame.is_multiple_of(2).into(),
        FieldKind::Text => format!("é{frame}").into(),
        FieldKind::Bytes => frame.to_le_bytes().to_vec().into(),
        FieldKind::Enum(choices) => Value::Choice(frame % choices.len() as u32),
        FieldKind::List(item) => Value::List([value_in_frame(item, frame, entity)].into_iter().collect()),
        _ => entity.into(),
    }
}
