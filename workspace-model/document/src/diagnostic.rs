use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::Problem;
use crate::source::SourceSpan;

/// The most errors that are kept. Beyond it, the report only says that there are more.
pub(crate) const MAX_SHOWN: usize = 100;

/// An error as a user reads it: what, where, and how to fix it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    message: String,
    help: String,
    span: Option<SourceSpan>,
    /// Other values that the error depends on, such as a swept value. They are shown beside it.
    context: Vec<SourceSpan>,
}

impl Diagnostic {
    /// An error with no location in RON text.
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { message: message.into(), help: help.into(), span: None, context: Vec::new() }
    }

    pub(crate) fn at(self, span: &SourceSpan) -> Self {
        Self { span: Some(span.first_line()), ..self }
    }

    /// The parts that identify an error, so that it is reported once even if it arises in several contexts.
    fn identity(&self) -> (&str, &str, Option<&SourceSpan>) {
        (&self.message, &self.help, self.span.as_ref())
    }
}

impl From<Problem> for Diagnostic {
    fn from(problem: Problem) -> Self {
        Self::new(problem.message, problem.help)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut report = Group::with_title(Level::ERROR.primary_title(&self.message));
        if let Some(SourceSpan { source, range }) = &self.span {
            let annotation = AnnotationKind::Primary.span(range.clone());
            report = report.element(Snippet::source(&source.text).path(&source.name).annotation(annotation));
        }
        if let Some(SourceSpan { source, .. }) = self.context.first() {
            let marks =
                self.context.iter().map(|it| AnnotationKind::Context.span(it.range.clone()).label("with this value"));
            report = report.element(Snippet::source(&source.text).path(&source.name).annotations(marks));
        }
        let help = self.help.replace(char::is_control, " ");
        f.write_str(&Renderer::plain().render(&[report.element(Level::HELP.message(help))]))
    }
}

impl std::error::Error for Diagnostic {}

/// All the errors that were found, without duplicates.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Diagnostics {
    shown: Vec<Diagnostic>,
    overflowed: bool,
}

impl Diagnostics {
    /// Whether there are no errors.
    pub fn is_empty(&self) -> bool {
        self.shown.is_empty()
    }

    /// The first error and its help on one line, without its location.
    pub fn summary(&self) -> String {
        self.shown.first().map_or(String::new(), |first| format!("{}; {}", first.message, first.help))
    }

    /// Turns the first error, with its line number, into a problem of the parameter that names `file`.
    #[doc(hidden)]
    pub fn into_problem(self, file: &str) -> Problem {
        let Some(Diagnostic { message, help, span, .. }) = self.shown.into_iter().next() else {
            return Problem::new(format!("{file} cannot be read"), "check the file");
        };
        let line = span.map(|it| it.source.text.bytes().take(it.range.start).filter(|byte| *byte == b'\n').count() + 1);
        Problem::new(format!("{file}{}: {message}", line.map_or(String::new(), |line| format!(", line {line}"))), help)
    }

    /// Adds an error, unless it is a duplicate.
    #[doc(hidden)]
    pub fn push(&mut self, diagnostic: Diagnostic) {
        if self.shown.len() == MAX_SHOWN {
            self.overflowed = true;
        } else if self.shown.iter().all(|shown| shown.identity() != diagnostic.identity()) {
            self.shown.push(diagnostic);
        }
    }

    /// Adds all the errors of `other`.
    #[doc(hidden)]
    pub fn append(&mut self, other: Self) {
        self.overflowed |= other.overflowed;
        for diagnostic in other.shown {
            self.push(diagnostic);
        }
    }

    /// Shows the spans in `context` beside each error that lies outside all of them.
    pub(crate) fn with_context(mut self, context: &[&SourceSpan]) -> Self {
        for diagnostic in &mut self.shown {
            if !diagnostic.span.as_ref().is_some_and(|span| context.iter().any(|outer| outer.contains(span))) {
                diagnostic.context = context.iter().map(|span| span.first_line()).collect();
            }
        }
        self
    }

    /// Returns the value if there is one and there are no errors, and otherwise the errors.
    #[doc(hidden)]
    pub fn finish<T>(self, value: Option<T>) -> Result<T, Self> {
        value.filter(|_| self.is_empty()).ok_or(self)
    }

    /// Returns the value of a successful result. The errors of a failed one are added to these.
    #[doc(hidden)]
    pub fn keep<T>(&mut self, result: Result<T, impl Into<Self>>) -> Option<T> {
        result.map_err(|error| self.append(error.into())).ok()
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { shown: vec![diagnostic], overflowed: false }
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut in_order: Vec<_> = self.shown.iter().collect();
        in_order.sort_by_key(|diagnostic| diagnostic.span.as_ref().map(|span| (&span.source.name, span.range.start)));
        let mut paragraphs: Vec<_> = in_order.iter().map(ToString::to_string).collect();
        match (self.overflowed, self.shown.len()) {
            (true, shown) => paragraphs.push(format!("{shown} errors are shown; fix them to see the rest")),
            (false, shown @ 2..) => paragraphs.push(format!("{shown} errors")),
            _ => {}
        }
        f.write_str(&paragraphs.join("\n\n"))
    }
}

impl std::error::Error for Diagnostics {}
