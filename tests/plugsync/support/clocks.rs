//! Compares the clients' estimates of the time with the true time, which only the probe knows.

use std::cell::RefCell;

use plugsync::model::Time;
use plugsync_study::Driver;
use plugsync_testbed::Trial;

use super::{Reads, script};

thread_local! {
    /// The watchers' estimates of the time at each of their reads. All nodes of a trial run on one thread.
    static ESTIMATES: RefCell<Vec<Time>> = RefCell::default();
}

/// The RON of a behaviour for clients, which records its estimate of the time at each read.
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
