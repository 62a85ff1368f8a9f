//! What following adds for a store under rules, which only the authority changes.

use plugsync_workspace_model::{Time, Turn, Write};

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

    /// At the authority, has the peers learn what a turn did, and its player the verdict.
    pub(crate) fn pass_on(&mut self, turn: &Turn, played: &Played, cx: &mut Context<'_>) {
        let mut vacated = played.vacated.iter();
        for write in &played.effect.writes {
            match write {
                Write::Spawn(_) => self.add_row(),
                Write::Despawn(id) => vacated.next().into_iter().for_each(|row| {
                    self.tracks.swap_remove(*row);
                    self.sender.swap_remove(*row, *id, None);
                }),
                _ => {}
            }
        }
        turn.decides().into_iter().for_each(|id| self.sender.owe(id, &played.effect));
        if turn.decides().is_some() || !played.effect.writes.is_empty() {
            self.sender.wake(None, cx);
        }
    }

    /// The number of this workspace's last operation that is shown.
    pub(crate) fn last_settled(&self) -> Option<u64> {
        self.held.last_settled
    }

    pub(super) fn take_receipt(
        &mut self,
        mut decoder: Decoder<'_>,
        message: Incoming<'_>,
        cx: &mut Context<'_>,
    ) -> Result<(), Malformed> {
        if message.from != cx.seat().authority {
            return Err(Malformed("news that only the authority has"));
        }
        decoder.take_states(&mut self.incoming, message.sent)?;
        let verdicts = self.held.read(decoder)?;
        self.merge(message, cx)?;
        let written = self.runs.iter().flat_map(|run| run.rows()).map(|row| last_written(cx.store(), row)).max();
        let written = written.unwrap_or(Time::MIN);
        // What is written twice in one instant is stamped a few nanoseconds later, perhaps after it is sent.
        self.newest.0 = self.newest.0.max(written);
        self.held.add(verdicts, written);
        self.release(cx);
        Ok(())
    }

    #[cold]
    pub(super) fn release(&mut self, cx: &mut Context<'_>) {
        self.held.release(self.moment(cx.now()), cx);
    }

    /// The moment of the authority's world that is shown.
    pub(super) fn moment(&self, now: Time) -> Time {
        let (sent, arrived) = self.newest;
        self.tracks.moment(now, sent, arrived)
    }
}
