use super::connectors::ResolvedConnectors;
use super::declaration::{Architecture, Component};
use super::{ComponentId, Hints, Ownership};
use super::{Valid, ValidActor, ValidComponent, ValidKind, ValidWorkspace};
use crate::document::Validate;
use crate::{Assets, Callee, Problem, StoreHandle, Wiring};

impl<H: Hints> Validate for Architecture<H> {
    type Context = Assets;
    type Valid = Valid<H>;

    fn validate(&self, assets: &mut Assets) -> Result<Valid<H>, Vec<Problem>> {
        // Calls the inherent method, which callers can use without importing the trait.
        Self::validate(self, assets)
    }
}

impl<H: Hints> Architecture<H> {
    /// Checks everything, resolves the names and prepares the behaviours. A failure lists every problem found.
    pub fn validate(&self, assets: &mut Assets) -> Result<Valid<H>, Vec<Problem>> {
        let mut problems = self.check_sizes();
        if !problems.is_empty() {
            return Err(problems);
        }
        self.check_declarations(&mut problems);
        let mut connectors = ResolvedConnectors::resolve(self, self.schemas(assets, &mut problems), assets);
        problems.append(&mut connectors.problems);

        let mut workspaces = Vec::new();
        for (workspace, (workspace_name, declared)) in self.workspaces.iter().enumerate() {
            let mut components = Vec::new();
            for (component, name) in declared.components.keys().enumerate() {
                match self.resolve(ComponentId { workspace, component }, name, &connectors, assets) {
                    Ok(resolved) => components.extend(resolved),
                    Err(problem) => problems.push(problem.under(&[&"workspaces", workspace_name, &"components", name])),
                }
            }
            let name = workspace_name.clone();
            let count = declared.count.get();
            let deployment = declared.deployment();
            workspaces.push(ValidWorkspace { name, count, components, deployment });
        }
        let persistent = self.persistent_stores(&connectors, &mut problems);
        if problems.is_empty() {
            let name = self.name.clone();
            let syncs = connectors.syncs;
            Ok(Valid { name, workspaces, syncs, persistent, declared: self.clone() })
        } else {
            Err(problems)
        }
    }

    /// Resolves one component. Returns `None` if it is broken by a problem that another check reports.
    fn resolve(
        &self,
        id: ComponentId,
        name: &str,
        connectors: &ResolvedConnectors<'_, H>,
        assets: &mut Assets,
    ) -> Result<Option<ValidComponent>, Problem> {
        let Some((workspace, declared)) = self.workspaces.get_index(id.workspace) else { return Ok(None) };
        let (kind, node) = match &declared.components[id.component] {
            Component::Store { of, node, .. } => (connectors.schema(of).map(ValidKind::Store), node),
            Component::Actor { behaviour, rate_hz, node } => {
                let calls: Vec<_> = connectors.calls.iter().filter(|call| call.0 == id).map(|call| call.1).collect();
                let callees = calls.iter().enumerate();
                let stores = callees.filter_map(|(index, store)| self.callee(index, *store, connectors)).collect();
                let wiring = Wiring { workspace: workspace.clone(), stores };
                let miswired = connectors.has_unresolved_call || wiring.stores.len() < calls.len();
                let prepared = match behaviour.prepare(&wiring, assets) {
                    Ok(prepared) => prepared,
                    // The behaviour lacks a store only because of a mistake that is already reported.
                    Err(problem) if miswired && problem.path().iter().all(|step| step == "store") => return Ok(None),
                    Err(problem) => return Err(problem.at("behaviour")),
                };
                let actor =
                    ValidActor { behaviour: behaviour.clone(), prepared, rate_hz: rate_hz.get(), wiring, calls };
                (Some(ValidKind::Actor(actor)), node)
            }
        };
        let node = node.clone().filter(|node| node != workspace);
        Ok(kind.map(|kind| ValidComponent { name: name.into(), node, kind }))
    }

    fn callee(&self, index: usize, store: ComponentId, connectors: &ResolvedConnectors<'_, H>) -> Option<Callee> {
        let (name, Component::Store { of, .. }) =
            self.workspaces[store.workspace].components.get_index(store.component)?
        else {
            return None;
        };
        let sync = connectors.syncs.iter().find(|sync| sync.stores.contains(&store));
        let writable = sync.is_none_or(|sync| sync.authority == store || sync.terms.ownership == Ownership::Spawner);
        Some(Callee { handle: StoreHandle(index), name: name.clone(), schema: connectors.schema(of)?, writable })
    }
}
