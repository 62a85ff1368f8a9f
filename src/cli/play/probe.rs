//! The probe of a game that is played: the metrics' observer, and what the player has been shown.

use std::cell::RefCell;
use std::sync::Arc;

use plugsync_metrics::{Observer, Setup};
use plugsync_monitor::play::SceneLayer;
use plugsync_refinery::Plan;
use plugsync_runtime::{Caller, Observation, Probe, WireTraffic};
use plugsync_testbed::{Simulation, Trial};
use plugsync_workspace_model::{NodeId, Time, View, WorkspaceId};

use super::player::LocalPlayer;
use super::verdicts::VerdictTracker;
use crate::cli::record::MovementRecorder;

pub(super) struct PlayProbe<'s> {
    pub(super) player: LocalPlayer,
    pub(super) observer: Observer<'s>,
    pub(super) verdicts: VerdictTracker,
    /// Whether a read has completed since this flag was last cleared.
    pub(super) has_fresh_read: bool,
    pub(super) recorder: Option<MovementRecorder>,
    connector_views: Vec<ConnectorView>,
}

/// What the player is shown of one sync connector.
struct ConnectorView {
    last_read: View,
    waiting_since: Option<Time>,
    has_been_read: bool,
    /// Whether the player's own actor reads this connector. If not, the reads of the workspace's other actors are
    /// shown.
    is_read_by_player: bool,
}

/// Borrows the probe only for each observation, so that the main loop can read it while the simulation holds this
/// handle.
pub(super) struct PlayProbeHandle<'r, 's>(pub(super) &'r RefCell<PlayProbe<'s>>);

impl<'s> PlayProbe<'s> {
    pub(super) fn new(trial: &Trial, setup: &'s Setup, player: LocalPlayer) -> Self {
        let syncs = &trial.plan.architecture().syncs;
        let views = syncs.iter().map(|sync| View::new(Arc::clone(&sync.terms.schema)));
        Self {
            player,
            observer: Observer::new(&trial.plan, trial.stays(), setup, None),
            verdicts: VerdictTracker::new(syncs.len()),
            has_fresh_read: false,
            recorder: None,
            connector_views: views
                .map(|last_read| ConnectorView {
                    last_read,
                    waiting_since: None,
                    has_been_read: false,
                    is_read_by_player: false,
                })
                .collect(),
        }
    }

    pub(super) fn layers(&self, now: Time) -> Vec<SceneLayer<'_>> {
        let layers =
            self.connector_views.iter().zip(self.observer.true_views()).map(|(connector_view, truth)| SceneLayer {
                shown: &connector_view.last_read,
                truth,
                waiting: connector_view.waiting_since.map(|since| now - since),
            });
        layers.collect()
    }

    /// Updates the views of connectors that no actor reads, as when the client's behaviour is `External`, with what a
    /// read would return.
    pub(super) fn show_unread(&mut self, simulation: &Simulation<'_>, plan: &Plan, now: Time) {
        let workspace = usize::from(self.player.workspace().index);
        for (connector_view, sync) in self.connector_views.iter_mut().zip(&plan.architecture().syncs) {
            if !connector_view.has_been_read
                && connector_view.waiting_since.is_none()
                && let Some(&store) = sync.stores.iter().find(|store| store.workspace == workspace)
                && let Some(view) = simulation.node(plan.home(store).node(0)).and_then(|node| node.show(now, store))
            {
                connector_view.last_read = view;
            }
        }
    }

    fn observe_player(&mut self, now: Time, connector: usize, observation: Observation<'_>) {
        let (connector_view, reader) = (&mut self.connector_views[connector], self.player.reader);
        match observation {
            Observation::Waiting(caller) if connector_view.shows(caller, self.player) => {
                connector_view.waiting_since.get_or_insert(now);
            }
            Observation::Read { caller, view, .. } if connector_view.shows(caller, self.player) => {
                connector_view.last_read.clone_from(view);
                connector_view.waiting_since = None;
                connector_view.has_been_read = true;
                connector_view.is_read_by_player = Some(caller.actor) == reader;
                self.has_fresh_read = true;
            }
            Observation::Shown { caller, number, verdict, is_first: true, .. } if Some(caller.actor) == reader => {
                self.verdicts.show(connector, number, verdict);
            }
            Observation::Settled { id, verdict } => self.verdicts.settle(connector, id.number, verdict),
            _ => {}
        }
    }
}

impl ConnectorView {
    fn shows(&self, caller: Caller, player: LocalPlayer) -> bool {
        Some(caller.actor) == player.reader || !self.is_read_by_player
    }
}

impl Probe for PlayProbeHandle<'_, '_> {
    fn observe(&mut self, now: Time, node: NodeId, connector: usize, observation: Observation<'_>) {
        let probe = &mut *self.0.borrow_mut();
        if let Some(recorder) = &mut probe.recorder {
            recorder.sample_if_due(now, probe.observer.truths().enumerate());
        }
        probe.observer.observe(now, node, connector, observation);
        if node.workspace() == probe.player.workspace() {
            probe.observe_player(now, connector, observation);
        }
    }

    fn wants_shifts(&self, now: Time) -> bool {
        self.0.borrow().observer.wants_shifts(now)
    }

    fn carried(&mut self, now: Time, player: WorkspaceId, traffic: WireTraffic) {
        self.0.borrow_mut().observer.carried(now, player, traffic);
    }
}
