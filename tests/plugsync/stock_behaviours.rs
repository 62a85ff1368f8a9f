use plugsync::model::DVec3;

use crate::support::{Game, assert_near};

#[test]
fn waypoints_walks_its_closed_path_from_the_first_point() {
    // A triangle with sides of 3, 4 and 5, and a point given twice.
    let reads = Game { server: "Waypoints(points: [(1, 1), (4, 1), (4, 1), (4, 1, 4)], speed: 2)", ..Game::default() }
        .reads(13.0);
    for (time, view) in reads.written() {
        let (start, direction, offset) = match 2.0 * time % 12.0 {
            along @ ..3.0 => (DVec3::new(1.0, 1.0, 0.0), DVec3::X, along),
            along @ ..7.0 => (DVec3::new(4.0, 1.0, 0.0), DVec3::Z, along - 3.0),
            along => (DVec3::new(4.0, 1.0, 4.0), DVec3::new(-0.6, 0.0, -0.8), along - 7.0),
        };
        assert!(view.positions()[0].abs_diff_eq(start + direction * offset, 1e-9), "at {time}");
        assert!(view.velocities()[0].abs_diff_eq(direction * 2.0, 1e-9), "at {time}");
    }
}

#[test]
fn a_path_of_one_point_stands_still() {
    let reads = Game { server: "Waypoints(points: [(3, 4)], speed: 2)", ..Game::default() }.reads(1.0);
    let (_, view) = reads.written()[30];
    assert_eq!((view.positions(), view.velocities()), (&[DVec3::new(3.0, 4.0, 0.0)][..], &[DVec3::ZERO][..]));
}

#[test]
fn orbit_keeps_its_radius_and_its_speed() {
    let reads = Game { server: "Orbit(radius: 10, speed: 30)", ..Game::default() }.reads(5.0);
    for (time, view) in reads.written() {
        let outwards = DVec3::new(libm::cos(3.0 * time), libm::sin(3.0 * time), 0.0);
        assert!(view.positions()[0].abs_diff_eq(outwards * 10.0, 1e-9));
        assert!(view.velocities()[0].abs_diff_eq(DVec3::Z.cross(outwards) * 30.0, 1e-9));
    }
}

#[test]
fn random_waypoints_stay_in_their_area_and_turn_as_often_as_uniform_points_imply() {
    let reads =
        Game { server: "RandomWaypoints(count: 100, area: (50, 50), speed: 10)", ..Game::default() }.reads(60.0);
    let written = reads.written();
    for (_, view) in &written {
        assert!(
            view.len() == 100
                && view.positions().iter().all(|at| *at == at.clamp(DVec3::ZERO, DVec3::new(50.0, 50.0, 0.0)))
        );
        assert!(view.velocities().iter().all(|velocity| (velocity.length() - 10.0).abs() < 1e-9));
    }
    let turns = |pair: &[(f64, &plugsync::model::View)]| {
        pair[0].1.velocities().iter().zip(pair[1].1.velocities()).filter(|(a, b)| a != b).count()
    };
    // Two uniform points in a unit square are 0.5214 apart on average.
    assert_near(written.windows(2).map(turns).sum::<usize>() as f64, 100.0 * 600.0 / (50.0 * 0.5214), 0.05);
}
