use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use plugsync_links::{Link, Network};
use plugsync_refinery::Plan;
use plugsync_workspace_model::{Seed, Time, WorkspaceId};

use crate::topology::Topology;

/// These bound the search of the links for outages.
const MAX_PROBED_NODES: usize = 64;
const MAX_PROBES: i64 = 4000;

/// One run of a plan on a network.
#[derive(Debug, Clone)]
pub struct Trial {
    /// The plan at the start.
    pub plan: Arc<Plan>,
    /// What changes during the trial, in order of time.
    pub changes: Vec<(Time, Change)>,
    /// The network between its nodes.
    pub network: Network,
    /// Fixes every random choice.
    pub seed: Seed,
    /// How long it lasts.
    pub duration: Time,
    /// How long a connection may stay silent before its client is dropped.
    pub timeout: Time,
}

/// A change to a game that is running.
#[derive(Debug, Clone)]
pub enum Change {
    /// A workspace instance starts that has not run before.
    Join(WorkspaceId),
    /// A workspace instance leaves the game. If it has crashed, the host notices that now.
    Leave(WorkspaceId),
    /// A workspace instance is killed. The host notices at its `Leave`, or at the time-out if that is sooner.
    Crash(WorkspaceId),
    /// The server, which has crashed, starts again from its disk, and every player comes back.
    Restart(WorkspaceId),
    /// A server of a cluster hands over its entities and players, and then leaves.
    Drain(WorkspaceId),
    /// Modules, rules or behaviours are replaced.
    Evolve(Arc<Plan>),
}

impl Change {
    /// The plan that it changes to, if it does.
    pub fn plan(&self) -> Option<&Arc<Plan>> {
        match self {
            Self::Evolve(plan) => Some(plan),
            _ => None,
        }
    }
}

impl Trial {
    /// Every workspace instance that takes part, and from when until when.
    pub fn stays(&self) -> BTreeMap<WorkspaceId, Range<Time>> {
        let mut stays: BTreeMap<_, _> = self.plan.instances().map(|id| (id, Time::ZERO..self.duration)).collect();
        for (at, change) in self.changes.iter().filter(|(at, _)| *at < self.duration) {
            match change {
                Change::Join(id) => {
                    stays.insert(*id, *at..self.duration);
                }
                Change::Leave(id) | Change::Crash(id) => {
                    if let Some(stay) = stays.get_mut(id) {
                        stay.end = stay.end.min(*at);
                    }
                }
                Change::Restart(id) => {
                    if let Some(stay) = stays.get_mut(id) {
                        stay.end = self.duration;
                    }
                }
                Change::Drain(_) | Change::Evolve(_) => {}
            }
        }
        stays
    }

    /// The [`stays`](Self::stays), but that of a drained server ends when the draining starts.
    pub fn measured_stays(&self) -> BTreeMap<WorkspaceId, Range<Time>> {
        let mut stays = self.stays();
        for (at, change) in &self.changes {
            if let Change::Drain(server) = change
                && let Some(stay) = stays.get_mut(server)
            {
                stay.end = stay.end.min(*at);
            }
        }
        stays
    }

    /// The longest time for which no scheme could get news through, because of the network or of a crash.
    pub fn longest_disruption(&self) -> Time {
        let topology = Topology::new(Arc::clone(&self.plan), self.network.clone(), self.seed);
        let clients = self.stays().into_keys().flat_map(|workspace| self.plan.nodes_of(workspace));
        let clients = clients.filter(|node| *node != topology.host()).take(MAX_PROBED_NODES);
        let links =
            clients.flat_map(|client| [topology.link(client, topology.host()), topology.link(topology.host(), client)]);
        let silences = links.map(|link| longest_silence(&link, self.duration));
        let crashes = self.changes.iter().enumerate().filter_map(|(place, (at, change))| {
            let Change::Crash(crashed) = change else { return None };
            let is_end = |change: &Change| matches!(change, Change::Leave(it) | Change::Restart(it) if it == crashed);
            let end = self.changes[place..].iter().find(|(_, change)| is_end(change));
            Some(end.map_or(self.duration, |(end, _)| *end) - *at)
        });
        silences.chain(crashes).max().unwrap_or_default()
    }
}

/// The longest wait from any time until something that was sent then, or later, has arrived.
fn longest_silence(link: &Link, duration: Time) -> Time {
    let step = (duration.nanos() / MAX_PROBES).max(Time::from_ms(100.0).nanos());
    let (mut next_arrival, mut longest) = (Time::MAX, Time::ZERO);
    for sent in (0..=duration.nanos() / step).rev().map(|probe| Time::from_nanos(probe * step)) {
        next_arrival = next_arrival.min(link.ping(sent).unwrap_or(Time::MAX));
        longest = longest.max(next_arrival.min(duration) - sent);
    }
    longest
}
