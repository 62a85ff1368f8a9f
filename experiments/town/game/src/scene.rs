use plugsync_workspace_model::{DVec3, EntityId, Outcome, Random, Seed, World};

use crate::logic::{GameSettings, TownLogic};
use crate::thing::SCOREBOARD;
use crate::{Catalogue, Fields, Operation, Thing};

/// A subgame's access to the town during one turn. Reads show the town as it was before the turn.
pub struct Scene<'s, 'w> {
    town: &'s TownLogic,
    game: &'s GameSettings,
    world: &'s mut World<'w>,
    random: Random,
}

impl<'s, 'w: 's> Scene<'s, 'w> {
    pub(crate) fn new(town: &'s TownLogic, game: &'s GameSettings, world: &'s mut World<'w>) -> Self {
        Self { town, game, random: Seed::new(world.tick()).named(&game.name).random(), world }
    }

    /// The field accessors, with which to [`set`](plugsync_workspace_model::Accessor::set) values in the
    /// [`world`](Self::world).
    pub fn fields(&self) -> &'s Fields {
        &self.town.fields
    }

    /// The world, which collects this turn's writes.
    pub fn world(&mut self) -> &mut World<'w> {
        self.world
    }

    /// The item types, including the subgame's own.
    pub fn catalogue(&self) -> &'s Catalogue {
        &self.game.catalogue
    }

    /// The number of the tick that is `seconds` ahead.
    pub fn tick_in(&self, seconds: f64) -> i64 {
        self.world.tick().cast_signed().saturating_add((seconds / self.world.period().secs()).round() as i64)
    }

    /// The thing with this id, if it exists.
    pub fn get(&self, id: EntityId) -> Option<Thing<'s>> {
        self.world.get(id).map(|entity| Thing { entity, fields: self.fields() })
    }

    /// Everything in the town, sorted by id.
    pub fn things(&self) -> impl Iterator<Item = Thing<'s>> + use<'s, 'w> {
        let fields = self.fields();
        self.world.entities().map(move |entity| Thing { entity, fields })
    }

    /// The subgame's own players, items and scoreboard.
    pub fn own(&self) -> impl Iterator<Item = Thing<'s>> + use<'s, 'w> {
        let name = self.game.name.as_str();
        self.things().filter(move |thing| thing.game() == name)
    }

    /// The items that a character or another item holds.
    pub fn held_by(&self, holder: EntityId) -> impl Iterator<Item = Thing<'s>> + use<'s, 'w> {
        self.things().filter(move |item| item.holder() == Some(holder))
    }

    /// The subgame's scoreboard, which exists from the turn after [`start`](crate::Subgame::start).
    pub fn scoreboard(&self) -> Option<Thing<'s>> {
        self.own().find(|thing| thing.kind() == SCOREBOARD)
    }

    /// Whether a character is near enough to handle something, with no wall between.
    pub fn is_in_reach(&self, character: Thing<'_>, thing: Thing<'_>) -> bool {
        self.town.is_in_reach(character.position(), thing.position())
    }

    /// Whether a character has the capacity for `item`, after giving up the item `instead` if there is one.
    pub fn can_carry(&self, character: Thing<'_>, item: Thing<'_>, instead: Option<Thing<'_>>) -> bool {
        let game = self.town.game_of(character);
        let kept = self.held_by(character.id());
        let kept = game.weight(kept.filter(|held| Some(held.id()) != instead.map(Thing::id)));
        kept + u64::from(game.catalogue.weight(item.kind())) <= game.capacity.into()
    }

    /// Handles an operation by the town's default rules.
    pub fn as_usual(&mut self, character: Thing<'_>, operation: &Operation) -> Option<Outcome> {
        operation.dispatch(self.town, character.id().owner(), self.world)
    }

    /// Spawns an item of the subgame at a random position.
    pub fn scatter(&mut self, kind: &str) -> EntityId {
        let item = self.add(kind);
        let position = self.town.random_position(&mut self.random);
        self.world.teleport(item, position);
        item
    }

    /// Takes an item from its holder, if any, and moves it to a random position.
    pub fn scatter_again(&mut self, item: Thing<'_>) {
        self.give(item, None);
        self.world.teleport(item.id(), self.town.random_position(&mut self.random));
    }

    /// Gives an item to a character or to another item, ignoring capacity. With no holder, the item is dropped.
    pub fn give(&mut self, item: Thing<'_>, holder: Option<Thing<'_>>) {
        self.fields().holder.set(self.world, item.id(), holder.map(Thing::id));
        self.fields().wanted.set(self.world, item.id(), None);
        self.fields().velocity.set(self.world, item.id(), DVec3::ZERO);
        if let Some(holder) = holder {
            self.world.teleport(item.id(), holder.position());
        }
    }

    /// Adds to a character's points, or to a scoreboard's rounds. Within a turn, only the last call for each thing
    /// counts.
    pub fn award(&mut self, thing: Thing<'_>, points: i64) {
        self.fields().score.set(self.world, thing.id(), thing.score().saturating_add(points));
    }

    fn add(&mut self, kind: &str) -> EntityId {
        let thing = self.world.spawn();
        self.fields().kind.set(self.world, thing, kind.into());
        self.fields().game.set(self.world, thing, self.game.name.clone());
        thing
    }

    /// Spawns the scoreboard of the game with this index. Scoreboards are placed in a row below the map.
    pub(crate) fn spawn_scoreboard(&mut self, index: usize) {
        let scoreboard = self.add(SCOREBOARD);
        self.world.teleport(scoreboard, self.town.map.centre((6 * index as i32, -1)));
    }

    /// Takes a character out of its subgame, and drops the items that `is_dropped` selects.
    pub(crate) fn withdraw(&mut self, character: Thing<'_>, is_dropped: impl Fn(Thing<'_>) -> bool) {
        if let Some(subgame) = &self.game.subgame {
            subgame.release(self, character);
        }
        self.fields().haste.set(self.world, character.id(), 0.0);
        for item in self.held_by(character.id()) {
            self.give(item, Some(character).filter(|_| !is_dropped(item)));
        }
    }
}
