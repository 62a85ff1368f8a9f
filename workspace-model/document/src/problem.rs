use std::fmt::Display;
use std::ops::RangeInclusive;

use crate::limits;

/// A mistake in a declaration: what is wrong, how to fix it, and the path to the value at fault.
///
/// The path is relative to the value being checked, so a plug-in names only its own parameter, and its callers add the
/// rest.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}; {help}")]
pub struct Problem {
    pub(crate) path: Vec<String>,
    pub(crate) in_key: bool,
    pub(crate) message: String,
    pub(crate) help: String,
}

impl Problem {
    /// A problem with an empty path. `message` says what is wrong, and `help` how to fix it.
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { path: Vec::new(), in_key: false, message: message.into(), help: help.into() }
    }

    /// The problem of a name that is not among the `known` ones. The help suggests the closest match.
    pub fn unknown(what: &str, name: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self::unknown_with_help(what, name, suggest(name, known))
    }

    fn unknown_with_help(what: &str, name: &str, help: String) -> Self {
        Self::new(format!("unknown {what} `{}`", shorten(name)), help)
    }

    /// Checks that a parameter is within its limits.
    pub fn unless_within<T>(parameter: &str, value: T, range: RangeInclusive<T>) -> Result<(), Self>
    where
        T: PartialOrd + Display,
    {
        if range.contains(&value) {
            return Ok(());
        }
        Err(Self::out_of_range(parameter, &value, range.start(), range.end()))
    }

    fn out_of_range(parameter: &str, value: &dyn Display, min: &dyn Display, max: &dyn Display) -> Self {
        let help = format!("use a value from {min} to {max}");
        Self::new(format!("`{parameter}` is {value}, which is past the limit"), help).at(parameter)
    }

    /// Checks that a name can be shown on one line.
    pub fn unless_printable(name: &str) -> Result<(), Self> {
        if name.trim().is_empty() || name.chars().count() > limits::NAME_CHARS || name.contains(char::is_control) {
            let help = format!("use 1 to {} characters, on one line", limits::NAME_CHARS);
            return Err(Self::new(format!("{:?} cannot be a name", shorten(name)), help));
        }
        Ok(())
    }

    /// Prepends a field name, map key or list index to the problem's path.
    #[must_use]
    pub fn at(mut self, step: impl Display) -> Self {
        self.path.insert(0, step.to_string());
        self
    }

    /// Prepends several steps to the problem's path, outermost first.
    #[must_use]
    pub fn under(self, path: &[&dyn Display]) -> Self {
        path.iter().rev().fold(self, Self::at)
    }

    /// The path to the value at fault, outermost step first.
    #[doc(hidden)]
    pub fn path(&self) -> &[String] {
        &self.path
    }

    /// Points the problem at an entry's key rather than at its value.
    #[must_use]
    pub fn in_key(self) -> Self {
        Self { in_key: true, ..self }
    }
}

/// The help text for an unknown name: the closest known name, or else a list of the known names.
pub fn suggest(name: &str, known: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    suggest_among(name, &Vec::from_iter(known.into_iter().map(|name| name.as_ref().to_owned())))
}

fn suggest_among(name: &str, known: &[String]) -> String {
    const MAX_LISTED: usize = 20;
    if let Some(near) = nearest(name, known.iter().map(String::as_str)) {
        return format!("did you mean `{near}`?");
    }
    let listed: Vec<_> = known.iter().take(MAX_LISTED).map(|name| format!("`{}`", shorten(name))).collect();
    match known.len() {
        0 => "there is none to choose from here, so remove it or declare it".into(),
        1 => format!("use {}", listed.concat()),
        2..=MAX_LISTED => format!("use one of {}", listed.join(", ")),
        more => format!("use one of {}, or {} others", listed.join(", "), more - MAX_LISTED),
    }
}

/// The known name that `name` is most likely a typo for.
pub(crate) fn nearest<'k>(name: &str, known: impl IntoIterator<Item = &'k str>) -> Option<&'k str> {
    let name = shorten(name).to_lowercase();
    let similarity = |candidate: &str| {
        let candidate = shorten(candidate).to_lowercase();
        let edits = strsim::normalized_damerau_levenshtein(&name, &candidate);
        // A forgotten unit, as in `rate` for `rate_hz`, has a large edit distance but is a common mistake.
        let abbreviates = name.len() > 1 && candidate.starts_with(&name);
        if abbreviates { edits.max(0.7) } else { edits }
    };
    let scored = known.into_iter().map(|candidate| (similarity(candidate), candidate));
    scored.filter(|(score, _)| *score > 0.61).min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, candidate)| candidate)
}

/// The start of a user's text, short enough to quote in a message.
pub(crate) fn shorten(text: &str) -> String {
    match text.char_indices().enumerate().find(|(count, (_, letter))| *count == 60 || *letter == '\n') {
        Some((_, (end, _))) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}
