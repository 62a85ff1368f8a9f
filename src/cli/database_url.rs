use plugsync_storage::Database;
use plugsync_workspace_model::document::Diagnostic;

/// Reads a database's URL, with the variables that complete it.
pub(super) fn parse(url: &str) -> Result<Database, Diagnostic> {
    Ok(Database::new(url, variable)?)
}

/// A variable of the environment. An empty one counts as unset.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}
