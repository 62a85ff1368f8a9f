//! The functions of a test net.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{c_char, c_void};
use std::mem;

use plugsync::model::Problem;
use plugsync::prelude::{Game, TestNet};

use super::config::{Config, read_config};
use super::errors::{Outcome, catch, guard};
use super::games::{GAMES, GameHandle, PLUGSYNC_SERVER};
use super::pointers::{Output, read, required_text, text};
use crate::game::{Connection, OpenGame};
use crate::handles::Handles;
use crate::{Shape, StepFailure, World};

static TEST_NETS: Handles<OpenTestNet> = Handles::new("test net");
const MAX_SECONDS: f64 = 1e6;

/// A test net's handle. It is never 0.
pub type TestNetHandle = u64;

/// A dedicated server and its players, on an emulated network in virtual time.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct TestOptions {
    /// A preset such as `4g`, or a network in RON.
    pub network: *const c_char,
    /// As in the options of a host.
    pub module: *const c_char,
    /// It fixes everything.
    pub seed: u64,
    /// Frames a second. 0 means 60.
    pub frame_hz: f64,
    /// How far a step must be off to count as a jump. 0 means 5.
    pub warp_threshold: f64,
    /// How many play.
    pub players: u32,
}

/// The body of the game's loop, for a player or for `PLUGSYNC_SERVER`. `game` works during the call only.
pub type FrameFn = Option<unsafe extern "C" fn(context: *mut c_void, player: i32, game: GameHandle)>;

struct OpenTestNet {
    net: TestNet<World>,
    games: LentGames,
}

/// A handle for each player, which has that player's game during a frame.
struct LentGames {
    shape: Shape,
    failure: StepFailure,
    handles: RefCell<BTreeMap<i32, GameHandle>>,
}

impl LentGames {
    fn lend(&self, player: i32, game: &mut Game<World>, frame: impl FnOnce(GameHandle)) {
        let handle = *self.handles.borrow_mut().entry(player).or_insert_with(|| {
            let connection = Connection::Stepped(Box::new(Game::offline()), self.failure.clone());
            let mut open = OpenGame::new(self.shape.clone(), connection);
            open.is_lent = true;
            GAMES.add(open)
        });
        let mut swap = || GAMES.with(handle, |open| open.stepped().map(|lent| mem::swap(lent, game)));
        if swap().is_ok() {
            frame(handle);
            // Another thread of the game may still be in a call.
            while swap().is_err() {
                std::thread::yield_now();
            }
        }
    }
}

impl Drop for LentGames {
    fn drop(&mut self) {
        for handle in self.handles.get_mut().values() {
            drop(GAMES.remove(*handle));
        }
    }
}

/// Opens a test net for a game with a step.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn plugsync_test_open(
    config: *const Config,
    options: *const TestOptions,
    net: *mut TestNetHandle,
) -> Outcome {
    guard(|| {
        // SAFETY: the header's contract covers the pointers, and the texts in the options.
        let ((shape, rules), options, network, module, mut out) = unsafe {
            let options = read(options, "options")?;
            let (network, module) = (required_text(options.network, "network")?, text(options.module, "module")?);
            (read_config(config)?, options, network, module, Output::new(net, 1, "net")?)
        };
        let (rules, failure) = rules.ok_or("a test net needs a game whose config has a `step`")?;
        let positive = |name: &str, value: f64, default: f64| match value {
            0.0 => Ok(default),
            _ if value > 0.0 && value.is_finite() => Ok(value),
            _ => Err(format!("`{name}` is {value}; make it positive")),
        };
        let module = module.as_deref().unwrap_or("Smoothed(inner: Rollback)");
        let net = TestNet::of(&rules, options.players as usize, &network, module).map_err(|error| error.to_string())?;
        let net = net.seed(options.seed).frame_hz(positive("frame_hz", options.frame_hz, 60.0)?);
        let net = net.warp_threshold(positive("warp_threshold", options.warp_threshold, 5.0)?);
        out.set(TEST_NETS.add(OpenTestNet { net, games: LentGames { shape, failure, handles: RefCell::default() } }))
    })
}

/// Runs for some virtual seconds, and calls `frame` in each frame. It fails if the step does, or the copies diverge.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn plugsync_test_run(
    net: TestNetHandle,
    seconds: f64,
    frame: FrameFn,
    context: *mut c_void,
) -> Outcome {
    guard(|| {
        let frame = frame.ok_or("`frame` is null")?;
        if !(0.0..=MAX_SECONDS).contains(&seconds) {
            return Err(format!("`seconds` is {seconds}; make it from 0 to {MAX_SECONDS}"));
        }
        TEST_NETS.with(net, |OpenTestNet { net, games }| {
            let lend = |player, game: &mut _| {
                // SAFETY: the game has passed this function and this context to be called now.
                games.lend(player, game, |handle| unsafe { frame(context, player, handle) });
            };
            // A test net reports by a panic. If the step has failed, that is the cause of it.
            let run =
                || net.run_with_server(seconds, |game| lend(PLUGSYNC_SERVER, game), |it, game| lend(it as i32, game));
            let ran = catch(run);
            games.failure.get().cloned().map_or(ran, Err)
        })
    })
}

/// Gets a metric so far, such as `jumps_hz` or `ball_reaction_ms`. One that is undefined is NaN.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn plugsync_test_metric(net: TestNetHandle, name: *const c_char, value: *mut f64) -> Outcome {
    guard(|| {
        // SAFETY: the header's contract covers the pointers.
        let (name, mut out) = unsafe { (required_text(name, "name")?, Output::new(value, 1, "value")?) };
        let metrics = TEST_NETS.with(net, |open| Ok(open.net.metrics()))?;
        let unknown = || Problem::unknown("metric", &name, metrics.all().map(|(known, _)| known)).to_string();
        out.set(metrics.all().find(|(known, _)| *known == name).ok_or_else(unknown)?.1)
    })
}

/// Frees a test net, and its games.
#[unsafe(no_mangle)]
pub extern "C" fn plugsync_test_close(net: TestNetHandle) -> Outcome {
    guard(|| TEST_NETS.remove(net).map(drop))
}
