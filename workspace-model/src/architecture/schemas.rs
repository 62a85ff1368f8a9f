//! Builds the schema of each type, and prepares its rules.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Hints;
use super::declaration::{Architecture, Type};
use crate::{Assets, Problem, Schema, Store, Time};

/// The schemas by type name. A type whose rules are invalid is left out.
pub(super) type Schemas<'a> = BTreeMap<&'a str, Arc<Schema>>;

impl<H: Hints> Architecture<H> {
    pub(super) fn schemas(&self, assets: &mut Assets, problems: &mut Vec<Problem>) -> Schemas<'_> {
        let mut schemas = Schemas::new();
        for (name, declared) in &self.types {
            match declared.schema(name, self.wire_seed, assets) {
                Ok(schema) => {
                    schemas.insert(name, schema);
                }
                Err(problem) => problems.push(problem.under(&[&"types", name, &"rules"])),
            }
        }
        schemas
    }
}

impl Type {
    fn schema(&self, name: &str, wire_seed: Option<u64>, assets: &mut Assets) -> Result<Arc<Schema>, Problem> {
        let fields = self.fields_of_rules().unwrap_or_else(|| Vec::from_iter(self.fields.clone()));
        let schema = Schema::new(name, fields).shuffled_by(wire_seed);
        let Some(rules) = &self.rules else { return Ok(Arc::new(schema)) };
        let rulebook = rules.prepare(&schema, assets)?;
        let schema = Arc::new(schema.with_rules(rulebook));
        Store::new(Arc::clone(&schema)).found(Time::ZERO).map_err(|error| {
            Problem::new(format!("the rules cannot start a world, because {error}"), "correct their `start`")
        })?;
        Ok(schema)
    }
}
