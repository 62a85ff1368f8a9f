//! A running program, and what it has printed.

use std::io::Write;
use std::process::{Child, Command, Stdio};

use super::transcript::Transcript;
use super::{Monitor, poll};

/// Dropping it kills the process and, on Unix, those that it has started.
pub struct Process {
    child: Child,
    output: Transcript,
    log: Transcript,
}

#[derive(Debug)]
pub struct Ended {
    pub status: Option<i32>,
    pub output: String,
    pub log: String,
}

impl Process {
    pub(super) fn spawn(command: &mut Command) -> Self {
        // As under a shell, the process leads a process group of its own, which its children join.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(command, 0);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (output, log) =
            (Transcript::of(child.stdout.take().unwrap()), Transcript::of(child.stderr.take().unwrap()));
        Self { child, output, log }
    }

    /// Waits for a line that contains `text`, on standard output or standard error.
    #[track_caller]
    pub fn line_with(&self, text: &str) -> String {
        self.line_below(text, 0)
    }

    /// Waits for the command that is printed under a heading.
    #[track_caller]
    pub fn command_under(&self, heading: &str) -> String {
        self.line_below(heading, 1)
    }

    /// The `join` command that is printed under a heading, without the program's name.
    #[track_caller]
    pub fn arguments_under(&self, heading: &str) -> String {
        format!("join {}", self.command_under(heading).split_once(" join ").unwrap().1)
    }

    #[track_caller]
    pub fn invite(&self) -> String {
        self.arguments_under("To join:").split(' ').nth(1).unwrap().into()
    }

    /// The address at which a server really listens.
    #[track_caller]
    pub fn listener(&self) -> std::net::SocketAddr {
        let line = self.line_with("Serving ");
        line.split_once(" on ").unwrap().1.split(' ').next().unwrap().trim_end_matches('.').parse().unwrap()
    }

    #[track_caller]
    pub fn monitor(&self) -> Monitor {
        Monitor::at(&self.line_with("Monitor: "))
    }

    #[track_caller]
    pub fn page_for_play(&self) -> Monitor {
        Monitor::at(&self.line_with("Play: "))
    }

    pub fn has_logged(&self, text: &str) -> bool {
        self.log.text().contains(text)
    }

    pub fn type_line(&mut self, line: &str) {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
    }

    /// Sends SIGKILL to this process alone.
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
    }

    /// Sends SIGINT to the whole process group, as a terminal does.
    #[cfg(unix)]
    pub fn press_ctrl_c(&self) {
        assert!(signal("INT", &format!("-{}", self.child.id())));
    }

    /// Sends SIGHUP to the whole process group, as a shell does when its terminal closes.
    #[cfg(unix)]
    pub fn hang_up(&self) {
        assert!(signal("HUP", &format!("-{}", self.child.id())));
    }

    /// Sends SIGTERM to this process alone, as a service manager does.
    #[cfg(unix)]
    pub fn terminate(&self) {
        assert!(signal("TERM", &self.child.id().to_string()));
    }

    /// Stops the process where it is, or lets it go on.
    #[cfg(unix)]
    pub fn set_paused(&self, is_paused: bool) {
        assert!(signal(if is_paused { "STOP" } else { "CONT" }, &self.child.id().to_string()));
    }

    /// Waits for the process to end, and also for its children, since they hold its log open.
    #[track_caller]
    pub fn finish(mut self) -> Ended {
        let has_ended = poll(|| self.is_over().then_some(())).is_some();
        assert!(has_ended, "it still runs, or has left a process behind:\n{}", self.printed());
        Ended { status: self.child.wait().unwrap().code(), output: self.output.text(), log: self.log.text() }
    }

    #[track_caller]
    fn line_below(&self, text: &str, distance: usize) -> String {
        let find = |stream: &Transcript| {
            stream.text().lines().skip_while(|line| !line.contains(text)).nth(distance).map(String::from)
        };
        let outcome = poll(|| {
            let is_over = self.is_over();
            let line = find(&self.output).or_else(|| find(&self.log));
            (line.is_some() || is_over).then_some(line)
        });
        let Some(line) = outcome.flatten() else { panic!("it has not printed {text:?}, but:\n{}", self.printed()) };
        line
    }

    pub fn is_over(&self) -> bool {
        self.output.is_complete() && self.log.is_complete()
    }

    pub fn printed(&self) -> String {
        self.output.text() + &self.log.text()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // The group's leader is only reaped after this, so the group's id cannot have been reused yet.
        #[cfg(unix)]
        if !self.is_over() {
            signal("KILL", &format!("-{}", self.child.id()));
        }
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            eprintln!("--- process {} printed:\n{}", self.child.id(), self.printed());
        }
    }
}

#[cfg(unix)]
pub(super) fn signal(name: &str, target: &str) -> bool {
    Command::new("sh").args(["-c", &format!("kill -s {name} -- {target}")]).output().is_ok_and(|it| it.status.success())
}

impl Ended {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.status == Some(0) && !self.log.contains("error"), "{self:#?}");
        self
    }

    #[track_caller]
    pub fn failed(self, status: i32, complaint: &str) -> Self {
        let error = self.log.split_once("error").map_or("", |(_, error)| error);
        assert!(self.status == Some(status) && error.contains(complaint), "not {status} with {complaint:?}: {self:#?}");
        self
    }

    /// What the closing summary says of the node's store: how many entities it has, and their checksum.
    #[track_caller]
    pub fn store(&self) -> &str {
        let line = self.output.lines().find(|line| line.starts_with("  store "));
        let Some((_, store)) = line.and_then(|line| line.split_once(": ")) else { panic!("no store: {self:#?}") };
        store
    }
}
