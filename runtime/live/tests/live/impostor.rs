use std::sync::Arc;

use plugsync_live::{Identity, Transport};
use quinn::crypto::rustls::QuicServerConfig;
use rustls::crypto::ring::sign::any_supported_type;
use rustls::pki_types::PrivateKeyDer;
use rustls::sign::{CertifiedKey, SingleCertAndKey};

use crate::support::{ANY_PORT, closed};

#[tokio::test]
async fn the_right_certificate_without_its_key_is_refused() {
    let real = rcgen::generate_simple_self_signed(["example.org".to_owned()]).unwrap();
    let identity = Identity::from_pem(real.cert.pem().as_bytes(), real.signing_key.serialize_pem().as_bytes()).unwrap();
    let other_key = PrivateKeyDer::Pkcs8(rcgen::KeyPair::generate().unwrap().serialize_der().into());
    let mismatched = CertifiedKey::new(vec![real.cert.der().clone()], any_supported_type(&other_key).unwrap());
    #[allow(deprecated)]
    let provider = rustls::crypto::ring::default_provider();
    let mut tls = rustls::ServerConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(SingleCertAndKey::from(mismatched)));
    tls.alpn_protocols = vec![b"plugsync".to_vec()];
    let config = quinn::ServerConfig::with_crypto(Arc::new(QuicServerConfig::try_from(tls).unwrap()));
    let impostor = quinn::Endpoint::server(config, ANY_PORT).unwrap();

    let mut client = Transport::dial(&impostor.local_addr().unwrap().to_string(), identity.fingerprint(), None);
    let _handshake = impostor.accept().await.unwrap().accept().unwrap();
    assert_eq!(closed(&mut client).await, "the peer does not hold its certificate's key");
}
