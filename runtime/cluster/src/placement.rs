use plugsync_cccm::{Cccm, Seat};
use plugsync_workspace_model::architecture::{Masters, SendingAttribute, Terms};
use plugsync_workspace_model::{FieldKind, NodeId, PlugIn, Problem, Rulebook, Seed};
use serde::{Deserialize, Serialize};

use crate::balancers::Fixed;
use crate::{Balancer, Routing, Zones};

/// The value of a sync connector's `placement` attribute: where the masters of its entities go.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Placement {
    /// On the authority.
    #[default]
    Server,
    /// On the instances of the authority's workspace, by zone.
    Cluster {
        /// Without zones, the whole world is one zone.
        zones: Option<Zones>,
        /// What gives each zone its servers.
        #[serde(default = "fixed")]
        balancer: PlugIn<dyn Balancer>,
        /// Whether players are told of a change only once a second server has it.
        #[serde(default = "yes")]
        confirms: bool,
    },
    /// On every copy. A player is the master of its own entities, and the other entities are shared out.
    Peers,
}

fn yes() -> bool {
    true
}

fn fixed() -> PlugIn<dyn Balancer> {
    PlugIn::new(Box::new(Fixed {}))
}

impl Placement {
    /// The nodes that this placement makes masters.
    pub fn masters(&self) -> Masters {
        match self {
            Self::Server => Masters::Authority,
            Self::Cluster { .. } => Masters::Servers,
            Self::Peers => Masters::Everyone,
        }
    }

    /// The placement's zones, if it declares any.
    pub fn zones(&self) -> Option<&Zones> {
        if let Self::Cluster { zones, .. } = self { zones.as_ref() } else { None }
    }

    /// The placement without its `border` and its balancer. A client has no `interest` to check the one against, and may
    /// lack the code of the other.
    #[doc(hidden)]
    pub fn for_clients(&self) -> Self {
        let Self::Cluster { zones, confirms, .. } = self else { return self.clone() };
        Self::Cluster { zones: zones.as_ref().map(Zones::without_border), balancer: fixed(), confirms: *confirms }
    }

    /// Whether each server can hold only a part of the world. Steps and the servers' own actors may read anything, so they need
    /// a declared `border` for that.
    #[doc(hidden)]
    pub fn divides(&self, routing: Option<Routing>, terms: &Terms, has_server_actors: bool) -> bool {
        let reads_anything = has_server_actors || terms.schema.rules().is_some_and(Rulebook::steps);
        self.zones().is_some_and(|zones| {
            let border = zones.border().or((!reads_anything).then_some(0.0));
            obstacle_to_dividing(zones, routing.unwrap_or(Routing::Mesh), terms).is_none()
                && border.is_some_and(|border| zones.area().iter().any(|side| border < *side))
        })
    }

    /// Checks the placement against the connector's routing and terms. The problem's path starts at the connector.
    pub fn check(&self, routing: Option<&Routing>, terms: &Terms) -> Result<(), Problem> {
        // Peers send each other only movement by datagram, and only where no rules need its exact values.
        let is_unfit_for_peers = |attribute: &SendingAttribute| {
            terms.schema.rules().is_some()
                || matches!(attribute, SendingAttribute::Interest | SendingAttribute::Visibility)
        };
        match (self, terms.sending.attributes().find(is_unfit_for_peers).map(SendingAttribute::name)) {
            (Self::Server, _) if routing.is_some_and(|routing| !matches!(routing, Routing::Hub)) => {
                let message = "routing is between masters, and this connector has only its authority";
                Err(Problem::new(message, "add `placement: Peers` or `placement: Cluster`").at("routing"))
            }
            (Self::Peers, Some(attribute)) => {
                let need = if terms.schema.rules().is_some() {
                    "runs the rules on exact states"
                } else {
                    "keeps the whole world"
                };
                let message = format!("every peer {need}, so `{attribute}` would have no effect");
                Err(Problem::new(message, "remove it, or use `placement: Cluster`").at("placement"))
            }
            (Self::Cluster { zones: Some(zones), .. }, _) => {
                let checked = terms.schema.require(&FieldKind::Position, "`zones`").and_then(|_| zones.check());
                let obstacle =
                    zones.border().and(obstacle_to_dividing(zones, *routing.unwrap_or(&Routing::Mesh), terms));
                let unfit = obstacle.map(|why| {
                    Problem::new(format!("every server needs the whole world, since {why}"), "remove `border`")
                        .at("border")
                });
                checked.and(unfit.map_or(Ok(()), Err)).map_err(|problem| problem.under(&[&"placement", &"zones"]))
            }
            _ => Ok(()),
        }
    }

    /// Checks that a module can work on terms that have several masters.
    pub fn check_module(module: &dyn Cccm, terms: &Terms) -> Result<(), Problem> {
        let [authority, player] = [0, 1].map(|workspace| NodeId::from((workspace, 0, 0)));
        let is_movable = |node| {
            let seat = Seat { node, authority, ownership: terms.ownership, seed: Seed::new(0) };
            module.start(terms, &seat).into_movable().is_some()
        };
        if terms.masters == Masters::Authority {
            Ok(())
        } else if !(module.replicates()
            && module.sends_by_following(terms)
            && is_movable(authority)
            && is_movable(player))
        {
            let message =
                format!("{} needs one authority, and `placement` gives it several masters", module.typetag_name());
            Err(Problem::new(message, "use a follower or `ClientPrediction`, or remove `placement`"))
        } else if module.follower(terms).is_some_and(|follower| follower.has_threshold()) {
            let message = "masters tell each other of every change, so a `threshold` would hold back only some";
            Err(Problem::new(message, "remove the `threshold`, or `placement`"))
        } else {
            Ok(())
        }
    }
}

/// Why a server may need an entity at any distance from its zones, if it may.
pub(crate) fn obstacle_to_dividing(zones: &Zones, routing: Routing, terms: &Terms) -> Option<&'static str> {
    let Some(interest) = terms.sending.interest.as_ref().filter(|interest| interest.radius().is_some()) else {
        return Some("no `interest` limits its players to a `radius`");
    };
    if interest.flat_plane().is_some_and(|plane| plane != zones.plane()) {
        Some("`interest` ignores the height above another `plane` than that of the zones")
    } else if routing.relays() {
        Some("this `routing` has it forward the changes of others")
    } else if terms.schema.parent().is_some() {
        Some("an entity's parent may be anywhere")
    } else if terms.schema.rules().is_some_and(Rulebook::looks_everywhere) {
        Some("the rules' step looks for entities at any distance")
    } else {
        terms.schema.rules().is_some_and(Rulebook::needs_whole_world).then_some("a `Simulation` steps all entities")
    }
}
