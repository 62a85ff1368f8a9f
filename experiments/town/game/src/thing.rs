use plugsync_workspace_model::{DVec3, Entity, EntityId};

use crate::Fields;

pub(crate) const CHARACTER: &str = "character";
pub(crate) const SCOREBOARD: &str = "scoreboard";

/// An entity of the town: a character, an item, or a subgame's scoreboard.
#[derive(Debug, Clone, Copy)]
pub struct Thing<'a> {
    pub(crate) entity: Entity<'a>,
    pub(crate) fields: &'a Fields,
}

impl<'a> Thing<'a> {
    /// The entity's id.
    pub fn id(self) -> EntityId {
        self.entity.id()
    }

    /// The position. A held item is at its holder's position.
    pub fn position(self) -> DVec3 {
        self.entity.position()
    }

    /// An item's type, or else `character` or `scoreboard`.
    pub fn kind(self) -> &'a str {
        self.fields.kind.get(self.entity)
    }

    /// The name of the subgame that the thing belongs to. It is empty for the town itself.
    pub fn game(self) -> &'a str {
        self.fields.game.get(self.entity)
    }

    /// The team, numbered from 1, or 0 for none. On a scoreboard, the team that won the last round.
    pub fn team(self) -> i64 {
        self.fields.team.get(self.entity)
    }

    /// A character's points. On a scoreboard, how many rounds have been won.
    pub fn score(self) -> i64 {
        self.fields.score.get(self.entity)
    }

    /// The character or the item that holds an item.
    pub fn holder(self) -> Option<EntityId> {
        self.fields.holder.get(self.entity)
    }

    /// The item that this item is offered in exchange for. On a scoreboard, a character with a special part, such as
    /// the hider.
    pub fn wanted(self) -> Option<EntityId> {
        self.fields.wanted.get(self.entity)
    }

    /// The tick at which a subgame's timer for this thing expires.
    pub fn deadline(self) -> i64 {
        self.fields.deadline.get(self.entity)
    }

    /// A character's name. On a scoreboard, the name of the last round's winner, unless teams play.
    pub fn name(self) -> &'a str {
        self.fields.name.get(self.entity)
    }

    /// Whether it is a character whose player is in the game.
    pub fn is_present(self) -> bool {
        self.kind() == CHARACTER && !self.fields.is_away.get(self.entity)
    }

    /// Whether it is an item.
    pub fn is_item(self) -> bool {
        ![CHARACTER, SCOREBOARD].contains(&self.kind())
    }

    /// Whether this is an item that `character` may handle: one of the town, or of the character's subgame.
    pub fn is_for(self, character: Thing<'_>) -> bool {
        self.is_item() && (self.game().is_empty() || self.game() == character.game())
    }
}
