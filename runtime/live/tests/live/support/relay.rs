use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tokio::net::UdpSocket;

use super::ANY_PORT;

/// Passes packets between one dialer and a listener, except while it is cut. It ends with the test's runtime.
pub struct UdpRelay {
    pub address: SocketAddr,
    is_cut: Arc<AtomicBool>,
}

impl UdpRelay {
    pub async fn to(listener: SocketAddr) -> Self {
        let socket = UdpSocket::bind(ANY_PORT).await.unwrap();
        let relay = Self { address: socket.local_addr().unwrap(), is_cut: Arc::default() };
        let is_cut = Arc::clone(&relay.is_cut);
        tokio::spawn(async move {
            let (mut packet, mut dialer) = ([0; 2048], None);
            while let Ok((length, from)) = socket.recv_from(&mut packet).await {
                if from != listener {
                    dialer = Some(from);
                }
                let to = if from == listener { dialer.unwrap() } else { listener };
                if !is_cut.load(Relaxed) {
                    socket.send_to(&packet[..length], to).await.unwrap();
                }
            }
        });
        relay
    }

    pub fn cut(&self, is_cut: bool) {
        self.is_cut.store(is_cut, Relaxed);
    }
}
