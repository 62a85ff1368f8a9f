//! Reads JSON Lines as a table, with a row for each object and a column for each path to a value.

use std::borrow::Cow;
use std::rc::Rc;
use std::{fmt, mem};

use indexmap::IndexSet;
use memchr::memchr_iter;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::batches::RowWriter;
use super::row::check_width;
use crate::ReadError;
use crate::limits::MAX_OPENING_LINES;
use crate::values::{COMPONENTS, VectorText, is_value};
use crate::warnings::Anomaly;

/// Values that are nested deeper stay in one cell. Each level parses its text again, so the limit also keeps the time
/// linear.
const MAX_DEPTH: usize = 4;
/// The extra columns of an object in a list: the list's key, and the object's position in the list.
pub(crate) const LIST_COLUMN: &str = "(list)";
pub(crate) const PLACE_COLUMN: &str = "(place)";

/// Whether the text is meant as JSON: it starts with an object or a list of objects, or has objects below a title.
pub(super) fn is_json(text: &str) -> bool {
    let opening = Vec::from_iter(lines(text).take(MAX_OPENING_LINES).map(|(line, _)| line));
    let first = opening.first().copied().unwrap_or_default();
    let opens_list = |rest: &str| rest.is_empty() || rest.trim_start().starts_with(['{', '[', '"', ']']);
    let objects = opening.iter().filter(|line| line.starts_with('{')).count();
    first.starts_with('{') || first.strip_prefix('[').is_some_and(opens_list) || objects * 2 >= opening.len()
}

/// Returns the names of the columns, which are the paths in the first lines, and the indices of the columns that are
/// outside any list.
pub(super) fn keys(text: &str) -> Result<(Vec<String>, Vec<usize>), ReadError> {
    let mut flattener = Flattener { learns_keys: true, ..Flattener::default() };
    let (mut objects, mut others, mut of_whole_line) = (0, 0, IndexSet::new());
    for (line, number) in lines(text).take(MAX_OPENING_LINES) {
        if flattener.start(line) {
            objects += 1;
            let filled = flattener.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty());
            of_whole_line.extend(filled.map(|(column, _)| column));
            for member in mem::take(&mut flattener.members) {
                flattener.member(&member);
            }
        } else {
            others += usize::from(!line.starts_with('#'));
        }
        check_width(flattener.keys.len()).map_err(|error| error.at(number))?;
    }
    if objects < others.max(1) || text.trim_start().starts_with('[') {
        let help = "put one object on each line, as `jq -c '.[]'` does with a list, or export it as CSV";
        return Err(ReadError::new("the file is JSON, but not JSON Lines", help));
    }
    Ok((flattener.keys.into_iter().collect(), of_whole_line.into_iter().collect()))
}

pub(super) fn split<'t>(text: &'t str, keys: &[String], rows: &mut RowWriter<'_, 't>) {
    let mut flattener = Flattener { keys: keys.iter().cloned().collect(), ..Flattener::default() };
    for (text, line) in lines(text) {
        let is_object = flattener.start(text);
        // If an object lists other objects, as a frame lists its entities, each listed object inherits its values.
        let members = mem::take(&mut flattener.members);
        let shared = if members.is_empty() { Vec::new() } else { flattener.cells.clone() };
        for index in 0..members.len().max(1) {
            if let Some(member) = members.get(index) {
                flattener.cells.clone_from(&shared);
                flattener.member(member);
            }
            for cell in &flattener.cells {
                rows.push_cell(cell);
            }
            let anomaly =
                if is_object { flattener.has_new_key.then_some(Anomaly::NewKey) } else { Some(Anomaly::NotJson) };
            if !rows.end_row(line, text, anomaly) {
                return;
            }
        }
    }
}

fn lines(text: &str) -> impl Iterator<Item = (&str, usize)> {
    let mut start = 0;
    let lines = memchr_iter(b'\n', text.as_bytes())
        .chain([text.len()])
        .map(move |end| &text[mem::replace(&mut start, end + 1)..end]);
    lines.map(|line| line.trim_start_matches('\u{FEFF}').trim()).zip(1..).filter(|(line, _)| !line.is_empty())
}

/// Flattens an object into cells. Values stay text, so that they are parsed as in any other table and timestamps keep
/// every digit.
#[derive(Default)]
struct Flattener<'a> {
    keys: IndexSet<String>,
    learns_keys: bool,
    has_new_key: bool,
    path: String,
    /// The column that is tried before a lookup, since keys mostly come in the same order.
    next_column: usize,
    cells: Vec<Cow<'a, str>>,
    members: Vec<ListedObject<'a>>,
}

/// An object in a list.
struct ListedObject<'a> {
    text: &'a str,
    list: Rc<str>,
    index: usize,
}

impl<'a> Flattener<'a> {
    /// Starts on a line. Returns whether it is an object; if it is not, the cells are left empty.
    fn start(&mut self, line: &'a str) -> bool {
        self.reset();
        let is_object = self.object(line, 0);
        if !is_object {
            self.reset();
        }
        is_object
    }

    fn reset(&mut self) {
        self.cells.clear();
        self.cells.resize(self.keys.len(), Cow::Borrowed(""));
        self.members.clear();
        self.has_new_key = false;
        self.next_column = 0;
    }

    fn member(&mut self, member: &ListedObject<'a>) {
        self.object(member.text, 1);
        for (column, cell) in [(LIST_COLUMN, member.list.to_string()), (PLACE_COLUMN, (member.index + 1).to_string())] {
            self.path.push_str(column);
            self.set(cell.into());
            self.path.clear();
        }
    }

    fn object(&mut self, text: &'a str, depth: usize) -> bool {
        let mut parser = serde_json::Deserializer::from_str(text);
        let entries = EntryVisitor(|key: &str, value| self.value(key, value, depth + 1));
        parser.deserialize_map(entries).and_then(|()| parser.end()).is_ok()
    }

    fn value(&mut self, key: &str, text: &'a str, depth: usize) {
        let outer = self.path.len();
        if outer > 0 {
            self.path.push('.');
        }
        self.path.push_str(key);
        match text.bytes().next().filter(|_| depth < MAX_DEPTH) {
            Some(b'{') => {
                self.object(text, depth);
            }
            Some(b'[') => self.list(text, depth),
            Some(b'"') if text.bytes().any(|byte| matches!(byte, b',' | b'=')) => self.string(text, depth),
            _ => self.set(unquoted(text)),
        }
        self.path.truncate(outer);
    }

    fn string(&mut self, json: &'a str, depth: usize) {
        let text = json.trim_matches('"');
        let Some(vector) = VectorText::parse(text).filter(|_| !is_value(text)) else { return self.set(unquoted(json)) };
        for (name, component) in vector.names.iter().zip(vector.components()) {
            self.value(name, component, depth);
        }
    }

    fn list(&mut self, text: &'a str, depth: usize) {
        let items: Vec<&RawValue> = serde_json::from_str(text).unwrap_or_default();
        if items.iter().all(|item| item.get().starts_with('{')) {
            let list = Rc::<str>::from(self.path.as_str());
            let member = |(index, item): (usize, &&'a RawValue)| ListedObject {
                text: item.get(),
                list: Rc::clone(&list),
                index,
            };
            self.members.extend(items.iter().enumerate().map(member));
        } else if items.len() <= COMPONENTS.len() {
            for (name, item) in COMPONENTS.iter().zip(items) {
                self.value(name, item.get(), depth + 1);
            }
        } else {
            self.set(text.into());
        }
    }

    fn set(&mut self, cell: Cow<'a, str>) {
        let expected = Some(self.next_column).filter(|&column| self.keys.get_index(column) == Some(&self.path));
        match expected.or_else(|| self.keys.get_index_of(&self.path)) {
            Some(column) => {
                self.cells[column] = cell;
                self.next_column = column + 1;
            }
            None if self.learns_keys => {
                self.keys.insert(self.path.clone());
                self.cells.push(cell);
            }
            None => self.has_new_key = true,
        }
    }
}

#[inline]
fn unquoted(json: &str) -> Cow<'_, str> {
    match json.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(text) if text.bytes().any(|byte| byte == b'\\') => {
            serde_json::from_str::<String>(json).map_or(text.into(), Cow::Owned)
        }
        text => text.unwrap_or(json).into(),
    }
}

#[derive(Deserialize)]
#[serde(transparent)]
struct JsonKey<'a>(#[serde(borrow)] Cow<'a, str>);

/// A serde visitor that calls a function with each key of an object and the raw text of its value.
struct EntryVisitor<F>(F);

impl<'a, F: FnMut(&str, &'a str)> Visitor<'a> for EntryVisitor<F> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<(), M::Error> {
        while let Some((JsonKey(key), value)) = map.next_entry::<JsonKey, &RawValue>()? {
            (self.0)(&key, value.get());
        }
        Ok(())
    }
}
