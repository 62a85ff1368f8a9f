//! However a table is saved, it gives the same tracks or delays.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use crate::support::{latency, positions, read, replies, seeded, times};

const IDS: [&str; 2] = ["Zoë", "car 2"];

#[derive(Debug, Clone, PartialEq)]
struct ExpectedTrack {
    id: String,
    times: Vec<f64>,
    positions: Vec<[f64; 3]>,
}

#[derive(Debug, Clone, Copy)]
enum FileEncoding {
    Utf8,
    Utf8WithBom,
    Utf16LeWithBom,
    Utf16Be,
    Windows1252,
}

#[derive(Debug, Clone)]
struct SaveStyle {
    separator: &'static str,
    line_end: &'static str,
    title: &'static str,
    decimal_comma: bool,
    quote_all: bool,
    column_order: Vec<usize>,
    encoding: FileEncoding,
}

impl SaveStyle {
    fn save(&self, header: [&str; 4], tracks: &[ExpectedTrack]) -> Vec<u8> {
        let number = |value: f64| format!("{value:.2}").replace('.', if self.decimal_comma { "," } else { "." });
        let mut lines = vec![self.title.to_owned(), self.row(header.map(String::from))];
        for track in tracks {
            for (&time, &[x, y, _]) in track.times.iter().zip(&track.positions) {
                lines.push(self.row([number(time), track.id.clone(), number(x), number(y)]));
            }
        }
        self.encode(&lines.join(self.line_end))
    }

    fn row(&self, cells: [String; 4]) -> String {
        let quoted =
            cells.map(
                |cell| {
                    if self.quote_all || cell.contains(&self.separator[..1]) { format!("\"{cell}\"") } else { cell }
                },
            );
        self.column_order.iter().map(|&column| quoted[column].as_str()).collect::<Vec<_>>().join(self.separator)
    }

    fn encode(&self, text: &str) -> Vec<u8> {
        match self.encoding {
            FileEncoding::Utf8 => text.into(),
            FileEncoding::Utf8WithBom => format!("\u{FEFF}{text}").into(),
            FileEncoding::Utf16LeWithBom => {
                format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            FileEncoding::Utf16Be => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            FileEncoding::Windows1252 => text.chars().map(|character| u8::try_from(character).unwrap()).collect(),
        }
    }
}

prop_compose! {
    fn style()(
        separator in select(&[",", ";", "; ", "\t", "|", " ", "   "][..]),
        line_end in select(&["\n", "\r\n", "\r", "\n\n"][..]),
        title in select(&["", "Cup final", "# exported, by \"us", "Match 12, second half"][..]),
        decimal_comma: bool,
        quote_all: bool,
        column_order in Just(vec![0, 1, 2, 3]).prop_shuffle(),
        encoding in select(&[
            FileEncoding::Utf8, FileEncoding::Utf8WithBom, FileEncoding::Utf16LeWithBom, FileEncoding::Utf16Be, FileEncoding::Windows1252,
        ][..]),
    ) -> SaveStyle {
        SaveStyle { separator, line_end, title, decimal_comma, quote_all, column_order, encoding }
    }
}

prop_compose! {
    /// A track whose numbers are multiples of a quarter, which two decimals and an `f64` both hold exactly.
    fn track(id: &'static str)(quarters in vec([-9000..9000, -9000..9000], 1..6)) -> ExpectedTrack {
        ExpectedTrack {
            id: id.to_owned(),
            times: (0..quarters.len()).map(|index| index as f64 / 4.0).collect(),
            positions: quarters.iter().map(|&[x, y]| [f64::from(x) / 4.0, f64::from(y) / 4.0, 0.0]).collect(),
        }
    }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn the_tracks_come_back(tracks in IDS.map(track), style in style()) {
        let movement = read(style.save(["Time", "Player", "X", "Y"], &tracks));
        let plain = |track: &plugsync_recordings::Track| {
            ExpectedTrack { id: track.id().into(), times: times(track), positions: positions(track) }
        };
        prop_assert_eq!(Vec::from_iter(movement.tracks.iter().map(plain)), tracks);
        prop_assert_eq!(movement.warnings, Vec::<String>::new());
    }

    #[test]
    fn the_delays_come_back(mut track in track(IDS[1]), style in style()) {
        for [x, ..] in &mut track.positions { *x = 1.0 + x.abs(); }
        let latency = latency(style.save(["Time", "Host", "RTT", "Signal"], &[track.clone()]));
        let expected = Vec::from_iter(track.times.iter().zip(&track.positions).map(|(&time, &[ms, ..])| (time, ms)));
        prop_assert_eq!(replies(&latency), expected);
        prop_assert_eq!(latency.warnings, Vec::<String>::new());
    }
}
