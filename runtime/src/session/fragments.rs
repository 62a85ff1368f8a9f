//! A long message travels in fragments, so that both ends can tell a slow transfer from a dead peer over any transport.

/// A reliable message longer than this is sent in fragments.
pub(super) const MAX_UNFRAGMENTED_BYTES: usize = 16 << 10;
/// The payload of one fragment. It leaves room for the header, so that a fragment is never fragmented again.
pub(super) const FRAGMENT_BYTES: usize = MAX_UNFRAGMENTED_BYTES - 16;

/// The fragments of one message that have arrived. It takes memory for bytes received, never for bytes announced.
#[derive(Default)]
pub(super) struct Reassembly(Vec<u8>);

impl Reassembly {
    /// Adds a fragment of a message of `length` bytes, and returns that message once it is complete.
    pub(super) fn add(&mut self, fragment: &[u8], length: usize, limit: usize) -> Result<Option<Vec<u8>>, String> {
        if length > limit {
            return Err(format!("a message of {length} bytes, and the limit is {limit}"));
        } else if self.0.len() + fragment.len() > length {
            return Err("more fragments than their message has".into());
        }
        self.0.extend_from_slice(fragment);
        Ok((self.0.len() == length).then(|| std::mem::take(&mut self.0)))
    }
}
