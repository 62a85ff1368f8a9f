use std::fmt;
use std::net::SocketAddrV6;
use std::num::NonZeroU16;
use std::str::FromStr;

use hex::FromHex;

use crate::Fingerprint;

const VERSION: u32 = 1;
/// The quotes that shells, chat programs and word processors put around a word.
const QUOTES: [char; 7] = ['"', '\'', '`', '“', '”', '‘', '’'];

/// All that a player needs to join a game. It is written as one word: `plugsync1:ADDRESS/FINGERPRINT/SECRET`.
///
/// An IPv6 address is written without its brackets, which a shell would take for a pattern. It is read either way.
#[derive(Clone, PartialEq, Eq)]
pub struct Invite {
    /// The listener's address, as `host:port`. The host is a name, an IPv4 address, or an IPv6 address in brackets.
    pub address: String,
    /// The fingerprint of the only certificate to trust at that address.
    pub fingerprint: Fingerprint,
    /// The secret that proves to the listener that the player was invited.
    pub secret: [u8; 16],
}

/// Why a text is not an [`Invite`]. It never quotes the text, any part of which may be the secret.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BadInvite {
    /// The text does not start as an invite does.
    #[error("this is not an invite, which looks like plugsync1:ADDRESS/FINGERPRINT/SECRET")]
    NotAnInvite,
    /// The invite's format is newer than this program.
    #[error("the invite is of a later version ({0}) than this program reads ({VERSION}); update plugsync")]
    LaterVersion(u32),
    /// The text ends in or before the named part.
    #[error("the invite is cut short at its {0}; copy all of it")]
    CutShort(&'static str),
    /// The address is not a host and a port.
    #[error("the invite's address is not a host and a port, such as example.org:7000")]
    Address,
    /// The fingerprint has a wrong length or character.
    #[error("the invite's fingerprint is not 64 hexadecimal digits; copy the invite again")]
    Fingerprint,
    /// The secret is too long, or has a wrong character.
    #[error("the invite's secret is not 32 hexadecimal digits; copy the invite again, with nothing after it")]
    Secret,
}

impl FromStr for Invite {
    type Err = BadInvite;

    /// Ignores what copying adds: spaces, line breaks, quotes, and the command `plugsync join` in front.
    fn from_str(text: &str) -> Result<Self, BadInvite> {
        let word: String = text.split_whitespace().collect();
        let word = word.trim_matches(QUOTES);
        let word = word.strip_prefix("plugsyncjoin").unwrap_or(word).trim_matches(QUOTES);
        let (address, rest) = after_version(word)?.split_once('/').ok_or(BadInvite::CutShort("address"))?;
        let address = read_address(address).ok_or(BadInvite::Address)?;
        let (fingerprint, secret) = match rest.split_once('/') {
            Some(parts) => parts,
            None if is_cut_short::<32>(rest) => return Err(BadInvite::CutShort("fingerprint")),
            None => (rest, ""),
        };
        let fingerprint = fingerprint.parse().map_err(|_| BadInvite::Fingerprint)?;
        if is_cut_short::<16>(secret) {
            return Err(BadInvite::CutShort("secret"));
        }
        Ok(Self { address, fingerprint, secret: FromHex::from_hex(secret).map_err(|_| BadInvite::Secret)? })
    }
}

fn after_version(word: &str) -> Result<&str, BadInvite> {
    let (version, rest) =
        word.strip_prefix("plugsync").and_then(|rest| rest.split_once(':')).ok_or(BadInvite::NotAnInvite)?;
    match version.parse() {
        Ok(VERSION) => Ok(rest),
        Ok(later) if later > VERSION => Err(BadInvite::LaterVersion(later)),
        _ => Err(BadInvite::NotAnInvite),
    }
}

/// Checks a `host:port`, and returns it as a resolver takes it, with brackets around an IPv6 host.
pub(crate) fn read_address(text: &str) -> Option<String> {
    let (host, port) = text.rsplit_once(':')?;
    let port: NonZeroU16 = port.parse().ok()?;
    if host.contains(':') {
        let address = format!("[{}]:{port}", host.trim_matches(['[', ']']));
        return address.parse::<SocketAddrV6>().is_ok().then_some(address);
    }
    let is_name = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '.' | '-' | '_'));
    is_name.then(|| format!("{host}:{port}"))
}

fn is_cut_short<const BYTES: usize>(digits: &str) -> bool {
    digits.len() < 2 * BYTES && digits.chars().all(|c| c.is_ascii_hexdigit())
}

impl fmt::Display for Invite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let address = self.address.replace(['[', ']'], "");
        write!(f, "plugsync{VERSION}:{address}/{}/{}", self.fingerprint, hex::encode(self.secret))
    }
}

impl fmt::Debug for Invite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Invite")
            .field("address", &self.address)
            .field("fingerprint", &self.fingerprint)
            .finish_non_exhaustive()
    }
}
