//! Whatever can be parsed can be printed, and the printed text parses as the same value.

use plugsync_document::{Source, Tree};
use proptest::collection::vec;
use proptest::prelude::*;

fn parse(text: &str) -> Option<Tree> {
    Tree::parse(&Source::inline("test", text)).ok()
}

/// Describes everything that a tree exposes. Numbers are given as bits, so that the sign of a zero counts.
fn meaning(tree: &Tree) -> String {
    let number = tree.number().map(f64::to_bits);
    let others = (
        tree.clone().decode::<bool>().into_result().ok(),
        tree.clone().decode::<char>().into_result().ok(),
        tree.clone().decode::<Vec<serde::de::IgnoredAny>>().into_result().is_ok(),
    );
    let key = tree.key_as_value().map(meaning);
    let children = Vec::from_iter(tree.children().iter().map(meaning));
    format!("{key:?} {:?} {:?} {number:?} {others:?} {children:?}", tree.name(), tree.text())
}

fn name() -> impl Strategy<Value = String> {
    prop_oneof![
        3 => "[A-Za-z_é℘][a-z0-9_]{0,2}",
        1 => "r#[a-z0-9.+·-]{1,3}",
        1 => "(r#)?(true|false|inf|NaN|inff32|NaNf64|Some|None|r|b|br)",
    ]
}

fn leaf() -> impl Strategy<Value = String> {
    prop_oneof![
        4 => r"[+-]?([0-9]{1,2}_?)?\.0{0,2}",
        2 => r"[+-]?[0-9]{0,3}\.?[0-9]{1,2}([eE][+-]?[0-9])?(f32|f64)?",
        1 => "[+-]?(inf|NaN|0x[0-9a-f]{1,3}|0b[01]{1,3}|0o[0-7]|[0-9]{1,2}(u8|i64)|[0-9]{19,20}\\.0)",
        2 => any::<String>().prop_map(|text| format!("{text:?}")),
        1 => any::<char>().prop_map(|letter| format!("{letter:?}")),
        1 => r##"b?r#"[a-z"\\/*.0\n]{0,5}"#|b?"[a-z/*.0\n\t']{0,5}"|b'[a-z/]'"##,
        3 => name(),
    ]
}

/// Generates text that is usually valid RON, in all the forms that the syntax allows.
fn document() -> impl Strategy<Value = String> {
    leaf().prop_recursive(4, 40, 6, |value| {
        let gap = || prop_oneof![6 => Just(""), 1 => Just(" "), 1 => Just(" /* .0 */ "), 1 => Just(" // c\n")];
        let value = (gap(), value, gap()).prop_map(|(before, value, after)| format!("{before}{value}{after}")).boxed();
        let items = vec(value.clone(), 0..6).prop_map(|items| items.join(",")).boxed();
        let pairs = |key: BoxedStrategy<String>| {
            vec((key, value.clone()), 0..5)
                .prop_map(|pairs| String::from_iter(pairs.into_iter().map(|(key, value)| format!("{key}:{value},"))))
        };
        let head = || prop_oneof![Just(String::new()), name()];
        prop_oneof![
            items.clone().prop_map(|items| format!("[{items}]")),
            (head(), gap(), items).prop_map(|(head, gap, items)| format!("{head}{gap}({items})")),
            (head(), pairs(name().boxed())).prop_map(|(head, fields)| format!("{head}({fields})")),
            pairs(value.clone()).prop_map(|entries| format!("{{{entries}}}")),
        ]
    })
}

proptest! {
    #![proptest_config(crate::seeded(3000))]

    #[test]
    fn whatever_is_read_prints_as_the_same(text in document()) {
        if let Some(tree) = parse(&text) {
            for printed in [tree.pretty(&|_| String::new()), tree.to_string()] {
                prop_assert_eq!(parse(&printed).as_ref().map(meaning), Some(meaning(&tree)), "{}", printed);
            }
        }
    }
}

#[test]
fn a_number_keeps_its_digits_and_its_sign() {
    assert_eq!(parse("[.0, -.0, -0.0, 2.0, -30.0, 1.50]").unwrap().to_string(), "[.0, -.0, -0.0, 2, -30, 1.50]");
}
