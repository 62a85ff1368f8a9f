use std::fmt::Debug;
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Masters, Terms};
use crate::{Assets, MatcherFactory, Problem, Schema};

/// The plug-in attributes that guide refinement. The model knows them only through this trait.
pub trait Hints: Debug + Clone {
    /// The value of a sync connector's `cccm` attribute.
    type Cccm: Debug + Clone + Serialize + DeserializeOwned;

    /// The value of a sync connector's `interest` attribute.
    type Interest: Debug + Clone + Serialize + DeserializeOwned;

    /// The value of its `placement` attribute.
    type Placement: Debug + Clone + Default + Serialize + DeserializeOwned;

    /// The value of its `routing` attribute.
    type Routing: Debug + Clone + Serialize + DeserializeOwned;

    /// The value of a store's `persistence` attribute.
    type Persistence: Debug + Clone + Serialize + DeserializeOwned;

    /// The nodes that a placement makes masters.
    fn masters(placement: &Self::Placement) -> Masters;

    /// Whether the placement and the routing suit each other, and these terms.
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

    /// Whether the module can keep a store on these terms.
    fn check_cccm(cccm: &Self::Cccm, terms: &Terms) -> Result<(), Problem>;

    /// Whether the strategy can save a store of this type.
    fn check_persistence(persistence: &Self::Persistence, schema: &Schema) -> Result<(), Problem>;
}
