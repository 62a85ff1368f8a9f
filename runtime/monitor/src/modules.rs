//! The modules in the program, and the connectors that each cannot be swapped into, for `/api/v1/modules`.

use std::collections::BTreeMap;

use plugsync_cccm::Cccm;
use plugsync_refinery::Plan;
use plugsync_workspace_model::PlugIn;
use plugsync_workspace_model::document::{Listing, catalogue};
use serde::Serialize;

#[derive(Serialize)]
pub(crate) struct Module<'a> {
    #[serde(flatten)]
    listing: Listing,
    /// By connector, why the module does not fit it with its default parameters.
    misfits: BTreeMap<&'a str, String>,
}

pub(crate) fn of(plan: &Plan) -> Vec<Module<'_>> {
    let module = |listing: Listing| Module { misfits: misfits(&listing, plan), listing };
    catalogue::<PlugIn<dyn Cccm>>().into_iter().map(module).collect()
}

fn misfits<'a>(module: &Listing, plan: &'a Plan) -> BTreeMap<&'a str, String> {
    // A module that needs a parameter cannot be tried until the user gives it.
    if module.parameters.iter().any(|parameter| parameter.default.is_none()) {
        return BTreeMap::new();
    }
    let connectors = plan.architecture().syncs.iter().map(|sync| sync.terms.name.as_str());
    connectors.filter_map(|name| Some((name, plan.with_module(name, module.name, None).err()?.summary()))).collect()
}
