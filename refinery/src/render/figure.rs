//! What the drawings show, apart from how: the two architectures as groups of boxes, with calls and channels.

use plugsync_workspace_model::architecture::{ComponentId, ValidKind};

use crate::{Part, PartId, PartKind, Plan};

pub(super) struct Figure {
    pub(super) title: &'static str,
    /// Workspaces are drawn dashed, and nodes solid.
    pub(super) dashed: bool,
    pub(super) groups: Vec<Group>,
    pub(super) channels: Vec<Channel>,
}

pub(super) struct Group {
    pub(super) label: String,
    pub(super) symbols: Vec<Symbol>,
}

pub(super) struct Symbol {
    pub(super) id: PartId,
    pub(super) glyph: Glyph,
    pub(super) name: String,
    pub(super) detail: String,
    /// The symbols of the same group that it calls.
    pub(super) calls: Vec<PartId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Glyph {
    Actor,
    Store,
    Cccm,
    Transmitter,
    Receiver,
}

impl Glyph {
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

/// Something that crosses groups: a sync connector, or messages.
pub(super) struct Channel {
    pub(super) label: String,
    pub(super) hub: PartId,
    pub(super) spokes: Vec<PartId>,
}

impl Figure {
    pub(super) fn both(plan: &Plan) -> [Self; 2] {
        [Self::conceptual(plan), Self::implementation(plan)]
    }

    fn conceptual(plan: &Plan) -> Self {
        let architecture = plan.architecture();
        let groups = architecture.workspaces.iter().enumerate().map(|(place, workspace)| {
            let components = architecture.components().filter(|(id, _)| id.workspace == place);
            let symbols = components.map(|(id, _)| component_symbol(plan, id)).collect();
            Group { label: counted("workspace", &workspace.name, workspace.count), symbols }
        });
        let channels = architecture.syncs.iter().enumerate().map(|(place, sync)| Channel {
            label: format!("sync {}: {}", sync.terms.name, module(plan, place)),
            hub: plan.authority(place),
            spokes: sync.stores.iter().filter(|id| **id != sync.authority).map(|id| plan.allocated(*id)).collect(),
        });
        Self { title: "Conceptual architecture", dashed: true, groups: groups.collect(), channels: channels.collect() }
    }

    pub(super) fn implementation(plan: &Plan) -> Self {
        let groups = plan.roles().iter().map(|(id, role)| {
            let parts = plan.parts().iter().filter(|(_, part)| part.role == *id);
            let symbols = parts.map(|(id, part)| part_symbol(plan, *id, part)).collect();
            Group { label: counted("node", &role.name, role.count), symbols }
        });
        let channels = plan.parts().iter().filter_map(|(id, part)| match part.kind {
            PartKind::Transmitter { receiver } => {
                Some(Channel { label: "calls and replies".into(), hub: receiver, spokes: vec![*id] })
            }
            PartKind::Cccm { sync, store } if store == plan.authority(sync) => {
                let same_connector = |other: &Part| matches!(other.kind, PartKind::Cccm { sync: s, .. } if s == sync);
                let others = plan.parts().iter().filter(|(other, part)| *other != id && same_connector(part));
                let label = format!("messages of {}", plan.architecture().syncs[sync].terms.name);
                Some(Channel { label, hub: *id, spokes: others.map(|(other, _)| *other).collect() })
            }
            _ => None,
        });
        let title = "Implementation architecture";
        Self { title, dashed: false, groups: groups.collect(), channels: channels.collect() }
    }
}

fn component_symbol(plan: &Plan, id: ComponentId) -> Symbol {
    let component = plan.architecture().component(id);
    let (glyph, detail, calls) = match &component.kind {
        ValidKind::Actor(actor) => {
            let calls = actor.calls.iter().map(|store| plan.allocated(*store)).collect();
            (Glyph::Actor, format!("{}, {} Hz", actor.behaviour.typetag_name(), actor.rate_hz), calls)
        }
        ValidKind::Store(schema) => {
            let is_authority = plan.architecture().syncs.iter().any(|sync| sync.authority == id);
            (Glyph::Store, format!("{}{}", schema.name(), if is_authority { ", authority" } else { "" }), Vec::new())
        }
    };
    Symbol { id: plan.allocated(id), glyph, name: component.name.clone(), detail, calls }
}

pub(super) fn part_symbol(plan: &Plan, id: PartId, part: &Part) -> Symbol {
    let calls = part.kind.callees().iter().copied().filter(|callee| plan.parts()[callee].role == part.role).collect();
    let full_name = |component| plan.architecture().full_name(component);
    let (glyph, name, detail) = match part.kind {
        PartKind::Actor { .. } | PartKind::Store { .. } => {
            return Symbol { calls, ..component_symbol(plan, part.component) };
        }
        PartKind::Cccm { sync, .. } => (Glyph::Cccm, "CCCM", module(plan, sync)),
        PartKind::Transmitter { .. } => (
            Glyph::Transmitter,
            "Transmitter",
            format!("to {}", full_name(plan.parts()[&plan.store_behind(id)].component)),
        ),
        PartKind::Receiver { .. } => (Glyph::Receiver, "Receiver", format!("from {}", full_name(part.component))),
    };
    Symbol { id, glyph, name: name.into(), detail, calls }
}

/// A connector's module, with the parameters that were chosen for it.
pub(super) fn module(plan: &Plan, sync: usize) -> String {
    plan.architecture().syncs[sync].cccm.to_string()
}

fn counted(kind: &str, name: &str, count: u32) -> String {
    if count == 1 { format!("{kind} {name}") } else { format!("{kind} {name} × {count}") }
}
