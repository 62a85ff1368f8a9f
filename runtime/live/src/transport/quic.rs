//! QUIC, tuned for games.

use std::sync::Arc;
use std::time::Duration;

use plugsync_links::{QUIC_PACKET_THRESHOLD, QUIC_TIME_THRESHOLD};
use quinn::{ClientConfig, ServerConfig, TransportConfig, VarInt};

use super::congestion::LossTolerant;
use super::limits::{
    DATAGRAM_RECEIVE_BUFFER, DATAGRAM_SEND_BUFFER, DIALER_WINDOW, IDLE_TIMEOUT_MS, INCOMING_BUFFER, LISTENER_WINDOW,
    MAX_HANDSHAKES, SEND_WINDOW,
};
use super::tls;
use crate::{Fingerprint, Identity, SetupError};

/// The round trip that is assumed until one is measured. Too low a guess makes a slow link's first packets time out,
/// and each time-out doubles the wait for every later retransmission in the handshake.
const INITIAL_RTT: Duration = Duration::from_millis(500);

/// The settings of a listener's connections.
pub fn server_config(identity: &Identity) -> Result<ServerConfig, SetupError> {
    let mut config = ServerConfig::with_crypto(Arc::new(tls::listener(identity)?));
    config
        .transport_config(transport(LISTENER_WINDOW))
        .max_incoming(2 * MAX_HANDSHAKES)
        .incoming_buffer_size(INCOMING_BUFFER);
    Ok(config)
}

/// The settings of a dialer's connection, which trusts only the certificate with `fingerprint`.
pub fn client_config(fingerprint: Fingerprint) -> Result<ClientConfig, SetupError> {
    let mut config = ClientConfig::new(Arc::new(tls::dialer(fingerprint)?));
    config.transport_config(transport(DIALER_WINDOW));
    Ok(config)
}

fn transport(receive_window: u32) -> Arc<TransportConfig> {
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
        .initial_rtt(INITIAL_RTT)
        .packet_threshold(QUIC_PACKET_THRESHOLD)
        .time_threshold(QUIC_TIME_THRESHOLD)
        .congestion_controller_factory(Arc::new(LossTolerant))
        // Packets stay at 1,200 bytes, so what fits in a datagram is the same on every path and at every time.
        .mtu_discovery_config(None);
    Arc::new(config)
}
