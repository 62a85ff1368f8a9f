use clap::Args;
use plugsync_storage::{Database, GameRegistry, WorldFile, WorldRecords};
use plugsync_workspace_model::Problem;
use plugsync_workspace_model::document::Diagnostic;

use super::live::bad_input;
use super::{CommandFailure, console, database_url};

/// Copy a stored world between an SQLite file and PostgreSQL
#[derive(Args)]
#[command(after_help = "Example: plugsync copy-world town.world.db postgres://game@db.example.org/worlds")]
pub(super) struct CopyWorld {
    /// A file, or a database's URL. Stop the world's servers first
    from: String,
    /// A new file, or the URL of a database that has no world of this game
    to: String,
    /// Which world to copy, if the database has several: its architecture's name
    #[arg(long, value_name = "NAME")]
    game: Option<String>,
}

enum Place {
    File(Box<WorldFile>, String),
    Database(Box<Database>),
}

impl Place {
    fn parse(text: &str) -> Result<Self, Diagnostic> {
        Ok(match Database::is_meant_by(text) {
            true => Self::Database(Box::new(database_url::parse(text)?)),
            false => Self::File(Box::new(WorldFile::new(text)), text.into()),
        })
    }
}

impl CopyWorld {
    pub(super) fn execute(self) -> Result<(), CommandFailure> {
        let (from, to) = (Place::parse(&self.from)?, Place::parse(&self.to)?);
        let runtime = plugsync_live::current_thread_runtime().map_err(bad_input)?;
        let copied = runtime.block_on(self.copy(&from, &to));
        // A DNS look-up cannot be cancelled, and must not hold up the exit.
        runtime.shutdown_background();
        Ok(console::print(&console::printable(&copied.map_err(Diagnostic::from)?))?)
    }

    /// Returns the line to print.
    async fn copy(&self, from: &Place, to: &Place) -> Result<String, Problem> {
        let records = match from {
            Place::File(file, _) => file.export()?,
            Place::Database(database) => self.export(database).await?,
        };
        let (game, count) = (records.game()?, records.len());
        if let Some(wanted) = self.game.as_ref().filter(|wanted| **wanted != game) {
            return Err(Problem::new(format!("the file's world is of `{game}`, not of `{wanted}`"), "remove `--game`"));
        }
        let destination = match to {
            Place::File(file, path) => file.import(records).map(|()| path.clone())?,
            Place::Database(database) => {
                GameRegistry::open(database, &game).await?.import(records).await.map(|()| database.to_string())?
            }
        };
        Ok(format!("Copied the world of `{game}` to {destination}: {count} records"))
    }

    async fn export(&self, database: &Database) -> Result<WorldRecords, Problem> {
        let games = GameRegistry::games(database).await?;
        let game = match (&self.game, &games[..]) {
            (_, []) => return Err(Problem::new(format!("{database} has no stored world"), "check the URL")),
            (Some(game), _) if !games.contains(game) => return Err(Problem::unknown("game", game, &games)),
            (Some(game), _) | (None, [game]) => game,
            (None, _) => {
                let message = format!("{database} has the worlds of {}", games.join(", "));
                return Err(Problem::new(message, "choose one with `--game`"));
            }
        };
        let mut registry = GameRegistry::open(database, game).await?;
        if !registry.lease_state().await?.has_ended {
            let message = format!("a server is running `{game}`, so a copy would lack what happens next");
            return Err(Problem::new(message, "stop its servers first"));
        }
        registry.export().await
    }
}
