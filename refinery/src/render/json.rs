use serde_json::json;

use super::diagram::{module, part_symbol};
use crate::Plan;

const VERSION: u32 = 1;

impl Plan {
    /// The plan as JSON, for programs to read.
    pub fn to_json(&self) -> String {
        let architecture = &self.architecture;
        let nodes = self.roles.values().map(|role| json!({"name": role.name, "count": role.count}));
        let parts = self.parts.iter().map(|(id, part)| {
            let symbol = part_symbol(self, *id, part);
            json!({
                "id": id.0,
                "kind": symbol.kind.name(),
                "node": self.roles[&part.role].name,
                "component": architecture.full_name(part.component),
                "detail": symbol.detail,
                "calls": part.kind.callees().iter().map(|callee| callee.0).collect::<Vec<_>>(),
            })
        });
        let connectors = architecture.syncs.iter().enumerate().map(|(index, sync)| {
            json!({
                "name": sync.terms.name,
                "cccm": module(self, index),
                "replicated": sync.cccm.replicates(),
                "authority": architecture.full_name(sync.authority),
                "interval_ms": sync.terms.interval.ms(),
            })
        });
        let steps = self.steps.iter().map(|step| json!({"rule": step.rule, "effect": step.effect}));
        let plan = json!({
            "version": VERSION,
            "name": architecture.name,
            "nodes": nodes.collect::<Vec<_>>(),
            "parts": parts.collect::<Vec<_>>(),
            "connectors": connectors.collect::<Vec<_>>(),
            "steps": steps.collect::<Vec<_>>(),
        });
        format!("{plan:#}\n")
    }
}
