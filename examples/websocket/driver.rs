//! All that a transport has to do: move whole messages, and tell the session the time.

use std::collections::BTreeMap;
use std::error::Error;
use std::io::{self, ErrorKind};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use plugsync::model::Time;
use plugsync::runtime::{Connection, Input, Notice, Output, Session};
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Message, WebSocket};

type Socket = WebSocket<TcpStream>;

/// How long a peer may take over its part in opening or closing a connection.
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);
/// A peer that leaves this many bytes unread is dropped.
const MAX_UNSENT_BYTES: usize = 128 << 20;
/// After this many messages from one peer, the other peers and the timers get their turn.
const MAX_MESSAGES_AT_ONCE: usize = 1024;

pub struct Driver {
    pub session: Session,
    origin: Instant,
    /// Sockets whose handshake is done.
    arrivals: Receiver<Socket>,
    opened: u64,
    sockets: BTreeMap<Connection, Socket>,
    /// Sockets that the session has closed, each with the time of closing. They still deliver what was sent before.
    closing: Vec<(Socket, Instant)>,
    notices: Vec<Notice>,
}

impl Driver {
    /// Drives a host's session. Handshakes run on a thread of their own, so that a slow handshake cannot stall the
    /// game.
    pub fn listen(listener: TcpListener, session: Session) -> Self {
        let (arrive, arrivals) = mpsc::channel();
        let accept = |stream| {
            make_nonblocking(tungstenite::accept_with_config(with_read_timeout(stream).ok()?, Some(config())).ok()?)
                .ok()
        };
        thread::spawn(move || listener.incoming().flatten().filter_map(accept).all(|it| arrive.send(it).is_ok()));
        Self::new(session, arrivals)
    }

    /// Drives a client's session.
    pub fn dial(address: &str, session: Session) -> Result<Self, Box<dyn Error>> {
        let (url, stream) = (format!("ws://{address}"), with_read_timeout(TcpStream::connect(address)?)?);
        let (socket, _) = tungstenite::client::client_with_config(url, stream, Some(config()))?;
        let (arrive, arrivals) = mpsc::channel();
        arrive.send(make_nonblocking(socket)?)?;
        Ok(Self::new(session, arrivals))
    }

    fn new(session: Session, arrivals: Receiver<Socket>) -> Self {
        Self {
            session,
            origin: Instant::now(),
            arrivals,
            opened: 0,
            sockets: BTreeMap::new(),
            closing: Vec::new(),
            notices: Vec::new(),
        }
    }

    /// The local time, which was zero when the session was created.
    pub fn now(&self) -> Time {
        Time::from_secs(self.origin.elapsed().as_secs_f64())
    }

    /// Handles the messages that have arrived and the timers that are due. It never blocks.
    pub fn work(&mut self) -> Vec<Notice> {
        while let Ok(socket) = self.arrivals.try_recv() {
            self.opened += 1;
            self.sockets.insert(Connection(self.opened), socket);
            self.handle(Input::Opened(Connection(self.opened)));
        }
        for connection in Vec::from_iter(self.sockets.keys().copied()) {
            self.exchange(connection);
        }
        if self.session.next_tick().is_some_and(|due| due <= self.now()) {
            self.handle(Input::Tick);
        }
        self.closing.retain_mut(|(socket, since)| since.elapsed() < HANDSHAKE_TIMEOUT && is_alive(&socket.read()));
        std::mem::take(&mut self.notices)
    }

    fn exchange(&mut self, connection: Connection) {
        for _ in 0..MAX_MESSAGES_AT_ONCE {
            let Some(socket) = self.sockets.get_mut(&connection) else { return };
            // Sends what an earlier send left in the buffer. An error is ignored, since a broken socket fails the read
            // too.
            let _ = socket.flush();
            match socket.read() {
                Ok(Message::Binary(bytes)) => self.handle(Input::Message(connection, &bytes)),
                Ok(_) => {}
                Err(error) if would_block(&error) => return,
                Err(error) => self.drop_connection(connection, &error),
            }
        }
    }

    fn drop_connection(&mut self, connection: Connection, error: &tungstenite::Error) {
        self.sockets.remove(&connection);
        self.handle(Input::Closed(connection, &error.to_string()));
    }

    /// Gives the session one input, and does what it asks.
    pub fn handle(&mut self, input: Input<'_>) {
        let mut broken = BTreeMap::new();
        self.session.handle(self.now(), input);
        self.session.take_outputs(|output| match output {
            // A WebSocket has no datagrams, so both kinds of delivery are reliable.
            Output::Send(to, _, bytes) if let Some(socket) = self.sockets.get_mut(&to) => {
                let error = socket.send(Message::binary(bytes.to_vec())).err();
                broken.extend(error.filter(|error| !would_block(error)).map(|error| (to, error)));
            }
            Output::Allow(from, most) if let Some(socket) = self.sockets.get_mut(&from) => {
                socket.set_config(|config| (config.max_message_size, config.max_frame_size) = (Some(most), Some(most)));
            }
            Output::Close(connection) if let Some(mut socket) = self.sockets.remove(&connection) => {
                let _ = socket.close(None);
                self.closing.push((socket, Instant::now()));
            }
            Output::Notice(notice) => self.notices.push(notice),
            _ => {}
        });
        for (connection, error) in broken {
            self.drop_connection(connection, &error);
        }
    }
}

fn config() -> WebSocketConfig {
    WebSocketConfig::default().max_write_buffer_size(MAX_UNSENT_BYTES)
}

fn with_read_timeout(stream: TcpStream) -> io::Result<TcpStream> {
    stream.set_read_timeout(Some(HANDSHAKE_TIMEOUT)).map(|()| stream)
}

fn make_nonblocking(socket: Socket) -> io::Result<Socket> {
    // TCP would otherwise hold small messages back to send them together.
    socket.get_ref().set_nodelay(true)?;
    socket.get_ref().set_nonblocking(true).map(|()| socket)
}

fn is_alive(read: &tungstenite::Result<Message>) -> bool {
    read.as_ref().err().is_none_or(would_block)
}

fn would_block(error: &tungstenite::Error) -> bool {
    matches!(error, tungstenite::Error::Io(error) if error.kind() == ErrorKind::WouldBlock)
}
