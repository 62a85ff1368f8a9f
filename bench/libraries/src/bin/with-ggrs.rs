//! ggrs, with the input delay of 2 ticks of its example, and its default window of 8. It has peers and no server, so the
//! "server" is the peer that steers the scripted runners. Runners do not collide, so no rollback changes those there.

use std::net::{SocketAddr, UdpSocket};

use ggrs::{
    Config, GgrsError, GgrsEvent, GgrsRequest, Message, NonBlockingSocket, PlayerType, SessionBuilder, SessionState,
};
use libraries_bench::{Arguments, MovementLog, Outcome, RUNNERS, Runner, TICK, every, log_frame, stick};

type Field = [Runner; RUNNERS as usize];

struct Types;

impl Config for Types {
    type Input = [i8; 2];
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = Field;
    type Address = SocketAddr;
}

/// A socket that is connected to the other peer. ggrs's own listens on every interface, and cannot wait for a peer.
struct Socket(UdpSocket);

impl NonBlockingSocket<SocketAddr> for Socket {
    fn send_to(&mut self, message: &Message, _: &SocketAddr) {
        // A packet that cannot be sent is lost, as any may be.
        drop(bincode::serialize(message).map(|bytes| self.0.send(&bytes)));
    }

    fn receive_all_messages(&mut self) -> Vec<(SocketAddr, Message)> {
        let mut packet = [0; 4096];
        let receive = || {
            let (length, from) = self.0.recv_from(&mut packet).ok()?;
            Some((from, bincode::deserialize(&packet[..length]).ok()?))
        };
        std::iter::from_fn(receive).collect()
    }
}

fn main() -> Outcome<()> {
    let Arguments { is_server, address, log, seed, .. } = Arguments::parse()?;
    let socket = if is_server { UdpSocket::bind(address)? } else { UdpSocket::bind("127.0.0.1:0")? };
    let mut log = MovementLog::create(&log)?;
    let peer = if is_server { socket.peek_from(&mut [0; 4096])?.1 } else { address };
    socket.connect(peer)?;
    socket.set_nonblocking(true)?;
    let mut builder = SessionBuilder::<Types>::new().with_num_players(RUNNERS.into())?.with_input_delay(2);
    for runner in 0..RUNNERS.into() {
        let kind = if (runner != 0) == is_server { PlayerType::Local } else { PlayerType::Remote(peer) };
        builder = builder.add_player(kind, runner)?;
    }
    let mut session = builder.start_p2p_session(Socket(socket))?;
    let (mut field, mut skips) = (Field::default(), 0);
    every(TICK, |frame| {
        session.poll_remote_clients();
        for event in session.events() {
            if let GgrsEvent::WaitRecommendation { skip_frames } = event {
                skips = skip_frames;
            }
        }
        if session.current_state() != SessionState::Running {
            return Ok(());
        }
        // A peer that is ahead is told to wait. It spreads that out, by skipping one frame in ten.
        if skips > 0 && frame.is_multiple_of(10) {
            skips -= 1;
        } else {
            for runner in session.local_player_handles() {
                session.add_local_input(runner, stick(seed, runner as u8, session.current_frame() as u32))?;
            }
            match session.advance_frame() {
                Err(GgrsError::PredictionThreshold) => {}
                requests => requests?.into_iter().try_for_each(|request| fulfil(request, &mut field))?,
            }
        }
        Ok(log_frame(&mut log, (0..).zip(field.map(|runner| runner.position)))?)
    })
}

fn fulfil(request: GgrsRequest<Types>, field: &mut Field) -> Outcome<()> {
    match request {
        GgrsRequest::SaveGameState { cell, frame } => cell.save(frame, Some(*field), None),
        GgrsRequest::LoadGameState { cell, .. } => *field = cell.load().ok_or("no state was saved")?,
        GgrsRequest::AdvanceFrame { inputs } => {
            field.iter_mut().zip(inputs).for_each(|(runner, (stick, _))| runner.step(stick));
        }
    }
    Ok(())
}
