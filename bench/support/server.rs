//! A real `plugsync serve`, watched through its monitor and through `/proc`.

use std::fs;
use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Instant;

use plugsync_live::Invite;

use crate::support::{Outcome, program};

/// The unit of the times in `/proc`, which Linux fixes.
const JIFFY_S: f64 = 0.01;

pub struct Server {
    pub invite: Invite,
    monitor: String,
    token: String,
    process: Process,
}

/// The server's figures at one moment. Counts and sums are since its start.
#[derive(Clone, Copy)]
pub struct Reading {
    pub at: Instant,
    pub peers: usize,
    pub ticks: f64,
    pub ticking_s: f64,
    pub recent_longest_tick_s: f64,
    pub processor_s: f64,
}

/// Ends the server however the benchmark ends.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl Server {
    pub fn start(arguments: &[&str]) -> Outcome<Self> {
        let mut command = program();
        command.arg("serve").args(arguments).arg("--monitor").env("PLUGSYNC_LOG", "warn").stdout(Stdio::piped());
        let mut process = Process(command.spawn()?);
        let mut lines = BufReader::new(process.0.stdout.take().ok_or("the server has no output")?).lines();
        let mut after = |mark: &str| {
            let rest = lines.find_map(|line| Some(line.ok()?.split_once(mark)?.1.to_owned()));
            rest.ok_or(format!("the server ended without printing {mark:?}"))
        };
        let (url, invite) = (after("Monitor: http://")?, after(" join ")?.parse()?);
        let (monitor, token) = url.split_once("/#token=").ok_or("the monitor's address has no token")?;
        Ok(Self { invite, monitor: monitor.into(), token: token.into(), process })
    }

    pub fn read(&self) -> Outcome<Reading> {
        let metrics = self.metrics()?;
        let metric = |name| number_after(&metrics, name);
        Ok(Reading {
            at: Instant::now(),
            peers: metric("plugsync_peers ")? as usize,
            ticks: metric("plugsync_ticks_total ")?,
            ticking_s: metric("plugsync_tick_seconds_total ")?,
            recent_longest_tick_s: metric("plugsync_tick_recent_longest_seconds ")?,
            processor_s: self.processor_s()?,
        })
    }

    pub fn peak_bytes(&self) -> Outcome<f64> {
        Ok(1024.0 * number_after(&self.proc_file("status")?, "VmHWM:")?)
    }

    fn processor_s(&self) -> Outcome<f64> {
        let stat = self.proc_file("stat")?;
        // After the program's name, the 12th and 13th fields are its time in user mode and in the kernel.
        let fields = stat.rsplit_once(')').ok_or("the server's stat has no name")?.1.split_whitespace();
        Ok(JIFFY_S * fields.skip(11).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()?)
    }

    fn proc_file(&self, name: &str) -> io::Result<String> {
        fs::read_to_string(format!("/proc/{}/{name}", self.process.0.id()))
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
