use std::mem;
use std::sync::{Arc, Mutex, PoisonError};

use plugsync_links::UDP_HEADER_BYTES;
use plugsync_runtime::WireTraffic;

/// Counts the packets that an emulated link is offered, in both directions. Clones share the count.
#[derive(Debug, Clone, Default)]
pub(crate) struct TrafficCount(Arc<Mutex<WireTraffic>>);

impl TrafficCount {
    pub(super) fn add(&self, payload_bytes: usize, is_dropped: bool) {
        let mut traffic = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if is_dropped {
            traffic.dropped += 1;
        } else {
            traffic.packets += 1;
            traffic.bytes += (payload_bytes + UDP_HEADER_BYTES) as u64;
        }
    }

    /// The count since the last call.
    pub(crate) fn take(&self) -> WireTraffic {
        mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
