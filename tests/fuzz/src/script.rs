//! Reads an input as a script that tampers with the traffic of a running game.
//!
//! The first byte chooses the game. Each step follows a [`SEPARATOR`], and is a byte for its kind and then its content.
//! Steps have no lengths, so a mutation can insert and remove bytes without changing the later steps.

use std::collections::VecDeque;

use plugsync_workspace_model::Time;

use crate::games::{FuzzGame, GAMES};

const SEPARATOR: [u8; 3] = [0xfe, 0xed, 0xca];

/// Delivers as many real messages as the first byte of the content says.
const PASS: u8 = 0;
/// Delivers the content in place of the next real message.
const REPLACE: u8 = 1;
/// Delivers the content ahead of the next real message, from the same sender to the same receiver.
const INSERT: u8 = 2;
/// Loses the next real message.
const LOSE: u8 = 3;
/// Makes the clock jump by 10 ms for each unit of the first byte of the content.
const STALL: u8 = 4;
/// Starts a hot swap.
const SWAP: u8 = 5;
/// Makes the last node leave.
const LEAVE: u8 = 6;
const STEP_KINDS: u8 = 7;

/// These limits keep one execution short.
const MAX_STEPS: usize = 24;
const MAX_PASSED: usize = 120;
const MAX_STALLED: Time = Time::from_secs(2.0);
const MAX_SILENCE: Time = Time::from_ms(200.0);
/// Real messages that are delivered after the script, so that what a node has accepted is used and passed on.
const FINAL_MESSAGES: usize = 12;
const LATENCY: Time = Time::from_ms(5.0);

/// The clock, and the messages in flight. A route `R` says who has sent a message to whom.
pub struct Traffic<R> {
    /// The time, which all machines share.
    pub now: Time,
    in_flight: VecDeque<(Time, R, Vec<u8>)>,
}

impl<R> Default for Traffic<R> {
    fn default() -> Self {
        Self { now: Time::ZERO, in_flight: VecDeque::new() }
    }
}

impl<R> Traffic<R> {
    /// Puts a message in flight. All messages arrive, in the order in which they were sent.
    pub fn send(&mut self, route: R, bytes: &[u8]) {
        self.in_flight.push_back((self.now + LATENCY, route, bytes.into()));
    }
}

/// The machines of one game, in memory.
pub trait FuzzNetwork: Sized {
    /// Who has sent a message to whom.
    type Route: Copy;

    /// Starts a game.
    fn start(game: &'static FuzzGame) -> Self;
    /// The clock, and the messages in flight.
    fn traffic(&mut self) -> &mut Traffic<Self::Route>;
    /// The earliest timer, and the place of its machine.
    fn next_tick(&self) -> Option<(Time, usize)>;
    /// Ticks the machine at that place.
    fn tick(&mut self, machine: usize);
    /// Hands bytes to the receiver of a route.
    fn deliver(&mut self, route: Self::Route, bytes: &[u8]);
    /// Starts a hot swap, if the game allows one.
    fn swap(&mut self);
    /// Makes the last machine leave.
    fn leave(&mut self);

    /// Fires timers until a message arrives, and returns it undelivered. `None` if the game has fallen silent.
    fn next_message(&mut self) -> Option<(Self::Route, Vec<u8>)> {
        let deadline = self.traffic().now + MAX_SILENCE;
        loop {
            let tick = self.next_tick();
            let traffic = self.traffic();
            let arrival = traffic.in_flight.front().map_or(deadline, |(at, ..)| *at);
            let Some((at, machine)) = tick.filter(|(at, _)| *at < arrival) else {
                let (at, route, bytes) = traffic.in_flight.pop_front()?;
                traffic.now = traffic.now.max(at);
                return Some((route, bytes));
            };
            traffic.now = traffic.now.max(at);
            self.tick(machine);
        }
    }

    /// Delivers real messages, and returns them.
    fn pass(&mut self, count: usize) -> Vec<Vec<u8>> {
        let mut passed = Vec::new();
        while passed.len() < count
            && let Some((route, bytes)) = self.next_message()
        {
            self.deliver(route, &bytes);
            passed.push(bytes);
        }
        passed
    }
}

/// Runs one input.
pub fn run<N: FuzzNetwork>(input: &[u8]) {
    if let Some(mut network) = play::<N>(input) {
        network.pass(FINAL_MESSAGES);
    }
}

fn play<N: FuzzNetwork>(input: &[u8]) -> Option<N> {
    let (game, script) = input.split_first()?;
    let mut network = N::start(&GAMES[usize::from(*game) % GAMES.len()]);
    let mut passed = 0;
    let mut stalled = Time::ZERO;
    for (kind, content) in steps(script).take(MAX_STEPS) {
        let amount = content.first().copied().unwrap_or(1);
        match kind {
            PASS => passed += network.pass(usize::from(amount).min(MAX_PASSED - passed)).len(),
            STALL => {
                let stall = Time::from_ms(10.0 * f64::from(amount)).min(MAX_STALLED - stalled);
                stalled = stalled + stall;
                let traffic = network.traffic();
                traffic.now = traffic.now + stall;
            }
            SWAP => network.swap(),
            LEAVE => network.leave(),
            _ => {
                let Some((route, real)) = network.next_message() else { break };
                if kind != LOSE {
                    network.deliver(route, content);
                }
                if kind == INSERT {
                    network.deliver(route, &real);
                }
            }
        }
    }
    Some(network)
}

/// Each step's kind and content.
fn steps(script: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    let mut rest = Some(script);
    let chunks = std::iter::from_fn(move || {
        let bytes = rest?;
        let end = bytes.windows(SEPARATOR.len()).position(|window| window == SEPARATOR);
        rest = end.map(|end| &bytes[end + SEPARATOR.len()..]);
        Some(&bytes[..end.unwrap_or(bytes.len())])
    });
    chunks.filter_map(<[u8]>::split_first).map(|(kind, content)| (kind % STEP_KINDS, content))
}

/// Scripts that replace three messages with the very bytes that the real peers send. They cover the first `messages`
/// of each game, and the messages that follow a swap or a departure.
pub fn seeds<N: FuzzNetwork>(messages: u8) -> Vec<Vec<u8>> {
    let step = |kind: u8, content: &[u8]| [&SEPARATOR[..], &[kind], content].concat();
    let mut openings = Vec::from_iter((0..messages).step_by(3).map(|count| step(PASS, &[count])));
    for (event, count) in [(SWAP, 0), (SWAP, 3), (SWAP, 6), (SWAP, 9), (LEAVE, 0), (LEAVE, 3)] {
        openings.push([step(PASS, &[messages]), step(event, &[]), step(PASS, &[count])].concat());
    }
    let mut seeds = Vec::new();
    for game in 0..GAMES.len() as u8 {
        for opening in &openings {
            let mut seed = [&[game], &opening[..]].concat();
            for message in play::<N>(&seed).unwrap().pass(3) {
                seed.extend(step(REPLACE, &message));
            }
            seeds.push(seed);
        }
    }
    seeds
}
