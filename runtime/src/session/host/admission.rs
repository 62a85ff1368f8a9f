//! Decides who may join: by the secret, the player's key, the free slots and the game's own gate.

use std::collections::BTreeMap;

use plugsync_cccm::wire::{Decoder, Malformed};
use plugsync_refinery::Plan;
use plugsync_workspace_model::{NodeId, Problem, Time, WorkspaceId};

use super::clients::{Client, ClientState, Disconnect};
use super::returning_players::{KeyHolder, ReturningPlayers};
use super::slots::{Slot, Slots};
use crate::session::frame::{Frame, JoinRequest, PROTOCOL, check_wire_seeds};
use crate::session::options::{Applicant, Gate, Hosting, Pass, Secrets, secrets_match};
use crate::session::output_queue::InputContext;
use crate::session::player_key::{ProofContext, nonce};
use crate::{Visit, require_sole_authority};

pub(super) struct Admission {
    pub(super) slots: Slots,
    secrets: Secrets,
    gate: Option<Gate>,
    /// `Some` if the world is stored, or players who drop have a grace period.
    returning: Option<ReturningPlayers>,
    grace: Option<Time>,
    /// The players who are away, each with the end of their grace period.
    absent: BTreeMap<WorkspaceId, Time>,
}

impl Admission {
    pub(super) fn new(plan: &Plan, host: NodeId, secrets: Secrets, hosting: &mut Hosting) -> Self {
        let is_stored = hosting.saved.is_some() && !plan.architecture().persistent.is_empty();
        let has_grace =
            hosting.grace > Time::ZERO && !is_stored && require_sole_authority(plan, host, "a grace period").is_ok();
        let returning = hosting.saved.as_ref().map(ReturningPlayers::of);
        Self {
            slots: Slots::new(plan, host, hosting),
            secrets,
            gate: hosting.gate.take(),
            returning: returning.or_else(|| has_grace.then(ReturningPlayers::default)),
            grace: has_grace.then_some(hosting.grace),
            absent: BTreeMap::new(),
        }
    }

    /// Handles a `Hello`. Returns its request, unless the client has been asked to prove its key first.
    pub(super) fn on_hello<'a>(
        &self,
        client: &mut Client,
        protocol: u32,
        payload: &'a [u8],
        cx: &mut InputContext<'_, '_>,
    ) -> Result<Option<JoinRequest<'a>>, Disconnect> {
        if protocol != PROTOCOL {
            let older = if protocol < PROTOCOL { "client" } else { "server" };
            let versions = format!("the server speaks protocol version {PROTOCOL}, and the client version {protocol}");
            return Err(format!("{versions}; update the {older}'s plugsync").into());
        }
        let request: JoinRequest<'_> = Decoder::new(payload).take_last()?;
        let is_player = secrets_match(&self.secrets.players, &request.pass.secret);
        if !(is_player && request.has_key && self.returning.is_some()) {
            return Ok(Some(request));
        }
        let nonce = nonce(&self.secrets.servers, client.peer.connection, cx.now);
        client.state = ClientState::AwaitingProof;
        client.pending_proof = Some((nonce, payload.into()));
        cx.out.send(&mut client.peer, &Frame::Identify(nonce));
        Ok(None)
    }

    /// Verifies a `Proof`. Returns who the player is, and the encoded request of their `Hello`.
    pub(super) fn on_proof(&self, client: &mut Client, payload: &[u8]) -> Result<(KeyHolder, Vec<u8>), Disconnect> {
        let (nonce, request) = client.pending_proof.take().ok_or(Malformed("a message out of turn"))?;
        let JoinRequest { pass, .. } = Decoder::new(&request).take_last()?;
        let proof = Decoder::new(payload).take_last()?;
        let context = ProofContext { nonce, binding: client.peer.binding, invite: pass.secret };
        let Some(holder) = self.returning.as_ref().and_then(|returning| returning.identify(&proof, &context)) else {
            let why =
                "the proof of the player's key was not made for this connection; join with the server's own invite";
            return Err(String::from(why).into());
        };
        Ok((holder, request))
    }

    /// Gives a client a slot, or says why it gets none.
    pub(super) fn admit(
        &mut self,
        plan: &Plan,
        request: &JoinRequest<'_>,
        holder: Option<KeyHolder>,
        is_tunnelled: bool,
    ) -> Result<Slot, Problem> {
        let Pass { secret, party } = request.pass;
        let is_trusted = secrets_match(&self.secrets.servers, &secret);
        if !is_trusted && !secrets_match(&self.secrets.players, &secret) {
            return Err(Problem::new(
                "the invite's secret is wrong",
                "ask for the invite again, as each start makes a new one",
            ));
        }
        if is_tunnelled && is_trusted {
            return Err(Problem::new("a gateway takes only players", "use the servers' invite as it was printed"));
        } else if !is_tunnelled && !is_trusted && plan.gateways().is_some() {
            return Err(Problem::new("players join this game through its gateways", "use a gateway's invite"));
        }
        check_wire_seeds(plan.architecture().wire_seed(), request.wire_seed)?;
        let slot = self.slots.find(plan, request, is_trusted, holder.and_then(|holder| holder.instance))?;
        let workspace = slot.node.workspace();
        if let Some(gate) = self.gate.as_mut().filter(|_| !is_trusted) {
            let name = &plan.architecture().workspaces[usize::from(workspace.index)].name;
            gate(&Applicant { workspace: name, credentials: request.credentials })
                .map_err(|why| Problem::new("the server does not let this player in", why))?;
        }
        let is_new_player = self.slots.occupy(slot.node, party, is_trusted);
        if let (Some(returning), Some(holder), true) = (&mut self.returning, holder, is_new_player) {
            returning.admit(holder, workspace);
            self.absent.remove(&workspace);
        }
        Ok(slot)
    }

    /// Whether a player's entities are kept for a while, and not for good, if the player drops.
    pub(super) fn has_grace_for(&self, player: WorkspaceId) -> bool {
        self.grace.is_some() && self.returning.as_ref().is_some_and(|returning| returning.has_key(player))
    }

    /// Starts a player's grace period. One who has chosen to leave gets none.
    pub(super) fn on_departure(&mut self, player: WorkspaceId, is_orderly: bool, now: Time) {
        if let Some(grace) = self.grace.filter(|_| self.has_grace_for(player)) {
            self.absent.insert(player, if is_orderly { now } else { now + grace });
        }
    }

    /// Forgets the players whose grace period is over, unless their departure `is_pending`, and returns them.
    pub(super) fn take_overdue(&mut self, now: Time, is_pending: impl Fn(WorkspaceId) -> bool) -> Vec<WorkspaceId> {
        let overdue = self.absent.extract_if(.., |player, end| *end <= now && !is_pending(*player));
        let players = Vec::from_iter(overdue.map(|(player, _)| player));
        if let Some(returning) = &mut self.returning {
            for player in &players {
                returning.forget(*player);
            }
        }
        players
    }

    /// If players can return, what the host's node needs to know about a workspace instance that is about to start.
    pub(super) fn visit(&self, plan: &Plan, workspace: WorkspaceId, now: Time) -> Option<Visit> {
        Some(self.returning.as_ref()?.visit(workspace, self.slots.is_server(plan, workspace), now))
    }
}
