//! Decoding that finds every error: serde stops at the first, so each is noted, patched over, and the tree read again.

use std::cell::RefCell;

use serde::de::DeserializeOwned;

use super::diagnostic::MOST_SHOWN;
use super::fault::{Fault, Trail};
use super::reader::Reader;
use super::tree::Shape;
use super::{Diagnostic, Diagnostics, Tree};
use crate::problem::{nearest, shorten};
use crate::{Problem, suggest};

/// Each error takes a round, and each made-up value a few more.
const MOST_ROUNDS: usize = 4 * MOST_SHOWN;

/// The outcome of decoding a tree.
#[derive(Debug)]
pub struct Decoded<T> {
    /// The value. If there are errors, parts of it are made up, and it serves only to look for more errors.
    pub value: Option<T>,
    /// The tree that gave the value, in which to [locate](Tree::locate) its problems.
    pub tree: Tree,
    /// What was wrong.
    pub errors: Diagnostics,
}

impl<T> Decoded<T> {
    /// The value, if nothing was wrong.
    pub fn into_result(self) -> Result<T, Diagnostics> {
        self.errors.finish(self.value)
    }

    /// Adds problems that were found in the value.
    pub fn report(&mut self, problems: impl IntoIterator<Item = Problem>) {
        problems
            .into_iter()
            .filter_map(|problem| self.tree.locate(problem))
            .take(MOST_SHOWN + 1)
            .for_each(|error| self.errors.push(error));
    }
}

impl Tree {
    /// Decodes the tree, going on past errors to find the others.
    pub fn decode<T: DeserializeOwned>(mut self) -> Decoded<T> {
        let mut errors = Diagnostics::default();
        for _ in 0..MOST_ROUNDS {
            let (fault, places) = match self.attempt() {
                (Ok(value), _) => return Decoded { value: Some(value), tree: self, errors },
                (Err(fault), trail) => (fault, trail.places),
            };
            let culprit = places.iter().rev().fold(&mut self, |tree, place| &mut tree.children[*place]);
            if !culprit.stands_in {
                errors.push(culprit.explain(&fault));
            }
            if !culprit.patch(fault) {
                break;
            }
        }
        Decoded { value: None, tree: self, errors }
    }

    pub(super) fn attempt<T: DeserializeOwned>(&self) -> (Result<T, Fault>, Trail) {
        let trail = RefCell::default();
        let result = T::deserialize(Reader::new(self, &trail));
        let mut trail: Trail = trail.into_inner();
        (result.map_err(|fault| trail.fault.take().unwrap_or(fault)), trail)
    }

    fn explain(&self, fault: &Fault) -> Diagnostic {
        let subject = self.key().map_or("this".into(), |key| format!("`{}`", shorten(key)));
        let owner = self.name().map_or(subject.clone(), |name| format!("`{}`", shorten(name)));
        let typed = shorten(self.span.text());
        let of_key = |place: usize, problem: Problem| self.children[place].blame(problem.in_key());
        let key = |place: usize| self.children[place].key().unwrap_or_default();
        match fault {
            Fault::Expected(what) => {
                self.blame(Problem::new(format!("{subject} cannot be `{typed}`"), format!("write {what}")))
            }
            Fault::UnknownName(known) => self.blame(match (self.name(), self.text()) {
                (Some(name), _) => Problem::unknown("name", name, known),
                (_, Some(text)) if known.contains(&text) => {
                    Problem::new(format!("{subject} cannot be text"), format!("remove the quotes: `{text}`"))
                }
                (_, text) => Problem::new(format!("{subject} cannot be `{typed}`"), suggest(text.unwrap_or(""), known)),
            }),
            Fault::UnknownField { place, known } => {
                let help = if known.is_empty() { "remove it".into() } else { suggest(key(*place), *known) };
                of_key(*place, Problem::new(format!("{owner} has no field `{}`", shorten(key(*place))), help))
            }
            Fault::Repeated { place } => of_key(
                *place,
                Problem::new(format!("`{}` is given twice", shorten(key(*place))), "remove or rename one"),
            ),
            Fault::BadKey { place, reason } => {
                of_key(*place, Problem::new(format!("this key is wrong: {reason}"), "write keys as `\"name\": …`"))
            }
            Fault::Missing(field) => {
                self.blame(Problem::new(format!("{owner} lacks the field `{field}`"), format!("add `{field}: …`")))
            }
            Fault::Other(message) => self.blame(Problem::new(message, format!("correct or remove `{typed}`"))),
        }
    }

    /// Gets the fault out of the way, keeping as much as it can of what the user meant. Returns whether it could.
    fn patch(&mut self, fault: Fault) -> bool {
        match fault {
            Fault::UnknownName(known) => {
                let meant = self.name().or(self.text()).and_then(|typed| nearest(typed, known.iter().copied()));
                let Some(name) = meant.or(known.first().copied()) else { return false };
                if meant.is_none() || self.name.is_none() {
                    self.replace(self.hole());
                }
                self.name = Some(name.into());
            }
            Fault::UnknownField { place, known } => {
                let stray = self.children.remove(place);
                let meant = stray.key().and_then(|typed| nearest(typed, known.iter().copied()));
                if let Some(field) = meant.filter(|field| self.get(&[field]).is_none()) {
                    self.insert(field, stray);
                }
            }
            Fault::Repeated { place } | Fault::BadKey { place, .. } => {
                self.children.remove(place);
            }
            Fault::Missing(field) => {
                self.insert(field, self.hole());
            }
            Fault::Expected(_) | Fault::Other(_) if self.stands_in => return false,
            Fault::Expected(_) | Fault::Other(_) => self.replace(self.hole()),
        }
        true
    }

    fn hole(&self) -> Self {
        Self { stands_in: true, ..Self::leaf(Shape::Hole, self.span.clone()) }
    }
}
