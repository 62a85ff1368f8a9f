//! A server and two players of plugsync under `Rollback`, over links in memory.

use std::collections::VecDeque;
use std::sync::Arc;

use plugsync::model::{Assets, Time};
use plugsync::prelude::Options;
use plugsync::runtime::{Connection, Hosting, Input, Joining, Output, Pass, Plan, Secrets, Session};

use crate::games::{BenchGame, TICK};
use crate::{Contender, Cost, Outcome};

const SECRETS: Secrets = Secrets { players: [1; 16], servers: [2; 16] };
const SERVER: usize = 2;
const PERIOD: Time = Time::from_secs(1.0 / 60.0);
/// The one-way delay at which an input that goes by way of the server undoes 8 ticks. `main` checks that it does.
const DELAY: Time = Time::from_ms(62.0);
const TICKS_TO_JOIN: u32 = 300;

pub struct Plugsync {
    /// The players, each at the index that is the number of its connection, and then the server.
    sessions: Vec<Session>,
    tick: u32,
    now: Time,
    /// The messages to deliver, each as its arrival, its receiver, its connection and its bytes.
    in_flight: VecDeque<(Time, usize, Connection, Vec<u8>)>,
}

impl Plugsync {
    pub fn start<G: BenchGame>() -> Outcome<Self> {
        let architecture = Options::default().module("Rollback").architecture_of::<G>(2);
        let plan = Arc::new(Plan::from_ron("game.ron", &architecture, &mut Assets::none())?);
        let pass = |party| Pass { secret: SECRETS.players, party: [party; 16] };
        let mut sessions = Vec::from([0, 1].map(|party| Session::join(pass(party), Joining::default(), Time::ZERO)));
        sessions.push(Session::host(plan, SECRETS, Hosting::default(), Time::ZERO)?);
        let mut game = Self { sessions, tick: 0, now: Time::ZERO, in_flight: VecDeque::new() };
        let mut cost = Cost::default();
        // The first to join becomes player 0.
        for player in 0..2 {
            for end in [SERVER, player] {
                game.handle(end, Input::Opened(Connection(player as u64)), &mut cost);
            }
            (0..TICKS_TO_JOIN).try_for_each(|_| game.tick(&mut cost))?;
        }
        Ok(game)
    }

    fn handle(&mut self, index: usize, input: Input<'_>, cost: &mut Cost) {
        let mut work = || {
            self.sessions[index].handle(self.now, input);
            self.sessions[index].take_outputs(|output| {
                if let Output::Send(connection, _, bytes) = output {
                    let to = if index == SERVER { connection.0 as usize } else { SERVER };
                    self.in_flight.push_back((self.now + DELAY, to, connection, bytes.into()));
                }
            });
        };
        if index == 0 { cost.add(work) } else { work() }
    }
}

impl Contender for Plugsync {
    fn tick(&mut self, cost: &mut Cost) -> Outcome<()> {
        self.tick += 1;
        TICK.set(self.tick);
        let end = Time::from_nanos(PERIOD.nanos() * i64::from(self.tick));
        loop {
            let timers = self.sessions.iter().enumerate().filter_map(|(index, it)| Some((it.next_tick()?, index)));
            let timer = timers.min().filter(|(due, _)| *due < end);
            let until = timer.map_or(end, |(due, _)| due);
            if let Some((at, to, connection, bytes)) = self.in_flight.pop_front_if(|(at, ..)| *at < until) {
                self.now = self.now.max(at);
                self.handle(to, Input::Message(connection, &bytes), cost);
            } else if let Some((due, index)) = timer {
                self.now = self.now.max(due);
                self.handle(index, Input::Tick, cost);
            } else {
                break;
            }
        }
        self.sessions.iter().find_map(Session::ending).map_or(Ok(()), |why| Err(why.clone().into()))
    }
}
