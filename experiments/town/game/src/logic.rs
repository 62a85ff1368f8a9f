//! The data that a town's rules run on, and the queries that rules, subgames and roles share.

use std::sync::Arc;

use plugsync_workspace_model::map::{Cell, Map};
use plugsync_workspace_model::{DVec3, PlugIn, Random, WorkspaceId, World};
use rand::RngExt;

use crate::{Catalogue, Fields, Subgame, Thing};

/// The town's rules, validated and with their map loaded.
pub(crate) struct TownLogic {
    pub(crate) fields: Fields,
    pub(crate) map: Arc<Map>,
    pub(crate) reachable_cells: Vec<Cell>,
    pub(crate) speed: f64,
    pub(crate) radius: f64,
    pub(crate) reach: f64,
    pub(crate) items: Vec<(String, u32)>,
    /// The town itself, whose name is empty, followed by its subgames.
    pub(crate) games: Vec<GameSettings>,
}

pub(crate) struct GameSettings {
    pub(crate) name: String,
    pub(crate) subgame: Option<PlugIn<dyn Subgame>>,
    pub(crate) catalogue: Catalogue,
    pub(crate) capacity: u32,
}

impl GameSettings {
    /// The total weight of some items. An item whose type is not in this game's catalogue weighs nothing.
    pub(crate) fn weight<'a>(&self, items: impl Iterator<Item = Thing<'a>>) -> u64 {
        items.map(|item| u64::from(self.catalogue.weight(item.kind()))).sum()
    }

    /// The weight that a character who holds these items would bring into this game. Subgame items are left behind.
    pub(crate) fn weight_brought<'a>(&self, held: impl Iterator<Item = Thing<'a>>) -> u64 {
        self.weight(held.filter(|item| item.game().is_empty()))
    }
}

impl TownLogic {
    /// The game that a character is in. That is the town if a stored world names a subgame that no longer exists.
    pub(crate) fn game_of(&self, character: Thing<'_>) -> &GameSettings {
        self.games.iter().find(|game| game.name == character.game()).unwrap_or(&self.games[0])
    }

    pub(crate) fn random_position(&self, random: &mut Random) -> DVec3 {
        self.map.centre(self.reachable_cells[random.random_range(0..self.reachable_cells.len())])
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
