//! The attributes that an architecture may give its connectors and stores, and the checks on them.

use std::sync::Arc;

use plugsync_cccm::Cccm;
use plugsync_cluster::{Placement, Routing};
use plugsync_interest::Interest;
use plugsync_persistence::Persistence;
use plugsync_workspace_model::architecture::{self, Hints, Masters, Terms};
use plugsync_workspace_model::{Assets, MatcherFactory, PlugIn, Problem, Schema};

/// The plug-in attributes that this refinery honours.
#[derive(Debug, Clone, Copy)]
pub struct Attributes;

impl Hints for Attributes {
    type Cccm = PlugIn<dyn Cccm>;
    type Interest = Interest;
    type Placement = Placement;
    type Routing = Routing;
    type Persistence = PlugIn<dyn Persistence>;

    fn masters(placement: &Placement) -> Masters {
        placement.masters()
    }

    fn placement_for_clients(placement: &Placement) -> Placement {
        placement.for_clients()
    }

    fn check_placement(placement: &Placement, routing: Option<&Routing>, terms: &Terms) -> Result<(), Problem> {
        placement.check(routing, terms)
    }

    fn prepare_interest(
        interest: &Interest,
        terms: &Terms,
        assets: &mut Assets,
    ) -> Result<Arc<dyn MatcherFactory>, Problem> {
        interest.prepare(terms, assets)
    }

    fn check_persistence(persistence: &Self::Persistence, schema: &Schema) -> Result<(), Problem> {
        persistence.check(schema)
    }

    fn check_cccm(cccm: &Self::Cccm, terms: &Terms) -> Result<(), Problem> {
        cccm.check(terms)?;
        if terms.schema.rules().is_some() && !cccm.takes_operations(terms) {
            let message =
                format!("{} takes no operations, and `{}` has rules", cccm.typetag_name(), terms.schema.name());
            return Err(Problem::new(message, "use a module that does, such as `ClientPrediction`"));
        }
        for attribute in terms.sending.attributes() {
            if let Some(obstacle) = cccm.obstacle_to(attribute, terms) {
                let name = attribute.name();
                let message = format!("{} cannot work with `{name}`, because {obstacle}", cccm.typetag_name());
                return Err(Problem::new(message, format!("use a follower or `ClientPrediction`, or remove `{name}`")));
            }
        }
        Placement::check_module(&**cccm, terms)
    }
}

/// An architecture as it is declared.
pub type Architecture = architecture::Architecture<Attributes>;

/// An architecture that has passed validation.
pub type Valid = architecture::Valid<Attributes>;
