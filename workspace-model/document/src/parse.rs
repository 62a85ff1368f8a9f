//! Parses RON text into a tree. The `ron` crate does the lexing. Each value is taken as a raw slice of the source,
//! whose address gives its span.

use std::fmt;
use std::sync::Arc;

use ron::error::SpannedError;
use ron::value::RawValue;
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::limits;
use crate::source::SourceSpan;
use crate::tree::TreeKind;
use crate::{Diagnostic, Source, Tree};

const LITERAL_WORDS: [&str; 8] = ["true", "false", "inf", "inff32", "inff64", "NaN", "NaNf32", "NaNf64"];

impl Tree {
    /// Parses the whole of a source.
    pub fn parse(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        Self::parse_from(source, 0)
    }

    /// Parses a source from byte `start` on, such as the value in `path=value`.
    pub fn parse_from(source: &Arc<Source>, start: usize) -> Result<Self, Diagnostic> {
        let text = source.text.get(start..).unwrap_or_default();
        let syntax = |error: SpannedError| syntax_error(source, text, &error);
        // ron counts two steps for each level of brackets.
        let options = ron::Options::default().with_recursion_limit(2 * limits::NESTING);
        let mut parser = ron::Deserializer::from_str_with_options(text, &options).map_err(syntax)?;
        let value = parser.remainder();
        if value.trim().is_empty() {
            let help = "write a value here; `plugsync new DIR` writes files to start from";
            return Err(Diagnostic::new(format!("{} is empty", source.name), help));
        }
        IgnoredAny::deserialize(&mut parser)
            .and_then(|_| parser.end())
            .map_err(|code| syntax(parser.span_error(code)))?;
        build(source, value.trim_end()).map_err(syntax)
    }
}

/// Builds the tree of the value at the start of `text`, which is known to be well formed.
fn build(source: &Arc<Source>, text: &str) -> Result<Tree, SpannedError> {
    let leaf = |kind| Tree::leaf(kind, SourceSpan::of(source, text));
    if text.starts_with('"') || text.starts_with("r\"") || text.starts_with("r#\"") || text.starts_with("r##") {
        return Ok(leaf(TreeKind::Text(ron::from_str(text)?)));
    }
    let (word, body) = split_word(text);
    let is_bytes = matches!(word, "b" | "br") && body.starts_with(['"', '\'', '#']);
    if is_bytes || LITERAL_WORDS.contains(&word) || (word.is_empty() && !body.starts_with(['(', '[', '{'])) {
        return Ok(leaf(TreeKind::Literal(text.into())));
    }

    let name = (!word.is_empty()).then(|| word.trim_start_matches("r#").to_owned());
    let mut parser = ron::Deserializer::from_str(body)?;
    let opening = parser.remainder().chars().next();
    let parts = match opening {
        None => Vec::new(),
        Some(_) => parser
            .deserialize_any(BracketVisitor { in_map: opening == Some('{') })
            .map_err(|code| parser.span_error(code))?,
    };
    let mut children = Vec::with_capacity(parts.len());
    for (key, value) in parts {
        let key = match key {
            Some(key) if opening == Some('{') => Some(Box::new(build(source, key)?)),
            Some(field) => Some(Box::new(Tree::leaf(TreeKind::Text(field.into()), SourceSpan::of(source, field)))),
            None => None,
        };
        children.push(Tree { key, ..build(source, value)? });
    }
    let kind = match opening {
        Some('[') => TreeKind::List,
        Some('{') => TreeKind::Map,
        _ if children.iter().all(|child| child.key.is_some()) => TreeKind::Struct,
        _ => TreeKind::Tuple,
    };
    Ok(Tree { name, children, ..leaf(kind) })
}

/// Whether a name can be written without the raw prefix `r#`.
pub(crate) fn is_plain_name(name: &str) -> bool {
    name.starts_with(starts_word) && !name.contains(['.', '+', '-']) && !LITERAL_WORDS.contains(&name)
}

fn starts_word(letter: char) -> bool {
    unicode_ident::is_xid_start(letter) || letter == '_'
}

/// Splits `text` into its leading identifier, which may be empty, and the rest.
fn split_word(text: &str) -> (&str, &str) {
    if !text.starts_with(starts_word) {
        return ("", text);
    }
    let ends_word = |letter: char| letter.is_whitespace() || "(/\"'".contains(letter);
    let end = if text.starts_with("br#") { 2 } else { text.find(ends_word).unwrap_or(text.len()) };
    text.split_at(end)
}

/// Collects the keys and values between one pair of brackets, as slices of the text.
struct BracketVisitor {
    in_map: bool,
}

impl<'de> Visitor<'de> for BracketVisitor {
    type Value = Vec<(Option<&'de str>, &'de str)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("brackets")
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Vec::new())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut parts = Vec::new();
        while let Some(item) = items.next_element()? {
            parts.push((None, slice(item)));
        }
        Ok(parts)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
        let mut parts = Vec::new();
        while let Some(key) = if self.in_map { entries.next_key()?.map(slice) } else { entries.next_key()? } {
            parts.push((Some(key), slice(entries.next_value()?)));
        }
        Ok(parts)
    }
}

fn slice(value: &RawValue) -> &str {
    // `RawValue::trim` parses the value again, so call it only if there may be a comment to strip.
    let text = value.get_ron().trim();
    if text.contains('/') { value.trim().get_ron() } else { text }
}

fn syntax_error(source: &Arc<Source>, text: &str, error: &SpannedError) -> Diagnostic {
    use ron::Error::*;

    let position = error.span.end;
    let line = text.split('\n').nth(position.line.saturating_sub(1)).unwrap_or(&text[text.len()..]);
    let rest = &line[line.char_indices().nth(position.col.saturating_sub(1)).map_or(line.len(), |(at, _)| at)..];
    let next = rest.chars().next();
    let at_end =
        text[SourceSpan::of(source, rest).range.start - SourceSpan::of(source, text).range.start..].trim().is_empty();
    let nesting = format!("brackets may nest {} deep; check for ones that were never closed", limits::NESTING);
    let help = match (&error.code, next) {
        (ExceededRecursionLimit, _) => &nesting,
        (_, Some('“' | '”' | '‘' | '’' | '\'')) | (ExpectedChar, _) | (TrailingCharacters, Some('.')) => {
            "put text in plain double quotes: \"like this\""
        }
        (_, Some('#')) => "a comment starts with `//`",
        (_, Some('=')) => "put `:` between a name and its value",
        (_, Some(space)) if space.is_whitespace() && !space.is_ascii() => "replace this special space with a plain one",
        (ExpectedStringEnd, _) => "close the text with `\"`",
        (InvalidEscape(_), _) => "write a backslash as `\\\\`, or use `/` in a path",
        _ if at_end => "the text ends too early: close every bracket and comment that is still open",
        (TrailingCharacters, _) => "there may be only one value: remove this, or a closing bracket before it",
        (ExpectedComma, _) => "put a comma before this, or check the brackets and quotes above",
        _ => "fields are `Name(field: value)`, lists `[a, b]` and maps `{\"key\": value}`; check commas and brackets",
    };
    let message = match &error.code {
        ExceededRecursionLimit => "the text is nested too deeply".into(),
        code => format!("this is not valid RON: {code}"),
    };
    let last = text.trim_end().char_indices().last().map_or(text, |(at, letter)| &text[at..at + letter.len_utf8()]);
    let culprit = if at_end { last } else { &rest[..next.map_or(0, char::len_utf8)] };
    Diagnostic::new(message, help).at(&SourceSpan::of(source, culprit))
}
