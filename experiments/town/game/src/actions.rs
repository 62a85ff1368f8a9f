//! The town's default handling of each operation, which a subgame can override.

use plugsync_workspace_model::{DVec3, EntityId, Outcome, Seed, WorkspaceId, World};

use crate::generated::thing::Handlers;
use crate::limits::{MAX_CHAT_CHARS, MAX_NAME_CHARS, MAX_WAYPOINTS};
use crate::logic::TownLogic;
use crate::thing::CHARACTER;
use crate::{Scene, Thing};

/// A character stores its last few chat lines, so that a client which skips a state still sees them all.
const KEPT_LINES: usize = 4;

fn is_one_line(text: &str, max_chars: usize) -> bool {
    !text.trim().is_empty() && text.chars().count() <= max_chars && !text.contains(char::is_control)
}

impl TownLogic {
    /// A player's character and the scene of its current game, if the character is present.
    fn character_and_scene<'s, 'w: 's>(
        &'s self,
        player: WorkspaceId,
        world: &'s mut World<'w>,
    ) -> Option<(Thing<'s>, Scene<'s, 'w>)> {
        let character = self.present_character(player, world)?;
        Some((character, Scene::new(self, self.game_of(character), world)))
    }

    pub(crate) fn set_course(
        &self,
        character: Thing<'_>,
        (velocity, route): (DVec3, Vec<DVec3>),
        world: &mut World<'_>,
    ) {
        self.fields.velocity.set(world, character.id(), velocity);
        if route != self.fields.route.get(character.entity) {
            self.fields.route.set(world, character.id(), route);
        }
    }

    fn change_game(&self, name: &str, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let next = self.games.iter().find(|game| game.name == name)?;
        let (character, mut scene) = self.character_and_scene(player, world).filter(|(it, _)| it.game() != name)?;
        let fits = next.weight_brought(scene.held_by(character.id())) <= next.capacity.into();
        scene.withdraw(character, |item| !fits || !item.game().is_empty());
        let size =
            |team: &i64| scene.things().filter(|it| it.is_present() && (it.game(), it.team()) == (name, *team)).count();
        let smallest = (1..=next.subgame.as_ref().map_or(0, |it| it.teams().into())).min_by_key(size);
        let id = character.id();
        self.fields.game.set(world, id, name.into());
        self.fields.team.set(world, id, smallest.unwrap_or_default());
        self.fields.score.set(world, id, 0);
        self.fields.deadline.set(world, id, 0);
        Some(Outcome::Done)
    }
}

impl Handlers for TownLogic {
    /// Spawns the player's character, or reactivates it if the player is returning to a stored town.
    fn on_enter(&self, name: String, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        if let Some(character) = self.character_of(player, world) {
            self.fields.is_away.set(world, character.id(), false);
            return Some(Outcome::Done);
        }
        if !is_one_line(&name, MAX_NAME_CHARS) {
            return None;
        }
        let character = world.spawn();
        world.teleport(
            character,
            self.random_position(&mut Seed::new(player.index.into()).numbered(player.instance.into()).random()),
        );
        self.fields.kind.set(world, character, CHARACTER.into());
        self.fields.name.set(world, character, name);
        Some(Outcome::Done)
    }

    fn on_steer(&self, way: DVec3, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let character = self.present_character(player, world)?;
        self.set_course(character, (way.with_z(0.0).normalize_or_zero() * self.speed, Vec::new()), world);
        Some(Outcome::Done)
    }

    fn on_walk(&self, route: Vec<DVec3>, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let is_open = |point: &DVec3| point.z == 0.0 && self.map.is_floor(self.map.cell_at(*point));
        let character = self
            .present_character(player, world)
            .filter(|_| route.len() <= MAX_WAYPOINTS && route.iter().all(is_open))?;
        self.set_course(character, (DVec3::ZERO, route), world);
        Some(Outcome::Done)
    }

    /// The outcome is `Lost` if another character took the item first, or if the item is too heavy.
    fn on_pick_up(&self, item: EntityId, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let (character, mut scene) = self.character_and_scene(player, world)?;
        let item = scene.get(item).filter(|item| item.is_for(character) && scene.is_in_reach(character, *item))?;
        let is_taken = item.holder().and_then(|holder| scene.get(holder)).is_some_and(|holder| !holder.is_item());
        if is_taken || !scene.can_carry(character, item, None) {
            return Some(Outcome::Lost);
        }
        scene.give(item, Some(character));
        Some(Outcome::Won(scene.catalogue().value(item.kind())))
    }

    fn on_drop(&self, item: EntityId, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let (character, mut scene) = self.character_and_scene(player, world)?;
        scene.give(scene.get(item).filter(|item| item.holder() == Some(character.id()))?, None);
        Some(Outcome::Done)
    }

    /// An offer stands until its item changes hands. A matching offer from the other side completes the trade.
    fn on_offer(&self, give: EntityId, get: EntityId, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let (character, mut scene) = self.character_and_scene(player, world)?;
        let give = scene.get(give).filter(|item| item.holder() == Some(character.id()) && item.game().is_empty())?;
        let get = scene.get(get).filter(|item| item.is_item() && item.game().is_empty())?;
        let other =
            get.holder().and_then(|holder| scene.get(holder)).filter(|it| it.is_present() && it.id() != character.id());
        let Some(other) = other else { return Some(Outcome::Lost) };
        if get.wanted() != Some(give.id()) {
            self.fields.wanted.set(scene.world(), give.id(), Some(get.id()));
            return Some(Outcome::Done);
        }
        let both_can = scene.can_carry(character, get, Some(give)) && scene.can_carry(other, give, Some(get));
        if !both_can || !scene.is_in_reach(character, other) {
            return Some(Outcome::Lost);
        }
        scene.give(give, Some(other));
        scene.give(get, Some(character));
        Some(Outcome::Won(scene.catalogue().value(get.kind())))
    }

    fn on_say(&self, text: String, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        let Thing { entity, fields } =
            self.present_character(player, world).filter(|_| is_one_line(&text, MAX_CHAT_CHARS))?;
        let said = fields.said.get(entity);
        let kept = said[said.len().saturating_sub(KEPT_LINES - 1)..].iter().map(|line| (*line).into());
        fields.said.set(world, entity.id(), kept.chain([text]).collect());
        fields.sayings.set(world, entity.id(), fields.sayings.get(entity).saturating_add(1));
        Some(Outcome::Done)
    }

    fn on_join(&self, game: String, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        self.change_game(&game, player, world)
    }

    fn on_quit(&self, player: WorkspaceId, world: &mut World<'_>) -> Option<Outcome> {
        self.change_game("", player, world)
    }

    /// Always refused: only subgames define actions to perform.
    fn on_perform(&self, _: String, _: EntityId, _: WorkspaceId, _: &mut World<'_>) -> Option<Outcome> {
        None
    }
}
