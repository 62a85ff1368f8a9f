//! The task of one open connection.

use std::convert::Infallible;
use std::future::pending;
use std::pin::pin;
use std::slice;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use quinn::{Connection, WriteError};
use tokio::sync::{mpsc, oneshot};

use super::arrival_queue::ArrivalSender;
use super::close_reason::CloseReason;
use super::framing::FrameDecoder;
use super::handle::{ConnectionCommands, SharedConnectionState};
use super::limits::{LINGER, MESSAGE_OVERHEAD};

/// Carries messages both ways until the connection ends, and then reports the reason.
///
/// Only the stream's reader reports a lost connection, because it must first deliver what had already arrived.
pub(super) async fn run_connection(
    connection: Connection,
    commands: ConnectionCommands,
    arrival_sender: ArrivalSender,
) {
    let ConnectionCommands { shared, mut frames, mut datagrams, abort } = commands;
    // The writer must outlive `close`. Dropping a stream finishes it, which the peer would mistake for an orderly end.
    let mut writing = pin!(write_stream(&connection, &mut frames, &shared));
    let reason = tokio::select! {
        biased;
        reason = wait_for_abort(abort) => reason,
        Err(reason) = read_stream(&connection, &shared, &arrival_sender) => reason,
        never = read_datagrams(&connection, &shared, &arrival_sender) => match never {},
        Ok(()) = &mut writing => CloseReason::Delivered,
        never = shared.outgoing.drain(&connection, &mut datagrams) => match never {},
    };
    connection.close(reason.code(), &[]);
    arrival_sender.closed(reason.to_string());
}

/// Returns when the handle aborts the connection, or `LINGER` after the handle is dropped.
async fn wait_for_abort(abort: oneshot::Receiver<CloseReason>) -> CloseReason {
    if let Ok(reason) = abort.await {
        return reason;
    }
    tokio::time::sleep(LINGER).await;
    CloseReason::Undelivered
}

async fn read_stream(
    connection: &Connection,
    shared: &SharedConnectionState,
    arrival_sender: &ArrivalSender,
) -> Result<Infallible, CloseReason> {
    let mut stream = connection.accept_uni().await?;
    let mut decoder = FrameDecoder::default();
    while let Some(chunk) = stream.read_chunk(usize::MAX, true).await? {
        let mut piece = &chunk.bytes[..];
        while let Some(message) =
            decoder.next(&mut piece, shared.allowed.load(Relaxed)).map_err(CloseReason::ReceivedTooLong)?
        {
            arrival_sender.reliable(message).await;
        }
    }
    // The end of the stream is the peer's goodbye. Unlike QUIC's CONNECTION_CLOSE, it is retransmitted if it is lost.
    Err(CloseReason::PeerFinished)
}

async fn read_datagrams(
    connection: &Connection,
    shared: &SharedConnectionState,
    arrival_sender: &ArrivalSender,
) -> Infallible {
    while let Ok(datagram) = connection.read_datagram().await {
        if shared.incoming.admit(&datagram, shared.allowed.load(Relaxed)) {
            arrival_sender.datagram(&datagram);
        }
        // Quinn never yields while it has datagrams, so a flood would monopolize the thread.
        tokio::task::coop::consume_budget().await;
    }
    pending().await
}

/// Succeeds when the handle has been dropped and the peer has acknowledged everything.
async fn write_stream(
    connection: &Connection,
    frames: &mut mpsc::UnboundedReceiver<Bytes>,
    shared: &SharedConnectionState,
) -> Result<(), WriteError> {
    let mut stream = connection.open_uni().await?;
    while let Some(mut frame) = frames.recv().await {
        while !frame.is_empty() {
            let written = stream.write_chunks(slice::from_mut(&mut frame)).await?;
            shared.written.fetch_add(written.bytes as u64, Relaxed);
        }
        shared.written.fetch_add(MESSAGE_OVERHEAD as u64, Relaxed);
    }
    stream.finish()?;
    stream.stopped().await?;
    Ok(())
}
