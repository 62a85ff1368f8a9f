//! The real-time driver. It moves bytes between processes over QUIC, and tells them the time.
