//! The rules `Town`: their parameters, and their [`Logic`].

use std::collections::BTreeSet;

use indexmap::IndexMap;
use pathfinding::prelude::bfs_reach;
use plugsync_workspace_model::map::{Cell, Map};
use plugsync_workspace_model::{Assets, Count, DVec3, FilePath, Logic, Outcome, PlugIn, Positive, Problem};
use plugsync_workspace_model::{Rulebook, Rules, Schema, View, WorkspaceId, World};
use serde::{Deserialize, Serialize};

use crate::logic::{GameSettings, TownLogic};
use crate::pathfinder::adjacent_floor;
use crate::{Catalogue, Fields, ItemType, Operation, Scene, Subgame, Thing, movement};

const MAX_SUBGAMES: usize = 64;

#[derive(Debug, Serialize, Deserialize)]
struct Town {
    map: FilePath,
    #[serde(default = "positive::<10>")]
    tick_hz: Positive,
    #[serde(default = "positive::<50>")]
    speed: Positive,
    /// The radius of a character.
    #[serde(default = "positive::<3>")]
    radius: Positive,
    /// How far away a character can handle something.
    #[serde(default = "positive::<15>")]
    reach: Positive,
    /// The weight that a character can carry.
    #[serde(default = "default_capacity")]
    capacity: u32,
    #[serde(default)]
    item_types: IndexMap<String, ItemType>,
    /// How many items of each type are scattered at the start.
    #[serde(default)]
    items: IndexMap<String, Count<10_000>>,
    #[serde(default)]
    subgames: IndexMap<String, PlugIn<dyn Subgame>>,
}

pub(crate) fn positive<const N: u32>() -> Positive {
    Positive::clamped(N.into())
}

fn default_capacity() -> u32 {
    20
}

#[typetag::serde]
impl Rules for Town {
    fn prepare(&self, schema: &Schema, assets: &mut Assets) -> Result<Rulebook, Problem> {
        let fields = Fields::bind(schema, "Town")?;
        let map = Map::load(&self.map, assets).map_err(|it| it.at("map"))?;
        let catalogue = Catalogue::new(&self.item_types, Vec::new()).map_err(|it| it.at("item_types"))?;
        for kind in self.items.keys() {
            catalogue.require(kind).map_err(|it| it.in_key().at(kind).at("items"))?;
        }
        Problem::unless_within("subgames", self.subgames.len(), 0..=MAX_SUBGAMES)?;
        let mut games = vec![GameSettings { name: String::new(), subgame: None, catalogue, capacity: self.capacity }];
        for (name, subgame) in &self.subgames {
            let catalogue =
                Problem::unless_printable(name).and_then(|()| Catalogue::new(&self.item_types, subgame.item_types()));
            let catalogue = catalogue.map_err(|it| it.at(name).at("subgames"))?;
            let capacity = subgame.capacity().unwrap_or(self.capacity);
            games.push(GameSettings { name: name.clone(), subgame: Some(subgame.clone()), catalogue, capacity });
        }
        let speed = self.speed.get();
        let radius = self.radius.get();
        let reach = self.reach.get();
        let items = self.items.iter().map(|(kind, count)| (kind.clone(), count.get())).collect();
        // A subgame sets itself up again if it cannot find its things.
        let has_subgames = !self.subgames.is_empty();
        let logic =
            TownLogic { fields, reachable_cells: largest_region(&map), map, speed, radius, reach, items, games };
        Ok(Rulebook::new(logic, self.tick_hz)?.looking_everywhere(has_subgames))
    }
}

/// The largest connected region of floor. Everything is placed in it, so that every character can reach everything.
fn largest_region(map: &Map) -> Vec<Cell> {
    let mut seen = BTreeSet::new();
    let mut largest = Vec::new();
    for cell in map.cells().filter(|cell| map.is_floor(*cell)) {
        if !seen.contains(&cell) {
            let region = Vec::from_iter(bfs_reach(cell, |cell| adjacent_floor(map, *cell)));
            seen.extend(region.iter().copied());
            largest = std::cmp::max_by_key(region, largest, Vec::len);
        }
    }
    largest
}

impl TownLogic {
    /// Steps each subgame, or starts it if it has no scoreboard yet. A subgame can thus be added to a stored or running
    /// town.
    fn run_subgames(&self, world: &mut World<'_>) {
        for (index, game) in self.games.iter().enumerate() {
            let Some(subgame) = &game.subgame else { continue };
            let mut scene = Scene::new(self, game, world);
            if scene.scoreboard().is_some() {
                subgame.step(&mut scene);
            } else {
                scene.spawn_scoreboard(index);
                subgame.start(&mut scene);
            }
        }
    }
}

impl Logic for TownLogic {
    type Operation = Operation;
    const STEPS: bool = true;

    fn start(&self, world: &mut World<'_>) {
        let mut scene = Scene::new(self, &self.games[0], world);
        for (kind, count) in &self.items {
            for _ in 0..*count {
                scene.scatter(kind);
            }
        }
        self.run_subgames(world);
    }

    fn apply(&self, operation: &Operation, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let character = self.present_character(player, world);
        match character.map(|it| (it, self.game_of(it))) {
            Some((character, game @ GameSettings { subgame: Some(subgame), .. })) => {
                let mut scene = Scene::new(self, game, world);
                scene.scoreboard().and_then(|_| subgame.act(&mut scene, character, operation))
            }
            _ => operation.dispatch(self, player, world),
        }
    }

    fn step(&self, world: &mut World<'_>) {
        movement::step(self, world);
        self.run_subgames(world);
    }

    fn leave(&self, player: WorkspaceId, world: &mut World<'_>) {
        let Some(character) = self.character_of(player, world) else { return };
        Scene::new(self, self.game_of(character), world).withdraw(character, |_| true);
        world.despawn(character.id());
    }

    fn pause(&self, player: WorkspaceId, world: &mut World<'_>) {
        let Some(character) = self.character_of(player, world) else { return };
        // Drop the subgame's items, which the other players need to play on.
        Scene::new(self, self.game_of(character), world).withdraw(character, |item| !item.game().is_empty());
        self.fields.is_away.set(world, character.id(), true);
        self.set_course(character, (DVec3::ZERO, Vec::new()), world);
    }

    /// Counts the characters that are inside a wall or overloaded, and the items whose holder no longer exists.
    fn violations(&self, world: &View) -> usize {
        let things = Vec::from_iter(world.entities().map(|entity| Thing { entity, fields: &self.fields }));
        let mut holders = IndexMap::<_, Vec<Thing<'_>>>::new();
        for item in &things {
            if let Some(holder) = item.holder() {
                holders.entry(holder).or_default().push(*item);
            }
        }
        let is_violation = |thing: &&Thing<'_>| {
            let game = self.game_of(**thing);
            let held = holders.swap_remove(&thing.id()).unwrap_or_default();
            let is_overloaded = game.weight(held.into_iter()) > game.capacity.into();
            thing.is_present() && (is_overloaded || !self.map.is_floor(self.map.cell_at(thing.position())))
        };
        things.iter().filter(is_violation).count() + holders.values().map(Vec::len).sum::<usize>()
    }
}
