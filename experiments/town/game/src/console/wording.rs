//! The text that describes the town to a player.

use std::collections::BTreeMap;

use plugsync_workspace_model::{CallError, Outcome, Verdict};

use crate::thing::SCOREBOARD;
use crate::{Situation, Thing};

pub(super) fn help(situation: &Situation<'_>) -> String {
    let town = situation.town;
    let me = situation.me;
    let mut commands = Vec::from(["/bag", "/drop ITEM", "/offer ITEM for ITEM"].map(String::from));
    commands.extend(town.games[1..].iter().filter(|it| it.name != me.game()).map(|it| format!("/join {}", it.name)));
    if let Some(subgame) = &town.game_of(me).subgame {
        commands.extend(subgame.actions().iter().chain(&["rules", "scores", "quit"]).map(|verb| format!("/{verb}")));
    }
    format!("Space picks up. Type to chat, or {}, /help", commands.join(", "))
}

/// Describes the player's current subgame: how it is played, and who is playing.
pub(super) fn rules(situation: &Situation<'_>) -> String {
    let me = situation.me;
    let Some(subgame) = &situation.town.game_of(me).subgame else { return "You are in no subgame.".into() };
    let own_team = if me.team() > 0 { format!(", in team {}", me.team()) } else { String::new() };
    let mut sentences = vec![format!("You play {}{own_team}.", me.game())];
    sentences.extend(subgame.instructions());
    let mut teams = BTreeMap::<i64, Vec<&str>>::new();
    for player in situation.own().filter(|thing| thing.is_present()) {
        teams.entry(player.team()).or_default().push(if player.id() == me.id() { "you" } else { player.name() });
    }
    sentences.extend(teams.iter().map(|(team, names)| match team {
        0 => format!("Players: {}.", names.join(", ")),
        _ => format!("Team {team}: {}.", names.join(", ")),
    }));
    sentences.push("Type /scores to see who leads, or /quit to leave.".into());
    sentences.join(" ")
}

pub(super) fn item(item: Thing<'_>, situation: &Situation<'_>) -> String {
    let kind = item.kind();
    let catalogue = situation.catalogue();
    let team = if item.team() > 0 { format!(", team {}", item.team()) } else { String::new() };
    format!("{kind} (weight {}, value {}{team})", catalogue.weight(kind), catalogue.value(kind))
}

/// Appends the thing's team, if it has one, to a name.
pub(super) fn with_team(name: &str, thing: Thing<'_>) -> String {
    if thing.team() > 0 { format!("{name} of team {}", thing.team()) } else { name.into() }
}

pub(super) fn bag(situation: &Situation<'_>) -> String {
    let (load, capacity) = situation.load();
    let items = situation.held_by(situation.me).map(|held| format!("; {}", item(held, situation)));
    format!("You carry {load} of {capacity}{}", String::from_iter(items))
}

pub(super) fn scores(situation: &Situation<'_>) -> String {
    if situation.me.game().is_empty() {
        return "Only subgames have scores.".into();
    }
    let entry = |thing: Thing<'_>| match thing.kind() {
        SCOREBOARD => Some(format!("Rounds won: {}", thing.score())),
        _ => thing.is_present().then(|| format!("{}: {}", with_team(thing.name(), thing), thing.score())),
    };
    Vec::from_iter(situation.own().filter_map(entry)).join("; ")
}

/// A generic reason for a failed operation, from its verdict alone. `None` if the operation succeeded.
pub(super) fn reason_for_failure(verdict: Verdict) -> Option<String> {
    match verdict {
        Ok(Outcome::Done | Outcome::Won(_)) => None,
        Ok(Outcome::Lost) => Some("somebody else was quicker, or has moved away".into()),
        Err(CallError::Refused) => Some("the rules did not allow it when it reached the server".into()),
        Err(error) => Some(error.to_string()),
    }
}
