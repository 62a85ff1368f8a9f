use std::collections::BTreeSet;
use std::mem;

use plugsync_workspace_model::NodeId;
use plugsync_workspace_model::architecture::Terms;

use super::sender::RemovedEntity;
use super::{MessageKind, source};
use crate::wire::{Message, PackedWriter, StateCodec};
use crate::{Context, Delivery, RotatingQueue};

/// Splits entities into messages that fit a datagram, and shares each message among the peers.
pub(super) struct BroadcastPacker {
    message: Message,
    /// How many entities are expected to fit a datagram, going by the last message.
    batch: usize,
    selection: Vec<usize>,
    datagrams: RotatingQueue,
    /// Present if states are quantized.
    quantizer: Option<Box<(StateCodec, PackedWriter)>>,
}

impl BroadcastPacker {
    /// A packer for a connector whose peers are all sent the same bytes.
    pub(super) fn new(terms: &Terms) -> Self {
        let quantizer =
            terms.sending.is_quantized().then(|| Box::new((StateCodec::new(terms), PackedWriter::default())));
        Self {
            message: Message::default(),
            batch: 1,
            selection: Vec::new(),
            datagrams: RotatingQueue::default(),
            quantizer,
        }
    }

    /// Sends a new peer some entities. Those that the peer will be the master of again are sent without quantization.
    pub(super) fn introduce(&mut self, peer: NodeId, rows: &[usize], cx: &mut Context<'_>) {
        let (exact, quantized): (Vec<_>, Vec<_>) =
            rows.iter().partition(|row| self.quantizer.is_none() || source(**row, cx) == Some(peer));
        // One message, because a transport would take a large store in pieces for a backlog that the peer is not
        // reading.
        for (rows, is_exact) in [(exact, true), (quantized, false)].iter().filter(|(rows, _)| !rows.is_empty()) {
            let whole = self.encode_as(MessageKind::Spawn, rows, *is_exact, cx);
            cx.send(peer, Delivery::Reliable, whole);
        }
    }

    /// Sends each row to every peer except the row's source. Peers that get the same rows share one encoding.
    pub(super) fn send_changes(
        &mut self,
        kind: MessageKind,
        how: Delivery,
        rows: &[usize],
        peers: &BTreeSet<NodeId>,
        cx: &mut Context<'_>,
    ) {
        if rows.is_empty() {
            return;
        }
        let mut sources: Vec<_> = rows.iter().filter_map(|row| source(*row, cx)).collect();
        sources.sort_unstable();
        sources.dedup();
        let mut selection = mem::take(&mut self.selection);
        for peer in sources.iter().filter(|source| peers.contains(source)) {
            selection.clear();
            selection.extend(rows.iter().filter(|row| source(**row, cx) != Some(*peer)));
            self.pack(kind, how, &selection, &[*peer].into_iter(), cx);
        }
        self.selection = selection;
        let others = peers.iter().copied().filter(|peer| sources.binary_search(peer).is_err());
        self.pack(kind, how, rows, &others, cx);
        self.datagrams.flush(cx);
    }

    fn pack(
        &mut self,
        kind: MessageKind,
        how: Delivery,
        mut rows: &[usize],
        to: &(impl Iterator<Item = NodeId> + Clone),
        cx: &mut Context<'_>,
    ) {
        while !rows.is_empty() && to.clone().next().is_some() {
            let (batch, rest) = rows.split_at(self.batch.min(rows.len()));
            let length = self.encode(kind, batch, cx).bytes().len();
            let would_fit = (batch.len() * Message::DATAGRAM / length).max(1);
            // A short last batch is mostly header, so it says little about how many entities fit a full one.
            self.batch = if length > Message::DATAGRAM { would_fit } else { would_fit.max(self.batch) };
            if length <= Message::DATAGRAM || batch.len() == 1 {
                match how {
                    Delivery::Datagram => self.datagrams.push(to.clone(), &self.message),
                    Delivery::Reliable => {
                        for peer in to.clone() {
                            cx.send(peer, how, &self.message);
                        }
                    }
                }
                rows = rest;
            }
        }
    }

    #[inline]
    pub(super) fn encode(&mut self, kind: MessageKind, rows: &[usize], cx: &Context<'_>) -> &mut Message {
        self.encode_as(kind, rows, false, cx)
    }

    fn encode_as(&mut self, kind: MessageKind, rows: &[usize], is_exact: bool, cx: &Context<'_>) -> &mut Message {
        let store = cx.store();
        let now = cx.now();
        match self.quantizer.as_deref_mut().filter(|_| !is_exact) {
            None => self.message.begin(&kind).put_states(store.states(), rows, now),
            Some((codec, writer)) => {
                writer.clear(codec);
                for &row in rows {
                    let state = codec.code(store.states(), row, |_| true);
                    writer.add((store.view().ids()[row], &state), None, (codec, now), usize::MAX);
                }
                self.message.begin(&(MessageKind::Packed, kind)).put_packed(writer)
            }
        };
        if kind == MessageKind::Spawn {
            rows.iter().fold(&mut self.message, |message, row| message.put(&store.masters()[*row]));
        }
        &mut self.message
    }

    pub(super) fn announce_join(&mut self, peers: &BTreeSet<NodeId>, cx: &mut Context<'_>) {
        self.message.begin(&MessageKind::PeerJoined);
        for peer in peers {
            cx.send(*peer, Delivery::Reliable, &self.message);
        }
    }

    pub(super) fn despawn(&mut self, removed: &[RemovedEntity], peers: &BTreeSet<NodeId>, cx: &mut Context<'_>) {
        for run in removed.chunk_by(|a, b| a.source == b.source) {
            self.message
                .begin(&MessageKind::Despawn)
                .put(&Vec::from_iter(run.iter().map(|removed| removed.removal(cx.now()))));
            for peer in peers.iter().filter(|peer| Some(**peer) != run[0].source) {
                cx.send(*peer, Delivery::Reliable, &self.message);
            }
        }
    }
}
