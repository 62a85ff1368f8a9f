use std::io::ErrorKind;

use quinn::{ConnectionError, TransportErrorCode, VarInt};
use rustls::AlertDescription;

use super::framing::FrameTooLong;
use super::limits::MAX_MESSAGE_BYTES;

// A peer gets the reason as a code, never as text, so that no untrusted text reaches a terminal.
const DONE: u32 = 0;
const TOO_LONG: u32 = 1;
const NOT_READING: u32 = 2;
const UNDELIVERED: u32 = 3;

/// Why a connection ends.
#[derive(Debug, thiserror::Error)]
pub(super) enum CloseReason {
    #[error("the connection was closed")]
    Delivered,
    #[error("the connection was closed before all was delivered")]
    Undelivered,
    #[error("the peer closed the connection")]
    PeerFinished,
    #[error("the peer announced a message of {} bytes, and at most {} are allowed", .0.announced, .0.allowed)]
    ReceivedTooLong(FrameTooLong),
    #[error("a message of {0} bytes is too long to send; the most is {MAX_MESSAGE_BYTES}")]
    SentTooLong(usize),
    #[error("the peer does not read as fast as it is sent to")]
    NotReading,
    #[error("the peer broke off its stream")]
    StreamBroken,
    #[error("the socket has failed: {0}")]
    Socket(ErrorKind),
    #[error("{}", describe_error(.0))]
    Lost(#[from] ConnectionError),
}

impl CloseReason {
    /// The application error code that the peer receives.
    pub(super) fn code(&self) -> VarInt {
        VarInt::from_u32(match self {
            Self::Delivered | Self::PeerFinished | Self::Lost(_) => DONE,
            Self::ReceivedTooLong(_) => TOO_LONG,
            Self::NotReading => NOT_READING,
            Self::Undelivered | Self::SentTooLong(_) | Self::StreamBroken | Self::Socket(_) => UNDELIVERED,
        })
    }
}

/// Why a connection or a handshake failed, as a clause to show to users.
pub(super) fn describe_error(error: &ConnectionError) -> String {
    let alert = |description: AlertDescription| TransportErrorCode::crypto(description.into());
    let clause = match error {
        ConnectionError::ApplicationClosed(close) => match u32::try_from(close.error_code.into_inner()) {
            Ok(TOO_LONG) => "the peer refused a message that was longer than it allows",
            Ok(NOT_READING) => "the peer closed the connection, because this end did not keep up",
            Ok(UNDELIVERED) => "the peer closed the connection before all that it sent had arrived",
            _ => "the peer closed the connection",
        },
        ConnectionError::ConnectionClosed(close) => match close.error_code {
            TransportErrorCode::CONNECTION_REFUSED => "the peer takes no more connections",
            code if code == alert(AlertDescription::NoApplicationProtocol) => "the peer is not plugsync",
            code => return format!("the peer broke off the connection: {code}"),
        },
        // Rustls raises this alert when the verifier finds a certificate other than the pinned one.
        ConnectionError::TransportError(fault) if fault.code == alert(AlertDescription::AccessDenied) => {
            "the certificate's fingerprint is not the invite's"
        }
        ConnectionError::TransportError(fault) if fault.code == alert(AlertDescription::DecryptError) => {
            "the peer does not hold its certificate's key"
        }
        ConnectionError::TransportError(fault) => return format!("the peer broke the rules of QUIC or TLS: {fault}"),
        ConnectionError::VersionMismatch => "the peer speaks another version of QUIC",
        ConnectionError::Reset => "the peer no longer knows this connection",
        ConnectionError::TimedOut => "the peer stopped answering",
        ConnectionError::LocallyClosed => "the connection was closed",
        ConnectionError::CidsExhausted => "there are too many connections",
    };
    clause.to_owned()
}
