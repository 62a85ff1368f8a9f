//! Finds where in the source text a problem lies.

use crate::{Diagnostic, Diagnostics, Problem, Tree};

impl Tree {
    /// Locates a problem at the value that its path names, or at the nearest enclosing value that is in the source.
    ///
    /// Returns `None` for a problem inside a made-up value, since the real mistake there is already reported.
    pub fn locate(&self, problem: Problem) -> Option<Diagnostic> {
        let mut tree = self;
        for step in &problem.path {
            match tree.get(&[step]) {
                Some(child) if !tree.is_made_up => tree = child,
                _ => break,
            }
        }
        (!tree.is_made_up).then(|| tree.blame(problem))
    }

    /// Locates a problem at this value as a whole, or at its key.
    pub fn blame(&self, problem: Problem) -> Diagnostic {
        let span = self.key.as_ref().filter(|_| problem.in_key).map_or(&self.span, |key| &key.span);
        Diagnostic::from(problem).at(span)
    }
}

impl Diagnostics {
    /// Shows `values`, which are all from one file, as context beside each error that lies outside them.
    #[must_use]
    #[doc(hidden)]
    pub fn given(self, values: &[&Tree]) -> Self {
        self.with_context(&Vec::from_iter(values.iter().map(|value| &value.span)))
    }
}
