//! Which of the program's modules fit which sync connector, for `/api/v1/modules` and for the menus of `play`.

use std::collections::BTreeMap;

use plugsync_cccm::Cccm;
use plugsync_refinery::Plan;
use plugsync_workspace_model::PlugIn;
use plugsync_workspace_model::document::{Listing, catalogue};
use serde::Serialize;

#[derive(Serialize)]
pub(crate) struct ModuleInfo<'a> {
    #[serde(flatten)]
    listing: Listing,
    /// For each connector that the module does not fit with its default parameters, the reason.
    misfits: BTreeMap<&'a str, String>,
}

pub(crate) fn of(plan: &Plan) -> Vec<ModuleInfo<'_>> {
    let module = |listing: Listing| ModuleInfo { misfits: misfits(&listing, plan), listing };
    catalogue::<PlugIn<dyn Cccm>>().into_iter().map(module).collect()
}

/// For each sync connector, its current module and every other that fits it without parameters, in order of name.
pub fn modules_that_fit(plan: &Plan) -> Vec<Vec<String>> {
    let listings = catalogue::<PlugIn<dyn Cccm>>();
    let menus = plan.architecture().syncs.iter().map(|sync| {
        let fitting = listings.iter().filter(|module| matches!(fit(module, &sync.terms.name, plan), ModuleFit::Fits));
        let mut menu = Vec::from_iter(fitting.map(|module| module.name.into()).chain([sync.cccm.to_string()]));
        menu.sort();
        menu.dedup();
        menu
    });
    menus.collect()
}

fn misfits<'a>(module: &Listing, plan: &'a Plan) -> BTreeMap<&'a str, String> {
    let connectors = plan.architecture().syncs.iter().map(|sync| sync.terms.name.as_str());
    let misfit = |connector| match fit(module, connector, plan) {
        ModuleFit::Misfit(reason) => Some((connector, reason)),
        ModuleFit::Fits | ModuleFit::NeedsParameters => None,
    };
    connectors.filter_map(misfit).collect()
}

/// Whether a module with its default parameters can be swapped into a connector.
enum ModuleFit {
    Fits,
    /// A parameter has no default, so the module cannot be tried until the user gives a value.
    NeedsParameters,
    /// The reason why the swap would be refused.
    Misfit(String),
}

fn fit(module: &Listing, connector: &str, plan: &Plan) -> ModuleFit {
    if module.parameters.iter().any(|parameter| parameter.default.is_none()) {
        return ModuleFit::NeedsParameters;
    }
    match plan.with_module(connector, module.name, None) {
        Ok(_) => ModuleFit::Fits,
        Err(errors) => ModuleFit::Misfit(errors.summary()),
    }
}
