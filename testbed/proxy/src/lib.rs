//! Relays any game's UDP or TCP to one address, through the links of an emulated network.
//!
//! It uses threads that block, because an async runtime's timers are no finer than a millisecond.

mod clients;
mod tcp;
mod tcp_model;
mod udp;

use std::io;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use plugsync_links::Link;
use plugsync_timer::{ARE_TIMEOUTS_COARSE, RESOLUTION};
use plugsync_workspace_model::Time;

use clients::ClientList;
pub use clients::{ClientTraffic, Traffic, links_of};
pub use tcp_model::TcpModel;

/// How many clients a proxy serves at once. It ignores further ones.
pub const MAX_CLIENTS: usize = 256;
/// A thread that waits looks this often whether the proxy is to stop.
const STOP_POLL: Duration = Duration::from_millis(50);

/// What a proxy relays.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    /// A client is a source address.
    Udp,
    /// A client is a connection.
    Tcp,
}

/// A running proxy. Dropping it stops it.
pub struct Proxy {
    address: SocketAddr,
    context: Arc<RelayContext>,
    thread: Option<JoinHandle<()>>,
}

/// What all threads of a proxy share.
struct RelayContext {
    to: SocketAddr,
    start: Instant,
    is_stopping: AtomicBool,
    clients: ClientList,
}

impl Proxy {
    /// Starts to relay from `listen` to `to`. `links` gives the links up and down of the client with a number.
    pub fn start(
        protocol: Protocol,
        listen: SocketAddr,
        to: SocketAddr,
        links: impl Fn(usize) -> [Link; 2] + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let clients = ClientList::new(Box::new(links));
        let context =
            Arc::new(RelayContext { to, start: Instant::now(), is_stopping: AtomicBool::new(false), clients });
        let shared = Arc::clone(&context);
        let (address, relay): (_, Box<dyn FnOnce() + Send>) = match protocol {
            Protocol::Udp => {
                let socket = udp::bind(listen)?;
                (socket.local_addr()?, Box::new(move || udp::relay(&socket, &shared)))
            }
            Protocol::Tcp => {
                let listener = tcp::bind(listen)?;
                (listener.local_addr()?, Box::new(move || tcp::relay(&listener, &shared)))
            }
        };
        let is_local = to.ip() == address.ip() || to.ip().is_unspecified();
        if to.port() == address.port() && (is_local || (address.ip().is_unspecified() && to.ip().is_loopback())) {
            return Err(io::Error::other("it would relay to itself"));
        }
        Ok(Self { address, context, thread: Some(thread::Builder::new().name("proxy".into()).spawn(relay)?) })
    }

    /// The address that clients connect to.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// What each client's links have carried so far, in the order in which the clients came.
    pub fn traffic(&self) -> Vec<ClientTraffic> {
        self.context.clients.traffic()
    }

    /// How many packets or connections were ignored, because [`MAX_CLIENTS`] were being served.
    pub fn refusals(&self) -> u64 {
        self.context.clients.refusals()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.context.is_stopping.store(true, Ordering::Relaxed);
        // A panic on the thread has been reported already.
        drop(self.thread.take().map(JoinHandle::join));
    }
}

impl RelayContext {
    fn now(&self) -> Time {
        Time::from_nanos(self.start.elapsed().as_nanos() as i64)
    }

    fn is_running(&self) -> bool {
        !self.is_stopping.load(Ordering::Relaxed)
    }

    /// Waits for a change, but not past `due`, and no longer than [`STOP_POLL`].
    fn wait<T>(&self, changed: &Condvar, guard: MutexGuard<'_, T>, due: Option<Time>) {
        let until = |due: Time| Duration::from_nanos((due - self.now()).nanos().max(0).unsigned_abs());
        let timeout = due.map_or(STOP_POLL, until).min(STOP_POLL);
        if ARE_TIMEOUTS_COARSE && due.is_some() {
            drop(guard);
            thread::sleep(timeout.min(RESOLUTION));
        } else {
            drop(changed.wait_timeout(guard, timeout));
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
