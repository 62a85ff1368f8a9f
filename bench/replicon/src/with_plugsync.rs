//! The game on plugsync's sessions, which like bevy_replicon do everything but the transport.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use plugsync::model::{Assets, Behaviour, DVec3, Prepared, Problem, Time, Wiring, Writes};
use plugsync::runtime::{Connection, Hosting, Input, Joining, Output, Pass, Plan, Secrets, Session};
use serde::{Deserialize, Serialize};

use crate::movement::{Ball, TICK_HZ};
use crate::{CLIENTS, Contender, Cost, Outcome};

const SECRETS: Secrets = Secrets { players: [1; 16], servers: [2; 16] };

#[derive(Debug, Serialize, Deserialize)]
struct Bouncing {}

#[typetag::serde]
impl Behaviour for Bouncing {
    fn prepare(&self, wiring: &Wiring, _: &mut Assets) -> Result<Prepared, Problem> {
        let store = wiring.store_to_write(None)?.handle;
        Ok(Prepared::new(move |mut actor| async move {
            let mut writes = Writes::new();
            let mut balls = Vec::from_iter(Ball::all().map(|ball| (actor.spawn(&mut writes), ball)));
            loop {
                actor.frame().await;
                for (id, ball) in &mut balls {
                    ball.step();
                    let [position, velocity] = [ball.position, ball.velocity].map(|[x, y]| DVec3::new(x, y, 0.0));
                    writes.move_to(*id, position, velocity);
                }
                actor.write(store, &mut writes).await?;
            }
        }))
    }
}

pub struct Plugsync {
    /// The clients, each at the index that is the number of its connection, and then the server.
    sessions: Vec<Session>,
    now: Time,
    /// The messages to deliver, each as its receiver, its connection and its bytes.
    in_flight: VecDeque<(usize, Connection, Vec<u8>)>,
    cost: Cost,
}

impl Plugsync {
    pub fn start(attributes: &str) -> Outcome<Self> {
        let ron = format!(include_str!("game.ron"), rate_hz = TICK_HZ, interval_ms = 1000 / TICK_HZ, more = attributes);
        let plan = Arc::new(Plan::from_ron("game.ron", &ron, &mut Assets::none())?);
        let pass = |party| Pass { secret: SECRETS.players, party: [party; 16] };
        let mut sessions =
            Vec::from_iter((0..CLIENTS as u8).map(|party| Session::join(pass(party), Joining::default(), Time::ZERO)));
        sessions.push(Session::host(plan, SECRETS, Hosting::default(), Time::ZERO)?);
        let mut game = Self { sessions, now: Time::ZERO, in_flight: VecDeque::new(), cost: Cost::default() };
        for client in 0..CLIENTS {
            for end in [CLIENTS, client] {
                game.handle(end, Input::Opened(Connection(client as u64)));
            }
        }
        Ok(game)
    }

    fn handle(&mut self, index: usize, input: Input<'_>) {
        let start = Instant::now();
        self.sessions[index].handle(self.now, input);
        self.sessions[index].take_outputs(|output| {
            if let Output::Send(connection, _, bytes) = output {
                self.cost.bytes += bytes.len();
                let to = if index == CLIENTS { connection.0 as usize } else { CLIENTS };
                self.in_flight.push_back((to, connection, bytes.into()));
            }
        });
        if index == CLIENTS {
            self.cost.time += start.elapsed();
        }
    }

    /// Fires the next timer before `end`, and delivers all messages that follow from it. Returns whether a timer fired.
    fn step(&mut self, end: Time) -> bool {
        let timers = self.sessions.iter().enumerate().filter_map(|(index, it)| Some((it.next_tick()?, index)));
        let Some((at, index)) = timers.min().filter(|(at, _)| *at < end) else { return false };
        self.now = self.now.max(at);
        self.handle(index, Input::Tick);
        while let Some((to, connection, bytes)) = self.in_flight.pop_front() {
            self.handle(to, Input::Message(connection, &bytes));
        }
        true
    }
}

impl Contender for Plugsync {
    fn tick(&mut self) -> Outcome<Cost> {
        let end = self.now + Time::from_secs(1.0 / f64::from(TICK_HZ));
        while self.step(end) {}
        self.now = end;
        let ending = self.sessions.iter().find_map(Session::ending);
        ending.map_or(Ok(std::mem::take(&mut self.cost)), |why| Err(why.clone().into()))
    }

    fn errors(&mut self) -> Vec<f64> {
        // Frames and sends are out of phase, so run on until just after a send.
        let revision = |game: &Self| Some(game.sessions[0].node()?.store("balls")?.revision());
        let (before, end) = (revision(self), self.now + Time::from_secs(1.0));
        while revision(self) == before && self.step(end) {}

        let stores = Vec::from_iter(self.sessions.iter().filter_map(|it| it.node()?.store("balls")));
        let Some((truth, copies)) = stores.split_last() else { return Vec::new() };
        let entities = copies.iter().flat_map(|copy| copy.view().entities());
        let error = |id, position: DVec3| Some(truth.view().entity(truth.row(id)?).position().distance(position));
        entities.filter_map(|entity| error(entity.id(), entity.position())).collect()
    }
}
