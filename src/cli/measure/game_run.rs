//! One run of a game: its server, and its clients, each behind a proxy of its own.

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use plugsync_proxy::{Protocol, Proxy, Traffic, links_of};
use plugsync_study::{LinkRates, PlannedRun};
use rand::RngExt;

use super::command::{CommandTemplate, Placeholders};
use super::interruption::Interruption;
use super::process::{self, GameProcess, POLL};
use crate::cli::CommandFailure;
use crate::cli::live::bad_input;

const LOOPBACK: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(Ipv4Addr::LOCALHOST), 0);
/// These are below the ports that systems hand out, one of which a proxy or a client could be given first.
const SERVER_PORTS: Range<u16> = 20_000..32_000;
/// A server may create its log just before it listens.
const TIME_TO_LISTEN: Duration = Duration::from_millis(300);
/// A server that has no log after this long may write it only once a client has come, or at its end.
const MAX_WAIT_FOR_LOG: Duration = Duration::from_secs(10);

pub(super) struct GameSetup<'a> {
    pub(super) server: &'a CommandTemplate,
    pub(super) client: &'a CommandTemplate,
    pub(super) clients: usize,
    pub(super) protocol: Protocol,
    pub(super) start_timeout: Duration,
    pub(super) interruption: &'a Interruption,
}

pub(super) struct FinishedRun {
    pub(super) truth: PathBuf,
    pub(super) views: Vec<(PathBuf, LinkRates)>,
}

struct RunningGame<'a> {
    setup: &'a GameSetup<'a>,
    name: &'a str,
    /// The server, and then the clients.
    processes: Vec<GameProcess>,
    proxies: Vec<Proxy>,
}

impl GameSetup<'_> {
    /// `None` if it was interrupted. In any case, all its processes have ended.
    pub(super) fn run(&self, planned: &PlannedRun, folder: &Path) -> Result<Option<FinishedRun>, CommandFailure> {
        let mut game = RunningGame { setup: self, name: &planned.name, processes: Vec::new(), proxies: Vec::new() };
        let rates = game.play(planned, folder);
        process::stop(&mut game.processes);
        if self.interruption.has_happened() && rates.is_ok() {
            return Ok(None);
        }
        let rates = rates?;
        let templates = [self.server].into_iter().chain(std::iter::repeat(self.client));
        if let Some((process, template)) = game.processes.iter().zip(templates).find(|(it, _)| !it.log.exists()) {
            let cause = if template.has("{log}") { "" } else { ", since its command has no `{log}`" };
            return Err(game.failure(process, &format!("wrote no log{cause}")));
        }
        let mut logs = game.processes.iter().map(|process| process.log.clone());
        Ok(logs.next().map(|truth| FinishedRun { truth, views: logs.zip(rates).collect() }))
    }

    /// A port that is free now, and that no other run of this process is given. The server takes it a moment later.
    fn free_address(&self) -> io::Result<SocketAddr> {
        static PORTS_TRIED: AtomicU32 = AtomicU32::new(0);
        let bind = |_| {
            // Starting from the process's id keeps two measurements on one machine apart.
            let offset = std::process::id().wrapping_mul(997).wrapping_add(PORTS_TRIED.fetch_add(1, Ordering::Relaxed));
            let address = (LOOPBACK.ip(), SERVER_PORTS.start + (offset % SERVER_PORTS.len() as u32) as u16);
            match self.protocol {
                Protocol::Udp => UdpSocket::bind(address).ok()?.local_addr().ok(),
                Protocol::Tcp => TcpListener::bind(address).ok()?.local_addr().ok(),
            }
        };
        SERVER_PORTS.into_iter().find_map(bind).ok_or_else(|| io::Error::other("no port on loopback is free"))
    }
}

impl RunningGame<'_> {
    /// What each client's link carried after the warm-up.
    fn play(
        &mut self,
        PlannedRun { trial, warmup, .. }: &PlannedRun,
        folder: &Path,
    ) -> Result<Vec<LinkRates>, CommandFailure> {
        let setup = self.setup;
        // This fits the signed 32 bits that many engines seed with.
        let seed = trial.seed.named("game").random().random::<u32>() >> 1;
        let (server, log) = (setup.free_address().map_err(bad_input)?, folder.join("server.csv"));
        let values = Placeholders { address: server, log: &log, seed, client: None };
        self.processes.push(GameProcess::start("the server".into(), setup.server, &values)?);
        self.wait(MAX_WAIT_FOR_LOG, |_| log.exists() || !setup.server.has("{log}"))?;
        self.wait(TIME_TO_LISTEN, |_| false)?;
        for number in 0..setup.clients {
            let links = links_of(&trial.network, trial.seed, number);
            let proxy = Proxy::start(setup.protocol, LOOPBACK, server, move |_| links.clone()).map_err(bad_input)?;
            let log = folder.join(format!("client-{number}.csv"));
            let values = Placeholders { address: proxy.address(), log: &log, seed, client: Some(number) };
            self.proxies.push(proxy);
            self.processes.push(GameProcess::start(format!("client {number}"), setup.client, &values)?);
        }
        self.wait(setup.start_timeout, |game| game.silent_client().is_none())?;
        if let Some(client) = self.silent_client().filter(|_| !setup.interruption.has_happened()) {
            let fix = match setup.protocol {
                _ if !setup.client.has("{port}") && !setup.client.has("{address}") => "give it `{address}` or `{port}`",
                Protocol::Udp => "if it uses TCP, add `--tcp`, and if it is slow to start, raise `--start-timeout-s`",
                Protocol::Tcp => "if it uses UDP, drop `--tcp`; check that the server listens on `{port}`",
            };
            return Err(self.failure(client, &format!("sent nothing through the proxy; {fix}")));
        }

        let [warmup, rest] = [*warmup, trial.duration - *warmup].map(|it| Duration::from_secs_f64(it.secs()));
        self.wait(warmup, |_| false)?;
        let (before, start) = (self.traffic(), Instant::now());
        self.wait(rest, |_| false)?;
        let rate = |from: u64, to: u64| (to - from) as f64 / start.elapsed().max(POLL).as_secs_f64();
        let rates = before.into_iter().zip(self.traffic()).map(|(from, to)| LinkRates {
            bytes: rate(from.bytes, to.bytes),
            packets: rate(from.packets, to.packets),
            dropped: rate(from.dropped, to.dropped),
        });
        Ok(rates.collect())
    }

    fn traffic(&self) -> Vec<Traffic> {
        self.proxies.iter().map(|proxy| proxy.traffic().into_iter().flat_map(|it| it.up_and_down).sum()).collect()
    }

    fn silent_client(&self) -> Option<&GameProcess> {
        let clients = self.processes[1..].iter().zip(self.traffic());
        clients.filter(|(_, traffic)| traffic.packets == 0).map(|(process, _)| process).next()
    }

    /// Waits until `is_done`, or the time is up. It is an error if a process ends.
    fn wait(&mut self, time: Duration, is_done: impl Fn(&Self) -> bool) -> Result<(), CommandFailure> {
        let start = Instant::now();
        loop {
            let statuses = Vec::from_iter(self.processes.iter_mut().map(GameProcess::exit_status));
            let mut ended =
                self.processes.iter().zip(&statuses).filter_map(|(process, status)| Some((process, (*status)?)));
            if let Some((process, status)) = ended.clone().find(|(_, status)| !status.success()) {
                return Err(self.failure(process, &format!("failed, with {status}")));
            }
            if let Some((process, _)) = ended.next() {
                return Err(self.failure(process, "ended before the run did; keep it running, or lower `--duration-s`"));
            }
            if self.setup.interruption.has_happened() || is_done(self) || start.elapsed() >= time {
                return Ok(());
            }
            sleep(POLL);
        }
    }

    fn failure(&self, process: &GameProcess, what: &str) -> CommandFailure {
        CommandFailure::Broken(process.with_output(&format!("in the run `{}`, {} {what}", self.name, process.name)))
    }
}
