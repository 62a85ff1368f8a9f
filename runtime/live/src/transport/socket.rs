//! The UDP socket under an endpoint.

use std::cell::RefCell;
use std::io::{self, ErrorKind, IoSliceMut};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use bytes::BytesMut;
use quinn::udp::{self, BATCH_SIZE, RecvMeta};
use quinn::{AsyncUdpSocket, Runtime, TokioRuntime, UdpPoller};
use quinn_proto::Transmit;
use socket2::{Domain, Protocol, Socket, Type};

use super::emulation::Emulation;
use super::emulation::socket::EmulatedSocket;
use super::limits::SOCKET_BUFFER;
use super::plain_socket::PlainSocket;
use super::tasks::TaskSpawner;
use crate::SetupError;

/// The most that one read returns. With generic receive offload, the system joins a peer's packets up to this size.
const MAX_READ_BYTES: usize = 1 << 16;
/// The most packets that go to the system as one, with generic segmentation offload.
const MAX_SEGMENTS: usize = 16;

thread_local! {
    /// The sockets of a thread share one buffer, since a process of bots has thousands of them.
    static RECEIVE_BUFFER: RefCell<Vec<u8>> = RefCell::new(vec![0; BATCH_SIZE * MAX_READ_BYTES]);
}

pub(super) struct UdpSocket {
    socket: Arc<dyn AsyncUdpSocket>,
    poller: Pin<Box<dyn UdpPoller>>,
    /// The packets that the system has had no room for.
    blocked: Option<(Transmit, Vec<u8>)>,
}

impl UdpSocket {
    pub(super) fn local_address(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    pub(super) fn max_segments(&self) -> usize {
        self.socket.max_transmit_segments().min(MAX_SEGMENTS)
    }

    /// Reads one batch of packets.
    pub(super) fn poll_receive(
        &self,
        context: &mut Context<'_>,
        mut handle: impl FnMut(&Self, &RecvMeta, BytesMut),
    ) -> Poll<io::Result<()>> {
        RECEIVE_BUFFER.with_borrow_mut(|buffer| {
            let mut chunks = buffer.chunks_mut(MAX_READ_BYTES);
            let mut buffers: [_; BATCH_SIZE] =
                std::array::from_fn(|_| IoSliceMut::new(chunks.next().unwrap_or_default()));
            let mut metas = [RecvMeta::default(); BATCH_SIZE];
            let count = match ready!(self.socket.poll_recv(context, &mut buffers, &mut metas)) {
                // It means nothing in QUIC, and anyone can cause it.
                Err(error) if error.kind() == ErrorKind::ConnectionReset => 0,
                outcome => outcome?,
            };
            for (meta, buffer) in metas.iter().zip(&buffers).take(count) {
                for packet in buffer[..meta.len].chunks(meta.stride.max(1)) {
                    handle(self, meta, packet.into());
                }
            }
            Poll::Ready(Ok(()))
        })
    }

    /// Returns `false` if the packets have to wait for [`poll_flush`](Self::poll_flush). Any other failure is a loss.
    pub(super) fn send(&mut self, transmit: Transmit, buffer: &[u8]) -> bool {
        let is_blocked = self.try_send(&transmit, buffer).is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        if is_blocked {
            self.blocked = Some((transmit, buffer.to_vec()));
        }
        !is_blocked
    }

    /// Sends an answer to a peer that has no connection. If it is lost, that peer asks again.
    pub(super) fn send_or_drop(&self, transmit: &Transmit, buffer: &[u8]) {
        let _ = self.try_send(transmit, buffer);
    }

    /// Is ready when no packet waits for room.
    pub(super) fn poll_flush(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        while self.blocked.is_some() {
            ready!(self.poller.as_mut().poll_writable(context))?;
            if let Some((transmit, buffer)) = self.blocked.take() {
                self.send(transmit, &buffer);
            }
        }
        Poll::Ready(Ok(()))
    }

    fn try_send(&self, transmit: &Transmit, buffer: &[u8]) -> io::Result<()> {
        self.socket.try_send(&udp::Transmit {
            destination: transmit.destination,
            ecn: transmit.ecn.and_then(|ecn| udp::EcnCodepoint::from_bits(ecn as u8)),
            contents: &buffer[..transmit.size],
            segment_size: transmit.segment_size,
            src_ip: transmit.src_ip,
        })
    }
}

pub(super) fn open(
    address: SocketAddr,
    emulation: Option<&Emulation>,
    spawner: &TaskSpawner,
) -> Result<UdpSocket, SetupError> {
    let opened = bind(address).and_then(|socket| {
        let mut socket = TokioRuntime.wrap_udp_socket(socket).or_else(|_| PlainSocket::wrap(bind(address)?))?;
        if let Some(emulation) = emulation {
            socket = Arc::new(EmulatedSocket::new(socket, emulation, spawner));
        }
        Ok(UdpSocket { poller: Arc::clone(&socket).create_io_poller(), socket, blocked: None })
    });
    opened.map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => SetupError::AddressInUse(address),
        ErrorKind::AddrNotAvailable if !address.ip().is_loopback() => SetupError::ForeignAddress(address),
        ErrorKind::PermissionDenied if address.port() != 0 => SetupError::PortForbidden(address),
        _ => SetupError::Socket(address, error),
    })
}

fn bind(address: SocketAddr) -> io::Result<std::net::UdpSocket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, Some(Protocol::UDP))?;
    // These options are optional: the socket still works if the system refuses them.
    let _ = socket.set_recv_buffer_size(SOCKET_BUFFER);
    let _ = socket.set_send_buffer_size(SOCKET_BUFFER);
    if address.is_ipv6() {
        let _ = socket.set_only_v6(false);
    }
    socket.bind(&address.into())?;
    Ok(socket.into())
}
