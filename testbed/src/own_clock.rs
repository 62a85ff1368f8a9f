//! A node whose clock is off, and which pings the host for the shared time as a live guest does.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use plugsync_links::{Direction, Link, LocalClock};
use plugsync_runtime::ClockEstimate;
use plugsync_workspace_model::Time;

/// How long a node pings before it starts. A live guest does so while it joins, and by default gives up after this.
const LEAD: Time = Time::from_secs(10.0);
/// Past this many, a ping is lost. It takes a round trip of some 25 s.
const MOST_PINGS_ON_THEIR_WAY: usize = 1024;

pub(crate) struct OwnClock {
    local: LocalClock,
    estimate: ClockEstimate,
    /// By direction. They are the twins of the node's links to the host, for when it has none.
    spare_links: [Link; 2],
    /// By true time. One is always an `Ask`.
    steps: BinaryHeap<Reverse<(Time, Step)>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Ask,
    Answer { asked: Time },
    Hear { asked: Time, shared: Time },
}

impl OwnClock {
    /// The clock of a node that starts now, as the pings until now have set it. `links` are up and down.
    pub(crate) fn start(local: LocalClock, links: [Link; 2], now: Time) -> Self {
        let (estimate, steps) = (ClockEstimate::new(local.reading(now - LEAD)), [Reverse((now - LEAD, Step::Ask))]);
        let mut clock = Self { local, estimate, spare_links: links, steps: steps.into() };
        while clock.next_step().is_some_and(|at| at < now) {
            clock.step(|_| None);
        }
        clock.estimate.start();
        clock
    }

    /// What the node takes the shared time to be, at a true time.
    pub(crate) fn shared(&self, now: Time) -> Time {
        self.estimate.shared(self.local.reading(now))
    }

    /// The true time at which it will take it to be `shared`, unless a ping corrects it first.
    pub(crate) fn reaches(&self, shared: Time) -> Time {
        self.local.reaches(self.estimate.local(shared))
    }

    pub(crate) fn next_step(&self) -> Option<Time> {
        self.steps.peek().map(|Reverse((at, _))| *at)
    }

    /// Moves one ping on. `busy_link` gives the link that the node's messages take, whose queue pings must wait in too.
    pub(crate) fn step<'l>(&mut self, busy_link: impl Fn(Direction) -> Option<&'l Link>) {
        let Some(Reverse((now, step))) = self.steps.pop() else { return };
        let send = |direction| busy_link(direction).unwrap_or(&self.spare_links[direction as usize]).ping(now);
        let reading = self.local.reading(now);
        match step {
            Step::Ask => {
                let arrival = send(Direction::Up).filter(|_| self.steps.len() < MOST_PINGS_ON_THEIR_WAY);
                self.steps.extend(arrival.map(|at| Reverse((at, Step::Answer { asked: reading }))));
                self.estimate.ask(reading);
                self.steps.push(Reverse((self.local.reaches(self.estimate.next_ping()), Step::Ask)));
            }
            Step::Answer { asked } => {
                self.steps.extend(send(Direction::Down).map(|at| Reverse((at, Step::Hear { asked, shared: now }))));
            }
            Step::Hear { asked, shared } => self.estimate.hear(asked, shared, reading),
        }
    }
}
