//! The thread on which a listener's QUIC, encryption and system calls run, so that the session has a core to itself.

use std::net::SocketAddr;
use std::thread::available_parallelism;

use tokio::runtime::Runtime;

use crate::{Emulation, Identity, SetupError, Transport};

/// Dropping it ends the thread.
pub(super) struct QuicThread(Option<Runtime>);

impl QuicThread {
    /// Starts to listen. On a machine with one core there is no thread, and the listener uses the caller's runtime.
    pub(super) fn listen(
        address: SocketAddr,
        identity: &Identity,
        emulation: Option<Emulation>,
    ) -> Result<(Transport, Option<Self>), SetupError> {
        if available_parallelism().is_ok_and(|cores| cores.get() == 1) {
            return Ok((Transport::listen(address, identity, emulation)?, None));
        }
        // The node's own timers need the caller's runtime.
        tokio::runtime::Handle::try_current().map_err(|_| SetupError::NoRuntime)?;
        let thread = Self(Some(crate::quic_thread_runtime().map_err(SetupError::Thread)?));
        let entered = thread.0.as_ref().map(Runtime::enter);
        let transport = Transport::listen(address, identity, emulation)?;
        drop(entered);
        Ok((transport, Some(thread)))
    }
}

impl Drop for QuicThread {
    fn drop(&mut self) {
        // Dropping a runtime blocks, which tokio does not allow inside another.
        if let Some(runtime) = self.0.take() {
            runtime.shutdown_background();
        }
    }
}
