use std::io::{self, IoSliceMut};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use quinn::AsyncUdpSocket;
use quinn::udp::RecvMeta;
use tokio::time::{Sleep, sleep_until};

use super::delay_line::{DelayLine, DelayedPacket};

/// Takes packets from the real socket as they come, and gives them to QUIC when they are due.
#[derive(Debug)]
pub(super) struct DelayedReceiver {
    line: DelayLine,
    timer: Pin<Box<Sleep>>,
}

impl DelayedReceiver {
    pub(super) fn new(line: DelayLine) -> Self {
        Self { line, timer: Box::pin(sleep_until(Instant::now().into())) }
    }

    /// Implements [`AsyncUdpSocket::poll_recv`]. It borrows QUIC's buffers to read the real socket.
    pub(super) fn poll(
        &mut self,
        socket: &dyn AsyncUdpSocket,
        context: &mut Context<'_>,
        buffers: &mut [IoSliceMut<'_>],
        metas: &mut [RecvMeta],
    ) -> Poll<io::Result<usize>> {
        loop {
            let received = socket.poll_recv(context, buffers, metas)?;
            if let Poll::Ready(count) = received {
                self.admit(buffers, &metas[..count]);
            }
            let released = self.release(buffers, metas);
            if released > 0 {
                return Poll::Ready(Ok(released));
            }
            if received.is_pending() {
                let Some(due) = self.line.next_due() else { return Poll::Pending };
                self.timer.as_mut().reset(due.into());
                ready!(self.timer.as_mut().poll(context));
            }
        }
    }

    fn admit(&mut self, buffers: &[IoSliceMut<'_>], metas: &[RecvMeta]) {
        let sent = Instant::now();
        for (buffer, meta) in buffers.iter().zip(metas) {
            // With generic receive offload, the system may have joined several packets in one buffer.
            for bytes in buffer[..meta.len].chunks(meta.stride.max(1)).map(<[u8]>::to_vec) {
                self.line.admit(DelayedPacket { sent, remote: meta.addr, local: meta.dst_ip, ecn: meta.ecn, bytes });
            }
        }
    }

    /// Returns how many buffers it filled.
    fn release(&mut self, buffers: &mut [IoSliceMut<'_>], metas: &mut [RecvMeta]) -> usize {
        let now = Instant::now();
        let mut filled = 0;
        for (buffer, meta) in buffers.iter_mut().zip(metas) {
            let Some(DelayedPacket { remote, local, ecn, bytes, .. }) = self.line.release(now) else { break };
            let len = bytes.len().min(buffer.len());
            buffer[..len].copy_from_slice(&bytes[..len]);
            *meta = RecvMeta { addr: remote, len, stride: len, ecn, dst_ip: local };
            filled += 1;
        }
        filled
    }
}
