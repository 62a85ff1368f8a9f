//! A worse network under QUIC, so that its handshakes, acknowledgements and repairs suffer too.

mod delay_line;
mod incoming;
mod outgoing;

use std::io::{self, IoSliceMut};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll};
use std::time::Instant;

use plugsync_links::Network;
use plugsync_workspace_model::Seed;
use quinn::udp::{RecvMeta, Transmit};
use quinn::{AsyncUdpSocket, UdpPoller};
use tokio::sync::mpsc;

use self::delay_line::{DelayLine, Packet};
use self::incoming::Incoming;
use super::limits::MOST_EMULATED_BYTES;
use super::tasks::Spawner;

/// The size of QUIC's packets, by which the bound on bytes becomes one on packets.
const PACKET_BYTES: usize = 1200;

/// Delay and loss for every packet that one end sends, and for every one that it receives.
///
/// One end is enough for both directions. If both ends emulate, the delays add up.
#[derive(Debug, Clone)]
pub struct Emulation {
    /// The conditions in each direction.
    pub network: Network,
    /// The root of the packets' fates. They also depend on when each is sent, so no two runs are the same.
    pub seed: Seed,
}

/// A socket that holds packets back, and loses some.
#[derive(Debug)]
pub(super) struct EmulatedSocket {
    socket: Arc<dyn AsyncUdpSocket>,
    incoming: Mutex<Incoming>,
    outgoing: mpsc::Sender<Packet>,
}

impl EmulatedSocket {
    pub(super) fn new(socket: Arc<dyn AsyncUdpSocket>, emulation: &Emulation, spawner: &Spawner) -> Self {
        let line = |direction| DelayLine::new(emulation.network.clone(), emulation.seed.named(direction));
        let (outgoing, sent) = mpsc::channel(MOST_EMULATED_BYTES / PACKET_BYTES);
        spawner.start(outgoing::forward(sent, line("outgoing"), Arc::clone(&socket)));
        Self { socket, incoming: Mutex::new(Incoming::new(line("incoming"))), outgoing }
    }
}

impl AsyncUdpSocket for EmulatedSocket {
    fn try_send(&self, transmit: &Transmit<'_>) -> io::Result<()> {
        let Transmit { destination: remote, src_ip: local, ecn, contents, .. } = *transmit;
        // A full queue drops the packet, as a router's would.
        let _ = self.outgoing.try_send(Packet { sent: Instant::now(), remote, local, ecn, bytes: contents.to_vec() });
        Ok(())
    }

    fn poll_recv(
        &self,
        context: &mut Context<'_>,
        buffers: &mut [IoSliceMut<'_>],
        metas: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        self.incoming.lock().unwrap_or_else(PoisonError::into_inner).poll(&*self.socket, context, buffers, metas)
    }

    /// Quinn must hand over packets one by one, because each has its own fate.
    fn max_transmit_segments(&self) -> usize {
        1
    }

    /// The real socket joins packets whatever is said here, so quinn's buffers must have room for that.
    fn max_receive_segments(&self) -> usize {
        self.socket.max_receive_segments()
    }

    fn create_io_poller(self: Arc<Self>) -> Pin<Box<dyn UdpPoller>> {
        Arc::clone(&self.socket).create_io_poller()
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }
}
