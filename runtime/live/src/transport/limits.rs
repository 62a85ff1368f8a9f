//! The bounds on memory and time. No buffer is allocated in advance: each grows only with the bytes that it holds.

use std::time::Duration;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// The longest reliable message that can be sent, and that a dialer accepts at first.
pub(super) const MAX_MESSAGE_BYTES: usize = 64 * MIB;
/// The longest reliable message that a listener accepts at first, before the client is authenticated.
pub(super) const MAX_UNAUTHENTICATED_MESSAGE_BYTES: usize = 4 * KIB;
/// The bytes that are charged for each queued message besides its own, so that a flood of empty messages is bounded
/// too.
pub(super) const MESSAGE_OVERHEAD: usize = 128;
/// The most bytes that may wait to be sent to one peer, besides the longest waiting burst.
pub(super) const MAX_BACKLOG_BYTES: usize = 8 * MIB;
/// The most bytes that count as one burst: a world of four stores of the maximum size.
pub(super) const MAX_BURST_BYTES: usize = 4 * MAX_MESSAGE_BYTES;
/// The most bytes of one peer's stream that may wait to be taken. The last message may exceed it. A peer's datagrams
/// have at least as much room, whatever their age.
pub(super) const MAX_UNREAD_BYTES: usize = 256 * KIB;
/// How long the datagrams of a burst may wait to be sent, or to be taken. By then newer ones have replaced them.
pub(super) const MAX_DATAGRAM_WAIT: Duration = Duration::from_secs(1);

/// How far a dialer's stream may run ahead of the listener's reading. It is small, because there are many dialers.
pub(super) const LISTENER_WINDOW: u32 = 256 * KIB as u32;
/// How far a listener's stream may run ahead of the dialer's reading. Snapshots travel this way.
pub(super) const DIALER_WINDOW: u32 = MIB as u32;
/// The most bytes of a stream that QUIC keeps until they are acknowledged.
pub(super) const SEND_WINDOW: u64 = MIB as u64;
/// The most datagram bytes that QUIC holds for sending to one peer. It is small, because datagrams cannot expire in
/// that buffer.
pub(super) const DATAGRAM_SEND_BUFFER: usize = 64 * KIB;
/// The most datagram bytes that QUIC holds until the endpoint's task reads them. A full socket buffer fits.
pub(super) const DATAGRAM_RECEIVE_BUFFER: usize = SOCKET_BUFFER;
/// The size that a socket requests for each of its buffers, to absorb bursts. Linux grants at most `net.core.rmem_max`
/// and `wmem_max`.
pub(super) const SOCKET_BUFFER: usize = 4 * MIB;

/// With this many handshakes in progress, a client must first validate its address with a Retry.
pub(super) const RETRY_THRESHOLD: usize = 64;
/// With this many handshakes in progress, new clients are ignored. They try again by themselves.
pub(super) const MAX_HANDSHAKES: usize = 512;
/// The most bytes that QUIC buffers for one client before its handshake is accepted.
pub(super) const INCOMING_BUFFER: u64 = 16 * KIB as u64;
/// With this many connections, new clients are refused.
pub(super) const MAX_CONNECTIONS: usize = 16_384;
/// The most addresses of one name that a dialer tries.
pub(super) const MAX_ADDRESSES: usize = 8;

/// The most remote addresses for which an emulation keeps a link, in each direction.
pub(super) const MAX_EMULATED_LINKS: usize = MAX_CONNECTIONS;
/// The most bytes that an emulation holds back in each direction. Beyond that, new packets are dropped.
pub(super) const MAX_EMULATED_BYTES: usize = 32 * MIB;

/// How long a dialer tries to connect.
pub(super) const DIAL_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a listener waits for a handshake. It is longer than `DIAL_TIMEOUT`, because the dialer's last packet may
/// need retransmitting.
pub(super) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(20);
/// QUIC's idle time-out. It is a last resort, longer than any time-out of the session.
pub(super) const IDLE_TIMEOUT_MS: u32 = 180_000;
/// How long a closing connection tries to deliver what was sent reliably.
pub(super) const LINGER: Duration = Duration::from_secs(2);
/// How long a shut-down waits after `LINGER` for the last packets to leave, which an emulation may be holding back.
pub(super) const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);
