//! How guests come and go.

use std::collections::BTreeMap;
use std::sync::Arc;

use plugsync_cccm::PeerEvent;
use plugsync_workspace_model::{NodeId, WorkspaceId};

use super::{Heartbeat, Host, Member, Parting, Stage};
use crate::session::allowance::Allowance;
use crate::session::frame::{Frame, HELLO_BYTES};
use crate::session::line::Line;
use crate::session::mail::Cx;
use crate::session::seating::Seat;
use crate::session::{Connection, Ending, Limits, Notice};
use crate::{Fault, Node, Registry};

/// Connections at once, seated or not.
const MOST_MEMBERS: usize = 16_384;

impl Host {
    pub(super) fn open(&mut self, line: Line, cx: &mut Cx<'_, '_>) {
        let connection = line.connection;
        if cx.mail.ending().is_some() || self.members.len() >= MOST_MEMBERS {
            return cx.mail.say_bye(line, false, "the server takes no more connections");
        }
        let allowance = Allowance::new(Limits { message_bytes: HELLO_BYTES, ..self.hosting.limits }, cx.now);
        cx.mail.allow(&line, allowance.limits);
        self.visitors.extend(line.gateway.map(|visit| (visit, connection)));
        let (stage, seat, peers) = (Stage::Knocking, None, BTreeMap::new());
        let member = Member { line, allowance, stage, unproven: None, seat, peers, heartbeat: Heartbeat::new(cx.now) };
        self.members.entry(connection).or_insert(member);
    }

    /// Starts a workspace instance whose nodes are all ready and, before the first of them, the game.
    pub(super) fn start_if_ready(&mut self, workspace: WorkspaceId, cx: &mut Cx<'_, '_>) {
        let is_ready = |workspace: &WorkspaceId| {
            let member = |node| self.members.get(&self.seating.connection(node)?);
            let is_ready = |node| member(node).is_some_and(|member: &Member| member.stage == Stage::Ready);
            self.plan
                .nodes_of(*workspace)
                .all(|node| is_ready(node) || (node == self.seating.host && self.node.is_none()))
        };
        if cx.mail.ending().is_some() {
            return;
        }
        if let Some(node) = &self.node {
            if is_ready(&workspace) && !node.has_account_of(workspace) {
                self.start(&[workspace], cx);
            }
            return;
        }
        let servers = Vec::from_iter(self.seating.servers());
        let players = Vec::from_iter(self.seating.players().filter(is_ready));
        if servers.iter().all(is_ready) && players.len() >= self.hosting.least_players {
            match self.new_node(cx) {
                Ok(node) => self.node = Some(node),
                Err(fault) => return self.end_on(Err(fault), cx),
            }
            cx.mail.notify(Notice::Started(self.seating.host));
            self.start(&[servers, players].concat(), cx);
        }
    }

    fn new_node(&mut self, cx: &mut Cx<'_, '_>) -> Result<Node, Fault> {
        let (plan, now, saved) = (Arc::clone(&self.plan), self.shared_time(cx.now), self.hosting.saved.take());
        let mut node =
            Node::start(plan, self.seating.host, self.hosting.seed, now, saved.as_ref(), cx.probe.as_deref_mut())?;
        // The played actor's declared behaviour must not get a step in before the game takes its place.
        self.plays.into_iter().try_for_each(|actor| node.take_over(now, actor, |_| async { Ok(()) }))?;
        Ok(node)
    }

    /// Tells each node of its peers before any of them can send, which the order of a connection then keeps.
    fn start(&mut self, workspaces: &[WorkspaceId], cx: &mut Cx<'_, '_>) {
        let plan = Arc::clone(&self.plan);
        for player in Vec::from_iter(workspaces.iter().filter(|it| !self.seating.is_server(&plan, **it))) {
            self.playing.insert(*player);
            self.announce(*player, true, cx);
        }
        let (now, mut firsts) = (self.shared_time(cx.now), BTreeMap::new());
        if let Some((regulars, node)) = self.seating.regulars.as_ref().zip(self.node.as_mut()) {
            for workspace in workspaces {
                let visit = regulars.visit(*workspace, self.seating.is_server(&plan, *workspace), now);
                node.receive_visit(visit);
                firsts.insert(*workspace, visit.first);
            }
        }
        let nodes = Vec::from_iter(workspaces.iter().flat_map(|workspace| plan.nodes_of(*workspace)));
        let mut met_by_host = Vec::new();
        for (node, contact) in Vec::from_iter(nodes.iter().flat_map(|node| self.registry.enter(*node))) {
            for (near, far, depends) in [(node, contact, true), (contact, node, false)] {
                let Some(member) = self.member_at(near) else {
                    met_by_host.push(far);
                    continue;
                };
                *member.peers.entry(far).or_default() |= depends;
                if member.stage == Stage::Started {
                    cx.mail.send(&mut member.line, &Frame::Peer { node: far, is_here: true });
                }
            }
        }
        for node in nodes {
            let told = Some(&self.playing).filter(|_| self.announces_players());
            let players = told.into_iter().flatten().map(|player| NodeId::new(*player, 0)).collect();
            let Some(member) = self.member_at(node) else { continue };
            member.stage = Stage::Started;
            let (peers, first) = (member.peers.keys().copied().collect(), firsts.get(&node.workspace()).copied());
            cx.mail.send(&mut member.line, &Frame::Start { peers, players, first: first.unwrap_or_default() });
        }
        for peer in met_by_host {
            self.tell_node(PeerEvent::Joined(peer), cx);
        }
    }

    /// With interest management, a guest is not to know of everyone, and to tell it would take the square of their number.
    fn announces_players(&self) -> bool {
        self.plan.architecture().syncs.iter().all(|sync| sync.terms.sending.interest.is_none())
    }

    fn announce(&mut self, player: WorkspaceId, is_here: bool, cx: &mut Cx<'_, '_>) {
        cx.mail.notify(if is_here { Notice::PlayerJoined(player) } else { Notice::PlayerLeft(player) });
        if !self.announces_players() {
            return;
        }
        for member in self.members.values_mut().filter(|member| member.stage == Stage::Started) {
            cx.mail.send(&mut member.line, &Frame::Player { first_node: NodeId::new(player, 0), is_here });
        }
    }

    fn tell_node(&mut self, event: PeerEvent, cx: &mut Cx<'_, '_>) {
        self.drive_or_end(cx, |node, now, outbox, probe| node.peer(now, event, outbox, probe));
    }

    /// Ends a connection, and those of the other nodes of its workspace instance.
    pub(super) fn part_with(&mut self, connection: Connection, parting: Parting, cx: &mut Cx<'_, '_>) {
        let Some(member) = self.dismiss(connection, &parting, cx) else { return };
        let Some((node, _)) = member.seat else { return };
        let Parting { why, is_orderly } = parting;
        let name = self.plan.node_name(node);
        let why = if is_orderly { format!("{name} has stopped") } else { format!("{name} is gone: {why}") };
        let is_needed = node.workspace() == self.seating.host.workspace() || !self.registry.can_spare(node.workspace());
        if member.was_started && is_needed {
            return self.end(if is_orderly { Ending::GameOver(why) } else { Ending::Failed(why) }, cx);
        }
        self.part_with_visitors(connection, cx);
        let others = self.seating.vacate(&self.plan, node.workspace(), member.was_started);
        let parting = Parting { why, is_orderly };
        let others = Vec::from_iter(others.into_iter().filter_map(|other| self.dismiss(other, &parting, cx)));
        for Departed { seat, peers, .. } in others.into_iter().chain([member]) {
            let Some((gone, _)) = seat else { continue };
            for peer in peers.into_keys() {
                if let Some(member) = self.member_at(peer) {
                    member.peers.remove(&gone);
                    cx.mail.send(&mut member.line, &Frame::Peer { node: gone, is_here: false });
                }
            }
            self.tell_node(PeerEvent::Left(gone), cx);
            self.registry.leave(gone);
        }
        if self.playing.remove(&node.workspace()) {
            self.announce(node.workspace(), false, cx);
        }
    }

    fn dismiss(&mut self, connection: Connection, parting: &Parting, cx: &mut Cx<'_, '_>) -> Option<Departed> {
        let Member { line, stage, seat, peers, .. } = self.members.remove(&connection)?;
        line.gateway.and_then(|visit| self.visitors.remove(&visit));
        let (why, is_orderly) = (parting.why.clone(), parting.is_orderly);
        cx.mail.say_bye(line, is_orderly, &why);
        cx.mail.notify(Notice::Parted { connection, node: seat.map(|(node, _)| node), why, is_orderly });
        Some(Departed { seat, peers, was_started: stage == Stage::Started })
    }

    pub(super) fn end(&mut self, ending: Ending, cx: &mut Cx<'_, '_>) {
        let why = match &ending {
            Ending::GameOver(why) => why.clone(),
            Ending::Left => "the server has stopped".into(),
            _ => format!("the server cannot go on: {ending}"),
        };
        // Players behind a gateway have the highest numbers, and must be told before it is.
        let members = std::mem::take(&mut self.members).into_values().rev();
        let gone = members.filter_map(|Member { line, seat, .. }| {
            cx.mail.say_bye(line, ending.is_orderly(), &why);
            seat
        });
        let gone = Vec::from_iter(gone);
        self.registry = Registry::new(Arc::clone(&self.plan));
        cx.mail.end(ending);
        gone.into_iter().rev().for_each(|(node, _)| self.tell_node(PeerEvent::Left(node), cx));
        self.drive_or_end(cx, |node, now, outbox, _| {
            node.save_all(now, outbox);
            Ok(())
        });
    }
}

/// What is left to do about a guest whose connection has ended.
struct Departed {
    seat: Option<Seat>,
    peers: BTreeMap<NodeId, bool>,
    was_started: bool,
}
