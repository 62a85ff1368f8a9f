//! Behaviours that only tests need.

use std::sync::Mutex;

use plugsync::model::*;
use plugsync::rand::RngExt;
use serde::{Deserialize, Serialize};

static SCRIPTS: Mutex<Vec<Prepare>> = Mutex::new(Vec::new());
type Prepare = Box<dyn Fn(StoreHandle) -> Prepared + Send>;

/// Runs a closure that a test has registered.
#[derive(Debug, Serialize, Deserialize)]
struct Script {
    number: usize,
}

/// Registers `body`, and returns the RON of a behaviour that runs it with the actor's first store.
pub fn script<F: Future<Output = Result<(), CallError>> + 'static>(body: fn(Actor, StoreHandle) -> F) -> String {
    let mut scripts = SCRIPTS.lock().unwrap();
    scripts.push(Box::new(move |store| Prepared::new(move |actor| body(actor, store))));
    format!("Script(number: {})", scripts.len() - 1)
}

#[typetag::serde]
impl Behaviour for Script {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        Ok(SCRIPTS.lock().unwrap()[self.number](wiring.stores()[0].handle))
    }
}

/// Spawns, sets, teleports and despawns at random until `stop_s`, and then only reads.
#[derive(Debug, Serialize, Deserialize)]
struct Churn {
    stop_s: f64,
}

#[typetag::serde]
impl Behaviour for Churn {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let (callee, stop_s) = (wiring.store_to_write(None)?.clone(), self.stop_s);
        Ok(Prepared::new(move |actor| churn(actor, callee.clone(), stop_s)))
    }
}

async fn churn(mut actor: Actor, callee: Callee, stop_s: f64) -> Result<(), CallError> {
    let (mut random, mut writes, mut alive) = (actor.seed().random(), Writes::new(), Vec::new());
    loop {
        let is_active = actor.frame().await.secs() < stop_s;
        actor.read_all().await?;
        for _ in 0..if is_active { 8 } else { 0 } {
            let chosen = random.random_range(0..alive.len().max(1));
            match random.random_range(0..10) {
                verb if verb < 2 || alive.is_empty() => alive.push(actor.spawn(&mut writes)),
                2 => writes.despawn(alive.swap_remove(chosen)),
                3 => writes.teleport(alive[chosen], DVec3::splat(random.random())),
                4 => writes.move_to(alive[chosen], DVec3::X * random.random::<f64>(), DVec3::splat(random.random())),
                _ => {
                    let field = random.random_range(0..callee.schema.fields().len());
                    writes.set(
                        alive[chosen],
                        FieldId(field),
                        any_value(&callee.schema.fields()[field].kind, alive[0], &mut random),
                    );
                }
            }
        }
        actor.write(callee.handle, &mut writes).await?;
    }
}

fn any_value(kind: &FieldKind, entity: EntityId, random: &mut Random) -> Value {
    match kind {
        FieldKind::Position | FieldKind::Velocity => {
            DVec3::new(random.random(), random.random(), random.random_range(0..2).into()).into()
        }
        FieldKind::Angle | FieldKind::Scalar => random.random::<f64>().into(),
        FieldKind::Rotation => DQuat::from_xyzw(random.random(), 1.0, 0.0, 0.0).normalize().into(),
        FieldKind::Int => random.random::<i64>().into(),
        FieldKind::Bool => random.random::<bool>().into(),
        FieldKind::Text => "é".repeat(random.random_range(0..20)).into(),
        // Some are too large for a datagram.
        FieldKind::Bytes => vec![7u8; random.random_range(0..1500)].into(),
        FieldKind::Enum(choices) => Value::Choice(random.random_range(0..choices.len() as u32)),
        FieldKind::List(item) => {
            Value::List((0..random.random_range(0..3)).map(|_| any_value(item, entity, random)).collect())
        }
        _ => entity.into(),
    }
}
