// Written by `plugsync generate`. Change the types in the RON file, and generate it again.

/// What a game gives as its `wire_seed` when it joins.
#[allow(dead_code)]
pub const WIRE_SEED: Option<u64> = None;

/// The type "Walker".
#[allow(dead_code, unused_variables, clippy::all)]
pub mod walker {
    use plugsync::model;

    /// Its fields.
    #[derive(Debug, Clone, Copy)]
    pub struct Fields {
        /// "position"
        pub position: model::Accessor<model::DVec3>,
        /// "heading"
        pub heading: model::Accessor<i64>,
    }

    impl Fields {
        /// Finds them in a type, by name and kind. `user` is the plug-in that needs them.
        pub fn bind(schema: &model::Schema, user: &str) -> Result<Self, model::Problem> {
            Ok(Self {
                position: model::Accessor::bind(schema, "position", &model::FieldKind::Position, user)?,
                heading: model::Accessor::bind(schema, "heading", &model::FieldKind::Int, user)?,
            })
        }
    }
}
