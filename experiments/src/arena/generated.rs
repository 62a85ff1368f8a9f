// Written by `plugsync generate`. Change the types in the RON file, and generate it again.

/// What a game gives as its `wire_seed` when it joins.
#[allow(dead_code)]
pub const WIRE_SEED: Option<u64> = None;

/// The type "Avatar".
#[allow(dead_code, unused_variables, clippy::all)]
pub mod avatar {
    use plugsync::model;

    /// Its fields.
    #[derive(Debug, Clone, Copy)]
    pub struct Fields {
        /// "position"
        pub position: model::Accessor<model::DVec3>,
        /// "velocity"
        pub velocity: model::Accessor<model::DVec3>,
        /// "aim"
        pub aim: model::Accessor<f64>,
        /// "health"
        pub health: model::Accessor<i64>,
        /// "shots"
        pub shots: model::Accessor<i64>,
        /// "hits"
        pub hits: model::Accessor<i64>,
        /// "cooldown"
        pub cooldown: model::Accessor<i64>,
    }

    impl Fields {
        /// Finds them in a type, by name and kind. `user` is the plug-in that needs them.
        pub fn bind(schema: &model::Schema, user: &str) -> Result<Self, model::Problem> {
            Ok(Self {
                position: model::Accessor::bind(schema, "position", &model::FieldKind::Position, user)?,
                velocity: model::Accessor::bind(schema, "velocity", &model::FieldKind::Velocity, user)?,
                aim: model::Accessor::bind(schema, "aim", &model::FieldKind::Angle, user)?,
                health: model::Accessor::bind(schema, "health", &model::FieldKind::Int, user)?,
                shots: model::Accessor::bind(schema, "shots", &model::FieldKind::Int, user)?,
                hits: model::Accessor::bind(schema, "hits", &model::FieldKind::Int, user)?,
                cooldown: model::Accessor::bind(schema, "cooldown", &model::FieldKind::Int, user)?,
            })
        }
    }
}

/// The type "Token".
#[allow(dead_code, unused_variables, clippy::all)]
pub mod token {
    use plugsync::model;

    /// Its fields.
    #[derive(Debug, Clone, Copy)]
    pub struct Fields {
        /// "position"
        pub position: model::Accessor<model::DVec3>,
        /// "points"
        pub points: model::Accessor<i64>,
    }

    impl Fields {
        /// Finds them in a type, by name and kind. `user` is the plug-in that needs them.
        pub fn bind(schema: &model::Schema, user: &str) -> Result<Self, model::Problem> {
            Ok(Self {
                position: model::Accessor::bind(schema, "position", &model::FieldKind::Position, user)?,
                points: model::Accessor::bind(schema, "points", &model::FieldKind::Int, user)?,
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
        /// "take"
        Take {
            /// "pick_up"
            pick_up: model::EntityId,
            /// "at"
            at: model::DVec3,
            /// "score"
            score: model::EntityId,
        },
    }

    /// What the rules do with each. `None` refuses it.
    pub trait Handlers {
        /// "enter"
        fn on_enter(&self, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome>;

        /// "take"
        fn on_take(&self, pick_up: model::EntityId, at: model::DVec3, score: model::EntityId, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome>;
    }

    // A skeleton to copy:
    //
    // impl Handlers for MyRules {
    //     fn on_enter(&self, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome> {
    //         None
    //     }
    //     fn on_take(&self, pick_up: model::EntityId, at: model::DVec3, score: model::EntityId, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome> {
    //         None
    //     }
    // }

    impl Operation {
        /// Calls its handler. This is all that `Logic::apply` needs to do.
        pub fn dispatch(&self, handlers: &impl Handlers, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome> {
            match self.clone() {
                Self::Enter => handlers.on_enter(player, world),
                Self::Take { pick_up, at, score } => handlers.on_take(pick_up, at, score, player, world),
            }
        }
    }
}
