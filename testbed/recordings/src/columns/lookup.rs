//! Looks columns up by name or by role.

use crate::ReadError;
use crate::column_name::{ColumnName, ColumnRole};
use crate::error::{quote, quote_all};
use crate::values::COMPONENTS;

/// A name that is less similar than this, by Jaro-Winkler, would be a misleading suggestion.
const MIN_SIMILARITY: f64 = 0.6;

pub(crate) struct ColumnLookup<'a> {
    texts: &'a [String],
    names: Vec<ColumnName>,
}

impl<'a> ColumnLookup<'a> {
    pub(crate) fn new(texts: &'a [String]) -> Self {
        Self { texts, names: texts.iter().map(|text| ColumnName::new(text)).collect() }
    }

    pub(crate) fn text(&self, column: usize) -> &'a str {
        &self.texts[column]
    }

    pub(crate) fn texts(&self, columns: &[usize]) -> Vec<&'a str> {
        columns.iter().map(|&column| self.text(column)).collect()
    }

    pub(crate) fn name(&self, column: usize) -> &ColumnName {
        &self.names[column]
    }

    pub(crate) fn names(&self) -> &[ColumnName] {
        &self.names
    }

    pub(crate) fn with_role(&self, role: ColumnRole) -> Vec<usize> {
        self.matching(|column| self.name(column).role() == Some(role))
    }

    /// Finds the column that `parameter` names: by its exact spelling or, failing that, ignoring case and punctuation.
    fn find(&self, parameter: &str, wanted: &str) -> Result<usize, ReadError> {
        let mut found = self.matching(|column| self.text(column) == wanted);
        if found.is_empty() {
            let wanted = ColumnName::new(wanted);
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

    /// Finds the columns of a vector. A single name may refer to a column whose cells hold whole vectors.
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
