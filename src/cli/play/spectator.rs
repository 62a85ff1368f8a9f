//! The probe of a game that is played: the metrics' observer, and what the player has been shown.

use std::cell::RefCell;
use std::sync::Arc;

use plugsync_metrics::{Observer, Setup};
use plugsync_monitor::play::Layer;
use plugsync_refinery::Plan;
use plugsync_runtime::{Caller, Observation, Probe, WireTraffic};
use plugsync_testbed::{Simulation, Trial};
use plugsync_workspace_model::{NodeId, Time, View, WorkspaceId};

use super::player::Player;
use super::verdicts::Verdicts;
use crate::cli::record::Recorder;

pub(super) struct Spectator<'s> {
    pub(super) player: Player,
    pub(super) observer: Observer<'s>,
    pub(super) verdicts: Verdicts,
    /// Whether a read has completed since this was last cleared.
    pub(super) has_fresh_read: bool,
    pub(super) recorder: Option<Recorder>,
    screens: Vec<Screen>,
}

/// What the player has of one sync connector.
struct Screen {
    last_read: View,
    waiting_since: Option<Time>,
    has_been_read: bool,
    /// Unless the player's own actor reads it, the reads of the workspace's other actors are shown.
    is_read_by_player: bool,
}

/// Lends a spectator to a simulation for each observation only, so that it can be looked at in between.
pub(super) struct Lookout<'r, 's>(pub(super) &'r RefCell<Spectator<'s>>);

impl<'s> Spectator<'s> {
    pub(super) fn new(trial: &Trial, setup: &'s Setup, player: Player) -> Self {
        let syncs = &trial.plan.architecture().syncs;
        let views = syncs.iter().map(|sync| View::new(Arc::clone(&sync.terms.schema)));
        Self {
            player,
            observer: Observer::new(&trial.plan, trial.stays(), setup, None),
            verdicts: Verdicts::new(syncs.len()),
            has_fresh_read: false,
            recorder: None,
            screens: views
                .map(|last_read| Screen {
                    last_read,
                    waiting_since: None,
                    has_been_read: false,
                    is_read_by_player: false,
                })
                .collect(),
        }
    }

    pub(super) fn layers(&self, now: Time) -> Vec<Layer<'_>> {
        let layers = self.screens.iter().zip(self.observer.truths()).map(|(screen, truth)| Layer {
            shown: &screen.last_read,
            truth: truth.view(),
            waiting: screen.waiting_since.map(|since| now - since),
        });
        layers.collect()
    }

    /// Shows the copies that no actor reads as a read would find them, as when the client's code is `External`.
    pub(super) fn show_unread(&mut self, simulation: &Simulation<'_>, plan: &Plan, now: Time) {
        let workspace = usize::from(self.player.workspace().index);
        for (screen, sync) in self.screens.iter_mut().zip(&plan.architecture().syncs) {
            if !screen.has_been_read
                && screen.waiting_since.is_none()
                && let Some(&store) = sync.stores.iter().find(|store| store.workspace == workspace)
                && let Some(view) = simulation.node(plan.home(store).node(0)).and_then(|node| node.show(now, store))
            {
                screen.last_read = view;
            }
        }
    }

    fn observe_player(&mut self, now: Time, connector: usize, observation: Observation<'_>) {
        let (screen, reader) = (&mut self.screens[connector], self.player.reader);
        match observation {
            Observation::Waiting(caller) if screen.shows(caller, self.player) => {
                _ = screen.waiting_since.get_or_insert(now)
            }
            Observation::Read { caller, view, .. } if screen.shows(caller, self.player) => {
                screen.last_read.clone_from(view);
                screen.waiting_since = None;
                screen.has_been_read = true;
                screen.is_read_by_player = Some(caller.actor) == reader;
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

impl Screen {
    fn shows(&self, caller: Caller, player: Player) -> bool {
        Some(caller.actor) == player.reader || !self.is_read_by_player
    }
}

impl Probe for Lookout<'_, '_> {
    fn observe(&mut self, now: Time, node: NodeId, connector: usize, observation: Observation<'_>) {
        let spectator = &mut *self.0.borrow_mut();
        if let Some(recorder) = &mut spectator.recorder {
            recorder.glance(now, spectator.observer.truths().enumerate());
        }
        spectator.observer.observe(now, node, connector, observation);
        if node.workspace() == spectator.player.workspace() {
            spectator.observe_player(now, connector, observation);
        }
    }

    fn wants_shifts(&self, now: Time) -> bool {
        self.0.borrow().observer.wants_shifts(now)
    }

    fn carried(&mut self, now: Time, player: WorkspaceId, traffic: WireTraffic) {
        self.0.borrow_mut().observer.carried(now, player, traffic);
    }
}
