//! The testbed at the pace of the clock, with a person as one of its actors.

use std::cell::RefCell;
use std::mem;
use std::sync::Arc;

use plugsync_metrics::Setup;
use plugsync_monitor::play::{Menu, Panel, Playground, Scene, Sliders, Wish};
use plugsync_refinery::Plan;
use plugsync_testbed::{Simulation, Trial, TrialError};
use plugsync_workspace_model::{Keys, Time};

use super::pace::Pace;
use super::player::Player;
use super::spectator::{Lookout, Spectator};
use super::window::Window;
use super::{extent, menus, sliders};

/// The truth moves on while the player's reads wait, so a frame goes out after this long even without one.
const LONGEST_FRAME: Time = Time::from_ms(20.0);
/// The page repeats the keys that are held. Those of a page that has gone are let go after this long.
const LONGEST_PRESS: Time = Time::from_secs(1.5);
/// The page shows the last so many lines that the actor has told.
const MOST_LINES: usize = 50;

pub(super) struct Bout<'r, 's> {
    simulation: Simulation<'r>,
    spectator: &'r RefCell<Spectator<'s>>,
    plan: Arc<Plan>,
    player: Player,
    pace: Pace,
    window: Window,
    extent: Option<[[f64; 2]; 2]>,
    menus: Vec<Vec<String>>,
    sliders: Sliders,
    network_name: Option<String>,
    last_scene: Time,
    last_press: Option<Time>,
    lines: Vec<String>,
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
        // From here on, the actor knows that it is no bot.
        simulation.press(player.node, player.actor, Keys::default());
        Ok(Self {
            simulation,
            spectator,
            player,
            pace: Pace::default(),
            window: Window::new(setup),
            extent,
            menus: menus::modules_that_fit(&plan),
            sliders: sliders::nearest(trial, player.node),
            network_name: Some(network_name.into()),
            last_scene: Time::ZERO,
            last_press: None,
            lines: Vec::new(),
            plan,
        })
    }

    /// Runs the game up to the present, and shows what is new.
    pub(super) fn advance(&mut self, page: &Playground) -> Result<(), TrialError> {
        self.pace.catch_up(|end| self.simulation.run_until(end))?;
        self.simulation.report_traffic();
        let now = self.pace.now();
        if self.last_press.take_if(|at| now - *at > LONGEST_PRESS).is_some() {
            self.simulation.press(self.player.node, self.player.actor, Keys::default());
        }
        if mem::take(&mut self.spectator.borrow_mut().has_fresh_read) || now - self.last_scene >= LONGEST_FRAME {
            self.show_scene(page, None);
        }
        let has_slid = self.window.slide(now, &mut self.spectator.borrow_mut().observer, self.player.node.workspace());
        if self.converse(None) || has_slid {
            self.show_panel(page);
        }
        Ok(())
    }

    /// Returns whether the actor has told anything.
    fn converse(&mut self, typed: Option<String>) -> bool {
        let told = self.simulation.node(self.player.node).map(|node| node.converse(self.player.actor, typed));
        let earlier = self.lines.len();
        self.lines.extend(told.into_iter().flatten());
        let has_news = self.lines.len() > earlier;
        self.lines.drain(..self.lines.len().saturating_sub(MOST_LINES));
        has_news
    }

    pub(super) fn show_walls(&self, page: &Playground) {
        page.show_walls(self.plan.architecture().actor(self.player.actor).map_or(&[], |actor| actor.prepared.walls()));
    }

    /// The inner error is the player's mistake, after which the game goes on.
    pub(super) fn grant(&mut self, wish: Wish, page: &Playground) -> Result<Result<(), String>, TrialError> {
        let outcome = match wish {
            Wish::Press(keys) => {
                self.simulation.press(self.player.node, self.player.actor, keys);
                self.last_press = Some(self.pace.now());
                return Ok(Ok(()));
            }
            Wish::Type(line) => Ok(_ = self.converse(Some(line))),
            Wish::Network(wanted) => sliders::network(wanted).map(|network| {
                self.simulation.set_network(network);
                (self.sliders, self.network_name) = (wanted, None);
            }),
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
        Ok(outcome.map_err(|errors| errors.to_string()))
    }

    pub(super) fn show_scene(&mut self, page: &Playground, ending: Option<&str>) {
        let (spectator, now, player) = (self.spectator.borrow(), self.pace.now(), self.player.node.workspace());
        let (layers, news) = (spectator.layers(now), &spectator.verdicts.news);
        page.show_scene(&Scene { plan: &self.plan, player, now, layers, news, ending });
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
        page.show_panel(&Panel {
            architecture: &architecture.name,
            player: self.plan.workspace_name(self.player.node.workspace()),
            extent: self.extent,
            network: self.sliders,
            network_name: self.network_name.as_deref(),
            is_behind: self.pace.is_behind(),
            window_s: Window::LENGTH_S,
            connectors: connectors.collect(),
            lines: architecture
                .actor(self.player.actor)
                .filter(|it| it.prepared.is_conversing())
                .map(|_| &self.lines[..]),
        });
    }
}
