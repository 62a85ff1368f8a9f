//! HTML helpers that the report's sections share.

use html_escape::{encode_double_quoted_attribute, encode_text};

/// How many more bytes a section of the page may take.
pub(super) struct SizeBudget(usize);

impl SizeBudget {
    pub(super) const fn of_kilobytes(kilobytes: usize) -> Self {
        Self(kilobytes * 1000)
    }

    pub(super) fn bytes(&self) -> usize {
        self.0
    }

    /// Returns the markup and charges it to the budget, or returns `None` if it does not fit.
    pub(super) fn charge(&mut self, markup: String) -> Option<String> {
        self.0 = self.0.checked_sub(markup.len())?;
        Some(markup)
    }
}

/// Escapes plain text, and sets the text between backticks as code.
pub(super) fn prose(text: &str) -> String {
    // A user's name may contain a backtick. If the backticks do not pair up, all are shown literally.
    if text.matches('`').count() % 2 == 1 {
        return encode_text(text).into();
    }
    let parts = text.split('`').map(encode_text).zip([false, true].into_iter().cycle());
    parts.map(|(part, is_name)| if is_name { format!("<code>{part}</code>") } else { part.into() }).collect()
}

pub(super) fn paragraph(class: &str, text: &str) -> String {
    format!("<p{}>{}</p>\n", class_attribute(class), prose(text))
}

/// A bulleted list, or an empty string if there are no items.
pub(super) fn list(class: &str, items: &[String]) -> String {
    let items = String::from_iter(items.iter().map(|item| format!("<li>{}</li>\n", prose(item))));
    if items.is_empty() { items } else { format!("<ul{}>\n{items}</ul>\n", class_attribute(class)) }
}

pub(super) fn class_attribute(class: &str) -> String {
    if class.is_empty() { String::new() } else { format!(" class=\"{class}\"") }
}

pub(super) fn heading(text: &str) -> String {
    format!("<h3>{}</h3>\n", encode_text(text))
}

pub(super) fn link(file: &str, text: &str) -> String {
    format!("<a href=\"{}\">{}</a>", encode_double_quoted_attribute(file), encode_text(text))
}

/// A collapsible section with a one-line summary.
pub(super) fn collapsible(summary: &str, is_open: bool, markup: &str) -> String {
    let open = if is_open { " open" } else { "" };
    format!("<details{open}>\n<summary>{}</summary>\n{markup}</details>\n", prose(summary))
}
