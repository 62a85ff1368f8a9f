use std::io::{self, IoSliceMut};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll};
use std::time::Instant;

use plugsync_links::Link;
use quinn::udp::{RecvMeta, Transmit};
use quinn::{AsyncUdpSocket, UdpPoller};
use tokio::sync::mpsc;

use super::Emulation;
use super::delay_line::{DelayLine, DelayedPacket};
use super::incoming::DelayedReceiver;
use super::outgoing;
use crate::transport::limits::MAX_EMULATED_BYTES;
use crate::transport::tasks::TaskSpawner;

/// The size of QUIC's packets, which converts the limit in bytes to a limit in packets.
const PACKET_BYTES: usize = 1200;

/// A socket that delays packets, and loses some.
#[derive(Debug)]
pub(in crate::transport) struct EmulatedSocket {
    socket: Arc<dyn AsyncUdpSocket>,
    incoming: Mutex<DelayedReceiver>,
    outgoing: mpsc::Sender<DelayedPacket>,
}

impl EmulatedSocket {
    pub(in crate::transport) fn new(
        socket: Arc<dyn AsyncUdpSocket>,
        emulation: &Emulation,
        spawner: &TaskSpawner,
    ) -> Self {
        let line = |link| DelayLine::new(Link::clone(link), emulation.epoch.clone(), emulation.traffic.clone());
        let (outgoing, sent) = mpsc::channel(MAX_EMULATED_BYTES / PACKET_BYTES);
        spawner.start(outgoing::forward(sent, line(&emulation.outgoing), Arc::clone(&socket)));
        Self { socket, incoming: Mutex::new(DelayedReceiver::new(line(&emulation.incoming))), outgoing }
    }
}

impl AsyncUdpSocket for EmulatedSocket {
    fn try_send(&self, transmit: &Transmit<'_>) -> io::Result<()> {
        let Transmit { destination: remote, src_ip: local, ecn, contents, .. } = *transmit;
        // A full queue drops the packet, as a router's would.
        let _ = self.outgoing.try_send(DelayedPacket {
            sent: Instant::now(),
            remote,
            local,
            ecn,
            bytes: contents.to_vec(),
        });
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

    /// The real socket joins packets whatever this returns, so quinn's buffers must have room for them.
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
