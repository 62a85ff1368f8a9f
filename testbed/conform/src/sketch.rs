//! A case as pieces of text. Every case is read from its own RON, so the file that a failure prints is what failed.

use plugsync_workspace_model::document::{Diagnostics, Source, Tree};

use crate::case::Case;
use crate::drill::MOMENT_S;
use crate::games::Game;
use crate::{Attribute, Failure};

pub(crate) const POSITION: &str = r#""position": Position"#;
pub(crate) const VELOCITY: &str = r#""velocity": Velocity"#;
pub(crate) const DISCRETE: [&str; 2] = [r#""score": Int"#, r#""name": Text"#];
pub(crate) const CONTINUOUS: [&str; 3] = [r#""yaw": Angle"#, r#""attitude": Rotation"#, r#""fuel": Scalar"#];

/// What is being checked.
#[derive(Clone)]
pub(crate) struct Subject {
    pub(crate) module: String,
    pub(crate) with: Vec<Attribute>,
}

#[derive(Clone)]
pub(crate) struct Sketch {
    pub(crate) subject: Subject,
    /// What the module was before each step of its nesting.
    pub(crate) simpler_modules: Vec<String>,
    pub(crate) scenario: &'static str,
    pub(crate) seed: u64,
    pub(crate) fields: Vec<&'static str>,
    pub(crate) ownership: &'static str,
    /// With these, the fields and the ownership are left out.
    pub(crate) rules: Option<Game>,
    pub(crate) play_s: f64,
    pub(crate) interval_ms: u32,
    pub(crate) players: u32,
    /// `None` for one authority.
    pub(crate) placement: Option<String>,
    pub(crate) routing: Option<&'static str>,
    pub(crate) servers: u32,
    pub(crate) delay: String,
    /// The network's further fields.
    pub(crate) troubles: Vec<String>,
    /// The fields of the network between servers.
    pub(crate) backbone: Vec<String>,
    pub(crate) events: Vec<String>,
}

impl Sketch {
    fn ron(&self) -> String {
        let Self { subject: Subject { module, with }, scenario, seed, ownership, interval_ms, players, delay, .. } =
            self;
        let (fields, events) = (self.fields.join(", "), self.events.join(", "));
        let game = match self.rules {
            None => format!("fields: {{{fields}}},\n    ownership: {ownership}"),
            Some(game) if self.play_s == MOMENT_S => format!("rules: {game:?}"),
            Some(game) => format!("rules: {game:?},\n    play_s: {}", self.play_s),
        };
        let with = if with.is_empty() { String::new() } else { format!("\n    with: {with:?},") };
        let mut troubles = String::from_iter(self.troubles.iter().flat_map(|trouble| [", ", trouble]));
        if !self.backbone.is_empty() {
            troubles += &format!(",\n        backbone: Network({})", self.backbone.join(", "));
        }
        let masters = [
            self.placement.as_ref().map(|placement| format!("\n    placement: {placement},")),
            self.routing.map(|routing| format!("\n    routing: {routing},")),
            (self.servers > 1).then(|| format!("\n    servers: {},", self.servers)),
        ];
        let masters = String::from_iter(masters.into_iter().flatten());
        format!(
            "Case(
    version: 1,
    module: {module},{with}
    scenario: {scenario},
    seed: {seed},
    {game},
    interval_ms: {interval_ms},
    players: {players},{masters}
    network: Network(delay: {delay}{troubles}),
    events: [{events}],
)"
        )
    }

    pub(crate) fn case(&self) -> Result<Case, Diagnostics> {
        Case::read(Tree::parse(&Source::inline("the case", &self.ron()))?)
    }

    /// The same game on links that carry only a share of what the busiest is offered, which a trial run measures.
    ///
    /// The error says what went wrong in that run.
    pub(crate) fn on_full_links(&self, share: f64) -> Result<Self, String> {
        let mut slowed = self.clone();
        let Ok(case) = self.case() else { return Ok(slowed) };
        let rates = case.offered_rates()?;
        for (fields, kbps) in [(&mut slowed.troubles, rates.of_players), (&mut slowed.backbone, rates.of_backbone)] {
            fields.extend((kbps > 0.0).then(|| format!("bandwidth_kbps: {}", (kbps * share).ceil())));
        }
        Ok(slowed)
    }

    pub(crate) fn failure(&self, what: String) -> Failure {
        Failure { what, seed: self.seed, case: self.ron() }
    }
}
