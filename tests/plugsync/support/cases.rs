use plugsync_workspace_model::document::{Source, Tree};

/// Runs the conformance case that has these RON fields, and returns its failure, if any.
pub fn run_case(fields: &str) -> Option<String> {
    let case = Tree::parse(&Source::inline("the case", &format!("Case({fields})"))).unwrap();
    plugsync_conform::reproduce(case).unwrap_or_else(|errors| panic!("{errors}"))
}
