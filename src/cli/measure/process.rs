//! One of a game's processes, with whatever that process starts.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use plugsync_workspace_model::document::Diagnostic;
use process_wrap::std::{ChildWrapper, CommandWrap};

use super::command::{CommandTemplate, Placeholders};
use crate::cli::console;

pub(super) const POLL: Duration = Duration::from_millis(10);
/// How long a process gets to finish its log, once it has been asked to stop.
const EXIT_GRACE: Duration = Duration::from_secs(2);
/// How much of the end of a process's output is shown.
const SHOWN_BYTES: u64 = 4096;

/// Dropping it kills the process and its descendants.
pub(super) struct GameProcess {
    /// Such as `the server`.
    pub(super) name: String,
    pub(super) log: PathBuf,
    output: PathBuf,
    child: Box<dyn ChildWrapper>,
}

impl GameProcess {
    /// Its output goes to a file beside its log.
    pub(super) fn start(
        name: String,
        template: &CommandTemplate,
        values: &Placeholders<'_>,
    ) -> Result<Self, Diagnostic> {
        let output = values.log.with_extension("output.txt");
        let child = spawn(template, values, &output).map_err(|error| {
            let help = "give a program and its arguments; for pipes or variables, name a script";
            Diagnostic::new(format!("cannot start {name}, `{}`: {error}", template.program), help)
        })?;
        Ok(Self { name, log: values.log.into(), output, child })
    }

    pub(super) fn exit_status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// `what` happened, followed by the end of the process's output.
    pub(super) fn with_output(&self, what: &str) -> String {
        let mut bytes = Vec::new();
        let read = File::open(&self.output).and_then(|mut file| {
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(SHOWN_BYTES)))?;
            file.take(SHOWN_BYTES).read_to_end(&mut bytes)
        });
        let lines = Vec::from_iter(
            String::from_utf8_lossy(&bytes).lines().map(|line| console::printable(&line.replace('\t', " "))),
        );
        match read {
            Ok(1..) => format!("{what}. The output of {} ends with:\n    {}", self.name, lines.join("\n    ")),
            _ => format!("{what}. There is no output from {}", self.name),
        }
    }
}

fn spawn(template: &CommandTemplate, values: &Placeholders<'_>, output: &Path) -> io::Result<Box<dyn ChildWrapper>> {
    let (mut command, output) = (template.fill(values), File::create(output)?);
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output);
    let mut command = CommandWrap::from(command);
    #[cfg(unix)]
    command.wrap(process_wrap::std::ProcessGroup::leader());
    #[cfg(windows)]
    command.wrap(process_wrap::std::JobObject);
    command.spawn()
}

/// Asks the processes to stop, and waits a moment for them. Windows has no such request, so they are only killed there.
pub(super) fn stop(processes: &mut [GameProcess]) {
    #[cfg(unix)]
    for process in &*processes {
        const SIGTERM: i32 = 15;
        // This fails if the process has ended already.
        drop(process.child.signal(SIGTERM));
    }
    let deadline = Instant::now() + if cfg!(unix) { EXIT_GRACE } else { Duration::ZERO };
    while processes.iter_mut().any(|process| process.exit_status().is_none()) && Instant::now() < deadline {
        sleep(POLL);
    }
    processes.iter_mut().for_each(GameProcess::kill);
}

impl GameProcess {
    fn kill(&mut self) {
        // This fails if the process and all its descendants have ended already.
        if self.child.start_kill().is_ok() {
            drop(self.child.wait());
        }
    }
}

impl Drop for GameProcess {
    fn drop(&mut self) {
        self.kill();
    }
}
