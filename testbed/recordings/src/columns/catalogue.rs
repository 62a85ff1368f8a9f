//! Looks columns up by name or by role.

use super::names::{Name, Role};
use crate::ReadError;
use crate::error::{quote, quote_all};
use crate::values::COMPONENTS;

/// The Jaro-Winkler similarity below which a suggestion would only mislead.
const MIN_SIMILARITY: f64 = 0.6;

pub(crate) struct Catalogue<'a> {
    texts: &'a [String],
    names: Vec<Name>,
}

impl<'a> Catalogue<'a> {
    pub(crate) fn new(texts: &'a [String]) -> Self {
        Self { texts, names: texts.iter().map(|text| Name::new(text)).collect() }
    }

    pub(crate) fn text(&self, column: usize) -> &'a str {
        &self.texts[column]
    }

    pub(crate) fn texts(&self, columns: &[usize]) -> Vec<&'a str> {
        columns.iter().map(|&column| self.text(column)).collect()
    }

    pub(crate) fn name(&self, column: usize) -> &Name {
        &self.names[column]
    }

    pub(crate) fn names(&self) -> &[Name] {
        &self.names
    }

    pub(crate) fn with_role(&self, role: Role) -> Vec<usize> {
        self.matching(|column| self.name(column).role() == Some(role))
    }

    /// The column that `parameter` names: spelled exactly so or, failing that, nearly so.
    fn find(&self, parameter: &str, wanted: &str) -> Result<usize, ReadError> {
        let mut found = self.matching(|column| self.text(column) == wanted);
        if found.is_empty() {
            let wanted = Name::new(wanted);
            found = self.matching(|column| wanted.matches(self.name(column)));
        }
        match found[..] {
            [column] => Ok(column),
            [] => Err(self.unknown(parameter, wanted)),
            _ => Err(ReadError::new(
                format!("`{parameter}` names {}, which fits {}", quote(wanted), quote_all(self.texts(&found))),
                "give the columns distinct names, in the file or with `header`, and name one exactly",
            )),
        }
    }

    pub(crate) fn find_if_named(&self, parameter: &str, wanted: &Option<String>) -> Result<Option<usize>, ReadError> {
        wanted.as_ref().map(|wanted| self.find(parameter, wanted)).transpose()
    }

    /// One name may stand for a vector in one cell.
    pub(crate) fn find_all(&self, parameter: &str, wanted: &[String]) -> Result<Vec<usize>, ReadError> {
        let mut columns = Vec::new();
        if let [vector] = wanted {
            let components = COMPONENTS.map(|axis| self.find(parameter, &format!("{vector}.{axis}")).ok());
            if components[0].is_some() {
                return Ok(components.into_iter().flatten().collect());
            }
        }
        for name in wanted {
            let column = self.find(parameter, name)?;
            if columns.contains(&column) {
                let message = format!("`{parameter}` names {} twice", quote(name));
                return Err(ReadError::new(message, "name a different column for each component"));
            }
            columns.push(column);
        }
        Ok(columns)
    }

    fn matching(&self, test: impl Fn(usize) -> bool) -> Vec<usize> {
        (0..self.texts.len()).filter(|&column| test(column)).collect()
    }

    fn unknown(&self, parameter: &str, wanted: &str) -> ReadError {
        let similarity = |text: &str| strsim::jaro_winkler(&text.to_lowercase(), &wanted.to_lowercase());
        let scored = self.texts.iter().rev().map(|text| (similarity(text), text));
        let nearest = scored.filter(|(score, _)| *score >= MIN_SIMILARITY).max_by(|a, b| a.0.total_cmp(&b.0));
        let suggestion = nearest.map_or_else(
            || "name one of them:".to_owned(),
            |(_, text)| format!("did you mean {}? The columns are", quote(text)),
        );
        ReadError::new(
            format!("`{parameter}` names {}, which is not among the columns", quote(wanted)),
            format!("{suggestion} {}", quote_all(self.texts)),
        )
    }
}
