//! The behaviour that plays any simulation.

use std::sync::Arc;

use plugsync_workspace_model::{Actor, Assets, Behaviour, CallError, Prepared, Problem, StoreHandle, Wiring};
use serde::{Deserialize, Serialize};

use crate::SimulationLogic;

/// Plays a simulation by its own `bot` method. A human player can take control of it.
#[derive(Debug, Serialize, Deserialize)]
struct Bot {}

#[typetag::serde]
impl Behaviour for Bot {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let (store, logic) = wiring.store_ruled_by::<SimulationLogic>("Simulation")?;
        Ok(Prepared::new(move |actor| play(actor, store, Arc::clone(&logic))).playable())
    }
}

async fn play(mut actor: Actor, store: StoreHandle, logic: Arc<SimulationLogic>) -> Result<(), CallError> {
    let mut latch = logic.input_latch();
    loop {
        actor.frame().await;
        actor.read(store).await?;
        let view = actor.view(store);
        let rows = logic.rows(view);
        let input = match (rows.number_of(actor.workspace()), actor.keys()) {
            (Some(_), Some(keys)) => Some(logic.game.keys_input(keys)),
            (Some(player), None) => logic.game.bot_input(&rows, player),
            (None, _) => None,
        };
        if let Some(input) = input {
            latch.set(input);
        }
        if let Some(rules) = view.schema().rules() {
            latch.sample(actor.now(), rules, |input, waited| {
                actor.submitter().submit_after(waited, store, view, &input)
            });
        }
    }
}
