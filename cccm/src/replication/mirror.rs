//! Keeps copies equal to the authority's store, for a module that decides itself when they are brought up to date.
//!
//! Each update holds every change since the last, so it must be sent reliably, and no budget applies to it.

use std::collections::BTreeSet;

use plugsync_workspace_model::architecture::Terms;
use plugsync_workspace_model::{EntitySetVersion, Master, News, NodeId, Run, Store, Tick, Time, limits};

use super::messages::{MessageKind, Removal};
use super::publisher::{Change, Publisher, RemovedEntity};
use super::receiver::StateReceiver;
use crate::wire::{Decoder, Malformed, Message};
use crate::{Context, Delivery, Seat, Timer};

/// The authority's end. It honours the connector's `deltas`, `quantize`, `visibility` and `interest`.
pub struct MirrorSender {
    publisher: Publisher,
    /// The number of the last publication.
    frame: u64,
    /// The quantization steps, which each peer's first update carries, and the peers that have yet to get that update.
    steps: Vec<Option<f64>>,
    new_peers: BTreeSet<NodeId>,
    /// The store's revision and set of entities at the last publication. `None` before the first.
    published: Option<(u64, EntitySetVersion)>,
    changes: Vec<Change>,
    rows: Vec<usize>,
}

impl MirrorSender {
    /// A sender with no peer yet.
    pub fn new(terms: &Terms, seat: &Seat) -> Self {
        let publisher = Publisher::new(terms, seat, Delivery::Reliable).pulled();
        Self {
            publisher,
            frame: 0,
            steps: terms.sending.steps.clone(),
            new_peers: BTreeSet::new(),
            published: None,
            changes: Vec::new(),
            rows: Vec::new(),
        }
    }

    /// Starts to serve a peer whose copy its first update replaces.
    pub fn add_peer(&mut self, peer: NodeId, store: &Store, now: Time) {
        self.publish(store, now);
        self.publisher.subscribe(peer, true, store);
        self.new_peers.insert(peer);
    }

    /// Whether a peer is being served.
    pub fn has_peer(&self, peer: NodeId) -> bool {
        self.publisher.has_peer(peer)
    }

    /// Stops serving a peer.
    pub fn remove_peer(&mut self, peer: NodeId) {
        self.publisher.remove_peer(peer);
        self.new_peers.remove(&peer);
    }

    /// Takes in what has changed in the store. Rows that have not been [settled](Store::settle) are examined each time.
    pub fn publish(&mut self, store: &Store, now: Time) {
        self.rows.clear();
        let version = store.view().entity_set_version();
        let has_same_entities = self.published.is_some_and(|(_, earlier)| earlier.matches(version));
        let mut removed = Vec::new();
        match self.published.replace((store.revision(), version)) {
            None => self.rows.extend(0..store.view().len()),
            Some((revision, _)) => {
                self.rows.extend(store.changed().iter().filter(|row| store.revision_of(**row) > revision));
                if !has_same_entities {
                    let missing = self.publisher.missing_from(store);
                    removed.extend(missing.map(|id| RemovedEntity { id, source: None, at: now }));
                }
            }
        }
        // Frames are on the wire, so with hidden fields they must advance whether or not anything has changed.
        self.frame += u64::from(!self.rows.is_empty() || self.publisher.has_hidden_fields());
        self.changes.clear();
        let is_new = |row: usize| !has_same_entities && !self.publisher.has_state_of(store.view().ids()[row]);
        let kind = |row: usize| if is_new(row) { MessageKind::Spawn } else { MessageKind::Update };
        self.changes.extend(self.rows.iter().map(|row| (*row, kind(*row))));
        self.publisher.update_interest(store, &self.rows);
        self.publisher.publish(&mut removed, &mut self.changes, store, now);
    }

    /// How much work interest management has done since the last call. `None` if the connector has none.
    pub fn take_search_work(&mut self) -> Option<u64> {
        self.publisher.take_search_work()
    }

    /// Ends a message with what brings a peer's copy up to the last publication.
    pub fn put_update(&mut self, peer: NodeId, message: &mut Message, store: &Store, now: Time) {
        message.put(&self.new_peers.remove(&peer).then_some(&self.steps));
        if store.view().schema().rules().is_some() {
            message.put(&store.view().tick());
        }
        self.publisher.put_pending(peer, self.frame, message, store, now);
    }
}

/// Fires at each interval on a connector whose players' eyes are on another. A store is told where those eyes are only
/// before a timer, and a module that mirrors may have no other.
#[derive(Clone, Copy)]
pub(crate) struct EyesTimer(Time);

impl EyesTimer {
    pub(crate) const ID: Timer = Timer(1);

    pub(crate) fn of(terms: &Terms) -> Option<Self> {
        terms.sending.interest.as_ref()?.eyes().map(|_| Self(terms.interval))
    }

    pub(crate) fn set(self, cx: &mut Context<'_>) {
        cx.set_timer(cx.now() + self.0, Self::ID);
    }
}

/// A copy's end. It starts afresh at a sender's first update.
#[derive(Default)]
pub struct MirrorReceiver {
    receiver: Option<StateReceiver>,
    news: Vec<News>,
}

impl MirrorReceiver {
    /// Applies what [`MirrorSender::put_update`] added to a message of `from`. A malformed update changes nothing.
    pub fn apply(
        &mut self,
        mut decoder: Decoder<'_>,
        (from, sent): (NodeId, Time),
        store: &mut Store,
    ) -> Result<(), Malformed> {
        let Some(steps) = decoder.take::<Option<Vec<Option<f64>>>>()? else {
            let receiver = self.receiver.as_mut().ok_or(Malformed("an update before the first"))?;
            return apply(receiver, decoder, (from, sent), store, &mut self.news);
        };
        let schema = store.view().schema();
        if steps.len() != schema.fields().len() {
            return Err(Malformed("a field that the type lacks"));
        }
        let mut receiver = StateReceiver::of_authority(schema, &steps);
        let mut first = store.emptied();
        apply(&mut receiver, decoder, (from, sent), &mut first, &mut self.news)?;
        *store = first;
        self.receiver = Some(receiver);
        Ok(())
    }
}

fn apply(
    receiver: &mut StateReceiver,
    mut decoder: Decoder<'_>,
    (from, sent): (NodeId, Time),
    store: &mut Store,
    news: &mut Vec<News>,
) -> Result<(), Malformed> {
    let tick: Tick = if store.view().schema().rules().is_some() { decoder.take()? } else { 0 };
    let removals: Vec<Removal> = decoder.take()?;
    receiver.read_batch(&mut decoder, sent, store)?;
    decoder.finish()?;
    let whole_run = store.run_of(receiver.states.view.ids().iter().copied()).filter(|_| removals.is_empty());
    if whole_run.is_none() {
        let new = receiver.states.view.ids().iter().filter(|id| store.row(**id).is_none()).count();
        if (store.view().len() + new).saturating_sub(removals.len()) > limits::ENTITIES {
            return Err(Malformed("more entities than a store may hold"));
        }
    }
    for removal in removals {
        store.remove(removal.id);
        receiver.forget(removal.id);
    }
    let states = &receiver.states;
    match whole_run {
        Some(run) => store.merge(states, run, news),
        None => {
            for (source, id) in states.view.ids().iter().enumerate() {
                let row = store.row(*id).unwrap_or_else(|| store.insert(*id, Master::first(from)));
                store.merge(states, Run { source, row, len: 1 }, news);
            }
        }
    }
    receiver.keep_baselines(store);
    store.set_tick(tick);
    Ok(())
}
