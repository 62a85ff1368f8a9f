//! TLS to the database.

use std::path::PathBuf;
use std::sync::Arc;

use plugsync_workspace_model::Problem;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{WebPkiSupportedAlgorithms, ring, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tokio_postgres_rustls::MakeRustlsConnect;

/// Who may vouch for the database's certificate.
pub(super) enum Trust {
    /// As under libpq's `prefer` and `require`: the connection is encrypted, and the certificate is not checked.
    Anyone,
    System,
    File(PathBuf),
}

pub(super) fn connector(trust: &Trust) -> Result<MakeRustlsConnect, Problem> {
    #[allow(deprecated, reason = "QUIC uses ring too, since the other provider is a far heavier C build")]
    let provider = Arc::new(ring::default_provider());
    let algorithms = provider.signature_verification_algorithms;
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| Problem::new(format!("cannot set up TLS: {error}"), "report this as a bug"))?;
    let certificates = match trust {
        Trust::Anyone => {
            let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(AnyCertificate(algorithms)));
            return Ok(MakeRustlsConnect::new(builder.with_no_client_auth()));
        }
        Trust::System => rustls_native_certs::load_native_certs().certs,
        Trust::File(path) => CertificateDer::pem_file_iter(path).and_then(Iterator::collect).map_err(|error| {
            Problem::new(format!("cannot read {}: {error}", path.display()), "check the URL's `sslrootcert`")
        })?,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    if roots.is_empty() {
        let help = "name a PEM file with its authority's certificate in the URL's `sslrootcert`";
        return Err(Problem::new("there is no certificate to check the database's against", help));
    }
    Ok(MakeRustlsConnect::new(builder.with_root_certificates(roots).with_no_client_auth()))
}

#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
