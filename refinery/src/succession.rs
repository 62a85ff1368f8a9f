//! Reads plans, and derives the plan that replaces another while a game is running.

use plugsync_workspace_model::document::{Diagnostic, Diagnostics, Source, Tree};
use plugsync_workspace_model::{Assets, Problem};

use crate::{Architecture, Plan, Valid, refine};

impl Plan {
    /// Reads, validates and refines an architecture. Errors say that the text is from `origin`.
    pub fn from_ron(origin: &str, ron: &str, assets: &mut Assets) -> Result<Self, Diagnostics> {
        let source = Source::file(origin.as_ref(), ron.as_bytes())?;
        Tree::parse(&source)?.decode::<Architecture>().validate(assets).map(|(_, valid)| refine(valid))
    }

    /// The plan that takes over from this one. Each connector whose attributes or rules change gets a new epoch.
    #[doc(hidden)]
    pub fn followed_by(&self, next: Valid) -> Result<Self, Problem> {
        self.architecture.check_successor(&next)?;
        let mut epochs = self.epochs.clone();
        for (sync, old) in self.architecture.syncs.iter().enumerate() {
            let changes_rules = self.architecture.changes_rules(&next, &old.terms.schema);
            let is_swapped = changes_rules || self.architecture.changes_connector(&next, sync);
            epochs[sync] = epochs[sync].wrapping_add(is_swapped.into());
        }
        Ok(Self { epochs, ..refine(next) })
    }

    /// The plan that takes over from this one, with `module`, given in RON, on a connector.
    pub fn with_module(&self, connector: &str, module: &str, interval_ms: Option<f64>) -> Result<Self, Diagnostics> {
        let cccm = Tree::parse(&Source::inline("the module", module))?.decode().into_result()?;
        let next = self.architecture.with_module(connector, cccm, interval_ms);
        Ok(next.and_then(|next| self.followed_by(next)).map_err(Diagnostic::from)?)
    }

    /// The plan that takes over from this one, with new values for some attributes of a connector. Each of the
    /// `attributes` is a name, such as `quantize`, and a value in RON.
    ///
    /// `assets` must be able to read the files of the types' rules and of the connectors' `interest`.
    pub fn with_attributes<'a>(
        &self,
        connector: &str,
        attributes: impl IntoIterator<Item = (&'a str, &'a str)>,
        assets: &mut Assets,
    ) -> Result<Self, Diagnostics> {
        let current = &self.architecture;
        // Without the behaviours, their recordings need not be read again.
        let mut tree = Tree::encode(&current.excerpt(|id| current.actor(id).is_none()))?;
        let listed = tree.children_mut().iter_mut().filter(|field| field.key() == Some("connectors"));
        let mut connectors = listed.flat_map(Tree::children_mut);
        let Some(declared) = connectors.find(|it| it.get(&["name"]).and_then(Tree::text) == Some(connector)) else {
            let names = current.syncs.iter().map(|sync| &sync.terms.name);
            return Err(Diagnostic::from(Problem::unknown("sync connector", connector, names)).into());
        };
        for (name, value) in attributes {
            declared.insert(name, Tree::parse(&Source::inline(name, value))?);
        }
        let (_, changed) = tree.decode::<Architecture>().validate(assets)?;
        Ok(self.followed_by(current.with_connectors_of(changed)).map_err(Diagnostic::from)?)
    }

    /// For each sync connector, how often its module has been swapped.
    #[doc(hidden)]
    pub fn epochs(&self) -> &[u32] {
        &self.epochs
    }

    /// This plan with another node's epochs, or `None` unless there is one epoch for each connector.
    #[doc(hidden)]
    pub fn at_epochs(self, epochs: Vec<u32>) -> Option<Self> {
        (epochs.len() == self.epochs.len()).then(|| Self { epochs, ..self })
    }
}
