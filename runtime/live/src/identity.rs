mod fingerprint;
mod pem;

use std::fmt;
use std::sync::Arc;

pub use fingerprint::{BadFingerprint, Fingerprint};
use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use crate::SetupError;

/// A listener's TLS identity: a certificate chain, and the private key of its first certificate.
#[derive(Clone)]
pub struct Identity {
    certified_key: Arc<CertifiedKey>,
    fingerprint: Fingerprint,
}

impl Identity {
    /// A new key with a self-signed certificate.
    pub fn generate() -> Result<Self, SetupError> {
        let pem = Self::generate_pem()?;
        Self::from_pem(pem.as_bytes(), pem.as_bytes())
    }

    /// A new key with a self-signed certificate, as one text for [`from_pem`](Self::from_pem).
    pub fn generate_pem() -> Result<String, SetupError> {
        let made = rcgen::generate_simple_self_signed(["plugsync".to_owned()])
            .map_err(|error| SetupError::Tls(error.to_string()))?;
        Ok(made.cert.pem() + &made.signing_key.serialize_pem())
    }

    /// A user's own chain, leaf first, and its key as PKCS#8, SEC1 or PKCS#1. If one file holds both, pass it twice.
    pub fn from_pem(certificates: &[u8], key: &[u8]) -> Result<Self, SetupError> {
        match (pem::chain(certificates), pem::key(key)) {
            (Err(SetupError::NoCertificate), Err(SetupError::NoKey)) if pem::chain(key).is_ok() => {
                let has_key = !matches!(pem::key(certificates), Err(SetupError::NoKey));
                Err(if has_key { SetupError::Swapped } else { SetupError::NoCertificate })
            }
            (chain, key) => Self::new(chain?, &key?),
        }
    }

    /// The fingerprint of the first certificate, which a dialer pins.
    pub fn fingerprint(&self) -> Fingerprint {
        self.fingerprint
    }

    pub(crate) fn certified_key(&self) -> Arc<CertifiedKey> {
        Arc::clone(&self.certified_key)
    }

    fn new(chain: Vec<CertificateDer<'static>>, key: &PrivateKeyDer<'_>) -> Result<Self, SetupError> {
        let fingerprint = Fingerprint::of(chain.first().ok_or(SetupError::NoCertificate)?);
        let certified_key = CertifiedKey::new(chain, any_supported_type(key).map_err(|_| SetupError::UnusableKey)?);
        match certified_key.keys_match() {
            Ok(()) => Ok(Self { certified_key: Arc::new(certified_key), fingerprint }),
            Err(rustls::Error::InconsistentKeys(_)) => Err(SetupError::KeyMismatch),
            Err(_) => Err(SetupError::UnusableCertificate),
        }
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Identity").field("fingerprint", &self.fingerprint).finish_non_exhaustive()
    }
}
