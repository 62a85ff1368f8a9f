//! Three servers, two gateways, PostgreSQL and six trading bots run on a machine each, and are killed, paused and cut off
//! at random. `PLUGSYNC_FAULTS` is how many faults there are. If it is set, the machine is taken to be idle, and play must also
//! resume in time.

use std::env;
use std::process::Command;
use std::thread::sleep;
use std::time::{Duration, Instant};

use plugsync::model::Seed;
use plugsync::rand::RngExt;
use plugsync::rand::seq::SliceRandom;

use crate::support::{Folder, ITEMS, Lan, MARKET, Machine, PLAYERS, PROGRAM, Postgres, Process, Trader, wait_until};

const LEASE_S: u64 = 2;
const RESUMES_WITHIN: Duration = Duration::from_secs(5);
const ROOT: u32 = 0;
/// A bot is this program, running this test with this variable set.
const TEST: &str = "database_faults::no_fault_of_any_process_loses_an_acknowledged_trade";
const BOT_VARIABLE: &str = "PLUGSYNC_TEST_BOT";
/// A bot prints these, and its stall and item, when it finds its stall and after each trade that is acknowledged.
const FOUND: &str = "found ";
const TRADED: &str = "traded ";

#[derive(Debug, Clone, Copy)]
enum Fault {
    Kill,
    Pause,
    CutOff,
}

#[derive(Debug, Clone, Copy)]
enum Victim {
    Host,
    OtherServer,
    Gateway,
    Bot,
    Database,
}

/// A server, a gateway or a bot.
struct Member {
    machine: Machine,
    command: Command,
    process: Process,
    /// A bot's acknowledged trades before it was last killed.
    earlier_trades: usize,
}

impl Member {
    fn start(machine: Machine, mut command: Command, folder: &Folder) -> Self {
        Self { process: folder.spawn(&mut command), machine, command, earlier_trades: 0 }
    }

    fn serve(machine: Machine, workspace: &str, postgres: &Postgres, folder: &Folder) -> Self {
        let (database, address) = (postgres.url(), machine.address());
        let flags =
            format!("--workspace {workspace} --database {database} --timeout-s {LEASE_S} --listen {address}:7000");
        let mut command = machine.command(PROGRAM, ROOT);
        command.args(["serve", "market.ron"]).args(flags.split(' '));
        Self::start(machine, command, folder)
    }

    fn bot(machine: Machine, number: u8, invites: &str, folder: &Folder) -> Self {
        let mut command = machine.command(env::current_exe().unwrap(), ROOT);
        command.args([TEST, "--exact", "--ignored", "--nocapture"]).env(BOT_VARIABLE, format!("{number} {invites}"));
        Self::start(machine, command, folder)
    }

    fn is_host(&self, postgres: &Postgres) -> bool {
        let host = postgres.query("SELECT host FROM plugsync_worlds").unwrap_or_default();
        host.contains(&format!("{}:7000/", self.machine.address()))
    }

    fn trades(&self) -> usize {
        self.earlier_trades + self.process.printed().matches(TRADED).count()
    }

    fn set_fault(&mut self, fault: Fault, is_on: bool, folder: &Folder) {
        match fault {
            Fault::Kill if is_on => {
                self.process.kill();
                wait_until("the process has died", || self.process.is_over());
            }
            Fault::Kill => {
                // A new bot must find what the old one was last told.
                let printed = self.process.printed();
                let held =
                    printed.lines().rev().find_map(|line| line.strip_prefix(TRADED).or(line.strip_prefix(FOUND)));
                self.command.envs(held.map(|held| (format!("{BOT_VARIABLE}_HELD"), held)));
                self.earlier_trades = self.trades();
                self.process = folder.spawn(&mut self.command);
            }
            Fault::Pause => self.process.set_paused(is_on),
            Fault::CutOff => self.machine.set_cut_off(is_on),
        }
    }
}

/// Trades until the process is killed. It panics if it finds that the world has lost a trade.
fn be_bot(settings: &str) {
    let (number, invites) = settings.split_once(' ').unwrap();
    let held = env::var(format!("{BOT_VARIABLE}_HELD")).ok();
    let held =
        held.as_ref().and_then(|held| held.split_once(' ')).map(|(stall, item)| (stall.into(), item.parse().unwrap()));
    let report = |is_trade, stall: &str, item| println!("\n{}{stall} {item}", if is_trade { TRADED } else { FOUND });
    Trader::new(number.parse().unwrap(), held, &report, &|| false)
        .run(|| invites.split(' ').map(String::from).collect());
}

/// Waits until each bot has made a trade that began after this call.
#[track_caller]
fn wait_for_trades<'a>(bots: impl Iterator<Item = &'a Member>) {
    let before = Vec::from_iter(bots.map(|bot| (bot, bot.trades())));
    wait_until("every bot trades", || {
        assert!(before.iter().all(|(bot, _)| !bot.process.is_over()), "a bot has found a fault");
        before.iter().all(|(bot, trades)| bot.trades() > trades + 1)
    });
}

/// All servers share the one zone, so trades cross servers as before. But each failover reads the database.
fn divided_market() -> String {
    let placement = "interest: Interest(radius: 10), placement: Cluster(zones: Zones(area: (100, 100), border: 10))";
    MARKET.replace("Bool}", r#"Bool, "position": Position}"#).replace("placement: Cluster", placement)
}

#[track_caller]
fn assert_each_item_is_stored_once(postgres: &Postgres) {
    let statement = "SELECT count(*), count(DISTINCT item) FROM plugsync_records,
        jsonb_array_elements(value::jsonb -> 'items') AS item WHERE section LIKE 'entities %'";
    assert_eq!(postgres.query(statement).unwrap(), format!("{ITEMS}|{ITEMS}"));
}

#[test]
#[ignore = "needs PostgreSQL, and root for network namespaces"]
fn no_fault_of_any_process_loses_an_acknowledged_trade() {
    if let Ok(settings) = env::var(BOT_VARIABLE) {
        return be_bot(&settings);
    }
    let chosen_count = env::var("PLUGSYNC_FAULTS").ok().map(|count| count.parse().unwrap());
    let count = chosen_count.unwrap_or(15);
    let (folder, mut lan) = (Folder::new().with("market.ron", divided_market()), Lan::new());
    let database_machine = lan.add_machine();
    let mut postgres = Postgres::start_on(Some(database_machine.clone()));
    let workspaces = ["server", "server", "server", "gateway", "gateway"];
    let mut members = Vec::from(workspaces.map(|it| Member::serve(lan.add_machine(), it, &postgres, &folder)));
    let (servers, gateways, bots) = (0..3, 3..5, 5..5 + usize::from(PLAYERS));
    let invites = Vec::from_iter(members[gateways.clone()].iter().map(|gateway| gateway.process.invite())).join(" ");
    members.extend((0..PLAYERS).map(|number| Member::bot(lan.add_machine(), number, &invites, &folder)));
    wait_for_trades(members[bots.clone()].iter());

    let random = &mut Seed::new(count as u64).random();
    let victims = [Victim::Host, Victim::OtherServer, Victim::Gateway, Victim::Database, Victim::Bot];
    let kinds = victims.into_iter().flat_map(|it| [Fault::Kill, Fault::Pause, Fault::CutOff].map(|fault| (it, fault)));
    let mut faults = Vec::from_iter(kinds.cycle().take(count));
    faults.shuffle(random);
    for (victim, fault) in faults {
        sleep(Duration::from_millis(random.random_range(0..1000)));
        let find_host = || servers.clone().find(|index| members[*index].is_host(&postgres));
        wait_until("there is a host", || find_host().is_some());
        let host = find_host().unwrap_or_default();
        let index = match victim {
            Victim::Host => Some(host),
            Victim::OtherServer => Some((host + random.random_range(1..servers.len())) % servers.len()),
            Victim::Gateway => Some(random.random_range(gateways.clone())),
            Victim::Bot => Some(random.random_range(bots.clone())),
            Victim::Database => None,
        };
        let mut set_fault = |members: &mut [Member], is_on| match (index, fault) {
            (Some(index), _) => members[index].set_fault(fault, is_on, &folder),
            (None, Fault::Kill) if is_on => postgres.kill(),
            (None, Fault::Kill) => postgres.restart(),
            (None, Fault::Pause) => postgres.set_paused(is_on),
            (None, Fault::CutOff) => database_machine.set_cut_off(is_on),
        };
        set_fault(&mut members, true);
        // Play must resume without a lost server or gateway. For a bot or the database, it resumes when that is back.
        let is_awaited = matches!(victim, Victim::Bot | Victim::Database);
        if is_awaited {
            sleep(Duration::from_millis(random.random_range(500..3000 * LEASE_S)));
            set_fault(&mut members, false);
        }
        let start = Instant::now();
        wait_for_trades(members[bots.clone()].iter());
        let waited = start.elapsed();
        println!("{victim:?} {fault:?}: all trade again after {:.1} s", waited.as_secs_f64());
        assert!(
            chosen_count.is_none()
                || waited <= RESUMES_WITHIN + Duration::from_secs(if is_awaited { 0 } else { LEASE_S })
        );
        if !is_awaited {
            set_fault(&mut members, false);
        }
        wait_for_trades(members[bots.clone()].iter());
        assert_each_item_is_stored_once(&postgres);
        assert!(members.iter().all(|member| !member.process.is_over()), "a process has ended by itself");
    }
    println!("{} trades were acknowledged", members[bots].iter().map(Member::trades).sum::<usize>());
}
