use std::collections::BTreeMap;
use std::fmt::Debug;
use std::path::Path;

use glam::DVec3;
use plugsync_document::{Count, Diagnostics, FilePath, PlugIn, Point, Positive, Source, Tree};
use proptest::prelude::*;
use serde::{Deserialize, Serialize};

#[typetag::serde]
trait Filter: Debug {}

#[derive(Debug, Serialize, Deserialize)]
struct Plain {}

#[typetag::serde]
impl Filter for Plain {}

#[derive(Debug, Serialize, Deserialize)]
struct Wrapped {
    inner: PlugIn<dyn Filter>,
    gain: Option<Positive>,
}

#[typetag::serde]
impl Filter for Wrapped {}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Rig {
    filter: PlugIn<dyn Filter>,
    at: Point,
    count: Count<9>,
    file: FilePath,
    labels: BTreeMap<String, bool>,
}

const RIG: &str = r##"// Ünïcode in a comment.
Rig(
    filter: Wrapped(inner: Wrapped(inner: Plain), gain: 2), /* and /* nested */ */
    at: (1, -2.5e1),
    count: 3,
    file: "data/lap.csv",
    labels: {r#"say "é""#: true,},
)"##;

fn read(bytes: &[u8]) -> Result<Rig, Diagnostics> {
    Tree::parse(&Source::file(Path::new("rigs/one.ron"), bytes)?)?.decode().into_result()
}

#[test]
fn values_are_typed_as_people_expect() {
    let rig = read(RIG.as_bytes()).unwrap();
    assert_eq!((rig.at.0, rig.count.get()), (DVec3::new(1.0, -25.0, 0.0), 3));
    assert_eq!(rig.file.path(), Path::new("rigs/data/lap.csv"));
    assert!(rig.labels["say \"é\""]);
    let filter = Tree::encode(&rig.filter).unwrap().to_string();
    assert_eq!(filter, "Wrapped(inner: Wrapped(inner: Plain, gain: None), gain: 2)");
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let windows = RIG.replace('\n', "\r\n");
    let utf_16 = format!("\u{feff}{windows}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin_1 = RIG.chars().map(|letter| letter as u8).collect();
    let texts = [
        format!("\u{feff}{RIG}"),
        RIG.replace('\n', "\r"),
        format!("#![enable(implicit_some)]\n{RIG}\n// end"),
        windows,
    ];
    for bytes in texts.map(String::into_bytes).into_iter().chain([utf_16, latin_1]) {
        assert_eq!(read(&bytes).unwrap(), read(RIG.as_bytes()).unwrap());
    }
}

#[test]
fn errors_inside_nested_plug_ins_are_all_found() {
    let text = RIG.replace("inner: Plain", "inner: Plane, gian: -1").replace("gain: 2", "gain: 2, gain: 3");
    insta::assert_snapshot!(read(text.as_bytes()).unwrap_err());
}

proptest! {
    #![proptest_config(crate::seeded(1500))]

    #[test]
    fn any_mutation_is_read_or_explained(edits in prop::collection::vec((0..RIG.len(), 0..4usize, "[(){}\\[\\],:\"'#/*\\\\ \t\nrb_a-c0-9é漢.-]{0,3}"), 1..4)) {
        let mut bytes = RIG.as_bytes().to_vec();
        for (at, cut, text) in edits {
            bytes.splice(at.min(bytes.len())..(at + cut).min(bytes.len()), text.bytes());
        }
        if let Err(errors) = read(&bytes) {
            let shown = errors.to_string();
            prop_assert!(shown.contains("rigs/one.ron") && shown.contains("help: "), "{}", shown);
        }
    }

    #[test]
    fn printed_text_reads_back_the_same(text in any::<String>(), number in -1e12..1e12f64) {
        let printed = Tree::encode(&(&text, number)).unwrap().pretty(&|_| String::new());
        let tree = Tree::parse(&Source::inline("printed", &printed)).unwrap();
        prop_assert_eq!(tree.decode().into_result(), Ok((text, number)));
    }
}
