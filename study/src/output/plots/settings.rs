//! An experiment's `plots`.

use plugsync_workspace_model::Problem;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename = "Plots")]
pub(crate) struct PlotSettings {}

impl PlotSettings {
    pub(crate) fn problems(&self, _metrics: &[String]) -> Vec<Problem> {
        Vec::new()
    }
}
