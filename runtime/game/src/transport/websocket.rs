//! WebSockets over TCP.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use tungstenite::handshake::server::NoCallback;
use tungstenite::handshake::{HandshakeError, MidHandshake};
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Message, ServerHandshake};

use super::{Connection, Delivery, Input, Transport};

type Socket = tungstenite::WebSocket<TcpStream>;
type Handshake = ServerHandshake<TcpStream, NoCallback>;

/// How long a peer may take over its part in opening or closing a connection.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// While this many handshakes are in progress, further connections wait.
const MAX_HANDSHAKES: usize = 256;
/// What a peer may send until the session allows more.
const FIRST_MESSAGE_BYTES: usize = 4096;
/// A peer that leaves this many bytes unread is dropped.
const MAX_UNSENT_BYTES: usize = 8 << 20;
/// After this many messages from one peer, the other peers and the timers get their turn.
const MAX_MESSAGES_AT_ONCE: usize = 1024;

/// WebSockets, **without TLS**. Beyond a network that you trust, put a proxy that has TLS in front of the host.
///
/// TCP has no datagrams, so a lost packet holds up all that follows it. The testbed's figures do not include that.
pub struct WebSocket {
    listener: Option<TcpListener>,
    handshakes: Vec<(MidHandshake<Handshake>, Instant)>,
    dialed: Option<Receiver<Result<Socket, String>>>,
    sockets: BTreeMap<Connection, Socket>,
    opened: u64,
    /// Connections that have failed since the last poll.
    broken: Vec<(Connection, String)>,
    /// Sockets that the session has closed, each with the time of closing. They still deliver what was sent before.
    closing: Vec<(Socket, Instant)>,
}

impl WebSocket {
    /// A host's end, and the address that it listens on.
    pub fn listen(address: impl ToSocketAddrs) -> io::Result<(Self, SocketAddr)> {
        let listener = TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let bound = listener.local_addr()?;
        Ok((Self::new(Some(listener), None), bound))
    }

    /// A player's end, which starts to connect to `host:port`.
    pub fn connect(address: &str) -> io::Result<Self> {
        let (address, (report, dialed)) = (address.to_owned(), mpsc::channel());
        let dial =
            move || drop(report.send(dial(&address).map_err(|error| format!("no answer from {address}: {error}"))));
        thread::Builder::new().name("plugsync-dial".into()).spawn(dial)?;
        Ok(Self::new(None, Some(dialed)))
    }

    fn new(listener: Option<TcpListener>, dialed: Option<Receiver<Result<Socket, String>>>) -> Self {
        let (handshakes, sockets, broken, closing) = Default::default();
        Self { listener, handshakes, dialed, sockets, opened: 0, broken, closing }
    }

    /// The sockets whose handshakes have ended since the last call.
    fn accept(&mut self) -> Vec<Socket> {
        let room = MAX_HANDSHAKES.saturating_sub(self.handshakes.len());
        let streams = self.listener.iter().flat_map(|listener| listener.incoming().map_while(Result::ok)).take(room);
        let new = streams.filter(|stream| make_nonblocking(stream).is_ok());
        let new = new.map(|stream| (tungstenite::accept_with_config(stream, Some(config())), Instant::now()));
        let older = std::mem::take(&mut self.handshakes).into_iter().map(|(it, since)| (it.handshake(), since));
        let mut sockets = Vec::new();
        for (outcome, since) in older.chain(new) {
            match outcome {
                Ok(socket) => sockets.push(socket),
                Err(HandshakeError::Interrupted(it)) if since.elapsed() < HANDSHAKE_TIMEOUT => {
                    self.handshakes.push((it, since))
                }
                Err(_) => {}
            }
        }
        sockets
    }

    fn linger(&mut self) {
        let is_open = |socket: &mut Socket| socket.read().err().is_none_or(|error| would_block(&error));
        self.closing.retain_mut(|(socket, since)| since.elapsed() < HANDSHAKE_TIMEOUT && is_open(socket));
    }
}

fn config() -> WebSocketConfig {
    let limit = Some(FIRST_MESSAGE_BYTES);
    WebSocketConfig::default().max_write_buffer_size(MAX_UNSENT_BYTES).max_message_size(limit).max_frame_size(limit)
}

fn make_nonblocking(stream: &TcpStream) -> io::Result<()> {
    // TCP would otherwise hold small messages back to send them together.
    stream.set_nodelay(true)?;
    stream.set_nonblocking(true)
}

fn dial(address: &str) -> io::Result<Socket> {
    let stream = TcpStream::connect(address)?;
    stream.set_read_timeout(Some(HANDSHAKE_TIMEOUT))?;
    let opened = tungstenite::client::client_with_config(format!("ws://{address}"), stream, Some(config()));
    let (socket, _) = opened.map_err(|error| io::Error::other(error.to_string()))?;
    make_nonblocking(socket.get_ref()).map(|()| socket)
}

fn would_block(error: &tungstenite::Error) -> bool {
    matches!(error, tungstenite::Error::Io(error) if error.kind() == ErrorKind::WouldBlock)
}

impl Transport for WebSocket {
    fn poll(&mut self, deliver: &mut dyn FnMut(Input<'_>)) {
        for (connection, socket) in &mut self.sockets {
            for _ in 0..MAX_MESSAGES_AT_ONCE {
                match socket.read() {
                    Ok(Message::Binary(bytes)) => deliver(Input::Message(*connection, &bytes)),
                    Ok(_) => {}
                    Err(error) => {
                        self.broken.extend((!would_block(&error)).then(|| (*connection, error.to_string())));
                        break;
                    }
                }
            }
        }
        for (connection, why) in self.broken.drain(..) {
            if self.sockets.remove(&connection).is_some() {
                deliver(Input::Closed(connection, &why));
            }
        }
        let dialed = self.dialed.as_ref().and_then(|dialed| dialed.try_recv().ok());
        for outcome in self.accept().into_iter().map(Ok).chain(dialed) {
            self.opened += 1;
            let connection = Connection(self.opened);
            match outcome {
                Ok(socket) => {
                    self.sockets.insert(connection, socket);
                    deliver(Input::Opened(connection));
                }
                Err(why) => deliver(Input::Closed(connection, &why)),
            }
        }
        self.linger();
    }

    fn send(&mut self, to: Connection, _: Delivery, bytes: &[u8]) {
        let error = self.sockets.get_mut(&to).and_then(|socket| socket.write(Message::binary(bytes.to_vec())).err());
        self.broken.extend(error.filter(|error| !would_block(error)).map(|error| (to, error.to_string())));
    }

    fn close(&mut self, connection: Connection) {
        if let Some(mut socket) = self.sockets.remove(&connection) {
            // A socket that is full goes on closing while it lingers.
            drop(socket.close(None));
            self.closing.push((socket, Instant::now()));
        }
    }

    fn allow(&mut self, from: Connection, max_bytes: usize) {
        if let Some(socket) = self.sockets.get_mut(&from) {
            socket.set_config(|config| {
                (config.max_message_size, config.max_frame_size) = (Some(max_bytes), Some(max_bytes))
            });
        }
    }

    fn flush(&mut self) {
        for socket in self.sockets.values_mut() {
            // A socket that is broken fails its next read too.
            drop(socket.flush());
        }
    }
}

impl Drop for WebSocket {
    /// Gives the goodbyes a moment to arrive.
    fn drop(&mut self) {
        let deadline = Instant::now() + Duration::from_secs(1);
        while !self.closing.is_empty() && Instant::now() < deadline {
            self.linger();
            thread::sleep(Duration::from_millis(1));
        }
    }
}
