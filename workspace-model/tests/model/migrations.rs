use plugsync_workspace_model::architecture::Migration;
use plugsync_workspace_model::document::{Source, Tree};

#[test]
fn a_migration_that_is_written_back_is_the_same_migration() {
    let read =
        |text: &str| Tree::parse(&Source::inline("test", text)).unwrap().decode::<Migration>().into_result().unwrap();
    let typed = read(r#"Add(field: "at", value: [2.0, 0.5])"#);
    assert_eq!(read(&Tree::encode(&typed).unwrap().to_string()), typed);
    assert_ne!(read(r#"Add(field: "at", value: [3, 0.5])"#), typed);
}
