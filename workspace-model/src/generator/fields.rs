//! Generates a type's field accessors.

use crate::Problem;

use super::declared::DeclaredFields;
use super::identifiers::{IdentifierCase, IdentifierScope};
use super::rust_types::{RustTypes, expression};

/// Generated code that refuses another `wire_seed`, because the order of operations on the wire depends on the seed.
const SEED_CHECK: &str = r#"        if schema.wire_seed() != super::WIRE_SEED {
            let message = format!("{user} was generated for another `wire_seed`");
            return Err(model::Problem::new(message, "run `plugsync generate`, and build again"));
        }
"#;

pub(crate) fn write(fields: &DeclaredFields, has_seed: bool, rust_types: &mut RustTypes) -> Result<String, Problem> {
    let mut scope = IdentifierScope::new(IdentifierCase::Snake, &[]);
    let mut members = String::new();
    let mut bindings = String::new();
    for (name, kind) in fields {
        let member = scope.name(name).map_err(|it| it.at(name))?;
        let content = rust_types.rust_type(name, kind, "Option<model::EntityId>").map_err(|it| it.at(name))?;
        members += &format!("    /// {name:?}\n    pub {member}: model::Accessor<{content}>,\n");
        bindings +=
            &format!("            {member}: model::Accessor::bind(schema, {name:?}, &{}, user)?,\n", expression(kind));
    }
    let seed_check = if has_seed { SEED_CHECK } else { "" };
    Ok(format!(
        "/// Its fields.
#[derive(Debug, Clone, Copy)]
pub struct Fields {{
{members}}}

impl Fields {{
    /// Finds them in a type, by name and kind. `user` is the plug-in that needs them.
    pub fn bind(schema: &model::Schema, user: &str) -> Result<Self, model::Problem> {{
{seed_check}        Ok(Self {{
{bindings}        }})
    }}
}}
"
    ))
}
