use plugsync::model::*;
use serde::{Deserialize, Serialize};

/// One coin lies on the table. Whoever grabs it first gets it, and another is laid out.
#[derive(Debug, Serialize, Deserialize)]
struct Coins {
    tick_hz: Positive,
}

#[typetag::serde]
impl Rules for Coins {
    fn prepare(&self, schema: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        let serial = schema.require_named("serial", &FieldKind::Int, "Coins")?;
        Rulebook::new(Table { serial }, self.tick_hz)
    }
}

#[derive(Serialize, Deserialize)]
struct Grab {
    table: EntityId,
    coin: i64,
}

struct Table {
    serial: FieldId,
}

impl Logic for Table {
    type Operation = Grab;
    const STEPS: bool = false;

    fn start(&self, world: &mut World<'_>) {
        world.spawn();
    }

    fn apply(&self, grab: &Grab, _: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        if world.get(grab.table)?.int(self.serial) != grab.coin {
            return Some(Outcome::Lost);
        }
        world.set(grab.table, self.serial, grab.coin + 1);
        Some(Outcome::Won(0))
    }

    fn touches(&self, grab: &Grab) -> Option<Footprint> {
        Some(Footprint::writing([grab.table]))
    }
}

/// Grabs at the coin that it sees, in each frame.
#[derive(Debug, Serialize, Deserialize)]
struct Grabber {}

#[typetag::serde]
impl Behaviour for Grabber {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let (store, rules) = wiring.store_ruled_by::<Table>("Coins")?;
        let serial = rules.serial;
        Ok(Prepared::new(move |mut actor| async move {
            loop {
                actor.frame().await;
                actor.read(store).await?;
                for table in actor.view(store).entities() {
                    actor.submit(store, &Grab { table: table.id(), coin: table.int(serial) });
                }
            }
        }))
    }
}
