//! Turns users' names into Rust identifiers.

use std::collections::BTreeMap;

use heck::{ToSnakeCase, ToUpperCamelCase};
use unicode_ident::{is_xid_continue, is_xid_start};

use crate::Problem;

const KEYWORDS: &str = "Self abstract as async await become box break const continue crate do dyn else enum extern false \
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static struct super \
    trait true try type typeof unsafe unsized use virtual where while yield";

#[derive(Clone, Copy)]
pub(crate) enum IdentifierCase {
    Snake,
    Camel,
}

/// A set of identifiers that must differ from each other.
pub(crate) struct IdentifierScope {
    case: IdentifierCase,
    /// Identifiers that the surrounding generated code uses. Like keywords, they get a trailing underscore.
    reserved: &'static [&'static str],
    taken: BTreeMap<String, String>,
}

impl IdentifierScope {
    pub(crate) fn new(case: IdentifierCase, reserved: &'static [&'static str]) -> Self {
        Self { case, reserved, taken: BTreeMap::new() }
    }

    pub(crate) fn name(&mut self, name: &str) -> Result<String, Problem> {
        Problem::unless_printable(name).map_err(Problem::in_key)?;
        let word = match self.case {
            IdentifierCase::Snake => name.to_snake_case(),
            IdentifierCase::Camel => name.to_upper_camel_case(),
        };
        let identifier = match word.chars().next() {
            Some(first) if word.chars().all(is_xid_continue) && !is_xid_start(first) => format!("_{word}"),
            _ if KEYWORDS.split(' ').chain(self.reserved.iter().copied()).any(|it| it == word) => format!("{word}_"),
            Some(_) if word.chars().all(is_xid_continue) => word,
            _ => return Err(Problem::new(format!("{name:?} gives no name in Rust"), "use letters and digits").in_key()),
        };
        match self.taken.insert(identifier.clone(), name.into()) {
            Some(other) => {
                Err(Problem::new(format!("{other:?} and {name:?} are both `{identifier}` in Rust"), "rename one")
                    .in_key())
            }
            None => Ok(identifier),
        }
    }
}
