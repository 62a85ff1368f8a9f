//! The bounds on memory and time. No buffer is allocated in advance: each grows only with the bytes that it holds.

use std::time::Duration;

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// The longest reliable message that can be sent, and that a dialer accepts at first.
pub(super) const LONGEST_MESSAGE: usize = 64 * MIB;
/// The longest reliable message that a listener accepts at first, when it does not know who is calling.
pub(super) const LONGEST_GREETING: usize = 4 * KIB;
/// What a queued message counts for besides its bytes, so that a flood of empty ones is bounded too.
pub(super) const MESSAGE_OVERHEAD: usize = 128;
/// The most that may wait to be sent to one peer, besides the longest burst that waits.
pub(super) const MOST_BACKLOG: usize = 8 * MIB;
/// The most that counts as one burst: a world of four stores of the greatest size.
pub(super) const LONGEST_BURST: usize = 4 * LONGEST_MESSAGE;
/// The most that may wait to be taken from one peer, on its stream. A longer message waits alone.
/// Datagrams have at least as much room, whatever their age.
pub(super) const MOST_UNTAKEN: usize = 256 * KIB;
/// How long the datagrams of a burst may wait to be sent, or to be taken. By then newer ones have replaced them.
pub(super) const LONGEST_DATAGRAM_WAIT: Duration = Duration::from_secs(1);

/// How far a dialer's stream may run ahead of the listener's reading. It is small, because there are many dialers.
pub(super) const LISTENER_WINDOW: u32 = 256 * KIB as u32;
/// How far a listener's stream may run ahead of the dialer's reading. Snapshots travel this way.
pub(super) const DIALER_WINDOW: u32 = MIB as u32;
/// The most of a stream that QUIC keeps until it is acknowledged.
pub(super) const SEND_WINDOW: u64 = MIB as u64;
/// The most datagram bytes that QUIC holds for sending to one peer. It is small, since they cannot expire there.
pub(super) const DATAGRAM_SEND_BUFFER: usize = 64 * KIB;
/// The most that QUIC holds until the connection's task has its turn. It takes all that the socket can have held.
pub(super) const DATAGRAM_RECEIVE_BUFFER: usize = SOCKET_BUFFER;
/// The congestion window never falls below this.
pub(super) const LEAST_CONGESTION_WINDOW: u64 = 256 * KIB as u64;
/// What a socket asks of the system, each way, for bursts. Linux grants at most `net.core.rmem_max` and `wmem_max`.
pub(super) const SOCKET_BUFFER: usize = 4 * MIB;

/// With this many handshakes in progress, a caller must first show that it can receive at its address.
pub(super) const BUSY_HANDSHAKES: usize = 64;
/// With this many handshakes in progress, callers are ignored. They try again by themselves.
pub(super) const MOST_HANDSHAKES: usize = 512;
/// The most that QUIC keeps of one caller's packets before its handshake begins.
pub(super) const CALLER_BUFFER: u64 = 16 * KIB as u64;
/// With this many connections, callers are refused.
pub(super) const MOST_CONNECTIONS: usize = 16_384;
/// Callers past this many connections are not pinged when they are quiet.
pub(super) const MOST_KEPT_ALIVE: usize = 128;
/// The most addresses of one name that a dialer tries.
pub(super) const MOST_ADDRESSES: usize = 8;

/// The most remote addresses for which an emulation keeps a link, each way.
pub(super) const MOST_EMULATED_LINKS: usize = MOST_CONNECTIONS;
/// The most bytes that an emulation holds back, each way. Beyond it, new packets are dropped.
pub(super) const MOST_EMULATED_BYTES: usize = 32 * MIB;

/// How long a dialer tries.
pub(super) const DIAL_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a listener waits for a handshake. It outlasts the dialer, whose last packet may need repeating.
pub(super) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(20);
/// How long QUIC bears silence. It is a last resort, longer than any time-out of the protocol above.
pub(super) const IDLE_TIMEOUT_MS: u32 = 180_000;
/// How long a closing connection tries to deliver what was sent reliably.
pub(super) const LINGER: Duration = Duration::from_secs(2);
/// How long a shut-down waits after that for the last packets to leave, which an emulation may be holding back.
pub(super) const PARTING: Duration = Duration::from_secs(1);
