//! How a divided world resumes from the disk, without any server holding more than its part.
//!
//! The server with the disk reads the entities a page at a time, and sends each to the server of its zone. Only when every
//! page is confirmed does it tell the others that they have the world. Until then, no server steps, admits a player or runs an
//! operation, and a failover waits. So no entity is changed, or looked for, while it is still on the disk.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

use plugsync_cccm::wire::{Decoder, Malformed};
use plugsync_cccm::{Answer, Call, CallId, Context, Delivery, DiskRequest, Incoming};
use plugsync_persistence::Difference;
use plugsync_workspace_model::{EntityId, Master, Store, Time, View};

use super::ZoneServer;
use super::state::ServerState;
use crate::messages::{ClusterMessage, PagePart};

/// The entities in a page. The server with the disk holds at most two pages.
const PAGE_LENGTH: usize = 4096;

pub(super) struct Loading {
    paging: Paging,
    /// Whether this server has all that it needs to start from. An actor that read earlier would not find its own entities.
    pub(super) is_complete: bool,
    waiting_reads: Vec<CallId>,
}

/// How far the server with the disk has got with the pages.
enum Paging {
    /// This server has no disk, or has nothing more to load from it.
    Idle,
    Reading,
    /// The page is sent once the one before is confirmed.
    Read(View),
    AllSent,
}

impl Loading {
    pub(super) fn new(is_saved: bool) -> Self {
        Self { paging: Paging::Idle, is_complete: !is_saved, waiting_reads: Vec::new() }
    }

    pub(super) fn ask_for_page(&mut self, after: Option<EntityId>, cx: &mut Context<'_>) {
        self.paging = Paging::Reading;
        cx.host().ask_disk(DiskRequest::ReadPage { after, length: PAGE_LENGTH });
    }

    /// Keeps what the disk has read, and returns `false` instead if no page was asked for.
    pub(super) fn accept_page(&mut self, stored: &View) -> bool {
        let is_page = matches!(self.paging, Paging::Reading);
        if is_page {
            self.paging = Paging::Read(stored.clone());
        }
        is_page
    }

    pub(super) fn hold_read(&mut self, id: CallId) -> Answer {
        self.waiting_reads.push(id);
        Answer::Later
    }
}

impl ServerState {
    /// Whether some of the world may still be only on the disk.
    pub(super) fn awaits_stored_world(&self) -> bool {
        self.relies_on_disk() && !self.has_world
    }

    /// Stops the entities of a page's players, or despawns them if their players cannot return, and saves that.
    fn inherit_page(&self, stored: &View, page: &mut Store, cx: &mut Context<'_>) {
        let present = BTreeSet::from([self.seat.node.workspace()]);
        Context::new(cx.now(), &self.seat, page, cx.host()).inherit_from_absent(&present);
        let (mut stopped, mut gone) = (View::new(Arc::clone(stored.schema())), Vec::new());
        for before in stored.entities() {
            match page.row(before.id()).map(|row| page.view().entity(row)) {
                Some(after) if Difference::new(stored.schema(), after, before).is_none() => {}
                Some(after) => stopped.append(after),
                None => gone.push(before.id()),
            }
        }
        cx.host().ask_disk(DiskRequest::Save { entities: &stopped, gone: &gone, skips_pause: true });
    }
}

impl ZoneServer {
    /// Runs after each event.
    pub(super) fn continue_loading(&mut self, cx: &mut Context<'_>) {
        while matches!(self.state.loading.paging, Paging::Read(_) | Paging::AllSent)
            && self.state.locator.has_shard_map()
            && self.state.dirty.is_confirmed()
        {
            if let Paging::Read(page) = mem::replace(&mut self.state.loading.paging, Paging::Idle) {
                self.hand_out_page(&page, cx);
            } else {
                self.on_world_received(cx);
                self.state.send_world(&self.state.dirty.neighbours(), cx);
            }
        }
        if !self.state.loading.is_complete && self.state.has_world && self.state.barrier.pending().is_none() {
            self.complete_loading(cx);
        }
    }

    fn hand_out_page(&mut self, stored: &View, cx: &mut Context<'_>) {
        let (node, schema) = (self.seat.node, Arc::clone(cx.store().view().schema()));
        let mut page = Store::new(Arc::clone(&schema));
        page.overwrite(stored, cx.now());
        if self.state.saves_players_entities() {
            self.state.inherit_page(stored, &mut page, cx);
        }
        if stored.len() >= PAGE_LENGTH {
            self.state.loading.ask_for_page(stored.ids().last().copied(), cx);
        } else {
            self.state.loading.paging = Paging::AllSent;
        }
        let mut parts = BTreeMap::new();
        for (row, entity) in page.view().entities().enumerate() {
            let server = self.state.locator.destination(&page, row, node).unwrap_or(node);
            parts.entry(server).or_insert_with(|| View::new(Arc::clone(&schema))).append(entity);
        }
        for (server, entities) in parts {
            if server == node {
                self.adopt_stored(&entities, cx.now(), cx);
            } else {
                // This server's own departure stays here, since its actors' operations must follow that.
                let owners = entities.ids().iter().map(|id| id.owner()).filter(|owner| *owner != node.workspace());
                let departures = owners.filter_map(|owner| self.state.departures.delegate(owner, server)).collect();
                let index = self.state.ask_for_confirmation(server, cx);
                let header = ClusterMessage::StoredEntities(PagePart { index, departures });
                let message = self.state.message.begin(&header).put_view(&entities, &Vec::from_iter(0..entities.len()));
                cx.send(server, Delivery::Reliable, message);
            }
        }
    }

    pub(super) fn on_stored_entities(
        &mut self,
        PagePart { index, departures }: PagePart,
        mut decoder: Decoder<'_>,
        Incoming { from, sent, .. }: Incoming<'_>,
        cx: &mut Context<'_>,
    ) -> Result<(), Malformed> {
        let mut entities = View::new(Arc::clone(cx.store().view().schema()));
        decoder.take_view(&mut entities)?;
        decoder.finish()?;
        if self.state.disk_node() != Some(from) || self.state.has_world {
            return Err(Malformed("stored entities for a server that is not waiting for them"));
        }
        self.state.check_room_for(entities.len(), cx.store())?;
        self.adopt_stored(&entities, sent, cx);
        self.state.departures.extend(departures);
        cx.send(from, Delivery::Reliable, self.state.message.begin(&ClusterMessage::Confirm(index)));
        Ok(())
    }

    /// Becomes the first master of some entities that are as the disk has them.
    fn adopt_stored(&mut self, entities: &View, read_at: Time, cx: &mut Context<'_>) {
        let mut stored = Store::new(Arc::clone(entities.schema()));
        stored.overwrite(entities, read_at);
        self.with_module(cx, |module, cx| module.shadows().on_message(read_at, cx));
        self.merge_at_rest(stored.states().clone(), Master::first(self.seat.node), cx);
        self.state.skip_saving(entities.ids());
    }

    fn complete_loading(&mut self, cx: &mut Context<'_>) {
        self.state.loading.is_complete = true;
        self.run_stored_departures(cx);
        for id in mem::take(&mut self.state.loading.waiting_reads) {
            if let Answer::Now(outcome) = self.with_module(cx, |module, cx| module.call(id, Call::Read, cx)) {
                cx.answer(id, outcome);
            }
        }
    }
}
