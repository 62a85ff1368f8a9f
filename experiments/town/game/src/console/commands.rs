//! Turns a player's commands into operations. Throughout this file, `Err` is a reply to show without submitting
//! anything.

use plugsync_workspace_model::EntityId;

use super::wording;
use crate::items::find_name;
use crate::{Operation, Situation, Thing};

/// An operation to submit, and the messages to show for its outcome.
pub(super) struct CommandAttempt {
    pub(super) operation: Operation,
    pub(super) success: Option<String>,
    /// The items whose transfer the `success` message already reports.
    pub(super) moved: Vec<EntityId>,
    /// The start of the failure message. The reason is appended to it.
    pub(super) failure: String,
    /// Why the operation will probably fail, judged from the player's view. It is still submitted, since the rules
    /// decide.
    pub(super) objection: Option<String>,
}

impl CommandAttempt {
    fn new(operation: Operation, failure: String, situation: &Situation<'_>) -> Self {
        let subgame = situation.town.game_of(situation.me).subgame.as_ref();
        let objection = subgame.and_then(|subgame| subgame.objection(situation, &operation));
        Self { operation, success: None, moved: Vec::new(), failure, objection }
    }

    fn with_success_message<'a>(self, success: String, moved: impl IntoIterator<Item = Thing<'a>>) -> Self {
        Self { success: Some(success), moved: moved.into_iter().map(Thing::id).collect(), ..self }
    }
}

/// Parses a command line without its leading slash, ignoring case.
pub(super) fn parse_command(command: &str, situation: &Situation<'_>) -> Result<CommandAttempt, String> {
    let words = Vec::from_iter(command.split_whitespace());
    let Some((verb, rest)) = words.split_first() else { return Err(wording::help(situation)) };
    match verb.to_lowercase().as_str() {
        "help" => Err(wording::help(situation)),
        "rules" => Err(wording::rules(situation)),
        "bag" => Err(wording::bag(situation)),
        "scores" => Err(wording::scores(situation)),
        "drop" => drop_item(&rest.join(" "), situation),
        "offer" => offer(rest, situation),
        "join" => join(&rest.join(" "), situation),
        "quit" => quit(situation),
        _ => perform(verb, situation),
    }
}

pub(super) fn pick_up(situation: &Situation<'_>) -> Result<CommandAttempt, String> {
    let is_loose = |item: Thing<'_>| item.holder().and_then(|holder| situation.get(holder)).is_none_or(Thing::is_item);
    let is_near = |item: Thing<'_>| item.is_item() && is_loose(item) && situation.is_in_reach(item);
    let item = situation.nearest(|item| is_near(item) && situation.could_take(item));
    let Some(item) = item.or_else(|| situation.nearest(|item| is_near(item) && item.is_for(situation.me))) else {
        return Err(match situation.nearest(is_near) {
            Some(item) => format!("The {} is for the players of {1}. Type /join {1}", item.kind(), item.game()),
            None => "There is nothing for you in reach.".into(),
        });
    };
    let failure = format!("You cannot take the {}", item.kind());
    let mut attempt = CommandAttempt::new(Operation::PickUp { item: item.id() }, failure, situation);
    let ((load, capacity), weight) = (situation.load(), situation.catalogue().weight(item.kind()));
    if load + u64::from(weight) > capacity {
        attempt.objection.get_or_insert(format!("it weighs {weight}, and you already carry {load} of {capacity}"));
    }
    Ok(attempt.with_success_message(format!("You pick up: {}", wording::item(item, situation)), [item]))
}

fn drop_item(kind: &str, situation: &Situation<'_>) -> Result<CommandAttempt, String> {
    let item = match kind {
        "" => situation.held_by(situation.me).next().ok_or("You carry nothing.")?,
        _ => own_items(kind, situation)?[0],
    };
    let failure = format!("You cannot drop the {}", item.kind());
    let attempt = CommandAttempt::new(Operation::Drop { item: item.id() }, failure, situation);
    Ok(attempt.with_success_message(format!("You drop: {}", item.kind()), [item]))
}

fn offer(words: &[&str], situation: &Situation<'_>) -> Result<CommandAttempt, String> {
    let middle = words.iter().position(|word| word.eq_ignore_ascii_case("for"));
    let middle = middle.filter(|index| (1..words.len() - 1).contains(index));
    let middle = middle.ok_or("Say what you give and what you want, as in /offer apple for book")?;
    let own = own_items(&words[..middle].join(" "), situation)?;
    let kind = item_type(&words[middle + 1..].join(" "), situation)?;
    let is_wanted =
        |item: Thing<'_>| situation.catalogue().is_a(item.kind(), kind) && situation.other_holder(item).is_some();
    let asked_for = |item: Thing<'_>| own.iter().copied().find(|own| item.wanted() == Some(own.id()));
    // Prefer accepting a standing offer to making a new one.
    let get = situation.nearest(|item| is_wanted(item) && asked_for(item).is_some());
    let get = get.or_else(|| situation.nearest(is_wanted));
    let (get, other) = get
        .and_then(|item| Some((item, situation.other_holder(item)?)))
        .ok_or_else(|| format!("Nobody near you carries any {kind}."))?;
    let give = asked_for(get).unwrap_or(own[0]);
    let name = other.name();
    if let Some(item) = [give, get].into_iter().find(|item| !item.game().is_empty()) {
        return Err(format!("The {} belongs to {}, and cannot be traded.", item.kind(), item.game()));
    }
    if !situation.has_room_to_trade(situation.me, give, get) {
        return Err(format!("You have no room for the {}. {}", get.kind(), wording::bag(situation)));
    }
    if !situation.has_room_to_trade(other, get, give) {
        return Err(format!("{name} has no room for the {}.", give.kind()));
    }
    let operation = Operation::Offer { give: give.id(), get: get.id() };
    let mut attempt = CommandAttempt::new(operation, format!("You cannot trade with {name}"), situation);
    if !situation.is_in_reach(other) {
        attempt.objection.get_or_insert("you must stand beside them".into());
    }
    Ok(attempt.with_success_message(format!("You offer {name} your {} for their {}.", give.kind(), get.kind()), []))
}

fn join(name: &str, situation: &Situation<'_>) -> Result<CommandAttempt, String> {
    let names = situation.town.games[1..].iter().map(|game| game.name.as_str());
    let Some(name) = find_name(name, names.clone()) else {
        let names = Vec::from_iter(names).join(", ");
        return Err(if names.is_empty() {
            "This town has no subgames.".into()
        } else {
            format!("Join one of: {names}.")
        });
    };
    if name == situation.me.game() {
        return Err(format!("You already play {name}."));
    }
    let attempt =
        CommandAttempt::new(Operation::Join { game: name.into() }, format!("You cannot join {name}"), situation);
    Ok(with_heavy_bag_warning(attempt, name, situation))
}

fn quit(situation: &Situation<'_>) -> Result<CommandAttempt, String> {
    if situation.me.game().is_empty() {
        return Err("You are in no subgame.".into());
    }
    let attempt = CommandAttempt::new(Operation::Quit, format!("You cannot leave {}", situation.me.game()), situation);
    Ok(with_heavy_bag_warning(attempt, "", situation))
}

/// Adds a warning if the bag is too heavy for the `next` game, in which case the rules drop everything in it.
fn with_heavy_bag_warning(attempt: CommandAttempt, next: &str, situation: &Situation<'_>) -> CommandAttempt {
    let Some(next) = situation.town.games.iter().find(|game| game.name == next) else { return attempt };
    let held = || situation.held_by(situation.me);
    let weight = next.weight_brought(held());
    let capacity = next.capacity;
    if weight <= capacity.into() {
        return attempt;
    }
    let kinds = Vec::from_iter(held().map(Thing::kind)).join(", ");
    let line = format!("Your bag weighs {weight}, and now you can carry only {capacity}, so you put down: {kinds}.");
    attempt.with_success_message(line, held())
}

fn perform(verb: &str, situation: &Situation<'_>) -> Result<CommandAttempt, String> {
    let me = situation.me;
    let actions = situation.town.game_of(me).subgame.as_ref().map_or(&[][..], |subgame| subgame.actions());
    let action = find_name(verb, actions.iter().copied())
        .ok_or_else(|| format!("There is no command /{verb} here. {}", wording::help(situation)))?;
    let is_opponent =
        |it: Thing<'_>| it.is_present() && it.game() == me.game() && (it.team() != me.team() || it.team() == 0);
    let target = situation.nearest(is_opponent).ok_or("No opponent is near.")?;
    let operation = Operation::Perform { action: action.into(), target: target.id() };
    let attempt = CommandAttempt::new(operation, format!("You cannot {action} {}", target.name()), situation);
    Ok(attempt.with_success_message(format!("You {action} {}.", target.name()), []))
}

fn item_type<'a>(typed: &str, situation: &Situation<'a>) -> Result<&'a str, String> {
    situation.catalogue().find(typed).ok_or_else(|| format!("No item here is called \"{typed}\"."))
}

/// The player's items of a type. The list is never empty: having none is an error.
fn own_items<'a>(typed: &str, situation: &Situation<'a>) -> Result<Vec<Thing<'a>>, String> {
    let kind = item_type(typed, situation)?;
    let items =
        Vec::from_iter(situation.held_by(situation.me).filter(|it| situation.catalogue().is_a(it.kind(), kind)));
    if items.is_empty() { Err(format!("You carry no {kind}. {}", wording::bag(situation))) } else { Ok(items) }
}
