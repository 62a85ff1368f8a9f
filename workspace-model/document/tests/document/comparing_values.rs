use plugsync_document::same_ron;
use serde::ser::Error;
use serde::{Serialize, Serializer};

struct Unserializable;

impl Serialize for Unserializable {
    fn serialize<S: Serializer>(&self, _: S) -> Result<S::Ok, S::Error> {
        Err(S::Error::custom("no RON form"))
    }
}

#[test]
fn values_are_the_same_only_with_equal_contents_in_equal_order() {
    assert!(same_ron(&[("a", 1), ("b", 2)], &[("a", 1), ("b", 2)]));
    assert!(!same_ron(&[("a", 1), ("b", 2)], &[("b", 2), ("a", 1)]));
    assert!(!same_ron(&[("a", 1)], &[("a", 2)]));
}

#[test]
fn a_value_without_a_ron_form_equals_nothing() {
    assert!(!same_ron(&Unserializable, &Unserializable));
}
