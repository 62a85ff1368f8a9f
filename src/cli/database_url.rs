use plugsync_storage::Database;
use plugsync_workspace_model::document::Diagnostic;

/// Reads a database's URL. As for PostgreSQL's own programs, the password may be in the environment instead, where other
/// users cannot see it.
pub(super) fn parse(url: &str) -> Result<Database, Diagnostic> {
    Ok(Database::new(url, std::env::var("PGPASSWORD").ok().as_deref())?)
}
