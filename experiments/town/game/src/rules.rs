//! The rules `Town`, as they are declared and as they run.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use pathfinding::prelude::bfs_reach;
use plugsync_workspace_model::map::{Cell, Map};
use plugsync_workspace_model::{Assets, Count, DVec3, FilePath, Logic, Outcome, PlugIn, Positive, Problem, Random};
use plugsync_workspace_model::{Rulebook, Rules, Schema, View, WorkspaceId, World};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::pathfinder::beside;
use crate::{Catalogue, Fields, ItemType, Operation, Scene, Subgame, Thing, movement};

const MOST_SUBGAMES: usize = 64;

#[derive(Debug, Serialize, Deserialize)]
struct Town {
    map: FilePath,
    #[serde(default = "positive::<10>")]
    tick_hz: Positive,
    #[serde(default = "positive::<50>")]
    speed: Positive,
    /// That of a character.
    #[serde(default = "positive::<3>")]
    radius: Positive,
    /// How far away a character can handle something.
    #[serde(default = "positive::<15>")]
    reach: Positive,
    /// The weight that a character can carry.
    #[serde(default = "usual_capacity")]
    capacity: u32,
    #[serde(default)]
    item_types: IndexMap<String, ItemType>,
    /// How many of each type lie about at the start.
    #[serde(default)]
    items: IndexMap<String, Count<10_000>>,
    #[serde(default)]
    subgames: IndexMap<String, PlugIn<dyn Subgame>>,
}

pub(crate) fn positive<const N: u32>() -> Positive {
    Positive::clamped(N.into())
}

fn usual_capacity() -> u32 {
    20
}

#[typetag::serde]
impl Rules for Town {
    fn prepare(&self, schema: &Schema, assets: &mut Assets) -> Result<Rulebook, Problem> {
        let (fields, map) = (Fields::bind(schema, "Town")?, Map::load(&self.map, assets).map_err(|it| it.at("map"))?);
        let catalogue = Catalogue::new(&self.item_types, Vec::new()).map_err(|it| it.at("item_types"))?;
        self.items
            .keys()
            .try_for_each(|kind| catalogue.require(kind).map_err(|it| it.in_key().at(kind).at("items")))?;
        Problem::unless_within("subgames", self.subgames.len(), 0..=MOST_SUBGAMES)?;
        let mut games = vec![Game { name: String::new(), subgame: None, catalogue, capacity: self.capacity }];
        for (name, subgame) in &self.subgames {
            let catalogue =
                Problem::unless_printable(name).and_then(|()| Catalogue::new(&self.item_types, subgame.item_types()));
            let catalogue = catalogue.map_err(|it| it.at(name).at("subgames"))?;
            let capacity = subgame.capacity().unwrap_or(self.capacity);
            games.push(Game { name: name.clone(), subgame: Some(subgame.clone()), catalogue, capacity });
        }
        let (speed, radius, reach) = (self.speed.get(), self.radius.get(), self.reach.get());
        let items = self.items.iter().map(|(kind, count)| (kind.clone(), count.get())).collect();
        Rulebook::new(
            Charter { fields, streets: largest_region(&map), map, speed, radius, reach, items, games },
            self.tick_hz,
        )
    }
}

/// Everything is put here, so that all can reach it.
fn largest_region(map: &Map) -> Vec<Cell> {
    let (mut seen, mut largest) = (BTreeSet::new(), Vec::new());
    for cell in map.cells().filter(|cell| map.is_floor(*cell)) {
        if !seen.contains(&cell) {
            let region = Vec::from_iter(bfs_reach(cell, |cell| beside(map, *cell)));
            seen.extend(region.iter().copied());
            largest = std::cmp::max_by_key(region, largest, Vec::len);
        }
    }
    largest
}

/// A town that is ready to run.
pub(crate) struct Charter {
    pub(crate) fields: Fields,
    pub(crate) map: Arc<Map>,
    streets: Vec<Cell>,
    pub(crate) speed: f64,
    pub(crate) radius: f64,
    pub(crate) reach: f64,
    items: Vec<(String, u32)>,
    /// The town itself, which has no name, and then its subgames.
    pub(crate) games: Vec<Game>,
}

pub(crate) struct Game {
    pub(crate) name: String,
    pub(crate) subgame: Option<PlugIn<dyn Subgame>>,
    pub(crate) catalogue: Catalogue,
    pub(crate) capacity: u32,
}

impl Game {
    /// The weight of some items. One of another game, or of a type that has gone, weighs nothing.
    pub(crate) fn weight<'a>(&self, items: impl Iterator<Item = Thing<'a>>) -> u64 {
        items.map(|item| u64::from(self.catalogue.weight(item.kind()))).sum()
    }

    /// The weight that one who holds these would bring into it. The items of a subgame stay behind.
    pub(crate) fn weight_brought<'a>(&self, held: impl Iterator<Item = Thing<'a>>) -> u64 {
        self.weight(held.filter(|item| item.game().is_empty()))
    }
}

impl Charter {
    /// The game that a character is in. If a stored world's subgame has gone, that is the town.
    pub(crate) fn game_of(&self, character: Thing<'_>) -> &Game {
        self.games.iter().find(|game| game.name == character.game()).unwrap_or(&self.games[0])
    }

    /// Steps each subgame, or starts it. So one can be added to a town that is stored, or is running.
    fn run_subgames(&self, world: &mut World<'_>) {
        for (place, game) in self.games.iter().enumerate() {
            let (Some(subgame), mut scene) = (&game.subgame, Scene::new(self, game, world)) else { continue };
            if scene.scoreboard().is_some() {
                subgame.step(&mut scene);
            } else {
                scene.put_up_scoreboard(place);
                subgame.start(&mut scene);
            }
        }
    }

    pub(crate) fn somewhere(&self, random: &mut Random) -> DVec3 {
        self.map.centre(self.streets[random.random_range(0..self.streets.len())])
    }

    pub(crate) fn is_in_reach(&self, from: DVec3, to: DVec3) -> bool {
        from.distance(to) <= self.reach && self.map.is_clear(from, to, &mut 0)
    }

    pub(crate) fn present_character<'a>(&'a self, player: WorkspaceId, world: &World<'a>) -> Option<Thing<'a>> {
        self.character_of(player, world).filter(|character| character.is_present())
    }

    pub(crate) fn character_of<'a>(&'a self, player: WorkspaceId, world: &World<'a>) -> Option<Thing<'a>> {
        world.owned_by(player).next().map(|entity| Thing { entity, fields: &self.fields })
    }
}

impl Logic for Charter {
    type Operation = Operation;
    const STEPS: bool = true;

    fn start(&self, world: &mut World<'_>) {
        let mut scene = Scene::new(self, &self.games[0], world);
        self.items.iter().for_each(|(kind, count)| (0..*count).for_each(|_| _ = scene.scatter(kind)));
        self.run_subgames(world);
    }

    fn apply(&self, operation: &Operation, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let character = self.present_character(player, world);
        match character.map(|it| (it, self.game_of(it))) {
            Some((character, game @ Game { subgame: Some(subgame), .. })) => {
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
        // The others could not play on without a subgame's items.
        Scene::new(self, self.game_of(character), world).withdraw(character, |item| !item.game().is_empty());
        self.fields.is_away.set(world, character.id(), true);
        self.set_course(character, (DVec3::ZERO, Vec::new()), world);
    }

    /// Each character in a wall or with more than it can carry, and each item whose holder is gone.
    fn violations(&self, world: &View) -> usize {
        let things = Vec::from_iter(world.entities().map(|entity| Thing { entity, fields: &self.fields }));
        let mut holders = IndexMap::<_, Vec<Thing<'_>>>::new();
        things
            .iter()
            .for_each(|item| item.holder().into_iter().for_each(|id| holders.entry(id).or_default().push(*item)));
        let is_unsound = |thing: &&Thing<'_>| {
            let (game, held) = (self.game_of(**thing), holders.swap_remove(&thing.id()).unwrap_or_default());
            let is_overloaded = game.weight(held.into_iter()) > game.capacity.into();
            thing.is_present() && (is_overloaded || !self.map.is_floor(self.map.cell_at(thing.position())))
        };
        things.iter().filter(is_unsound).count() + holders.values().map(Vec::len).sum::<usize>()
    }
}
