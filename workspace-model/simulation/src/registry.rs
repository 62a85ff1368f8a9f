//! The simulations that are linked into the program, and the rules that name one in RON.

use std::marker::PhantomData;

use plugsync_workspace_model::{Assets, FieldKind, Positive, Problem, Rulebook, Rules, Schema, Time, limits};
use serde::{Deserialize, Serialize};

use crate::logic::{Erased, ErasedSimulation};
use crate::{Columns, SimulationLogic};

/// The most players that a simulation may have room for.
const MAX_PLAYERS: usize = 10_000;

/// `#[derive(State)]` submits one for each type. It gives a game if the type is a simulation.
pub struct Registration(pub fn() -> Option<&'static dyn ErasedSimulation>);

inventory::collect!(Registration);

/// Method resolution on a `&Probe<T>` finds [`IsSimulation`] if `T` is one, and [`IsOtherState`] otherwise.
pub struct Probe<T>(pub PhantomData<T>);

/// See [`Probe`].
pub trait IsSimulation {
    /// The game.
    fn game(&self) -> Option<&'static dyn ErasedSimulation>;
}

impl<S: crate::Simulation> IsSimulation for Probe<S> {
    fn game(&self) -> Option<&'static dyn ErasedSimulation> {
        Some(&Erased::<S>(PhantomData))
    }
}

/// See [`Probe`].
pub trait IsOtherState {
    /// No game.
    fn game(&self) -> Option<&'static dyn ErasedSimulation> {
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

/// The value of `rules` for a simulation.
pub fn rules_in_ron<S: crate::Simulation>() -> String {
    let game = Erased::<S>(PhantomData);
    format!("Simulation(game: {:?}, layout: {:?})", game.path(), fingerprint(&game))
}

fn fingerprint(game: &dyn ErasedSimulation) -> String {
    format!("{:016x}", game.layout().fingerprint)
}

fn short_name(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or(path)
}

impl Simulation {
    /// A server and its players may be different programs, so the type's name will do if its path is not found.
    fn find(&self) -> Result<&'static dyn ErasedSimulation, Problem> {
        let mut all = Vec::from_iter(inventory::iter::<Registration>().filter_map(|registration| registration.0()));
        all.sort_by_key(|game| game.path());
        let named = Vec::from_iter(all.iter().filter(|game| short_name(game.path()) == short_name(&self.game)));
        match (named.iter().find(|game| game.path() == self.game), &named[..]) {
            (Some(game), _) | (None, [game]) => Ok(**game),
            _ if self.game.contains('<') => {
                Err(Problem::new("a simulation cannot have type parameters", "wrap it in a struct that has none"))
            }
            (None, []) => Err(Problem::unknown("simulation", &self.game, all.iter().map(|it| short_name(it.path())))),
            (None, several) => {
                let paths = Vec::from_iter(several.iter().map(|game| game.path())).join(", ");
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
        Some(self.find().map_or_else(|_| Vec::new(), |game| game.layout().fields()))
    }

    fn prepare(&self, schema: &Schema, _: &mut Assets) -> Result<Rulebook, Problem> {
        let game = self.find().map_err(|problem| problem.at("game"))?;
        if self.layout.as_ref().is_some_and(|layout| *layout != fingerprint(game)) {
            let message = format!("this build's `{}` has other fields, inputs or events", short_name(game.path()));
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
        Rulebook::new(SimulationLogic { game, columns, period }, Positive::clamped(game.tick_hz()))
    }
}
