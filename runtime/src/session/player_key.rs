//! How a player proves to a stored world that they hold their key, without giving it away.
//!
//! The key is the seed of an Ed25519 pair. The player signs the host's nonce and the connection's channel binding, which
//! both ends take from their own TLS session. So a proof is good on that one connection only, whichever world its server
//! claims to be, and whoever's nonce it has passed on.
//!
//! A world of format 1 holds only the SHA-256 of each key. For those, the proof also has an HMAC of the same statement
//! under that hash. A server that lacks the hash learns nothing from it.

use plugsync_cccm::wire::append;
use plugsync_persistence::Key;
use plugsync_workspace_model::Time;
use ring::digest::{SHA256, digest};
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use ring::{hkdf, hmac};
use serde::{Deserialize, Serialize};

use super::{ChannelBinding, Connection, Secret};

/// Starts each stored [`Key`] that stands for a public key. The others are hashes of format 1.
const PUBLIC: &[u8] = b"ed25519:";

pub(super) type Nonce = [u8; 32];
/// Finds a hash of format 1 among a world's, and does not reveal it.
pub(super) type LookupTag = [u8; 32];

/// What ties a proof to one attempt to join.
#[derive(Serialize)]
pub(super) struct Occasion {
    pub(super) nonce: Nonce,
    pub(super) binding: Option<ChannelBinding>,
    /// The secret of the invite.
    pub(super) invite: Secret,
}

#[derive(Serialize, Deserialize)]
pub(super) struct KeyProof {
    public_key: Vec<u8>,
    signature: Vec<u8>,
    pub(super) lookup_tag: LookupTag,
    hash_mac: Vec<u8>,
}

/// A session has no source of randomness, so a nonce is derived from a secret that no player knows.
pub(super) fn nonce(servers_secret: &Secret, connection: Connection, now: Time) -> Nonce {
    let mut occasion = Vec::new();
    append(&("plugsync nonce", connection.0, now), &mut occasion);
    mac(servers_secret, &occasion)
}

/// `None` for a stored key that is no hash of format 1.
pub(super) fn lookup_tag(stored: &Key) -> Option<LookupTag> {
    (!stored.starts_with(PUBLIC)).then(|| tag_of(stored))
}

impl KeyProof {
    pub(super) fn new(key: &Secret, occasion: &Occasion) -> Option<Self> {
        let (mut seed, extracted) = ([0; 32], hkdf::Salt::new(hkdf::HKDF_SHA256, &[]).extract(key));
        extracted.expand(&[b"plugsync player key"], hkdf::HKDF_SHA256).ok()?.fill(&mut seed).ok()?;
        let pair = Ed25519KeyPair::from_seed_unchecked(&seed).ok()?;
        let (public_key, hash) = (pair.public_key().as_ref().to_vec(), digest(&SHA256, key));
        let statement = statement(&public_key, occasion);
        Some(Self {
            public_key,
            signature: pair.sign(&statement).as_ref().into(),
            lookup_tag: tag_of(hash.as_ref()),
            hash_mac: mac(hash.as_ref(), &statement).into(),
        })
    }

    /// What a world knows the player by, if the signature holds.
    pub(super) fn verify(&self, occasion: &Occasion) -> Option<Key> {
        let statement = statement(&self.public_key, occasion);
        UnparsedPublicKey::new(&ED25519, &self.public_key).verify(&statement, &self.signature).ok()?;
        [PUBLIC, digest(&SHA256, &self.public_key).as_ref()].concat().first_chunk().copied()
    }

    /// Whether the player knows this hash of format 1.
    pub(super) fn knows(&self, hash: &Key, occasion: &Occasion) -> bool {
        let key = hmac::Key::new(hmac::HMAC_SHA256, hash);
        hmac::verify(&key, &statement(&self.public_key, occasion), &self.hash_mac).is_ok()
    }
}

fn statement(public_key: &[u8], occasion: &Occasion) -> Vec<u8> {
    let mut statement = Vec::new();
    append(&("plugsync player proof", public_key, occasion), &mut statement);
    statement
}

fn tag_of(hash: &[u8]) -> LookupTag {
    mac(hash, b"plugsync lookup tag")
}

fn mac(key: &[u8], message: &[u8]) -> [u8; 32] {
    let mut tag = [0; 32];
    tag.copy_from_slice(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), message).as_ref());
    tag
}
