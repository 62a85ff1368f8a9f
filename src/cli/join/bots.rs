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

use super::responses::Responses;
use crate::cli::live::{Interrupts, sleep_for, unusable};
use crate::cli::{Failure, console};

/// So many may be on their way in, which is fewer than make a server ask callers to prove their addresses.
const JOINING_AT_ONCE: usize = 32;
/// For the standard streams, the runtime, and the files that are lent.
const OTHER_FILES: u64 = 64;

/// What the bots share.
struct Crowd {
    responses: RefCell<Responses>,
    /// The plan of the first to get in, which the others need not read again.
    plan: RefCell<Option<Arc<Plan>>>,
    playing: Cell<usize>,
    /// A bot holds one of these until it is seated.
    doors: Semaphore,
}

/// The `duration` counts from when the last bot has joined, as do the responses.
pub(super) fn run(
    count: usize,
    invite: &Invite,
    duration: Option<Duration>,
    options: impl Fn() -> Result<JoinOptions, Failure>,
) -> Result<(), Failure> {
    let wanted = count as u64 + OTHER_FILES;
    if let Some(limit) = rlimit::increase_nofile_limit(wanted).ok().filter(|limit| *limit < wanted) {
        let message = format!("{count} bots need {wanted} open files, and this process may have {limit}");
        return Err(Diagnostic::new(message, "raise the hard limit, or run fewer in each of several processes").into());
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(unusable)?;
    let outcome = LocalSet::new().block_on(&runtime, async {
        let (responses, plan, playing) = Default::default();
        let crowd = Rc::new(Crowd { responses, plan, playing, doors: Semaphore::new(1) });
        let (mut interrupts, mut bots, stop) =
            (Interrupts::catch().map_err(unusable)?, JoinSet::new(), watch::Sender::new(()));
        let playing = async {
            gather(count, &crowd, &mut bots, |crowd| {
                let mut options = options()?;
                options.session.known_plans = Vec::from_iter(crowd.plan.borrow().clone());
                Ok(attend(LiveNode::join(invite, options).map_err(unusable)?, crowd, stop.subscribe()))
            })
            .await?;
            tracing::info!("all {count} bots have joined");
            crowd.responses.borrow_mut().start();
            tokio::select! {
                () = sleep_for(duration) => Ok(()),
                () = async { while bots.join_next().await.is_some() {} } => Ok(()),
            }
        };
        let outcome: Result<(), Failure> = tokio::select! {
            outcome = playing => outcome,
            () = interrupts.next() => Ok(()),
        };
        let (playing, responses) = (crowd.playing.get(), crowd.responses.borrow().summary());
        stop.send_replace(());
        bots.join_all().await;
        outcome?;
        console::say(&format!("{playing} of {count} bots were playing at the end.\n{responses}"))?;
        crowd.responses.take().first_loss.map_or(Ok(()), |why| Err(Failure::Broken(format!("a bot was lost: {why}"))))
    });
    runtime.shutdown_background();
    outcome
}

/// Returns once all are seated. The first goes alone, so that a wrong invite is tried only once.
async fn gather<F: Future<Output = ()> + 'static>(
    count: usize,
    crowd: &Rc<Crowd>,
    bots: &mut JoinSet<()>,
    start: impl Fn(Rc<Crowd>) -> Result<F, Failure>,
) -> Result<(), Failure> {
    for number in 0..count + JOINING_AT_ONCE {
        crowd.doors.acquire().await.map_err(unusable)?.forget();
        if let Some(why) = &crowd.responses.borrow().first_loss {
            let help = "try one `join` without `--bots`; if that gets in, check the server's `--max-players`";
            return Err(Diagnostic::new(
                format!("{} of {count} bots joined, and then: {why}", crowd.playing.get()),
                help,
            )
            .into());
        }
        if number == 1 {
            crowd.doors.add_permits(JOINING_AT_ONCE - 1);
        }
        if number < count {
            bots.spawn_local(start(Rc::clone(crowd))?);
        }
    }
    Ok(())
}

async fn attend(mut station: LiveNode, crowd: Rc<Crowd>, mut stop: watch::Receiver<()>) {
    let (mut stopped, mut is_seated) = (std::pin::pin!(stop.changed()), false);
    let loss = loop {
        tokio::select! {
            biased;
            _ = &mut stopped => break None,
            () = station.wait() => work_quietly(&mut station, &mut crowd.responses.borrow_mut()),
        }
        if let Some(ending) = station.session().ending() {
            break (!is_seated || !ending.is_orderly()).then(|| ending.to_string());
        }
        if let Some((node, plan)) = station.session().seat().filter(|_| !is_seated) {
            if plan.nodes_of(node.workspace()).count() > 1 {
                break Some("a bot runs one node, and this workspace has several".into());
            }
            crowd.plan.borrow_mut().get_or_insert_with(|| Arc::clone(plan));
            crowd.playing.update(|count| count + 1);
            crowd.doors.add_permits(1);
            is_seated = true;
        }
    };
    crowd.responses.borrow_mut().note_loss(loss);
    if is_seated {
        crowd.playing.update(|count| count - 1)
    } else {
        crowd.doors.add_permits(1)
    }
    station.shut_down().await;
}

/// A log of each bot's doings would be thousands of lines.
fn work_quietly(station: &mut LiveNode, responses: &mut Responses) {
    thread_local!(static SILENCE: Dispatch = Dispatch::none());
    SILENCE.with(|silence| dispatcher::with_default(silence, || drop(station.work(Some(responses)))));
}
