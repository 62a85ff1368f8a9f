//! QUIC's settings and the sizes of its headers, as quinn has them in the live transport.

use plugsync_workspace_model::Time;

/// A packet that a later one has overtaken counts as lost when it is this many round trips old.
///
/// RFC 9002 recommends 9/8, but ordinary jitter exceeds that.
pub const QUIC_TIME_THRESHOLD: f32 = 1.25;
/// A packet also counts as lost when this many later packets have overtaken it.
///
/// Quinn's receiver drops a packet that is any later.
pub const QUIC_PACKET_THRESHOLD: u32 = 128;
/// A server that waits for an acknowledgement pings after this much silence, or after two round trips if that is longer.
///
/// The acknowledgement shows what was lost, sooner than the doubling probe timeout would. A client needs no keep-alive,
/// because its session's clock pings have the same effect.
pub const QUIC_KEEP_ALIVE: Time = Time::from_ms(250.0);
/// A server sends keep-alives on this many connections at most, since for a crowd they would cost more than the game.
pub const QUIC_MAX_KEPT_ALIVE: usize = 128;
/// The longest message that fits in a datagram. A longer one is sent reliably.
pub const QUIC_MAX_DATAGRAM_BYTES: usize = 1162;

/// A receiver acknowledges every second packet at once, and a lone packet after this long.
pub(super) const MAX_ACK_DELAY: Time = Time::from_ms(25.0);
pub(super) const TIMER_GRANULARITY: Time = Time::from_ms(1.0);
/// The probe timeout doubles at most this often.
pub(super) const MAX_BACKOFF_EXPONENT: u32 = 16;
/// How many packets a probe timeout sends.
pub(super) const PROBE_PACKETS: usize = 2;

/// A short header has flags, a connection id of 8 bytes and a packet number. The cipher adds a tag of 16 bytes.
pub(super) const PACKET_HEADER_BYTES: usize = 1 + 8 + 1 + 16;
/// The room for frames in a packet of 1,200 bytes.
pub(super) const MAX_PAYLOAD_BYTES: usize = 1200 - PACKET_HEADER_BYTES;
/// A shorter payload is padded, because header protection takes a sample of it.
pub(super) const MIN_PAYLOAD_BYTES: usize = 3;
/// A PING frame or an IMMEDIATE_ACK frame.
pub(super) const PING_FRAME_BYTES: usize = 1;
/// A reliable message is cut into segments of this many bytes, each of which can be lost.
pub(super) const MAX_SEGMENT_BYTES: usize = 1100;
/// The length that precedes each message on the stream.
pub(super) const LENGTH_PREFIX_BYTES: usize = 4;

/// The size of a variable-length integer (RFC 9000, section 16).
#[inline]
pub(super) fn varint_bytes(value: u64) -> usize {
    match value {
        0..0x40 => 1,
        0x40..0x4000 => 2,
        0x4000..0x4000_0000 => 4,
        _ => 8,
    }
}

/// A DATAGRAM frame has a type and a length.
#[inline]
pub(super) fn datagram_header_bytes(length: usize) -> usize {
    1 + varint_bytes(length as u64)
}

/// A STREAM frame has a type, a stream id, an offset and a length.
#[inline]
pub(super) fn stream_header_bytes(offset: u64, length: usize) -> usize {
    2 + varint_bytes(offset) + varint_bytes(length as u64)
}
