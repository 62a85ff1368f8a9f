//! Connections within one process.

use std::collections::BTreeMap;
use std::sync::mpsc::{self, Receiver, Sender, TryRecvError};
use std::sync::{Arc, Mutex, PoisonError};

use super::{Connection, Delivery, Input, Transport};

/// A host and its players in one process, as for split-screen play. It loses and delays nothing.
#[derive(Clone, Default)]
pub struct MemoryNetwork(Arc<Mutex<Option<Sender<Pipe>>>>);

/// One end of a [`MemoryNetwork`].
pub struct MemoryTransport {
    new_pipes: Receiver<Pipe>,
    pipes: BTreeMap<Connection, Pipe>,
    opened: u64,
}

struct Pipe {
    outgoing: Sender<Vec<u8>>,
    incoming: Receiver<Vec<u8>>,
}

impl MemoryNetwork {
    /// The host's end. It replaces any earlier one.
    pub fn listen(&self) -> MemoryTransport {
        let (accept, transport) = MemoryTransport::new();
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(accept);
        transport
    }

    /// A player's end. If nobody listens, its connection closes at once.
    pub fn connect(&self) -> MemoryTransport {
        let ((up, from_player), (down, from_host)) = (mpsc::channel(), mpsc::channel());
        if let Some(host) = &*self.0.lock().unwrap_or_else(PoisonError::into_inner) {
            drop(host.send(Pipe { outgoing: down, incoming: from_player }));
        }
        let (accept, transport) = MemoryTransport::new();
        drop(accept.send(Pipe { outgoing: up, incoming: from_host }));
        transport
    }
}

impl MemoryTransport {
    fn new() -> (Sender<Pipe>, Self) {
        let (accept, new_pipes) = mpsc::channel();
        (accept, Self { new_pipes, pipes: BTreeMap::new(), opened: 0 })
    }
}

impl Transport for MemoryTransport {
    fn poll(&mut self, deliver: &mut dyn FnMut(Input<'_>)) {
        for pipe in self.new_pipes.try_iter() {
            self.opened += 1;
            self.pipes.insert(Connection(self.opened), pipe);
            deliver(Input::Opened(Connection(self.opened)));
        }
        self.pipes.retain(|connection, pipe| {
            loop {
                match pipe.incoming.try_recv() {
                    Ok(bytes) => deliver(Input::Message(*connection, &bytes)),
                    Err(TryRecvError::Empty) => return true,
                    Err(TryRecvError::Disconnected) => {
                        deliver(Input::Closed(*connection, "the other end is gone"));
                        return false;
                    }
                }
            }
        });
    }

    fn send(&mut self, to: Connection, _: Delivery, bytes: &[u8]) {
        if let Some(pipe) = self.pipes.get(&to) {
            // The next poll reports an end that is gone.
            drop(pipe.outgoing.send(bytes.into()));
        }
    }

    fn close(&mut self, connection: Connection) {
        self.pipes.remove(&connection);
    }
}
