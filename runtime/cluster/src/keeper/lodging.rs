//! How a keeper takes players in, hears them, and parts with them.

use std::collections::BTreeMap;
use std::mem;

use plugsync_cccm::wire::Malformed;
use plugsync_cccm::{Context, Delivery, Incoming, VerdictHistory};
use plugsync_workspace_model::architecture::Ownership;
use plugsync_workspace_model::{EntityId, Master, NodeId, Time, Turn, WorkspaceId};
use serde::{Deserialize, Serialize};

use super::gazette::Change;
use super::realm::Realm;
use super::{Keeper, Ward};
use crate::note::Note;

/// No player gets this far, and counting on from it cannot overflow.
const MOST_OPERATIONS: u64 = 1 << 48;
/// After this long, every server is taken to have heard of a write.
const WRITES_KEPT: Time = Time::from_secs(30.0);

/// A tenant, as its keeper knows it.
pub(super) struct Lodger {
    pub(super) node: NodeId,
    pub(super) stay: u32,
    /// That of its first entity.
    pub(super) zone: usize,
    /// Whether the number of its next operation is known. After a crash, only the tenant can say.
    has_account: bool,
    has_arrived: bool,
    /// The entities that its operations have lately written, each with when.
    pub(super) written: BTreeMap<EntityId, Time>,
}

impl Lodger {
    pub(super) fn forget_old_writes(&mut self, now: Time) {
        self.written.retain(|_, at| now - *at < WRITES_KEPT);
    }
}

/// What goes with a player from one home to the next.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Transfer {
    statement: VerdictHistory,
    /// The new home gives the player verdicts, and must then show their effects. Word of those may be slower than the
    /// player, so each hand-over carries these entities' states.
    pub(super) written: BTreeMap<EntityId, Time>,
}

impl Keeper {
    pub(super) fn meet(&mut self, node: NodeId, cx: &mut Context<'_>) {
        self.realm.present.insert(node);
        self.greet(node, cx);
    }

    /// Gives a new player its first home. All keepers hear of it under the same chart, and so agree without a word.
    pub(super) fn greet(&mut self, player: NodeId, cx: &mut Context<'_>) {
        let Some(greeter) = self.realm.atlas.greeter(player).filter(|_| !self.realm.may_keep(player)) else { return };
        self.realm.homes.insert(player, Master::first(greeter));
        if greeter == self.seat.node {
            self.lodge(player, 0, Some(Transfer::default()), cx);
        }
    }

    pub(super) fn take_home(
        &mut self,
        (player, home): (NodeId, Master),
        transfer: Option<Transfer>,
        from: NodeId,
        cx: &mut Context<'_>,
    ) {
        let is_news = self.realm.homes.get(&player).is_none_or(|known| home.epoch > known.epoch);
        if is_news && !self.realm.graves.has(Ward::Player(player)) {
            self.pass_on(Ward::Player(player), Change::Altered, from);
            self.rehouse(player, home, transfer.filter(|it| it.statement.0 < MOST_OPERATIONS), cx);
        } else if transfer.is_none() && self.realm.homes.get(&player) == Some(&home) {
            self.realm.transfers.remove(&player);
        }
    }

    pub(super) fn rehouse(&mut self, player: NodeId, home: Master, transfer: Option<Transfer>, cx: &mut Context<'_>) {
        self.realm.homes.insert(player, home);
        self.realm.transfers.remove(&player);
        if home.node != self.seat.node || player == self.seat.node {
            return self.realm.transfers.extend(transfer.map(|transfer| (player, transfer)));
        }
        self.realm.gazette.announce(Ward::Player(player));
        if !self.realm.present.contains(&player) {
            self.see_off(player, cx);
        } else if !self.realm.may_keep(player) {
            self.lodge(player, home.epoch, transfer, cx);
        }
    }

    fn lodge(&mut self, player: NodeId, stay: u32, transfer: Option<Transfer>, cx: &mut Context<'_>) {
        let (statement, written) = transfer.map(|transfer| (transfer.statement, transfer.written)).unzip();
        let (workspace, has_account, written) = (player.workspace(), statement.is_some(), written.unwrap_or_default());
        let lodger = Lodger { node: player, stay, zone: 0, has_account, has_arrived: false, written };
        self.realm.tenants.insert(workspace, lodger);
        cx.store().owned_by(workspace).for_each(|id| _ = self.realm.stirred.entry(id).or_default());
        statement.iter().for_each(|statement| cx.parts().1.open_account(workspace, statement.clone()));
        self.realm.tell_tenant(player, &Note::Admit { stay, statement }, cx);
        self.inside(cx, |module, cx| module.take_in(player, cx));
        self.realm.tell_tenant(player, &Note::Welcomed { stay }, cx);
    }

    /// Stops serving a tenant, and drops its operations that are undecided.
    pub(super) fn evict(&mut self, player: WorkspaceId, cx: &mut Context<'_>) -> Option<(Lodger, Option<Transfer>)> {
        let mut lodger = self.realm.tenants.remove(&player)?;
        self.module.let_go(lodger.node);
        self.realm.errands.cancel(player);
        self.holdings(lodger.node, cx)
            .into_iter()
            .for_each(|(id, ..)| self.realm.gazette.author(id, Change::Moved, cx.now()));
        let transfer =
            Transfer { statement: cx.parts().1.close_account(player), written: mem::take(&mut lodger.written) };
        let transfer = lodger.has_account.then_some(transfer);
        Some((lodger, transfer))
    }

    /// A tenant says itself when its entities rest. One that has moved may have said so too late for this keeper to hear.
    pub(super) fn notice_rests(&mut self, cx: &mut Context<'_>) {
        for id in self.realm.gazette.notice_rests(cx.now()) {
            let is_mastered_by_owner = |row: &usize| !self.realm.may_keep(cx.store().masters()[*row].node);
            let row = cx
                .store()
                .row(id)
                .filter(is_mastered_by_owner)
                .filter(|_| !self.realm.tenants.contains_key(&id.owner()));
            row.into_iter().for_each(|row| self.inside(cx, |module, cx| module.shadows().rest(row, cx)));
        }
    }

    pub(super) fn part_with(&mut self, node: NodeId, cx: &mut Context<'_>) {
        self.realm.present.remove(&node);
        if self.evict(node.workspace(), cx).is_some() {
            self.see_off(node, cx);
        }
        let ownerless = cx.store().owned_by(node.workspace()).filter(|id| self.realm.is_ownerless(*id));
        Vec::from_iter(ownerless).into_iter().for_each(|id| self.discard(id, cx));
    }

    fn see_off(&mut self, player: NodeId, cx: &mut Context<'_>) {
        match self.seat.ownership {
            Ownership::Rules => self.inside(cx, |module, cx| module.play(&Turn::Leave(player.workspace()), cx)),
            _ => self.realm.strike_off(player.workspace(), cx.now()),
        }
    }

    fn discard(&mut self, id: EntityId, cx: &mut Context<'_>) {
        self.realm.gazette.set_resting(id);
        self.inside(cx, |module, cx| module.shadows().remove(id, cx.now(), cx));
    }

    pub(super) fn hear_tenant(
        &mut self,
        note: Note,
        message: Incoming<'_>,
        cx: &mut Context<'_>,
    ) -> Result<(), Malformed> {
        let player = message.from.workspace();
        match (note, self.realm.tenants.get_mut(&player)) {
            (Note::Module { stay }, Some(lodger)) if lodger.stay == stay && lodger.has_arrived => {
                self.hear_module(message, cx)
            }
            (Note::Arrived { stay, next, mut mastered }, Some(lodger)) if lodger.stay == stay => {
                if lodger.has_arrived || next >= MOST_OPERATIONS || !message.bytes.is_empty() {
                    return Err(Malformed("an arrival that cannot be"));
                } else if !lodger.has_account {
                    cx.parts().1.open_account(player, (next, Vec::new()));
                }
                (lodger.has_account, lodger.has_arrived) = (true, true);
                // It may have told its last keeper of despawns too late.
                mastered.sort_unstable();
                for (id, ..) in self.holdings(message.from, cx) {
                    if mastered.binary_search(&id).is_err() {
                        self.discard(id, cx);
                        self.realm.bury(Ward::Entity(id), cx.now());
                    } else {
                        // If its last keeper has died, nobody else will tell the fellows when the entity rests.
                        self.realm.gazette.author(id, Change::Moved, cx.now());
                    }
                }
                Ok(())
            }
            (Note::Module { .. } | Note::Arrived { .. }, _) => Ok(()),
            _ => Err(Malformed("a message that only a server may send")),
        }
    }

    /// A tenant that is the master of its own entities changes them through the module, and the fellows must hear of that.
    fn hear_module(&mut self, message: Incoming<'_>, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let before = self.holdings(message.from, cx);
        self.inside(cx, |module, cx| module.receive(message, cx))?;
        let after = self.holdings(message.from, cx);
        for (id, ..) in before.iter().filter(|(id, ..)| cx.store().row(*id).is_none()) {
            self.realm.bury(Ward::Entity(*id), cx.now());
        }
        for (id, revision, steady) in after {
            match before.binary_search_by_key(&id, |(id, ..)| *id).map(|place| before[place]) {
                Ok((_, earlier, _)) if earlier == revision => {}
                Ok((.., earlier)) if earlier == steady => self.realm.author(id, Change::Moved, cx.now()),
                _ => self.realm.author(id, Change::Altered, cx.now()),
            }
        }
        Ok(())
    }

    /// The entities that a tenant is the master of, each with its revision and its steady part.
    fn holdings(&self, player: NodeId, cx: &Context<'_>) -> Vec<(EntityId, u64, i64)> {
        let store = cx.store();
        let owned = (self.seat.ownership == Ownership::Spawner).then(|| store.owned_by(player.workspace()));
        let rows = owned.into_iter().flatten().filter_map(|id| Some((id, store.row(id)?)));
        rows.map(|(id, row)| (id, store.revision_of(row), self.realm.steady_part(store, row))).collect()
    }
}

impl Realm {
    fn tell_tenant(&mut self, player: NodeId, note: &Note, cx: &mut Context<'_>) {
        self.embargo.send(player, Delivery::Reliable, self.message.begin(note), cx.now(), cx.parts().1);
    }

    /// Forgets a player whose departure has been seen to.
    pub(super) fn strike_off(&mut self, player: WorkspaceId, now: Time) {
        let nodes = NodeId::new(player, 0)..=NodeId::new(player, u16::MAX);
        for (node, _) in Vec::from_iter(self.homes.extract_if(nodes, |_, _| true)) {
            self.transfers.remove(&node);
            self.bury(Ward::Player(node), now);
        }
    }
}
