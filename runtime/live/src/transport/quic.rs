//! QUIC, tuned for games.

use std::sync::Arc;
use std::time::Duration;

use plugsync_links::{QUIC_KEEP_ALIVE, QUIC_PACKET_THRESHOLD, QUIC_TIME_THRESHOLD};
use quinn::{ClientConfig, ServerConfig, TransportConfig, VarInt};

use super::congestion::FlooredCubic;
use super::limits::{
    DATAGRAM_RECEIVE_BUFFER, DATAGRAM_SEND_BUFFER, DIALER_WINDOW, IDLE_TIMEOUT_MS, INCOMING_BUFFER, LISTENER_WINDOW,
    MAX_HANDSHAKES, SEND_WINDOW,
};
use super::tls;
use crate::{Fingerprint, Identity, SetupError};

/// The round trip that is assumed until one is measured. Too low a guess makes a slow link's first packets time out,
/// and each time-out doubles the wait for every later retransmission in the handshake.
const INITIAL_RTT: Duration = Duration::from_millis(500);
const KEEP_ALIVE: Duration = Duration::from_nanos(QUIC_KEEP_ALIVE.nanos() as u64);

/// The settings of a listener's connections.
pub fn server_config(identity: &Identity) -> Result<ServerConfig, SetupError> {
    let mut config = ServerConfig::with_crypto(Arc::new(tls::listener(identity)?));
    config
        .transport_config(transport(LISTENER_WINDOW, Some(KEEP_ALIVE)))
        .max_incoming(2 * MAX_HANDSHAKES)
        .incoming_buffer_size(INCOMING_BUFFER);
    Ok(config)
}

/// The settings of a listener that has too many connections to ping each.
pub(super) fn without_keep_alive(mut config: ServerConfig) -> Arc<ServerConfig> {
    config.transport_config(transport(LISTENER_WINDOW, None));
    Arc::new(config)
}

/// The settings of a dialer's connection, which trusts only the certificate with `fingerprint`.
pub fn client_config(fingerprint: Fingerprint) -> Result<ClientConfig, SetupError> {
    let mut config = ClientConfig::new(Arc::new(tls::dialer(fingerprint)?));
    config.transport_config(transport(DIALER_WINDOW, None));
    Ok(config)
}

fn transport(receive_window: u32, keep_alive: Option<Duration>) -> Arc<TransportConfig> {
    let mut config = TransportConfig::default();
    config
        .max_concurrent_uni_streams(VarInt::from_u32(1))
        .max_concurrent_bidi_streams(VarInt::from_u32(0))
        .stream_receive_window(receive_window.into())
        .receive_window(receive_window.into())
        .send_window(SEND_WINDOW)
        .datagram_receive_buffer_size(Some(DATAGRAM_RECEIVE_BUFFER))
        .datagram_send_buffer_size(DATAGRAM_SEND_BUFFER)
        .max_idle_timeout(Some(VarInt::from_u32(IDLE_TIMEOUT_MS).into()))
        .keep_alive_interval(keep_alive)
        .initial_rtt(INITIAL_RTT)
        .packet_threshold(QUIC_PACKET_THRESHOLD)
        .time_threshold(QUIC_TIME_THRESHOLD)
        .congestion_controller_factory(Arc::new(FlooredCubic))
        // Packets stay at 1,200 bytes, so what fits in a datagram is the same on every path and at every time.
        .mtu_discovery_config(None);
    Arc::new(config)
}
