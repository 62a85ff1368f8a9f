//! The stock RON and data files, embedded so that an installed `plugsync` can write them out.

/// An experiment or an architecture, with the files that it names.
#[derive(Debug, Clone, Copy)]
pub struct Example {
    /// The name that `plugsync new --example` takes.
    pub name: &'static str,
    /// A one-line description.
    pub about: &'static str,
    /// The name and text of each file. The first file is the one to run.
    pub files: &'static [(&'static str, &'static str)],
}

macro_rules! examples {
    ($($name:literal, $about:literal, $folder:literal: $($file:literal),+;)+) => {
        &[$(Example {
            name: $name,
            about: $about,
            files: &[$(($file, include_str!(concat!("../", $folder, "/", $file)))),+],
        }),+]
    };
}

/// Every stock example.
pub const EXAMPLES: &[Example] = examples! {
    "case-study", "The paper's villager, under four modules on three networks", "villager": "case-study.ron", "villager.ron";
    "villager", "Its architecture alone", "villager": "villager.ron";
    "avatars", "Players who each move an avatar of their own", "avatars": "avatars.ron";
    "choosing", "Every follower at several paces", "choosing": "choosing.ron", "bodies.ron";
    "arena", "A shooter under prediction, rollback, lockstep and more", "arena": "arena.ron", "game.ron";
    "football", "A ball game that is written with its own structs", "football": "football.ron";
    "trade", "Players who swap items at the same time", "trade": "trade.ron";
    "market", "Trades on a cluster that is saved", "trade": "market.ron";
    "list", "Two players who edit one list", "list": "list.ron";
    "manhattan", "SEMMO's city of walkers", "manhattan": "manhattan.ron";
    "interest", "The strategies of interest management", "world":
        "interest.ron", "roamers.ron", "houses.map.ron", "orbius.csv";
    "topologies", "Client-server, peers and a tree", "world": "topologies.ron";
    "zones", "Two zone servers behind a gateway", "world": "zones.ron";
    "load", "DoIT's load test of 3,000 players", "world": "load.ron";
    "gateways", "The same behind 2 to 10 gateways", "world": "gateways.ron";
    "farms", "Where to put a farm of servers", "world": "farms.ron";
    "town", "Items, chat, characters and subgames", "town": "town.ron", "town.map.ron";
    "persistence", "What each way of saving writes, and what a crash takes", "town":
        "persistence.ron", "town.ron", "town.map.ron";
    "orbius", "Two teams of bots in a subgame of the town", "world": "orbius.ron", "houses.map.ron";
};
