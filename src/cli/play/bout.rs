//! The testbed at the pace of the clock, with a person as one of its actors.

use std::cell::RefCell;
use std::mem;
use std::sync::Arc;

use plugsync_metrics::Setup;
use plugsync_monitor::play::{Chat, Menu, Panel, Playground, Scene, Steering, Wish};
use plugsync_refinery::Plan;
use plugsync_testbed::{Simulation, Trial, TrialError};
use plugsync_workspace_model::{Keys, Prepared, Time};

use super::pace::Pace;
use super::player::Player;
use super::sliders::AdjustableNetwork;
use super::spectator::{Lookout, Spectator};
use super::window::Window;
use super::{extent, menus};

/// The truth moves on while the player's reads wait, so a frame goes out after this long even without one.
const LONGEST_FRAME: Time = Time::from_ms(20.0);
/// The page repeats the keys that are held. Those of a page that has gone are let go after this long.
const LONGEST_PRESS: Time = Time::from_secs(1.5);

pub(super) struct Bout<'r, 's> {
    simulation: Simulation<'r>,
    spectator: &'r RefCell<Spectator<'s>>,
    plan: Arc<Plan>,
    player: Player,
    pace: Pace,
    window: Window,
    extent: Option<[[f64; 2]; 2]>,
    menus: Vec<Vec<String>>,
    network: AdjustableNetwork,
    last_scene: Time,
    last_press: Option<Time>,
    chat: Chat,
}

impl<'r, 's> Bout<'r, 's> {
    pub(super) fn start(
        trial: &Trial,
        setup: &Setup,
        network_name: &str,
        lookout: &'r mut Lookout<'r, 's>,
    ) -> Result<Self, TrialError> {
        let (spectator, plan) = (lookout.0, Arc::clone(&trial.plan));
        let player = spectator.borrow().player;
        let extent = extent::survey(trial, player);
        let simulation = Simulation::start(Arc::clone(&plan), trial.network.clone(), trial.seed, Some(lookout))?;
        let bout = Self {
            simulation,
            spectator,
            player,
            pace: Pace::default(),
            window: Window::new(setup),
            extent,
            menus: menus::modules_that_fit(&plan),
            network: AdjustableNetwork::new(network_name, trial, player.node),
            last_scene: Time::ZERO,
            last_press: None,
            chat: Chat::default(),
            plan,
        };
        // From here on, the actor knows that it is no bot.
        bout.press(Keys::default());
        Ok(bout)
    }

    /// Runs the game up to the present, and shows what is new.
    pub(super) fn advance(&mut self, page: &Playground) -> Result<(), TrialError> {
        self.pace.catch_up(|end| self.simulation.run_until(end))?;
        self.simulation.report_traffic();
        let now = self.pace.now();
        if self.last_press.take_if(|at| now - *at > LONGEST_PRESS).is_some() {
            self.press(Keys::default());
        }
        if mem::take(&mut self.spectator.borrow_mut().has_fresh_read) || now - self.last_scene >= LONGEST_FRAME {
            self.show_scene(page, None);
        }
        let has_slid = self.window.slide(now, &mut self.spectator.borrow_mut().observer, self.player.workspace());
        if self.converse(None) || has_slid {
            self.show_panel(page);
        }
        Ok(())
    }

    fn press(&self, keys: Keys) {
        if let Some(steered) = self.player.steered {
            self.simulation.press(steered.node, steered.actor, keys);
        }
    }

    /// Returns whether the actor has told anything.
    fn converse(&mut self, typed: Option<String>) -> bool {
        let Some(steered) = self.player.steered else { return false };
        let told = self.simulation.node(steered.node).map_or_else(Vec::new, |node| node.converse(steered.actor, typed));
        let has_news = !told.is_empty();
        self.chat.extend(told);
        has_news
    }

    fn steered_behaviour(&self) -> Option<&Prepared> {
        Some(&self.plan.architecture().actor(self.player.steered?.actor)?.prepared)
    }

    pub(super) fn show_walls(&self, page: &Playground) {
        let architecture = self.plan.architecture();
        let behaviours = architecture.components().filter_map(|(id, _)| Some(&architecture.actor(id)?.prepared));
        let mut walls = self.steered_behaviour().into_iter().chain(behaviours).map(Prepared::walls);
        page.show_walls(walls.find(|walls| !walls.is_empty()).unwrap_or_default());
    }

    /// The inner error is the player's mistake, after which the game goes on.
    pub(super) fn grant(&mut self, wish: Wish, page: &Playground) -> Result<Result<(), String>, TrialError> {
        let outcome = match wish {
            Wish::Press(keys) => {
                self.press(keys);
                self.last_press = Some(self.pace.now());
                return Ok(Ok(()));
            }
            Wish::Type(line) => Ok(_ = self.converse(Some(line))),
            Wish::Network(moved) => self.network.adjust(moved).map(|network| self.simulation.set_network(network)),
            Wish::Swap { connector, module, interval_ms } => {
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

    pub(super) fn show_scene(&mut self, page: &Playground, ending: Option<&str>) {
        let (mut spectator, now) = (self.spectator.borrow_mut(), self.pace.now());
        spectator.show_unread(&self.simulation, &self.plan, now);
        let (player, steered) = (self.player.workspace(), self.player.steered.map(|it| it.node.workspace()));
        let (layers, news) = (spectator.layers(now), &spectator.verdicts.news);
        page.show_scene(&Scene { plan: &self.plan, player, steered, now, layers, news, ending });
        self.last_scene = now;
    }

    pub(super) fn show_panel(&self, page: &Playground) {
        let (spectator, architecture) = (self.spectator.borrow(), self.plan.architecture());
        let connectors = architecture.syncs.iter().enumerate().map(|(place, sync)| Menu {
            name: &sync.terms.name,
            module: sync.cccm.to_string(),
            modules: &self.menus[place],
            score: sync.terms.schema.rules().map(|_| spectator.verdicts.scores[place]),
            metrics: self.window.dials(&spectator.observer, place, &sync.terms.schema),
        });
        let behaviour = self.steered_behaviour();
        page.show_panel(&Panel {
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
            window_s: Window::LENGTH_S,
            connectors: connectors.collect(),
            chat: behaviour.is_some_and(Prepared::is_conversing).then_some(&self.chat),
        });
    }
}
