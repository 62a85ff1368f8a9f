//! The stores that an actor is connected to.

use std::sync::Arc;

use crate::{Logic, Problem, Schema};

/// One of the stores that an actor calls.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StoreHandle(pub(crate) usize);

/// A store at the far end of one of an actor's call connectors.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Callee {
    /// The handle that the actor passes to its calls.
    pub handle: StoreHandle,
    /// The store's name within the workspace.
    pub name: String,
    /// The store's type.
    pub schema: Arc<Schema>,
    /// Whether this workspace may own entities in the store.
    pub writable: bool,
}

/// What an actor is connected to.
#[derive(Debug, Clone)]
pub struct Wiring {
    pub(crate) workspace: String,
    pub(crate) stores: Vec<Callee>,
}

impl Wiring {
    /// The stores, in the order of their call connectors.
    pub fn stores(&self) -> &[Callee] {
        &self.stores
    }

    /// Finds the first store whose rules have the logic `L`, and returns it with that logic. `rules` is the RON name of
    /// the rules, for the error message.
    pub fn store_ruled_by<L: Logic>(&self, rules: &str) -> Result<(StoreHandle, Arc<L>), Problem> {
        let found = self.stores.iter().find_map(|callee| Some((callee.handle, callee.schema.rules()?.logic()?)));
        found.ok_or_else(|| {
            let message =
                format!("this behaviour plays by the rules {rules}, but its actor calls no store that has them");
            Problem::new(message, format!("give a type `rules: {rules}`, and add a `Call` to a store of it"))
                .at("store")
        })
    }

    /// The store that a behaviour writes: the one named by its `store` parameter, or else the only one.
    pub fn store_to_write(&self, store: Option<&str>) -> Result<&Callee, Problem> {
        let names = || self.stores.iter().map(|callee| callee.name.as_str());
        let callee = match (store, self.stores.as_slice()) {
            (_, []) => {
                let help = format!("add `Call(from: \"{0}.ACTOR\", to: \"{0}.STORE\")`", self.workspace);
                return Err(Problem::new("this behaviour writes, but its actor calls no store", help));
            }
            (Some(name), stores) => {
                let short = name.split_once('.').filter(|(workspace, _)| *workspace == self.workspace);
                let short = short.map_or(name, |(_, short)| short);
                let found = stores.iter().find(|callee| callee.name == short);
                found.ok_or_else(|| Problem::unknown("store", name, names()).at("store"))?
            }
            (None, [only]) => only,
            (None, [first, ..]) => {
                let message = format!("this behaviour could write any of {}", names().collect::<Vec<_>>().join(", "));
                return Err(Problem::new(message, format!("name one, such as `store: {:?}`", first.name)));
            }
        };
        if callee.schema.rules().is_some() {
            return Err(Problem::new(
                format!("this behaviour writes `{}.{}`, whose type has rules", self.workspace, callee.name),
                "use a behaviour that submits operations, or remove the type's `rules`",
            ));
        }
        if !callee.writable {
            return Err(Problem::new(
                format!(
                    "this behaviour writes `{}.{}`, where only the authority may write",
                    self.workspace, callee.name
                ),
                "add `ownership: Spawner` to the store's sync connector, or write at the authority",
            ));
        }
        Ok(callee)
    }
}
