//! Where `serve` keeps a world that has `persistence`.

use std::path::PathBuf;

use clap::Args;
use plugsync_live::SetupError;
use plugsync_refinery::Plan;
use plugsync_runtime::Hosting;
use plugsync_storage::Database;
use plugsync_study::slug;
use plugsync_workspace_model::document::Diagnostic;

use crate::cli::database_url;
use crate::cli::live::bad_input;

#[derive(Args)]
pub(super) struct StateFlags {
    /// The SQLite file that keeps the stores which have `persistence` [default: GAME.world.db, by the architecture's name]
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// Start a new world, and save nothing of it
    #[arg(long, conflicts_with = "state")]
    no_state: bool,
    /// Keep the world in PostgreSQL. Processes with the same database form one game, and take over from each other
    /// [default: PLUGSYNC_DATABASE]
    #[arg(long, value_name = "URL", conflicts_with_all = ["state", "no_state"])]
    database: Option<String>,
}

impl StateFlags {
    /// The database to use, if any. It is an error if the world has `persistence` and cannot be saved.
    pub(super) fn database(&self, plan: &Plan) -> Result<Option<Database>, Diagnostic> {
        if self.state.as_ref().is_some_and(|path| Database::is_meant_by(&path.to_string_lossy())) {
            return Err(Diagnostic::new("`--state` takes a file, and was given a database", "use `--database`"));
        }
        let default = || database_url::variable("PLUGSYNC_DATABASE").filter(|_| self.state.is_none() && !self.no_state);
        let database = self.database.clone().or_else(default).as_deref().map(database_url::parse).transpose()?;
        let is_saved = database.is_some() && !plan.architecture().persistent.is_empty();
        match Hosting::default().obstacle_to_saving(plan).filter(|_| is_saved) {
            Some(problem) => Err(problem.into()),
            None => Ok(database),
        }
    }

    /// The file to resume from and to save to, if any. It is an error if the world has `persistence` and cannot be
    /// saved.
    pub(super) fn file(&self, plan: &Plan, hosting: &Hosting) -> Result<Option<PathBuf>, Diagnostic> {
        let architecture = plan.architecture();
        if self.no_state || architecture.persistent.is_empty() {
            return Ok(self.state.clone());
        }
        if let Some(problem) = hosting.obstacle_to_saving(plan) {
            return Err(bad_input(format!("{problem}, or save nothing with `--no-state`")));
        }
        Ok(Some(self.state.clone().unwrap_or_else(|| format!("{}.world.db", slug(&architecture.name)).into())))
    }

    /// Words a setup error. If the default file was refused, it adds the flags that avoid that file, which the user may
    /// not know.
    pub(super) fn explain(&self, error: SetupError) -> Diagnostic {
        match error {
            SetupError::World(_) if self.state.is_none() => {
                bad_input(format!("{error}. `--state FILE` keeps the world elsewhere, and `--no-state` saves nothing"))
            }
            _ => bad_input(error),
        }
    }
}
