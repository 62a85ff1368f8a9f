use std::collections::BTreeSet;
use std::mem;

use plugsync_workspace_model::NodeId;
use plugsync_workspace_model::architecture::Terms;

use super::sender::Gone;
use super::{Kind, source};
use crate::wire::{Codec, Message, Packing};
use crate::{Context, Delivery, RotatingQueue};

/// Cuts entities into messages that fit a datagram.
pub(super) struct Packer {
    message: Message,
    /// How many entities the last message suggests will fit.
    batch: usize,
    selection: Vec<usize>,
    datagrams: RotatingQueue,
    /// If states are quantized.
    rounding: Option<Box<(Codec, Packing)>>,
}

impl Packer {
    /// For a connector whose peers are all sent the same.
    pub(super) fn new(terms: &Terms) -> Self {
        let rounding = terms.sending.is_quantized().then(|| Box::new((Codec::new(terms), Packing::default())));
        Self {
            message: Message::default(),
            batch: 1,
            selection: Vec::new(),
            datagrams: RotatingQueue::default(),
            rounding,
        }
    }

    /// Sends a new peer some entities. Those that it is to be the master of again must reach it as they were.
    pub(super) fn introduce(&mut self, peer: NodeId, rows: &[usize], cx: &mut Context<'_>) {
        let (exact, rounded): (Vec<_>, Vec<_>) =
            rows.iter().partition(|row| self.rounding.is_none() || source(**row, cx) == Some(peer));
        // In pieces, a large store would look to a transport like a backlog that the peer is not reading.
        for (rows, is_exact) in [(exact, true), (rounded, false)].iter().filter(|(rows, _)| !rows.is_empty()) {
            let whole = self.encode_as(Kind::Spawn, rows, *is_exact, cx);
            cx.send(peer, Delivery::Reliable, whole);
        }
    }

    /// Sends rows to all peers but each row's source. Peers that get the same rows share one encoding.
    pub(super) fn spread(
        &mut self,
        kind: Kind,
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
        kind: Kind,
        how: Delivery,
        mut rows: &[usize],
        to: &(impl Iterator<Item = NodeId> + Clone),
        cx: &mut Context<'_>,
    ) {
        while !rows.is_empty() && to.clone().next().is_some() {
            let (batch, rest) = rows.split_at(self.batch.min(rows.len()));
            let length = self.encode(kind, batch, cx).bytes().len();
            let would_fit = (batch.len() * Message::DATAGRAM / length).max(1);
            // A short last batch is mostly header, and says little about a full one.
            self.batch = if length > Message::DATAGRAM { would_fit } else { would_fit.max(self.batch) };
            if length <= Message::DATAGRAM || batch.len() == 1 {
                match how {
                    Delivery::Datagram => self.datagrams.push(to.clone(), &self.message),
                    Delivery::Reliable => to.clone().for_each(|peer| cx.send(peer, how, &self.message)),
                }
                rows = rest;
            }
        }
    }

    #[inline]
    pub(super) fn encode(&mut self, kind: Kind, rows: &[usize], cx: &Context<'_>) -> &mut Message {
        self.encode_as(kind, rows, false, cx)
    }

    fn encode_as(&mut self, kind: Kind, rows: &[usize], is_exact: bool, cx: &Context<'_>) -> &mut Message {
        let (store, now) = (cx.store(), cx.now());
        match self.rounding.as_deref_mut().filter(|_| !is_exact) {
            None => self.message.begin(&kind).put_states(store.states(), rows, now),
            Some((codec, packing)) => {
                packing.clear(codec);
                for &row in rows {
                    let state = codec.code(store.states(), row, |_| true);
                    packing.add((store.view().ids()[row], &state), None, (codec, now), usize::MAX);
                }
                self.message.begin(&(Kind::Packed, kind)).put_packed(packing)
            }
        };
        if kind == Kind::Spawn {
            rows.iter().fold(&mut self.message, |message, row| message.put(&store.masters()[*row]));
        }
        &mut self.message
    }

    pub(super) fn announce_newcomer(&mut self, peers: &BTreeSet<NodeId>, cx: &mut Context<'_>) {
        self.message.begin(&Kind::Newcomer);
        peers.iter().for_each(|peer| cx.send(*peer, Delivery::Reliable, &self.message));
    }

    pub(super) fn despawn(&mut self, gone: &[Gone], peers: &BTreeSet<NodeId>, cx: &mut Context<'_>) {
        for run in gone.chunk_by(|a, b| a.source == b.source) {
            self.message.begin(&Kind::Despawn).put(&Vec::from_iter(run.iter().map(|gone| gone.removal(cx.now()))));
            for peer in peers.iter().filter(|peer| Some(**peer) != run[0].source) {
                cx.send(*peer, Delivery::Reliable, &self.message);
            }
        }
    }
}
