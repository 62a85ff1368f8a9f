//! Checks which stores may have `persistence`.

use std::collections::BTreeMap;

use super::connectors::ResolvedConnectors;
use super::declaration::{Architecture, Component};
use super::{ComponentId, Hints, Masters};
use crate::Problem;

impl<H: Hints> Architecture<H> {
    pub(super) fn persistent_stores(
        &self,
        connectors: &ResolvedConnectors<'_, H>,
        problems: &mut Vec<Problem>,
    ) -> BTreeMap<ComponentId, H::Persistence> {
        let mut persistent = BTreeMap::new();
        for (workspace, (workspace_name, declared)) in self.workspaces.iter().enumerate() {
            for (component, (name, declared)) in declared.components.iter().enumerate() {
                let Component::Store { of, persistence: Some(strategy), .. } = declared else { continue };
                let (id, Some(schema)) = (ComponentId { workspace, component }, connectors.schema(of)) else {
                    continue;
                };
                let checked =
                    self.check_can_persist(id, connectors).and_then(|()| H::check_persistence(strategy, &schema));
                let locate =
                    |it: Problem| it.under(&[&"workspaces", workspace_name, &"components", name, &"persistence"]);
                problems.extend(checked.err().map(locate));
                persistent.insert(id, strategy.clone());
            }
        }
        persistent
    }

    fn check_can_persist(&self, store: ComponentId, connectors: &ResolvedConnectors<'_, H>) -> Result<(), Problem> {
        let (message, help) = match connectors.syncs.iter().find(|sync| sync.stores.contains(&store)) {
            None if self.workspaces[store.workspace].count.get() == 1 => return Ok(()),
            None => ("this store exists several times", "save a store of the server's workspace"),
            Some(sync) if sync.authority != store => {
                ("this store is only a copy", "move `persistence` to the store that is its connector's `authority`")
            }
            Some(sync) if sync.terms.masters == Masters::Everyone => {
                ("a store whose masters are peers cannot be saved", "remove `persistence`, or use `placement: Cluster`")
            }
            Some(sync) if sync.terms.masters == Masters::Authority || sync.terms.schema.rules().is_some() => {
                return Ok(());
            }
            Some(_) if connectors.calls.iter().any(|(_, called)| *called == store) => (
                "the servers of a cluster come and go, so what their actors write could be returned to none of them",
                "give the type `rules`, or remove the servers' calls to this store",
            ),
            Some(sync) if sync.stores.iter().any(|copy| self.has_node_hints(copy.workspace)) => (
                "a cluster returns a player's entities to one node, and a workspace on this connector has several",
                "give the type `rules`, or remove the `node` hints",
            ),
            Some(_) => return Ok(()),
        };
        Err(Problem::new(message, help))
    }

    fn has_node_hints(&self, workspace: usize) -> bool {
        let mut components = self.workspaces[workspace].components.values();
        components.any(|(Component::Actor { node, .. } | Component::Store { node, .. })| node.is_some())
    }
}
