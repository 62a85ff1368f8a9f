//! Recognises the players who return, to a stored world or within their grace period.

use std::collections::BTreeMap;

use plugsync_persistence::{Key, Saved};
use plugsync_workspace_model::{Time, WorkspaceId};

use crate::Visit;
use crate::session::player_key::{KeyProof, LookupTag, ProofContext, lookup_tag};

#[derive(Default)]
pub(super) struct ReturningPlayers {
    /// The players who are known by their public keys.
    players: BTreeMap<Key, WorkspaceId>,
    /// The players who have not returned since the world was of format 1, each with the hash of their key.
    by_hash: BTreeMap<LookupTag, (Key, WorkspaceId)>,
    /// Each player with a key who has joined since the server started, and whether they were returning.
    admitted: BTreeMap<WorkspaceId, (Key, bool)>,
    is_resumed: bool,
}

/// A client who has proved that they hold a key.
#[derive(Clone, Copy)]
pub(super) struct KeyHolder {
    key: Key,
    lookup_tag: LookupTag,
    /// Their instance, if they have been in the world before.
    pub(super) instance: Option<WorkspaceId>,
}

impl ReturningPlayers {
    pub(super) fn of(saved: &Saved) -> Self {
        let (mut players, mut hashes) = (BTreeMap::new(), BTreeMap::new());
        for (key, player) in &saved.players {
            match lookup_tag(key) {
                Some(tag) => {
                    hashes.insert(*player, (tag, *key));
                }
                None => {
                    players.insert(*key, *player);
                }
            }
        }
        // Whoever reads the file knows a hash, so it counts only until its player has shown a public key.
        for player in players.values() {
            hashes.remove(player);
        }
        let by_hash = hashes.into_iter().map(|(player, (tag, hash))| (tag, (hash, player))).collect();
        Self { players, by_hash, admitted: BTreeMap::new(), is_resumed: saved.time > Time::ZERO }
    }

    /// `None` if the proof does not hold.
    pub(super) fn identify(&self, proof: &KeyProof, context: &ProofContext) -> Option<KeyHolder> {
        let key = proof.verify(context)?;
        let by_hash = self.by_hash.get(&proof.lookup_tag).filter(|(hash, _)| proof.knows(hash, context));
        let instance = self.players.get(&key).or(by_hash.map(|(_, player)| player)).copied();
        Some(KeyHolder { key, lookup_tag: proof.lookup_tag, instance })
    }

    pub(super) fn admit(&mut self, holder: KeyHolder, player: WorkspaceId) {
        if self.by_hash.get(&holder.lookup_tag).is_some_and(|(_, known)| *known == player) {
            self.by_hash.remove(&holder.lookup_tag);
        }
        self.players.insert(holder.key, player);
        self.admitted.insert(player, (holder.key, holder.instance.is_some()));
    }

    pub(super) fn has_key(&self, player: WorkspaceId) -> bool {
        self.admitted.contains_key(&player)
    }

    pub(super) fn forget(&mut self, player: WorkspaceId) {
        if let Some((key, _)) = self.admitted.remove(&player) {
            self.players.remove(&key);
        }
    }

    /// What the host's node needs to know about a workspace instance that is about to start.
    pub(super) fn visit(&self, workspace: WorkspaceId, is_server: bool, now: Time) -> Visit {
        let (key, is_back) = self.admitted.get(&workspace).copied().unzip();
        let is_back = is_back.unwrap_or(is_server && self.is_resumed);
        Visit { workspace, key, first: if is_back { Visit::first_at(now) } else { 0 } }
    }
}
