//! A person's side of the town: keys, commands and chat.

use std::collections::BTreeMap;
use std::mem;

use plugsync_workspace_model::{Actor, DVec3, EntityId, Keys, Outcome, StoreHandle, Ticket};

use crate::actions::MOST_CHARS;
use crate::thing::SCOREBOARD;
use crate::{Operation, Situation, Thing};

/// An operation, with what to say if it works, and if not.
type Attempt = (Operation, Option<String>, String);

#[derive(Default)]
pub(crate) struct Console {
    /// What was last steered, and the ticket for that.
    steering: Option<(DVec3, Ticket<Outcome>)>,
    was_acting: bool,
    attempts: Vec<(Ticket<Outcome>, Option<String>, String)>,
    /// How many lines of each character have been heard. `None` before the first frame.
    heard: Option<BTreeMap<EntityId, i64>>,
}

impl Console {
    pub(crate) fn attend(&mut self, actor: &Actor, store: StoreHandle, situation: &Situation<'_>, keys: Keys) {
        self.listen(actor, situation);
        let is_refused = |ticket: &Ticket<Outcome>| ticket.outcome().is_some_and(|verdict| verdict.is_err());
        if self.steering.as_ref().is_none_or(|(way, ticket)| *way != keys.direction || is_refused(ticket)) {
            self.steering = Some((keys.direction, actor.submit(store, &Operation::Steer { way: keys.direction })));
        }
        let is_pressed = !mem::replace(&mut self.was_acting, keys.action) && keys.action;
        // One line in a frame keeps within the pace that the rules allow.
        for wish in
            is_pressed.then(|| pick_up(situation)).into_iter().chain(actor.typed().map(|it| obey(it.trim(), situation)))
        {
            match wish {
                Ok((operation, done, failed)) => self.attempts.push((actor.submit(store, &operation), done, failed)),
                Err(answer) => actor.tell(answer),
            }
        }
        for (ticket, done, failed) in self.attempts.extract_if(.., |(ticket, ..)| ticket.outcome().is_some()) {
            let has_worked = matches!(ticket.outcome(), Some(Ok(Outcome::Done | Outcome::Won(_))));
            (if has_worked { done } else { Some(failed) }).into_iter().for_each(|line| actor.tell(line));
        }
    }

    fn listen(&mut self, actor: &Actor, situation: &Situation<'_>) {
        let (fields, characters) = (situation.me.fields, situation.things.iter().filter(|thing| thing.is_present()));
        let counts = BTreeMap::from_iter(characters.clone().map(|it| (it.id(), fields.sayings.get(it.entity))));
        let Some(heard) = &mut self.heard else {
            self.heard = Some(counts);
            return actor.tell(help(situation));
        };
        for (character, count) in characters.zip(counts.values()) {
            // A prediction that is taken back lowers the count for a moment.
            let earlier = heard.entry(character.id()).or_insert(*count);
            let (said, new) = (fields.said.get(character.entity), count.saturating_sub(*earlier).max(0) as usize);
            said[said.len().saturating_sub(new)..]
                .iter()
                .for_each(|line| actor.tell(format!("{}: {line}", character.name())));
            *earlier = *count.max(earlier);
        }
        heard.retain(|id, _| counts.contains_key(id));
    }
}

fn help(situation: &Situation<'_>) -> String {
    let games = situation.town.games[1..].iter().map(|game| format!(", /join {}", game.name));
    let actions =
        situation.town.game_of(situation.me).subgame.iter().flat_map(|it| it.actions()).map(|it| format!(", /{it}"));
    let further = String::from_iter(games.chain(actions));
    format!("Space picks up. Type to chat, or /bag, /drop ITEM, /offer ITEM for ITEM, /scores{further}, /quit")
}

fn pick_up(situation: &Situation<'_>) -> Result<Attempt, String> {
    let is_loose = |item: Thing<'_>| item.holder().and_then(|holder| situation.get(holder)).is_none_or(Thing::is_item);
    let is_at_hand = |item: Thing<'_>| item.is_for(situation.me) && is_loose(item) && situation.is_in_reach(item);
    let item =
        situation.nearest(|it| is_at_hand(it) && situation.could_take(it)).or_else(|| situation.nearest(is_at_hand));
    let item = item.ok_or("There is nothing for you in reach.")?;
    let (done, failed) = (
        format!("You pick up: {}", describe(item, situation)),
        format!("You cannot take: {}", describe(item, situation)),
    );
    Ok((Operation::PickUp { item: item.id() }, Some(done), failed))
}

fn describe(item: Thing<'_>, situation: &Situation<'_>) -> String {
    let (kind, catalogue) = (item.kind(), situation.catalogue());
    let team = if item.team() > 0 { format!(", team {}", item.team()) } else { String::new() };
    format!("{kind} (weight {}, value {}{team})", catalogue.weight(kind), catalogue.value(kind))
}

/// The error is an answer that needs no operation.
fn obey(line: &str, situation: &Situation<'_>) -> Result<Attempt, String> {
    let Some(command) = line.strip_prefix('/') else {
        let failed = format!("That was not said. A line has at most {MOST_CHARS} characters.");
        return Ok((Operation::Say { text: line.into() }, None, failed));
    };
    let (me, (verb, rest)) =
        (situation.me, command.split_once(' ').map_or((command, ""), |(verb, rest)| (verb, rest.trim())));
    let is_a = |item: Thing<'_>, kind: &str| kind.is_empty() || situation.catalogue().is_a(item.kind(), kind);
    let own = |kind: &str| {
        situation.held_by(me).find(|item| is_a(*item, kind)).ok_or(String::from("You carry no such item."))
    };
    let is_action = situation.town.game_of(me).subgame.iter().any(|subgame| subgame.actions().contains(&verb));
    let (operation, done) = match (verb, rest.split_once(" for ")) {
        ("bag", _) => return Err(bag(situation)),
        ("scores", _) => return Err(scores(situation)),
        ("drop", _) => {
            own(rest).map(|item| (Operation::Drop { item: item.id() }, format!("You drop: {}", item.kind())))?
        }
        ("offer", Some((give, get))) => {
            let theirs = situation.nearest(|item| is_a(item, get) && item.holder().is_some_and(|it| it != me.id()));
            let (give, get) = (own(give)?, theirs.ok_or("Nobody near you carries such an item.")?);
            (
                Operation::Offer { give: give.id(), get: get.id() },
                format!("You offer: {} for {}", give.kind(), get.kind()),
            )
        }
        ("join", _) if !rest.is_empty() => {
            (Operation::Join { game: rest.into() }, format!("You play {rest}. Type /help."))
        }
        ("quit", _) => (Operation::Quit, format!("You leave {}.", me.game())),
        _ if is_action => {
            let is_opponent =
                |it: Thing<'_>| it.is_present() && it.game() == me.game() && (it.team() != me.team() || it.team() == 0);
            let target = situation.nearest(is_opponent).ok_or("No opponent is near.")?;
            (Operation::Perform { action: verb.into(), target: target.id() }, format!("You {verb} {}.", target.name()))
        }
        _ => return Err(help(situation)),
    };
    Ok((operation, Some(done), format!("That did not work: {line}")))
}

fn bag(situation: &Situation<'_>) -> String {
    let ((load, capacity), items) = (situation.load(), situation.held_by(situation.me));
    format!(
        "You carry {load} of {capacity}{}",
        String::from_iter(items.map(|item| format!("; {}", describe(item, situation))))
    )
}

fn scores(situation: &Situation<'_>) -> String {
    let entry = |thing: Thing<'_>| match (thing.kind(), thing.team()) {
        (SCOREBOARD, _) => Some(format!("Rounds won: {}", thing.score())),
        (_, 0) => thing.is_present().then(|| format!("{}: {}", thing.name(), thing.score())),
        (_, team) => thing.is_present().then(|| format!("{} of team {team}: {}", thing.name(), thing.score())),
    };
    if situation.me.game().is_empty() {
        "Only subgames have scores.".into()
    } else {
        Vec::from_iter(situation.own().filter_map(entry)).join("; ")
    }
}
