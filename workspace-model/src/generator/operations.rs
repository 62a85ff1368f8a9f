//! Generates a type's operations, and the trait that handles them.

use indexmap::IndexMap;
use rand::RngExt;

use super::declared::DeclaredFields;
use super::identifiers::{IdentifierCase, IdentifierScope};
use super::layout::indent;
use super::rust_types::{RustTypes, SERIALIZABLE};
use crate::{Problem, Seed};

const CONTEXT: &str = "player: model::WorkspaceId, world: &mut model::World<'_>";
const RESULT: &str = "Option<model::Outcome>";

struct OperationCode<'a> {
    name: &'a str,
    variant: String,
    handler: String,
    parameters: Vec<ParameterCode<'a>>,
}

struct ParameterCode<'a> {
    name: &'a str,
    identifier: String,
    rust_type: String,
}

/// Generates the `Operation` enum and the `Handlers` trait. The order of the variants and their fields is their order
/// on the wire. A `wire_seed` shuffles that order, which affects no calling code.
pub(crate) fn write(
    declared: &IndexMap<String, DeclaredFields>,
    wire_seed: Option<u64>,
    rust_types: &mut RustTypes,
) -> Result<String, Problem> {
    if declared.is_empty() {
        return Ok(String::new());
    }
    let mut variants = IdentifierScope::new(IdentifierCase::Camel, &[]);
    let mut handlers = IdentifierScope::new(IdentifierCase::Snake, &[]);
    let mut operations = Vec::new();
    for (name, parameters) in declared {
        let operation = OperationCode::read(name, parameters, (&mut variants, &mut handlers), rust_types);
        operations.push(operation.map_err(|problem| problem.at(name))?);
    }
    let variants = String::from_iter(shuffled(&operations, |it| it.name, wire_seed).map(|it| it.variant(wire_seed)));
    let methods = Vec::from_iter(operations.iter().map(OperationCode::method)).join("\n");
    let skeleton = Vec::from_iter(operations.iter().map(|it| format!("{} {{\n    None\n}}\n", it.signature())));
    let skeleton = format!("impl Handlers for MyRules {{\n{}}}", indent(&skeleton.concat()));
    let skeleton = String::from_iter(skeleton.lines().map(|line| format!("// {line}\n")));
    let arms = String::from_iter(operations.iter().map(OperationCode::arm));
    Ok(format!(
        "/// What actors submit.
#[derive(Debug, Clone, PartialEq)]
{SERIALIZABLE}
pub enum Operation {{
{}}}

/// What the rules do with each. `None` refuses it.
pub trait Handlers {{
{}}}

// A skeleton to copy:
//
{skeleton}
impl Operation {{
    /// Calls its handler. This is all that `Logic::apply` needs to do.
    pub fn dispatch(&self, handlers: &impl Handlers, {CONTEXT}) -> {RESULT} {{
        match self.clone() {{
{arms}        }}
    }}
}}
",
        indent(&variants),
        indent(&methods)
    ))
}

impl<'a> OperationCode<'a> {
    fn read(
        name: &'a str,
        declared: &'a DeclaredFields,
        (variants, handlers): (&mut IdentifierScope, &mut IdentifierScope),
        rust_types: &mut RustTypes,
    ) -> Result<Self, Problem> {
        let variant = variants.name(name)?;
        let handler = handlers.name(&format!("on {name}"))?;
        let mut scope = IdentifierScope::new(IdentifierCase::Snake, &["handlers", "player", "world"]);
        let mut parameters = Vec::new();
        for (parameter, kind) in declared {
            let identifier = scope.name(parameter).map_err(|it| it.at(parameter))?;
            let rust_type = rust_types
                .rust_type(&format!("{name} {parameter}"), kind, "model::EntityId")
                .map_err(|it| it.at(parameter))?;
            parameters.push(ParameterCode { name: parameter, identifier, rust_type });
        }
        Ok(Self { name, variant, handler, parameters })
    }

    fn variant(&self, wire_seed: Option<u64>) -> String {
        let Self { name, variant, parameters, .. } = self;
        let field =
            |it: &ParameterCode<'_>| format!("    /// {:?}\n    {}: {},\n", it.name, it.identifier, it.rust_type);
        let fields = String::from_iter(shuffled(parameters, |it| it.name, wire_seed).map(field));
        if fields.is_empty() {
            format!("/// {name:?}\n{variant},\n")
        } else {
            format!("/// {name:?}\n{variant} {{\n{fields}}},\n")
        }
    }

    fn method(&self) -> String {
        format!("/// {:?}\n{};\n", self.name, self.signature())
    }

    fn signature(&self) -> String {
        let parameters =
            String::from_iter(self.parameters.iter().map(|it| format!("{}: {}, ", it.identifier, it.rust_type)));
        format!("fn {}(&self, {parameters}{CONTEXT}) -> {RESULT}", self.handler)
    }

    fn arm(&self) -> String {
        let arguments = String::from_iter(self.parameters.iter().map(|it| format!("{}, ", it.identifier)));
        let pattern = arguments.strip_suffix(", ").map_or(String::new(), |all| format!(" {{ {all} }}"));
        format!("            Self::{}{pattern} => handlers.{}({arguments}player, world),\n", self.variant, self.handler)
    }
}

fn shuffled<T>(items: &[T], name: impl Fn(&T) -> &str, wire_seed: Option<u64>) -> impl Iterator<Item = &T> {
    let mut items = Vec::from_iter(items);
    items.sort_by_cached_key(|item| wire_seed.map(|seed| Seed::new(seed).named(name(item)).random().random::<u64>()));
    items.into_iter()
}
