//! The behaviour `Townsperson`: a character controlled by a role, or by a human player.

use std::sync::Arc;

use plugsync_workspace_model::{Actor, Assets, Behaviour, CallError, DVec3, Outcome, PlugIn, Positive, Prepared};
use plugsync_workspace_model::{Problem, Random, StoreHandle, Ticket, Time, Wiring};
use serde::{Deserialize, Serialize};

use crate::console::Console;
use crate::logic::TownLogic;
use crate::pathfinder::{AStar, waypoints};
use crate::roles::wanderer::Wanderer;
use crate::rules::positive;
use crate::{Intention, Operation, Pathfinder, Role, Situation, Thing};

/// A walk is abandoned once it takes this much longer than expected, as when a crowd stands on its goal.
const WALK_TIMEOUT_MARGIN_S: f64 = 2.0;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
struct Townsperson {
    role: PlugIn<dyn Role>,
    pathfinder: PlugIn<dyn Pathfinder>,
    /// How far away the character notices things, even through walls.
    sight: Positive,
}

impl Default for Townsperson {
    fn default() -> Self {
        let role = PlugIn::<dyn Role>::new(Box::new(Wanderer::default()));
        Self { role, pathfinder: PlugIn::new(Box::new(AStar {})), sight: positive::<100>() }
    }
}

#[typetag::serde]
impl Behaviour for Townsperson {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let (store, town) = wiring.store_ruled_by::<TownLogic>("Town")?;
        let person = self.clone();
        let games = || town.games[1..].iter().map(|game| game.name.as_str());
        if let Some(game) = self.role.game().filter(|game| games().all(|name| name != *game)) {
            return Err(Problem::unknown("subgame", game, games()).at("game").at("role"));
        }
        let walls = town.map.walls();
        let prepared = Prepared::new(move |actor| run_character(actor, store, Arc::clone(&town), person.clone()));
        Ok(prepared.keeping(store, 1).playable().with_action(Some("pick up")).conversing().among_walls(walls))
    }
}

async fn run_character(
    mut actor: Actor,
    store: StoreHandle,
    town: Arc<TownLogic>,
    person: Townsperson,
) -> Result<(), CallError> {
    // Mix in the time, so that a character that returns to a stored town does not repeat its earlier choices.
    let random = actor.seed().numbered(actor.now().nanos().unsigned_abs()).random();
    let mut driver = RoleDriver { random, goal: DVec3::ZERO, walk_deadline: Time::MIN };
    let mut console = Console::default();
    let mut last: Option<Ticket<Outcome>> = None;
    loop {
        actor.frame().await;
        actor.read_all().await?;
        let view = actor.view(store);
        let keys = actor.keys();
        let mut things = Vec::from_iter(view.entities().map(|entity| Thing { entity, fields: &town.fields }));
        things.sort_unstable_by_key(|thing| thing.id());
        let me = things.iter().find(|thing| thing.id().is_of(actor.workspace()) && thing.is_present());
        let situation =
            me.map(|&me| Situation { town: &town, me, things: &things, tick: view.tick(), sight: person.sight.get() });
        let operation = match (situation, keys) {
            (Some(situation), Some(keys)) => {
                console.run_frame(&actor, store, &situation, keys);
                None
            }
            _ if last.as_ref().is_some_and(|ticket| ticket.outcome().is_none()) => None,
            (Some(situation), None) => driver.decide(&person, &situation, actor.now()),
            (None, _) => {
                let role = if keys.is_some() { "Player" } else { person.role.typetag_name() };
                Some(Operation::Enter { name: format!("{role:.28} {}", actor.workspace().instance) })
            }
        };
        last = operation.map(|operation| actor.submit(store, &operation)).or(last);
    }
}

struct RoleDriver {
    random: Random,
    goal: DVec3,
    walk_deadline: Time,
}

impl RoleDriver {
    fn decide(&mut self, person: &Townsperson, situation: &Situation<'_>, now: Time) -> Option<Operation> {
        let Situation { town, me, .. } = *situation;
        if let Some(game) = person.role.game().filter(|game| *game != me.game()) {
            return Some(Operation::Join { game: game.into() });
        }
        let is_on_its_way = now < self.walk_deadline && !town.fields.route.get(me.entity).is_empty();
        self.goal = match person.role.decide(situation, &mut self.random) {
            Intention::Do(operation) => return Some(operation),
            Intention::GoTo(goal) if !is_on_its_way || goal.distance(self.goal) > town.reach => goal,
            Intention::Roam if !is_on_its_way => town.random_position(&mut self.random),
            _ => return None,
        };
        let [from, to] = [me.position(), self.goal].map(|point| town.map.cell_at(town.map.on_floor(point)));
        let path = person.pathfinder.find(&town.map, from, to)?;
        let length = path.len() as f64 * town.map.cell_side() * std::f64::consts::SQRT_2;
        self.walk_deadline = now + Time::from_secs(length / town.speed + WALK_TIMEOUT_MARGIN_S);
        Some(Operation::Walk { route: waypoints(&town.map, me.position(), &path) })
    }
}
