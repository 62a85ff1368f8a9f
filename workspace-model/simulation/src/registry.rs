//! The simulations that are linked into the program, and the rules that name one in RON.

use std::marker::PhantomData;
use std::sync::Arc;

use plugsync_workspace_model::{Assets, FieldKind, Positive, Problem, Rulebook, Rules, Schema, Time, limits};
use serde::{Deserialize, Serialize};

use crate::logic::ErasedSimulation;
use crate::{AnyDefinition, Columns, Definition, SimulationLogic};

/// The most players that a simulation may have room for.
const MAX_PLAYERS: usize = 10_000;

/// `#[derive(State)]` submits one for each type. It gives a game if the type is a simulation.
pub struct Registration(pub fn() -> Option<AnyDefinition>);

inventory::collect!(Registration);

/// Method resolution on a `&Probe<T>` finds [`IsSimulation`] if `T` is one, and [`IsOtherState`] otherwise.
pub struct Probe<T>(pub PhantomData<T>);

/// See [`Probe`].
pub trait IsSimulation {
    /// The game.
    fn game(&self) -> Option<AnyDefinition>;
}

impl<S: crate::Simulation> IsSimulation for Probe<S> {
    fn game(&self) -> Option<AnyDefinition> {
        Some(Definition::<S>::of_simulation().erased().clone())
    }
}

/// See [`Probe`].
pub trait IsOtherState {
    /// No game.
    fn game(&self) -> Option<AnyDefinition> {
        None
    }
}

impl<T> IsOtherState for &Probe<T> {}

/// Runs a Rust type that implements `Simulation`. The type that has these rules needs no `fields`.
#[derive(Debug, Serialize, Deserialize)]
struct Simulation {
    /// The name of the Rust type. If two have that name, give its path.
    game: String,
    /// A fingerprint of the game's types. A build whose types differ refuses to run it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    layout: Option<String>,
}

pub(crate) fn linked_games() -> impl Iterator<Item = AnyDefinition> {
    inventory::iter::<Registration>().filter_map(|registration| registration.0())
}

pub(crate) fn fingerprint(game: &dyn ErasedSimulation) -> String {
    format!("{:016x}", game.layout().fingerprint)
}

fn short_name(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or(path)
}

impl Simulation {
    /// A server and its players may be different programs, so the type's name will do if its path is not found.
    fn find(&self, provided: Option<&AnyDefinition>) -> Result<Arc<dyn ErasedSimulation>, Problem> {
        let mut all = Vec::from_iter(provided.cloned().into_iter().chain(linked_games()).map(|game| game.0));
        all.sort_by(|one, other| one.name().cmp(other.name()));
        all.dedup_by(|later, first| later.name() == first.name());
        let named = Vec::from_iter(all.iter().filter(|game| short_name(game.name()) == short_name(&self.game)));
        match (named.iter().find(|game| game.name() == self.game), &named[..]) {
            (Some(game), _) | (None, [game]) => Ok(Arc::clone(game)),
            _ if self.game.contains('<') => {
                Err(Problem::new("a simulation cannot have type parameters", "wrap it in a struct that has none"))
            }
            (None, []) => Err(Problem::unknown("simulation", &self.game, all.iter().map(|it| short_name(it.name())))),
            (None, several) => {
                let paths = Vec::from_iter(several.iter().map(|game| game.name())).join(", ");
                Err(Problem::new(
                    format!("several simulations are called `{}`", self.game),
                    format!("name one of {paths}"),
                ))
            }
        }
    }
}

#[typetag::serde]
impl Rules for Simulation {
    fn fields(&self) -> Option<Vec<(String, FieldKind)>> {
        Some(self.find(None).map_or_else(|_| Vec::new(), |game| game.layout().fields()))
    }

    fn prepare(&self, schema: &Schema, assets: &mut Assets) -> Result<Rulebook, Problem> {
        let game = self.find(assets.value()).map_err(|problem| problem.at("game"))?;
        if self.layout.as_ref().is_some_and(|layout| *layout != fingerprint(&*game)) {
            let message = format!("this build's `{}` has other fields, inputs or events", short_name(game.name()));
            return Err(Problem::new(message, "run the same version of the game everywhere").at("layout"));
        }
        Problem::unless_within("PLAYERS", game.players(), 1..=MAX_PLAYERS).map_err(|problem| problem.at("game"))?;
        Problem::unless_within("TICK_HZ", game.tick_hz(), limits::TICK_HZ).map_err(|problem| problem.at("game"))?;
        if !game.round_trips() {
            let help =
                "a `#[state(serde)]` field must work with postcard, which rules out `flatten` and untagged enums";
            return Err(Problem::new("the initial world cannot be decoded from its own bytes", help).at("game"));
        }
        let (columns, period) = (Columns::bind(&game.layout(), schema)?, Time::from_secs(1.0 / game.tick_hz()));
        let tick_hz = Positive::clamped(game.tick_hz());
        Rulebook::new(SimulationLogic { game, columns, period }, tick_hz)
    }
}
