//! A temporary folder in which to start the real program.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use super::{AVATARS, Ended, Process};

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_plugsync");

pub struct Folder(tempfile::TempDir);

impl Folder {
    /// A new folder, with `avatars.ron` in it.
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap()).with("avatars.ron", AVATARS)
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Starts the program. The arguments are split and unquoted as a shell would.
    pub fn start(&self, arguments: &str) -> Process {
        self.spawn(Command::new(PROGRAM).args(shlex::split(arguments).unwrap()))
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> Ended {
        self.start(arguments).finish()
    }

    /// Starts a client, and waits until it plays.
    #[track_caller]
    pub fn join(&self, server: &Process, flags: &str) -> Process {
        let client = self.start(&format!("join {} {flags}", server.invite()));
        client.line_with("running client");
        client
    }

    /// Runs a command line in a shell, as when a user pastes it.
    #[cfg(unix)]
    pub fn paste(&self, line: &str) -> Process {
        self.spawn(Command::new("sh").args(["-c", &format!("exec {line}")]))
    }

    pub fn spawn(&self, command: &mut Command) -> Process {
        for setting in [
            "PLUGSYNC_LOG",
            "PLUGSYNC_MONITOR_TOKEN",
            "PLUGSYNC_CREDENTIALS",
            "PLUGSYNC_DATABASE",
            "PGPASSWORD",
            "PGSSLMODE",
            "PGSSLROOTCERT",
        ] {
            command.env_remove(setting);
        }
        Process::spawn(command.current_dir(&self.0))
    }
}
