//! Relays connections. Each has a reading and a writing thread for each direction.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Condvar, Mutex};
use std::thread;
use std::time::Duration;

use plugsync_links::Direction;

use crate::clients::Admission;
use crate::{RelayContext, STOP_POLL, TcpModel, lock};

const DIRECTIONS: [Direction; 2] = [Direction::Up, Direction::Down];
const ACCEPT_POLL: Duration = Duration::from_millis(2);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const READ_BYTES: usize = 16 << 10;

struct Connection<'a> {
    context: &'a RelayContext,
    admission: Admission<'a>,
    /// The socket that each direction reads from: the client's, and the server's.
    sources: [TcpStream; 2],
    state: Mutex<State>,
    has_changed: Condvar,
}

struct State {
    model: TcpModel,
    /// For each direction, whether its sender has finished or its receiver is gone.
    is_closed: [bool; 2],
}

pub(crate) fn bind(address: SocketAddr) -> io::Result<TcpListener> {
    let listener = TcpListener::bind(address)?;
    listener.set_nonblocking(true).map(|()| listener)
}

pub(crate) fn relay(listener: &TcpListener, context: &RelayContext) {
    thread::scope(|scope| {
        while context.is_running() {
            let Ok((client, address)) = listener.accept() else {
                thread::sleep(ACCEPT_POLL);
                continue;
            };
            let Some((admission, links)) = context.clients.admit(address) else { continue };
            let serve = move || -> io::Result<()> {
                let sources = [client, TcpStream::connect_timeout(&context.to, CONNECT_TIMEOUT)?];
                sources.iter().try_for_each(configure)?;
                let state = Mutex::new(State { model: TcpModel::new(links, context.now()), is_closed: [false; 2] });
                Connection { context, admission, sources, state, has_changed: Condvar::new() }.run();
                Ok(())
            };
            // Any failure closes the client's connection, which is how the client learns of it.
            drop(thread::Builder::new().spawn_scoped(scope, serve));
        }
    });
}

fn configure(socket: &TcpStream) -> io::Result<()> {
    socket.set_nonblocking(false)?;
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(STOP_POLL))?;
    socket.set_write_timeout(Some(STOP_POLL))
}

fn is_timeout(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted)
}

impl Connection<'_> {
    fn run(&self) {
        thread::scope(|scope| {
            for (direction, work) in
                DIRECTIONS.into_iter().flat_map(|it| [Self::read, Self::write].map(|work| (it, work)))
            {
                let work = move || {
                    work(self, direction);
                    self.close(direction);
                };
                if thread::Builder::new().spawn_scoped(scope, work).is_err() {
                    DIRECTIONS.into_iter().for_each(|direction| self.close(direction));
                }
            }
        });
    }

    fn close(&self, direction: Direction) {
        lock(&self.state).is_closed[direction as usize] = true;
        self.has_changed.notify_all();
    }

    fn report(&self, model: &mut TcpModel) {
        for direction in DIRECTIONS {
            self.admission.count(direction, model.take_traffic(direction));
        }
        self.has_changed.notify_all();
    }

    /// It stops reading while the window is full, which makes the sender wait.
    fn read(&self, direction: Direction) {
        let mut buffer = vec![0; READ_BYTES];
        while self.context.is_running() {
            let state = lock(&self.state);
            if state.is_closed[direction as usize] {
                return;
            }
            if !state.model.has_room(direction) {
                self.context.wait(&self.has_changed, state, None);
                continue;
            }
            drop(state);
            match (&self.sources[direction as usize]).read(&mut buffer) {
                Err(error) if is_timeout(&error) => {}
                Ok(0) | Err(_) => return,
                Ok(length) => {
                    let model = &mut lock(&self.state).model;
                    model.send(direction, self.context.now(), &buffer[..length]);
                    self.report(model);
                }
            }
        }
    }

    fn write(&self, direction: Direction) {
        let (mut sink, mut unwritten) = (&self.sources[direction.opposite() as usize], Vec::new());
        while self.context.is_running() {
            if !unwritten.is_empty() {
                match sink.write(&unwritten) {
                    Ok(length) => drop(unwritten.drain(..length)),
                    Err(error) if is_timeout(&error) => {}
                    Err(_) => return,
                }
                continue;
            }
            let (mut state, now) = (lock(&self.state), self.context.now());
            match state.model.next_due(direction) {
                Some(due) if due <= now => {
                    unwritten = state.model.receive(direction, now);
                    self.report(&mut state.model);
                }
                // The other end may have closed already.
                None if state.is_closed[direction as usize] => return drop(sink.shutdown(Shutdown::Write)),
                due => self.context.wait(&self.has_changed, state, due),
            }
        }
    }
}
