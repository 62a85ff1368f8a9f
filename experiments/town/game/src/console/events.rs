//! Tells a person what has happened, by comparing each read of the town with the one before.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use plugsync_workspace_model::EntityId;

use super::wording;
use crate::thing::SCOREBOARD;
use crate::{Situation, Thing};

pub(super) struct EventReporter {
    /// How many lines of each character have been heard.
    seen_lines: BTreeMap<EntityId, i64>,
    /// The person's subgame, and every thing, when events were last looked for.
    game: String,
    before: BTreeMap<EntityId, ThingSnapshot>,
    /// Items whose next change of hands the person has been told of already.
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
            let (said, count) = (fields.said.get(character.entity), fields.sayings.get(character.entity));
            let seen_lines = earlier.get(&character.id()).copied().unwrap_or(count);
            let new = said.len().min(count.saturating_sub(seen_lines).max(0) as usize);
            lines.extend(said[said.len() - new..].iter().map(|line| format!("{}: {line}", character.name())));
            // A prediction that is taken back lowers the count for a moment.
            self.seen_lines.insert(character.id(), count.max(seen_lines));
        }
        lines
    }

    /// What else has happened since the last call, and concerns the person.
    pub(super) fn events(&mut self, situation: &Situation<'_>) -> Vec<String> {
        let (game, mut lines) = (situation.me.game(), Vec::new());
        if game != self.game {
            lines.push(if game.is_empty() { format!("You leave {}.", self.game) } else { wording::rules(situation) });
            self.game = game.into();
        }
        lines.extend(self.transfers(situation));
        lines.extend(situation.things.iter().filter_map(|item| self.offer(*item, situation)));
        if !game.is_empty() {
            // The end of a round comes after the points that have brought it about.
            let (boards, others): (Vec<_>, Vec<_>) = situation.own().partition(|thing| thing.kind() == SCOREBOARD);
            lines.extend(others.into_iter().chain(boards).filter_map(|thing| self.progress(thing, situation)));
        }
        self.before = snapshot(situation);
        lines
    }

    /// Trades within sight, and whatever enters or leaves the person's bag.
    fn transfers(&mut self, situation: &Situation<'_>) -> Vec<String> {
        let transfers = Vec::from_iter(situation.things.iter().filter_map(|&item| {
            let (from, to) = (self.before.get(&item.id())?.holder, item.holder());
            (from != to && !self.suppressed.remove(&item.id())).then_some(ItemTransfer { item, from, to })
        }));
        let (me, mut lines) = (situation.me, Vec::new());
        let character = |id: Option<EntityId>| situation.get(id?).filter(|thing| thing.is_present());
        for ItemTransfer { item, from, to } in &transfers {
            let answer = transfers.iter().find(|it| (it.from, it.to) == (*to, *from));
            if let (Some(answer), Some(giver), Some(taker)) = (answer, character(*from), character(*to)) {
                let (given, received) = (item.kind(), answer.item.kind());
                let is_in_sight = giver.position().distance(me.position()) <= situation.sight;
                // Each trade is two transfers, of which only one is told.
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

    /// A new offer of an item for one of the person's.
    fn offer(&self, item: Thing<'_>, situation: &Situation<'_>) -> Option<String> {
        let own = situation.get(item.wanted()?).filter(|own| own.holder() == Some(situation.me.id()))?;
        let is_new = self.before.get(&item.id()).is_none_or(|before| before.wanted != item.wanted());
        let (name, offered, own) = (situation.other_holder(item)?.name(), item.kind(), own.kind());
        is_new.then(|| format!("{name} offers their {offered} for your {own}. To accept: /offer {own} for {offered}"))
    }

    /// What a thing of the person's subgame says of how that is going.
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
