use std::fmt::{self, Debug};
use std::pin::Pin;
use std::sync::Arc;

use crate::{Actor, Assets, CallError, DVec3, Logic, Problem, Schema, Time};

/// Game code: the value of an actor's `behaviour` attribute.
///
/// It reads and writes stores, and submits operations to them. It cannot ask which module keeps them consistent.
#[typetag::serde]
pub trait Behaviour: Debug + Send + Sync {
    /// Checks the parameters against the actor's stores and loads what it needs. This happens once, for all trials.
    fn prepare(&self, wiring: &Wiring, assets: &mut Assets) -> Result<Prepared, Problem>;
}

pub(crate) type Loop = Pin<Box<dyn Future<Output = Result<(), CallError>>>>;

/// A behaviour that is ready to be started, any number of times.
#[derive(Clone)]
pub struct Prepared {
    pub(crate) start: Arc<dyn Fn(Actor) -> Loop + Send + Sync>,
    kept: Vec<(StoreHandle, usize)>,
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
        let (kept, is_playable, is_conversing, walls, sample_step) = Default::default();
        let action = Some("act");
        Self {
            start: Arc::new(move |actor| Box::pin(start(actor))),
            kept,
            is_playable,
            action,
            is_conversing,
            walls,
            sample_step,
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
        self.kept.push((store, entities));
        self
    }

    /// The number that was [stated](Self::keeping) for the store at a place in the actor's wiring.
    #[doc(hidden)]
    pub fn kept_in(&self, place: usize) -> usize {
        self.kept.iter().find(|(store, _)| store.0 == place).map_or(0, |(_, entities)| *entities)
    }
}

impl Debug for Prepared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prepared").field("kept", &self.kept).finish_non_exhaustive()
    }
}

/// One of the stores that an actor calls.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StoreHandle(pub(crate) usize);

/// A store at the far end of one of an actor's call connectors.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Callee {
    /// What the actor calls it by.
    pub handle: StoreHandle,
    /// Its name in the workspace.
    pub name: String,
    /// Its type.
    pub schema: Arc<Schema>,
    /// Whether this workspace may own entities in it.
    pub writable: bool,
}

/// What an actor is connected to.
#[derive(Debug, Clone)]
pub struct Wiring {
    pub(crate) workspace: String,
    pub(crate) stores: Vec<Callee>,
}

impl Wiring {
    /// The stores, in the order of their call connectors.
    pub fn stores(&self) -> &[Callee] {
        &self.stores
    }

    /// The first store whose type has rules of that logic, and the logic. `rules` is their name in RON.
    pub fn store_ruled_by<L: Logic>(&self, rules: &str) -> Result<(StoreHandle, Arc<L>), Problem> {
        let found = self.stores.iter().find_map(|callee| Some((callee.handle, callee.schema.rules()?.logic()?)));
        found.ok_or_else(|| {
            let message =
                format!("this behaviour plays by the rules {rules}, but its actor calls no store that has them");
            Problem::new(message, format!("give a type `rules: {rules}`, and add a `Call` to a store of it"))
                .at("store")
        })
    }

    /// The store that a behaviour writes: the one named by its `store` parameter, or else the only one.
    pub fn store_to_write(&self, store: Option<&str>) -> Result<&Callee, Problem> {
        let names = || self.stores.iter().map(|callee| callee.name.as_str());
        let callee = match (store, self.stores.as_slice()) {
            (_, []) => {
                let help = format!("add `Call(from: \"{0}.ACTOR\", to: \"{0}.STORE\")`", self.workspace);
                return Err(Problem::new("this behaviour writes, but its actor calls no store", help));
            }
            (Some(name), stores) => {
                let short = name.split_once('.').filter(|(workspace, _)| *workspace == self.workspace);
                let short = short.map_or(name, |(_, short)| short);
                let found = stores.iter().find(|callee| callee.name == short);
                found.ok_or_else(|| Problem::unknown("store", name, names()).at("store"))?
            }
            (None, [only]) => only,
            (None, [first, ..]) => {
                let message = format!("this behaviour could write any of {}", names().collect::<Vec<_>>().join(", "));
                return Err(Problem::new(message, format!("name one, such as `store: {:?}`", first.name)));
            }
        };
        if callee.schema.rules().is_some() {
            return Err(Problem::new(
                format!("this behaviour writes `{}.{}`, whose type has rules", self.workspace, callee.name),
                "use a behaviour that submits operations, or remove the type's `rules`",
            ));
        }
        if !callee.writable {
            return Err(Problem::new(
                format!(
                    "this behaviour writes `{}.{}`, where only the authority may write",
                    self.workspace, callee.name
                ),
                "add `ownership: Spawner` to the store's sync connector, or write at the authority",
            ));
        }
        Ok(callee)
    }
}
