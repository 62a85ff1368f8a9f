//! All that a keeper knows besides its store, and what it learns from its module.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use plugsync_cccm::wire::Message;
use plugsync_cccm::{Delivery, Host, Lifetimes, RotatingQueue, Seat, TurnDecision};
use plugsync_workspace_model::architecture::{Masters, Ownership, Terms};
use plugsync_workspace_model::{EntityId, FieldKind, Master, NodeId, Store, Time, Turn, WorkspaceId, Write};

use super::Ward;
use super::embargo::Embargo;
use super::errands::Errands;
use super::gazette::{Change, Gazette};
use super::graves::Graves;
use super::inquest::Inquest;
use super::lodging::{Lodger, Transfer};
use crate::chart::Atlas;
use crate::layer::Layer;
use crate::note::Note;

pub(super) struct Realm {
    pub(super) seat: Seat,
    pub(super) masters: Masters,
    pub(super) atlas: Atlas,
    /// Whether it has been told the world. Until then, it writes nothing.
    pub(super) is_informed: bool,
    /// The other copies that are in the game.
    pub(super) present: BTreeSet<NodeId>,
    /// Each player's master, with its stay as the epoch.
    pub(super) homes: BTreeMap<NodeId, Master>,
    /// Those of the players who are between two homes. Word of the move may reach the new one by any way.
    pub(super) transfers: BTreeMap<NodeId, Transfer>,
    pub(super) tenants: BTreeMap<WorkspaceId, Lodger>,
    pub(super) graves: Graves,
    /// The module notes these.
    pub(super) lifetimes: Rc<RefCell<Lifetimes>>,
    pub(super) gazette: Gazette,
    pub(super) embargo: Embargo,
    pub(super) errands: Errands,
    pub(super) inquest: Inquest,
    /// The entities that may belong elsewhere, or lead their players there, each with its writes since the last beat.
    pub(super) stirred: BTreeMap<EntityId, u32>,
    /// For each zone, the work since the last report.
    pub(super) loads: Vec<u32>,
    /// For each field, whether it is part of an entity's movement.
    is_motion: Vec<bool>,
    pub(super) glimpses: RotatingQueue,
    pub(super) message: Message,
}

impl Realm {
    pub(super) fn new(terms: &Terms, seat: Seat, atlas: Atlas, lifetimes: Rc<RefCell<Lifetimes>>) -> Self {
        use FieldKind::{Acceleration, Angle, Position, Rotation, Velocity};
        let is_motion = |kind: &_| matches!(kind, Position | Velocity | Acceleration | Angle | Rotation);
        let (present, homes, transfers, tenants, graves, gazette, embargo, errands, inquest, stirred, message) =
            Default::default();
        Self {
            seat,
            masters: terms.masters,
            loads: vec![0; atlas.zone_count()],
            atlas,
            is_informed: false,
            present,
            homes,
            transfers,
            tenants,
            graves,
            lifetimes,
            gazette,
            embargo,
            errands,
            inquest,
            stirred,
            is_motion: terms.schema.fields().iter().map(|field| is_motion(&field.kind)).collect(),
            glimpses: RotatingQueue::default(),
            message,
        }
    }

    pub(super) fn is_server(&self, workspace: WorkspaceId) -> bool {
        workspace.index == self.seat.authority.workspace().index
    }

    /// Whether a node is of the kind that keepers are.
    pub(super) fn may_keep(&self, node: NodeId) -> bool {
        self.masters == Masters::Everyone || self.is_server(node.workspace())
    }

    /// Whether an entity is a player's own to write, and that player has gone.
    pub(super) fn is_ownerless(&self, id: EntityId) -> bool {
        let (owner, first_node) = (id.owner(), NodeId::new(id.owner(), 0));
        self.seat.ownership == Ownership::Spawner
            && !self.is_server(owner)
            && owner != self.seat.node.workspace()
            && self.present.range(first_node..).next().is_none_or(|node| node.workspace() != owner)
    }

    /// Changes when anything but its movement does, which a teleport is not.
    pub(super) fn steady_part(&self, store: &Store, row: usize) -> i64 {
        let times = store.states().written.iter().zip(&self.is_motion).filter(|(_, is_motion)| !**is_motion);
        times.fold(store.view().teleports()[row].into(), |sum: i64, (times, _)| sum.wrapping_add(times[row].nanos()))
    }

    /// Learns of a change that this keeper is the first to know of.
    pub(super) fn author(&mut self, id: EntityId, change: Change, now: Time) {
        self.gazette.author(id, change, now);
        *self.stirred.entry(id).or_default() += 1;
    }

    pub(super) fn bury(&mut self, ward: Ward, now: Time) {
        self.graves.add(ward, now);
        self.gazette.announce(ward);
    }

    /// Counts the writes since the last beat towards their zones' loads.
    pub(super) fn weigh(&mut self, store: &Store) {
        for (id, writes) in &self.stirred {
            let Some(row) = store.row(*id) else { continue };
            let load = &mut self.loads[self.atlas.zone_at(store.view().entity(row).position())];
            *load = load.saturating_add(*writes);
        }
    }

    pub(super) fn forget_the_old(&mut self, now: Time) {
        self.graves.forget_the_old(now);
        self.tenants.values_mut().for_each(|lodger| lodger.forget_old_writes(now));
        self.errands.release_the_unused(now).into_iter().for_each(|id| _ = self.stirred.entry(id).or_default());
    }
}

impl Layer for Realm {
    fn send(&mut self, to: NodeId, delivery: Delivery, message: &Message, now: Time, node: &mut dyn Host) {
        let Some(tenant) = self.tenants.get(&to.workspace()) else { return };
        self.loads[tenant.zone] = self.loads[tenant.zone].saturating_add(1);
        let message = self.message.begin(&Note::Module { stay: tenant.stay }).enclose(message);
        self.embargo.send(to, delivery, message, now, node);
    }

    fn wrote(&mut self, writes: &[Write], now: Time) {
        for write in writes {
            let is_move =
                matches!(write, Write::Move(..)) || matches!(write, Write::Set(_, it, _) if self.is_motion[it.0]);
            match write {
                Write::Despawn(id) => self.bury(Ward::Entity(*id), now),
                _ => self.author(write.entity(), if is_move { Change::Moved } else { Change::Altered }, now),
            }
            if !is_move && self.atlas.confirms && self.gazette.heir().is_some() {
                self.embargo.impose(self.gazette.next_serial());
            }
        }
    }

    fn played(&mut self, turn: &Turn, writes: &[Write], now: Time) {
        if let Turn::Leave(player) = turn {
            self.strike_off(*player, now);
        } else if let Some(lodger) = turn.decides().and_then(|id| self.tenants.get_mut(&id.player)) {
            lodger.written.extend(writes.iter().map(|write| (write.entity(), now)));
        }
    }

    fn rule(&mut self, turn: &Turn, store: &Store, now: Time, node: &mut dyn Host) -> TurnDecision {
        self.judge(turn, store, now, node)
    }
}
