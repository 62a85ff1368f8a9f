//! Lays out a diagram so that no line crosses a box.
//!
//! Groups stand side by side. In each group, callers are in the top row, their callees in the second, and a guarded
//! store is under its module. Each link has its own lane below the groups, and reaches the lane by a free column.

use std::collections::BTreeMap;

use crate::PartId;
use crate::render::diagram::{Diagram, DiagramGroup, DiagramLink, DiagramSymbol, SymbolKind};

pub(super) const MARGIN: i32 = 20;
const GAP: i32 = 32;
const BOX_HEIGHT: i32 = 56;
const ROW: i32 = BOX_HEIGHT + 36;
const HEADING: i32 = 32;
const LANE: i32 = 34;
const MAX_LABEL_CHARS: usize = 60;

#[derive(Clone, Copy)]
pub(super) struct PixelRect {
    pub(super) x: i32,
    pub(super) y: i32,
    pub(super) width: i32,
    pub(super) height: i32,
}

impl PixelRect {
    pub(super) fn middle(self) -> i32 {
        self.x + self.width / 2
    }

    pub(super) fn bottom(self) -> i32 {
        self.y + self.height
    }

    fn right(self) -> i32 {
        self.x + self.width
    }
}

pub(super) struct LinkPath {
    pub(super) path: String,
    pub(super) label: (i32, i32),
}

#[derive(Default)]
pub(super) struct SvgLayout {
    pub(super) groups: Vec<PixelRect>,
    pub(super) symbols: BTreeMap<PartId, PixelRect>,
    pub(super) links: Vec<LinkPath>,
    pub(super) right: i32,
    pub(super) bottom: i32,
    /// The modules' symbols. A module's store is directly below it, so a link must leave a module from the side.
    modules: Vec<PartId>,
}

impl SvgLayout {
    pub(super) fn of(diagram: &Diagram, top: i32) -> Self {
        let mut layout = Self::default();
        let mut x = MARGIN;
        for group in &diagram.groups {
            let width = layout.place(group, x, top + HEADING);
            layout.groups.push(PixelRect { x, y: top, width, height: 0 });
            layout.right = x + width;
            x += width + GAP;
        }
        layout.bottom = layout.symbols.values().map(|rect| rect.bottom()).max().unwrap_or(top) + MARGIN;
        for rect in &mut layout.groups {
            rect.height = layout.bottom - top;
        }
        for link in &diagram.links {
            layout.route(link);
        }
        layout.bottom += MARGIN;
        layout
    }

    /// Places a group's symbols, and returns the group's width.
    fn place(&mut self, group: &DiagramGroup, left: i32, top: i32) -> i32 {
        let of_kind = |kind: SymbolKind| group.symbols.iter().filter(move |symbol| symbol.kind == kind);
        let guarded: Vec<_> = of_kind(SymbolKind::Cccm).flat_map(|module| module.calls.clone()).collect();
        let called =
            group.symbols.iter().filter(|symbol| !matches!(symbol.kind, SymbolKind::Actor | SymbolKind::Receiver));
        let called: Vec<_> = called.filter(|symbol| !guarded.contains(&symbol.id)).collect();
        // An even width keeps a store's elliptical rim on whole units.
        let widest = group.symbols.iter().map(|symbol| (width_of(&symbol.name) + 40).max(width_of(&symbol.detail)));
        let width = (widest.max().unwrap_or(0) + 20) / 2 * 2;

        let shared_columns = called.len().max(of_kind(SymbolKind::Actor).count());
        let mut put = |id: PartId, column: usize, row: i32| {
            let x = left + GAP + column as i32 * (width + GAP);
            self.symbols.insert(id, PixelRect { x, y: top + row * ROW, width, height: BOX_HEIGHT });
        };
        for (actor, column) in of_kind(SymbolKind::Actor).zip(0..) {
            put(actor.id, column, 0);
        }
        for (receiver, column) in of_kind(SymbolKind::Receiver).zip(shared_columns..) {
            put(receiver.id, column, 0);
        }
        for (column, DiagramSymbol { id, calls, .. }) in called.into_iter().enumerate() {
            put(*id, column, 1);
            for store in calls {
                put(*store, column, 2);
            }
        }
        self.modules.extend(of_kind(SymbolKind::Cccm).map(|module| module.id));
        let columns = (shared_columns + of_kind(SymbolKind::Receiver).count()) as i32;
        (GAP + columns * (width + GAP)).max(width_of(&group.label) + 2 * MARGIN)
    }

    fn route(&mut self, link: &DiagramLink) {
        let lane = self.bottom + LANE / 2;
        let mut path = String::new();
        let (mut first, mut last) = (i32::MAX, 0);
        for end in link.spokes.iter().chain([&link.hub]) {
            let rect = self.symbols[end];
            let (start, x) = match self.modules.contains(end) {
                true => ((rect.right(), rect.y + rect.height / 2), rect.right() + GAP / 2),
                false => ((rect.middle(), rect.bottom()), rect.middle()),
            };
            path += &format!("M{} {}H{x}V{lane}", start.0, start.1);
            first = first.min(x);
            last = last.max(x);
        }
        path += &format!("M{first} {lane}H{last}");
        self.links.push(LinkPath { path, label: (first + 10, lane + 18) });
        self.right = self.right.max(first + 10 + width_of(&link.label));
        self.bottom += LANE;
    }
}

pub(super) fn clip(label: &str) -> String {
    match label.char_indices().nth(MAX_LABEL_CHARS) {
        Some((end, _)) => format!("{}…", &label[..end]),
        None => label.into(),
    }
}

/// A generous estimate of a label's width in pixels, since the reader's font is not known.
fn width_of(label: &str) -> i32 {
    clip(label).chars().map(|character| if character.is_ascii() { 8 } else { 13 }).sum()
}
