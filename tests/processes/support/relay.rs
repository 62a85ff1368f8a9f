use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use super::POLL_INTERVAL;

/// A UDP relay that forwards packets between one client and a server, except while it is cut.
pub struct Relay {
    socket: UdpSocket,
    is_cut: Arc<AtomicBool>,
}

impl Relay {
    /// The server must know the relay's address to start, so the relay learns the server's later.
    pub fn open() -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_read_timeout(Some(POLL_INTERVAL)).unwrap();
        Self { socket, is_cut: Arc::default() }
    }

    pub fn address(&self) -> SocketAddr {
        self.socket.local_addr().unwrap()
    }

    /// Starts forwarding packets, until the relay is dropped.
    pub fn forward_to(&self, server: SocketAddr) {
        let (socket, is_cut) = (self.socket.try_clone().unwrap(), Arc::downgrade(&self.is_cut));
        thread::spawn(move || {
            let (mut packet, mut client) = ([0; 2048], None);
            while let Some(is_cut) = is_cut.upgrade() {
                let Ok((length, from)) = socket.recv_from(&mut packet) else { continue };
                let to = if from == server { client } else { Some(server) };
                client = client.or(Some(from));
                if let Some(to) = to.filter(|_| !is_cut.load(Relaxed)) {
                    // A packet that cannot be sent is lost, as any UDP packet may be.
                    let _ = socket.send_to(&packet[..length], to);
                }
            }
        });
    }

    pub fn cut(&self) {
        self.is_cut.store(true, Relaxed);
    }

    pub fn restore(&self) {
        self.is_cut.store(false, Relaxed);
    }
}
