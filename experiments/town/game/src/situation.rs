//! What a role sees of the town, and what it can decide to do.

use plugsync_workspace_model::{DVec3, EntityId, Tick};

use crate::logic::TownLogic;
use crate::{Catalogue, Operation, Thing};

/// What a role decides that its character should do.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Intention {
    /// Keep doing the same.
    CarryOn,
    /// Finish the current walk, and then walk to a random position.
    Roam,
    /// Find a path to this position, and walk it.
    GoTo(DVec3),
    /// Submit this operation.
    Do(Operation),
}

/// The town as a character last read it.
pub struct Situation<'a> {
    pub(crate) town: &'a TownLogic,
    /// The character itself.
    pub me: Thing<'a>,
    /// Everything in the character's last read, sorted by id.
    pub things: &'a [Thing<'a>],
    /// The tick of the last read.
    pub tick: Tick,
    pub(crate) sight: f64,
}

impl<'a> Situation<'a> {
    /// The item types of the character's current game.
    pub fn catalogue(&self) -> &'a Catalogue {
        &self.town.game_of(self.me).catalogue
    }

    /// The thing with this id, if the character has read it.
    pub fn get(&self, id: EntityId) -> Option<Thing<'a>> {
        self.things.binary_search_by_key(&id, |thing| thing.id()).ok().map(|index| self.things[index])
    }

    /// The things of the character's current game, at any distance.
    pub fn own(&self) -> impl Iterator<Item = Thing<'a>> {
        self.things.iter().copied().filter(|thing| thing.game() == self.me.game())
    }

    /// The items that a character or another item holds.
    pub fn held_by(&self, holder: Thing<'_>) -> impl Iterator<Item = Thing<'a>> + use<'a> {
        let holder = Some(holder.id());
        self.things.iter().copied().filter(move |item| item.holder() == holder)
    }

    /// The nearest other thing that passes `is_wanted` and is within the character's `sight`.
    pub fn nearest(&self, mut is_wanted: impl FnMut(Thing<'a>) -> bool) -> Option<Thing<'a>> {
        let distance = |thing: &Thing<'_>| thing.position().distance(self.me.position());
        let noticed =
            self.things.iter().copied().filter(|thing| thing.id() != self.me.id() && distance(thing) <= self.sight);
        noticed.filter(|thing| is_wanted(*thing)).min_by(|a, b| distance(a).total_cmp(&distance(b)))
    }

    /// The holder of an item, if that is another character who is present.
    pub(crate) fn other_holder(&self, item: Thing<'_>) -> Option<Thing<'a>> {
        self.get(item.holder()?).filter(|holder| holder.is_present() && holder.id() != self.me.id())
    }

    /// Whether a character has room for one item in place of another that it holds.
    pub(crate) fn has_room_to_trade(&self, character: Thing<'_>, given: Thing<'_>, received: Thing<'_>) -> bool {
        let game = self.town.game_of(character);
        let kept = self.held_by(character).filter(|it| it.id() != given.id());
        game.weight(kept) + u64::from(game.catalogue.weight(received.kind())) <= game.capacity.into()
    }

    /// The weight that the character carries, and its capacity.
    pub fn load(&self) -> (u64, u64) {
        let game = self.town.game_of(self.me);
        (game.weight(self.held_by(self.me)), game.capacity.into())
    }

    /// Whether an item is on the ground, and the character is allowed and has room to pick it up.
    pub fn could_take(&self, item: Thing<'_>) -> bool {
        let fits = |(load, capacity): (u64, u64)| load + u64::from(self.catalogue().weight(item.kind())) <= capacity;
        item.is_for(self.me) && item.holder().is_none() && fits(self.load())
    }

    /// Whether the character can handle a thing from where it stands.
    pub fn is_in_reach(&self, thing: Thing<'_>) -> bool {
        self.town.is_in_reach(self.me.position(), thing.position())
    }

    /// The intention to submit `operation` if `thing` is in reach, and otherwise to walk to it.
    pub fn at(&self, thing: Thing<'_>, operation: Operation) -> Intention {
        if self.is_in_reach(thing) { Intention::Do(operation) } else { Intention::GoTo(thing.position()) }
    }

    /// The intention to walk to an item and pick it up, or to roam if there is no item.
    pub fn fetch(&self, item: Option<Thing<'_>>) -> Intention {
        item.map_or(Intention::Roam, |item| self.at(item, Operation::PickUp { item: item.id() }))
    }
}
