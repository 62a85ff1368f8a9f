//! The neighbours of a module in the search: copies of it that differ in a single parameter.

use plugsync_cccm::{Cccm, Tunable};
use plugsync_workspace_model::PlugIn;
use plugsync_workspace_model::document::{Diagnostics, Source, Tree};

/// The first pass covers a parameter's range in this many steps. Each later pass halves the step around the best value.
const FIRST_PASS_STEPS: u32 = 4;

pub(super) type CccmPlugIn = PlugIn<dyn Cccm>;

pub(super) fn parse(origin: &str, ron: &str) -> Result<CccmPlugIn, Diagnostics> {
    Tree::parse(&Source::inline(origin, ron))?.decode().into_result()
}

pub(super) fn wraps_another(module: &CccmPlugIn) -> bool {
    module.tunables().iter().any(|(_, tunable)| *tunable == Tunable::Module)
}

/// `wrapper` with `inner` as its wrapped module. `None` if the wrapper's parameters do not accept `inner`.
pub(super) fn wrapping(wrapper: &CccmPlugIn, inner: &CccmPlugIn) -> Option<CccmPlugIn> {
    let (parameter, _) = wrapper.tunables().into_iter().find(|(_, tunable)| *tunable == Tunable::Module)?;
    let mut tree = Tree::encode(wrapper).ok()?;
    tree.insert(parameter, Tree::encode(inner).ok()?);
    tree.decode().into_result().ok()
}

/// The parameters to vary, each with its path. A wrapped module's parameters are included, since their best values
/// depend on the wrapper.
pub(super) fn parameters(module: &CccmPlugIn) -> Vec<(Vec<&'static str>, Tunable)> {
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

fn wrapped(wrapper: &CccmPlugIn, parameter: &str) -> Option<CccmPlugIn> {
    Tree::encode(wrapper).ok()?.get(&[parameter])?.clone().decode().into_result().ok()
}

/// One pass of the search over a module's parameters.
pub(super) struct SearchPass {
    /// Counted from 0.
    pub(super) number: u32,
    pub(super) warp_threshold: f64,
}

impl SearchPass {
    /// The copies of `module` to try for the parameter at `path`. Values that the module rejects are left out.
    pub(super) fn moves(&self, module: &CccmPlugIn, path: &[&str], tunable: &Tunable) -> Vec<CccmPlugIn> {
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
            // Choices are tried again in the second pass: the numeric parameters have changed, so a choice that lost
            // may now win.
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

    fn by_ratio(&self, min: f64, max: f64, present: Option<f64>) -> Vec<f64> {
        let logarithms = self.evenly(libm::log(min), libm::log(max), present.map(libm::log), 0.0);
        logarithms.into_iter().map(|it| to_two_digits(libm::exp(it)).max(min).min(max)).collect()
    }

    fn evenly(&self, min: f64, max: f64, present: Option<f64>, min_step: f64) -> Vec<f64> {
        let step = (max - min) / f64::from(FIRST_PASS_STEPS << self.number);
        let numbers = match (self.number, present) {
            _ if !step.is_finite() || step < 0.0 => Vec::new(),
            (0, _) => (0..=FIRST_PASS_STEPS).map(|index| min + f64::from(index) * step).collect(),
            (_, Some(present)) => vec![present - step.max(min_step), present + step.max(min_step)],
            (_, None) => Vec::new(),
        };
        numbers.into_iter().map(|number| number.max(min).min(max)).collect()
    }
}

pub(super) fn to_two_digits(number: f64) -> f64 {
    format!("{number:.1e}").parse().unwrap_or(number)
}
