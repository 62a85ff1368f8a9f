//! What the parts of the page share.

use html_escape::{encode_double_quoted_attribute, encode_text};

/// How many more bytes a part of the page may take.
pub(super) struct Allowance(usize);

impl Allowance {
    pub(super) const fn of_kilobytes(kilobytes: usize) -> Self {
        Self(kilobytes * 1000)
    }

    pub(super) fn bytes(&self) -> usize {
        self.0
    }

    /// The markup, if there is room for it.
    pub(super) fn admit(&mut self, markup: String) -> Option<String> {
        self.0 = self.0.checked_sub(markup.len())?;
        Some(markup)
    }
}

/// Plain text, in which what stands between backticks is a name.
pub(super) fn prose(text: &str) -> String {
    // A name may hold a backtick itself, and then it is safer to show them all.
    if text.matches('`').count() % 2 == 1 {
        return encode_text(text).into();
    }
    let parts = text.split('`').map(encode_text).zip([false, true].into_iter().cycle());
    parts.map(|(part, is_name)| if is_name { format!("<code>{part}</code>") } else { part.into() }).collect()
}

pub(super) fn paragraph(class: &str, text: &str) -> String {
    format!("<p{}>{}</p>\n", class_attribute(class), prose(text))
}

/// Nothing, if there are no items.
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

/// Markup that the reader can fold away under a line of text.
pub(super) fn foldable(summary: &str, is_open: bool, markup: &str) -> String {
    let open = if is_open { " open" } else { "" };
    format!("<details{open}>\n<summary>{}</summary>\n{markup}</details>\n", prose(summary))
}
