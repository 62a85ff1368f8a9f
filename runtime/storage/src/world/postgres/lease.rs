//! The lease that makes one process a game's host. Its times are those of the database's clock.

use std::time::{Duration, Instant};

use plugsync_workspace_model::Problem;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio::time::sleep;
use tokio_postgres::types::Type;

use super::connection::DatabaseError;
use super::{AssignedZone, GameRegistry};

/// A lease is renewed this many times in its length.
pub(super) const RENEWALS: u32 = 4;
/// A server whose lease has ended has this long to renew it, which is enough to replace a connection that hangs.
const SERVER_GRACE: Duration = Duration::from_secs(4);

/// A game's lease, as any process can read it.
#[derive(Clone, PartialEq, Eq)]
pub struct LeaseState {
    /// How many hosts there have been.
    pub epoch: i64,
    /// Whether another process may take it.
    pub has_ended: bool,
    /// Whether it has ended because it was given up or never taken, and not because it was not renewed.
    pub is_free: bool,
    /// The invite with which other servers join the holder, once it is ready for them.
    pub host: Option<String>,
}

/// The lease, at its holder. A task on the current runtime renews it, so it ends if that runtime's thread hangs.
pub struct Lease {
    pub(super) registry: GameRegistry,
    pub(super) epoch: i64,
    /// How many commits the world had when the lease was taken.
    pub(super) commits: i64,
    renewals: JoinHandle<()>,
    zones: watch::Sender<Vec<AssignedZone>>,
    /// The servers whose leases had expired at the last renewal, until they are taken.
    expired: watch::Sender<Vec<String>>,
}

impl GameRegistry {
    /// Reads the lease.
    pub async fn lease_state(&mut self) -> Result<LeaseState, Problem> {
        let statement =
            "SELECT epoch, lease_ends < now(), lease_ends = '-infinity', host FROM plugsync_worlds WHERE game = $1";
        let rows = async {
            self.renew_server_lease().await?;
            self.query(statement, &[]).await
        };
        let state = rows.await.and_then(|rows| {
            let missing = || DatabaseError { why: "the game's row has been deleted".into(), is_transient: false };
            let row = rows.first().ok_or_else(missing)?;
            Ok(LeaseState {
                epoch: row.try_get(0)?,
                has_ended: row.try_get(1)?,
                is_free: row.try_get(2)?,
                host: row.try_get(3)?,
            })
        });
        state.map_err(|error| self.problem("reach", error.into()))
    }

    /// Takes the lease, if it has ended and no other process is first.
    pub async fn take_lease(&mut self, length: Duration) -> Result<Option<Lease>, Problem> {
        let statement = "UPDATE plugsync_worlds SET epoch = epoch + 1, host = NULL,
            lease_ends = now() + make_interval(secs => $2) WHERE game = $1 AND lease_ends < now() RETURNING epoch, commits";
        let taken = self.query(statement, &[(&length.as_secs_f64(), Type::FLOAT8)]).await.and_then(|rows| {
            let Some(row) = rows.first() else { return Ok(None) };
            let (epoch, commits) = (row.try_get(0)?, row.try_get(1)?);
            let (zones, unsaved_zones) = watch::channel(Vec::new());
            let expired = watch::Sender::new(Vec::new());
            let renewals = tokio::spawn(renew_until_lost(self.clone(), epoch, length, unsaved_zones, expired.clone()));
            Ok(Some(Lease { registry: self.clone(), epoch, commits, renewals, zones, expired }))
        });
        taken.map_err(|error| self.problem("reach", error.into()))
    }
}

/// A lease that has ended is renewed too, unless another process has taken it. So a game outlasts its database's absence.
async fn renew_until_lost(
    mut registry: GameRegistry,
    epoch: i64,
    length: Duration,
    mut zones: watch::Receiver<Vec<AssignedZone>>,
    expired: watch::Sender<Vec<String>>,
) {
    let statement = "UPDATE plugsync_worlds SET lease_ends = now() + make_interval(secs => $3)
        WHERE game = $1 AND epoch = $2 RETURNING epoch";
    let (mut last_renewal, mut reached_since) = (Instant::now(), Instant::now());
    loop {
        sleep(length / RENEWALS).await;
        let renewed = registry.query(statement, &[(&epoch, Type::INT8), (&length.as_secs_f64(), Type::FLOAT8)]).await;
        match renewed {
            Ok(rows) if rows.is_empty() => return,
            Ok(_) => {}
            Err(_) => continue,
        }
        if last_renewal.elapsed() > length / 2 {
            reached_since = Instant::now();
        }
        last_renewal = Instant::now();
        // What fails here is tried again at the next renewal.
        let _ = registry.renew_server_lease().await;
        // All leases end while the database is away, so they count only once it has been back for a while.
        if reached_since.elapsed() > SERVER_GRACE {
            expired.send_replace(registry.expired_servers(SERVER_GRACE).await.unwrap_or_default());
        }
        if zones.has_changed().unwrap_or_default() {
            let assigned = zones.borrow_and_update().clone();
            if registry.write_zones(epoch, &assigned).await.is_err() {
                zones.mark_changed();
            }
        }
    }
}

impl Lease {
    /// The lease's epoch.
    pub fn epoch(&self) -> i64 {
        self.epoch
    }

    /// Whether another process is known to have taken the lease.
    pub fn is_lost(&self) -> bool {
        self.renewals.is_finished()
    }

    /// Has the cluster's zones stored with the next renewal, if they have changed.
    pub fn set_zones(&self, zones: Vec<AssignedZone>) {
        if *self.zones.borrow() != zones {
            self.zones.send_replace(zones);
        }
    }

    /// Takes the addresses of the servers that no longer renew their own leases.
    pub fn take_expired_servers(&self) -> Vec<String> {
        self.expired.send_replace(Vec::new())
    }

    /// Tells the other servers how to join this host.
    pub async fn announce(&mut self, invite: &str) -> Result<(), Problem> {
        let statement = "UPDATE plugsync_worlds SET host = $3 WHERE game = $1 AND epoch = $2";
        let announced = self.registry.query(statement, &[(&self.epoch, Type::INT8), (&invite, Type::TEXT)]).await;
        announced.map(drop).map_err(|error| self.registry.problem("reach", error.into()))
    }

    /// Ends the lease, so that another process can take it at once. If that fails, the lease ends at its time.
    pub async fn release(mut self) {
        self.renewals.abort();
        // The new epoch keeps a renewal that is still on its way from extending the lease.
        let statement = "UPDATE plugsync_worlds SET epoch = epoch + 1, host = NULL, lease_ends = '-infinity'
            WHERE game = $1 AND epoch = $2";
        let _ = self.registry.query(statement, &[(&self.epoch, Type::INT8)]).await;
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.renewals.abort();
    }
}
