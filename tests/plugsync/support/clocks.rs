//! Sets what clients take the time to be beside the true time, which only the probe has.

use std::cell::RefCell;

use plugsync::model::Time;
use plugsync_study::Driver;
use plugsync_testbed::Trial;

use super::{Reads, script};

thread_local! {
    /// What the watchers took the time to be at each of their reads. A trial's nodes share a thread.
    static ESTIMATES: RefCell<Vec<Time>> = RefCell::default();
}

/// The RON of a behaviour for clients, which notes the time of each read.
pub fn clock_watcher() -> String {
    script(|mut actor, store| async move {
        loop {
            actor.frame().await;
            actor.read(store).await?;
            ESTIMATES.with_borrow_mut(|estimates| estimates.push(actor.now()));
        }
    })
}

/// For each client, the true time of each read in s, and how far its clock was ahead then in ms.
pub fn clock_errors(trial: &Trial, driver: &Driver<'_>) -> Vec<Vec<(f64, f64)>> {
    let mut reads = Reads::default();
    driver(trial, &mut reads).unwrap();
    let mut errors = vec![Vec::new(); trial.stays().len() - 1];
    let by_clients = reads.0.iter().filter(|(_, node, _)| node.workspace().index == 1);
    for ((now, node, _), estimate) in by_clients.zip(ESTIMATES.take()) {
        errors[node.workspace().instance as usize].push((now.secs(), (estimate - *now).ms()));
    }
    errors
}
