//! The players whom a stored world knows again.

use std::collections::BTreeMap;

use plugsync_persistence::{Key, Saved};
use plugsync_workspace_model::{Time, WorkspaceId};
use ring::digest::{SHA256, digest};

use super::Secret;
use crate::Visit;

pub(super) struct Regulars {
    players: BTreeMap<Key, WorkspaceId>,
    /// Each one who has been seated since the start, and whether that was a return.
    seated: BTreeMap<WorkspaceId, (Key, bool)>,
    is_resumed: bool,
}

/// Only a hash is stored, so that whoever reads the file cannot pass for a player.
fn key_of(secret: &Secret) -> Key {
    let mut key = Key::default();
    key.copy_from_slice(digest(&SHA256, secret).as_ref());
    key
}

impl Regulars {
    pub(super) fn of(saved: &Saved) -> Self {
        Self { players: saved.players.clone(), seated: BTreeMap::new(), is_resumed: saved.time > Time::ZERO }
    }

    pub(super) fn find(&self, secret: &Secret) -> Option<WorkspaceId> {
        self.players.get(&key_of(secret)).copied()
    }

    pub(super) fn seat(&mut self, secret: &Secret, player: WorkspaceId) {
        let key = key_of(secret);
        self.seated.insert(player, (key, self.players.insert(key, player).is_some()));
    }

    pub(super) fn visit(&self, workspace: WorkspaceId, is_server: bool, now: Time) -> Visit {
        let (key, is_back) = self.seated.get(&workspace).copied().unzip();
        let is_back = is_back.unwrap_or(is_server && self.is_resumed);
        Visit { workspace, key, first: if is_back { Visit::first_at(now) } else { 0 } }
    }
}
