use std::fmt::Debug;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Masters, Terms};
use crate::{Assets, MatcherFactory, Problem, Schema};

/// The types of the plug-in attributes that guide refinement. The model knows them only through this trait, so that it
/// does not depend on the crates that define them.
pub trait Hints: Debug + Clone {
    /// The value of a sync connector's `cccm` attribute.
    type Cccm: Debug + Clone + Serialize + DeserializeOwned;

    /// The value of a sync connector's `interest` attribute.
    type Interest: Debug + Clone + Serialize + DeserializeOwned;

    /// The value of a sync connector's `placement` attribute.
    type Placement: Debug + Clone + Default + Serialize + DeserializeOwned;

    /// The value of a sync connector's `routing` attribute.
    type Routing: Debug + Clone + Serialize + DeserializeOwned;

    /// The value of a store's `persistence` attribute.
    type Persistence: Debug + Clone + Serialize + DeserializeOwned;

    /// The nodes that a placement makes masters.
    fn masters(placement: &Self::Placement) -> Masters;

    /// A placement without what only the authority's nodes need.
    fn placement_for_clients(placement: &Self::Placement) -> Self::Placement {
        placement.clone()
    }

    /// Checks that the placement and the routing suit each other and the connector's terms.
    fn check_placement(
        placement: &Self::Placement,
        routing: Option<&Self::Routing>,
        terms: &Terms,
    ) -> Result<(), Problem>;

    /// Checks the interest against the connector's other terms, and loads what it needs.
    fn prepare_interest(
        interest: &Self::Interest,
        terms: &Terms,
        assets: &mut Assets,
    ) -> Result<Arc<dyn MatcherFactory>, Problem>;

    /// Checks that the module supports the connector's terms.
    fn check_cccm(cccm: &Self::Cccm, terms: &Terms) -> Result<(), Problem>;

    /// Checks that the strategy can save a store of this type.
    fn check_persistence(persistence: &Self::Persistence, schema: &Schema) -> Result<(), Problem>;
}
