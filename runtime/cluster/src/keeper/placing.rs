//! Hands entities and players over to the keepers that they belong with.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use plugsync_cccm::{Context, ReplicaEvent};
use plugsync_workspace_model::{EntityId, Master, NodeId, Store, WorkspaceId};

use super::bulletin::Extent;
use super::realm::Realm;
use super::{Keeper, Ward};

/// What goes to one fellow, in one bulletin.
#[derive(Default)]
pub(super) struct Consignment {
    pub(super) entities: usize,
    players: usize,
}

impl Keeper {
    pub(super) fn place(&mut self, cx: &mut Context<'_>) {
        let node = self.seat.node;
        let mut entities = BTreeSet::from_iter(mem::take(&mut self.realm.stirred).into_keys());
        let mut players = BTreeSet::from_iter(entities.iter().map(|id| id.owner()));
        if !self.realm.atlas.chart.serving.contains(&node) {
            players.extend(self.realm.tenants.keys());
        }
        let mut consignments = BTreeMap::<_, Consignment>::new();
        for player in players {
            let Some(to) = self.realm.next_home(player, cx.store()) else { continue };
            self.send_away(player, to, consignments.entry(to).or_default(), cx);
            for id in cx.store().owned_by(player) {
                self.realm.errands.release(id);
                self.realm.gazette.fellow(to).into_iter().for_each(|fellow| _ = fellow.owed.insert(Ward::Entity(id)));
                entities.insert(id);
            }
        }
        for id in entities {
            let store = cx.store();
            let row = store.row(id).filter(|row| store.masters()[*row].node == node && !self.realm.errands.pins(id));
            let to = row.and_then(|row| self.realm.atlas.destination(store.view().entity(row), node));
            if let Some(to) = to.filter(|to| self.realm.gazette.knows(*to)) {
                consignments.entry(to).or_default().entities += self.realm.sign_over(id, to, cx.store_mut());
            }
        }
        consignments.into_iter().for_each(|(to, consignment)| self.realm.ship(to, consignment, cx));
    }

    fn send_away(&mut self, player: WorkspaceId, to: NodeId, consignment: &mut Consignment, cx: &mut Context<'_>) {
        let Some((lodger, transfer)) = self.evict(player, cx) else { return };
        self.realm.homes.insert(lodger.node, Master { node: to, epoch: lodger.stay.saturating_add(1) });
        if let Some(fellow) = self.realm.gazette.fellow(to) {
            fellow.owed.insert(Ward::Player(lodger.node));
            fellow.owed.extend(transfer.iter().flat_map(|it| it.written.keys()).copied().map(Ward::Entity));
        }
        consignment.players += 1;
        self.realm.transfers.extend(transfer.map(|transfer| (lodger.node, transfer)));
    }
}

impl Realm {
    /// A tenant follows its first entity.
    fn next_home(&mut self, player: WorkspaceId, store: &Store) -> Option<NodeId> {
        let (lodger, node) = (self.tenants.get_mut(&player)?, self.seat.node);
        let first = store.owned_by(player).find(|id| id.is_of(player)).and_then(|id| store.row(id));
        let next = match first.map(|row| store.view().entity(row)) {
            Some(entity) => {
                lodger.zone = self.atlas.zone_at(entity.position());
                self.atlas.destination(entity, node)
            }
            None => self.atlas.greeter(lodger.node).filter(|_| !self.atlas.chart.serving.contains(&node)),
        };
        next.filter(|next| self.gazette.knows(*next))
    }

    /// Names an entity's next master, which must then be [told](Self::ship). Returns how many entities that was.
    pub(super) fn sign_over(&mut self, id: EntityId, to: NodeId, store: &mut Store) -> usize {
        let Some((row, fellow)) = store.row(id).zip(self.gazette.fellow(to)) else { return 0 };
        fellow.owed.insert(Ward::Entity(id));
        self.errands.release(id);
        self.gazette.set_moving(id);
        store.hand_over(row, Master { node: to, epoch: store.masters()[row].epoch.saturating_add(1) }).into()
    }

    pub(super) fn ship(&mut self, to: NodeId, consignment: Consignment, cx: &mut Context<'_>) {
        cx.parts().1.remark(ReplicaEvent::HandedOver(consignment.entities + consignment.players));
        // A new server that is no neighbour may still be waiting for the world. It would show a player an empty one, and
        // after a crash it could hold one half of a trade whose other half is lost.
        if self.is_informed && self.gazette.fellow(to).is_some_and(|it| !it.has_world) {
            self.send_all(to, Extent::World, cx);
        }
        self.send_confirmed(to, cx);
    }
}
