//! The task that sends packets when they are due.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Instant;

use quinn::udp::Transmit;
use quinn::{AsyncUdpSocket, UdpPoller};
use tokio::sync::mpsc;
use tokio::time::sleep_until;

use super::delay_line::{DelayLine, DelayedPacket};

/// Runs until QUIC has dropped the socket and the delay line is empty, so that a connection's last packets still leave.
pub(super) async fn forward(
    mut sent: mpsc::Receiver<DelayedPacket>,
    mut line: DelayLine,
    socket: Arc<dyn AsyncUdpSocket>,
) {
    let mut poller = Arc::clone(&socket).create_io_poller();
    loop {
        let due = line.next_due();
        tokio::select! {
            Some(packet) = sent.recv() => line.admit(packet),
            Some(()) = wait_until(due) => {}
            else => return,
        }
        while let Some(packet) = line.release(Instant::now()) {
            if let Err(error) = send(&packet, &*socket, poller.as_mut()).await {
                tracing::debug!(%error, "a delayed packet could not be sent");
            }
        }
    }
}

/// Returns `None` at once if nothing is due.
async fn wait_until(due: Option<Instant>) -> Option<()> {
    sleep_until(due?.into()).await;
    Some(())
}

async fn send(
    packet: &DelayedPacket,
    socket: &dyn AsyncUdpSocket,
    mut poller: Pin<&mut dyn UdpPoller>,
) -> io::Result<()> {
    let DelayedPacket { remote, local, ecn, ref bytes, .. } = *packet;
    let transmit = Transmit { destination: remote, src_ip: local, ecn, contents: bytes, segment_size: None };
    loop {
        match socket.try_send(&transmit) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                poll_fn(|context| poller.as_mut().poll_writable(context)).await?;
            }
            outcome => return outcome,
        }
    }
}
