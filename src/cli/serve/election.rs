//! `serve --database`: every process of a game runs the same loop. The one that holds the lease is the host. The others
//! join that host as servers or gateways, or stand by, and come back here whenever they lose it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use plugsync_live::{HostOptions, Identity, Invite, JoinOptions, LiveNode, public_address, random_bytes};
use plugsync_runtime::{FormerCluster, FormerServer, Hosting, Secret, outline_of};
use plugsync_storage::{Database, DatabaseWorld, GameKeys, GameRegistry, Lease, LeaseState, StoredServer};
use plugsync_workspace_model::document::Diagnostic;
use plugsync_workspace_model::{Problem, WorkspaceId};
use tokio::time::sleep;

use super::Server;
use super::host_role::HeldLease;
use super::member_role::{LEASE_POLL, LeaseWatch, Listener, MemberRole};
use super::port_reservation::PortReservation;
use crate::cli::live::{ChangeSchedule, LiveProcess, Stop, bad_input, lend};
use crate::cli::{CommandFailure, console};

pub(super) struct Election<'a> {
    server: &'a Server,
    database: &'a Database,
    registry: GameRegistry,
    workspace: u16,
    identity: Identity,
    players_secret: Secret,
    port: PortReservation,
    /// Where others reach this process.
    address: String,
    lease_length: Duration,
    /// A lease also ends while the database is away. So a process leaves the host time to renew it, until the process has
    /// itself reached the database for a lease's length.
    takes_lease_from: Instant,
    last_warning: String,
}

enum Part {
    Host(Box<Lease>),
    Member { epoch: i64, host: String },
}

impl<'a> Election<'a> {
    /// Fails if the database cannot be reached now, since the likeliest cause is a mistake in its URL.
    pub(super) async fn enter(server: &'a Server, database: &'a Database) -> Result<Self, CommandFailure> {
        let (plan, options) = (&server.plan, server.host_options());
        let hosted = Hosting::default().node_of_host(plan).map_err(Diagnostic::from)?.workspace().index;
        let named = options.session.workspace.as_ref().map(|name| plan.workspace_named(name));
        let workspace = named.transpose().map_err(Diagnostic::from)?.unwrap_or(hosted);
        if workspace != hosted && Some(workspace) != plan.gateways() {
            let message = "with `--database`, a process runs the first connector's authority, or a gateway";
            return Err(Diagnostic::new(message, "remove `--workspace`, or name the gateways' workspace").into());
        }
        let mut registry = GameRegistry::open(database, &plan.architecture().name).await.map_err(Diagnostic::from)?;
        let new = GameKeys {
            players_secret: random_bytes().map_err(bad_input)?,
            identity: Identity::generate_pem().map_err(bad_input)?,
        };
        let GameKeys { players_secret, identity } = registry.keys(&new).await.map_err(Diagnostic::from)?;
        let lease_length = Duration::from_secs_f64(options.session.limits.timeout.secs());
        let shared_identity = || Identity::from_pem(identity.as_bytes(), identity.as_bytes()).map_err(bad_input);
        let port = PortReservation::new(options.listen).await?;
        let address = public_address(port.address(), options.public_address.as_deref()).map_err(bad_input)?;
        if plan.is_cluster(workspace) {
            registry.serve_at(&address, lease_length);
        }
        Ok(Self {
            address,
            server,
            database,
            registry,
            workspace,
            identity: options.identity.map_or_else(shared_identity, Ok)?,
            players_secret: options.secret.unwrap_or(players_secret),
            port,
            lease_length,
            takes_lease_from: Instant::now() + lease_length,
            last_warning: String::new(),
        })
    }

    pub(super) async fn run(&mut self, process: &mut LiveProcess<'_>) -> Result<(), CommandFailure> {
        let outcome = self.take_parts(process).await;
        self.registry.stop_serving().await;
        outcome
    }

    async fn take_parts(&mut self, process: &mut LiveProcess<'_>) -> Result<(), CommandFailure> {
        while let Some(part) = process.until_stopped(self.next_part()).await {
            let stop = match part {
                Part::Host(lease) => self.host(*lease, process).await?,
                Part::Member { epoch, host } => self.join(epoch, &host, process).await?,
            };
            match stop.reason_to_retry() {
                Some(why) => self.warn(why),
                None if matches!(stop, Stop::Requested { .. }) => break,
                None => return stop.outcome(),
            }
            self.port.hold().await?;
            if process.until_stopped(sleep(LEASE_POLL)).await.is_none() {
                break;
            }
        }
        Ok(())
    }

    /// Waits until this process has the lease, or there is a host for it to join.
    async fn next_part(&mut self) -> Part {
        loop {
            match self.look_for_part().await {
                Ok(Some(part)) => return part,
                Ok(None) => {}
                Err(problem) => {
                    self.takes_lease_from = Instant::now() + self.lease_length;
                    self.warn(problem.to_string());
                }
            }
            sleep(LEASE_POLL).await;
        }
    }

    async fn look_for_part(&mut self) -> Result<Option<Part>, Problem> {
        let plan = &self.server.plan;
        let is_one_node = plan.nodes_of(WorkspaceId { index: self.workspace, instance: 0 }).count() == 1;
        let can_join = self.is_gateway() || (plan.is_cluster(self.workspace) && is_one_node);
        match self.registry.lease_state().await? {
            LeaseState { has_ended: true, .. } if self.is_gateway() => self.warn("waiting for a server".into()),
            LeaseState { has_ended: true, is_free, .. } if is_free || Instant::now() >= self.takes_lease_from => {
                return Ok(self.registry.take_lease(self.lease_length).await?.map(|lease| Part::Host(Box::new(lease))));
            }
            LeaseState { has_ended: false, epoch, host: Some(host), .. } if can_join => {
                return Ok(Some(Part::Member { epoch, host }));
            }
            LeaseState { has_ended: false, .. } if !can_join => {
                self.warn("standing by, since another process has the game's lease".into());
            }
            _ => {}
        }
        Ok(None)
    }

    async fn host(&mut self, mut lease: Lease, process: &mut LiveProcess<'_>) -> Result<Stop, CommandFailure> {
        let outcome = self.host_with(&mut lease, process).await;
        let is_replaced = self.registry.lease_state().await.is_ok_and(|state| state.epoch != lease.epoch());
        lease.release().await;
        match outcome {
            // The last write of a host that has been fenced off fails, which is no fault of this process.
            Err(CommandFailure::Broken(why)) if is_replaced && !process.is_stopping() => Ok(Stop::Abandoned(why)),
            outcome => outcome,
        }
    }

    async fn host_with(&mut self, lease: &mut Lease, process: &mut LiveProcess<'_>) -> Result<Stop, CommandFailure> {
        let (plan, is_stopping) = (&self.server.plan, Arc::new(AtomicBool::new(false)));
        let mut options = self.host_options();
        let mut saving = None;
        if !plan.architecture().persistent.is_empty() {
            let outline = outline_of(plan).map_err(Diagnostic::from)?;
            let world = match process.until_stopped(DatabaseWorld::read(lease, outline, Arc::clone(&is_stopping))).await
            {
                None => return Ok(Stop::Requested { was_admitted: true }),
                Some(Err(problem)) => return Ok(Stop::Abandoned(problem.to_string())),
                Some(Ok(world)) => world.map_err(Diagnostic::from)?,
            };
            saving = Some((self.database.to_string(), world.is_new()));
            options.disk = Some(Box::new(world));
        }
        match self.registry.servers().await {
            Ok(servers) => options.session.former_cluster = self.former_cluster(servers),
            Err(problem) => return Ok(Stop::Abandoned(problem.to_string())),
        }
        options.listen = self.port.release();
        let (live_node, invites) = LiveNode::host(Arc::clone(plan), options).map_err(bad_input)?;
        if let Err(problem) = lease.announce(&invites.servers.to_string()).await {
            is_stopping.store(true, Ordering::Relaxed);
            return Ok(Stop::Abandoned(problem.to_string()));
        }
        self.last_warning.clear();
        console::print(&format!("Hosting under the lease of epoch {}", lease.epoch()))?;
        let held = HeldLease { lease, is_stopping };
        self.server.run_host(live_node, &invites, saving, Some(held), process).await
    }

    /// This server and the others, as the session takes them. It knows each other server by its invite.
    fn former_cluster(&self, mut stored: BTreeMap<String, StoredServer>) -> FormerCluster {
        let syncs = &self.server.plan.architecture().syncs;
        let former = |StoredServer { is_alive, zones }| {
            let numbered =
                |(name, zone): (String, u16)| Some((syncs.iter().position(|it| it.terms.name == name)?, zone.into()));
            FormerServer { is_alive, zones: zones.into_iter().filter_map(numbered).collect() }
        };
        let invite = |address| Invite { address, fingerprint: self.identity.fingerprint(), secret: Secret::default() };
        let host = former(stored.remove(&self.address).unwrap_or_default());
        let others = stored.into_iter().map(|(address, server)| (invite(address).to_string(), former(server)));
        FormerCluster { host, others: others.collect() }
    }

    fn host_options(&self) -> HostOptions {
        let mut options = self.server.host_options();
        options.identity = Some(self.identity.clone());
        options.secret = Some(self.players_secret);
        // After a failover, some of the declared processes are missing.
        options.session.awaits_cluster = false;
        options
    }

    async fn join(&mut self, epoch: i64, host: &str, process: &mut LiveProcess<'_>) -> Result<Stop, CommandFailure> {
        let (plan, invite): (_, Invite) = (&self.server.plan, host.parse().map_err(bad_input)?);
        let mut options = JoinOptions::default();
        options.session.workspace = Some(plan.architecture().workspaces[usize::from(self.workspace)].name.clone());
        options.session.wire_seed = plan.architecture().wire_seed();
        options.session.assets = lend(&self.server.files_of(|role| role.node(0).workspace().index == self.workspace))?;
        options.session.will_listen = true;
        let listener = Listener {
            port: &mut self.port,
            public_address: self.server.flags.public_address.as_deref(),
            identity: &self.identity,
            players_secret: self.players_secret,
        };
        let lease = LeaseWatch::start(self.registry.clone(), epoch);
        let mut role = MemberRole { server: self.server, listener, lease };
        let live_node = LiveNode::join(&invite, options).map_err(bad_input)?;
        process.run_node(live_node, ChangeSchedule::new(), &mut role).await
    }

    fn is_gateway(&self) -> bool {
        self.server.plan.gateways() == Some(self.workspace)
    }

    /// Logs a warning, unless it repeats the last.
    fn warn(&mut self, warning: String) {
        if warning != self.last_warning {
            tracing::warn!("{warning}");
            self.last_warning = warning;
        }
    }
}
