//! The part in the main loop of a server or a gateway that has found its host in the database.

use std::time::Duration;

use plugsync_live::{Identity, Invite, LiveNode};
use plugsync_runtime::{Secret, Session};
use plugsync_storage::{GameRegistry, LeaseState};
use tokio::sync::watch;
use tokio::time::sleep;

use super::Server;
use super::port_reservation::PortReservation;
use crate::cli::live::{LiveProcess, ProcessRole, bad_input};
use crate::cli::{CommandFailure, console};

/// How often a process that is not the host reads the lease.
pub(super) const LEASE_POLL: Duration = Duration::from_millis(250);

pub(super) struct MemberRole<'a> {
    pub(super) server: &'a Server,
    pub(super) listener: Listener<'a>,
    pub(super) lease: LeaseWatch,
}

/// How a gateway accepts players, or a server its direct links.
pub(super) struct Listener<'a> {
    pub(super) port: &'a mut PortReservation,
    pub(super) public_address: Option<&'a str>,
    pub(super) identity: &'a Identity,
    pub(super) players_secret: Secret,
}

/// The epoch of the host that was joined, and the lease as it was last read.
pub(super) struct LeaseWatch {
    epoch: i64,
    state: watch::Receiver<Option<LeaseState>>,
}

impl LeaseWatch {
    pub(super) fn start(mut registry: GameRegistry, epoch: i64) -> Self {
        let (sender, state) = watch::channel(None);
        tokio::spawn(async move {
            while sender.send(registry.lease_state().await.ok()).is_ok() {
                sleep(LEASE_POLL).await;
            }
        });
        Self { epoch, state }
    }
}

impl ProcessRole for MemberRole<'_> {
    fn on_joined(&mut self, _: &mut LiveProcess<'_>, live_node: &mut LiveNode) -> Result<(), CommandFailure> {
        let Some((node, plan)) = live_node.session().seat() else { return Ok(()) };
        let is_gateway = plan.gateways() == Some(node.workspace().index);
        // A gateway is sent only a part of the game, so it has nothing to compare.
        if !is_gateway && let Err(problem) = self.server.plan.architecture().check_successor(plan.architecture()) {
            tracing::warn!("this process runs the host's game, and its own file differs: {problem}");
        }
        let Listener { port, public_address, identity, players_secret } = &mut self.listener;
        let invite = live_node.listen(port.release(), *public_address, Some(identity)).map_err(bad_input)?;
        if let Some(invite) = invite.filter(|_| is_gateway) {
            let commands = self.server.commands_for_players(&Invite { secret: *players_secret, ..invite });
            console::print(&[vec!["To join:".into()], commands].concat().join("\n"))?;
        }
        Ok(())
    }

    /// A lease also ends while the database is away, so a running node leaves only once there is another epoch.
    fn poll(&self, session: &Session) -> Option<String> {
        match self.lease.state.borrow().as_ref()? {
            state if state.epoch != self.lease.epoch => Some("the host has given up or lost its lease".into()),
            state if state.has_ended && session.node().is_none() => Some("the host's lease has ended".into()),
            _ => None,
        }
    }

    fn runs_again(&self) -> bool {
        true
    }
}
