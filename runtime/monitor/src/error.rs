use std::io;
use std::net::SocketAddr;

pub(crate) const MIN_TOKEN_LEN: usize = 16;

/// Why a monitor could not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MonitorError {
    /// The address is in use, or does not belong to this computer.
    #[error("the monitor cannot listen on {address}: {reason}")]
    Listen {
        /// The address that was asked for.
        address: SocketAddr,
        /// The operating system's error.
        reason: io::Error,
    },
    /// The given token is short enough to be guessed.
    #[error("the monitor's token must have at least {MIN_TOKEN_LEN} characters")]
    ShortToken,
    /// The given token has characters that would need escaping in a URL.
    #[error("the monitor's token may hold only ASCII letters, digits, `-`, `.`, `_` and `~`")]
    TokenNotUrlSafe,
    /// The operating system gave no random bytes.
    #[error("the monitor cannot make a token: {0}")]
    NoRandomness(io::Error),
    /// A host name that no request could match.
    #[error("{0:?} is not a host name: give one such as `game.example.org`, without scheme, port or path")]
    NotAHostName(String),
    /// There is no tokio runtime to serve on.
    #[error("the monitor must be started inside a tokio runtime")]
    NoRuntime,
}
