//! Which servers of a cluster are alive, by leases of their own, and which of them has which zone.
//!
//! A server is named by its address, which outlasts both its process and its host.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use plugsync_workspace_model::Problem;
use tokio_postgres::types::Type;

use super::GameRegistry;
use super::connection::DatabaseError;
use super::lease::RENEWALS;

/// One statement, so that a reader finds the old assignment or the new. It changes nothing under an old epoch.
const WRITE_ZONES: &str = "WITH fence AS (
        SELECT game FROM plugsync_worlds WHERE game = $1 AND epoch = $2 FOR SHARE
    ), new AS (
        SELECT game, connector, zone, server FROM fence, unnest($3, $4, $5) AS assigned (connector, zone, server)
    ), removed AS (
        DELETE FROM plugsync_zones AS old USING fence
        WHERE old.game = fence.game AND (connector, zone, server) NOT IN (SELECT connector, zone, server FROM new)
    ) INSERT INTO plugsync_zones SELECT *, $2 FROM new
    ON CONFLICT (game, connector, zone, server) DO UPDATE SET epoch = $2 WHERE plugsync_zones.epoch <> $2";
/// The lease of a dead host's server ends with the game's, give or take one renewal.
const READ_SERVERS: &str = "WITH ended AS (
        DELETE FROM plugsync_servers WHERE game = $1 AND lease_ends < now()
    ) SELECT server, NULL::text, NULL::integer FROM plugsync_servers
        WHERE game = $1 AND lease_ends > now() + make_interval(secs => $2)
    UNION ALL SELECT server, connector, zone FROM plugsync_zones WHERE game = $1";

/// One zone of one server.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AssignedZone {
    /// The server's address.
    pub server: String,
    /// The name of the sync connector.
    pub connector: String,
    /// The zone's number.
    pub zone: u16,
}

/// What the database knows of one server.
#[derive(Debug, Default)]
pub struct StoredServer {
    /// Whether it has been renewing its lease.
    pub is_alive: bool,
    /// The zones that the last host gave it, each after its connector's name.
    pub zones: Vec<(String, u16)>,
}

#[derive(Clone)]
pub(super) struct ServerLease {
    address: String,
    length: Duration,
    next_renewal: Instant,
}

impl GameRegistry {
    /// Makes this process a server of the game's cluster. Its lease is renewed for as long as it reads or renews the game's.
    pub fn serve_at(&mut self, address: &str, lease_length: Duration) {
        self.server = Some(ServerLease { address: address.into(), length: lease_length, next_renewal: Instant::now() });
    }

    pub(super) async fn renew_server_lease(&mut self) -> Result<(), DatabaseError> {
        let Some(lease) = self.server.as_mut().filter(|lease| lease.next_renewal <= Instant::now()) else {
            return Ok(());
        };
        // A little early, since it is tried only now and then.
        lease.next_renewal = Instant::now() + lease.length / (2 * RENEWALS);
        let (address, length) = (lease.address.clone(), lease.length.as_secs_f64());
        let statement = "INSERT INTO plugsync_servers VALUES ($1, $2, now() + make_interval(secs => $3))
            ON CONFLICT (game, server) DO UPDATE SET lease_ends = excluded.lease_ends";
        self.query(statement, &[(&address, Type::TEXT), (&length, Type::FLOAT8)]).await.map(drop)
    }

    /// Ends this server's lease, so that no host waits for it. If that fails, the lease ends at its time.
    pub async fn stop_serving(&mut self) {
        if let Some(ServerLease { address, .. }) = self.server.take() {
            let statement = "DELETE FROM plugsync_servers WHERE game = $1 AND server = $2";
            let _ = self.query(statement, &[(&address, Type::TEXT)]).await;
        }
    }

    /// The servers that are alive or have zones, by their addresses.
    pub async fn servers(&mut self) -> Result<BTreeMap<String, StoredServer>, Problem> {
        let slack = self.server.as_ref().map_or(0.0, |lease| (lease.length / RENEWALS).as_secs_f64());
        let servers = self.query(READ_SERVERS, &[(&slack, Type::FLOAT8)]).await.and_then(|rows| {
            let mut servers = BTreeMap::<String, StoredServer>::new();
            for row in rows {
                let server = servers.entry(row.try_get(0)?).or_default();
                match row.try_get::<_, Option<String>>(1)?.zip(row.try_get::<_, Option<i32>>(2)?) {
                    Some((connector, zone)) => server.zones.extend(u16::try_from(zone).ok().map(|it| (connector, it))),
                    None => server.is_alive = true,
                }
            }
            Ok(servers)
        });
        servers.map_err(|error| self.problem("reach", error.into()))
    }

    /// The addresses of the servers whose leases have ended, and have not been renewed within a `grace` period since.
    pub(super) async fn expired_servers(&mut self, grace: Duration) -> Result<Vec<String>, DatabaseError> {
        let statement =
            "SELECT server FROM plugsync_servers WHERE game = $1 AND lease_ends < now() - make_interval(secs => $2)";
        let rows = self.query(statement, &[(&grace.as_secs_f64(), Type::FLOAT8)]).await?;
        Ok(rows.iter().map(|row| row.try_get(0)).collect::<Result<_, _>>()?)
    }

    pub(super) async fn write_zones(&mut self, epoch: i64, zones: &[AssignedZone]) -> Result<(), DatabaseError> {
        let connectors = Vec::from_iter(zones.iter().map(|it| &it.connector));
        let numbers = Vec::from_iter(zones.iter().map(|it| i32::from(it.zone)));
        let servers = Vec::from_iter(zones.iter().map(|it| &it.server));
        let parameters = [
            (&epoch as _, Type::INT8),
            (&connectors as _, Type::TEXT_ARRAY),
            (&numbers as _, Type::INT4_ARRAY),
            (&servers as _, Type::TEXT_ARRAY),
        ];
        self.query(WRITE_ZONES, &parameters).await.map(drop)
    }
}
