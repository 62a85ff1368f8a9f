//! How the host sends a plan to a client.

use std::sync::Arc;

use plugsync_cccm::Cccm;
use plugsync_refinery::{Plan, RoleId};
use plugsync_workspace_model::architecture::ComponentId;
use plugsync_workspace_model::document::{Listing, Tree, catalogue};
use plugsync_workspace_model::{Behaviour, NodeId, PlugIn, limits};
use serde::{Deserialize, Serialize};

use super::options::Joining;

/// Spelling out the defaults makes an architecture longer than its file.
const MAX_BYTES: usize = 4 * limits::FILE_BYTES as usize;

/// The architecture without the behaviours that the client does not run, so that it needs neither their code nor their
/// files, and learns nothing of them.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct EncodedPlan<'a> {
    /// How many plans the host has had before this one.
    number: usize,
    ron: &'a str,
    epochs: Vec<u32>,
    /// The plug-ins that it names, with a space after each.
    modules: &'a str,
    behaviours: &'a str,
}

/// The texts of an [`EncodedPlan`]. All clients with the same role and played actor share them.
pub(super) struct PlanText {
    ron: String,
    modules: String,
    behaviours: String,
}

impl PlanText {
    pub(super) fn new(plan: &Plan, node: NodeId, plays: Option<ComponentId>) -> Self {
        let architecture = plan.architecture();
        let is_run = |id: ComponentId| plan.home(id) == RoleId::of(node) && Some(id) != plays;
        let actors =
            architecture.components().filter(|(id, _)| is_run(*id)).filter_map(|(id, _)| architecture.actor(id));
        Self {
            // A plug-in that cannot be written leaves the text empty, which the client then refuses.
            ron: Tree::encode(&architecture.excerpt(is_run)).map(|tree| tree.to_string()).unwrap_or_default(),
            modules: architecture.syncs.iter().flat_map(|sync| [sync.cccm.typetag_name(), " "]).collect(),
            behaviours: actors.flat_map(|actor| [actor.behaviour.typetag_name(), " "]).collect(),
        }
    }

    pub(super) fn encoded(&self, number: usize, plan: &Plan) -> EncodedPlan<'_> {
        let Self { ron, modules, behaviours } = self;
        EncodedPlan { number, ron, epochs: plan.epochs().into(), modules, behaviours }
    }
}

impl EncodedPlan<'_> {
    /// The plan, or why this program cannot run it.
    pub(super) fn decode(self, joining: &mut Joining) -> Result<Arc<Plan>, String> {
        if let Some(known) = joining.known_plans.get(self.number) {
            return Ok(Arc::clone(known));
        }
        require("module", self.modules, &catalogue::<PlugIn<dyn Cccm>>())?;
        require("behaviour", self.behaviours, &catalogue::<PlugIn<dyn Behaviour>>())?;
        if self.ron.len() > MAX_BYTES {
            return Err(format!("the server's architecture is larger than {} MiB", MAX_BYTES >> 20));
        }
        let plan = Plan::from_ron("the server's architecture", self.ron, &mut joining.assets);
        let plan = plan.map_err(|errors| format!("this program cannot run the server's game: {}", errors.summary()))?;
        plan.at_epochs(self.epochs).map(Arc::new).ok_or("the server's epochs are not those of its connectors".into())
    }
}

fn require(kind: &str, names: &str, linked: &[Listing]) -> Result<(), String> {
    match names.split_whitespace().find(|name| linked.iter().all(|listing| listing.name != *name)) {
        None => Ok(()),
        Some(name) => Err(format!(
            "the game needs the {kind} `{name}`, a plug-in that this program was built without; \
             use a build that has it"
        )),
    }
}
