//! Checks the connectors, and resolves the components that they name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::checks::check_path_root;
use super::declaration::{Architecture, Component, Connector, SyncConnector};
use super::schemas::Schemas;
use super::sending::quantized_field;
use super::{ComponentId, Hints, Masters, Ownership, Sending, Terms, ValidSync, Visibility};
use crate::{Assets, FieldKind, Problem, Schema, Time, limits};

/// The connectors that could be resolved, and the problems of the rest.
pub(super) struct ResolvedConnectors<'a, H: Hints> {
    architecture: &'a Architecture<H>,
    schemas: Schemas<'a>,
    pub(super) calls: Vec<(ComponentId, ComponentId)>,
    pub(super) syncs: Vec<ValidSync<H>>,
    /// Whether some call could not be resolved, so that an actor may lack a store that it was meant to have.
    pub(super) has_unresolved_call: bool,
    pub(super) problems: Vec<Problem>,
    synchronized_by: BTreeMap<ComponentId, &'a str>,
    sync_names: BTreeSet<&'a str>,
}

impl<'a, H: Hints> ResolvedConnectors<'a, H> {
    pub(super) fn resolve(architecture: &'a Architecture<H>, schemas: Schemas<'a>, assets: &mut Assets) -> Self {
        let mut connectors = Self {
            architecture,
            schemas,
            calls: Vec::new(),
            syncs: Vec::new(),
            has_unresolved_call: false,
            problems: Vec::new(),
            synchronized_by: BTreeMap::new(),
            sync_names: BTreeSet::new(),
        };
        for (index, connector) in architecture.connectors.iter().enumerate() {
            let found = match connector {
                Connector::Call { from, to } => connectors.call(from, to),
                Connector::Sync(sync) => connectors.sync(sync, assets),
            };
            connectors.problems.extend(found.into_iter().map(|problem| problem.under(&[&"connectors", &index])));
        }
        for (index, connector) in architecture.connectors.iter().enumerate() {
            let Connector::Sync(sync) = connector else { continue };
            let found = connectors.check_eyes(&sync.name).err();
            connectors.problems.extend(found.map(|it| it.under(&[&"connectors", &index, &"interest", &"eyes"])));
        }
        connectors
    }

    /// Checks that the authority of the connector called `name` can see the eyes that its `interest` names.
    fn check_eyes(&self, name: &str) -> Result<(), Problem> {
        let named = |name: &str| self.syncs.iter().find(|sync| sync.terms.name == name);
        let Some(sync) = named(name) else { return Ok(()) };
        let Some(eyes) = sync.terms.sending.interest.as_ref().and_then(|it| it.eyes()) else { return Ok(()) };
        if eyes == name {
            return Err(Problem::new("`eyes` is for another connector, and this is the interest's own", "remove it"));
        }
        if !self.sync_names.contains(eyes) {
            return Err(Problem::unknown("sync connector", eyes, &self.sync_names));
        }
        // A connector that could not be resolved has a problem of its own.
        let Some(lender) = named(eyes) else { return Ok(()) };
        lender.terms.schema.require(&FieldKind::Position, "`eyes`")?;
        if lender.terms.ownership == Ownership::Authority {
            let help = format!("give `{eyes}` `ownership: Spawner`, or give its type rules that spawn avatars");
            return Err(Problem::new(format!("a player can have no entity on `{eyes}`"), help));
        }
        if [sync, lender].iter().any(|it| it.terms.masters != Masters::Authority) {
            let message = format!("one server must have all of `{name}` and `{eyes}`, and one has several masters");
            return Err(Problem::new(message, "remove `placement`, or keep both types of entity in one store"));
        }
        if self.architecture.node_of(sync.authority) != self.architecture.node_of(lender.authority) {
            let message = format!("the authorities of `{name}` and `{eyes}` are on different nodes");
            return Err(Problem::new(message, "put both in one workspace, with the same `node` hint or none"));
        }
        Ok(())
    }

    pub(super) fn schema(&self, of: &str) -> Option<Arc<Schema>> {
        self.schemas.get(of).cloned()
    }

    fn call(&mut self, from: &str, to: &str) -> Vec<Problem> {
        let caller = self.architecture.find(from).and_then(|(id, component)| match component {
            Component::Actor { .. } => Ok(id),
            Component::Store { .. } => Err(Problem::new(
                format!("`{from}` is a store, and stores are passive"),
                "a call goes `from` an actor `to` a store",
            )),
        });
        let found = match (caller.map_err(|p| p.at("from")), self.architecture.find_store(to).map_err(|p| p.at("to"))) {
            (Ok(caller), Ok((callee, _))) if caller.workspace != callee.workspace => vec![
                Problem::new(
                    format!("the call from `{from}` to `{to}` crosses workspaces"),
                    "give the caller's workspace a store of its own, and join the two stores with a `Sync`",
                )
                .at("to"),
            ],
            (Ok(caller), Ok((callee, _))) if self.calls.contains(&(caller, callee)) => {
                return vec![Problem::new(format!("`{from}` already calls `{to}`"), "remove one of the two calls")];
            }
            (Ok(caller), Ok((callee, _))) => {
                self.calls.push((caller, callee));
                return Vec::new();
            }
            (caller, callee) => caller.err().into_iter().chain(callee.err()).collect(),
        };
        self.has_unresolved_call = true;
        found
    }

    fn sync(&mut self, sync: &'a SyncConnector<H>, assets: &mut Assets) -> Vec<Problem> {
        let mut problems = Vec::new();
        problems.extend(self.claim_name(&sync.name).err().map(|problem| problem.at("name")));
        problems.extend(Problem::unless_within("interval_ms", sync.interval_ms.get(), limits::INTERVAL_MS).err());
        if sync.stores.len() < 2 {
            let help = "list a store for each workspace that shares the data";
            problems.push(Problem::new("a sync connector joins at least two stores", help).at("stores"));
        }
        let mut stores = Vec::new();
        for (index, name) in sync.stores.iter().enumerate().take(limits::PARTS + 1) {
            let joined = self.join_store(&sync.name, name, &mut stores);
            problems.extend(joined.err().map(|problem| problem.under(&[&"stores", &index])));
        }
        let authority = self.authority(sync).map_err(|problem| problems.push(problem.at("authority"))).ok();

        let Some(schema) = stores.iter().find_map(|(_, of)| self.schema(of)) else { return problems };
        problems.extend(sync.problems_with(&schema));
        let [interval, lag_compensation] = [sync.interval_ms.get(), sync.lag_compensation_ms.get()].map(Time::from_ms);
        let ownership = if schema.rules().is_some() { Ownership::Rules } else { sync.ownership };
        let sending = sync.sending(&schema, &mut problems);
        let name = sync.name.clone();
        let masters = H::masters(&sync.placement);
        let instances = sync.instances.clone().map(Arc::new);
        let mut terms = Terms { name, schema, ownership, interval, lag_compensation, sending, masters, instances };
        let interest = sync.interest.as_ref().map(|interest| H::prepare_interest(interest, &terms, assets));
        terms.sending.interest =
            interest.and_then(|it| it.map_err(|problem| problems.push(problem.at("interest"))).ok());
        problems.extend(H::check_cccm(&sync.cccm, &terms).err().map(|problem| problem.at("cccm")));
        problems.extend(H::check_placement(&sync.placement, sync.routing.as_ref(), &terms).err());
        let stores = Vec::from_iter(stores.into_iter().map(|(id, _)| id));
        if let Some(authority) = authority {
            problems.extend(self.check_masters(masters, authority, &stores).err().map(|it| it.at("placement")));
            let cccm = sync.cccm.clone();
            let placement = sync.placement.clone();
            let routing = sync.routing.clone();
            self.syncs.push(ValidSync { terms, stores, authority, cccm, placement, routing });
        }
        problems
    }

    fn claim_name(&mut self, name: &'a str) -> Result<(), Problem> {
        if !self.sync_names.insert(name) {
            return Err(Problem::new(format!("two sync connectors are named `{name}`"), "rename one"));
        }
        check_path_root(name)
    }

    /// Checks the store called `name`, and adds it with the name of its type to the `stores` of the connector `sync`.
    fn join_store(
        &mut self,
        sync: &'a str,
        name: &str,
        stores: &mut Vec<(ComponentId, &'a str)>,
    ) -> Result<(), Problem> {
        let (id, of) = self.architecture.find_store(name)?;
        if stores.iter().any(|(other, _)| other.workspace == id.workspace) {
            let help = "list one store for each workspace; actors of one workspace can all call the same store";
            return Err(Problem::new(format!("`{name}` is this connector's second store of that workspace"), help));
        }
        stores.push((id, of));
        if let Some(other) = self.synchronized_by.insert(id, sync) {
            let help = "remove it from one of them, or declare a second store";
            return Err(Problem::new(format!("`{name}` is on two sync connectors, `{other}` and `{sync}`"), help));
        }
        let declared = |of: &str| self.architecture.types.contains_key(of);
        match stores.iter().find(|(_, first)| declared(first)) {
            Some((_, first)) if *first != of && declared(of) => Err(Problem::new(
                format!("`{name}` holds `{of}`, but the connector's first store holds `{first}`"),
                format!("synchronized stores have one type: declare it as `Store(of: {first:?})`"),
            )),
            _ => Ok(()),
        }
    }

    fn authority(&self, sync: &SyncConnector<H>) -> Result<ComponentId, Problem> {
        let name = &sync.authority;
        let (id, _) = self.architecture.find_store(name)?;
        if !sync.stores.contains(name) {
            let help = format!("add it to `stores`, or name one of {}", sync.stores.join(", "));
            return Err(Problem::new(format!("the authority `{name}` is not on its connector"), help));
        }
        match self.architecture.workspaces[id.workspace].count.get() {
            1 => Ok(id),
            _ if H::masters(&sync.placement) == Masters::Servers => Ok(id),
            count => Err(Problem::new(
                format!("the authority `{name}` exists {count} times"),
                "name a store of a workspace whose `count` is 1, or add `placement: Cluster`",
            )),
        }
    }

    fn check_masters(&self, masters: Masters, authority: ComponentId, stores: &[ComponentId]) -> Result<(), Problem> {
        let master_stores = stores.iter().filter(|store| masters == Masters::Everyone || **store == authority);
        let count: u32 = master_stores.map(|store| self.architecture.workspaces[store.workspace].count.get()).sum();
        if count as usize <= limits::MASTERS {
            return Ok(());
        }
        let message = format!("this makes {count} nodes masters, and the limit is {}", limits::MASTERS);
        Err(Problem::new(message, "lower a workspace's `count`"))
    }
}

impl<H: Hints> SyncConnector<H> {
    /// Resolves the attributes that reduce what is sent, except for `interest`. An invalid entry is reported and left
    /// out.
    fn sending(&self, schema: &Schema, problems: &mut Vec<Problem>) -> Sending {
        let count = schema.fields().len();
        let mut steps = vec![None; count];
        let mut visibility = vec![Visibility::Everyone; count];
        for (name, step) in &self.quantize {
            match quantized_field(name, step.get(), schema) {
                Ok(field) => steps[field.0] = Some(step.get()),
                Err(problem) => problems.push(problem.under(&[&"quantize", name])),
            }
        }
        for (name, visible_to) in &self.visibility {
            match schema.find(name) {
                Ok(field) => visibility[field.0] = *visible_to,
                Err(problem) => problems.push(problem.in_key().under(&[&"visibility", name])),
            }
        }
        if let Some((parent, position)) = schema.parent().zip(schema.position())
            && ![Visibility::Everyone, visibility[position.0]].contains(&visibility[parent.0])
        {
            let name = &schema.fields()[parent.0].name;
            let message = format!("a position means nothing to a player who is not sent `{name}`");
            let problem = Problem::new(message, "remove this, or give the position the same visibility");
            problems.push(problem.under(&[&"visibility", name]));
        }
        let budget = self.budget.as_ref().map(|budget| budget.resolve(schema));
        let budget = budget.and_then(|it| it.map_err(|problem| problems.push(problem.at("budget"))).ok());
        Sending { deltas: self.deltas, steps, visibility, budget, interest: None }
    }

    /// Finds the attributes that do not suit the type of the connector's stores.
    fn problems_with(&self, schema: &Schema) -> Vec<Problem> {
        const LAG: &str = "lag_compensation_ms";
        let name = schema.name();
        let lag_ms = self.lag_compensation_ms.get();
        let mut problems = Vec::from_iter(Problem::unless_within(LAG, lag_ms, limits::LAG_COMPENSATION_MS).err());
        if lag_ms > 0.0 && !schema.rules().is_some_and(|rules| rules.steps()) {
            let message = format!("lag compensation goes back by ticks, and `{name}` has no rules that step");
            problems.push(Problem::new(message, "remove it").at(LAG));
        }
        if self.ownership == Ownership::Spawner && schema.rules().is_some() {
            let message = format!("nobody writes a store of `{name}`, since that type has rules");
            problems.push(Problem::new(message, "remove `ownership`; the rules say who may do what").at("ownership"));
        }
        if let Some(instances) = &self.instances {
            let needs_interest =
                Problem::new("without `interest`, players would see into each other's copies", "add `interest`");
            let checks = [
                instances.check(),
                schema.require(&FieldKind::Position, "`instances`").map(|_| ()),
                if self.interest.is_some() { Ok(()) } else { Err(needs_interest) },
            ];
            problems.extend(checks.into_iter().filter_map(|check| Some(check.err()?.at("instances"))));
        }
        problems
    }
}

impl<H: Hints> Architecture<H> {
    fn find(&self, name: &str) -> Result<(ComponentId, &Component<H>), Problem> {
        let found = name.split_once('.').and_then(|(workspace, component)| {
            let (workspace, _, declared) = self.workspaces.get_full(workspace)?;
            let (component, _, found) = declared.components.get_full(component)?;
            Some((ComponentId { workspace, component }, found))
        });
        found.ok_or_else(|| {
            let known = self.workspaces.iter().flat_map(|(workspace, declared)| {
                declared.components.keys().map(move |component| format!("{workspace}.{component}"))
            });
            Problem::unknown("component", name, known.take(4 * limits::PARTS))
        })
    }

    /// The workspace of a component, and its `node` hint unless that names the workspace's default node.
    fn node_of(&self, id: ComponentId) -> (usize, Option<&String>) {
        let (Component::Actor { node, .. } | Component::Store { node, .. }) =
            &self.workspaces[id.workspace].components[id.component];
        (id.workspace, node.as_ref().filter(|node| !self.workspaces.contains_key(*node)))
    }

    /// Finds a store by its full name, and returns it with the name of its type.
    fn find_store(&self, name: &str) -> Result<(ComponentId, &str), Problem> {
        match self.find(name)? {
            (id, Component::Store { of, .. }) => Ok((id, of)),
            _ => Err(Problem::new(format!("`{name}` is an actor, not a store"), "name a `Store` component here")),
        }
    }
}
