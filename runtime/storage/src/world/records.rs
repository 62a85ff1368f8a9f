//! Records as every database holds them: a section, a key, and a value in JSON.

use std::collections::BTreeMap;

use plugsync_workspace_model::Problem;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::WorldError;
use super::sections;

pub(super) type Visitor<'a> = &'a mut dyn FnMut(&str, &str) -> Result<(), WorldError>;

/// The records of a world that is being read.
pub(super) trait RecordSource {
    fn is_new(&self) -> bool;

    /// Calls `visit` with the key and the value of each record of a section.
    fn visit_text(&self, section: &str, visit: Visitor<'_>) -> Result<(), WorldError>;

    fn visit<T: DeserializeOwned>(
        &self,
        section: &str,
        mut visit: impl FnMut(&str, T) -> Result<(), WorldError>,
    ) -> Result<(), WorldError> {
        self.visit_text(section, &mut |key, text| visit(key, parse(text)?))
    }

    /// Finds a record of a small section.
    fn get<T: DeserializeOwned>(&self, section: &str, wanted: &str) -> Result<Option<T>, WorldError> {
        let mut found = None;
        self.visit_text(section, &mut |key, text| {
            if key == wanted {
                found = Some(parse(text)?);
            }
            Ok(())
        })?;
        Ok(found)
    }
}

pub(super) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, WorldError> {
    serde_json::from_str(text).map_err(WorldError::damaged)
}

/// What one transaction does: by section and key, each record's new value, or `None` to remove it.
#[derive(Default)]
pub(super) struct Changes(pub(super) BTreeMap<(String, String), Option<String>>);

impl Changes {
    pub(super) fn put(&mut self, section: &str, key: &str, value: &impl Serialize) -> Result<(), WorldError> {
        let value = serde_json::to_string(value).map_err(WorldError::damaged)?;
        self.0.insert((section.into(), key.into()), Some(value));
        Ok(())
    }

    pub(super) fn remove(&mut self, section: &str, key: &str) {
        self.0.insert((section.into(), key.into()), None);
    }
}

/// All records of a world, in memory, as on their way from one database to another.
#[derive(Default)]
pub struct WorldRecords(pub(super) BTreeMap<(String, String), String>);

impl WorldRecords {
    /// How many records there are.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether the world has never been saved.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The name of the world's architecture.
    pub fn game(&self) -> Result<String, Problem> {
        sections::game_of(self).map_err(|error| error.into_problem("read the world"))
    }

    pub(super) fn into_changes(self) -> Changes {
        Changes(self.0.into_iter().map(|(key, value)| (key, Some(value))).collect())
    }
}

impl RecordSource for WorldRecords {
    fn is_new(&self) -> bool {
        self.is_empty()
    }

    fn visit_text(&self, section: &str, visit: Visitor<'_>) -> Result<(), WorldError> {
        let records = self.0.range((section.to_owned(), String::new())..);
        records.take_while(|((it, _), _)| it == section).try_for_each(|((_, key), value)| visit(key, value))
    }
}
