//! Maps field kinds to Rust types.

use crate::{FieldKind, Problem, Value};

use super::identifiers::{IdentifierCase, IdentifierScope};
use super::layout::indent;

pub(crate) const SERIALIZABLE: &str =
    "#[derive(plugsync::serde::Serialize, plugsync::serde::Deserialize)]\n#[serde(crate = \"plugsync::serde\")]";

/// Maps the field kinds of one generated module to Rust types, and collects the enums that they need.
pub(crate) struct RustTypes {
    scope: IdentifierScope,
    pub(crate) enums: Vec<String>,
}

impl Default for RustTypes {
    fn default() -> Self {
        let reserved = &["Fields", "Handlers", "Operation", "Box", "Option", "Result", "String", "Vec"];
        Self { scope: IdentifierScope::new(IdentifierCase::Camel, reserved), enums: Vec::new() }
    }
}

impl RustTypes {
    /// The Rust type of the field or parameter `name`. `entity` is the type for an `Entity`, which is optional only in
    /// a field.
    pub(crate) fn rust_type(&mut self, name: &str, kind: &FieldKind, entity: &str) -> Result<String, Problem> {
        Ok(match (kind, Value::initial(kind)) {
            (FieldKind::Enum(choices), _) => self.add_enum(name, choices)?,
            (FieldKind::List(item), _) => format!("Vec<{}>", self.rust_type(name, item, entity)?),
            (_, Value::Vector(_)) => "model::DVec3".into(),
            (_, Value::Rotation(_)) => "model::DQuat".into(),
            (_, Value::Number(_)) => "f64".into(),
            (_, Value::Bool(_)) => "bool".into(),
            (_, Value::Text(_)) => "String".into(),
            (_, Value::Bytes(_)) => "Vec<u8>".into(),
            (_, Value::Entity(_)) => entity.into(),
            (_, Value::Int(_) | Value::Choice(_) | Value::List(_)) => "i64".into(),
        })
    }

    fn add_enum(&mut self, name: &str, choices: &[String]) -> Result<String, Problem> {
        let identifier = self.scope.name(name)?;
        let mut scope = IdentifierScope::new(IdentifierCase::Camel, &["Read"]);
        let variants = choices.iter().map(|choice| scope.name(choice)).collect::<Result<Vec<_>, _>>()?;
        let first = variants.first().ok_or(Problem::new("this enum has no choice", "list them"))?;
        let listed = choices.iter().zip(&variants).map(|(choice, variant)| format!("/// {choice:?}\n{variant},\n"));
        let arms = variants
            .iter()
            .enumerate()
            .map(|(index, it)| format!("            Some(model::Value::Choice({index})) => Self::{it},\n"));
        self.enums.push(format!(
            "/// The choices of {name:?}.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
{SERIALIZABLE}
pub enum {identifier} {{
{}}}

impl model::Content for {identifier} {{
    type Read<'a> = Self;

    fn read(value: Option<&model::Value>) -> Self {{
        match value {{
{}            _ => Self::{first},
        }}
    }}

    fn into_value(self) -> model::Value {{
        model::Value::Choice(self as u32)
    }}
}}
",
            indent(&String::from_iter(listed)),
            String::from_iter(arms)
        ));
        Ok(identifier)
    }
}

/// The Rust expression that constructs a `FieldKind`.
pub(crate) fn expression(kind: &FieldKind) -> String {
    match kind {
        FieldKind::Enum(choices) => format!("model::FieldKind::Enum({choices:?}.map(String::from).into())"),
        FieldKind::List(item) => format!("model::FieldKind::List(Box::new({}))", expression(item)),
        _ => format!("model::FieldKind::{kind:?}"),
    }
}
