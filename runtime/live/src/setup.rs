use std::io;
use std::net::SocketAddr;

use plugsync_workspace_model::Problem;

/// Why a process could not be set up to host or join a game.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// Another socket has the port.
    #[error("{0} is in use; stop the program that has it, or choose another port")]
    AddressInUse(SocketAddr),
    /// No interface has the address.
    #[error("{} is not an address of this computer; use 0.0.0.0 to listen on all of its addresses", .0.ip())]
    ForeignAddress(SocketAddr),
    /// The system keeps the port for privileged programs.
    #[error("this user may not listen on {0}; choose a port above 1023")]
    PortForbidden(SocketAddr),
    /// The socket failed in some other way.
    #[error("cannot open a UDP socket on {0}: {1}")]
    Socket(SocketAddr, io::Error),
    /// The caller is not inside a tokio runtime.
    #[error("there is no tokio runtime; make the transport inside one, or after `Runtime::enter`")]
    NoRuntime,
    /// The options do not fit the plan.
    #[error(transparent)]
    Unfit(#[from] Problem),
    /// The stored world cannot be loaded.
    #[error(transparent)]
    World(Problem),
    /// The public address for the invite is not a valid address.
    #[error("{0:?} is not a public address; give a host and perhaps a port, such as example.org:7777")]
    PublicAddress(String),
    /// The system could not create a thread or a tokio runtime.
    #[error("cannot start the network's thread: {0}")]
    Thread(io::Error),
    /// The system's source of randomness failed.
    #[error("the operating system gives no random numbers: {0}")]
    NoRandomness(String),
    /// The TLS library reported an error.
    #[error("cannot set up TLS: {0}")]
    Tls(String),
    /// The key was given as the certificate, and the certificate as the key.
    #[error("the certificate and the key are swapped; give each in the other's place")]
    Swapped,
    /// The certificate is binary.
    #[error("the certificate is DER, not PEM; convert it with `openssl x509 -inform der -in FILE`")]
    DerCertificate,
    /// The key is binary.
    #[error("the key is DER, not PEM; convert it with `openssl pkey -inform der -in FILE`")]
    DerKey,
    /// The certificate or the key has a PEM section that cannot be decoded. The text says which of the two.
    #[error("the {0} is cut short or damaged; copy it again, from its BEGIN line to its END line")]
    DamagedPem(&'static str),
    /// The text has no section for a certificate.
    #[error("there is no certificate; it must be PEM, which starts with `-----BEGIN CERTIFICATE-----`")]
    NoCertificate,
    /// The text has no section for a key.
    #[error("there is no private key; it must be PEM, which starts with a line like `-----BEGIN PRIVATE KEY-----`")]
    NoKey,
    /// The key needs a passphrase.
    #[error("the key is encrypted; decrypt it with `openssl pkey -in FILE`")]
    EncryptedKey,
    /// The key cannot sign.
    #[error("the key is damaged or unsupported; use ECDSA P-256 or P-384, Ed25519, or RSA of 2048-4096 bits")]
    UnusableKey,
    /// The first certificate cannot be parsed.
    #[error("the certificate is damaged or is not X.509 version 3; make a new one")]
    UnusableCertificate,
    /// The first certificate is for another key.
    #[error("the key does not match the certificate; in a chain, the key's own certificate must come first")]
    KeyMismatch,
}

/// Cryptographically secure random bytes from the operating system.
pub fn random_bytes<const N: usize>() -> Result<[u8; N], SetupError> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| SetupError::NoRandomness(error.to_string()))?;
    Ok(bytes)
}
