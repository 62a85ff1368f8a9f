//! The messages of the pipeline, and of the replicas that are built on it.

use plugsync_workspace_model::{EntityId, Master, Time};
use serde::{Deserialize, Serialize};

use crate::wire::{Decoder, Malformed, Message};

/// The most entities in one packet of a client's.
pub(super) const MAX_PACKET_ENTITIES: usize = 1024;

/// The first four kinds go on with a [`PacketNumber`] and a batch of states.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum MessageKind {
    /// States of entities that the receiver should know.
    Update,
    /// States, then runs of their masters.
    Spawn,
    /// States of entities that are at rest: they are no longer being written.
    Rest,
    /// From the authority: the states that the receiver's operations wrote, then the verdicts on those operations.
    Receipt,
    /// [`Removal`]s.
    Despawn,
    /// Acknowledges numbered packets.
    Ack,
    /// From the authority, on a connector with a threshold: another peer has joined.
    PeerJoined,
    /// From the authority, on a connector with a threshold: the authority applies it, so send every change.
    SendEveryChange,
    /// A message for the replica that embeds this one.
    Embedder,
}

impl MessageKind {
    pub(crate) fn has_states(self) -> bool {
        matches!(self, Self::Update | Self::Spawn | Self::Rest | Self::Receipt)
    }
}

/// One value for spawns, and one for the much smaller states of entities that a peer has already.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct ByKind<T> {
    pub(super) spawns: T,
    pub(super) updates: T,
}

impl<T> ByKind<T> {
    pub(super) fn of(&mut self, kind: MessageKind) -> &mut T {
        if kind == MessageKind::Spawn { &mut self.spawns } else { &mut self.updates }
    }
}

/// An entity that the receiver is to drop.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Removal {
    pub(crate) id: EntityId,
    /// How long before the message the entity was despawned. `None` if it has only left the receiver's interest.
    pub(crate) age: Option<Time>,
}

/// A packet's number for acknowledgements, from 1, and whether its sender wants one now. The default is for a packet
/// that need not be acknowledged at all.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct PacketNumber(u64);

impl PacketNumber {
    pub(super) fn new(number: u64, wants_ack: bool) -> Self {
        Self(number << 1 | u64::from(wants_ack))
    }

    pub(super) fn get(self) -> Option<u64> {
        Some(self.0 >> 1).filter(|number| *number > 0)
    }

    pub(super) fn wants_ack(self) -> bool {
        self.0 & 1 == 1
    }
}

/// Calls `found` with the first id and the length of each run of a packet's entities, if it has any.
pub(super) fn peek_ids(packet: &[u8], max_entities: usize, found: impl FnMut(EntityId, usize)) {
    let mut decoder = Decoder::new(packet);
    if decoder.take().is_ok_and(|(kind, _): (MessageKind, PacketNumber)| kind.has_states()) {
        // A malformed message is rejected whole, so any entities that were listed for it do no harm.
        let _ = decoder.take_ids_up_to(max_entities, found);
    }
}

/// Adds the masters of a spawn's entities, in runs. An entity's spawner is usually its master, which is not named.
pub(super) fn put_masters(message: &mut Message, entities: impl Iterator<Item = (EntityId, Master)>) {
    let mut masters =
        entities.map(|(id, master)| Some(master).filter(|it| *it != Master::first(id.spawner))).peekable();
    while let Some(master) = masters.next() {
        let mut len = 1usize;
        while masters.next_if_eq(&master).is_some() {
            len += 1;
        }
        message.put(&(len, master));
    }
}

/// Takes what [`put_masters`] added for some entities.
pub(crate) fn take_masters(decoder: &mut Decoder<'_>, mut ids: &[EntityId]) -> Result<Vec<Master>, Malformed> {
    let mut masters = Vec::with_capacity(ids.len());
    while !ids.is_empty() {
        let (len, master): (usize, Option<Master>) = decoder.take()?;
        let run = ids.split_off(..len).ok_or(Malformed("more entities than it announced"))?;
        masters.extend(run.iter().map(|id| master.unwrap_or(Master::first(id.spawner))));
    }
    Ok(masters)
}
