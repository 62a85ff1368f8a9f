// Written by `plugsync generate`. Change the types in the RON file, and generate it again.

/// What a game gives as its `wire_seed` when it joins.
#[allow(dead_code)]
pub const WIRE_SEED: Option<u64> = None;

/// The type "Thing".
#[allow(dead_code, unused_variables, clippy::all)]
pub mod thing {
    use plugsync::model;

    /// Its fields.
    #[derive(Debug, Clone, Copy)]
    pub struct Fields {
        /// "position"
        pub position: model::Accessor<model::DVec3>,
        /// "velocity"
        pub velocity: model::Accessor<model::DVec3>,
        /// "kind"
        pub kind: model::Accessor<String>,
        /// "game"
        pub game: model::Accessor<String>,
        /// "team"
        pub team: model::Accessor<i64>,
        /// "score"
        pub score: model::Accessor<i64>,
        /// "holder"
        pub holder: model::Accessor<Option<model::EntityId>>,
        /// "wanted"
        pub wanted: model::Accessor<Option<model::EntityId>>,
        /// "name"
        pub name: model::Accessor<String>,
        /// "route"
        pub route: model::Accessor<Vec<model::DVec3>>,
        /// "haste"
        pub haste: model::Accessor<f64>,
        /// "said"
        pub said: model::Accessor<Vec<String>>,
        /// "sayings"
        pub sayings: model::Accessor<i64>,
        /// "is_away"
        pub is_away: model::Accessor<bool>,
        /// "deadline"
        pub deadline: model::Accessor<i64>,
    }

    impl Fields {
        /// Finds them in a type, by name and kind. `user` is the plug-in that needs them.
        pub fn bind(schema: &model::Schema, user: &str) -> Result<Self, model::Problem> {
            Ok(Self {
                position: model::Accessor::bind(schema, "position", &model::FieldKind::Position, user)?,
                velocity: model::Accessor::bind(schema, "velocity", &model::FieldKind::Velocity, user)?,
                kind: model::Accessor::bind(schema, "kind", &model::FieldKind::Text, user)?,
                game: model::Accessor::bind(schema, "game", &model::FieldKind::Text, user)?,
                team: model::Accessor::bind(schema, "team", &model::FieldKind::Int, user)?,
                score: model::Accessor::bind(schema, "score", &model::FieldKind::Int, user)?,
                holder: model::Accessor::bind(schema, "holder", &model::FieldKind::Entity, user)?,
                wanted: model::Accessor::bind(schema, "wanted", &model::FieldKind::Entity, user)?,
                name: model::Accessor::bind(schema, "name", &model::FieldKind::Text, user)?,
                route: model::Accessor::bind(schema, "route", &model::FieldKind::List(Box::new(model::FieldKind::Position)), user)?,
                haste: model::Accessor::bind(schema, "haste", &model::FieldKind::Scalar, user)?,
                said: model::Accessor::bind(schema, "said", &model::FieldKind::List(Box::new(model::FieldKind::Text)), user)?,
                sayings: model::Accessor::bind(schema, "sayings", &model::FieldKind::Int, user)?,
                is_away: model::Accessor::bind(schema, "is_away", &model::FieldKind::Bool, user)?,
                deadline: model::Accessor::bind(schema, "deadline", &model::FieldKind::Int, user)?,
            })
        }
    }

    /// What actors submit.
    #[derive(Debug, Clone, PartialEq)]
    #[derive(plugsync::serde::Serialize, plugsync::serde::Deserialize)]
    #[serde(crate = "plugsync::serde")]
    pub enum Operation {
        /// "enter"
        Enter {
            /// "name"
            name: String,
        },
        /// "steer"
        Steer {
            /// "way"
            way: model::DVec3,
        },
        /// "walk"
        Walk {
            /// "route"
            route: Vec<model::DVec3>,
        },
        /// "pick_up"
        PickUp {
            /// "item"
            item: model::EntityId,
        },
        /// "drop"
        Drop {
            /// "item"
            item: model::EntityId,
        },
        /// "offer"
        Offer {
            /// "give"
            give: model::EntityId,
            /// "get"
            get: model::EntityId,
        },
        /// "say"
        Say {
            /// "text"
            text: String,
        },
        /// "join"
        Join {
            /// "game"
            game: String,
        },
        /// "quit"
        Quit,
        /// "perform"
        Perform {
            /// "action"
            action: String,
            /// "target"
            target: model::EntityId,
        },
    }

    /// What the rules do with each. `None` refuses it.
    pub trait Handlers {
        /// "enter"
        fn on_enter(&self, name: String, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome>;

        /// "steer"
        fn on_steer(&self, way: model::DVec3, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome>;

        /// "walk"
        fn on_walk(&self, route: Vec<model::DVec3>, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome>;

        /// "pick_up"
        fn on_pick_up(&self, item: model::EntityId, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome>;

        /// "drop"
        fn on_drop(&self, item: model::EntityId, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome>;

        /// "offer"
        fn on_offer(&self, give: model::EntityId, get: model::EntityId, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome>;

        /// "say"
        fn on_say(&self, text: String, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome>;

        /// "join"
        fn on_join(&self, game: String, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome>;

        /// "quit"
        fn on_quit(&self, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome>;

        /// "perform"
        fn on_perform(&self, action: String, target: model::EntityId, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome>;
    }

    // A skeleton to copy:
    //
    // impl Handlers for MyRules {
    //     fn on_enter(&self, name: String, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome> {
    //         None
    //     }
    //     fn on_steer(&self, way: model::DVec3, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome> {
    //         None
    //     }
    //     fn on_walk(&self, route: Vec<model::DVec3>, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome> {
    //         None
    //     }
    //     fn on_pick_up(&self, item: model::EntityId, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome> {
    //         None
    //     }
    //     fn on_drop(&self, item: model::EntityId, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome> {
    //         None
    //     }
    //     fn on_offer(&self, give: model::EntityId, get: model::EntityId, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome> {
    //         None
    //     }
    //     fn on_say(&self, text: String, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome> {
    //         None
    //     }
    //     fn on_join(&self, game: String, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome> {
    //         None
    //     }
    //     fn on_quit(&self, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome> {
    //         None
    //     }
    //     fn on_perform(&self, action: String, target: model::EntityId, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome> {
    //         None
    //     }
    // }

    impl Operation {
        /// Calls its handler. This is all that `Logic::apply` needs to do.
        pub fn dispatch(&self, handlers: &impl Handlers, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome> {
            match self.clone() {
                Self::Enter { name } => handlers.on_enter(name, player, world),
                Self::Steer { way } => handlers.on_steer(way, player, world),
                Self::Walk { route } => handlers.on_walk(route, player, world),
                Self::PickUp { item } => handlers.on_pick_up(item, player, world),
                Self::Drop { item } => handlers.on_drop(item, player, world),
                Self::Offer { give, get } => handlers.on_offer(give, get, player, world),
                Self::Say { text } => handlers.on_say(text, player, world),
                Self::Join { game } => handlers.on_join(game, player, world),
                Self::Quit => handlers.on_quit(player, world),
                Self::Perform { action, target } => handlers.on_perform(action, target, player, world),
            }
        }
    }
}
