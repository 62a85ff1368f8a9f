//! The host's side: it hears its guests, relays between them, and watches over them.

mod admission;
mod audit;
mod heartbeat;
mod members;
mod servers;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use plugsync_cccm::wire::Malformed;
use plugsync_persistence::{Auditor, Saved};
use plugsync_refinery::{Plan, RoleId};
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{NodeId, Problem, Time, WorkspaceId};

use super::allowance::Allowance;
use super::edition::Proof;
use super::fragments::Progress;
use super::frame::{Frame, quotable};
use super::line::Line;
use super::mail::{Cx, MOST_TIMERS_AT_ONCE};
use super::player_key::Nonce;
use super::seating::{Seat, Seating};
use super::stalls::{Stalls, accusation};
use super::{ChannelBinding, Connection, Ending, Hosting, Input, Notice, Output, PeerFigures, Secrets};
use crate::clock::USUAL_PAUSE;
use crate::{Fault, Node, Outbox, Probe, Registry};
use heartbeat::Heartbeat;

/// How often the guests are looked over.
const BEAT: Time = Time::from_ms(100.0);
/// How long after an answer the next challenge goes out, unless the time-out is short.
const CHALLENGE_PAUSE: Time = Time::from_secs(1.0);
const PAUSE_FOR_EACH_GUEST: Time = Time::from_ms(2.0);

pub(super) struct Host {
    pub(super) node: Option<Node>,
    pub(super) plays: Option<ComponentId>,
    pub(super) registry: Registry,
    hosting: Hosting,
    plan: Arc<Plan>,
    /// How many plans there were before this one.
    edition: usize,
    proofs: BTreeMap<(RoleId, Option<ComponentId>), Proof>,
    seating: Seating,
    members: BTreeMap<Connection, Member>,
    /// The players behind gateways, by the gateway's connection and their number there.
    visitors: BTreeMap<(Connection, u64), Connection>,
    visitors_so_far: u64,
    /// The players whose nodes have started.
    playing: BTreeSet<WorkspaceId>,
    /// The local time at which the shared clock read zero.
    origin: Time,
    next_beat: Time,
    stalls: Stalls,
    auditors: BTreeMap<ComponentId, Auditor>,
    outbox: Outbox,
}

struct Member {
    line: Line,
    allowance: Allowance,
    stage: Stage,
    /// While it is asked to prove its key: the nonce for that, and its application.
    unproven: Option<(Nonce, Vec<u8>)>,
    seat: Option<Seat>,
    /// The nodes that its node exchanges messages with, and whether its node depends on each.
    peers: BTreeMap<NodeId, bool>,
    heartbeat: Heartbeat,
}

impl Member {
    fn check_holdings(&self, host: Option<&Node>) -> Result<(), String> {
        let Some((node, _)) = self.seat.filter(|_| self.allowance.limits.entities < usize::MAX) else { return Ok(()) };
        let mut stores = host.into_iter().flat_map(Node::stores);
        stores.try_for_each(|(_, store)| self.allowance.check_holdings(store, node.workspace()))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Knocking,
    Proving,
    Seated,
    Ready,
    Started,
}

/// Why a guest goes, and whether that is its own wish.
struct Parting {
    why: String,
    is_orderly: bool,
}

impl From<String> for Parting {
    fn from(why: String) -> Self {
        Self { why, is_orderly: false }
    }
}

impl From<Malformed> for Parting {
    fn from(Malformed(what): Malformed) -> Self {
        format!("it sent {what}").into()
    }
}

impl Host {
    pub(super) fn new(plan: Arc<Plan>, secrets: Secrets, hosting: Hosting, now: Time) -> Result<Self, Problem> {
        Problem::unless_within("timeout_s", hosting.limits.timeout.ms() / 1e3, 1.0..=120.0)?;
        let (seating, plays) = Seating::new(&plan, secrets, &hosting)?;
        if let Some(problem) = hosting.saved.as_ref().and_then(|_| hosting.obstacle_to_saving(&plan)) {
            return Err(problem);
        }
        let origin = now - hosting.saved.as_ref().map_or(Time::ZERO, Saved::resumes_at);
        let (node, proofs, members, playing, outbox) = Default::default();
        Ok(Self {
            node,
            plays,
            registry: Registry::new(Arc::clone(&plan)),
            hosting,
            plan,
            edition: 0,
            proofs,
            seating,
            members,
            visitors: BTreeMap::new(),
            visitors_so_far: 0,
            playing,
            origin,
            next_beat: now,
            stalls: Stalls::default(),
            auditors: BTreeMap::new(),
            outbox,
        })
    }

    pub(super) fn seat(&self) -> (NodeId, &Arc<Plan>) {
        (self.seating.host, &self.plan)
    }

    pub(super) fn shared_time(&self, now: Time) -> Time {
        now - self.origin
    }

    pub(super) fn next_tick(&self) -> Time {
        self.node.as_ref().and_then(Node::next_tick).map_or(self.next_beat, |at| self.next_beat.min(at + self.origin))
    }

    pub(super) fn peers(&self, now: Time) -> Vec<PeerFigures> {
        let pause = self.pause(USUAL_PAUSE);
        self.members.values().filter_map(|member| Some(member.line.stats.figures(member.seat?.0, now, pause))).collect()
    }

    pub(super) fn handle(&mut self, input: Input<'_>, cx: &mut Cx<'_, '_>) {
        match input {
            Input::Frame => self.drive_or_end(cx, Node::frame),
            Input::Opened(connection) => self.open(Line::new(connection, cx.now), cx),
            _ if cx.mail.ending().is_some() => {}
            Input::Bound(connection, binding) => self.bind(connection, binding),
            Input::Message(connection, bytes) => self.hear(connection, bytes, cx),
            Input::Closed(connection, why) => self.part_with(connection, quotable(why).into(), cx),
            Input::Tick => self.tick(cx),
            Input::Saved(Ok(())) => self.drive_or_end(cx, Node::saved),
            Input::Saved(Err(why)) => self.end(Ending::Failed(why.into()), cx),
            Input::Leave => self.end(Ending::Left, cx),
        }
        self.publish(cx);
    }

    fn bind(&mut self, connection: Connection, binding: ChannelBinding) {
        if let Some(member) = self.members.get_mut(&connection) {
            member.line.binding = Some(binding);
        }
    }

    fn hear(&mut self, connection: Connection, bytes: &[u8], cx: &mut Cx<'_, '_>) {
        if let Err(parting) = self.receive(connection, bytes, cx) {
            self.part_with(connection, parting, cx);
        }
    }

    pub(super) fn evolve(&mut self, next: &Plan, cx: &mut Cx<'_, '_>) -> Result<(), Problem> {
        let plan = Arc::new(self.plan.followed_by(next.architecture().clone())?);
        (self.plan, self.edition) = (Arc::clone(&plan), self.edition + 1);
        self.proofs.clear();
        // The guests get the plan first, since the node's swaps refer to it.
        for member in self.members.values_mut() {
            let Some((node, plays)) = member.seat else { continue };
            let proof = self.proofs.entry((RoleId::of(node), plays)).or_insert_with(|| Proof::new(&plan, node, plays));
            cx.mail.send(&mut member.line, &Frame::Evolve(proof.edition(self.edition, &plan)));
        }
        self.drive_or_end(cx, |node, now, outbox, probe| node.evolve(now, plan, outbox, probe));
        cx.mail.notify(Notice::Evolved);
        Ok(())
    }

    fn receive(&mut self, connection: Connection, bytes: &[u8], cx: &mut Cx<'_, '_>) -> Result<(), Parting> {
        let (shared_now, timeout) = (self.shared_time(cx.now), self.hosting.limits.timeout);
        let ping_pause = self.pause(USUAL_PAUSE);
        let Some(member) = self.members.get_mut(&connection) else { return Ok(()) };
        member.allowance.spend(bytes.len(), cx.now)?;
        let (frame, content) = Frame::open(bytes)?;
        if !matches!(frame, Frame::Visit { .. }) {
            member.line.stats.count_received(frame.delivery(), bytes.len(), cx.now, ping_pause);
        }
        if member.stage == Stage::Started {
            let start = if let Frame::Fragment { .. } = frame { member.line.reassembly.so_far() } else { bytes };
            if let Some(sent) = Frame::time_of_post(start) {
                member.heartbeat.hear_delay(shared_now - sent, cx.now);
            }
            cx.mail.report_progress(&mut member.line, (&frame, bytes.len()), cx.now, timeout);
        }
        let Frame::Fragment { length } = frame else { return self.follow(connection, frame, content, cx) };
        let whole = member.line.reassembly.add(content, length, member.allowance.limits.message_bytes);
        let Some(whole) = whole.map_err(|what| format!("it sent {what}"))? else { return Ok(()) };
        let (frame, content) = Frame::open(&whole)?;
        self.follow(connection, frame, content, cx)
    }

    /// Acts on a whole frame from a guest.
    fn follow(
        &mut self,
        connection: Connection,
        frame: Frame<'_>,
        content: &[u8],
        cx: &mut Cx<'_, '_>,
    ) -> Result<(), Parting> {
        let pause = self.pause(USUAL_PAUSE);
        let Some(member) = self.members.get_mut(&connection) else { return Ok(()) };
        let is_gateway = member.seat.is_some_and(|(node, _)| self.plan.gateways() == Some(node.workspace().index));
        match (frame, member.stage, member.seat) {
            (Frame::Visit { visitor, step }, ..) if is_gateway => {
                self.hear_gateway((connection, visitor), &step, content, cx)
            }
            (Frame::Door(address), _, Some((node, _))) if is_gateway => {
                cx.mail.notify(Notice::Gateway { node, address: quotable(address) });
            }
            (Frame::Post { far_end: Some(NodeId::REGISTRY), .. }, Stage::Started, Some((from, _))) => {
                self.registry.hear(from, content)?;
            }
            (Frame::Bye { is_orderly, why }, ..) => return Err(Parting { why: quotable(why), is_orderly }),
            (Frame::Hello { protocol }, Stage::Knocking, _) => self.hear_hello(connection, protocol, content, cx)?,
            (Frame::Proof, Stage::Proving, _) => self.hear_proof(connection, content, cx)?,
            (Frame::Ping { sent, round_trip, report }, _, Some(_)) => {
                member.line.stats.hear_report(report, cx.now);
                member.line.stats.adopt_round_trip(round_trip);
                let (shared, report) = (cx.now - self.origin, member.line.stats.report(cx.now));
                cx.mail.send(&mut member.line, &Frame::Pong { asked: sent, shared, report, pause });
            }
            (Frame::Echo(sent), ..) if member.heartbeat.awaits(sent) => member.heartbeat = Heartbeat::new(cx.now),
            (Frame::Progress, _, Some(_)) => member.heartbeat.hear_progress(cx.now),
            (Frame::Ready, Stage::Seated, Some((node, _))) => {
                member.stage = Stage::Ready;
                self.start_if_ready(node.workspace(), cx);
            }
            (Frame::Post { far_end: None, .. }, Stage::Started, Some((from, _))) => {
                if !member.peers.contains_key(&self.seating.host) {
                    return Err(Malformed("a message to a node that the plan does not give it").into());
                }
                let population = self.population();
                match self.drive(cx, |node, now, outbox, probe| node.receive(now, from, content, outbox, probe)) {
                    Err(Fault::Malformed(malformed)) => return Err(malformed.into()),
                    outcome => self.end_on(outcome, cx),
                }
                // Holdings are checked at each beat too, but by then a burst of spawns could have filled a store.
                if let Some(member) = self.members.get(&connection).filter(|_| self.population() > population) {
                    member.check_holdings(self.node.as_ref())?;
                }
            }
            (Frame::Post { is_reliable, far_end: Some(to) }, Stage::Started, Some((from, _))) => {
                let is_peer = member.peers.contains_key(&to);
                // A node that has just left is no longer a peer, and the sender may not have heard yet.
                match self.member_at(to) {
                    Some(_) if !is_peer => {
                        return Err(Malformed("a message to a node that the plan does not give it").into());
                    }
                    Some(far) => {
                        cx.mail.send_with(&mut far.line, &Frame::Post { is_reliable, far_end: Some(from) }, content)
                    }
                    None => {}
                }
            }
            (Frame::Report { node, why }, Stage::Started, Some((from, _))) => {
                if let Some(accused) = self.member_at(node).filter(|accused| accused.peers.get(&from) == Some(&true)) {
                    let connection = accused.line.connection;
                    self.part_with(connection, quotable(why).into(), cx);
                }
            }
            _ => return Err(Malformed("a message out of turn").into()),
        }
        Ok(())
    }

    fn tick(&mut self, cx: &mut Cx<'_, '_>) {
        if cx.now >= self.next_beat {
            self.next_beat = self.next_beat.next_tick_after(cx.now, BEAT);
            self.look_over_guests(cx);
            self.audit(cx);
            let waiting = self.members.values().filter(|member| member.stage == Stage::Ready);
            let waiting = Vec::from_iter(waiting.filter_map(|member| member.seat).filter(|_| self.node.is_some()));
            for (node, _) in waiting.into_iter().chain([(self.seating.host, None)]) {
                self.start_if_ready(node.workspace(), cx);
            }
        }
        for _ in 0..MOST_TIMERS_AT_ONCE {
            if cx.mail.ending().is_some() || self.next_tick() > cx.now {
                break;
            }
            self.drive_or_end(cx, Node::tick);
        }
    }

    /// The pause between pings or challenges. It shrinks with a short time-out, and grows with a crowd, whose heartbeats
    /// would otherwise cost more than its game.
    fn pause(&self, usual: Time) -> Time {
        let timeout = self.hosting.limits.timeout.nanos();
        let for_the_crowd = (PAUSE_FOR_EACH_GUEST.nanos() * self.members.len() as i64).min(timeout / 3);
        Time::from_nanos(usual.nanos().min(timeout / 10).max(for_the_crowd))
    }

    fn look_over_guests(&mut self, cx: &mut Cx<'_, '_>) {
        let timeout = self.hosting.limits.timeout;
        let pause = self.pause(CHALLENGE_PAUSE);
        let mut offenders = Vec::new();
        for (connection, member) in &mut self.members {
            member.line.stats.update_rates(cx.now);
            // Looking a beat ahead keeps the wait for a dead guest within the time-out.
            if member.heartbeat.silence(cx.now) + BEAT > timeout {
                offenders.push((*connection, format!("it did not answer within {} s", timeout.ms() / 1e3)));
            } else if let Err(why) = member.check_holdings(self.node.as_ref()) {
                offenders.push((*connection, why));
            } else if member.seat.is_some() && member.heartbeat.challenge_after(pause, cx.now) {
                member.line.progress = Progress::reported_at(cx.now);
                cx.mail.send(&mut member.line, &Frame::Challenge(cx.now));
            }
        }
        if let Some(node) = &self.node {
            let stalling = self.stalls.offenders(node, cx.now - self.origin, BEAT, timeout);
            let connections = stalling.into_iter().filter_map(|peer| self.seating.connection(peer));
            offenders.extend(connections.map(|connection| (connection, accusation(timeout))));
        }
        offenders.into_iter().for_each(|(connection, why)| self.part_with(connection, why.into(), cx));
    }

    fn population(&self) -> usize {
        self.node.iter().flat_map(Node::stores).map(|(_, store)| store.view().len()).sum()
    }

    fn member_at(&mut self, node: NodeId) -> Option<&mut Member> {
        self.members.get_mut(&self.seating.connection(node)?)
    }

    /// Calls the node, if it has started, and posts what it sends.
    fn drive(
        &mut self,
        cx: &mut Cx<'_, '_>,
        call: impl FnOnce(&mut Node, Time, &mut Outbox, Option<&mut (dyn Probe + '_)>) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let Some(node) = &mut self.node else { return Ok(()) };
        let mut outcome = call(node, cx.now - self.origin, &mut self.outbox, cx.probe.as_deref_mut());
        for packet in self.outbox.packets() {
            if packet.to == NodeId::REGISTRY {
                outcome = outcome.and(self.registry.hear(node.id(), packet.bytes).map_err(Fault::from));
            } else if let Some(member) = self.seating.connection(packet.to).and_then(|to| self.members.get_mut(&to)) {
                cx.mail.send_with(&mut member.line, &Frame::post(packet.delivery, None), packet.bytes);
            }
        }
        if !self.outbox.records.is_empty() {
            cx.mail.push(Output::Save(self.outbox.take_records()));
        }
        self.outbox.clear();
        outcome
    }

    fn drive_or_end(
        &mut self,
        cx: &mut Cx<'_, '_>,
        call: impl FnOnce(&mut Node, Time, &mut Outbox, Option<&mut (dyn Probe + '_)>) -> Result<(), Fault>,
    ) {
        let outcome = self.drive(cx, call);
        self.end_on(outcome, cx);
    }

    fn end_on(&mut self, outcome: Result<(), Fault>, cx: &mut Cx<'_, '_>) {
        if let (Err(fault), None) = (outcome, cx.mail.ending()) {
            self.end(fault.into(), cx);
        }
    }
}
