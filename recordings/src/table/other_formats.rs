//! Refuses text that is plainly not a table, before it can be taken for one.

use crate::ReadError;
use crate::limits::MAX_OPENING_LINES;

const EXPORT_AS_CSV: &str = "export it as CSV, with one row for each entity and time: time,id,x,y";
const PING_PHRASES: [&str; 5] = ["icmp_seq", " bytes from ", "Reply from ", " ping statistics", "Ping statistics"];

pub(super) fn refuse(text: &str) -> Result<(), ReadError> {
    let text = text.trim_start();
    let in_array = text.strip_prefix('[').map(str::trim_start);
    if text.starts_with('{') || in_array.is_some_and(|rest| rest.starts_with(['{', '[', '"', ']'])) {
        return Err(ReadError::new("the file is JSON or JSON Lines, which is not supported", EXPORT_AS_CSV));
    }
    if text.starts_with('<') && text.trim_end().ends_with('>') {
        return Err(ReadError::new("the file is XML or HTML, which is not supported", EXPORT_AS_CSV));
    }
    if text.lines().take(MAX_OPENING_LINES).any(|line| PING_PHRASES.iter().any(|phrase| line.contains(phrase))) {
        return Err(ReadError::new(
            "the file is the output of ping: it holds latencies, not movement",
            "give a table with a time, x and y on each row",
        ));
    }
    Ok(())
}
