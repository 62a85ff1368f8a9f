//! Reports events to a player, by comparing each read of the town with the previous one.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use plugsync_workspace_model::EntityId;

use super::wording;
use crate::thing::SCOREBOARD;
use crate::{Situation, Thing};

pub(super) struct EventReporter {
    /// For each character, how many of its chat lines have been seen.
    seen_lines: BTreeMap<EntityId, i64>,
    /// The player's subgame at the last check for events. `before` holds the state of each thing at that time.
    game: String,
    before: BTreeMap<EntityId, ThingSnapshot>,
    /// Items whose next transfer is not reported, because a command's own message has reported it.
    suppressed: BTreeSet<EntityId>,
}

struct ThingSnapshot {
    holder: Option<EntityId>,
    wanted: Option<EntityId>,
    score: i64,
}

/// An item that has changed hands.
struct ItemTransfer<'a> {
    item: Thing<'a>,
    from: Option<EntityId>,
    to: Option<EntityId>,
}

impl EventReporter {
    pub(super) fn new(situation: &Situation<'_>) -> Self {
        Self {
            seen_lines: BTreeMap::new(),
            game: String::new(),
            before: snapshot(situation),
            suppressed: BTreeSet::new(),
        }
    }

    pub(super) fn suppress(&mut self, items: Vec<EntityId>) {
        self.suppressed.extend(items);
    }

    /// The lines that characters have said since the last call.
    pub(super) fn chat(&mut self, situation: &Situation<'_>) -> Vec<String> {
        let fields = situation.me.fields;
        let earlier = mem::take(&mut self.seen_lines);
        let mut lines = Vec::new();
        for character in situation.things.iter().filter(|thing| thing.is_present()) {
            let said = fields.said.get(character.entity);
            let count = fields.sayings.get(character.entity);
            let seen_lines = earlier.get(&character.id()).copied().unwrap_or(count);
            let new = said.len().min(count.saturating_sub(seen_lines).max(0) as usize);
            lines.extend(said[said.len() - new..].iter().map(|line| format!("{}: {line}", character.name())));
            // A rolled-back prediction lowers the count for a moment, which must not make a line show twice.
            self.seen_lines.insert(character.id(), count.max(seen_lines));
        }
        lines
    }

    /// The events since the last call that concern the player, other than chat.
    pub(super) fn events(&mut self, situation: &Situation<'_>) -> Vec<String> {
        let game = situation.me.game();
        let mut lines = Vec::new();
        if game != self.game {
            lines.push(if game.is_empty() { format!("You leave {}.", self.game) } else { wording::rules(situation) });
            self.game = game.into();
        }
        lines.extend(self.transfers(situation));
        lines.extend(situation.things.iter().filter_map(|item| self.offer(*item, situation)));
        if !game.is_empty() {
            // Report scoreboards last, so that the end of a round follows the points that ended it.
            let (boards, others): (Vec<_>, Vec<_>) = situation.own().partition(|thing| thing.kind() == SCOREBOARD);
            lines.extend(others.into_iter().chain(boards).filter_map(|thing| self.progress(thing, situation)));
        }
        self.before = snapshot(situation);
        lines
    }

    /// Reports trades within sight, and items that enter or leave the player's bag.
    fn transfers(&mut self, situation: &Situation<'_>) -> Vec<String> {
        let transfers = Vec::from_iter(situation.things.iter().filter_map(|&item| {
            let from = self.before.get(&item.id())?.holder;
            let to = item.holder();
            (from != to && !self.suppressed.remove(&item.id())).then_some(ItemTransfer { item, from, to })
        }));
        let me = situation.me;
        let mut lines = Vec::new();
        let character = |id: Option<EntityId>| situation.get(id?).filter(|thing| thing.is_present());
        for ItemTransfer { item, from, to } in &transfers {
            let answer = transfers.iter().find(|it| (it.from, it.to) == (*to, *from));
            if let (Some(answer), Some(giver), Some(taker)) = (answer, character(*from), character(*to)) {
                let given = item.kind();
                let received = answer.item.kind();
                let is_in_sight = giver.position().distance(me.position()) <= situation.sight;
                // A trade is two transfers, so report only one of them.
                if giver.id() == me.id() {
                    lines.push(format!("You trade your {given} for the {received} of {}.", taker.name()));
                } else if taker.id() != me.id() && giver.id() < taker.id() && is_in_sight {
                    lines.push(format!("{} trades with {}: {given} for {received}.", giver.name(), taker.name()));
                }
            } else if *from == Some(me.id()) {
                lines.push(format!("You no longer carry the {}.", item.kind()));
            } else if *to == Some(me.id()) {
                lines.push(format!("You now carry: {}", wording::item(*item, situation)));
            }
        }
        lines
    }

    /// Reports a new offer of `item` in exchange for one of the player's items.
    fn offer(&self, item: Thing<'_>, situation: &Situation<'_>) -> Option<String> {
        let own = situation.get(item.wanted()?).filter(|own| own.holder() == Some(situation.me.id()))?;
        let is_new = self.before.get(&item.id()).is_none_or(|before| before.wanted != item.wanted());
        let name = situation.other_holder(item)?.name();
        let offered = item.kind();
        let own = own.kind();
        is_new.then(|| format!("{name} offers their {offered} for your {own}. To accept: /offer {own} for {offered}"))
    }

    /// Reports progress in the player's subgame: a new item, a point, or the end of a round.
    fn progress(&self, thing: Thing<'_>, situation: &Situation<'_>) -> Option<String> {
        let Some(before) = self.before.get(&thing.id()) else {
            return thing.is_item().then(|| format!("The {} has appeared.", wording::with_team(thing.kind(), thing)));
        };
        let score = Some(thing.score()).filter(|score| *score > before.score)?;
        Some(match (thing.kind(), thing.team(), thing.name()) {
            (SCOREBOARD, 0, "") => format!("Round {score} is over."),
            (SCOREBOARD, 0, winner) => format!("{winner} wins round {score}."),
            (SCOREBOARD, team, _) => format!("Team {team} wins round {score}."),
            _ if thing.id() == situation.me.id() => format!("You score, and have {score}."),
            (.., name) => format!("{} scores, and has {score}.", wording::with_team(name, thing)),
        })
    }
}

fn snapshot(situation: &Situation<'_>) -> BTreeMap<EntityId, ThingSnapshot> {
    let snapshot =
        |thing: &Thing<'_>| ThingSnapshot { holder: thing.holder(), wanted: thing.wanted(), score: thing.score() };
    situation.things.iter().map(|thing| (thing.id(), snapshot(thing))).collect()
}
