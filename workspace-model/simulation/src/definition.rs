//! A game that can be hosted, joined or tested.

use std::marker::PhantomData;
use std::sync::Arc;

use plugsync_workspace_model::Assets;

use crate::logic::{Erased, ErasedSimulation};
use crate::registry::{fingerprint, linked_games};
use crate::stepper::SimulationStepper;
use crate::{Simulation, Stepper, WorldTypes};

/// A game whose world is a `W`. Clones share one [`Stepper`].
pub struct Definition<W> {
    game: AnyDefinition,
    world: PhantomData<fn() -> W>,
}

/// A [`Definition`], whatever its world's type.
#[doc(hidden)]
#[derive(Clone)]
pub struct AnyDefinition(pub(crate) Arc<dyn ErasedSimulation>);

impl<W> Clone for Definition<W> {
    fn clone(&self) -> Self {
        Self { game: self.game.clone(), world: PhantomData }
    }
}

impl<W: WorldTypes> Definition<W> {
    /// The game that a stepper runs.
    pub fn new(stepper: impl Stepper<W>) -> Self {
        Self { game: AnyDefinition(Arc::new(Erased::<W>(Box::new(stepper)))), world: PhantomData }
    }

    #[doc(hidden)]
    pub fn erased(&self) -> &AnyDefinition {
        &self.game
    }
}

impl<S: Simulation> Definition<S> {
    /// The game that a [`Simulation`] is.
    pub fn of_simulation() -> Self {
        Self::new(SimulationStepper(PhantomData))
    }
}

impl AnyDefinition {
    pub fn players(&self) -> usize {
        self.0.players()
    }

    pub fn tick_hz(&self) -> f64 {
        self.0.tick_hz()
    }

    /// The inside of its `Type(..)` in RON. It has `fields` only if the rules cannot find them by the game's name.
    pub fn type_in_ron(&self) -> String {
        let (name, layout) = (self.0.name(), fingerprint(&*self.0));
        let rules = format!("rules: Simulation(game: {name:?}, layout: {layout:?})");
        let is_linked = linked_games().any(|game| game.0.name() == name && fingerprint(&*game.0) == layout);
        if is_linked { rules } else { format!("{}, {rules}", self.0.layout().fields_in_ron()) }
    }

    /// Lets an architecture that is read with the assets name this game.
    pub fn provide(&self, assets: Assets) -> Assets {
        assets.with_value(self.clone())
    }
}
