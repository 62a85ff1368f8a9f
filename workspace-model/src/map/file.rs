//! Reads a map from a RON file.

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::Map;
use crate::document::{Diagnostic, Diagnostics, Source, Tree, Version};
use crate::{Assets, FilePath, Positive, Problem, limits};

/// The most columns, and the most rows.
const MAX_CELLS_PER_SIDE: usize = 1024;
const WALL: char = '#';
const FLOOR: [char; 2] = ['.', ' '];

#[derive(Deserialize)]
#[serde(rename = "Map")]
struct MapFile {
    #[serde(default, rename = "version")]
    _version: Version,
    cell: Positive,
    rows: Vec<String>,
}

impl Map {
    /// Loads a map file through `assets`, so that everything that names the file shares one map.
    pub fn load(file: &FilePath, assets: &mut Assets) -> Result<Arc<Self>, Problem> {
        assets.load(file, "", |bytes| {
            Self::parse(file.path(), bytes).map_err(|errors| errors.into_problem(&file.path().display().to_string()))
        })
    }

    /// Reads the content of a file.
    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self, Diagnostics> {
        if bytes.len() as u64 > limits::FILE_BYTES {
            let message = format!("it is larger than the limit of {} MiB", limits::FILE_BYTES >> 20);
            return Err(Diagnostic::new(message, "use larger cells").into());
        }
        if !bytes.contains(&b'(') {
            return Err(Diagnostic::new(
                "it is not a map",
                r###"write it as `Map(cell: 10, rows: ["#..#", "#..#"])`"###,
            )
            .into());
        }
        let mut decoded = Tree::parse(&Source::file(path, bytes)?)?.decode::<MapFile>();
        let map = decoded.value.as_ref().map(MapFile::build);
        let map = map.and_then(|map| map.map_err(|problem| decoded.report([problem.at("rows")])).ok());
        decoded.errors.finish(map)
    }
}

impl MapFile {
    fn build(&self) -> Result<Map, Problem> {
        let columns = self.rows.first().map_or(0, |row| row.chars().count());
        if columns.max(self.rows.len()) > MAX_CELLS_PER_SIDE {
            let message = format!(
                "the map is {columns} by {} cells, and the limit is {MAX_CELLS_PER_SIDE} each way",
                self.rows.len()
            );
            return Err(Problem::new(message, "use larger cells"));
        }
        for (index, row) in self.rows.iter().enumerate() {
            if let Some((column, invalid)) = row.chars().enumerate().find(|(_, it)| *it != WALL && !FLOOR.contains(it))
            {
                let message = format!("cell {} of this row is {invalid:?}", column + 1);
                return Err(Problem::new(message, "write `#` for a wall, and `.` or a space for floor").at(index));
            }
            if row.len() != columns {
                let message = format!("the length of this row is {}, and that of the first {columns}", row.len());
                return Err(Problem::new(message, "make all rows equally long").at(index));
            }
        }
        let is_floor =
            |(column, row): (i32, i32)| char::from(self.rows[row as usize].as_bytes()[column as usize]) != WALL;
        let map = Map::new(self.cell.get(), (columns as i32, self.rows.len() as i32), is_floor).filter(|_| columns > 0);
        map.ok_or(Problem::new("the map has no floor", "draw it in rows such as \"#..#\""))
    }
}
