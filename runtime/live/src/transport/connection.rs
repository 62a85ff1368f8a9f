//! The task of one open connection.

use std::convert::Infallible;
use std::future::pending;
use std::pin::pin;
use std::slice;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use quinn::{Connection, WriteError};
use tokio::sync::{mpsc, oneshot};

use super::ending::Ending;
use super::framing::Decoder;
use super::handle::{Orders, Shared};
use super::inbox::Inbox;
use super::limits::{LINGER, MESSAGE_OVERHEAD};

/// Carries messages both ways until the connection ends, and then says why.
///
/// Only the reader of the stream reports a lost connection, because it must first hand over what had arrived.
pub(super) async fn carry(connection: Connection, orders: Orders, inbox: Inbox) {
    let Orders { shared, mut frames, mut datagrams, abort } = orders;
    // This must outlive the closing. A dropped stream is finished, which the peer would take for an orderly end.
    let mut writing = pin!(write_stream(&connection, &mut frames, &shared));
    let ending = tokio::select! {
        biased;
        ending = obey(abort) => ending,
        Err(ending) = read_stream(&connection, &shared, &inbox) => ending,
        never = read_datagrams(&connection, &shared, &inbox) => match never {},
        Ok(()) = &mut writing => Ending::Delivered,
        never = shared.outgoing.drain(&connection, &mut datagrams) => match never {},
    };
    connection.close(ending.code(), &[]);
    inbox.closed(ending.to_string());
}

/// Returns when the handle aborts the connection, or has been gone for too long.
async fn obey(abort: oneshot::Receiver<Ending>) -> Ending {
    if let Ok(ending) = abort.await {
        return ending;
    }
    tokio::time::sleep(LINGER).await;
    Ending::Undelivered
}

async fn read_stream(connection: &Connection, shared: &Shared, inbox: &Inbox) -> Result<Infallible, Ending> {
    let mut stream = connection.accept_uni().await?;
    let mut decoder = Decoder::default();
    while let Some(chunk) = stream.read_chunk(usize::MAX, true).await? {
        let mut piece = &chunk.bytes[..];
        while let Some(message) =
            decoder.next(&mut piece, shared.allowed.load(Relaxed)).map_err(Ending::ReceivedTooLong)?
        {
            inbox.reliable(message).await;
        }
    }
    // The end of the stream is the peer's goodbye. Unlike QUIC's own, it is sent again if it is lost.
    Err(Ending::PeerFinished)
}

async fn read_datagrams(connection: &Connection, shared: &Shared, inbox: &Inbox) -> Infallible {
    while let Ok(datagram) = connection.read_datagram().await {
        if shared.incoming.admit(&datagram, shared.allowed.load(Relaxed)) {
            inbox.datagram(&datagram);
        }
        // Quinn never yields while it has datagrams, so a flood would keep the thread.
        tokio::task::coop::consume_budget().await;
    }
    pending().await
}

/// Succeeds when the handle is gone and the peer has acknowledged everything.
async fn write_stream(
    connection: &Connection,
    frames: &mut mpsc::UnboundedReceiver<Bytes>,
    shared: &Shared,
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
