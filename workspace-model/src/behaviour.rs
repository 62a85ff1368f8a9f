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
    /// `start` makes the loop of one actor. An error that the loop returns ends the trial.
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

    /// States that the actor heeds its [`keys`](Actor::keys), so that `plugsync play` can give it to a person.
    #[must_use]
    pub fn playable(self) -> Self {
        Self { is_playable: true, ..self }
    }

    /// Whether that was [stated](Self::playable).
    #[doc(hidden)]
    pub fn is_playable(&self) -> bool {
        self.is_playable
    }

    /// Tells that person what the action key does, as a verb such as `shoot`. `None` means that it does nothing.
    #[must_use]
    pub fn with_action(self, action: Option<&'static str>) -> Self {
        Self { action, ..self }
    }

    /// The verb that was [given](Self::with_action), or else `act`.
    #[doc(hidden)]
    pub fn action(&self) -> Option<&'static str> {
        self.action
    }

    /// States that it heeds what that person [types](Actor::typed), so that the page has a line for it.
    #[must_use]
    pub fn conversing(self) -> Self {
        Self { is_conversing: true, ..self }
    }

    /// Whether that was [stated](Self::conversing).
    #[doc(hidden)]
    pub fn is_conversing(&self) -> bool {
        self.is_conversing
    }

    /// States that its movement is known only at this step, so that a study of shorter intervals is not believed.
    #[must_use]
    pub fn sampled_every(self, step: Option<Time>) -> Self {
        Self { sample_step: step, ..self }
    }

    /// The step that was [stated](Self::sampled_every).
    #[doc(hidden)]
    pub fn sample_step(&self) -> Option<Time> {
        self.sample_step
    }

    /// Gives the page walls to draw, each as two opposite corners of a box.
    #[must_use]
    pub fn among_walls(self, walls: impl IntoIterator<Item = [DVec3; 2]>) -> Self {
        Self { walls: walls.into_iter().collect(), ..self }
    }

    /// Those that were [given](Self::among_walls).
    pub fn walls(&self) -> &[[DVec3; 2]] {
        &self.walls
    }

    /// States how many entities one actor keeps in a store at most, so that too large a run is refused at the start.
    #[must_use]
    pub fn keeping(mut self, store: StoreHandle, entities: usize) -> Self {
        self.max_entities.push((store, entities));
        self
    }

    /// The number that was [stated](Self::keeping) for the store at a place in the actor's wiring.
    #[doc(hidden)]
    pub fn kept_in(&self, index: usize) -> usize {
        self.max_entities.iter().find(|(store, _)| store.0 == index).map_or(0, |(_, entities)| *entities)
    }
}

impl Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prepared").field("kept", &self.max_entities).finish_non_exhaustive()
    }
}
