use std::path::PathBuf;

use crate::source::{Source, SourceSpan};

/// A RON value, with its location in the source.
#[derive(Debug, Clone)]
pub struct Tree {
    pub(crate) kind: TreeKind,
    /// The identifier before the brackets, or the whole value if it is a bare name.
    pub(crate) name: Option<String>,
    /// The value's field name or map key in its parent.
    pub(crate) key: Option<Box<Tree>>,
    pub(crate) children: Vec<Tree>,
    pub(crate) span: SourceSpan,
    /// Whether the decoder made the value up to get past an error. No error inside such a value is reported.
    pub(crate) is_made_up: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum TreeKind {
    /// A number, boolean, character or byte string, as it was written.
    Literal(String),
    Text(String),
    /// A path that is already relative to the working folder.
    File(PathBuf),
    /// `Name(field: value)`, `(field: value)` or `Name`.
    Struct,
    /// `Name(value)` or `(value, value)`.
    Tuple,
    List,
    Map,
    /// Stands in for a bad or missing value, and decodes as whatever type is requested.
    Placeholder,
}

impl Tree {
    pub(crate) fn leaf(kind: TreeKind, span: SourceSpan) -> Self {
        Self { kind, name: None, key: None, children: Vec::new(), span, is_made_up: false }
    }

    /// A string that came from `origin`, such as a flag.
    pub fn string(origin: &str, text: &str) -> Self {
        let source = Source::inline(origin, text);
        Self::leaf(TreeKind::Text(text.into()), SourceSpan::of(&source, &source.text))
    }

    /// A map of the given keys and values.
    pub fn map(entries: impl IntoIterator<Item = (Self, Self)>) -> Self {
        let children = entries.into_iter().map(|(key, value)| Self { key: Some(Box::new(key)), ..value }).collect();
        Self { kind: TreeKind::Map, children, ..Self::string("", "") }
    }

    /// The identifier before the brackets: `Experiment` in `Experiment(…)`.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The content of a string.
    pub fn text(&self) -> Option<&str> {
        match &self.kind {
            TreeKind::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The file that a string names, relative to the working folder.
    pub fn file(&self) -> Option<PathBuf> {
        match &self.kind {
            // Windows accepts either slash, so converting backslashes makes a file written on Windows work everywhere.
            TreeKind::Text(text) if text.contains('\\') => Some(self.span.source.folder.join(text.replace('\\', "/"))),
            TreeKind::Text(text) => Some(self.span.source.folder.join(text)),
            TreeKind::File(path) => Some(path.clone()),
            _ => None,
        }
    }

    /// The value's field name or map key in its parent.
    pub fn key(&self) -> Option<&str> {
        self.key.as_ref()?.text()
    }

    /// The field name or map key as a tree, with its own location.
    pub fn key_as_value(&self) -> Option<&Self> {
        self.key.as_deref()
    }

    /// The fields, entries or items.
    pub fn children(&self) -> &[Self] {
        &self.children
    }

    /// The number of values in the tree, including this one.
    pub fn size(&self) -> usize {
        1 + self.children.iter().map(Self::size).sum::<usize>()
    }

    /// The fields, entries or items, mutably.
    pub fn children_mut(&mut self) -> &mut [Self] {
        &mut self.children
    }

    /// Keeps only some of the fields, entries or items.
    pub fn retain(&mut self, keep: impl FnMut(&Self) -> bool) {
        self.children.retain(keep);
    }

    /// Marks the strings that are file paths, by copying them from the [encoded](Self::encode) form of the same value.
    pub fn take_files_from(&mut self, encoded: &Self) {
        if let TreeKind::File(_) = encoded.kind {
            self.kind = encoded.kind.clone();
            self.name = None;
            self.children.clear();
        }
        for (index, child) in self.children.iter_mut().enumerate() {
            let counterpart = child.key().map_or(encoded.children.get(index), |key| encoded.get(&[key]));
            if let Some(counterpart) = counterpart {
                child.take_files_from(counterpart);
            }
        }
    }

    /// Replaces the value, and keeps its key.
    pub fn replace(&mut self, value: Self) {
        *self = Self { key: self.key.take(), ..value };
    }

    fn index_of(&self, step: &str) -> Option<usize> {
        match self.kind {
            TreeKind::List | TreeKind::Tuple => step.parse().ok().filter(|index| *index < self.children.len()),
            _ => self.children.iter().position(|child| child.key() == Some(step)),
        }
    }

    /// The value at the end of a path of field names, map keys and list indexes.
    pub fn get(&self, path: &[impl AsRef<str>]) -> Option<&Self> {
        path.iter().try_fold(self, |tree, step| Some(&tree.children[tree.index_of(step.as_ref())?]))
    }

    /// Sets the value at a path that exists in `defaults`. Steps of the path that this tree omits are copied from
    /// `defaults`.
    ///
    /// A tree of the wrong shape for the path is left unchanged, so that decoding reports it.
    pub fn set(&mut self, path: &[impl AsRef<str>], value: &Self, defaults: &Self) {
        let Some((step, rest)) = path.split_first() else { return self.replace(value.clone()) };
        let Some(default) = defaults.get(&[step]) else { return };
        if self.get(&[step]).is_none() && matches!(self.kind, TreeKind::Struct | TreeKind::Map) {
            self.children.push(default.clone());
        }
        if let Some(index) = self.index_of(step.as_ref()) {
            self.children[index].set(rest, value, default);
        }
    }

    /// Sets a field or entry, whether or not it is there yet.
    pub fn insert(&mut self, key: &str, value: Self) {
        match self.index_of(key) {
            Some(index) => self.children[index].replace(value),
            None => {
                let key = Self::leaf(TreeKind::Text(key.into()), value.span.clone());
                self.children.push(Self { key: Some(Box::new(key)), ..value });
            }
        }
    }

    /// Whether the value was made up in place of one that could not be read.
    pub fn is_made_up(&self) -> bool {
        self.is_made_up
    }
}
