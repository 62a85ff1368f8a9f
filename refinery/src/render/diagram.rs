//! The content of the drawings, whatever their format: each architecture as groups of boxes, with calls and links.

use plugsync_workspace_model::architecture::{ComponentId, ValidKind};

use crate::{Part, PartId, PartKind, Plan};

pub(super) struct Diagram {
    pub(super) title: &'static str,
    /// Workspaces are drawn dashed, and nodes solid.
    pub(super) dashed: bool,
    pub(super) groups: Vec<DiagramGroup>,
    pub(super) links: Vec<DiagramLink>,
}

pub(super) struct DiagramGroup {
    pub(super) label: String,
    pub(super) symbols: Vec<DiagramSymbol>,
}

pub(super) struct DiagramSymbol {
    pub(super) id: PartId,
    pub(super) kind: SymbolKind,
    pub(super) name: String,
    pub(super) detail: String,
    /// The symbols of the same group that this symbol calls.
    pub(super) calls: Vec<PartId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SymbolKind {
    Actor,
    Store,
    Cccm,
    Transmitter,
    Receiver,
}

impl SymbolKind {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Actor => "actor",
            Self::Store => "store",
            Self::Cccm => "cccm",
            Self::Transmitter => "transmitter",
            Self::Receiver => "receiver",
        }
    }
}

/// A line between groups, which stands for a sync connector or for messages.
pub(super) struct DiagramLink {
    pub(super) label: String,
    pub(super) hub: PartId,
    pub(super) spokes: Vec<PartId>,
}

impl Diagram {
    pub(super) fn both(plan: &Plan) -> [Self; 2] {
        [Self::conceptual(plan), Self::implementation(plan)]
    }

    fn conceptual(plan: &Plan) -> Self {
        let architecture = plan.architecture();
        let groups = architecture.workspaces.iter().enumerate().map(|(index, workspace)| {
            let components = architecture.components().filter(|(id, _)| id.workspace == index);
            let symbols = components.map(|(id, _)| component_symbol(plan, id)).collect();
            DiagramGroup { label: label_with_count("workspace", &workspace.name, workspace.count), symbols }
        });
        let links = architecture.syncs.iter().enumerate().map(|(index, sync)| DiagramLink {
            label: format!("sync {}: {}", sync.terms.name, module(plan, index)),
            hub: plan.authority(index),
            spokes: sync.stores.iter().filter(|id| **id != sync.authority).map(|id| plan.allocated(*id)).collect(),
        });
        Self { title: "Conceptual architecture", dashed: true, groups: groups.collect(), links: links.collect() }
    }

    pub(super) fn implementation(plan: &Plan) -> Self {
        let groups = plan.roles().iter().map(|(id, role)| {
            let parts = plan.parts().iter().filter(|(_, part)| part.role == *id);
            let symbols = parts.map(|(id, part)| part_symbol(plan, *id, part)).collect();
            DiagramGroup { label: label_with_count("node", &role.name, role.count), symbols }
        });
        let links = plan.parts().iter().filter_map(|(id, part)| match part.kind {
            PartKind::Transmitter { receiver } => {
                Some(DiagramLink { label: "calls and replies".into(), hub: receiver, spokes: vec![*id] })
            }
            PartKind::Cccm { sync, store } if store == plan.authority(sync) => {
                let same_connector = |other: &Part| matches!(other.kind, PartKind::Cccm { sync: s, .. } if s == sync);
                let others = plan.parts().iter().filter(|(other, part)| *other != id && same_connector(part));
                let label = format!("messages of {}", plan.architecture().syncs[sync].terms.name);
                Some(DiagramLink { label, hub: *id, spokes: others.map(|(other, _)| *other).collect() })
            }
            _ => None,
        });
        let title = "Implementation architecture";
        Self { title, dashed: false, groups: groups.collect(), links: links.collect() }
    }
}

fn component_symbol(plan: &Plan, id: ComponentId) -> DiagramSymbol {
    let component = plan.architecture().component(id);
    let (kind, detail, calls) = match &component.kind {
        ValidKind::Actor(actor) => {
            let calls = actor.calls.iter().map(|store| plan.allocated(*store)).collect();
            (SymbolKind::Actor, format!("{}, {} Hz", actor.behaviour.typetag_name(), actor.rate_hz), calls)
        }
        ValidKind::Store(schema) => {
            let is_authority = plan.architecture().syncs.iter().any(|sync| sync.authority == id);
            (
                SymbolKind::Store,
                format!("{}{}", schema.name(), if is_authority { ", authority" } else { "" }),
                Vec::new(),
            )
        }
    };
    DiagramSymbol { id: plan.allocated(id), kind, name: component.name.clone(), detail, calls }
}

pub(super) fn part_symbol(plan: &Plan, id: PartId, part: &Part) -> DiagramSymbol {
    let calls = part.kind.callees().iter().copied().filter(|callee| plan.parts()[callee].role == part.role).collect();
    let full_name = |component| plan.architecture().full_name(component);
    let (kind, name, detail) = match part.kind {
        PartKind::Actor { .. } | PartKind::Store { .. } => {
            return DiagramSymbol { calls, ..component_symbol(plan, part.component) };
        }
        PartKind::Cccm { sync, .. } => (SymbolKind::Cccm, "CCCM", module(plan, sync)),
        PartKind::Transmitter { .. } => (
            SymbolKind::Transmitter,
            "Transmitter",
            format!("to {}", full_name(plan.parts()[&plan.store_behind(id)].component)),
        ),
        PartKind::Receiver { .. } => (SymbolKind::Receiver, "Receiver", format!("from {}", full_name(part.component))),
    };
    DiagramSymbol { id, kind, name: name.into(), detail, calls }
}

/// A connector's module, with the parameters that were chosen for it.
pub(super) fn module(plan: &Plan, sync: usize) -> String {
    plan.architecture().syncs[sync].cccm.to_string()
}

fn label_with_count(kind: &str, name: &str, count: u32) -> String {
    if count == 1 { format!("{kind} {name}") } else { format!("{kind} {name} × {count}") }
}
