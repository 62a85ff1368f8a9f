//! Certificates and secrets in files, which let an invite and a player's identity survive a restart.

use std::io::Write;
use std::path::Path;

use plugsync_live::{Identity, random_bytes};
use plugsync_runtime::Secret;
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::files::read_at_most;

use super::errors::bad_input;
use super::flags::parse_secret;
use crate::cli::temp_files::temp_file_beside;

/// The size limit for these files, which is far more than a chain of certificates needs.
const MAX_BYTES: u64 = 1 << 20;

/// Reads a certificate chain and its key. If `key` is `None`, the key is in the certificate's file.
pub(in crate::cli) fn read_identity(certificate: &Path, key: Option<&Path>) -> Result<Identity, Diagnostic> {
    // A file that holds both is read only once, since it may be a pipe.
    let (chain, own_key) = (read(certificate)?, key.map(read).transpose()?);
    Identity::from_pem(&chain, own_key.as_ref().unwrap_or(&chain)).map_err(|error| {
        let and_key = key.map(|key| format!(" and {}", key.display())).unwrap_or_default();
        bad_input(format!("cannot use {}{and_key}: {error}", certificate.display()))
    })
}

pub(in crate::cli) fn read_secret(file: &Path) -> Result<Secret, Diagnostic> {
    // Windows shells write UTF-16 with a byte-order mark, of which only the digits matter here.
    let digits = String::from_iter(read(file)?.into_iter().filter(u8::is_ascii_graphic).map(char::from));
    let help = "make one with `openssl rand -hex 16 > FILE`";
    parse_secret(&digits).map_err(|why| Diagnostic::new(format!("{} is no secret: {why}", file.display()), help))
}

/// Reads a player's secret from a file. If the file does not exist, creates it with a new secret, readable only by its
/// owner.
pub(in crate::cli) fn player_key(file: &Path) -> Result<Secret, Diagnostic> {
    if file.exists() {
        return read_secret(file);
    }
    let key = random_bytes().map_err(bad_input)?;
    let written = temp_file_beside(file, 0o600).and_then(|mut temp_file| {
        writeln!(temp_file, "{}", hex::encode(key)).and_then(|()| temp_file.as_file().sync_all())?;
        Ok(temp_file.persist_noclobber(file)?)
    });
    written
        .map(|_| key)
        .map_err(|error| Diagnostic::new(format!("cannot write {}: {error}", file.display()), "check the path"))
}

fn read(file: &Path) -> Result<Vec<u8>, Diagnostic> {
    let bytes = read_at_most(file, MAX_BYTES);
    bytes.map_err(|error| Diagnostic::new(format!("cannot read {}: {error}", file.display()), "check the path"))
}
