// Written by `plugsync generate`. Change the types in the RON file, and generate it again.

/// What a game gives as its `wire_seed` when it joins.
#[allow(dead_code)]
pub const WIRE_SEED: Option<u64> = None;

/// The type "Stall".
#[allow(dead_code, unused_variables, clippy::all)]
pub mod stall {
    use plugsync::model;

    /// Its fields.
    #[derive(Debug, Clone, Copy)]
    pub struct Fields {
        /// "items"
        pub items: model::Accessor<Vec<i64>>,
        /// "is_market"
        pub is_market: model::Accessor<bool>,
    }

    impl Fields {
        /// Finds them in a type, by name and kind. `user` is the plug-in that needs them.
        pub fn bind(schema: &model::Schema, user: &str) -> Result<Self, model::Problem> {
            Ok(Self {
                items: model::Accessor::bind(schema, "items", &model::FieldKind::List(Box::new(model::FieldKind::Int)), user)?,
                is_market: model::Accessor::bind(schema, "is_market", &model::FieldKind::Bool, user)?,
            })
        }
    }

    /// What actors submit.
    #[derive(Debug, Clone, PartialEq)]
    #[derive(plugsync::serde::Serialize, plugsync::serde::Deserialize)]
    #[serde(crate = "plugsync::serde")]
    pub enum Operation {
        /// "enter"
        Enter,
        /// "swap"
        Swap {
            /// "own"
            own: model::EntityId,
            /// "give"
            give: i64,
            /// "other"
            other: model::EntityId,
            /// "get"
            get: i64,
        },
    }

    /// What the rules do with each. `None` refuses it.
    pub trait Handlers {
        /// "enter"
        fn on_enter(&self, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome>;

        /// "swap"
        fn on_swap(&self, own: model::EntityId, give: i64, other: model::EntityId, get: i64, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome>;
    }

    // A skeleton to copy:
    //
    // impl Handlers for MyRules {
    //     fn on_enter(&self, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome> {
    //         None
    //     }
    //     fn on_swap(&self, own: model::EntityId, give: i64, other: model::EntityId, get: i64, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome> {
    //         None
    //     }
    // }

    impl Operation {
        /// Calls its handler. This is all that `Logic::apply` needs to do.
        pub fn dispatch(&self, handlers: &impl Handlers, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome> {
            match self.clone() {
                Self::Enter => handlers.on_enter(player, world),
                Self::Swap { own, give, other, get } => handlers.on_swap(own, give, other, get, player, world),
            }
        }
    }
}
