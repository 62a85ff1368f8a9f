//! A connection that is made again after any failure, and on which nothing waits for ever.

use std::error::Error;
use std::mem;
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row};

use super::Database;
use crate::world::error::WorldError;

/// The time for a small statement, and for connecting if that must come first.
pub(super) const TIMEOUT: Duration = Duration::from_secs(3);
/// How much longer than a statement's limit the database has to say that the limit has passed.
const GRACE: Duration = Duration::from_millis(500);
/// The classes of SQLSTATE that can pass without anyone's help: connections, the transaction's state (as on a standby),
/// conflicts, resources, and a server that is stopping or starting.
const TRANSIENT_CLASSES: [&str; 5] = ["08", "25", "40", "53", "57"];
/// Without a synchronous commit, the database could lose what it has confirmed. Under a stricter isolation level,
/// a lease's renewal and a write would refuse each other.
const SETTINGS: &str =
    "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
    SET default_transaction_isolation = 'read committed'";

pub(super) type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

pub(super) struct DatabaseError {
    pub(super) why: String,
    pub(super) is_transient: bool,
}

impl From<tokio_postgres::Error> for DatabaseError {
    fn from(error: tokio_postgres::Error) -> Self {
        let is_transient = |state: &SqlState| TRANSIENT_CLASSES.iter().any(|class| state.code().starts_with(class));
        let why = match (error.as_db_error(), error.source()) {
            (Some(refusal), _) => refusal.message().into(),
            (None, Some(cause)) => format!("{error}: {cause}"),
            (None, None) => error.to_string(),
        };
        Self { why, is_transient: error.code().is_none_or(is_transient) }
    }
}

impl From<DatabaseError> for WorldError {
    fn from(error: DatabaseError) -> Self {
        Self::new(error.why, "check the URL, that the database runs, and that its user may create and write tables")
    }
}

pub(super) struct Connection {
    pub(super) database: Database,
    open: Option<OpenConnection>,
}

struct OpenConnection {
    client: Client,
    statement_timeout: Duration,
    task: JoinHandle<Result<(), tokio_postgres::Error>>,
}

impl Drop for OpenConnection {
    /// The task would otherwise wait for the answer of a database that is out of reach.
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Connection {
    pub(super) fn new(database: Database) -> Self {
        Self { database, open: None }
    }

    /// Runs one statement, which is a transaction by itself. After an error, it may or may not have taken effect.
    pub(super) async fn query(
        &mut self,
        statement: &str,
        parameters: &[Parameter<'_>],
        limit: Duration,
    ) -> Result<Vec<Row>, DatabaseError> {
        let open = self.take_or_open(limit).await?;
        let rows = within(limit + GRACE, open.client.query_typed(statement, parameters)).await?;
        self.open = Some(open);
        Ok(rows)
    }

    /// Runs several statements as one transaction.
    pub(super) async fn run_script(&mut self, script: &str) -> Result<(), DatabaseError> {
        let open = self.take_or_open(TIMEOUT).await?;
        within(TIMEOUT + GRACE, open.client.batch_execute(script)).await?;
        self.open = Some(open);
        Ok(())
    }

    /// The database must apply the `limit` too. A backend that waits for a lock does not notice that its client has gone,
    /// so each retry would leave one more behind.
    async fn take_or_open(&mut self, limit: Duration) -> Result<OpenConnection, DatabaseError> {
        let mut open = match self.open.take().filter(|open| !open.client.is_closed()) {
            Some(open) => open,
            None => {
                let connecting = self.database.config.connect(self.database.tls.clone());
                let (client, connection) = within(TIMEOUT, connecting).await?;
                OpenConnection { client, statement_timeout: Duration::ZERO, task: tokio::spawn(connection) }
            }
        };
        if mem::replace(&mut open.statement_timeout, limit) != limit {
            let settings = format!("SET statement_timeout = {}; {SETTINGS}", limit.as_millis());
            within(TIMEOUT, open.client.batch_execute(&settings)).await?;
        }
        Ok(open)
    }
}

async fn within<T>(
    limit: Duration,
    call: impl Future<Output = Result<T, tokio_postgres::Error>>,
) -> Result<T, DatabaseError> {
    let late = |_| DatabaseError { why: format!("it did not answer within {} s", limit.as_secs()), is_transient: true };
    Ok(timeout(limit, call).await.map_err(late)??)
}
