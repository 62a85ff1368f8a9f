//! Two peers of ggrs, over a link in memory whose delay is the depth of the rollback.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::rc::Rc;

use ggrs::{Config, GgrsRequest, Message, NonBlockingSocket, P2PSession, PlayerType, SessionBuilder, SessionState};
use plugsync::prelude::{Events, Inputs};

use crate::games::{BenchGame, TICK, stick_of};
use crate::{Contender, Cost, DEPTH, Outcome};

struct Types<G>(PhantomData<G>);

impl<G: BenchGame> Config for Types<G> {
    type Input = i8;
    type InputPredictor = ggrs::PredictRepeatLast;
    type State = (u64, G);
    type Address = usize;
}

/// For each peer, the messages that are on their way to it, with the ticks at which they arrive.
type InFlight = Rc<RefCell<[VecDeque<(u32, Message)>; 2]>>;

struct Socket {
    peer: usize,
    in_flight: InFlight,
}

impl NonBlockingSocket<usize> for Socket {
    fn send_to(&mut self, message: &Message, to: &usize) {
        self.in_flight.borrow_mut()[*to].push_back((TICK.get() + DEPTH, message.clone()));
    }

    fn receive_all_messages(&mut self) -> Vec<(usize, Message)> {
        let queue = &mut self.in_flight.borrow_mut()[self.peer];
        let arrived = queue.partition_point(|(arrival, _)| *arrival <= TICK.get());
        queue.drain(..arrived).map(|(_, message)| (1 - self.peer, message)).collect()
    }
}

struct Peer<G: BenchGame> {
    session: P2PSession<Types<G>>,
    state: (u64, G),
}

pub struct Ggrs<G: BenchGame> {
    peers: Vec<Peer<G>>,
    tick: u32,
}

impl<G: BenchGame> Ggrs<G> {
    pub fn start() -> Outcome<Self> {
        let (in_flight, mut peers) = (InFlight::default(), Vec::new());
        for peer in 0..2 {
            let session = SessionBuilder::<Types<G>>::new()
                .with_max_prediction_window(2 * DEPTH as usize)
                .add_player(PlayerType::Local, peer)?
                .add_player(PlayerType::Remote(1 - peer), 1 - peer)?
                .start_p2p_session(Socket { peer, in_flight: Rc::clone(&in_flight) })?;
            peers.push(Peer { session, state: (0, G::default()) });
        }
        let mut game = Self { peers, tick: 0 };
        while game.peers.iter().any(|peer| peer.session.current_state() != SessionState::Running) {
            game.tick += 1;
            TICK.set(game.tick);
            game.peers.iter_mut().for_each(|peer| peer.session.poll_remote_clients());
        }
        Ok(game)
    }
}

impl<G: BenchGame> Peer<G> {
    fn advance(&mut self, player: usize) -> Outcome<()> {
        self.session.add_local_input(player, stick_of(player))?;
        for request in self.session.advance_frame()? {
            match request {
                GgrsRequest::SaveGameState { cell, frame } => cell.save(frame, Some(self.state.clone()), None),
                GgrsRequest::LoadGameState { cell, .. } => self.state = cell.load().ok_or("no state was saved")?,
                GgrsRequest::AdvanceFrame { inputs } => {
                    let (tick, game) = &mut self.state;
                    *tick += 1;
                    game.step(&Inputs::new(*tick, inputs.into_iter().map(|(stick, _)| stick)), &mut Events::default());
                }
            }
        }
        self.session.events();
        Ok(())
    }
}

impl<G: BenchGame> Contender for Ggrs<G> {
    fn tick(&mut self, cost: &mut Cost) -> Outcome<()> {
        self.tick += 1;
        TICK.set(self.tick);
        cost.add(|| self.peers[0].advance(0))?;
        self.peers[1].advance(1)
    }
}
