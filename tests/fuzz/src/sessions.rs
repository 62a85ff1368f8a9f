//! A host and its clients, from before the first `Hello`.

use std::sync::Arc;

use plugsync_runtime::{Connection, Hosting, Input, Joining, Notice, Output, Pass, Secrets, Session};
use plugsync_workspace_model::{NodeId, Time};

use crate::games::{FuzzGame, GAMES};
use crate::script::{FuzzNetwork, Traffic};

const SECRETS: Secrets = Secrets { players: [1; 16], servers: [2; 16] };
const HOST: usize = 0;

/// A session for every node of a game. A client's place is also the number of its connection.
pub struct SessionNetwork {
    game: &'static FuzzGame,
    sessions: Vec<Session>,
    /// For each session, the host or the gateway that it has connected to.
    upstream: Vec<usize>,
    /// The players' nodes that have yet to connect, since their gateway is not open.
    waiting: Vec<NodeId>,
    traffic: Traffic<(usize, Connection)>,
    has_swapped: bool,
}

impl SessionNetwork {
    fn connect(&mut self, node: NodeId, upstream: usize) {
        let plan = &self.game.plan;
        let workspace = node.workspace();
        let is_trusted = plan.is_server(workspace.index) || plan.gateways() == Some(workspace.index);
        let party = [(workspace.index * 16) as u8 + workspace.instance as u8; 16];
        let mut joining = Joining::default();
        joining.workspace = Some(plan.architecture().workspaces[usize::from(workspace.index)].name.clone());
        joining.player_key = is_stored(self.game).then_some(party);
        // Reading the host's RON takes longer than all else, so only the clients of one game do it.
        if !Arc::ptr_eq(plan, &GAMES[0].plan) {
            joining.known_plans = [plan].into_iter().chain(&self.game.swapped).cloned().collect();
        }
        let pass = Pass { secret: if is_trusted { SECRETS.servers } else { SECRETS.players }, party };
        let client = self.sessions.len();
        self.sessions.push(Session::join(pass, joining, self.traffic.now));
        self.upstream.push(upstream);
        for end in [upstream, client] {
            self.handle(end, Input::Opened(Connection(client as u64)));
            self.handle(end, Input::Bound(Connection(client as u64), [client as u8; 32]));
        }
    }

    fn handle(&mut self, place: usize, input: Input<'_>) {
        self.sessions[place].handle(self.traffic.now, input);
        self.carry_out_outputs(place);
    }

    fn carry_out_outputs(&mut self, place: usize) {
        let far_end = |Connection(client)| if client == place as u64 { self.upstream[place] } else { client as usize };
        let mut inputs = Vec::new();
        let mut is_admitted = false;
        let mut gateway = None;
        self.sessions[place].take_outputs(|output| match output {
            Output::Send(connection, _, bytes) => self.traffic.send((far_end(connection), connection), bytes),
            Output::Save(_) => inputs.push(Input::Saved(Ok(()))),
            Output::Notice(Notice::Seated(_)) => is_admitted = true,
            Output::Notice(Notice::Gateway { address, .. }) => gateway = address.parse().ok(),
            // The far end is not told of a `Close`, so that it goes on sending to a closed connection.
            _ => {}
        });
        for input in inputs {
            self.handle(place, input);
        }
        if is_admitted && self.sessions[place].listen(&place.to_string()) {
            self.carry_out_outputs(place);
        }
        if let Some(gateway) = gateway.filter(|gateway| *gateway < self.sessions.len()) {
            for node in std::mem::take(&mut self.waiting) {
                self.connect(node, gateway);
            }
        }
    }
}

fn is_stored(game: &FuzzGame) -> bool {
    !game.plan.architecture().persistent.is_empty()
}

impl FuzzNetwork for SessionNetwork {
    /// The receiver's place, and the connection.
    type Route = (usize, Connection);

    fn start(game: &'static FuzzGame) -> Self {
        let plan = &game.plan;
        let mut hosting = Hosting::default();
        hosting.limits.timeout = Time::from_secs(1.0);
        hosting.saved = is_stored(game).then(Default::default);
        let mut network = Self {
            game,
            sessions: vec![Session::host(Arc::clone(plan), SECRETS, hosting, Time::ZERO).unwrap()],
            upstream: vec![HOST],
            waiting: Vec::new(),
            traffic: Traffic::default(),
            has_swapped: false,
        };
        for node in plan.instances().flat_map(|instance| plan.nodes_of(instance)).skip(1) {
            if plan.gateways().is_some_and(|gateways| gateways != node.workspace().index) {
                network.waiting.push(node);
            } else {
                network.connect(node, HOST);
            }
        }
        network
    }

    fn traffic(&mut self) -> &mut Traffic<Self::Route> {
        &mut self.traffic
    }

    fn next_tick(&self) -> Option<(Time, usize)> {
        self.sessions.iter().enumerate().filter_map(|(place, session)| Some((session.next_tick()?, place))).min()
    }

    fn tick(&mut self, place: usize) {
        self.handle(place, Input::Tick);
        assert_eq!(self.sessions[HOST].ending(), None, "a client has ended the host");
    }

    fn deliver(&mut self, (place, connection): Self::Route, bytes: &[u8]) {
        self.handle(place, Input::Message(connection, bytes));
        assert_eq!(self.sessions[HOST].ending(), None, "a client has ended the host");
    }

    fn swap(&mut self) {
        let Some(plan) = self.game.swapped.as_ref().filter(|_| !self.has_swapped) else { return };
        self.has_swapped = true;
        self.sessions[HOST].evolve(self.traffic.now, plan).unwrap();
        self.carry_out_outputs(HOST);
    }

    fn leave(&mut self) {
        self.handle(self.sessions.len() - 1, Input::Leave);
    }
}
