//! One game's row and records in a database.

use std::time::Duration;

use plugsync_persistence::Selection;
use plugsync_workspace_model::Problem;
use tokio_postgres::types::Type;

use super::Database;
use super::connection::{Connection, DatabaseError, Parameter, TIMEOUT};
use super::servers::ServerLease;
use crate::world::error::WorldError;
use crate::world::records::{Changes, WorldRecords};
use crate::world::sections::key_of;

const FORMAT: i32 = 1;
/// The lock keeps processes that start together from creating the tables twice. Its number is "plgs" in ASCII.
const CREATE_TABLES: &str = "SELECT pg_advisory_xact_lock(1886152563);
    CREATE TABLE IF NOT EXISTS plugsync_worlds (
        game text PRIMARY KEY, format integer NOT NULL, players_secret bytea, identity text,
        epoch bigint NOT NULL DEFAULT 0, lease_ends timestamptz NOT NULL DEFAULT '-infinity', host text,
        commits bigint NOT NULL DEFAULT 0);
    CREATE TABLE IF NOT EXISTS plugsync_records (
        game text, section text, key text, value text NOT NULL, PRIMARY KEY (game, section, key));
    CREATE TABLE IF NOT EXISTS plugsync_servers (
        game text, server text, lease_ends timestamptz NOT NULL, PRIMARY KEY (game, server));
    CREATE TABLE IF NOT EXISTS plugsync_zones (
        game text, connector text, zone integer, server text, epoch bigint NOT NULL,
        PRIMARY KEY (game, connector, zone, server))";
/// A write is the next commit, or a second try of the last. So a first try that arrives late cannot undo later commits.
const WRITE: &str = "WITH fence AS (
        UPDATE plugsync_worlds SET commits = $3 WHERE game = $1 AND epoch = $2 AND commits IN ($3 - 1, $3) RETURNING game
    ), changes AS (
        SELECT game, section, key, value FROM fence, unnest($4, $5, $6) AS change (section, key, value)
    ), removed AS (
        DELETE FROM plugsync_records AS old USING changes AS new
        WHERE new.value IS NULL AND (old.game, old.section, old.key) = (new.game, new.section, new.key)
    ), written AS (
        INSERT INTO plugsync_records SELECT * FROM changes WHERE value IS NOT NULL
        ON CONFLICT (game, section, key) DO UPDATE SET value = excluded.value
    ) SELECT FROM fence";
/// It has no join, since without statistics the planner picks a nested loop, whose time grows with the square of the world.
const READ_ALL_BUT: &str = "SELECT key, max(value) FROM (
        SELECT key, value FROM plugsync_records WHERE game = $1 AND section = $2 UNION ALL SELECT unnest($3), NULL
    ) AS stored_and_skipped GROUP BY key HAVING count(value) = count(*)";
const READ_PAGE: &str =
    "SELECT key, value FROM plugsync_records WHERE game = $1 AND section = $2 AND key > $3 ORDER BY key LIMIT $4";
/// A write is given a further second for each this many bytes.
const SLOWEST_BYTES_PER_S: usize = 1 << 20;
const READ_TIMEOUT: Duration = Duration::from_secs(600);

/// What keeps a game's invites valid, whichever process hosts it.
pub struct GameKeys {
    /// The players' secret.
    pub players_secret: [u8; 16],
    /// A certificate and its private key, in PEM.
    pub identity: String,
}

/// A connection to a database, for one game.
pub struct GameRegistry {
    connection: Connection,
    game: String,
    pub(super) server: Option<ServerLease>,
}

impl Clone for GameRegistry {
    /// The clone makes a connection of its own.
    fn clone(&self) -> Self {
        Self {
            connection: Connection::new(self.connection.database.clone()),
            game: self.game.clone(),
            server: self.server.clone(),
        }
    }
}

impl GameRegistry {
    /// Connects, and creates the tables and the game's row if they are missing.
    pub async fn open(database: &Database, game: &str) -> Result<Self, Problem> {
        let mut registry = Self { connection: Connection::new(database.clone()), game: game.into(), server: None };
        let prepared = registry.prepare().await;
        prepared.map_err(|error| registry.problem("use", error))?;
        Ok(registry)
    }

    /// The games that have a world in a database.
    pub async fn games(database: &Database) -> Result<Vec<String>, Problem> {
        let mut connection = Connection::new(database.clone());
        let games = async {
            if !has_tables(&mut connection).await? {
                return Ok(Vec::new());
            }
            let rows = connection.query("SELECT game FROM plugsync_worlds WHERE commits > 0 ORDER BY 1", &[], TIMEOUT);
            Ok::<_, DatabaseError>(rows.await?.iter().map(|row| row.try_get(0)).collect::<Result<_, _>>()?)
        };
        games.await.map_err(|error| WorldError::from(error).into_problem(&format!("use {database}")))
    }

    async fn prepare(&mut self) -> Result<(), WorldError> {
        // A user who may not create tables can use those that exist.
        if !has_tables(&mut self.connection).await? {
            self.connection.run_script(CREATE_TABLES).await?;
        }
        let add = "INSERT INTO plugsync_worlds (game, format) VALUES ($1, $2)
            ON CONFLICT (game) DO UPDATE SET game = $1 RETURNING format";
        let rows = self.query(add, &[(&FORMAT, Type::INT4)]).await?;
        match rows.first().and_then(|row| row.try_get::<_, i32>(0).ok()) {
            Some(FORMAT) => Ok(()),
            _ => Err(WorldError::new(format!("its world is not of format {FORMAT}"), "update plugsync")),
        }
    }

    /// The game's keys. The first process to ask makes its `new` ones the game's.
    pub async fn keys(&mut self, new: &GameKeys) -> Result<GameKeys, Problem> {
        let statement = "UPDATE plugsync_worlds SET players_secret = coalesce(players_secret, $2),
            identity = coalesce(identity, $3) WHERE game = $1 RETURNING players_secret, identity";
        let rows = self.query(statement, &[(&&new.players_secret[..], Type::BYTEA), (&new.identity, Type::TEXT)]).await;
        let keys = rows.map_err(WorldError::from).and_then(|rows| {
            let keys = rows.first().and_then(|row| {
                let players_secret = row.try_get::<_, &[u8]>(0).ok()?.try_into().ok()?;
                Some(GameKeys { players_secret, identity: row.try_get(1).ok()? })
            });
            keys.ok_or_else(|| WorldError::damaged("its players' secret is not 16 bytes"))
        });
        keys.map_err(|error| self.problem("use", error))
    }

    /// Reads the whole world, as of one commit. A host may be running.
    pub async fn export(&mut self) -> Result<WorldRecords, Problem> {
        self.export_without(&[]).await
    }

    pub(super) async fn export_without(&mut self, sections: &[String]) -> Result<WorldRecords, Problem> {
        self.read(sections).await.map_err(|error| self.problem("read the world in", error.into()))
    }

    async fn read(&mut self, except: &[String]) -> Result<WorldRecords, DatabaseError> {
        let statement = "SELECT section, key, value FROM plugsync_records WHERE game = $1 AND section <> ALL($2)";
        let parameters: [Parameter<'_>; 2] = [(&self.game, Type::TEXT), (&except, Type::TEXT_ARRAY)];
        let mut records = WorldRecords::default();
        for row in self.connection.query(statement, &parameters, READ_TIMEOUT).await? {
            records.0.insert((row.try_get(0)?, row.try_get(1)?), row.try_get(2)?);
        }
        Ok(records)
    }

    /// Reads the keys and values of some entities. Their size is not known, so each try is given twice as long as the last.
    pub(super) async fn read_entities(
        &mut self,
        section: &str,
        selection: &Selection,
        earlier_tries: u32,
    ) -> Result<Vec<(String, String)>, DatabaseError> {
        let limit = TIMEOUT.saturating_mul(2_u32.saturating_pow(earlier_tries)).min(READ_TIMEOUT);
        let [game, section]: [Parameter<'_>; 2] = [(&self.game, Type::TEXT), (&section, Type::TEXT)];
        let rows = match selection {
            Selection::AllBut(except) => {
                let except = Vec::from_iter(except.iter().map(ToString::to_string));
                self.connection.query(READ_ALL_BUT, &[game, section, (&except, Type::TEXT_ARRAY)], limit).await?
            }
            Selection::Page { after, length } => {
                let (after, length) = (key_of(*after), i64::try_from(*length).unwrap_or(i64::MAX));
                let parameters = [game, section, (&after, Type::TEXT), (&length, Type::INT8)];
                self.connection.query(READ_PAGE, &parameters, limit).await?
            }
        };
        rows.iter().map(|row| Ok((row.try_get(0)?, row.try_get(1)?))).collect()
    }

    /// Stores a whole world. The database must hold none of this game yet.
    pub async fn import(&mut self, records: WorldRecords) -> Result<(), Problem> {
        // The new epoch fences off a host that has started a new world, and saved nothing yet.
        let claim = "UPDATE plugsync_worlds SET epoch = epoch + 1 WHERE game = $1 AND commits = 0 RETURNING epoch";
        let imported = async {
            match self.query(claim, &[]).await?.first() {
                Some(row) => self.write(row.try_get(0)?, 1, &records.into_changes()).await,
                None => Ok(false),
            }
        };
        let occupied = || {
            let help = "use another database, or delete that game's rows from `plugsync_worlds` and `plugsync_records`";
            WorldError::new("it has a world of this game already", help)
        };
        let imported =
            imported.await.map_err(WorldError::from).and_then(|done| done.then_some(()).ok_or_else(occupied));
        imported.map_err(|error| self.problem("copy the world to", error))
    }

    /// Makes some changes as the commit with this `number`. Returns `false` instead if the writer has been fenced off.
    pub(super) async fn write(&mut self, epoch: i64, number: i64, changes: &Changes) -> Result<bool, DatabaseError> {
        let (sections, keys): (Vec<_>, Vec<_>) = changes.0.keys().map(|(section, key)| (section, key)).unzip();
        let values = Vec::from_iter(changes.0.values());
        let bytes: usize = changes.0.values().flatten().map(String::len).sum();
        let parameters: [Parameter<'_>; 6] = [
            (&self.game, Type::TEXT),
            (&epoch, Type::INT8),
            (&number, Type::INT8),
            (&sections, Type::TEXT_ARRAY),
            (&keys, Type::TEXT_ARRAY),
            (&values, Type::TEXT_ARRAY),
        ];
        let limit = TIMEOUT + Duration::from_secs((bytes / SLOWEST_BYTES_PER_S) as u64);
        Ok(!self.connection.query(WRITE, &parameters, limit).await?.is_empty())
    }

    /// Runs a small statement, whose `$1` is the game.
    pub(super) async fn query(
        &mut self,
        statement: &str,
        further: &[Parameter<'_>],
    ) -> Result<Vec<tokio_postgres::Row>, DatabaseError> {
        let game: Parameter<'_> = (&self.game, Type::TEXT);
        self.connection.query(statement, &[&[game], further].concat(), TIMEOUT).await
    }

    pub(super) fn problem(&self, action: &str, error: WorldError) -> Problem {
        error.into_problem(&format!("{action} {}", self.connection.database))
    }
}

async fn has_tables(connection: &mut Connection) -> Result<bool, DatabaseError> {
    let statement = "SELECT WHERE to_regclass('plugsync_zones') IS NOT NULL";
    Ok(!connection.query(statement, &[], TIMEOUT).await?.is_empty())
}
