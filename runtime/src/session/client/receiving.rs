//! What a client does with each frame that the host sends.

use std::sync::Arc;

use plugsync_cccm::wire::{Malformed, append};
use plugsync_cccm::{Delivery, PeerEvent};
use plugsync_persistence::Saved;
use plugsync_refinery::{Plan, RoleId};
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::{NodeId, Time, limits};

use super::gateway::Gateway;
use super::{Assignment, ClientError, ClientSession};
use crate::session::events::{Connection, Ending, Notice, Output};
use crate::session::feedback::decode_rate;
use crate::session::frame::{Frame, GATEWAY_TUNNEL, PacketReader, TunnelEvent, check_wire_seeds, sanitize};
use crate::session::host::max_ping_pause;
use crate::session::options::Limits;
use crate::session::output_queue::InputContext;
use crate::session::peer_connection::{Pings, Tunnel};
use crate::session::plan_transfer::EncodedPlan;
use crate::session::player_key::{KeyProof, ProofContext};
use crate::{Fault, Visit};

impl ClientSession {
    pub(super) fn receive(&mut self, bytes: &[u8], cx: &mut InputContext<'_, '_>) -> Result<(), ClientError> {
        let Some(server) = &mut self.server else { return Ok(()) };
        let mut packet = PacketReader::new(bytes)?;
        let (delivery, carrier) = (packet.delivery(), server.connection);
        if self.gateway.is_none() && packet.is_tunnelled() {
            let Some((Frame::Tunnel { id, event: TunnelEvent::Message { .. } }, inner)) = packet.next_frame()? else {
                return Err(Malformed("a message out of turn").into());
            };
            if id == GATEWAY_TUNNEL {
                let Some((Frame::Pong { asked, shared, .. }, _)) = PacketReader::new(inner)?.next_frame()? else {
                    return Err(Malformed("a message out of turn").into());
                };
                self.last_received = cx.now;
                self.clock.on_pong(asked.min(cx.now), shared, cx.now);
                return Ok(());
            }
            self.with_links(cx, |links, cx| links.receive_in_tunnel(Tunnel { carrier, id }, inner, cx));
            return Ok(self.deliver_from_links(cx)?);
        }
        self.last_received = cx.now;
        server.on_packet(&packet, bytes.len(), cx.now, self.clock.pause(), self.timeout);
        // After an outage the host may be about to drop this client, and must learn at once that it reads again.
        let is_overdue = delivery == Delivery::Reliable
            && (cx.now - std::mem::replace(&mut self.last_read, cx.now)).nanos() > self.timeout.nanos() / 2;
        while let Some((frame, payload)) = packet.next_frame()? {
            match frame {
                Frame::Fragment { length } => self.receive_fragment(payload, length, cx)?,
                frame => self.handle_frame(frame, delivery, payload, cx)?,
            }
        }
        if let Some(server) = self.server.as_mut().filter(|server| is_overdue || server.incoming.is_urgent(cx.now)) {
            cx.out.send_feedback(server);
        }
        Ok(self.deliver_from_links(cx)?)
    }

    fn receive_fragment(
        &mut self,
        part: &[u8],
        length: usize,
        cx: &mut InputContext<'_, '_>,
    ) -> Result<(), ClientError> {
        let Some(server) = &mut self.server else { return Ok(()) };
        let whole = server.reassembly.add(part, length, Limits::TRUSTING.message_bytes);
        if let Some(whole) = whole.map_err(|what| Ending::Failed(format!("the server sent {what}")))?
            && let Some((frame, payload)) = PacketReader::new(&whole)?.next_frame()?
        {
            self.handle_frame(frame, Delivery::Reliable, payload, cx)?;
        }
        Ok(())
    }

    fn handle_frame(
        &mut self,
        frame: Frame<'_>,
        delivery: Delivery,
        payload: &[u8],
        cx: &mut InputContext<'_, '_>,
    ) -> Result<(), ClientError> {
        let Some(server) = &mut self.server else { return Ok(()) };
        self.links.versions.has_part_of_next |= frame.is_news();
        match (frame, &self.assignment, self.local.is_started()) {
            (Frame::Data { far_end }, Some(assignment), true) => {
                server.on_message(cx.now);
                self.deliver(far_end.unwrap_or(assignment.host), payload, cx)?
            }
            // A datagram can overtake the `Start` frame.
            (Frame::Data { .. } | Frame::RelayRate { .. } | Frame::Message { .. }, Some(_), false)
                if delivery == Delivery::Datagram => {}
            (Frame::Tunnel { id, event }, ..) if let Some(gateway) = &mut self.gateway => {
                gateway.handle_host_event(Connection(id), &event, payload, cx);
            }
            (Frame::Bye { is_orderly: true, why }, ..) => return Err(Ending::GameOver(sanitize(why)).into()),
            (Frame::Bye { why, .. }, None, _) => return Err(Ending::Refused(sanitize(why)).into()),
            (Frame::Bye { why, .. }, Some(_), _) => return Err(Ending::Dropped(sanitize(why)).into()),
            (Frame::Welcome { node, host, plays, seed, timeout, plan }, None, _) => {
                let plan = plan.decode(&mut self.joining).map_err(|why| Ending::Refused(sanitize(&why)))?;
                check_wire_seeds(plan.architecture().wire_seed(), self.joining.wire_seed)
                    .map_err(|problem| Ending::Refused(problem.to_string()))?;
                let plays = plays.map(|component| ComponentId { workspace: node.workspace().index.into(), component });
                if [node, host].iter().any(|node| plan.role(RoleId::of(*node)).is_none()) {
                    return Err(Malformed("a node that its plan does not have").into());
                }
                self.links.versions.swaps = swaps_of(&plan);
                self.gateway =
                    (plan.gateways() == Some(node.workspace().index)).then(|| Gateway::new(server.connection));
                self.assignment = Some(Assignment { node, host, plays, seed, plan });
                self.timeout = timeout;
                cx.out.notify(Notice::Seated(node));
                self.send_ready_once_synchronized(cx);
            }
            (Frame::Identify(nonce), None, _) if let Some(key) = &self.joining.player_key => {
                let context = ProofContext { nonce, binding: server.binding, invite: self.pass.secret };
                let proof =
                    KeyProof::new(key, &context).ok_or(Ending::Refused("the player's key cannot sign".into()))?;
                let mut payload = Vec::new();
                append(&proof, &mut payload);
                cx.out.send_with(server, &Frame::Proof, &payload);
            }
            (Frame::Message { from: Some(from), to }, _, true) => {
                cx.out.notify(Notice::Message { from, to, bytes: payload.into() });
            }
            (Frame::Awaited(players), _, true) => self.awaited = players,
            (Frame::Drained, Some(_), _) => return Err(Ending::Drained.into()),
            (Frame::Challenge, Some(_), _) => {}
            (Frame::OwnershipLimit(limit), Some(_), _) => self.ownership_limit = Some(limit),
            (Frame::Dial { node, number, address }, Some(_), _) if self.is_listening || self.gateway.is_some() => {
                if let Some(gateway) = &mut self.gateway {
                    gateway.add_server(number, node);
                }
                cx.out.push(Output::Dial(node, address.into()));
            }
            (Frame::Link { node, tunnel }, Some(_), _) => {
                self.check_node_can_exist(node, self.links.route_count())?;
                self.with_links(cx, |links, cx| links.add_route(node, tunnel, cx));
            }
            (Frame::Version(version), Some(_), _) => {
                (self.links.versions.host, self.links.versions.has_part_of_next) = (version, false);
            }
            (Frame::Feedback(feedback), assignment, _) => {
                if server.outgoing.on_feedback(feedback, cx.now)
                    && let Some(assignment) = assignment
                {
                    self.local.budgets().set_capacity(assignment.host, server.capacity(), self.clock.shared(cx.now));
                }
            }
            (Frame::RelayRate { to, rate }, _, true) => {
                if self.peers.contains(&to) {
                    self.local.budgets().set_relay_rate(to, decode_rate(rate), self.clock.shared(cx.now));
                }
            }
            (Frame::Pong { asked, shared, report, pause_ms }, Some(_), _) => {
                // The host's clock measures how long it has held the answer, and may run faster than this one.
                let (asked, pause) = (asked.min(cx.now), Time::from_ms(pause_ms.into()));
                server.on_report(report, cx.now);
                server.stats.on_round_trip(cx.now - asked);
                self.host_pings.on_pong(asked, pause);
                let longest = max_ping_pause(self.timeout);
                server.pings = if pause > longest { Pings::UntilIdle } else { Pings::Always };
                self.clock.set_pause(pause.min(longest));
                self.clock.on_pong(asked, shared, cx.now);
                self.send_ready_once_synchronized(cx);
            }
            (Frame::Start { peers, players, first, visits }, Some(assignment), false) if self.has_sent_ready => {
                self.clock.start();
                let Assignment { node: id, seed, plan, plays, .. } = assignment;
                let saved = self.joining.is_in_testbed.then(Saved::default);
                let now = self.clock.shared(cx.now);
                let node = self.local.start((plan, *id, *seed), *plays, saved.as_ref(), now, cx)?;
                for visit in visits.into_iter().chain([Visit { workspace: id.workspace(), key: None, first }]) {
                    node.receive_visit(visit);
                }
                for first_node in players {
                    self.update_player(first_node, true, cx)?;
                }
                for peer in peers {
                    self.update_peer(peer, true, cx)?;
                }
                self.audit_cluster_stores(cx);
            }
            (Frame::Logged, ..) if let Some(node) = &mut self.local.node => node.report_operations(NodeId::REGISTRY),
            (Frame::Evolve(plan), Some(_), _) => self.evolve(plan, cx)?,
            (Frame::Peer { node, is_here }, _, true) => self.update_peer(node, is_here, cx)?,
            (Frame::Visitor { node: peer, visit }, _, true) if let Some(node) = &mut self.local.node => {
                node.receive_visit(visit);
                self.update_peer(peer, true, cx)?;
            }
            (Frame::Player { first_node, is_here }, _, true) => self.update_player(first_node, is_here, cx)?,
            _ => return Err(Malformed("a message out of turn").into()),
        }
        Ok(())
    }

    fn evolve(&mut self, plan: EncodedPlan<'_>, cx: &mut InputContext<'_, '_>) -> Result<(), Ending> {
        let plan = plan.decode(&mut self.joining).map_err(|why| Ending::Failed(sanitize(&why)))?;
        let Some(assignment) = &mut self.assignment else { return Ok(()) };
        assignment.plan.architecture().check_successor(plan.architecture()).map_err(|_| Fault::NotASuccessor)?;
        assignment.plan = Arc::clone(&plan);
        self.links.versions.swaps = swaps_of(&plan);
        self.call_node(cx, |node, now, outbox, probe| node.evolve(now, plan, outbox, probe))?;
        cx.out.notify(Notice::Evolved);
        Ok(())
    }

    fn update_peer(&mut self, peer: NodeId, is_here: bool, cx: &mut InputContext<'_, '_>) -> Result<(), ClientError> {
        self.check_node_can_exist(peer, self.peers.len())?;
        let event = if is_here {
            self.peers.insert(peer);
            PeerEvent::Joined(peer)
        } else {
            self.peers.remove(&peer);
            PeerEvent::Left(peer)
        };
        self.call_node(cx, |node, now, outbox, probe| node.peer(now, event, outbox, probe))?;
        if !is_here {
            self.with_links(cx, |links, cx| links.remove_route(peer, cx));
            self.local.budgets().forget(peer);
        }
        Ok(())
    }

    fn update_player(
        &mut self,
        first_node: NodeId,
        is_here: bool,
        cx: &mut InputContext<'_, '_>,
    ) -> Result<(), Malformed> {
        self.check_node_can_exist(first_node, self.players.len())?;
        match (is_here, first_node.workspace()) {
            (true, player) if self.players.insert(player) => cx.out.notify(Notice::PlayerJoined(player)),
            (false, player) if self.players.remove(&player) => cx.out.notify(Notice::PlayerLeft(player)),
            _ => {}
        }
        Ok(())
    }

    /// Bounds the memory that a host can make this client spend on `known` nodes.
    fn check_node_can_exist(&self, node: NodeId, known: usize) -> Result<(), Malformed> {
        let is_in_plan = self.seat().is_some_and(|(_, plan)| plan.role(RoleId::of(node)).is_some());
        let is_possible = is_in_plan && known <= limits::INSTANCES as usize;
        if is_possible { Ok(()) } else { Err(Malformed("news of a node that cannot exist")) }
    }
}

fn swaps_of(plan: &Plan) -> u64 {
    plan.epochs().iter().copied().map(u64::from).sum()
}
