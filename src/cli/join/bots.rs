//! Many players in one process, each with its own socket, QUIC connection and node.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use plugsync_live::{Invite, JoinOptions, LiveNode};
use plugsync_refinery::Plan;
use plugsync_workspace_model::document::Diagnostic;
use tokio::sync::{Semaphore, watch};
use tokio::task::{JoinSet, LocalSet};
use tracing::{Dispatch, dispatcher};

use super::responses::ResponseTimes;
use crate::cli::live::{StopSignals, bad_input, sleep_for};
use crate::cli::{CommandFailure, console};

/// How many bots may be joining at once. This is below the number at which a server makes callers validate their
/// addresses.
const MAX_JOINING: usize = 32;
/// The open files needed besides the bots' sockets: the standard streams, the runtime, and the files that are lent.
const OTHER_FILES: u64 = 64;

/// The state that the bots share.
struct SharedBotState {
    responses: RefCell<ResponseTimes>,
    /// The plan of the first bot to join, so that the other bots need not parse it again.
    plan: RefCell<Option<Arc<Plan>>>,
    playing: Cell<usize>,
    /// A bot holds one permit until it has joined.
    join_permits: Semaphore,
}

/// Runs `count` bots. Both `duration` and the response times count from when the last bot has joined.
pub(super) fn run(
    count: usize,
    invite: &Invite,
    duration: Option<Duration>,
    options: impl Fn() -> Result<JoinOptions, CommandFailure>,
) -> Result<(), CommandFailure> {
    let wanted = count as u64 + OTHER_FILES;
    if let Some(limit) = rlimit::increase_nofile_limit(wanted).ok().filter(|limit| *limit < wanted) {
        let message = format!("{count} bots need {wanted} open files, and this process may have {limit}");
        return Err(Diagnostic::new(message, "raise the hard limit, or run fewer in each of several processes").into());
    }
    let runtime = plugsync_live::current_thread_runtime().map_err(bad_input)?;
    let outcome = LocalSet::new().block_on(&runtime, async {
        let shared = Rc::new(SharedBotState {
            responses: RefCell::default(),
            plan: RefCell::default(),
            playing: Cell::new(0),
            join_permits: Semaphore::new(1),
        });
        let (mut stop_signals, mut bots, stop) =
            (StopSignals::catch().map_err(bad_input)?, JoinSet::new(), watch::Sender::new(()));
        let playing = async {
            start_bots(count, &shared, &mut bots, |shared| {
                let mut options = options()?;
                options.session.known_plans = Vec::from_iter(shared.plan.borrow().clone());
                Ok(run_bot(LiveNode::join(invite, options).map_err(bad_input)?, shared, stop.subscribe()))
            })
            .await?;
            tracing::info!("all {count} bots have joined");
            shared.responses.borrow_mut().start();
            tokio::select! {
                () = sleep_for(duration) => Ok(()),
                () = async { while bots.join_next().await.is_some() {} } => Ok(()),
            }
        };
        let outcome: Result<(), CommandFailure> = tokio::select! {
            outcome = playing => outcome,
            () = stop_signals.next() => Ok(()),
        };
        let (playing, responses) = (shared.playing.get(), shared.responses.borrow().summary());
        stop.send_replace(());
        bots.join_all().await;
        outcome?;
        console::print(&format!("{playing} of {count} bots were playing at the end.\n{responses}"))?;
        shared
            .responses
            .take()
            .first_loss
            .map_or(Ok(()), |why| Err(CommandFailure::Broken(format!("a bot was lost: {why}"))))
    });
    runtime.shutdown_background();
    outcome
}

/// Starts the bots, and returns once all have joined. The first joins alone, so that a wrong invite is tried only once.
async fn start_bots<F: Future<Output = ()> + 'static>(
    count: usize,
    shared: &Rc<SharedBotState>,
    bots: &mut JoinSet<()>,
    start: impl Fn(Rc<SharedBotState>) -> Result<F, CommandFailure>,
) -> Result<(), CommandFailure> {
    for number in 0..count + MAX_JOINING {
        shared.join_permits.acquire().await.map_err(bad_input)?.forget();
        if let Some(why) = &shared.responses.borrow().first_loss {
            let help = "try one `join` without `--bots`; if that gets in, check the server's `--max-players`";
            return Err(Diagnostic::new(
                format!("{} of {count} bots joined, and then: {why}", shared.playing.get()),
                help,
            )
            .into());
        }
        if number == 1 {
            shared.join_permits.add_permits(MAX_JOINING - 1);
        }
        if number < count {
            bots.spawn_local(start(Rc::clone(shared))?);
        }
    }
    Ok(())
}

async fn run_bot(mut live_node: LiveNode, shared: Rc<SharedBotState>, mut stop: watch::Receiver<()>) {
    let (mut stopped, mut has_joined) = (std::pin::pin!(stop.changed()), false);
    let loss = loop {
        tokio::select! {
            biased;
            _ = &mut stopped => break None,
            () = live_node.wait() => work_quietly(&mut live_node, &mut shared.responses.borrow_mut()),
        }
        if let Some(ending) = live_node.session().ending() {
            break (!has_joined || !ending.is_orderly()).then(|| ending.to_string());
        }
        if let Some((node, plan)) = live_node.session().seat().filter(|_| !has_joined) {
            if plan.nodes_of(node.workspace()).count() > 1 {
                break Some("a bot runs one node, and this workspace has several".into());
            }
            shared.plan.borrow_mut().get_or_insert_with(|| Arc::clone(plan));
            shared.playing.update(|count| count + 1);
            shared.join_permits.add_permits(1);
            has_joined = true;
        }
    };
    shared.responses.borrow_mut().record_loss(loss);
    if has_joined {
        shared.playing.update(|count| count - 1)
    } else {
        shared.join_permits.add_permits(1)
    }
    live_node.shut_down().await;
}

/// Runs a bot's node with logging off, since a log of all bots would have thousands of lines.
fn work_quietly(live_node: &mut LiveNode, responses: &mut ResponseTimes) {
    thread_local!(static SILENCE: Dispatch = Dispatch::none());
    SILENCE.with(|silence| {
        dispatcher::with_default(silence, || {
            live_node.work(Some(responses));
        })
    });
}
