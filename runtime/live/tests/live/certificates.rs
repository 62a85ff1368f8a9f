use plugsync_live::{Identity, SetupError};
use rcgen::{CertifiedKey, KeyPair};

use crate::support::TestListener;

fn certified_key() -> CertifiedKey<KeyPair> {
    rcgen::generate_simple_self_signed(["example.org".to_owned()]).unwrap()
}

fn error(certificates: impl AsRef<[u8]>, key: impl AsRef<[u8]>) -> SetupError {
    Identity::from_pem(certificates.as_ref(), key.as_ref()).unwrap_err()
}

#[tokio::test]
async fn ones_own_chain_is_served_and_known_by_its_leaf() {
    let own = certified_key();
    let chain = own.cert.pem() + &certified_key().cert.pem();
    let identity = Identity::from_pem(chain.as_bytes(), own.signing_key.serialize_pem().as_bytes()).unwrap();
    let digest = ring::digest::digest(&ring::digest::SHA256, own.cert.der());
    assert_eq!(identity.fingerprint().to_string(), hex::encode(digest));
    TestListener::with(&identity, None).connect(None).await;
}

#[test]
fn one_file_from_a_windows_editor_can_hold_both() {
    let own = certified_key();
    let both = format!("\u{feff}{}\u{feff}{}", own.signing_key.serialize_pem(), own.cert.pem()).replace('\n', "\r\n");
    let identity = Identity::from_pem(both.as_bytes(), both.as_bytes()).unwrap();
    assert_eq!(format!("{identity:?}"), format!("Identity {{ fingerprint: {:?}, .. }}", identity.fingerprint()));
    let utf_16 = Vec::from_iter(both.encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(Identity::from_pem(&utf_16, &utf_16).unwrap().fingerprint(), identity.fingerprint());
}

#[test]
fn each_mistake_is_named() {
    let own = certified_key();
    let (certificate, key) = (own.cert.pem(), own.signing_key.serialize_pem());
    let section = |label| format!("-----BEGIN {label}-----\nAAAA\n-----END {label}-----\n");
    let old_encrypted = section("RSA PRIVATE KEY").replace("AAAA", "Proc-Type: 4,ENCRYPTED\n\nAAAA");
    assert!(matches!(error(&key, &certificate), SetupError::Swapped));
    assert!(matches!(error(&key, &key), SetupError::NoCertificate));
    assert!(matches!(error("", &certificate), SetupError::NoCertificate));
    assert!(matches!(error(&certificate, &certificate), SetupError::NoKey));
    assert!(matches!(error(own.cert.der(), &key), SetupError::DerCertificate));
    assert!(matches!(error(&certificate, own.signing_key.serialize_der()), SetupError::DerKey));
    assert!(matches!(error(&certificate[..100], &key), SetupError::DamagedPem("certificate")));
    assert!(matches!(error(&certificate, &key[..100]), SetupError::DamagedPem("key")));
    assert!(matches!(error(&certificate, section("ENCRYPTED PRIVATE KEY")), SetupError::EncryptedKey));
    assert!(matches!(error(&certificate, old_encrypted), SetupError::EncryptedKey));
    assert!(matches!(error(&certificate, section("PRIVATE KEY")), SetupError::UnusableKey));
    assert!(matches!(error(section("CERTIFICATE"), &key), SetupError::UnusableCertificate));
    assert!(matches!(error(certified_key().cert.pem(), &key), SetupError::KeyMismatch));
}
