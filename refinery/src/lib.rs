//! Architecture in, plan out: a pure function made of small named rules, and the plan's drawings.

mod plan;
mod render;
mod rules;
mod succession;

use plugsync_cccm::Cccm;
use plugsync_workspace_model::architecture::{self, Hints, Terms};
use plugsync_workspace_model::{PlugIn, Problem};

pub use plan::{Part, PartId, PartKind, Plan, Role, RoleId, Step};

/// The plug-in attributes that this refinery honours.
#[derive(Debug, Clone, Copy)]
pub struct Attributes;

impl Hints for Attributes {
    type Cccm = PlugIn<dyn Cccm>;

    fn check_cccm(cccm: &Self::Cccm, terms: &Terms) -> Result<(), Problem> {
        cccm.check(terms)?;
        if terms.schema.rules().is_some() && !cccm.takes_operations(terms) {
            let message =
                format!("{} takes no operations, and `{}` has rules", cccm.typetag_name(), terms.schema.name());
            return Err(Problem::new(message, "use a module that does, such as `ClientPrediction`"));
        }
        Ok(())
    }
}

/// An architecture as it is declared.
pub type Architecture = architecture::Architecture<Attributes>;

/// An architecture that has passed validation.
pub type Valid = architecture::Valid<Attributes>;

/// Refines a conceptual architecture into an implementation. Every valid architecture has one.
pub fn refine(architecture: Valid) -> Plan {
    let mut plan = Plan::empty(architecture);
    for (rule, apply) in rules::IN_ORDER {
        let effects = apply(&mut plan);
        plan.steps.extend(effects.into_iter().map(|effect| Step { rule, effect }));
    }
    plan
}
