//! What moves a game's bytes. QUIC, WebSockets and a network in memory come with plugsync.

mod memory;
#[cfg(feature = "quic")]
mod quic;
#[cfg(feature = "websocket")]
mod websocket;

pub use memory::{MemoryNetwork, MemoryTransport};
pub use plugsync_runtime::{Connection, Delivery, Input, Secret};
#[cfg(feature = "quic")]
pub use quic::Quic;
#[cfg(feature = "websocket")]
pub use websocket::WebSocket;

/// One end of any number of connections that carry whole messages. A player's has one connection, to the host.
///
/// It is polled about once a millisecond, on the session's thread. No method may block. Encryption, and authenticating
/// the host, are the transport's job.
pub trait Transport: Send + 'static {
    /// Calls `deliver` for each event since the last poll: [`Input::Opened`], [`Input::Message`] or [`Input::Closed`],
    /// and [`Input::Bound`] if connections have channel bindings. A connection's number is below 2⁶², and is never reused.
    fn poll(&mut self, deliver: &mut dyn FnMut(Input<'_>));

    /// Sends one message of at most 17 KiB. Reliable messages must arrive once and in order. A transport without
    /// datagrams sends everything reliably. If too much is waiting for a peer, close its connection.
    fn send(&mut self, to: Connection, delivery: Delivery, bytes: &[u8]);

    /// Delivers what has been sent, and closes.
    fn close(&mut self, connection: Connection);

    /// From now on a peer may send messages of up to `max_bytes`. Until the first call, the limit is 4 KiB.
    fn allow(&mut self, _from: Connection, _max_bytes: usize) {}

    /// Called after each batch of messages, for a transport that holds them until then.
    fn flush(&mut self) {}
}

/// A host can listen on two transports at once. The first one's connections get the even numbers.
impl<A: Transport, B: Transport> Transport for (A, B) {
    fn poll(&mut self, deliver: &mut dyn FnMut(Input<'_>)) {
        self.0.poll(&mut |input| deliver(renumbered(input, 0)));
        self.1.poll(&mut |input| deliver(renumbered(input, 1)));
    }

    fn send(&mut self, to: Connection, delivery: Delivery, bytes: &[u8]) {
        let (transport, to) = route(self, to);
        transport.send(to, delivery, bytes);
    }

    fn close(&mut self, connection: Connection) {
        let (transport, connection) = route(self, connection);
        transport.close(connection);
    }

    fn allow(&mut self, from: Connection, max_bytes: usize) {
        let (transport, from) = route(self, from);
        transport.allow(from, max_bytes);
    }

    fn flush(&mut self) {
        self.0.flush();
        self.1.flush();
    }
}

fn route(
    (even, odd): &mut (impl Transport, impl Transport),
    Connection(number): Connection,
) -> (&mut dyn Transport, Connection) {
    (if number.is_multiple_of(2) { even } else { odd }, Connection(number / 2))
}

fn renumbered(input: Input<'_>, side: u64) -> Input<'_> {
    let outer = |Connection(number)| Connection(number << 1 | side);
    match input {
        Input::Opened(connection) => Input::Opened(outer(connection)),
        Input::Bound(connection, binding) => Input::Bound(outer(connection), binding),
        Input::Message(connection, bytes) => Input::Message(outer(connection), bytes),
        Input::Closed(connection, why) => Input::Closed(outer(connection), why),
        other => other,
    }
}
