//! A `wire_seed` changes the bytes and nothing else, and peers with different seeds refuse each other.

use std::collections::BTreeSet;

use plugsync::runtime::Hosting;

use crate::support::{EVERY_KIND, Game, Lan, SECRETS, plan_of};

fn lan(game: Game<'_>, [server, client]: [Option<u64>; 2]) -> Lan {
    let ron = game.ron().replace("types: ", &format!("wire_seed: {server:?}, types: "));
    let mut lan = Lan::hosting(plan_of(&ron), Hosting::default(), "Constant(ms: 5)");
    lan.join_with(SECRETS.players, 1, |joining| joining.wire_seed = client);
    lan.run_until(3.0);
    lan
}

#[test]
fn each_seed_sends_other_bytes_for_the_same_world() {
    for (cccm, attributes) in [("NonPredictive", ""), ("NonPredictive", "deltas: true"), ("Pessimistic", "")] {
        let churn = "Churn(stop_s: 1)";
        let game = Game {
            fields: EVERY_KIND,
            server: churn,
            client: churn,
            ownership: "Spawner",
            cccm,
            attributes,
            ..Game::default()
        };
        let lans = [None, Some(1), Some(2)].map(|seed| lan(game, [seed; 2]));
        let copies =
            BTreeSet::from_iter(lans.iter().flat_map(|lan| &lan.machines).map(|machine| machine.copy().unwrap()));
        assert!(copies.len() == 1 && copies.first().unwrap().1 > 5, "{cccm} {attributes}");
        // The player's first message names the seed, so it is left out of the comparison.
        let uploads =
            |lan: &Lan| Vec::from_iter(lan.sent.iter().filter(|it| it.is_for_host).skip(1).map(|it| it.bytes.clone()));
        assert_eq!(BTreeSet::from_iter(lans.iter().map(uploads)).len(), 3, "{cccm} {attributes}");
    }
}

#[test]
fn another_seed_is_refused_with_the_reason_and_without_the_seed() {
    let endings = [[Some(1234), Some(5678)], [Some(1234), None], [None, Some(5678)]]
        .map(|seeds| lan(Game::default(), seeds).machines[1].ending());
    insta::assert_snapshot!(endings.join("\n"));
}
