//! Wraps the module under test in stock modules, and nests stock modules inside it.

use plugsync_cccm::{Cccm, Guarantee, Tunable};
use plugsync_workspace_model::document::{Source, Tree};
use plugsync_workspace_model::{PlugIn, Random};
use rand::RngExt;

use crate::case_spec::CaseSpec;
use crate::random::pick;

const FOLLOWERS: [&str; 8] = [
    "NonPredictive",
    "DeadReckoning",
    "DeadReckoning(order: 2, compensate: true)",
    "DeadReckoning(threshold: 1)",
    "OptimizedPredictive",
    "Adaptive",
    "Interpolation",
    "Interpolation(delay_ms: 300, curve: Hermite)",
];

/// The ways in which one module can be nested.
pub(crate) struct Nesting {
    /// The module, with all its parameters.
    encoded: Option<Tree>,
    /// The module's parameters that are themselves modules, and that the user has left at their defaults.
    open_parameters: Vec<&'static str>,
    /// A wrapper promises to converge, so it can only wrap a module that promises to converge too.
    can_be_wrapped: bool,
}

impl Nesting {
    pub(crate) fn of(module: &PlugIn<dyn Cccm>, as_written: &Tree) -> Self {
        let parameters = module.tunables().into_iter().filter(|(_, tunable)| *tunable == Tunable::Module);
        Self {
            encoded: Tree::encode(module).ok(),
            open_parameters: parameters
                .map(|(name, _)| name)
                .filter(|name| as_written.get(&[name]).is_none())
                .collect(),
            can_be_wrapped: module.guarantee() != Guarantee::Nothing,
        }
    }

    /// Nests a case's module at random. A nesting that the case does not allow is skipped.
    pub(crate) fn draw(&self, spec: &mut CaseSpec, random: &mut Random) {
        if !self.open_parameters.is_empty()
            && random.random_bool(0.5)
            && let Some(filled) = self.fill_parameters(|| draw_follower(random))
        {
            try_module(spec, filled);
        }
        if !self.can_be_wrapped {
            return;
        }
        for _ in 0..2 {
            if random.random_bool(0.2) {
                try_module(spec, smoothed(&spec.subject.module, random));
            }
        }
        if spec.rules.is_some() && random.random_bool(0.5) {
            let (wrapper, parameter) = pick(&[("ClientPrediction", "others"), ("Semmo", "shown")], random);
            try_module(spec, format!("{wrapper}({parameter}: {})", spec.subject.module));
        }
    }

    /// The module by itself, and those of its nestings in which a player predicts while its follower shows the present.
    pub(crate) fn with_prediction(&self, module: &str) -> Vec<String> {
        let mut modules = vec![module.into()];
        if self.can_be_wrapped {
            modules.push(format!("ClientPrediction(others: {module})"));
        }
        if !self.open_parameters.is_empty() {
            modules.extend(self.fill_parameters(|| "DeadReckoning".into()));
        }
        modules
    }

    fn fill_parameters(&self, mut follower: impl FnMut() -> String) -> Option<String> {
        let mut module = self.encoded.clone()?;
        for parameter in &self.open_parameters {
            module.insert(parameter, Tree::parse(&Source::inline("the inner module", &follower())).ok()?);
        }
        Some(module.decode::<PlugIn<dyn Cccm>>().into_result().ok()?.to_string())
    }
}

fn draw_follower(random: &mut Random) -> String {
    let follower = pick(&FOLLOWERS, random);
    if random.random_bool(0.3) { smoothed(follower, random) } else { follower.into() }
}

fn smoothed(inner: &str, random: &mut Random) -> String {
    format!("Smoothed(inner: {inner}{})", pick(&["", ", method: Projective"], random))
}

fn try_module(spec: &mut CaseSpec, module: String) {
    let mut nested = spec.clone();
    nested.simpler_modules.push(std::mem::replace(&mut nested.subject.module, module));
    if nested.case().is_ok() {
        *spec = nested;
    }
}
