use std::fmt::Display;

use plugsync_workspace_model::Problem;
use rusqlite::ErrorCode;

/// Why a stored world cannot be used, and what the user can do about it.
pub(super) struct WorldError {
    pub(super) why: String,
    pub(super) help: String,
}

impl WorldError {
    pub(super) fn new(why: impl Into<String>, help: impl Into<String>) -> Self {
        Self { why: why.into(), help: help.into() }
    }

    pub(super) fn into_problem(self, action: &str) -> Problem {
        Problem::new(format!("cannot {action}: {}", self.why), self.help)
    }

    pub(super) fn damaged(how: impl Display) -> Self {
        let help = "remove it and its `-wal` file and restore a backup, or name another file for a new world";
        Self::new(format!("it is damaged ({how})"), help)
    }

    pub(super) fn failing_disk(error: impl Display) -> Self {
        let help = "free some space and start again, which resumes from the last complete write";
        Self::new(format!("its disk is full or failing ({error})"), help)
    }

    pub(super) fn foreign() -> Self {
        Self::new("it is no stored world of plugsync", "name another file")
    }

    pub(super) fn read_only() -> Self {
        Self::new("it, its folder or its disk is read-only", "allow writing there, or copy it elsewhere")
    }
}

impl From<rusqlite::Error> for WorldError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => {
                Self::new("it is in use by another server or program", "stop that first")
            }
            Some(ErrorCode::NotADatabase) => Self::foreign(),
            Some(ErrorCode::ReadOnly) => Self::read_only(),
            Some(ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                Self::new("no file can be written there", "check that its folder exists, and is not read-only")
            }
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => Self::failing_disk(error),
            _ => Self::damaged(error),
        }
    }
}
