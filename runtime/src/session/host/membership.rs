//! Which nodes are running, and which of them are peers. It tells the clients of every change.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use plugsync_refinery::Plan;
use plugsync_workspace_model::{NodeId, WorkspaceId};

use super::clients::{ClientState, ClientTable, DisconnectedClient};
use super::links::LinkTable;
use crate::session::events::Notice;
use crate::session::frame::{Frame, TunnelEvent};
use crate::session::output_queue::OutputQueue;
use crate::{Registry, Visit};

pub(super) struct Membership {
    pub(super) registry: Registry,
    /// The players whose nodes have started.
    players: BTreeSet<WorkspaceId>,
    /// The visit to a stored world of each running workspace instance that has been there before, or can return.
    visits: BTreeMap<WorkspaceId, Visit>,
    /// Whether clients are told who is playing, under a plan that has no interest management.
    may_announce_players: bool,
    /// Whether clients are told who is playing, under the current plan.
    announces_players: bool,
    pub(super) is_logged: bool,
}

impl Membership {
    pub(super) fn new(plan: &Arc<Plan>, may_announce_players: bool, is_logged: bool) -> Self {
        Self {
            registry: Registry::new(Arc::clone(plan)),
            players: BTreeSet::new(),
            visits: BTreeMap::new(),
            may_announce_players,
            announces_players: may_announce_players && !hides_players(plan),
            is_logged,
        }
    }

    /// Fills or empties each client's list of players, so that it is what a joiner would get under the new `plan`.
    pub(super) fn on_new_plan(&mut self, plan: &Plan, clients: &mut ClientTable, out: &mut OutputQueue) {
        let will_announce = self.may_announce_players && !hides_players(plan);
        if will_announce != self.announces_players {
            self.announces_players = true;
            for player in &self.players {
                self.announce(*player, will_announce, clients, out);
            }
            self.announces_players = will_announce;
        }
    }

    pub(super) fn add_player(&mut self, player: WorkspaceId, clients: &mut ClientTable, out: &mut OutputQueue) {
        self.players.insert(player);
        out.notify(Notice::PlayerJoined(player));
        self.announce(player, true, clients, out);
    }

    pub(super) fn remove_player(&mut self, player: WorkspaceId, clients: &mut ClientTable, out: &mut OutputQueue) {
        self.visits.remove(&player);
        if self.players.remove(&player) {
            out.notify(Notice::PlayerLeft(player));
            self.announce(player, false, clients, out);
        }
    }

    fn announce(&self, player: WorkspaceId, is_here: bool, clients: &mut ClientTable, out: &mut OutputQueue) {
        if self.announces_players {
            for client in clients.iter_mut().filter(|client| client.state == ClientState::Started) {
                out.send(&mut client.peer, &Frame::Player { first_node: NodeId::new(player, 0), is_here });
            }
        }
    }

    pub(super) fn add_visit(&mut self, visit: Visit) {
        if visit.key.is_some() || visit.first > 0 {
            self.visits.insert(visit.workspace, visit);
        }
    }

    /// Starts some nodes, and returns the new peers of the host's own node.
    ///
    /// Every running node is told of its new peers before any of those can send, and each connection keeps that order.
    pub(super) fn start(
        &mut self,
        nodes: &[NodeId],
        links: &LinkTable,
        clients: &mut ClientTable,
        out: &mut OutputQueue,
    ) -> Vec<NodeId> {
        let mut peers_of_host = Vec::new();
        for (node, contact) in nodes.iter().flat_map(|node| self.registry.enter(*node)) {
            for (near, far, depends) in [(node, contact, true), (contact, node, false)] {
                let route = links.route(near, far, clients);
                let Some(client) = clients.at_node(near) else {
                    peers_of_host.push(far);
                    continue;
                };
                if let Some(route) = &route {
                    out.send(&mut client.peer, route);
                }
                *client.node_peers.entry(far).or_default() |= depends;
                if client.state == ClientState::Started {
                    let frame = match self.visits.get(&far.workspace()).filter(|_| client.is_server && !depends) {
                        Some(visit) => Frame::Visitor { node: far, visit: *visit },
                        None => Frame::Peer { node: far, is_here: true },
                    };
                    out.send(&mut client.peer, &frame);
                }
            }
        }
        for node in nodes {
            let Some(client) = clients.at_node(*node) else { continue };
            client.state = ClientState::Started;
            let announced = self.announces_players.then_some(&self.players).into_iter().flatten();
            let dependants = client.node_peers.iter().filter(|(_, depends)| client.is_server && !**depends);
            let start = Frame::Start {
                peers: client.node_peers.keys().copied().collect(),
                players: announced.map(|player| NodeId::new(*player, 0)).collect(),
                first: self.visits.get(&node.workspace()).map_or(0, |visit| visit.first),
                visits: dependants.filter_map(|(peer, _)| self.visits.get(&peer.workspace())).copied().collect(),
            };
            if let Some(tunnel) = client.peer.tunnel {
                out.send_in_tunnel(tunnel, TunnelEvent::Started, &[]);
            }
            out.send(&mut client.peer, &start);
            if self.is_logged {
                out.send(&mut client.peer, &Frame::Logged);
            }
        }
        peers_of_host
    }

    /// Tells a disconnected client's peers that its node has left.
    pub(super) fn notify_peers(gone: &DisconnectedClient, clients: &mut ClientTable, out: &mut OutputQueue) {
        let Some(node) = gone.node else { return };
        for peer in gone.node_peers.keys() {
            if let Some(client) = clients.at_node(*peer) {
                client.node_peers.remove(&node);
                out.send(&mut client.peer, &Frame::Peer { node, is_here: false });
            }
        }
    }
}

/// Interest management hides players from each other, and announcements would grow with the square of their number.
fn hides_players(plan: &Plan) -> bool {
    plan.architecture().syncs.iter().any(|sync| sync.terms.sending.interest.is_some())
}
