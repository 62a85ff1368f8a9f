use clap::Args;
use plugsync_cccm::Cccm;
use plugsync_cluster::Balancer;
use plugsync_interest::Strategy;
use plugsync_links::{Delay, presets};
use plugsync_metrics::{Metric, stock_metrics};
use plugsync_persistence::Persistence;
use plugsync_town::{Pathfinder, Role, Subgame};
use plugsync_workspace_model::document::{Diagnostics, Listing, Parameter, catalogue};
use plugsync_workspace_model::{Behaviour, PlugIn, Rules};

use super::console;

/// List the plug-ins of every kind, with their parameters and defaults
#[derive(Args)]
#[command(after_help = "Example: plugsync modules | grep DeadReckoning")]
pub(super) struct Modules {}

impl Modules {
    pub(super) fn execute(self) -> Result<(), Diagnostics> {
        let stock = stock_metrics();
        let mut others = catalogue::<PlugIn<dyn Metric>>();
        others.retain(|listing| !stock.iter().any(|metric| metric.typetag_name() == listing.name));
        let always = stock.iter().map(|metric| metric.definition()).map(|it| format!("{:<23}{}", it.name, it.about));
        let sections = [
            ("Modules, for a sync connector's `cccm`", signatures(&catalogue::<PlugIn<dyn Cccm>>())),
            ("Behaviours, for an actor's `behaviour`", signatures(&catalogue::<PlugIn<dyn Behaviour>>())),
            ("Rules, for a type's `rules`", signatures(&catalogue::<PlugIn<dyn Rules>>())),
            ("Strategies, for an interest's `strategy`", signatures(&catalogue::<PlugIn<dyn Strategy>>())),
            ("Balancers, for a cluster's `balancer`", signatures(&catalogue::<PlugIn<dyn Balancer>>())),
            ("Strategies, for a store's `persistence`", signatures(&catalogue::<PlugIn<dyn Persistence>>())),
            ("Subgames, for a town's `subgames`", signatures(&catalogue::<PlugIn<dyn Subgame>>())),
            ("Roles, for a townsperson's `role`", signatures(&catalogue::<PlugIn<dyn Role>>())),
            ("Pathfinders, for a townsperson's `pathfinder`", signatures(&catalogue::<PlugIn<dyn Pathfinder>>())),
            ("Delay models, for a network's `delay`", signatures(&catalogue::<PlugIn<dyn Delay>>())),
            ("Network presets", presets().map(|(name, ron)| format!("{name:<11}{ron}")).collect()),
            ("Metrics that every run measures", always.collect()),
            ("Further metrics, for an experiment's `metrics`", signatures(&others)),
        ];
        let sections = sections.iter().filter(|(_, lines)| !lines.is_empty());
        let text: String = sections.map(|(title, lines)| format!("{title}\n  {}\n\n", lines.join("\n  "))).collect();
        console::print(&(text + "A parameter that is shown without a default must be given."))
    }
}

fn signatures(listings: &[Listing]) -> Vec<String> {
    let parameter = |Parameter { name, default, .. }: &Parameter| match default {
        Some(default) => format!("{name}: {default}"),
        None => name.to_string(),
    };
    let signature = |Listing { name, parameters, .. }: &Listing| match parameters.as_slice() {
        [] => name.to_string(),
        all => format!("{name}({})", all.iter().map(parameter).collect::<Vec<_>>().join(", ")),
    };
    listings.iter().map(signature).collect()
}
