//! What following adds for a store with rules, which only the authority changes.

use plugsync_workspace_model::{EntityId, Time, Turn, View, WorkspaceId, Write};

use super::Following;
use super::threshold_filter::last_written;
use crate::replication::MessageKind;
use crate::wire::{Decoder, Malformed, Message};
use crate::{Context, Incoming, Played};

impl Following {
    /// Starts a message of the replica that embeds this one.
    pub(crate) fn begin_embedder_message(message: &mut Message) -> &mut Message {
        message.begin(&MessageKind::Embedder)
    }

    /// The rest of a message, if it is for the replica that embeds this one.
    pub(crate) fn embedder_payload(bytes: &[u8]) -> Option<Decoder<'_>> {
        let mut decoder = Decoder::new(bytes);
        (decoder.take() == Ok(MessageKind::Embedder)).then_some(decoder)
    }

    /// At the authority: returns the rest of a player's message if it is for the replica that embeds this one. Otherwise
    /// the message must be an acknowledgement, which is handled here.
    pub(crate) fn receive_from_player<'m>(&mut self, message: Incoming<'m>) -> Result<Option<Decoder<'m>>, Malformed> {
        let mut decoder = Decoder::new(message.bytes);
        match decoder.take()? {
            MessageKind::Embedder => Ok(Some(decoder)),
            MessageKind::Ack => self.sender.publisher.on_ack(message.from, decoder).map(|()| None),
            _ => Err(Malformed("something other than operations")),
        }
    }

    /// Whether the replica that embeds this one may tell a player of an entity.
    pub(crate) fn may_disclose(&self, player: WorkspaceId, id: EntityId) -> bool {
        self.sender.publisher.may_disclose(player, id)
    }

    /// Blanks the fields that a player may not see.
    pub(crate) fn hide_fields(&self, player: WorkspaceId, view: &mut View) {
        self.sender.publisher.hide_fields(player, view);
    }

    /// At the authority, queues a turn's writes for the peers, and its verdict for its player.
    pub(crate) fn replicate_turn(&mut self, turn: &Turn, played: &Played, cx: &mut Context<'_>) {
        let mut vacated = played.vacated.iter();
        for write in &played.effect.writes {
            match write {
                Write::Spawn(_) => self.add_row(),
                Write::Despawn(id) => {
                    if let Some(row) = vacated.next() {
                        self.timeline.swap_remove(*row, *id);
                        self.sender.swap_remove(*row, *id, None, cx.now());
                    }
                }
                _ => {}
            }
        }
        self.sender.record_lifetimes(&played.effect.writes, played.despawned.as_deref(), cx);
        if let Some(id) = turn.decides() {
            self.sender.queue_verdict(id, &played.effect);
        }
        if turn.decides().is_some() || !played.effect.writes.is_empty() {
            self.sender.schedule_tick(None, cx);
        }
    }

    /// The number of this workspace's last settled operation, whose effect the follower shows.
    pub(crate) fn last_settled(&self) -> Option<u64> {
        self.held.last_settled
    }

    /// Settles operations only up to `last_confirmed`. The replica that embeds this one still shows later operations as
    /// it predicted them, so their verdicts are held.
    pub(crate) fn settle_up_to(&mut self, last_confirmed: Option<u64>, cx: &mut Context<'_>) {
        self.held.first_unconfirmed = Some(last_confirmed.map_or(0, |number| number.saturating_add(1)));
        self.release(cx);
    }

    pub(super) fn apply_receipt(
        &mut self,
        decoder: Decoder<'_>,
        message: Incoming<'_>,
        cx: &mut Context<'_>,
    ) -> Result<(), Malformed> {
        if message.from != cx.seat().authority {
            return Err(Malformed("news that only the authority has"));
        }
        let verdicts = self.held.read(decoder)?;
        self.merge_incoming(message, cx)?;
        let rows = self.runs.iter().flat_map(|run| run.rows());
        let written = rows.map(|row| last_written(cx.store(), row)).max().unwrap_or(Time::MIN);
        // A second write in one instant is stamped a few nanoseconds later, which may be after the message's own time.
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
