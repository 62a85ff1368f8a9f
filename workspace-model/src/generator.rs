//! Generates typed Rust accessors and operations from a game's types.

mod declared;
mod fields;
mod identifiers;
mod layout;
mod operations;
mod rust_types;

use crate::Problem;
use crate::document::{Diagnostics, Tree};

use declared::{DeclaredType, DeclaredTypes};
use identifiers::{IdentifierCase, IdentifierScope};
use layout::indent;
use rust_types::RustTypes;

/// The first line of generated code.
pub const HEADING: &str = "// Written by `plugsync generate`. Change the types in the RON file, and generate it again.";

/// Generates the code for an architecture, with one module for each type.
///
/// Only `types` and `wire_seed` are read. The types' `rules` are ignored, because users write their rules against the
/// generated code.
pub fn generate(architecture: &Tree) -> Result<String, Diagnostics> {
    let mut decoded = DeclaredTypes::read(architecture)?;
    let mut modules = Vec::new();
    if let Some(DeclaredTypes { wire_seed, types }) = decoded.value.take().filter(|_| decoded.errors.is_empty()) {
        let mut scope = IdentifierScope::new(IdentifierCase::Snake, &[]);
        modules.push(format!(
            "{HEADING}\n\n/// What a game gives as its `wire_seed` when it joins.\n#[allow(dead_code)]\n\
             pub const WIRE_SEED: Option<u64> = {wire_seed:?};\n"
        ));
        for (name, declared) in &types {
            match scope.name(name).and_then(|module| write_module((name, &module), declared, wire_seed)) {
                Ok(module) => modules.push(module),
                Err(problem) => decoded.report([problem.under(&[&"types", name])]),
            }
        }
    }
    decoded.errors.finish(Some(modules.join("\n")))
}

fn write_module(
    (name, module): (&str, &str),
    declared: &DeclaredType,
    wire_seed: Option<u64>,
) -> Result<String, Problem> {
    let mut rust_types = RustTypes::default();
    let fields = fields::write(&declared.fields, wire_seed.is_some(), &mut rust_types).map_err(|it| it.at("fields"))?;
    let operations =
        operations::write(&declared.operations, wire_seed, &mut rust_types).map_err(|it| it.at("operations"))?;
    let items = ["use plugsync::model;\n".into(), fields, operations]
        .into_iter()
        .chain(rust_types.enums)
        .filter(|it| !it.is_empty());
    Ok(format!(
        "/// The type {name:?}.\n#[allow(dead_code, unused_variables, clippy::all)]\npub mod {module} {{\n{}}}\n",
        indent(&Vec::from_iter(items).join("\n"))
    ))
}
