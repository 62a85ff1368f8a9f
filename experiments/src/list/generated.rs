// Written by `plugsync generate`. Change the types in the RON file, and generate it again.

/// What a game gives as its `wire_seed` when it joins.
#[allow(dead_code)]
pub const WIRE_SEED: Option<u64> = None;

/// The type "List".
#[allow(dead_code, unused_variables, clippy::all)]
pub mod list {
    use plugsync::model;

    /// Its fields.
    #[derive(Debug, Clone, Copy)]
    pub struct Fields {
        /// "items"
        pub items: model::Accessor<Vec<i64>>,
    }

    impl Fields {
        /// Finds them in a type, by name and kind. `user` is the plug-in that needs them.
        pub fn bind(schema: &model::Schema, user: &str) -> Result<Self, model::Problem> {
            Ok(Self {
                items: model::Accessor::bind(schema, "items", &model::FieldKind::List(Box::new(model::FieldKind::Int)), user)?,
            })
        }
    }
}
