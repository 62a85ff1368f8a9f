//! Reads PEM certificates and keys, tolerates what editors add, and gives each common mistake its own error.

use plugsync_workspace_model::text::Text;
use rustls::pki_types::pem::{Error, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::SetupError;

/// DER starts with the tag of an ASN.1 sequence.
const DER_SEQUENCE: u8 = 0x30;
/// How PKCS#8 and the older formats of OpenSSL mark a key that needs a passphrase.
const ENCRYPTION_MARKS: [&str; 2] = ["BEGIN ENCRYPTED PRIVATE KEY", "Proc-Type: 4,ENCRYPTED"];

/// Every certificate in the file. A file without one is an error.
pub(super) fn chain(file: &[u8]) -> Result<Vec<CertificateDer<'static>>, SetupError> {
    let text = normalize(file);
    match CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(chain) if !chain.is_empty() => Ok(chain),
        Ok(_) if is_der(file) => Err(SetupError::DerCertificate),
        Ok(_) => Err(SetupError::NoCertificate),
        // The headers of an encrypted key in the same file are not Base64.
        Err(_) if is_encrypted(&text) => Err(SetupError::EncryptedKey),
        Err(_) => Err(SetupError::DamagedPem("certificate")),
    }
}

/// The first private key in the file.
pub(super) fn key(file: &[u8]) -> Result<PrivateKeyDer<'static>, SetupError> {
    let text = normalize(file);
    PrivateKeyDer::from_pem_slice(text.as_bytes()).map_err(|error| match error {
        _ if is_encrypted(&text) => SetupError::EncryptedKey,
        Error::NoItemsFound if is_der(file) => SetupError::DerKey,
        Error::NoItemsFound => SetupError::NoKey,
        _ => SetupError::DamagedPem("key"),
    })
}

/// Removes indentation and byte order marks. Where two files were joined, a mark can start any line.
fn normalize(file: &[u8]) -> String {
    let text = Text::decode(file).content.replace('\u{feff}', "");
    text.lines().map(str::trim).collect::<Vec<_>>().join("\n")
}

fn is_encrypted(text: &str) -> bool {
    ENCRYPTION_MARKS.iter().any(|mark| text.contains(mark))
}

fn is_der(file: &[u8]) -> bool {
    file.first() == Some(&DER_SEQUENCE) && str::from_utf8(file).is_err()
}
