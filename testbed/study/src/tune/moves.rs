//! The modules that differ from one in a single parameter.

use plugsync_cccm::{Cccm, Tunable};
use plugsync_workspace_model::PlugIn;
use plugsync_workspace_model::document::{Diagnostics, Source, Tree};

/// The first pass goes through a range in this many steps, from end to end. Each later one halves the step round the best.
const SPREAD: u32 = 4;

pub(super) type Module = PlugIn<dyn Cccm>;

pub(super) fn parse(origin: &str, ron: &str) -> Result<Module, Diagnostics> {
    Tree::parse(&Source::inline(origin, ron))?.decode().into_result()
}

pub(super) fn wraps_another(module: &Module) -> bool {
    module.tunables().iter().any(|(_, tunable)| *tunable == Tunable::Module)
}

/// The wrapper with another module inside, unless its parameters refuse that.
pub(super) fn wrapping(wrapper: &Module, inner: &Module) -> Option<Module> {
    let (parameter, _) = wrapper.tunables().into_iter().find(|(_, tunable)| *tunable == Tunable::Module)?;
    let mut tree = Tree::encode(wrapper).ok()?;
    tree.insert(parameter, Tree::encode(inner).ok()?);
    tree.decode().into_result().ok()
}

/// The parameters to vary, each by its path. Those of a wrapped module count too, since their best values depend on the wrapper.
pub(super) fn parameters(module: &Module) -> Vec<(Vec<&'static str>, Tunable)> {
    let mut all = Vec::new();
    for (name, tunable) in module.tunables() {
        if tunable != Tunable::Module {
            all.push((vec![name], tunable));
        } else if let Some(inner) = wrapped(module, name) {
            all.extend(parameters(&inner).into_iter().map(|(path, tunable)| ([vec![name], path].concat(), tunable)));
        }
    }
    all
}

fn wrapped(wrapper: &Module, parameter: &str) -> Option<Module> {
    Tree::encode(wrapper).ok()?.get(&[parameter])?.clone().decode().into_result().ok()
}

/// Where in the search a move is made.
pub(super) struct Pass {
    /// From 0.
    pub(super) number: u32,
    pub(super) warp_threshold: f64,
}

impl Pass {
    /// A value that the module's own parameters refuse is left out.
    pub(super) fn moves(&self, module: &Module, path: &[&str], tunable: &Tunable) -> Vec<Module> {
        let (Ok(tree), Some((&parameter, within))) = (Tree::encode(module), path.split_first()) else {
            return Vec::new();
        };
        let present = tree.get(&[parameter]).and_then(Tree::number);
        let from_text = |ron: &str| Tree::parse(&Source::inline("a tunable", ron)).ok();
        let from_numbers = |numbers: Vec<f64>| numbers.iter().filter_map(|it| from_text(&it.to_string())).collect();
        let values: Vec<Tree> = match tunable {
            _ if !within.is_empty() => {
                let inners = wrapped(module, parameter).map(|inner| self.moves(&inner, within, tunable));
                inners.iter().flatten().filter_map(|inner| Tree::encode(inner).ok()).collect()
            }
            // The numbers have moved by the second pass, so a choice that lost may now win.
            Tunable::OneOf(choices) if self.number < 2 => choices.iter().filter_map(|ron| from_text(ron)).collect(),
            Tunable::Number(range) => from_numbers(self.by_ratio(*range.start(), *range.end(), present)),
            Tunable::Distance(range) => from_numbers(self.by_ratio(
                range.start() * self.warp_threshold,
                range.end() * self.warp_threshold,
                present,
            )),
            Tunable::Whole(range) => {
                let numbers = self.evenly(f64::from(*range.start()), f64::from(*range.end()), present, 1.0);
                from_numbers(numbers.into_iter().map(f64::round).collect())
            }
            _ => Vec::new(),
        };
        let with = |value: Tree| {
            let mut tree = tree.clone();
            tree.insert(parameter, value);
            tree.decode().into_result().ok()
        };
        values.into_iter().filter_map(with).collect()
    }

    fn by_ratio(&self, least: f64, most: f64, present: Option<f64>) -> Vec<f64> {
        let logarithms = self.evenly(libm::log(least), libm::log(most), present.map(libm::log), 0.0);
        logarithms.into_iter().map(|it| to_two_digits(libm::exp(it)).max(least).min(most)).collect()
    }

    fn evenly(&self, least: f64, most: f64, present: Option<f64>, least_step: f64) -> Vec<f64> {
        let step = (most - least) / f64::from(SPREAD << self.number);
        let numbers = match (self.number, present) {
            _ if !step.is_finite() || step < 0.0 => Vec::new(),
            (0, _) => (0..=SPREAD).map(|place| least + f64::from(place) * step).collect(),
            (_, Some(present)) => vec![present - step.max(least_step), present + step.max(least_step)],
            (_, None) => Vec::new(),
        };
        numbers.into_iter().map(|number| number.max(least).min(most)).collect()
    }
}

pub(super) fn to_two_digits(number: f64) -> f64 {
    format!("{number:.1e}").parse().unwrap_or(number)
}
