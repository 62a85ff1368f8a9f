use std::path::PathBuf;

use super::source::Span;
use super::{Diagnostic, Source};
use crate::Problem;

/// A RON value, with the place that it came from.
#[derive(Debug, Clone)]
pub struct Tree {
    pub(super) shape: Shape,
    /// The word before the brackets, or the whole of a bare name.
    pub(super) name: Option<String>,
    /// The field name or map key that the value stands under.
    pub(super) key: Option<Box<Tree>>,
    pub(super) children: Vec<Tree>,
    pub(super) span: Span,
    /// Whether the value was made up to get past an error, so that nothing in it is the user's fault.
    pub(super) stands_in: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Shape {
    /// A number, truth value, character or byte string, as typed.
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
    /// Decodes as whatever is asked for.
    Hole,
}

impl Tree {
    pub(super) fn leaf(shape: Shape, span: Span) -> Self {
        Self { shape, name: None, key: None, children: Vec::new(), span, stands_in: false }
    }

    /// A string that came from `origin`, such as a flag.
    pub fn string(origin: &str, text: &str) -> Self {
        let source = Source::inline(origin, text);
        Self::leaf(Shape::Text(text.into()), Span::of(&source, &source.text))
    }

    /// A map of the given keys and values.
    pub fn map(entries: impl IntoIterator<Item = (Self, Self)>) -> Self {
        let children = entries.into_iter().map(|(key, value)| Self { key: Some(Box::new(key)), ..value }).collect();
        Self { shape: Shape::Map, children, ..Self::string("", "") }
    }

    /// The word before the brackets: `Experiment` in `Experiment(…)`.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The content of a string.
    pub fn text(&self) -> Option<&str> {
        match &self.shape {
            Shape::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The value of a number that is within the limit.
    pub fn number(&self) -> Option<f64> {
        self.attempt().0.ok().filter(|_| !self.stands_in)
    }

    /// The file that a string names, relative to the working folder.
    pub fn file(&self) -> Option<PathBuf> {
        match &self.shape {
            // Windows accepts either slash, so with this a file written there works everywhere.
            Shape::Text(text) if text.contains('\\') => Some(self.span.source.folder.join(text.replace('\\', "/"))),
            Shape::Text(text) => Some(self.span.source.folder.join(text)),
            Shape::File(path) => Some(path.clone()),
            _ => None,
        }
    }

    /// The field name or map key that this value stands under.
    pub fn key(&self) -> Option<&str> {
        self.key.as_ref()?.text()
    }

    /// That name or key as a value, with its own place.
    pub fn key_as_value(&self) -> Option<&Self> {
        self.key.as_deref()
    }

    /// The fields, entries or items.
    pub fn children(&self) -> &[Self] {
        &self.children
    }

    /// How many values it holds, itself included.
    pub fn size(&self) -> usize {
        1 + self.children.iter().map(Self::size).sum::<usize>()
    }

    /// The fields, entries or items, to change.
    pub fn children_mut(&mut self) -> &mut [Self] {
        &mut self.children
    }

    /// Keeps only some of the fields, entries or items.
    pub fn retain(&mut self, keep: impl FnMut(&Self) -> bool) {
        self.children.retain(keep);
    }

    /// Learns which of its strings name files from the same value as it was [encoded](Self::encode).
    pub fn take_files_from(&mut self, encoded: &Self) {
        if let Shape::File(_) = encoded.shape {
            (self.shape, self.name, self.children) = (encoded.shape.clone(), None, Vec::new());
        }
        for (place, child) in self.children.iter_mut().enumerate() {
            let twin = child.key().map_or(encoded.children.get(place), |key| encoded.get(&[key]));
            twin.into_iter().for_each(|twin| child.take_files_from(twin));
        }
    }

    /// Becomes another value, under the same key.
    pub fn replace(&mut self, value: Self) {
        *self = Self { key: self.key.take(), ..value };
    }

    fn place_of(&self, step: &str) -> Option<usize> {
        match self.shape {
            Shape::List | Shape::Tuple => step.parse().ok().filter(|index| *index < self.children.len()),
            _ => self.children.iter().position(|child| child.key() == Some(step)),
        }
    }

    /// The value at the end of a path of field names, map keys and list indexes.
    pub fn get(&self, path: &[impl AsRef<str>]) -> Option<&Self> {
        path.iter().try_fold(self, |tree, step| Some(&tree.children[tree.place_of(step.as_ref())?]))
    }

    /// Puts a value at the end of a path that `defaults` has. Steps that this tree leaves out are copied from there.
    ///
    /// A tree that has the wrong shape for the path is left as it is, for decoding to complain of.
    pub fn set(&mut self, path: &[impl AsRef<str>], value: &Self, defaults: &Self) {
        let Some((step, rest)) = path.split_first() else { return self.replace(value.clone()) };
        let Some(default) = defaults.get(&[step]) else { return };
        if self.get(&[step]).is_none() && matches!(self.shape, Shape::Struct | Shape::Map) {
            self.children.push(default.clone());
        }
        if let Some(place) = self.place_of(step.as_ref()) {
            self.children[place].set(rest, value, default);
        }
    }

    /// Sets a field or entry, whether or not it is there yet.
    pub fn insert(&mut self, key: &str, value: Self) {
        match self.place_of(key) {
            Some(place) => self.children[place].replace(value),
            None => {
                let key = Self::leaf(Shape::Text(key.into()), value.span.clone());
                self.children.push(Self { key: Some(Box::new(key)), ..value });
            }
        }
    }

    /// Whether the value was made up in place of one that could not be read.
    pub fn is_made_up(&self) -> bool {
        self.stands_in
    }

    /// Points a problem at the value that its path names, or at the nearest one that was typed.
    ///
    /// A problem inside a made-up value gives nothing: the real mistake there is already reported.
    pub fn locate(&self, problem: Problem) -> Option<Diagnostic> {
        let mut tree = self;
        for step in &problem.path {
            match tree.get(&[step]) {
                Some(child) if !tree.stands_in => tree = child,
                _ => break,
            }
        }
        (!tree.stands_in).then(|| tree.blame(problem))
    }

    /// Points a problem at this value as a whole, or at its key.
    pub fn blame(&self, problem: Problem) -> Diagnostic {
        let span = self.key.as_ref().filter(|_| problem.in_key).map_or(&self.span, |key| &key.span);
        Diagnostic::from(problem).at(span)
    }
}
