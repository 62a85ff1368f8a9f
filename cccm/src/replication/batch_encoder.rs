//! Decides which fields a peer needs of some entities, and encodes them once for all peers that need the same.

use foldhash::HashMap;
use plugsync_workspace_model::{Time, WorkspaceId};

use super::feed::PeerFeed;
use super::messages::MessageKind;
use super::state_table::StateTable;
use crate::wire::{Baselines, Message, Presence, Selection};

/// About what a value takes on the wire, to judge whether an acknowledgement is worth asking for.
const VALUE_BYTES: usize = 16;

#[derive(Default)]
pub(super) struct BatchEncoder {
    /// Whether a field is sent even if the peer has acknowledged it.
    pub(super) sends_every_field: bool,
    /// What the last call of [`select`](Self::select) chose.
    pub(super) selection: Selection,
    /// One for each selected entity.
    rounds: Vec<PeerRounds>,
    /// The kind of the last selection, and the values that it repeats for want of an acknowledgement.
    kind: Option<MessageKind>,
    repeated: usize,
    /// Whether the last selection is known to be that of the encoding `last`. Its presences are then left empty.
    is_known: bool,
    /// The first `len` are this round's encodings. The others are kept for their allocations.
    encodings: Vec<Encoding>,
    len: usize,
    /// The index of the encoding that was last returned.
    last: usize,
    /// Finds the encoding that may match a selection. It is never iterated, so its order affects no result.
    by_fingerprint: HashMap<Fingerprint, usize>,
    /// The encoding that was last used for a selection with this first row.
    by_first_row: HashMap<usize, usize>,
}

#[derive(Default)]
struct Encoding {
    selection: Selection,
    batch: Message,
    /// What the selection was last derived from. A peer with the same has the same selection, unless fields are hidden.
    rounds: Vec<PeerRounds>,
    kind: Option<MessageKind>,
    repeated: usize,
}

/// The rounds of the states that a peer has, or has been sent, of one entity.
#[derive(Clone, Copy, Default, PartialEq)]
struct PeerRounds {
    /// The newest state that it is sure to have.
    known: u64,
    /// The same for the floats. Under deltas, this is the round of the newer baseline.
    floats_known: u64,
    last_sent: u64,
}

/// A selection's first row, its length, its number of values, and its first baselines. The values are counted in one
/// byte, which is much faster.
type Fingerprint = (Option<usize>, usize, u8, Option<Baselines>);

impl BatchEncoder {
    /// Forgets the encodings. Must be called whenever the state table may have changed.
    pub(super) fn start_round(&mut self) {
        self.len = 0;
        self.by_fingerprint.clear();
        self.by_first_row.clear();
    }

    /// Selects what a peer needs of some of its subscriptions, in ascending order. With a `frame`, their floats are
    /// predicted. Returns about how many of the bytes an acknowledgement would have saved.
    pub(super) fn select(
        &mut self,
        (feed, indices): (&mut PeerFeed, &[usize]),
        kind: MessageKind,
        frame: Option<u64>,
        table: &mut StateTable,
    ) -> usize {
        let Self { selection, rounds, .. } = self;
        let player = feed.player();
        selection.frame = frame;
        selection.rows.clear();
        selection.baselines.clear();
        selection.presence.clear();
        rounds.clear();
        let mut repeated = 0;
        for &index in indices {
            let subscription = &mut feed.subscriptions[index];
            let row = subscription.row;
            let since = if kind == MessageKind::Spawn { 0 } else { subscription.since(feed.in_flight.reliable_round) };
            let mut floats_since = since;
            if let Some(frame) = frame {
                let mut baselines = Baselines::default();
                if self.sends_every_field || table.has_new_numbers(row, since, player) {
                    // The peer fills the rest of its record from the newer baseline, so it needs every change since.
                    (baselines, floats_since) = subscription.choose_baselines(frame, table.inserted[row]);
                    repeated += usize::from(baselines.newer == 0);
                    table.record(row, frame);
                }
                selection.baselines.push(baselines);
            }
            selection.rows.push(row);
            rounds.push(if self.sends_every_field {
                // With every field sent anyway, no acknowledgement could save a repeat.
                PeerRounds::default()
            } else {
                PeerRounds { known: since, floats_known: floats_since, last_sent: subscription.sent_round }
            });
        }

        self.kind = Some(kind);
        self.is_known = !table.has_hidden_fields && self.find_known();
        if !self.is_known {
            self.repeated = self.select_fields(player, table);
        }
        (repeated + self.repeated) * VALUE_BYTES
    }

    /// Looks for an earlier peer of this round that had the same states of the same entities.
    fn find_known(&mut self) -> bool {
        let Some(&index) = self.selection.rows.first().and_then(|row| self.by_first_row.get(row)) else { return false };
        let (known, ours) = (&self.encodings[index], &self.selection);
        (self.last, self.repeated) = (index, known.repeated);
        (known.kind, known.selection.frame, &known.rounds) == (self.kind, ours.frame, &self.rounds)
            && (&known.selection.rows, &known.selection.baselines) == (&ours.rows, &ours.baselines)
    }

    /// Chooses the presence of each field of the selected entities. Returns how many values were sent before.
    fn select_fields(&mut self, player: WorkspaceId, table: &StateTable) -> usize {
        let Self { selection, rounds, .. } = self;
        let mut repeated = 0;
        for column in 0..=table.fields().end {
            let is_float = table.codec.is_number(column);
            selection.presence.extend(selection.rows.iter().zip(&*rounds).map(|(&row, rounds)| {
                if !table.is_visible(column, row, player) {
                    return Presence::Absent;
                }
                let presence = table.presence(column, row, if is_float { rounds.floats_known } else { rounds.known });
                let was_sent = table.presence(column, row, rounds.last_sent) != Presence::Value;
                repeated += usize::from(presence == Presence::Value && was_sent);
                presence
            }));
        }
        if self.kind == Some(MessageKind::Rest) {
            // The peer must be able to tell in which state the entity is at rest.
            let least = if table.is_only_source { Presence::TimeOnly } else { Presence::Value };
            for (at, &row) in selection.rows.iter().enumerate() {
                if let Some((field, _)) = table.last_visible_write(row, player) {
                    let presence = &mut selection.presence[field * rounds.len() + at];
                    *presence = least.max(*presence);
                }
            }
        }
        repeated
    }

    /// The batch for the last selection. Unless it `may_be_shared`, it is not kept.
    pub(super) fn encode(&mut self, table: &StateTable, now: Time, may_be_shared: bool) -> &Message {
        if self.is_known {
            return self.last_batch();
        }
        let selection = &self.selection;
        self.last = self.len;
        if may_be_shared {
            let values =
                selection.presence.iter().fold(0u8, |count, it| count.wrapping_add(u8::from(*it == Presence::Value)));
            let fingerprint =
                (selection.rows.first().copied(), selection.rows.len(), values, selection.baselines.first().copied());
            match self.by_fingerprint.get(&fingerprint) {
                Some(&index) if self.encodings[index].selection == *selection => self.last = index,
                _ => _ = self.by_fingerprint.insert(fingerprint, self.len),
            }
        }
        if self.last == self.encodings.len() {
            self.encodings.push(Encoding::default());
        }
        let (encoding, is_new) = (&mut self.encodings[self.last], self.last == self.len);
        if is_new {
            encoding.batch.begin(&()).put_batch((table.sent.states(), &table.histories), selection, &table.codec, now);
        }
        if may_be_shared {
            if is_new {
                encoding.selection.copy_from(selection);
                self.len += 1;
            }
            encoding.rounds.clone_from(&self.rounds);
            (encoding.kind, encoding.repeated) = (self.kind, self.repeated);
            self.by_first_row.extend(selection.rows.first().map(|row| (*row, self.last)));
        }
        &encoding.batch
    }

    /// What [`encode`](Self::encode) last returned.
    pub(super) fn last_batch(&self) -> &Message {
        &self.encodings[self.last].batch
    }
}
