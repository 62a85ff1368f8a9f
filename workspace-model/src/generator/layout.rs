/// Indents each non-empty line of generated code by one level.
pub(super) fn indent(code: &str) -> String {
    code.lines().map(|line| if line.is_empty() { "\n".into() } else { format!("    {line}\n") }).collect()
}
