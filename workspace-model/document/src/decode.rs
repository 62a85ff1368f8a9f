//! Decodes a tree and finds all of its errors. Serde stops at the first error, so each one is recorded and patched in
//! the tree, and the tree is read again.

use std::cell::RefCell;

use serde::de::DeserializeOwned;

use crate::deserializer::TreeDeserializer;
use crate::diagnostic::MAX_SHOWN;
use crate::error::{DecodeError, ErrorTrace};
use crate::problem::{nearest, shorten};
use crate::tree::TreeKind;
use crate::{Diagnostic, Diagnostics, Tree};
use crate::{Problem, suggest};

/// Each error costs one attempt, and each placeholder a few more.
const MAX_ATTEMPTS: usize = 4 * MAX_SHOWN;

/// The outcome of decoding a tree.
#[derive(Debug)]
pub struct Decoded<T> {
    /// The value. If there are errors, it contains made-up parts and is only fit for finding more errors.
    pub value: Option<T>,
    /// The tree that the value came from, in which to [locate](Tree::locate) the value's problems.
    pub tree: Tree,
    /// The errors found so far.
    pub errors: Diagnostics,
}

impl<T> Decoded<T> {
    /// The value, if there were no errors.
    pub fn into_result(self) -> Result<T, Diagnostics> {
        self.errors.finish(self.value)
    }

    /// Locates problems that were found in the value, and adds them to the errors.
    pub fn report(&mut self, problems: impl IntoIterator<Item = Problem>) {
        self.tree.report(&mut problems.into_iter(), &mut self.errors);
    }
}

/// A declaration that has further checks to pass once it is decoded.
pub trait Validate {
    /// What the checks need, such as access to files.
    type Context;

    /// The result of successful validation.
    type Valid;

    /// Runs the checks. A failure lists every problem found, with paths relative to this value.
    fn validate(&self, context: &mut Self::Context) -> Result<Self::Valid, Vec<Problem>>;
}

impl<T: Validate> Decoded<T> {
    /// Returns the value both as declared and as validated, or else every error of decoding and validation.
    pub fn validate(mut self, context: &mut T::Context) -> Result<(T, T::Valid), Diagnostics> {
        let validated = self.value.as_ref().map(|value| value.validate(context));
        let valid = validated.and_then(|result| result.map_err(|problems| self.report(problems)).ok());
        self.errors.finish(self.value.zip(valid))
    }
}

/// One attempt to deserialize a tree. The closure keeps the value, which hides its type from the retry loop.
type AttemptFn<'a> = dyn FnMut(&Tree, &RefCell<ErrorTrace>) -> Result<(), DecodeError> + 'a;

impl Tree {
    /// Decodes the tree, and continues past each error to find the others.
    pub fn decode<T: DeserializeOwned>(mut self) -> Decoded<T> {
        let mut value = None;
        let errors = self.patch_until_decoded(&mut |tree, trace| {
            value = Some(tree.deserialize(trace)?);
            Ok(())
        });
        Decoded { value, tree: self, errors }
    }

    /// The number that this value holds, if it is a number within [`MAGNITUDE`](crate::limits::MAGNITUDE).
    pub fn number(&self) -> Option<f64> {
        self.deserialize(&RefCell::default()).ok().filter(|_| !self.is_made_up)
    }

    /// Deserializes the tree once. On failure, `trace` holds the path to the bad value.
    pub(crate) fn deserialize<T: DeserializeOwned>(&self, trace: &RefCell<ErrorTrace>) -> Result<T, DecodeError> {
        T::deserialize(TreeDeserializer::new(self, trace)).map_err(|error| trace.borrow_mut().original(error))
    }

    /// Repeats `attempt` and patches each error in the tree, until the attempt succeeds or the error cannot be patched.
    pub(crate) fn patch_until_decoded(&mut self, attempt: &mut AttemptFn<'_>) -> Diagnostics {
        let mut errors = Diagnostics::default();
        for _ in 0..MAX_ATTEMPTS {
            let trace = RefCell::default();
            let Err(error) = attempt(self, &trace) else { break };
            let path = trace.into_inner().path;
            let culprit = path.iter().rev().fold(&mut *self, |tree, index| &mut tree.children[*index]);
            if !culprit.is_made_up {
                errors.push(culprit.explain(&error));
            }
            if !culprit.patch(error) {
                break;
            }
        }
        errors
    }

    fn report(&self, problems: &mut dyn Iterator<Item = Problem>, errors: &mut Diagnostics) {
        for error in problems.filter_map(|problem| self.locate(problem)).take(MAX_SHOWN + 1) {
            errors.push(error);
        }
    }

    fn explain(&self, error: &DecodeError) -> Diagnostic {
        let subject = self.key().map_or("this".into(), |key| format!("`{}`", shorten(key)));
        let owner = self.name().map_or(subject.clone(), |name| format!("`{}`", shorten(name)));
        let typed = shorten(self.span.text());
        let of_key = |index: usize, problem: Problem| self.children[index].blame(problem.in_key());
        let key = |index: usize| self.children[index].key().unwrap_or_default();
        match error {
            DecodeError::Expected(what) => {
                self.blame(Problem::new(format!("{subject} cannot be `{typed}`"), format!("write {what}")))
            }
            DecodeError::UnknownName(known) => self.blame(match (self.name(), self.text()) {
                (Some(name), _) => Problem::unknown("name", name, known),
                (_, Some(text)) if known.contains(&text) => {
                    Problem::new(format!("{subject} cannot be text"), format!("remove the quotes: `{text}`"))
                }
                (_, text) => Problem::new(format!("{subject} cannot be `{typed}`"), suggest(text.unwrap_or(""), known)),
            }),
            DecodeError::UnknownField { index, known } => {
                let help = if known.is_empty() { "remove it".into() } else { suggest(key(*index), *known) };
                of_key(*index, Problem::new(format!("{owner} has no field `{}`", shorten(key(*index))), help))
            }
            DecodeError::Repeated { index } => of_key(
                *index,
                Problem::new(format!("`{}` is given twice", shorten(key(*index))), "remove or rename one"),
            ),
            DecodeError::BadKey { index, reason } => {
                of_key(*index, Problem::new(format!("this key is wrong: {reason}"), "write keys as `\"name\": …`"))
            }
            DecodeError::Missing(field) => {
                self.blame(Problem::new(format!("{owner} lacks the field `{field}`"), format!("add `{field}: …`")))
            }
            DecodeError::Other(message) => self.blame(Problem::new(message, format!("correct or remove `{typed}`"))),
        }
    }

    /// Changes the tree so that the error no longer occurs, keeping as much as possible of what the user meant. Returns
    /// whether that was possible.
    fn patch(&mut self, error: DecodeError) -> bool {
        match error {
            DecodeError::UnknownName(known) => {
                let meant = self.name().or(self.text()).and_then(|typed| nearest(typed, known.iter().copied()));
                let Some(name) = meant.or(known.first().copied()) else { return false };
                if meant.is_none() || self.name.is_none() {
                    self.replace(self.placeholder());
                }
                self.name = Some(name.into());
            }
            DecodeError::UnknownField { index, known } => {
                let unknown = self.children.remove(index);
                let meant = unknown.key().and_then(|typed| nearest(typed, known.iter().copied()));
                if let Some(field) = meant.filter(|field| self.get(&[field]).is_none()) {
                    self.insert(field, unknown);
                }
            }
            DecodeError::Repeated { index } | DecodeError::BadKey { index, .. } => {
                self.children.remove(index);
            }
            DecodeError::Missing(field) => {
                self.insert(field, self.placeholder());
            }
            DecodeError::Expected(_) | DecodeError::Other(_) if self.is_made_up => return false,
            DecodeError::Expected(_) | DecodeError::Other(_) => self.replace(self.placeholder()),
        }
        true
    }

    fn placeholder(&self) -> Self {
        Self { is_made_up: true, ..Self::leaf(TreeKind::Placeholder, self.span.clone()) }
    }
}
