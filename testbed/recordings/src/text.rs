//! Decodes a file's text, and refuses files that are not text or exceed the size limits.

pub(crate) use plugsync_workspace_model::text::Text;

use crate::limits::{MAX_FILE_BYTES, MAX_LINE_BYTES};
use crate::{FileKind, ReadError};

/// How many bytes at the start of a file are examined to tell text from binary data.
const SNIFFED_BYTES: usize = 4096;
const SAVE_AS_CSV: &str = "save or export it as text, such as CSV, in UTF-8";
const BINARY_SIGNATURES: [(&[u8], &str); 5] = [
    (b"PK\x03\x04", "a zip archive or a spreadsheet workbook"),
    (b"\xD0\xCF\x11\xE0", "a spreadsheet workbook"),
    (b"\x1F\x8B", "compressed with gzip"),
    (b"PAR1", "in Parquet format"),
    (b"\xFF\xFE\0\0", "in UTF-32"),
];

pub(crate) fn decode(bytes: &[u8], file_kind: FileKind) -> Result<Text<'_>, ReadError> {
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(ReadError::new("the file is larger than 2 GiB", "keep only the rows and columns that you need"));
    }
    if let Some((_, kind)) = BINARY_SIGNATURES.iter().find(|(signature, _)| bytes.starts_with(signature)) {
        return Err(ReadError::new(format!("the file is {kind}"), SAVE_AS_CSV));
    }
    let Text { content, encoding } = Text::decode(bytes);
    if content.trim().is_empty() {
        return Err(ReadError::new("the file is empty", file_kind.expected_content()));
    }
    if is_binary(&content) {
        return Err(ReadError::new("the file holds binary data, not text", SAVE_AS_CSV));
    }
    if let Some(line) = first_long_line(content.as_bytes()) {
        let message = format!("the line is longer than {} KiB", MAX_LINE_BYTES >> 10);
        return Err(ReadError::new(message, "give a table with one sample on each line").at(line));
    }
    Ok(Text { content, encoding })
}

/// Whether over a twentieth of the start is control characters. That tolerates stray ones, while random bytes have a
/// tenth.
fn is_binary(text: &str) -> bool {
    let start = &text.as_bytes()[..text.len().min(SNIFFED_BYTES)];
    let controls = start.iter().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()).count();
    controls * 20 > start.len()
}

/// The number of the first line that is too long. The search jumps to the last line end within the limit each time, so
/// it reads little of the text.
fn first_long_line(text: &[u8]) -> Option<usize> {
    let mut start = 0;
    loop {
        match text.get(start..=start + MAX_LINE_BYTES)?.iter().rposition(|&byte| byte == b'\n') {
            Some(end) => start += end + 1,
            None => return Some(1 + text[..start].iter().filter(|&&byte| byte == b'\n').count()),
        }
    }
}
