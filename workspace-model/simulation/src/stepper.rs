//! A simulation whose step is a value, and so can be put together at run time, as an engine's is.

use std::marker::PhantomData;

use plugsync_workspace_model::Keys;

use crate::{Events, Inputs, Simulation, State};

/// A world's type, with those of its inputs and events. Every [`Simulation`] is one.
pub trait WorldTypes: State + Default {
    /// As [`Simulation::Input`].
    type Input: State + Default;
    /// As [`Simulation::Event`].
    type Event: State + PartialEq;
}

impl<S: Simulation> WorldTypes for S {
    type Input = <S as Simulation>::Input;
    type Event = <S as Simulation>::Event;
}

/// What a [`Simulation`] gives as constants and methods of its world, as a value. A [`Definition`](crate::Definition)
/// makes it a game.
///
/// It is called on the threads of its games, for any tick in any order, so a result must depend only on the arguments.
pub trait Stepper<W: WorldTypes>: Send + Sync + 'static {
    /// A host refuses a player whose game has another name.
    fn name(&self) -> &str;

    /// As [`Simulation::PLAYERS`].
    fn players(&self) -> usize;

    /// As [`Simulation::TICK_HZ`].
    fn tick_hz(&self) -> f64;

    /// The names of the kinds of entity that a `#[state(kind)]` field numbers.
    fn kinds(&self) -> Vec<String> {
        Vec::new()
    }

    /// Describes what the world's bytes mean. A host refuses a player whose description differs.
    fn format(&self) -> String {
        String::new()
    }

    /// The world before the first step.
    fn start(&self) -> W {
        W::default()
    }

    /// Advances a world by one tick. [`Inputs::left`] and [`Inputs::joined`] say whom to remove and add first.
    fn step(&self, world: &mut W, inputs: &Inputs<W::Input>, events: &mut Events<W::Event>);

    /// As [`Simulation::bot`].
    fn bot(&self, _world: &W, _player: usize) -> W::Input {
        W::Input::default()
    }

    /// As [`Simulation::from_keys`].
    fn input_of_keys(&self, _keys: Keys) -> W::Input {
        W::Input::default()
    }
}

pub(crate) struct SimulationStepper<S>(pub(crate) PhantomData<fn() -> S>);

impl<S: Simulation> Stepper<S> for SimulationStepper<S> {
    fn name(&self) -> &str {
        std::any::type_name::<S>()
    }

    fn players(&self) -> usize {
        S::PLAYERS
    }

    fn tick_hz(&self) -> f64 {
        S::TICK_HZ
    }

    fn step(&self, world: &mut S, inputs: &Inputs<S::Input>, events: &mut Events<S::Event>) {
        inputs.left().iter().for_each(|player| world.leave(*player));
        inputs.joined().iter().for_each(|player| world.join(*player));
        world.step(inputs, events);
    }

    fn bot(&self, world: &S, player: usize) -> S::Input {
        world.bot(player)
    }

    fn input_of_keys(&self, keys: Keys) -> S::Input {
        S::from_keys(keys)
    }
}
