//! A node's transports, whose connections the session knows by one series of ids.

use std::collections::BTreeMap;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use plugsync_runtime::Connection;

use crate::{Arrival, Transport};

/// A client's listener numbers its connections from here, since 0 is the connection to the host.
const FIRST_ACCEPTED: u64 = 1;
const FIRST_DIALED: u64 = 1 << 62;
/// A transport has finished closing after this long.
const CLOSING_TIME: Duration = Duration::from_secs(3);

pub(super) struct Transports {
    /// The host's listener, or a client's connection to the host.
    main: Transport,
    /// A gateway's listener for players, or a server's for direct links.
    pub(super) listener: Option<Transport>,
    /// The direct links that this node has dialed, by their ids.
    dialed: BTreeMap<u64, Transport>,
    next_dialed: u64,
    /// The dialed links that have been closed, each with the time of that. They are kept until their peers know.
    closing: Vec<(Instant, Transport)>,
    /// The place of the transport to read first. They take turns, so that a busy one starves no other.
    turn: usize,
}

impl Transports {
    pub(super) fn new(main: Transport) -> Self {
        Self { main, listener: None, dialed: BTreeMap::new(), next_dialed: FIRST_DIALED, closing: Vec::new(), turn: 0 }
    }

    pub(super) fn add_dialed(&mut self, transport: Transport) -> Connection {
        self.dialed.insert(self.next_dialed, transport);
        self.next_dialed += 1;
        Connection(self.next_dialed - 1)
    }

    /// A connection's transport, and that transport's own number for it.
    pub(super) fn find(&mut self, Connection(id): Connection) -> Option<(&mut Transport, u64)> {
        match &mut self.listener {
            _ if id >= FIRST_DIALED => Some((self.dialed.get_mut(&id)?, 0)),
            Some(listener) if id >= FIRST_ACCEPTED => Some((listener, id - FIRST_ACCEPTED)),
            _ => Some((&mut self.main, id)),
        }
    }

    pub(super) fn close(&mut self, connection: Connection) {
        if let Some((transport, number)) = self.find(connection) {
            transport.close(number);
        }
        self.closing.retain(|(since, _)| since.elapsed() < CLOSING_TIME);
        self.closing.extend(self.dialed.remove(&connection.0).map(|transport| (Instant::now(), transport)));
    }

    /// Each transport, with the id of its connection 0.
    fn all(&mut self) -> impl Iterator<Item = (u64, &mut Transport)> {
        let listener = self.listener.as_mut().map(|listener| (FIRST_ACCEPTED, listener));
        [(0, &mut self.main)].into_iter().chain(listener).chain(self.dialed.iter_mut().map(|(id, it)| (*id, it)))
    }

    fn next_in_turn(&mut self, mut read: impl FnMut(&mut Transport) -> Option<Arrival>) -> Option<Arrival> {
        let mut read = |(place, (first_id, transport)): (usize, (u64, &mut Transport))| {
            read(transport).map(|arrival| (place, Arrival { connection: first_id + arrival.connection, ..arrival }))
        };
        let turn = self.turn;
        let later = self.all().enumerate().skip(turn).find_map(&mut read);
        let (place, arrival) = later.or_else(|| self.all().enumerate().take(turn).find_map(read))?;
        self.turn = place + 1;
        Some(arrival)
    }

    pub(super) fn try_next(&mut self) -> Option<Arrival> {
        self.next_in_turn(Transport::try_next)
    }

    /// The next arrival. If there is none, the context is woken at the next.
    pub(super) fn poll_next(&mut self, context: &mut Context<'_>) -> Option<Arrival> {
        self.next_in_turn(|transport| if let Poll::Ready(it) = transport.poll_next(context) { Some(it) } else { None })
    }

    pub(super) fn flush(&mut self) {
        self.all().for_each(|(_, transport)| transport.flush());
    }

    pub(super) async fn shut_down(self) {
        let all = [self.main].into_iter().chain(self.listener).chain(self.dialed.into_values());
        let all = all.chain(self.closing.into_iter().map(|(_, transport)| transport));
        join_all(all.map(Transport::shut_down)).await;
    }
}
