//! Places a figure so that no line crosses a box.
//!
//! Groups stand side by side. In each, callers are in the top row, what they call is in the second, and a guarded
//! store is under its module. Each channel has a lane of its own below the groups, and reaches it by a free column.

use std::collections::BTreeMap;

use crate::PartId;
use crate::render::figure::{Channel, Figure, Glyph, Group, Symbol};

pub(super) const MARGIN: i32 = 20;
const GAP: i32 = 32;
const BOX_HEIGHT: i32 = 56;
const ROW: i32 = BOX_HEIGHT + 36;
const HEADING: i32 = 32;
const LANE: i32 = 34;
const LONGEST_LABEL: usize = 60;

#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub(super) x: i32,
    pub(super) y: i32,
    pub(super) width: i32,
    pub(super) height: i32,
}

impl Frame {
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

pub(super) struct Route {
    pub(super) path: String,
    pub(super) label: (i32, i32),
}

#[derive(Default)]
pub(super) struct Layout {
    pub(super) groups: Vec<Frame>,
    pub(super) symbols: BTreeMap<PartId, Frame>,
    pub(super) channels: Vec<Route>,
    pub(super) right: i32,
    pub(super) bottom: i32,
    /// The modules, whose stores block the way down.
    guards: Vec<PartId>,
}

impl Layout {
    pub(super) fn of(figure: &Figure, top: i32) -> Self {
        let mut layout = Self::default();
        let mut x = MARGIN;
        for group in &figure.groups {
            let width = layout.place(group, x, top + HEADING);
            layout.groups.push(Frame { x, y: top, width, height: 0 });
            layout.right = x + width;
            x += width + GAP;
        }
        layout.bottom = layout.symbols.values().map(|frame| frame.bottom()).max().unwrap_or(top) + MARGIN;
        layout.groups.iter_mut().for_each(|frame| frame.height = layout.bottom - top);
        figure.channels.iter().for_each(|channel| layout.route(channel));
        layout.bottom += MARGIN;
        layout
    }

    /// Returns the group's width.
    fn place(&mut self, group: &Group, left: i32, top: i32) -> i32 {
        let of_kind = |glyph: Glyph| group.symbols.iter().filter(move |symbol| symbol.glyph == glyph);
        let guarded: Vec<_> = of_kind(Glyph::Cccm).flat_map(|module| module.calls.clone()).collect();
        let called = group.symbols.iter().filter(|symbol| !matches!(symbol.glyph, Glyph::Actor | Glyph::Receiver));
        let called: Vec<_> = called.filter(|symbol| !guarded.contains(&symbol.id)).collect();
        // An even width keeps a store's elliptical rim on whole units.
        let widest = group.symbols.iter().map(|symbol| (width_of(&symbol.name) + 40).max(width_of(&symbol.detail)));
        let width = (widest.max().unwrap_or(0) + 20) / 2 * 2;

        let shared_columns = called.len().max(of_kind(Glyph::Actor).count());
        let mut put = |id: PartId, column: usize, row: i32| {
            let x = left + GAP + column as i32 * (width + GAP);
            self.symbols.insert(id, Frame { x, y: top + row * ROW, width, height: BOX_HEIGHT });
        };
        of_kind(Glyph::Actor).zip(0..).for_each(|(actor, column)| put(actor.id, column, 0));
        of_kind(Glyph::Receiver).zip(shared_columns..).for_each(|(receiver, column)| put(receiver.id, column, 0));
        for (column, Symbol { id, calls, .. }) in called.into_iter().enumerate() {
            put(*id, column, 1);
            calls.iter().for_each(|store| put(*store, column, 2));
        }
        self.guards.extend(of_kind(Glyph::Cccm).map(|module| module.id));
        let columns = (shared_columns + of_kind(Glyph::Receiver).count()) as i32;
        (GAP + columns * (width + GAP)).max(width_of(&group.label) + 2 * MARGIN)
    }

    fn route(&mut self, channel: &Channel) {
        let lane = self.bottom + LANE / 2;
        let mut path = String::new();
        let (mut first, mut last) = (i32::MAX, 0);
        for end in channel.spokes.iter().chain([&channel.hub]) {
            let frame = self.symbols[end];
            let (start, x) = match self.guards.contains(end) {
                true => ((frame.right(), frame.y + frame.height / 2), frame.right() + GAP / 2),
                false => ((frame.middle(), frame.bottom()), frame.middle()),
            };
            path += &format!("M{} {}H{x}V{lane}", start.0, start.1);
            (first, last) = (first.min(x), last.max(x));
        }
        path += &format!("M{first} {lane}H{last}");
        self.channels.push(Route { path, label: (first + 10, lane + 18) });
        self.right = self.right.max(first + 10 + width_of(&channel.label));
        self.bottom += LANE;
    }
}

pub(super) fn clip(label: &str) -> String {
    match label.char_indices().nth(LONGEST_LABEL) {
        Some((end, _)) => format!("{}…", &label[..end]),
        None => label.into(),
    }
}

/// A generous guess, since the reader's font is not known.
fn width_of(label: &str) -> i32 {
    clip(label).chars().map(|letter| if letter.is_ascii() { 8 } else { 13 }).sum()
}
