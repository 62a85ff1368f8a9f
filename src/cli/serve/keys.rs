//! A certificate and a secret of the user's own, with which an invite outlasts a restart.

use std::path::Path;

use plugsync_live::Identity;
use plugsync_runtime::Secret;
use plugsync_study::read_at_most;
use plugsync_workspace_model::document::Diagnostic;

use crate::cli::live::{parse_secret, unusable};

/// Far more than a chain of certificates.
const MOST_BYTES: u64 = 1 << 20;

/// Without a file of its own, the key is in the certificate's.
pub(super) fn read_identity(certificate: &Path, key: Option<&Path>) -> Result<Identity, Diagnostic> {
    // The one file is read once, since it may be a pipe.
    let (chain, own_key) = (read(certificate)?, key.map(read).transpose()?);
    Identity::from_pem(&chain, own_key.as_ref().unwrap_or(&chain)).map_err(|error| {
        let and_key = key.map(|key| format!(" and {}", key.display())).unwrap_or_default();
        unusable(format!("cannot use {}{and_key}: {error}", certificate.display()))
    })
}

pub(super) fn read_secret(file: &Path) -> Result<Secret, Diagnostic> {
    // Windows shells write UTF-16 with a byte-order mark, of which only the digits matter here.
    let digits = String::from_iter(read(file)?.into_iter().filter(u8::is_ascii_graphic).map(char::from));
    let help = "make one with `openssl rand -hex 16 > FILE`";
    parse_secret(&digits).map_err(|why| Diagnostic::new(format!("{} is no secret: {why}", file.display()), help))
}

fn read(file: &Path) -> Result<Vec<u8>, Diagnostic> {
    let bytes = read_at_most(file, MOST_BYTES);
    bytes.map_err(|error| Diagnostic::new(format!("cannot read {}: {error}", file.display()), "check the path"))
}
