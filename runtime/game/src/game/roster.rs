//! Which workspace each player's number stands for.

use std::collections::VecDeque;

use plugsync_simulation::WorldRows;
use plugsync_workspace_model::{Time, WorkspaceId};

use super::Event;
use crate::Message;

/// The numbers of this many former players are remembered, for their last messages.
const MAX_FORMER_PLAYERS: usize = 256;
/// A message waits this long for its sender to appear in the world. A sender who does not has no number.
const MAX_MESSAGE_WAIT: Time = Time::from_secs(10.0);
/// A join is reported after this long even if the shown world lacks some entity, as it always does under interest.
const MAX_WAIT_FOR_ENTITIES: Time = Time::from_ms(500.0);

#[derive(Default)]
pub(super) struct Roster {
    own: Option<usize>,
    /// The players who are in both the shown world and the confirmed one.
    present: Vec<(usize, WorkspaceId)>,
    /// Since when a player has been in both worlds, and not yet in `present`.
    joining_since: Option<Time>,
    former: VecDeque<(usize, WorkspaceId)>,
    /// Messages with their senders and their times of arrival.
    held: Vec<(WorkspaceId, Vec<u8>, Time)>,
}

impl Roster {
    pub(super) fn own(&self) -> Option<usize> {
        self.own
    }

    pub(super) fn present(&self) -> impl Iterator<Item = usize> {
        self.present.iter().map(|(number, _)| *number)
    }

    pub(super) fn number_of(&self, player: WorkspaceId) -> Option<usize> {
        self.present.iter().chain(&self.former).find(|(_, it)| *it == player).map(|(number, _)| *number)
    }

    pub(super) fn workspace_of(&self, player: usize) -> Option<WorkspaceId> {
        self.present.iter().find(|(number, _)| *number == player).map(|(_, workspace)| *workspace)
    }

    /// A join or a departure is reported only once it is both shown and confirmed, so no rollback repeats it. A join
    /// also waits until the shown world `is_complete`, so that the game finds the player's entities there.
    pub(super) fn update<E>(
        &mut self,
        own: WorkspaceId,
        (shown, confirmed): (&WorldRows<'_>, &WorldRows<'_>),
        (now, is_complete): (Time, bool),
        events: &mut Vec<Event<E>>,
    ) {
        if self.present == shown.players() {
            self.joining_since = None;
            return;
        }
        let is_gone = |player: &mut (usize, WorkspaceId)| {
            !shown.players().contains(player) && !confirmed.players().contains(player)
        };
        for player in self.present.extract_if(.., is_gone) {
            events.push(Event::Left(player.0));
            self.former.truncate(MAX_FORMER_PLAYERS);
            self.former.push_front(player);
        }
        for player in shown.players().iter().filter(|player| confirmed.players().contains(player)) {
            if let Err(index) = self.present.binary_search(player)
                && (is_complete || now - *self.joining_since.get_or_insert(now) > MAX_WAIT_FOR_ENTITIES)
            {
                self.present.insert(index, *player);
                if player.1 == own && self.own.replace(player.0).is_none() {
                    events.push(Event::Started(player.0));
                }
                events.push(Event::Joined(player.0));
            }
        }
    }

    pub(super) fn hold(&mut self, from: WorkspaceId, bytes: Vec<u8>, now: Time) {
        self.held.push((from, bytes, now));
    }

    /// Reports the messages whose senders are known. A sender's messages stay in order.
    pub(super) fn release_messages<E>(&mut self, now: Time, server: Option<WorkspaceId>, events: &mut Vec<Event<E>>) {
        for (sender, bytes, arrived) in std::mem::take(&mut self.held) {
            let from = self.number_of(sender);
            if from.is_some() || Some(sender) == server {
                events.push(Event::Message(Message { from, bytes }));
            } else if now - arrived < MAX_MESSAGE_WAIT {
                self.held.push((sender, bytes, arrived));
            }
        }
    }
}
