//! What a handle keeps beside its session, and one frame's work there.

use std::sync::Arc;

use plugsync_runtime::{Input, Notice, PlayedActor, Session};
use plugsync_simulation::{InputLatch, SimulationLogic};
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{Schema, Time, View, WorkspaceId, Writes};

use crate::SessionDriver;

/// Under interest management a player never has the whole world, and so begins after this long.
const MAX_WAIT_FOR_WORLD: Time = Time::from_secs(1.0);

/// How the connection is doing. At a server, the figures are those of the worst player's.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct Link {
    /// The median round trip of the last few seconds.
    pub round_trip: Option<Time>,
    /// The spread of the round trips of the last minute, from their 5th percentile to their 95th.
    pub jitter: Option<Time>,
    /// The share of datagrams that were lost in the last ten seconds, in the worse direction.
    pub loss: Option<f64>,
    /// How long nothing has got through, if that is longer than a lost ping explains.
    pub silence: Option<Time>,
    /// The players whom the game has been waiting for, for over half a second. Only a [`Game`](crate::Game) lists them.
    pub waiting_for: Vec<usize>,
}

/// The state of one handle that cannot leave its session's thread.
#[derive(Default)]
pub struct Participant {
    actor: Option<PlayedActor>,
    latch: Option<InputLatch>,
    first_read: Option<Time>,
    has_begun: bool,
}

/// What one frame gives the handle.
#[derive(Default)]
pub(crate) struct Frame {
    pub(crate) notices: Vec<Notice>,
    /// This process's workspace and the shared time, once its node has started.
    pub(crate) seat: Option<(WorkspaceId, Time)>,
    /// The workspace of the authority.
    pub(crate) server: Option<WorkspaceId>,
    /// `None` until a read has completed.
    pub(crate) worlds: Option<Worlds>,
    pub(crate) link: Link,
    pub(crate) awaited: Vec<WorkspaceId>,
}

pub(crate) struct Worlds {
    pub(crate) shown: View,
    pub(crate) predicted: View,
    pub(crate) confirmed: View,
}

pub(crate) fn simulation_of(schema: &Schema) -> Option<Arc<SimulationLogic>> {
    schema.rules()?.logic()
}

/// The store that a handle uses: the first that the played actor calls or, at a server, the first that it keeps.
fn store_of(session: &Session) -> Option<ComponentId> {
    let node = session.node()?;
    match session.played_actor() {
        Some(actor) => node.plan().architecture().actor(actor)?.calls.first().copied(),
        None => node.stores().next().map(|(store, _)| store),
    }
}

impl Participant {
    pub(crate) fn actor(&self) -> Option<&PlayedActor> {
        self.actor.as_ref()
    }

    /// Takes the game's inputs and writes since the last frame, and reads the world.
    pub(crate) fn frame(&mut self, inputs: Vec<Vec<u8>>, writes: Vec<Writes>, driver: &mut dyn SessionDriver) -> Frame {
        let frame = driver.call(|session, now, probe| {
            let shared_now = session.shared_time(now);
            if self.actor.is_none() {
                self.actor = PlayedActor::attach(session, shared_now);
            }
            self.submit(inputs, shared_now, session);
            if let Some(actor) = &self.actor {
                for writes in writes {
                    actor.write(0, writes);
                }
                actor.request_reads();
            }
            session.handle_observed(now, Input::Frame, probe);
            Frame {
                notices: Vec::new(),
                seat: session.node().map(|node| (node.id().workspace(), shared_now)),
                server: session.seat().and_then(|(_, plan)| {
                    Some(plan.home(plan.architecture().syncs.first()?.authority).node(0).workspace())
                }),
                worlds: self.worlds(session),
                link: Link::of(session),
                awaited: session.awaited_players().into(),
            }
        });
        Frame { notices: driver.take_notices(), ..frame.unwrap_or_default() }
    }

    /// A player's first input makes them join the simulation, so it waits until they can be shown the world.
    fn submit(&mut self, inputs: Vec<Vec<u8>>, now: Time, session: &Session) {
        let Some(actor) = &self.actor else { return };
        let Some(view) = actor.snapshot(0).ok().filter(|view| view.has_been_read()) else { return };
        let Some((logic, rules)) = simulation_of(view.schema()).zip(view.schema().rules()) else { return };
        let latch = self.latch.get_or_insert_with(|| logic.input_latch());
        for input in inputs {
            latch.set(input);
        }
        let syncs = session.seat().map_or(&[][..], |(_, plan)| &plan.architecture().syncs);
        let has_interest = || syncs.iter().any(|sync| sync.terms.sending.interest.is_some());
        let is_overdue = now - *self.first_read.get_or_insert(now) > MAX_WAIT_FOR_WORLD;
        self.has_begun = self.has_begun || logic.is_complete(&view) || (is_overdue && has_interest());
        if self.has_begun {
            latch.sample(now, rules, |input, waited| actor.submit(0, waited, &input));
        }
    }

    fn worlds(&self, session: &Session) -> Option<Worlds> {
        let (node, store) = session.node().zip(store_of(session))?;
        let copy = node.stores().find(|(id, _)| *id == store).map(|(_, copy)| copy.view());
        let shown = match &self.actor {
            Some(actor) => View::clone(&*actor.snapshot(0).ok().filter(|view| view.has_been_read())?),
            None => copy?.clone(),
        };
        // Under a module that keeps no copy here, every read is confirmed.
        let (predicted, confirmed) = match copy.filter(|copy| !copy.is_empty()).zip(node.predicted(store)) {
            Some((confirmed, predicted)) => (predicted.view().clone(), confirmed.clone()),
            None => (shown.clone(), shown.clone()),
        };
        Some(Worlds { shown, predicted, confirmed })
    }
}

impl Link {
    fn of(session: &Session) -> Self {
        let peers = session.peers();
        Self {
            round_trip: peers.iter().filter_map(|peer| peer.round_trip).max(),
            jitter: peers.iter().filter_map(|peer| peer.jitter).max(),
            loss: peers.iter().flat_map(|peer| [peer.loss, peer.sent_loss]).flatten().reduce(f64::max),
            silence: peers.iter().filter_map(|peer| peer.silence).max(),
            waiting_for: Vec::new(),
        }
    }
}
