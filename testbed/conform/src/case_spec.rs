//! A case as fragments of RON, which scenarios and schedules can vary. Every case is run by parsing its own RON, so the
//! file that a failure prints is exactly what failed.

use plugsync_workspace_model::document::{Diagnostics, Source, Tree};

use crate::case::ConformanceCase;
use crate::games::TestGame;
use crate::routine::PHASE_CHANGE_S;
use crate::{Attribute, Failure, Verdict};

pub(crate) const POSITION: &str = r#""position": Position"#;
pub(crate) const VELOCITY: &str = r#""velocity": Velocity"#;
pub(crate) const DISCRETE: [&str; 2] = [r#""score": Int"#, r#""name": Text"#];
pub(crate) const CONTINUOUS: [&str; 3] = [r#""yaw": Angle"#, r#""attitude": Rotation"#, r#""fuel": Scalar"#];

/// The module that is being checked, and the attributes of its connector.
#[derive(Clone)]
pub(crate) struct ModuleUnderTest {
    pub(crate) module: String,
    pub(crate) with: Vec<Attribute>,
}

#[derive(Clone)]
pub(crate) struct CaseSpec {
    pub(crate) subject: ModuleUnderTest,
    /// The module before each step of its nesting, so that shrinking can undo the steps.
    pub(crate) simpler_modules: Vec<String>,
    pub(crate) scenario: &'static str,
    pub(crate) seed: u64,
    pub(crate) fields: Vec<&'static str>,
    pub(crate) ownership: &'static str,
    /// The game, in a case of operations. `fields` and `ownership` are then ignored.
    pub(crate) rules: Option<TestGame>,
    pub(crate) play_s: f64,
    pub(crate) interval_ms: u32,
    pub(crate) players: u32,
    /// `None` for one authority.
    pub(crate) placement: Option<String>,
    pub(crate) routing: Option<&'static str>,
    pub(crate) servers: u32,
    pub(crate) delay: String,
    /// The network's fields other than its delay, such as loss and outages.
    pub(crate) faults: Vec<String>,
    /// The fields of the network between servers.
    pub(crate) backbone: Vec<String>,
    pub(crate) events: Vec<String>,
}

impl CaseSpec {
    fn ron(&self) -> String {
        let Self {
            subject: ModuleUnderTest { module, with },
            scenario,
            seed,
            ownership,
            interval_ms,
            players,
            delay,
            ..
        } = self;
        let (fields, events) = (self.fields.join(", "), self.events.join(", "));
        let game = match self.rules {
            None => format!("fields: {{{fields}}},\n    ownership: {ownership}"),
            Some(game) if self.play_s == PHASE_CHANGE_S => format!("rules: {game:?}"),
            Some(game) => format!("rules: {game:?},\n    play_s: {}", self.play_s),
        };
        let with = if with.is_empty() { String::new() } else { format!("\n    with: {with:?},") };
        let mut faults = String::from_iter(self.faults.iter().flat_map(|fault| [", ", fault]));
        if !self.backbone.is_empty() {
            faults += &format!(",\n        backbone: Network({})", self.backbone.join(", "));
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
    network: Network(delay: {delay}{faults}),
    events: [{events}],
)"
        )
    }

    pub(crate) fn case(&self) -> Result<ConformanceCase, Diagnostics> {
        ConformanceCase::read(Tree::parse(&Source::inline("the case", &self.ron()))?)
    }

    /// This game on links that carry only `share` of the traffic that the busiest link is offered.
    ///
    /// A trial run measures that traffic. The error says what went wrong in the trial run.
    pub(crate) fn on_saturated_links(&self, share: f64) -> Result<Self, String> {
        let mut slowed = self.clone();
        let Ok(case) = self.case() else { return Ok(slowed) };
        let rates = case.offered_rates()?;
        for (fields, kbps) in [(&mut slowed.faults, rates.of_players), (&mut slowed.backbone, rates.of_backbone)] {
            // A slower link could not carry even the session's heartbeats.
            let slowed_kbps = (kbps * share).ceil().max(4.0);
            fields.extend((kbps > 0.0).then(|| format!("bandwidth_kbps: {slowed_kbps}")));
        }
        Ok(slowed)
    }

    pub(crate) fn failure(&self, what: String) -> Failure {
        Failure { what, seed: self.seed, case: self.ron() }
    }
}

/// Runs the cases of one scenario until one fails. Cases whose type the module does not support are skipped.
pub(crate) fn run_all(specs: &[CaseSpec]) -> Verdict {
    let mut verdict = Verdict::NotApplicable("it cannot keep the type that this needs");
    for spec in specs {
        let Ok(case) = spec.case() else { continue };
        verdict = match case.skip_reason() {
            Some(why) => Verdict::NotApplicable(why),
            None => match case.run() {
                Ok(()) => Verdict::Passed,
                Err(what) => return Verdict::Failed(spec.failure(what)),
            },
        };
    }
    verdict
}
