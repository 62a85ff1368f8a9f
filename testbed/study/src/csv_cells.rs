//! The columns and cell formats that the writers and the reader of the CSV files share.

use std::borrow::Cow;

use crate::grid::AxisLabel;

/// The columns that identify a row.
pub(crate) const KEYS: [&str; 4] = ["scheme", "network", "connector", "metric"];

pub(crate) fn swept_cell(label: Option<&AxisLabel>) -> String {
    match label {
        Some(AxisLabel { full, number: Some(_), .. }) => full.clone(),
        Some(AxisLabel { full, .. }) => text_cell(full).into(),
        None => String::new(),
    }
}

/// A spreadsheet would evaluate a cell that starts like a formula. A leading apostrophe keeps the cell as text.
pub(crate) fn text_cell(name: &str) -> Cow<'_, str> {
    if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}").into() } else { name.into() }
}
