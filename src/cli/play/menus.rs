//! The modules that a player can choose from.

use plugsync_cccm::Cccm;
use plugsync_refinery::Plan;
use plugsync_workspace_model::PlugIn;
use plugsync_workspace_model::document::catalogue;

/// For each sync connector, its present module and every other that fits it without parameters, in order of name.
pub(super) fn modules_that_fit(plan: &Plan) -> Vec<Vec<String>> {
    let listings = catalogue::<PlugIn<dyn Cccm>>();
    let menus = plan.architecture().syncs.iter().map(|sync| {
        let names = listings.iter().map(|listing| listing.name);
        let fitting = names.filter(|name| plan.with_module(&sync.terms.name, name, None).is_ok());
        let mut menu = Vec::from_iter(fitting.map(String::from).chain([sync.cccm.to_string()]));
        menu.sort();
        menu.dedup();
        menu
    });
    menus.collect()
}
