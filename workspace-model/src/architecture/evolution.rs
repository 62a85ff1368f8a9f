//! What may change in an architecture while it runs, and how much of it one node needs to know.

use super::declaration::{Architecture, Component, Connector, SyncConnector};
use super::{ComponentId, Hints, Valid};
use crate::document::same_ron;
use crate::external::External;
use crate::{PlugIn, Positive, Problem, Schema, Time, limits};

impl<H: Hints> Valid<H> {
    /// A copy of the architecture with another module, and optionally another interval, on one connector.
    pub fn with_module(&self, connector: &str, cccm: H::Cccm, interval_ms: Option<f64>) -> Result<Self, Problem> {
        let mut next = self.clone();
        let found = next.syncs.iter_mut().zip(next.declared.syncs_mut()).find(|(sync, _)| sync.terms.name == connector);
        let Some((sync, declared)) = found else {
            return Err(Problem::unknown("sync connector", connector, self.syncs.iter().map(|sync| &sync.terms.name)));
        };
        if let Some(interval_ms) = interval_ms {
            Problem::unless_within("interval_ms", interval_ms, limits::INTERVAL_MS)?;
            sync.terms.interval = Time::from_ms(interval_ms);
            declared.interval_ms = Positive::clamped(interval_ms);
        }
        H::check_cccm(&cccm, &sync.terms)?;
        sync.cccm = cccm.clone();
        declared.cccm = cccm;
        Ok(next)
    }

    /// A copy of the architecture with the connectors of `other`, which has the same types and components.
    pub fn with_connectors_of(&self, other: Self) -> Self {
        let mut next = self.clone();
        next.syncs = other.syncs;
        next.declared.connectors = other.declared.connectors;
        next
    }

    /// Checks that `next` differs only in modules, intervals, what connectors send, rules, behaviours and frame rates.
    pub fn check_successor(&self, next: &Self) -> Result<(), Problem> {
        // Make the attributes that may change equal in both declarations, and then compare the rest.
        let mut ours = self.excerpt(|id| self.actor(id).is_none());
        let mut theirs = next.excerpt(|id| next.actor(id).is_none());
        for (ours, theirs) in ours.syncs_mut().zip(theirs.syncs_mut()) {
            ours.cccm = theirs.cccm.clone();
            ours.interval_ms = theirs.interval_ms;
            ours.deltas = theirs.deltas;
            ours.quantize.clone_from(&theirs.quantize);
            ours.visibility.clone_from(&theirs.visibility);
            ours.budget.clone_from(&theirs.budget);
            ours.interest.clone_from(&theirs.interest);
        }
        for (_, component) in ours.components_mut().chain(theirs.components_mut()) {
            if let Component::Actor { rate_hz, .. } = component {
                *rate_hz = Positive::clamped(1.0);
            }
        }
        for (ours, theirs) in ours.types.values_mut().zip(theirs.types.values()) {
            if ours.rules.is_some() && theirs.rules.is_some() {
                ours.rules.clone_from(&theirs.rules);
            }
        }
        let tick_settings = |valid: &Self, id| valid.schema(id)?.rules().map(|rules| (rules.period(), rules.steps()));
        if self.components().any(|(id, _)| tick_settings(self, id) != tick_settings(next, id)) {
            return Err(Problem::new("the new rules do not tick as the old ones do", "keep `tick_hz` as it is"));
        }
        if same_ron(&ours, &theirs) {
            return Ok(());
        }
        let help = "change only a connector's `cccm`, `interval_ms`, `deltas`, `quantize`, `visibility`, `budget` or \
                    `interest`, a type's `rules`, or an actor's `behaviour` or `rate_hz`";
        Err(Problem::new("this cannot change while the game runs", help))
    }

    /// Whether the sync connector with this index has another module, interval or other attribute in `next`.
    pub fn changes_connector(&self, next: &Self, sync: usize) -> bool {
        !same_ron(&self.declared.syncs().nth(sync), &next.declared.syncs().nth(sync))
    }

    /// Whether the type of `schema` has different rules in `next`.
    pub fn changes_rules(&self, next: &Self, schema: &Schema) -> bool {
        let [ours, theirs] = [self, next].map(|valid| valid.declared.types.get(schema.name()).map(|it| &it.rules));
        ours != theirs
    }

    /// The declaration, reduced to what a node needs to run the `needed` components.
    ///
    /// Other actors get the behaviour `External`, and other stores lose their `persistence`. A connector whose
    /// authority is not needed loses its `interest`, its `instances`, and the servers' part of its `placement`.
    pub fn excerpt(&self, needed: impl Fn(ComponentId) -> bool) -> Architecture<H> {
        self.excerpt_erased(&needed)
    }

    fn excerpt_erased(&self, needed: &dyn Fn(ComponentId) -> bool) -> Architecture<H> {
        let mut excerpt = self.declared.clone();
        for (_, component) in excerpt.components_mut().filter(|(id, _)| !needed(*id)) {
            match component {
                Component::Actor { behaviour, .. } => *behaviour = PlugIn::new(Box::new(External {})),
                Component::Store { persistence, .. } => *persistence = None,
            }
        }
        for (declared, _) in excerpt.syncs_mut().zip(&self.syncs).filter(|(_, sync)| !needed(sync.authority)) {
            declared.interest = None;
            declared.instances = None;
            declared.placement = H::placement_for_clients(&declared.placement);
        }
        excerpt
    }
}

impl<H: Hints> Architecture<H> {
    fn syncs(&self) -> impl Iterator<Item = &SyncConnector<H>> {
        self.connectors.iter().filter_map(|connector| match connector {
            Connector::Sync(sync) => Some(sync),
            Connector::Call { .. } => None,
        })
    }

    fn syncs_mut(&mut self) -> impl Iterator<Item = &mut SyncConnector<H>> {
        self.connectors.iter_mut().filter_map(|connector| match connector {
            Connector::Sync(sync) => Some(sync),
            Connector::Call { .. } => None,
        })
    }

    fn components_mut(&mut self) -> impl Iterator<Item = (ComponentId, &mut Component<H>)> {
        self.workspaces.values_mut().enumerate().flat_map(|(workspace, declared)| {
            let components = declared.components.values_mut().enumerate();
            components.map(move |(component, declared)| (ComponentId { workspace, component }, declared))
        })
    }
}
