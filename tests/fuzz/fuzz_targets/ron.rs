//! RON files: parsing, printing, maps, generated code, and architectures as far as their plans.

#![no_main]

use std::hint::black_box;
use std::io::ErrorKind;
use std::path::Path;

use libfuzzer_sys::fuzz_target;
use plugsync_experiments::EXAMPLES;
use plugsync_fuzz::games::GAMES;
use plugsync_fuzz::write_seeds;
use plugsync_refinery::{Architecture, refine};
use plugsync_workspace_model::Assets;
use plugsync_workspace_model::document::{Diagnostics, Source, Tree};
use plugsync_workspace_model::generator::generate;
use plugsync_workspace_model::map::Map;

fuzz_target!(init: write_seeds("ron", seeds()), |input| {
    if let Err(errors) = read(input) {
        // Showing an error slices the source by its spans.
        black_box((errors.to_string(), errors.summary()));
    }
});

fn stock_files() -> impl Iterator<Item = &'static (&'static str, &'static str)> {
    EXAMPLES.iter().flat_map(|example| example.files)
}

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    let stock = stock_files().filter(|(name, _)| name.ends_with(".ron")).map(|(_, text)| *text);
    let others = [include_str!("../../fixtures/format-1/game.ron")];
    stock.chain(others).chain(GAMES.iter().map(|game| game.ron.as_str())).map(Vec::from)
}

fn read(input: &[u8]) -> Result<(), Diagnostics> {
    let path = Path::new("input.ron");
    let tree = Tree::parse(&Source::file(path, input)?)?;
    assert_round_trip(&tree);
    if tree.name() == Some("Map") {
        return Map::parse(path, input).map(drop);
    }
    let architecture = tree.get(&["architecture"]).unwrap_or(&tree);
    black_box(generate(architecture).is_ok());
    // An input can open only the stock files, which are in memory.
    let mut assets = Assets::new(|path| {
        let file = stock_files().find(|(name, _)| path == Path::new(name));
        file.map(|(_, text)| Vec::from(*text)).ok_or(ErrorKind::NotFound.into())
    });
    let (_, valid) = architecture.clone().decode::<Architecture>().validate(&mut assets)?;
    black_box(refine(valid));
    Ok(())
}

fn assert_round_trip(tree: &Tree) {
    let print = |tree: &Tree| tree.pretty(&|path| path.display().to_string());
    let printed = print(tree);
    let reread = Tree::parse(&Source::inline("printed", &printed));
    let reread = reread.unwrap_or_else(|error| panic!("printed RON does not parse: {}", Diagnostics::from(error)));
    assert_eq!(print(&reread), printed);
}
