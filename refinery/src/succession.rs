//! Reads plans, and derives the plan that replaces another while a game is running.

use plugsync_workspace_model::architecture::Masters;
use plugsync_workspace_model::document::{Diagnostic, Diagnostics, Source, Tree};
use plugsync_workspace_model::{Assets, Problem};

use crate::{Architecture, Plan, Valid, refine};

impl Plan {
    /// Reads, validates and refines an architecture. Errors say that the text is from `origin`.
    pub fn from_ron(origin: &str, ron: &str, assets: &mut Assets) -> Result<Self, Diagnostics> {
        let source = Source::file(origin.as_ref(), ron.as_bytes())?;
        Tree::parse(&source)?.decode::<Architecture>().validate(assets).map(|(_, valid)| refine(valid))
    }

    /// The plan that takes over from this one. Each connector whose module, interval or rules change gets a new epoch.
    #[doc(hidden)]
    pub fn followed_by(&self, next: Valid) -> Result<Self, Problem> {
        self.architecture.check_successor(&next)?;
        let pairs = self.architecture.syncs.iter().zip(&next.syncs);
        let changed = pairs.map(|(old, new)| {
            let is_amended = self.architecture.changes_rules(&next, &old.terms.schema);
            old.terms.interval != new.terms.interval || old.cccm != new.cccm || is_amended
        });
        let changed = Vec::from_iter(changed);
        let mut swapped = next.syncs.iter().zip(&changed).filter(|(_, changed)| **changed).map(|(sync, _)| &sync.terms);
        if let Some(terms) = swapped.find(|terms| terms.masters != Masters::Authority) {
            let message = format!("`{}` has several masters, so it cannot change while the game runs", terms.name);
            return Err(Problem::new(message, "compare its modules in separate runs"));
        }
        let epochs = self.epochs.iter().zip(changed).map(|(epoch, changed)| epoch.wrapping_add(changed.into()));
        Ok(Self { epochs: epochs.collect(), ..refine(next) })
    }

    /// The plan that takes over from this one, with `module`, given in RON, on a connector.
    pub fn with_module(&self, connector: &str, module: &str, interval_ms: Option<f64>) -> Result<Self, Diagnostics> {
        let cccm = Tree::parse(&Source::inline("the module", module))?.decode().into_result()?;
        let next = self.architecture.with_module(connector, cccm, interval_ms);
        Ok(next.and_then(|next| self.followed_by(next)).map_err(Diagnostic::from)?)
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
