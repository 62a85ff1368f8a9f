//! New charts, and the inquest that follows a keeper's death.
//!
//! From the chart that strikes a keeper off, nobody listens to it. Every survivor *testifies*: it sends the oldest all that
//! it knows. A ward on its way between two survivors is named in the testimony of one of them. So a ward whose master is
//! still a dead one, once all have testified, has no master, and the oldest may name the next.

use std::collections::BTreeSet;

use plugsync_cccm::wire::Malformed;
use plugsync_cccm::{Breakdown, Context, ReplicaEvent};
use plugsync_workspace_model::architecture::Ownership;
use plugsync_workspace_model::{Master, NodeId};

use super::Keeper;
use super::bulletin::Extent;
use super::realm::Realm;
use crate::chart::Chart;

#[derive(Default)]
pub(super) struct Inquest {
    /// At the oldest keeper, while there is one: those that have still to testify.
    awaited: Option<BTreeSet<NodeId>>,
    /// The keepers that have died since the last that was concluded here.
    dead: Vec<NodeId>,
    /// Whether any who has testified here had been told the world.
    knows_the_world: bool,
}

impl Keeper {
    pub(super) fn take_chart(&mut self, chart: Chart, cx: &mut Context<'_>) -> Result<(), Malformed> {
        let node = self.seat.node;
        let own_place = chart.keepers.iter().position(|keeper| *keeper == node).ok_or(Malformed("another's chart"))?;
        let (realm, is_first, has_deaths) = (&mut self.realm, chart.version == 1, chart.inquest == chart.version);
        realm.inquest.dead.extend(realm.atlas.chart.keepers.iter().filter(|keeper| !chart.keepers.contains(keeper)));
        // A peer is its own home, so that someone sees it off when it dies.
        for peer in Vec::from_iter(chart.keepers.iter().filter(|keeper| !realm.is_server(keeper.workspace()))) {
            realm.homes.entry(*peer).or_insert(Master::first(*peer));
        }
        realm.atlas.chart = chart;
        let met = realm.gazette.redraw(&realm.atlas, own_place);
        realm.errands.doubt_claims();
        cx.store().view().ids().iter().for_each(|id| _ = realm.stirred.entry(*id).or_default());
        if realm.gazette.heir().is_none() {
            realm.embargo.lift(u64::MAX, cx.parts().1);
        }
        if let Some(first_state) = self.first_state.take().filter(|_| is_first) {
            self.found(first_state.states().clone(), cx);
            Vec::from_iter(self.realm.present.iter().copied()).into_iter().for_each(|player| self.greet(player, cx));
        } else if self.realm.is_informed {
            met.into_iter().for_each(|neighbour| self.realm.send_all(neighbour, Extent::World, cx));
        }
        let Chart { keepers, inquest, .. } = &self.realm.atlas.chart;
        let is_informed = self.realm.is_informed;
        match (has_deaths, keepers[0], *inquest) {
            (false, ..) => {}
            (true, oldest, inquest) if oldest == node => {
                self.realm.inquest.awaited = Some(keepers.iter().copied().collect());
                self.take_testimony(node, inquest, is_informed, cx);
            }
            (true, oldest, inquest) => self.realm.send_all(oldest, Extent::Testimony(inquest, is_informed), cx),
        }
        Ok(())
    }

    pub(super) fn take_testimony(&mut self, from: NodeId, inquest: u64, is_informed: bool, cx: &mut Context<'_>) {
        self.realm.inquest.knows_the_world |= is_informed;
        let Realm { inquest: Inquest { awaited, .. }, atlas, .. } = &mut self.realm;
        let is_last =
            |awaited: &mut BTreeSet<_>| inquest == atlas.chart.inquest && awaited.remove(&from) && awaited.is_empty();
        if awaited.take_if(is_last).is_some() {
            self.conclude(cx);
        }
    }

    fn conclude(&mut self, cx: &mut Context<'_>) {
        let (node, now, mut orphans) = (self.seat.node, cx.now(), Vec::new());
        // Without rules, an entity's owner still has it, or has gone too.
        if self.seat.ownership == Ownership::Rules && !self.realm.is_informed && !self.realm.inquest.knows_the_world {
            cx.parts().1.break_down(Breakdown::WorldLost);
        }
        self.realm.is_informed = true;
        for row in 0..cx.store().view().len() {
            let (master, id) = (cx.store().masters()[row], cx.store().view().ids()[row]);
            if self.realm.is_dead(master.node) {
                cx.store_mut().hand_over(row, Master { node, epoch: master.epoch.saturating_add(1) });
                // Its players may have been shown later states than any survivor has.
                cx.store_mut().restamp(row, now);
                self.claim(row, cx);
                orphans.push(id);
            }
        }
        let ((store, host), dead) = (cx.parts(), std::mem::take(&mut self.realm.inquest.dead));
        host.remark(ReplicaEvent::Recovered { store, orphans: &orphans, dead: &dead });
        // If all who knew a player have died, it has no home at all.
        for player in Vec::from_iter(self.realm.present.iter().copied().filter(|it| !self.realm.may_keep(*it))) {
            self.realm.homes.entry(player).or_insert(Master::first(self.realm.seat.authority));
        }
        let homeless = self.realm.homes.iter().filter(|(_, home)| self.realm.is_dead(home.node));
        for (player, home) in Vec::from_iter(homeless.map(|(player, home)| (*player, *home))) {
            self.rehouse(player, Master { node, epoch: home.epoch.saturating_add(1) }, None, cx);
        }
        self.realm.inform_neighbours(cx);
    }
}

impl Realm {
    fn is_dead(&self, node: NodeId) -> bool {
        self.may_keep(node) && node != self.seat.node && !self.gazette.knows(node)
    }

    pub(super) fn inform_neighbours(&mut self, cx: &mut Context<'_>) {
        self.is_informed = true;
        self.gazette.neighbours().into_iter().for_each(|neighbour| self.send_all(neighbour, Extent::World, cx));
    }
}
