//! What `Recording` reports about a movement file must not depend on the order of its tracks, or on `one_each`.
#![allow(clippy::unwrap_used)]

use std::sync::Arc;

use plugsync_experiments as _;
use plugsync_workspace_model::architecture::{Architecture, ComponentId, Hints, Masters, Terms};
use plugsync_workspace_model::document::{Source, Tree};
use plugsync_workspace_model::{Assets, MatcherFactory, Problem, Schema, Time};

/// Hints for an architecture with no sync connector, since this crate cannot see the consistency modules.
#[derive(Debug, Clone)]
struct NoHints;

impl Hints for NoHints {
    type Cccm = ();
    type Interest = ();
    type Placement = ();
    type Routing = ();
    type Persistence = ();

    fn masters((): &()) -> Masters {
        Masters::Authority
    }

    fn check_placement((): &(), _: Option<&()>, _: &Terms) -> Result<(), Problem> {
        Ok(())
    }

    fn prepare_interest((): &(), _: &Terms, _: &mut Assets) -> Result<Arc<dyn MatcherFactory>, Problem> {
        Err(Problem::new("there is no interest management here", "remove it"))
    }

    fn check_cccm((): &(), _: &Terms) -> Result<(), Problem> {
        Ok(())
    }

    fn check_persistence((): &(), _: &Schema) -> Result<(), Problem> {
        Ok(())
    }
}

/// CSV rows of a track with one sample a second. It turns at each sample if `amplitude` is above zero.
fn track(id: &str, seconds: std::ops::RangeInclusive<u32>, amplitude: u32) -> String {
    seconds.map(|second| format!("{second},{id},{},{}\n", 10 * second, amplitude * (second % 2))).collect()
}

/// Prepares a `Recording` of the tracks, and returns its sample step and its warnings about times with no entity.
fn prepare(tracks: [&str; 2], one_each: bool) -> (Option<Time>, Vec<String>) {
    let ron = format!(
        r#"Architecture(
            name: "replay",
            types: {{"Body": Type(fields: {{"position": Position}})}},
            workspaces: {{"client": Workspace(count: 2, components: {{
                "game": Actor(behaviour: Recording(file: "log.csv", one_each: {one_each}), rate_hz: 10),
                "bodies": Store(of: "Body"),
            }})}},
            connectors: [Call(from: "client.game", to: "client.bodies")],
        )"#
    );
    let csv = format!("time,id,x,y\n{}", tracks.concat());
    let mut assets = Assets::new(move |_| Ok(csv.clone().into_bytes()));
    let decoded = Tree::parse(&Source::inline("test", &ron)).unwrap().decode::<Architecture<NoHints>>();
    let (_, valid) = decoded.validate(&mut assets).unwrap();
    let actor = valid.actor(ComponentId { workspace: 0, component: 0 }).unwrap();
    let warnings = assets.warnings().iter().filter(|warning| warning.contains("no entity exists"));
    (actor.prepared.sample_step(), warnings.cloned().collect())
}

#[test]
fn a_sparse_track_counts_wherever_it_is_in_the_file() {
    let (straight, zigzag) = (track("straight", 0..=60, 0), track("zigzag", 0..=60, 10));
    for one_each in [false, true] {
        for tracks in [[&*straight, &*zigzag], [&*zigzag, &*straight]] {
            assert_eq!(prepare(tracks, one_each).0, Some(Time::from_secs(1.0)), "one_each: {one_each}");
        }
        assert_eq!(prepare([&straight, &track("other", 0..=60, 0)], one_each).0, None);
    }
}

#[test]
fn a_period_is_reported_as_empty_only_if_no_track_covers_it() {
    let late = track("late", 40..=60, 0);
    for one_each in [false, true] {
        assert_eq!(prepare([&late, &track("early", 0..=60, 0)], one_each).1, [""; 0], "one_each: {one_each}");
        let expected = "log.csv: no entity exists from 10.0 s to 40.0 s into the recording";
        assert_eq!(prepare([&track("early", 0..=10, 0), &late], one_each).1, [expected], "one_each: {one_each}");
    }
}
