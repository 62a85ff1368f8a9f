//! What a game implements.

use std::marker::PhantomData;
use std::ops::Deref;

use plugsync_workspace_model::{Keys, Tick};

use crate::{State, to_bytes};

/// A game's whole world, which advances in fixed ticks by its players' inputs. It starts as its `Default`.
///
/// A tick may be run many times and on any machine, so these methods must depend only on their arguments. Keep a random
/// generator's state in a field, read no clock, and do not let the order of a `HashMap` matter.
pub trait Simulation: State + Default {
    /// What one player does in one tick. The `Default` is doing nothing.
    type Input: State + Default;
    /// What a step can report, such as a goal. Use `()` for none.
    ///
    /// After a rollback, an event that equals one from up to a quarter of a second away counts as the same event.
    type Event: State + PartialEq;

    /// How many players the game has room for. They are numbered from 0.
    const PLAYERS: usize;
    /// Ticks a second.
    const TICK_HZ: f64 = 60.0;

    /// Advances the world by one tick.
    fn step(&mut self, inputs: &Inputs<Self::Input>, events: &mut Events<Self::Event>);

    /// Called before the first step that a player is in. The player has the lowest number that was free.
    fn join(&mut self, _player: usize) {}

    /// Called before the first step after a player has left for good.
    fn leave(&mut self, _player: usize) {}

    /// What a bot does, given the world that it is shown. Studies and `plugsync join` use this.
    fn bot(&self, _player: usize) -> Self::Input {
        Self::Input::default()
    }

    /// The input for the keys of `plugsync play`.
    fn from_keys(_keys: Keys) -> Self::Input {
        Self::Input::default()
    }
}

/// Each player's input for one tick. It dereferences to a slice of [`Simulation::PLAYERS`] inputs.
///
/// A player whose input has not arrived is taken to repeat the last one. An absent player has the default input.
#[derive(Debug, Clone)]
pub struct Inputs<I> {
    pub(crate) inputs: Vec<I>,
    pub(crate) players: Vec<usize>,
    pub(crate) joined: Vec<usize>,
    pub(crate) left: Vec<usize>,
    pub(crate) tick: Tick,
}

impl<I> Inputs<I> {
    /// The inputs of the players from 0 on, to run a step without a network.
    pub fn new(tick: Tick, inputs: impl IntoIterator<Item = I>) -> Self {
        let inputs = Vec::from_iter(inputs);
        Self { players: (0..inputs.len()).collect(), inputs, joined: Vec::new(), left: Vec::new(), tick }
    }

    /// The number and the input of each player who is in the game.
    pub fn players(&self) -> impl Iterator<Item = (usize, &I)> {
        self.players.iter().map(|player| (*player, &self.inputs[*player]))
    }

    /// The players whose first step this is.
    pub fn joined(&self) -> &[usize] {
        &self.joined
    }

    /// The players who have left for good since the last step. One who has joined may have the same number.
    pub fn left(&self) -> &[usize] {
        &self.left
    }

    /// The tick that is being run.
    pub fn tick(&self) -> Tick {
        self.tick
    }
}

impl<I> Deref for Inputs<I> {
    type Target = [I];

    fn deref(&self) -> &[I] {
        &self.inputs
    }
}

/// The events of one step.
#[derive(Debug)]
pub struct Events<E> {
    pub(crate) encoded: Vec<Vec<u8>>,
    event: PhantomData<fn(E)>,
}

impl<E> Default for Events<E> {
    fn default() -> Self {
        Self { encoded: Vec::new(), event: PhantomData }
    }
}

impl<E: State> Events<E> {
    /// Reports an event to every player.
    pub fn emit(&mut self, event: E) {
        self.encoded.push(to_bytes(&event));
    }
}

impl<E: State> Extend<E> for Events<E> {
    fn extend<T: IntoIterator<Item = E>>(&mut self, events: T) {
        self.encoded.extend(events.into_iter().map(|event| to_bytes(&event)));
    }
}
