//! Interest goes by positions in the world, in three dimensions, and includes the ancestors of what it includes.

use std::collections::{BTreeMap, BTreeSet};

use plugsync_workspace_model::{DQuat, DVec3, EntityId, Seed, Value, Write};
use rand::RngExt;

use crate::support::{MatchedWorld, entity};

const RADIUS: f64 = 60.0;

/// Each entity's position, angle and parent.
type Model = BTreeMap<EntityId, (DVec3, f64, Option<EntityId>)>;

/// An entity's ancestors that exist, up to eight, and its position in the world. An orphan has none.
fn locate(model: &Model, id: EntityId) -> (Vec<EntityId>, Option<DVec3>) {
    let (mut ancestors, (mut at, _, mut next)) = (Vec::new(), model[&id]);
    while let Some((parent, &(origin, angle, above))) = next.and_then(|id| model.get_key_value(&id))
        && ancestors.len() < 8
    {
        ancestors.push(*parent);
        (at, next) = (origin + DQuat::from_rotation_z(angle) * at, above);
    }
    (ancestors, next.is_none().then_some(at))
}

#[test]
fn the_matcher_agrees_with_a_search_of_all_pairs() {
    for (seed, plane) in (0..12).zip(["XY", "XZ", "YZ"].into_iter().cycle()) {
        let interest = format!("radius: {RADIUS}, hysteresis: 0, plane: {plane}");
        let mut world = MatchedWorld::with_fields(r#", "yaw": Angle, "parent": Parent"#, &interest, "");
        let (mut model, mut random) = (Model::new(), Seed::new(seed).random());
        // Players 0 to 2 have one entity each, and the rest belong to someone who never joins.
        let ids = Vec::from_iter((0..24).map(|it| if it < 3 { entity(it, 0) } else { entity(9, it.into()) }));
        let mut sent = BTreeMap::new();
        for eye in &ids[..3] {
            world.matcher.join(eye.owner());
        }
        for _ in 0..400 {
            let [id, other] = [(); 2].map(|()| ids[random.random_range(0..ids.len())]);
            match (model.get_mut(&id), random.random_range(0..10)) {
                (Some(_), 0) => {
                    model.remove(&id);
                    world.write(&[Write::Despawn(id)]);
                }
                (Some((_, angle, _)), 1..3) => {
                    *angle = random.random_range(-3.0..3.0);
                    world.set(id, "yaw", *angle);
                }
                (Some((.., parent)), choice @ 3..7) => {
                    *parent = (choice > 3).then_some(other);
                    world.set(id, "parent", Value::Entity(*parent));
                }
                _ => {
                    let at = DVec3::from([(); 3].map(|()| random.random_range(-70.0..70.0)));
                    model.entry(id).or_default().0 = at;
                    world.put(id, at);
                }
            }
            // Only the players who are due are asked again, as in the pipeline.
            while let Some(player) = world.matcher.next_due_player() {
                sent.insert(player, world.matcher.entities_for(player, &world.store).to_vec());
            }
            for eye in &ids[..3] {
                // An orphan is sent only to its owner, and is no eye.
                let from = model.get(eye).and_then(|_| locate(&model, *eye).1);
                let is_near = |id: &&EntityId| {
                    *id == eye || locate(&model, **id).1.zip(from).is_some_and(|(at, from)| at.distance(from) <= RADIUS)
                };
                let near = model.keys().filter(is_near);
                let expected = BTreeSet::from_iter(near.flat_map(|id| locate(&model, *id).0.into_iter().chain([*id])));
                assert_eq!(sent[&eye.owner()], Vec::from_iter(expected), "seed {seed}");
            }
        }
    }
}

#[test]
fn hysteresis_counts_the_moves_of_an_eye_on_another_connector() {
    let mut world = MatchedWorld::new(r#"radius: 10, hysteresis: 3, eyes: "avatars""#, "");
    let (eye, loot) = (entity(0, 0), entity(9, 0));
    world.put(loot, DVec3::ZERO);
    for (z, is_sent) in [(11.0, false), (10.0, true), (12.9, true), (13.1, false), (11.0, false)] {
        world.matcher.set_eyes(eye.owner(), &mut [(eye, DVec3::Z * z)].into_iter());
        assert_eq!(world.matcher.next_due_player(), Some(eye.owner()));
        assert_eq!(world.seen_by(eye), Vec::from_iter(is_sent.then_some(loot)), "{z}");
    }
}
