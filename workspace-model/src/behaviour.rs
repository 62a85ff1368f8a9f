use std::fmt::{self, Debug};
use std::pin::Pin;
use std::sync::Arc;

use glam::DVec3;

use crate::{Actor, Assets, CallError, Problem, StoreHandle, Time, Wiring};

/// Game code: the value of an actor's `behaviour` attribute.
///
/// It reads and writes stores, and submits operations to them. It cannot ask which module keeps them consistent.
#[typetag::serde]
pub trait Behaviour: Debug + Send + Sync {
    /// Checks the parameters against the actor's stores and loads what it needs. This happens once, for all trials.
    fn prepare(&self, wiring: &Wiring, assets: &mut Assets) -> Result<Prepared, Problem>;
}

pub(crate) type ActorFuture = Pin<Box<dyn Future<Output = Result<(), CallError>>>>;

/// A behaviour that is ready to be started, any number of times.
#[derive(Clone)]
pub struct Prepared {
    pub(crate) start: Arc<dyn Fn(Actor) -> ActorFuture + Send + Sync>,
    max_entities: Vec<(StoreHandle, usize)>,
    is_playable: bool,
    action: Option<&'static str>,
    is_conversing: bool,
    walls: Arc<[[DVec3; 2]]>,
    sample_step: Option<Time>,
}

impl Prepared {
    /// `start` creates the loop of one actor. If the loop returns an error, the trial ends.
    pub fn new<F>(start: impl Fn(Actor) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<(), CallError>> + 'static,
    {
        Self::from_boxed(Arc::new(move |actor| Box::pin(start(actor))))
    }

    fn from_boxed(start: Arc<dyn Fn(Actor) -> ActorFuture + Send + Sync>) -> Self {
        Self {
            start,
            max_entities: Vec::new(),
            is_playable: false,
            action: Some("act"),
            is_conversing: false,
            walls: Arc::default(),
            sample_step: None,
        }
    }

    /// Declares that the actor responds to [`keys`](Actor::keys), so that `plugsync play` can give a human control of
    /// it.
    #[must_use]
    pub fn playable(self) -> Self {
        Self { is_playable: true, ..self }
    }

    /// Whether the behaviour was declared [`playable`](Self::playable).
    #[doc(hidden)]
    pub fn is_playable(&self) -> bool {
        self.is_playable
    }

    /// Names what the action key does for a human player, as a verb such as `shoot`. `None` means that the key does
    /// nothing.
    #[must_use]
    pub fn with_action(self, action: Option<&'static str>) -> Self {
        Self { action, ..self }
    }

    /// The verb given to [`with_action`](Self::with_action). The default is `act`.
    #[doc(hidden)]
    pub fn action(&self) -> Option<&'static str> {
        self.action
    }

    /// Declares that the actor reads [typed](Actor::typed) lines, so that the page of `plugsync play` shows a text
    /// input.
    #[must_use]
    pub fn conversing(self) -> Self {
        Self { is_conversing: true, ..self }
    }

    /// Whether the behaviour was declared [`conversing`](Self::conversing).
    #[doc(hidden)]
    pub fn is_conversing(&self) -> bool {
        self.is_conversing
    }

    /// Declares that the movement is sampled only at this step, so that a study with much shorter update intervals is
    /// flagged as unreliable.
    #[must_use]
    pub fn sampled_every(self, step: Option<Time>) -> Self {
        Self { sample_step: step, ..self }
    }

    /// The step given to [`sampled_every`](Self::sampled_every).
    #[doc(hidden)]
    pub fn sample_step(&self) -> Option<Time> {
        self.sample_step
    }

    /// Gives the page of `plugsync play` walls to draw, each as two opposite corners of a box.
    #[must_use]
    pub fn among_walls(self, walls: impl IntoIterator<Item = [DVec3; 2]>) -> Self {
        Self { walls: walls.into_iter().collect(), ..self }
    }

    /// The walls given to [`among_walls`](Self::among_walls).
    pub fn walls(&self) -> &[[DVec3; 2]] {
        &self.walls
    }

    /// Declares the most entities that one actor keeps in a store, so that a run that is too large is refused before it
    /// starts.
    #[must_use]
    pub fn keeping(mut self, store: StoreHandle, entities: usize) -> Self {
        self.max_entities.push((store, entities));
        self
    }

    /// The number given to [`keeping`](Self::keeping) for the store at this index in the actor's wiring, or else 0.
    #[doc(hidden)]
    pub fn max_entities_in(&self, index: usize) -> usize {
        self.max_entities.iter().find(|(store, _)| store.0 == index).map_or(0, |(_, entities)| *entities)
    }
}

impl Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prepared").field("kept", &self.max_entities).finish_non_exhaustive()
    }
}
