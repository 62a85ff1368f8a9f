//! The testbed, run in real time, with a person steering one of its actors.

use std::cell::RefCell;
use std::mem;
use std::sync::Arc;

use plugsync_metrics::Setup;
use plugsync_monitor::play::{Chat, ConnectorPanel, PlayScene, PlayServer, PlayerCommand, SidePanel, Steering};
use plugsync_refinery::Plan;
use plugsync_testbed::{Simulation, SimulationOptions, Trial, TrialError};
use plugsync_workspace_model::{Keys, Prepared, Time};

use super::extent;
use super::pace::Pacer;
use super::player::LocalPlayer;
use super::probe::{PlayProbe, PlayProbeHandle};
use super::sliders::AdjustableNetwork;
use super::window::MetricWindow;

/// The truth moves on while the player's reads wait, so a frame is sent after this long even without a new read.
const MAX_FRAME_GAP: Time = Time::from_ms(20.0);
/// The page repeats the keys that are held. Keys that are not repeated for this long are released, since the page has
/// gone.
const KEY_TIMEOUT: Time = Time::from_secs(1.5);

pub(super) struct PlaySession<'r, 's> {
    simulation: Simulation<'r>,
    probe: &'r RefCell<PlayProbe<'s>>,
    plan: Arc<Plan>,
    player: LocalPlayer,
    pace: Pacer,
    window: MetricWindow,
    extent: Option<[[f64; 2]; 2]>,
    menus: Vec<Vec<String>>,
    network: AdjustableNetwork,
    last_scene: Time,
    last_press: Option<Time>,
    chat: Chat,
}

impl<'r, 's> PlaySession<'r, 's> {
    pub(super) fn start(
        trial: &Trial,
        setup: &Setup,
        network_name: &str,
        probe_handle: &'r mut PlayProbeHandle<'r, 's>,
    ) -> Result<Self, TrialError> {
        let (probe, plan) = (probe_handle.0, Arc::clone(&trial.plan));
        let player = probe.borrow().player;
        let extent = extent::measure(trial, player);
        let simulation = Simulation::start_with(
            SimulationOptions { timeout: trial.timeout, ..SimulationOptions::default() },
            Arc::clone(&plan),
            trial.network.clone(),
            trial.seed,
            Some(probe_handle),
        )?;
        let session = Self {
            simulation,
            probe,
            player,
            pace: Pacer::default(),
            window: MetricWindow::new(setup),
            extent,
            menus: plugsync_monitor::modules_that_fit(&plan),
            network: AdjustableNetwork::new(network_name, trial, player.node),
            last_scene: Time::ZERO,
            last_press: None,
            chat: Chat::default(),
            plan,
        };
        // The first key state, although empty, tells the actor that a person steers it, so it stops acting as a bot.
        session.press(Keys::default());
        Ok(session)
    }

    /// Runs the game up to the present, and shows what is new.
    pub(super) fn advance(&mut self, page: &PlayServer) -> Result<(), TrialError> {
        self.pace.catch_up(|end| self.simulation.run_until(end))?;
        self.simulation.report_traffic();
        let now = self.pace.now();
        if self.last_press.take_if(|at| now - *at > KEY_TIMEOUT).is_some() {
            self.press(Keys::default());
        }
        if mem::take(&mut self.probe.borrow_mut().has_fresh_read) || now - self.last_scene >= MAX_FRAME_GAP {
            self.show_scene(page, None);
        }
        let has_slid = self.window.slide(now, &mut self.probe.borrow_mut().observer, self.player.workspace());
        if self.exchange_chat(None) || has_slid {
            self.show_panel(page);
        }
        Ok(())
    }

    fn press(&self, keys: Keys) {
        if let Some(steered) = self.player.steered {
            self.simulation.press(steered.node, steered.actor, keys);
        }
    }

    /// Passes a typed line to the steered actor, and collects the actor's lines. Returns whether there were any.
    fn exchange_chat(&mut self, typed: Option<String>) -> bool {
        let Some(steered) = self.player.steered else { return false };
        let lines =
            self.simulation.node(steered.node).map_or_else(Vec::new, |node| node.exchange_lines(steered.actor, typed));
        let has_lines = !lines.is_empty();
        self.chat.extend(lines);
        has_lines
    }

    fn steered_behaviour(&self) -> Option<&Prepared> {
        Some(&self.plan.architecture().actor(self.player.steered?.actor)?.prepared)
    }

    pub(super) fn show_walls(&self, page: &PlayServer) {
        let architecture = self.plan.architecture();
        let behaviours = architecture.components().filter_map(|(id, _)| Some(&architecture.actor(id)?.prepared));
        let mut walls = self.steered_behaviour().into_iter().chain(behaviours).map(Prepared::walls);
        page.show_walls(walls.find(|walls| !walls.is_empty()).unwrap_or_default());
    }

    /// Carries out a player's command. The inner error is the player's mistake, after which the game goes on.
    pub(super) fn handle_command(
        &mut self,
        command: PlayerCommand,
        page: &PlayServer,
    ) -> Result<Result<(), String>, TrialError> {
        let outcome = match command {
            PlayerCommand::Press(keys) => {
                self.press(keys);
                self.last_press = Some(self.pace.now());
                return Ok(Ok(()));
            }
            PlayerCommand::Type(line) => {
                self.exchange_chat(Some(line));
                Ok(())
            }
            PlayerCommand::Network(moved) => {
                self.network.adjust(moved).map(|network| self.simulation.set_network(network))
            }
            PlayerCommand::Swap { connector, module, interval_ms } => {
                match self.plan.with_module(&connector, &module, interval_ms) {
                    Ok(next) => {
                        self.plan = Arc::new(next);
                        self.simulation.evolve(&self.plan).map(Ok)?
                    }
                    Err(errors) => Err(errors),
                }
            }
        };
        self.show_panel(page);
        Ok(outcome.map_err(|errors| errors.summary()))
    }

    pub(super) fn show_scene(&mut self, page: &PlayServer, ending: Option<&str>) {
        let (mut probe, now) = (self.probe.borrow_mut(), self.pace.now());
        probe.show_unread(&self.simulation, &self.plan, now);
        let (player, steered) = (self.player.workspace(), self.player.steered.map(|it| it.node.workspace()));
        let (layers, news) = (probe.layers(now), &probe.verdicts.news);
        page.show_scene(&PlayScene { plan: &self.plan, player, steered, now, layers, news, ending });
        self.last_scene = now;
    }

    pub(super) fn show_panel(&self, page: &PlayServer) {
        let (probe, architecture) = (self.probe.borrow(), self.plan.architecture());
        let connectors = architecture.syncs.iter().enumerate().map(|(index, sync)| ConnectorPanel {
            name: &sync.terms.name,
            module: sync.cccm.to_string(),
            modules: &self.menus[index],
            score: sync.terms.schema.rules().map(|_| probe.verdicts.scores[index]),
            metrics: self.window.readings(&probe.observer, index, &sync.terms.schema),
        });
        let behaviour = self.steered_behaviour();
        page.show_panel(&SidePanel {
            architecture: &architecture.name,
            player: self.plan.workspace_name(self.player.workspace()),
            steering: self.player.steered.map(|steered| Steering {
                workspace: self.plan.workspace_name(steered.node.workspace()),
                action: behaviour.and_then(Prepared::action),
            }),
            extent: self.extent,
            network: self.network.sliders,
            network_name: &self.network.name,
            is_network_changed: self.network.is_changed,
            is_behind: self.pace.is_behind(),
            window_s: MetricWindow::LENGTH_S,
            connectors: connectors.collect(),
            chat: behaviour.is_some_and(Prepared::is_conversing).then_some(&self.chat),
        });
    }
}
