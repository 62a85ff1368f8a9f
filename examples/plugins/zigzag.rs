use plugsync::model::{Assets, Behaviour, DVec3, FieldKind, Positive, Prepared, Problem, Wiring, Writes};
use serde::{Deserialize, Serialize};

/// One entity that runs along the x axis, and dodges from side to side.
#[derive(Debug, Serialize, Deserialize)]
struct Zigzag {
    speed: Positive,
    turn_s: Positive,
}

#[typetag::serde]
impl Behaviour for Zigzag {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let callee = wiring.store_to_write(None)?;
        callee.schema.require(&FieldKind::Position, "Zigzag")?;
        let (store, speed, turn_s) = (callee.handle, self.speed.get(), self.turn_s.get());

        let prepared = Prepared::new(move |mut actor| async move {
            let mut writes = Writes::new();
            let runner = actor.spawn(&mut writes);
            loop {
                let seconds = actor.frame().await.secs();
                let aside = seconds % (2.0 * turn_s) - turn_s;
                let (position, velocity) =
                    (DVec3::new(seconds, aside.abs(), 0.0), DVec3::new(1.0, aside.signum(), 0.0));
                writes.move_to(runner, position * speed, velocity * speed);
                actor.write(store, &mut writes).await?;
            }
        });
        Ok(prepared.keeping(store, 1))
    }
}
