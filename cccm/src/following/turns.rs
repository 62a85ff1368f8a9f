//! What following adds for a store under rules, which only the authority changes.

use plugsync_workspace_model::{EntityId, Time, Turn, View, WorkspaceId, Write};

use super::gate::last_written;
use super::{Following, Kind};
use crate::wire::{Decoder, Malformed, Message};
use crate::{Context, Incoming, Played};

impl Following {
    /// Starts a message of the replica that embeds this one.
    pub(crate) fn begin_foreign(message: &mut Message) -> &mut Message {
        message.begin(&Kind::Foreign)
    }

    /// The rest of a message, if it is such a one.
    pub(crate) fn foreign(bytes: &[u8]) -> Option<Decoder<'_>> {
        let mut decoder = Decoder::new(bytes);
        (decoder.take() == Ok(Kind::Foreign)).then_some(decoder)
    }

    /// Whether a message is an acknowledgement, which is all that the authority's follower takes from a peer.
    pub(crate) fn is_ack(bytes: &[u8]) -> bool {
        Decoder::new(bytes).take() == Ok(Kind::Ack)
    }

    /// Whether the replica that embeds this one may tell a player of an entity.
    pub(crate) fn discloses(&self, player: WorkspaceId, id: EntityId) -> bool {
        self.sender.feeds().is_none_or(|feeds| feeds.discloses(player, id))
    }

    /// Blanks the fields that it may not tell a player.
    pub(crate) fn censor(&self, player: WorkspaceId, view: &mut View) {
        self.sender.feeds().into_iter().for_each(|feeds| feeds.censor(player, view));
    }

    /// At the authority, has the peers learn what a turn did, and its player the verdict.
    pub(crate) fn pass_on(&mut self, turn: &Turn, played: &Played, cx: &mut Context<'_>) {
        let mut vacated = played.vacated.iter();
        for write in &played.effect.writes {
            match write {
                Write::Spawn(_) => self.add_row(),
                Write::Despawn(id) => vacated.next().into_iter().for_each(|row| {
                    self.timeline.swap_remove(*row, *id);
                    self.sender.swap_remove(*row, *id, None, cx.now());
                }),
                _ => {}
            }
        }
        self.sender.note_lifetimes(&played.effect.writes, played.despawned.as_deref(), cx);
        turn.decides().into_iter().for_each(|id| self.sender.owe(id, &played.effect));
        if turn.decides().is_some() || !played.effect.writes.is_empty() {
            self.sender.wake(None, cx);
        }
    }

    /// The number of this workspace's last operation that is shown.
    pub(crate) fn last_settled(&self) -> Option<u64> {
        self.held.last_settled
    }

    /// Holds back the verdicts on the operations after `last_confirmed`, which the replica that embeds this one still
    /// shows as it has predicted them.
    pub(crate) fn settle_up_to(&mut self, last_confirmed: Option<u64>, cx: &mut Context<'_>) {
        self.held.first_unconfirmed = Some(last_confirmed.map_or(0, |number| number.saturating_add(1)));
        self.release(cx);
    }

    pub(super) fn take_receipt(
        &mut self,
        decoder: Decoder<'_>,
        message: Incoming<'_>,
        cx: &mut Context<'_>,
    ) -> Result<(), Malformed> {
        if message.from != cx.seat().authority {
            return Err(Malformed("news that only the authority has"));
        }
        let verdicts = self.held.read(decoder)?;
        self.merge(message, cx)?;
        let overtaken = self.intake.overtaken.iter().filter_map(|id| cx.store().row(*id));
        let rows = self.runs.iter().flat_map(|run| run.rows()).chain(overtaken);
        let written = rows.map(|row| last_written(cx.store(), row)).max().unwrap_or(Time::MIN);
        // What is written twice in one instant is stamped a few nanoseconds later, perhaps after it is sent.
        self.newest.0 = self.newest.0.max(written);
        self.held.add(verdicts, written, message.sent);
        self.release(cx);
        Ok(())
    }

    #[cold]
    pub(super) fn release(&mut self, cx: &mut Context<'_>) {
        let unshown_removal = self.timeline.earliest_unshown_removal(cx.now());
        self.held.release(self.moment(cx.now()), unshown_removal, cx);
    }

    /// The moment of the authority's world that is shown.
    pub(super) fn moment(&self, now: Time) -> Time {
        let (sent, arrived) = self.newest;
        self.timeline.moment(now, sent, arrived)
    }
}
