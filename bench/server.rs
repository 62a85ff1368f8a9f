//! A real `plugsync serve`, watched through its monitor and through the operating system.

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use plugsync_live::Invite;
use sysinfo::{Pid, ProcessesToUpdate, System};

use crate::support::{Outcome, program};

pub struct Server {
    pub invite: Invite,
    program: PathBuf,
    monitor: String,
    token: String,
    process: KillOnDrop,
}

/// The server's figures at one moment. Counts and sums are since its start.
#[derive(Clone, Copy)]
pub struct ServerStats {
    pub at: Instant,
    pub peers: usize,
    pub ticks: f64,
    pub ticking_s: f64,
    pub recent_longest_tick_s: f64,
    pub processor_s: f64,
    pub memory_bytes: u64,
}

/// Kills a child process when it is dropped, however the benchmark ends.
pub struct KillOnDrop(pub Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Server {
    pub fn start(arguments: &[&str]) -> Outcome<Self> {
        Self::start_with(program().get_program().as_ref(), arguments)
    }

    /// Starts the server of any build of the program.
    pub fn start_with(program: &Path, arguments: &[&str]) -> Outcome<Self> {
        let mut command = Command::new(program);
        command.arg("serve").args(arguments).arg("--monitor").env("PLUGSYNC_LOG", "warn").stdout(Stdio::piped());
        let mut process = KillOnDrop(command.spawn()?);
        let mut lines = BufReader::new(process.0.stdout.take().ok_or("the server has no output")?).lines();
        let mut after = |mark: &str| {
            let rest = lines.find_map(|line| Some(line.ok()?.split_once(mark)?.1.to_owned()));
            rest.ok_or(format!("the server ended without printing {mark:?}"))
        };
        let (url, invite) = (after("Monitor: http://")?, after(" join ")?.parse()?);
        let (monitor, token) = url.split_once("/#token=").ok_or("the monitor's address has no token")?;
        Ok(Self { invite, program: program.into(), monitor: monitor.into(), token: token.into(), process })
    }

    /// Runs `join --bots`. Returns what it printed, and whether all bots joined and stayed connected.
    pub fn run_bots(&self, bots: u32, duration_s: f64) -> Outcome<(String, bool)> {
        let flags = [format!("--bots={bots}"), format!("--duration-s={duration_s}")];
        let output = self.join().args(flags).output()?;
        let printed = String::from_utf8([output.stdout, output.stderr].concat())?;
        eprint!("{printed}");
        Ok((printed, output.status.success()))
    }

    /// The `join` command of the server's own build.
    pub fn join(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.arg("join").arg(self.invite.to_string()).env("PLUGSYNC_LOG", "off");
        command
    }

    pub fn read(&self) -> Outcome<ServerStats> {
        let metrics = self.metrics()?;
        let metric = |name| number_after(&metrics, name);
        let (mut system, pid) = (System::new()?, Pid::from_u32(self.process.0.id()));
        system.refresh_processes(ProcessesToUpdate::Some(&[pid]), false);
        let process = system.process(pid).ok_or("the server is gone")?;
        Ok(ServerStats {
            at: Instant::now(),
            peers: metric("plugsync_peers ")? as usize,
            ticks: metric("plugsync_ticks_total ")?,
            ticking_s: metric("plugsync_tick_seconds_total ")?,
            recent_longest_tick_s: metric("plugsync_tick_recent_longest_seconds ")?,
            processor_s: process.accumulated_cpu_time() as f64 / 1e3,
            memory_bytes: process.memory(),
        })
    }

    fn metrics(&self) -> io::Result<String> {
        let mut stream = TcpStream::connect(&self.monitor)?;
        stream
            .write_all(format!("GET /metrics?token={} HTTP/1.0\r\nHost: localhost\r\n\r\n", self.token).as_bytes())?;
        io::read_to_string(stream)
    }
}

fn number_after(text: &str, label: &str) -> Outcome<f64> {
    let number = text.lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next());
    Ok(number.ok_or(format!("the server does not tell its {label}"))?.parse()?)
}
