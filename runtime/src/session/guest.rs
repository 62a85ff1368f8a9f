//! A guest's side: it applies for a seat, keeps the shared time, and sends everything through the host.

use std::collections::BTreeSet;
use std::sync::Arc;

use plugsync_cccm::PeerEvent;
use plugsync_cccm::wire::{Malformed, append};
use plugsync_refinery::{Plan, RoleId};
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{NodeId, Seed, Time, WorkspaceId, limits};

use super::door::Door;
use super::edition::Edition;
use super::fragments::Progress;
use super::frame::{Application, Frame, PROTOCOL, check_wire_seeds, quotable};
use super::line::Line;
use super::mail::{Cx, MOST_TIMERS_AT_ONCE};
use super::player_key::{KeyProof, Occasion};
use super::stalls::{Stalls, accusation};
use super::{Connection, Ending, Input, Joining, Limits, Notice, Output, Pass, PeerFigures};
use crate::{ClockEstimate, Fault, Node, Outbox, Probe, Visit, contacts};

pub(super) struct Guest {
    pub(super) node: Option<Node>,
    pass: Pass,
    joining: Joining,
    line: Option<Line>,
    seat: Option<Seat>,
    clock: ClockEstimate,
    is_ready: bool,
    peers: BTreeSet<NodeId>,
    players: BTreeSet<WorkspaceId>,
    timeout: Time,
    heard: Time,
    /// Only a guest that holds an authority is kept waiting by others.
    stalls: Stalls,
    outbox: Outbox,
    /// If it is a gateway, and has opened.
    door: Option<Door>,
}

struct Seat {
    node: NodeId,
    host: NodeId,
    plays: Option<ComponentId>,
    seed: Seed,
    plan: Arc<Plan>,
}

impl From<Malformed> for Ending {
    fn from(Malformed(what): Malformed) -> Self {
        Self::Failed(format!("the server sent {what}"))
    }
}

impl Guest {
    pub(super) fn new(pass: Pass, joining: Joining, now: Time) -> Self {
        let (node, line, seat, is_ready, peers, players, outbox) = Default::default();
        // The transport has its own time-out for connecting, and a better account of why it failed.
        let timeout = Limits::TRUSTING.timeout + Limits::TRUSTING.timeout;
        let clock = ClockEstimate::new(now);
        Self {
            node,
            pass,
            joining,
            line,
            seat,
            clock,
            is_ready,
            peers,
            players,
            timeout,
            heard: now,
            stalls: Stalls::default(),
            outbox,
            door: None,
        }
    }

    pub(super) fn seat(&self) -> Option<(NodeId, &Arc<Plan>)> {
        self.seat.as_ref().map(|seat| (seat.node, &seat.plan))
    }

    pub(super) fn plays(&self) -> Option<ComponentId> {
        self.seat.as_ref()?.plays
    }

    pub(super) fn shared_time(&self, now: Time) -> Time {
        self.clock.shared(now)
    }

    pub(super) fn next_tick(&self) -> Time {
        let timer = self.node.as_ref().and_then(Node::next_tick).map(|at| self.clock.local(at));
        let ping = self.seat.as_ref().map(|_| self.clock.next_ping());
        timer.into_iter().chain(ping).fold(self.heard + self.timeout, Time::min)
    }

    pub(super) fn peers(&self, now: Time) -> Vec<PeerFigures> {
        let (Some(line), Some(seat)) = (&self.line, &self.seat) else { return Vec::new() };
        vec![line.stats.figures(seat.host, now, self.clock.pause())]
    }

    pub(super) fn handle(&mut self, input: Input<'_>, cx: &mut Cx<'_, '_>) {
        let ours = self.line.as_ref().map(|line| line.connection);
        let outcome = match input {
            Input::Frame => self.drive(cx, Node::frame).map_err(Ending::from),
            _ if cx.mail.ending().is_some() => return,
            Input::Opened(connection) if ours.is_none() => {
                cx.mail.push(Output::Allow(connection, Limits::TRUSTING.message_bytes));
                return self.apply(Line::new(connection, cx.now), cx);
            }
            Input::Bound(connection, binding)
                if let Some(line) = self.line.as_mut().filter(|_| ours == Some(connection)) =>
            {
                line.binding = Some(binding);
                return;
            }
            Input::Message(connection, bytes) if ours == Some(connection) => self.receive(bytes, cx),
            Input::Closed(connection, why) if ours.is_none_or(|ours| ours == connection) => {
                Err(self.lost(quotable(why)))
            }
            Input::Opened(_) | Input::Bound(..) | Input::Message(..) | Input::Closed(..) => {
                return self
                    .door
                    .as_mut()
                    .zip(ours)
                    .into_iter()
                    .for_each(|(door, host)| door.hear_visitor(input, host, cx));
            }
            Input::Tick => self.tick(cx),
            Input::Saved(_) => return,
            Input::Leave => Err(Ending::Left),
        };
        if let Err(ending) = outcome {
            self.end(ending, cx);
        }
    }

    /// Returns whether this is a gateway.
    pub(super) fn open_door(&mut self, address: &str, cx: &mut Cx<'_, '_>) -> bool {
        let is_gateway =
            self.seat.as_ref().is_some_and(|seat| seat.plan.gateways() == Some(seat.node.workspace().index));
        if let Some(line) = self.line.as_mut().filter(|_| is_gateway) {
            self.door.get_or_insert_default();
            cx.mail.send(line, &Frame::Door(address));
        }
        is_gateway
    }

    fn apply(&mut self, mut line: Line, cx: &mut Cx<'_, '_>) {
        let Joining { workspace, node, plays, credentials, player_key, wire_seed, .. } = &self.joining;
        let (has_key, wire_seed) = (player_key.is_some(), *wire_seed);
        let (workspace, node, plays, mut content) = (workspace.as_deref(), node.as_deref(), plays.clone(), Vec::new());
        append(&Application { pass: self.pass, workspace, node, plays, credentials, has_key, wire_seed }, &mut content);
        cx.mail.send_with(&mut line, &Frame::Hello { protocol: PROTOCOL }, &content);
        (self.line, self.heard) = (Some(line), cx.now);
    }

    fn receive(&mut self, bytes: &[u8], cx: &mut Cx<'_, '_>) -> Result<(), Ending> {
        let Some(line) = &mut self.line else { return Ok(()) };
        let (frame, content) = Frame::open(bytes)?;
        self.heard = cx.now;
        cx.mail.report_progress(line, (&frame, bytes.len()), cx.now, self.timeout);
        if let (Frame::Visit { visitor, step }, Some(door)) = (&frame, &mut self.door) {
            door.hear_host(Connection(*visitor), step, content, cx);
            return Ok(());
        }
        line.stats.count_received(frame.delivery(), bytes.len(), cx.now, self.clock.pause());
        let Frame::Fragment { length } = frame else { return self.follow(frame, content, cx) };
        let whole = line.reassembly.add(content, length, Limits::TRUSTING.message_bytes);
        let Some(whole) = whole.map_err(|what| Ending::Failed(format!("the server sent {what}")))? else {
            return Ok(());
        };
        let (frame, content) = Frame::open(&whole)?;
        self.follow(frame, content, cx)
    }

    /// Acts on a whole frame from the host.
    fn follow(&mut self, frame: Frame<'_>, content: &[u8], cx: &mut Cx<'_, '_>) -> Result<(), Ending> {
        let Some(line) = &mut self.line else { return Ok(()) };
        match (frame, &self.seat, self.node.is_some()) {
            (Frame::Bye { is_orderly: true, why }, ..) => return Err(Ending::GameOver(quotable(why))),
            (Frame::Bye { why, .. }, None, _) => return Err(Ending::Refused(quotable(why))),
            (Frame::Bye { why, .. }, Some(_), _) => return Err(Ending::Dropped(quotable(why))),
            (Frame::Welcome { node, host, plays, seed, timeout, edition }, None, _) => {
                let plan = edition.read(&mut self.joining).map_err(|why| Ending::Refused(quotable(&why)))?;
                check_wire_seeds(plan.architecture().wire_seed(), self.joining.wire_seed)
                    .map_err(|problem| Ending::Refused(problem.to_string()))?;
                let plays = plays.map(|component| ComponentId { workspace: node.workspace().index.into(), component });
                if [node, host].iter().any(|node| plan.role(RoleId::of(*node)).is_none()) {
                    return Err(Malformed("a seat that its plan does not have").into());
                }
                (self.seat, self.timeout) = (Some(Seat { node, host, plays, seed, plan }), timeout);
                cx.mail.notify(Notice::Seated(node));
            }
            (Frame::Identify(nonce), None, _) if let Some(key) = &self.joining.player_key => {
                let occasion = Occasion { nonce, binding: line.binding, invite: self.pass.secret };
                let proof =
                    KeyProof::new(key, &occasion).ok_or(Ending::Refused("the player's key cannot sign".into()))?;
                let mut content = Vec::new();
                append(&proof, &mut content);
                cx.mail.send_with(line, &Frame::Proof, &content);
            }
            (Frame::Drained, Some(_), _) => return Err(Ending::Drained),
            (Frame::Challenge(sent), Some(_), _) => {
                line.progress = Progress::reported_at(cx.now);
                cx.mail.send(line, &Frame::Echo(sent));
            }
            (Frame::Progress, Some(_), _) => {}
            (Frame::Pong { asked, shared, report, pause }, Some(_), _) if asked <= cx.now => {
                line.stats.hear_report(report, cx.now);
                line.stats.hear_round_trip(cx.now - asked);
                self.clock.pace(pause.min(self.timeout));
                self.clock.hear(asked, shared, cx.now);
                if self.clock.is_set() && !std::mem::replace(&mut self.is_ready, true) {
                    cx.mail.send(line, &Frame::Ready);
                }
            }
            (Frame::Start { peers, players, first }, Some(seat), false) if self.is_ready => {
                self.clock.start();
                let node = Node::new(Arc::clone(&seat.plan), seat.node, seat.seed, self.clock.shared(cx.now))?;
                self.node.insert(node).receive_visit(Visit { workspace: seat.node.workspace(), key: None, first });
                cx.mail.notify(Notice::Started(seat.node));
                players.into_iter().try_for_each(|first_node| self.note_player(first_node, true, cx))?;
                peers.into_iter().try_for_each(|peer| self.note_peer(peer, true, cx))?;
            }
            (Frame::Evolve(edition), Some(_), _) => self.evolve(edition, cx)?,
            (Frame::Peer { node, is_here }, _, true) => self.note_peer(node, is_here, cx)?,
            (Frame::Player { first_node, is_here }, _, true) => self.note_player(first_node, is_here, cx)?,
            (Frame::Post { far_end, .. }, Some(seat), true) => {
                self.deliver(far_end.unwrap_or(seat.host), content, cx)?
            }
            // A datagram can overtake the word to start.
            (Frame::Post { is_reliable: false, .. }, Some(_), false) => {}
            _ => return Err(Malformed("a message out of turn").into()),
        }
        Ok(())
    }

    fn deliver(&mut self, from: NodeId, bytes: &[u8], cx: &mut Cx<'_, '_>) -> Result<(), Ending> {
        let outcome = self.drive(cx, |node, now, outbox, probe| node.receive(now, from, bytes, outbox, probe));
        let (Err(Fault::Malformed(Malformed(why))), Some(seat), Some(line)) = (&outcome, &self.seat, &mut self.line)
        else {
            return Ok(outcome?);
        };
        if from == seat.host || from == NodeId::REGISTRY || contacts(&seat.plan, seat.node).contains(&from) {
            return Err(Ending::Failed(format!("{} sent {why}", seat.plan.node_name(from))));
        }
        cx.mail.send(line, &Frame::Report { node: from, why: &format!("it sent {why}") });
        Ok(())
    }

    fn evolve(&mut self, edition: Edition<'_>, cx: &mut Cx<'_, '_>) -> Result<(), Ending> {
        let plan = edition.read(&mut self.joining).map_err(|why| Ending::Failed(quotable(&why)))?;
        let Some(seat) = &mut self.seat else { return Ok(()) };
        seat.plan.architecture().check_successor(plan.architecture()).map_err(|_| Fault::NotASuccessor)?;
        seat.plan = Arc::clone(&plan);
        self.drive(cx, |node, now, outbox, probe| node.evolve(now, plan, outbox, probe))?;
        cx.mail.notify(Notice::Evolved);
        Ok(())
    }

    fn note_peer(&mut self, peer: NodeId, is_here: bool, cx: &mut Cx<'_, '_>) -> Result<(), Ending> {
        self.check_news(peer, self.peers.len())?;
        let event = if is_here { PeerEvent::Joined(peer) } else { PeerEvent::Left(peer) };
        let _ = if is_here { self.peers.insert(peer) } else { self.peers.remove(&peer) };
        Ok(self.drive(cx, |node, now, outbox, probe| node.peer(now, event, outbox, probe))?)
    }

    fn note_player(&mut self, first_node: NodeId, is_here: bool, cx: &mut Cx<'_, '_>) -> Result<(), Ending> {
        self.check_news(first_node, self.players.len())?;
        match (is_here, first_node.workspace()) {
            (true, player) if self.players.insert(player) => cx.mail.notify(Notice::PlayerJoined(player)),
            (false, player) if self.players.remove(&player) => cx.mail.notify(Notice::PlayerLeft(player)),
            _ => {}
        }
        Ok(())
    }

    fn check_news(&self, node: NodeId, known: usize) -> Result<(), Malformed> {
        let is_in_plan = self.seat.as_ref().is_some_and(|seat| seat.plan.role(RoleId::of(node)).is_some());
        let is_possible = is_in_plan && known <= limits::INSTANCES as usize;
        if is_possible { Ok(()) } else { Err(Malformed("news of a node that cannot exist")) }
    }

    fn tick(&mut self, cx: &mut Cx<'_, '_>) -> Result<(), Ending> {
        if self.node.is_some() && cx.now >= self.clock.next_ping() + self.timeout {
            return Err(Ending::Dropped(format!("it stood still for more than {} s", self.timeout.ms() / 1e3)));
        }
        if cx.now >= self.heard + self.timeout {
            return Err(self.lost(format!("it did not answer within {} s", self.timeout.ms() / 1e3)));
        }
        if let (Some(line), Some(_)) = (&mut self.line, &self.seat)
            && cx.now >= self.clock.next_ping()
        {
            self.clock.ask(cx.now);
            line.stats.update_rates(cx.now);
            let (round_trip, report) = (line.stats.round_trip(), line.stats.report(cx.now));
            cx.mail.send(line, &Frame::Ping { sent: cx.now, round_trip, report });
            if let Some(node) = &self.node {
                let (now, ahead) = (self.clock.shared(cx.now), self.clock.next_ping() - cx.now);
                for peer in self.stalls.offenders(node, now, ahead, self.timeout) {
                    cx.mail.send(line, &Frame::Report { node: peer, why: &accusation(self.timeout) });
                }
            }
        }
        for _ in 0..MOST_TIMERS_AT_ONCE {
            if self.node.as_ref().and_then(Node::next_tick).is_none_or(|at| at > self.clock.shared(cx.now)) {
                break;
            }
            self.drive(cx, Node::tick)?;
        }
        Ok(())
    }

    fn lost(&self, why: String) -> Ending {
        if self.seat.is_some() { Ending::Lost(why) } else { Ending::Refused(why) }
    }

    /// Calls the node, if it has started, and posts what it sends.
    fn drive(
        &mut self,
        cx: &mut Cx<'_, '_>,
        call: impl FnOnce(&mut Node, Time, &mut Outbox, Option<&mut (dyn Probe + '_)>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let Some((node, seat)) = self.node.as_mut().zip(self.seat.as_ref()) else { return Ok(()) };
        let outcome = call(node, self.clock.shared(cx.now), &mut self.outbox, cx.probe.as_deref_mut());
        // What is sent aside has no way of its own here, and through the host it would gain nothing.
        let packets = self.outbox.packets().filter(|packet| node.has_peer(packet.to));
        for (packet, far_end) in packets.map(|it| (it, Some(it.to).filter(|to| *to != seat.host))) {
            let frame = Frame::post(packet.delivery, far_end);
            self.line.iter_mut().for_each(|line| cx.mail.send_with(line, &frame, packet.bytes));
        }
        self.outbox.clear();
        outcome
    }

    fn end(&mut self, ending: Ending, cx: &mut Cx<'_, '_>) {
        if let Some(line) = self.line.take() {
            let why = match &ending {
                Ending::Refused(why) | Ending::Failed(why) => format!("it says: {why}"),
                Ending::Fault(fault) => format!("it says: {fault}"),
                _ => "it has left".into(),
            };
            cx.mail.say_bye(line, ending.is_orderly(), &why);
        }
        self.door.iter_mut().for_each(|door| door.close(ending.is_orderly(), cx));
        cx.mail.end(ending);
        // Its actors learn of it through their calls. Those that stop at that have nobody left to tell.
        for peer in std::mem::take(&mut self.peers) {
            let _ = self.drive(cx, |node, now, outbox, probe| node.peer(now, PeerEvent::Left(peer), outbox, probe));
        }
    }
}
