// Written by `plugsync generate`. Change the types in the RON file, and generate it again.

/// What a game gives as its `wire_seed` when it joins.
#[allow(dead_code)]
pub const WIRE_SEED: Option<u64> = Some(3);

/// The type "Odd Thing".
#[allow(dead_code, unused_variables, clippy::all)]
pub mod odd_thing {
    use plugsync::model;

    /// Its fields.
    #[derive(Debug, Clone, Copy)]
    pub struct Fields {
        /// "position"
        pub position: model::Accessor<model::DVec3>,
        /// "velocity"
        pub velocity: model::Accessor<model::DVec3>,
        /// "push"
        pub push: model::Accessor<model::DVec3>,
        /// "yaw"
        pub yaw: model::Accessor<f64>,
        /// "attitude"
        pub attitude: model::Accessor<model::DQuat>,
        /// "Größe"
        pub größe: model::Accessor<f64>,
        /// "type"
        pub type_: model::Accessor<i64>,
        /// "self"
        pub self_: model::Accessor<bool>,
        /// "2nd \"name\" */ {}"
        pub _2nd_name: model::Accessor<String>,
        /// "blob"
        pub blob: model::Accessor<Vec<u8>>,
        /// "target"
        pub target: model::Accessor<Option<model::EntityId>>,
        /// "option"
        pub option: model::Accessor<Option_>,
        /// "bag"
        pub bag: model::Accessor<Vec<Vec<Bag>>>,
    }

    impl Fields {
        /// Finds them in a type, by name and kind. `user` is the plug-in that needs them.
        pub fn bind(schema: &model::Schema, user: &str) -> Result<Self, model::Problem> {
            if schema.wire_seed() != super::WIRE_SEED {
                let message = format!("{user} was generated for another `wire_seed`");
                return Err(model::Problem::new(message, "run `plugsync generate`, and build again"));
            }
            Ok(Self {
                position: model::Accessor::bind(schema, "position", &model::FieldKind::Position, user)?,
                velocity: model::Accessor::bind(schema, "velocity", &model::FieldKind::Velocity, user)?,
                push: model::Accessor::bind(schema, "push", &model::FieldKind::Acceleration, user)?,
                yaw: model::Accessor::bind(schema, "yaw", &model::FieldKind::Angle, user)?,
                attitude: model::Accessor::bind(schema, "attitude", &model::FieldKind::Rotation, user)?,
                größe: model::Accessor::bind(schema, "Größe", &model::FieldKind::Scalar, user)?,
                type_: model::Accessor::bind(schema, "type", &model::FieldKind::Int, user)?,
                self_: model::Accessor::bind(schema, "self", &model::FieldKind::Bool, user)?,
                _2nd_name: model::Accessor::bind(schema, "2nd \"name\" */ {}", &model::FieldKind::Text, user)?,
                blob: model::Accessor::bind(schema, "blob", &model::FieldKind::Bytes, user)?,
                target: model::Accessor::bind(schema, "target", &model::FieldKind::Entity, user)?,
                option: model::Accessor::bind(schema, "option", &model::FieldKind::Enum(["idle", "Self", "read"].map(String::from).into()), user)?,
                bag: model::Accessor::bind(schema, "bag", &model::FieldKind::List(Box::new(model::FieldKind::List(Box::new(model::FieldKind::Enum(["a", "b"].map(String::from).into()))))), user)?,
            })
        }
    }

    /// What actors submit.
    #[derive(Debug, Clone, PartialEq)]
    #[derive(plugsync::serde::Serialize, plugsync::serde::Deserialize)]
    #[serde(crate = "plugsync::serde")]
    pub enum Operation {
        /// "aim at"
        AimAt {
            /// "target"
            target: model::EntityId,
        },
        /// "make"
        Make {
            /// "at"
            at: model::DVec3,
            /// "mood"
            mood: MakeMood,
            /// "world"
            world_: i64,
            /// "tags"
            tags: Vec<String>,
        },
        /// "loop"
        Loop,
    }

    /// What the rules do with each. `None` refuses it.
    pub trait Handlers {
        /// "make"
        fn on_make(&self, world_: i64, mood: MakeMood, at: model::DVec3, tags: Vec<String>, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome>;

        /// "loop"
        fn on_loop(&self, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome>;

        /// "aim at"
        fn on_aim_at(&self, target: model::EntityId, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome>;
    }

    // A skeleton to copy:
    //
    // impl Handlers for MyRules {
    //     fn on_make(&self, world_: i64, mood: MakeMood, at: model::DVec3, tags: Vec<String>, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome> {
    //         None
    //     }
    //     fn on_loop(&self, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome> {
    //         None
    //     }
    //     fn on_aim_at(&self, target: model::EntityId, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome> {
    //         None
    //     }
    // }

    impl Operation {
        /// Calls its handler. This is all that `Logic::apply` needs to do.
        pub fn dispatch(&self, handlers: &impl Handlers, player: model::WorkspaceId, world: &mut model::World<'_>) -> Option<model::Outcome> {
            match self.clone() {
                Self::Make { world_, mood, at, tags } => handlers.on_make(world_, mood, at, tags, player, world),
                Self::Loop => handlers.on_loop(player, world),
                Self::AimAt { target } => handlers.on_aim_at(target, player, world),
            }
        }
    }

    /// The choices of "option".
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    #[derive(plugsync::serde::Serialize, plugsync::serde::Deserialize)]
    #[serde(crate = "plugsync::serde")]
    pub enum Option_ {
        /// "idle"
        Idle,
        /// "Self"
        Self_,
        /// "read"
        Read_,
    }

    impl model::Content for Option_ {
        type Read<'a> = Self;

        fn read(value: Option<&model::Value>) -> Self {
            match value {
                Some(model::Value::Choice(0)) => Self::Idle,
                Some(model::Value::Choice(1)) => Self::Self_,
                Some(model::Value::Choice(2)) => Self::Read_,
                _ => Self::Idle,
            }
        }

        fn into_value(self) -> model::Value {
            model::Value::Choice(self as u32)
        }
    }

    /// The choices of "bag".
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    #[derive(plugsync::serde::Serialize, plugsync::serde::Deserialize)]
    #[serde(crate = "plugsync::serde")]
    pub enum Bag {
        /// "a"
        A,
        /// "b"
        B,
    }

    impl model::Content for Bag {
        type Read<'a> = Self;

        fn read(value: Option<&model::Value>) -> Self {
            match value {
                Some(model::Value::Choice(0)) => Self::A,
                Some(model::Value::Choice(1)) => Self::B,
                _ => Self::A,
            }
        }

        fn into_value(self) -> model::Value {
            model::Value::Choice(self as u32)
        }
    }

    /// The choices of "make mood".
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    #[derive(plugsync::serde::Serialize, plugsync::serde::Deserialize)]
    #[serde(crate = "plugsync::serde")]
    pub enum MakeMood {
        /// "calm"
        Calm,
        /// "wild"
        Wild,
    }

    impl model::Content for MakeMood {
        type Read<'a> = Self;

        fn read(value: Option<&model::Value>) -> Self {
            match value {
                Some(model::Value::Choice(0)) => Self::Calm,
                Some(model::Value::Choice(1)) => Self::Wild,
                _ => Self::Calm,
            }
        }

        fn into_value(self) -> model::Value {
            model::Value::Choice(self as u32)
        }
    }
}
