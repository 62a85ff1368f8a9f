//! How a player proves to a stored world that they hold their key, without giving it away.
//!
//! The key is the seed of an Ed25519 pair. The player signs the host's nonce and the connection's channel binding, which
//! both ends take from their own TLS session. A proof is therefore valid on that one connection only, even if a
//! malicious server relays another server's nonce.
//!
//! A world of format 1 holds only the SHA-256 of each key. For those, the proof also has an HMAC of the same statement
//! under that hash. A server that lacks the hash learns nothing from it.

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use hmac::{Hmac, KeyInit, Mac};
use plugsync_cccm::wire::append;
use plugsync_persistence::Key;
use plugsync_workspace_model::Time;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::events::{ChannelBinding, Connection};
use super::options::Secret;

/// The prefix of each stored [`Key`] that stands for a public key. A key without it is a hash of format 1.
const PUBLIC: &[u8] = b"ed25519:";

pub(super) type Nonce = [u8; 32];
/// Lets a server look up a player's hash of format 1, without revealing that hash.
pub(super) type LookupTag = [u8; 32];

/// What ties a proof to one attempt to join.
#[derive(Serialize)]
pub(super) struct ProofContext {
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
    let mut context = Vec::new();
    append(&("plugsync nonce", connection.0, now), &mut context);
    mac(servers_secret, &context)
}

/// `None` for a stored key that is no hash of format 1.
pub(super) fn lookup_tag(stored: &Key) -> Option<LookupTag> {
    (!stored.starts_with(PUBLIC)).then(|| tag_of(stored))
}

impl KeyProof {
    pub(super) fn new(key: &Secret, context: &ProofContext) -> Option<Self> {
        let pair = signing_key(key)?;
        let (public_key, hash) = (pair.verifying_key().as_bytes().to_vec(), Sha256::digest(key));
        let statement = statement(&public_key, context);
        Some(Self {
            public_key,
            signature: pair.sign(&statement).to_bytes().into(),
            lookup_tag: tag_of(&hash),
            hash_mac: mac(&hash, &statement).into(),
        })
    }

    /// The key under which a world stores the player, if the signature holds.
    pub(super) fn verify(&self, context: &ProofContext) -> Option<Key> {
        let statement = statement(&self.public_key, context);
        let public_key = VerifyingKey::try_from(&self.public_key[..]).ok()?;
        public_key.verify_strict(&statement, &Signature::from_slice(&self.signature).ok()?).ok()?;
        stored_form(&public_key)
    }

    /// Whether the player knows this hash of format 1.
    pub(super) fn knows(&self, hash: &Key, context: &ProofContext) -> bool {
        mac(hash, &statement(&self.public_key, context)).ct_eq(&self.hash_mac).into()
    }
}

/// The key under which a world stores the player who has this [`player_key`](super::Joining::player_key).
pub fn stored_key(player_key: &Secret) -> Option<Key> {
    stored_form(&signing_key(player_key)?.verifying_key())
}

fn signing_key(player_key: &Secret) -> Option<SigningKey> {
    let mut seed = [0; 32];
    hkdf::Hkdf::<Sha256>::new(None, player_key).expand(b"plugsync player key", &mut seed).ok()?;
    Some(SigningKey::from_bytes(&seed))
}

fn stored_form(public_key: &VerifyingKey) -> Option<Key> {
    [PUBLIC, &Sha256::digest(public_key.as_bytes())].concat().first_chunk().copied()
}

fn statement(public_key: &[u8], context: &ProofContext) -> Vec<u8> {
    let mut statement = Vec::new();
    append(&("plugsync player proof", public_key, context), &mut statement);
    statement
}

fn tag_of(hash: &[u8]) -> LookupTag {
    mac(hash, b"plugsync lookup tag")
}

#[expect(clippy::expect_used, reason = "HMAC takes a key of any length")]
fn mac(key: &[u8], message: &[u8]) -> [u8; 32] {
    let hmac = Hmac::<Sha256>::new_from_slice(key).expect("any key fits");
    hmac.chain_update(message).finalize().into_bytes().into()
}
