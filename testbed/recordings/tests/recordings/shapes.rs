//! Files shaped like those of games, football trackers and crowd experiments.

use insta::assert_snapshot;
use plugsync_recordings::MovementOptions;

use crate::support::{at_fps, ids, names, positions, read, read_with, times};

#[test]
fn a_match_replay_has_a_track_for_each_id_in_order_of_appearance() {
    let movement = read("time,id,x,y,z\n10.0,puck,1,2,3\n10.5,blue,4,5,6\n10.5,puck,7,8,9\n12.0,blue,4,5,6\n");
    assert_eq!(ids(&movement), ["puck", "blue"]);
    assert_eq!(times(&movement.tracks[0]), [0.0, 0.5]);
    assert_eq!(positions(&movement.tracks[0]), [[1.0, 2.0, 3.0], [7.0, 8.0, 9.0]]);
    assert_eq!(times(&movement.tracks[1]), [0.5, 2.0]);
    assert_eq!((movement.samples(), movement.duration_s()), (4, 2.0));
    assert!(movement.warnings.is_empty());
}

#[test]
fn car_telemetry_is_read_from_among_its_other_columns() {
    let movement = read(
        "\u{FEFF}Racing,TimestampMS,VelocityX,VelocityY,CarOrdinal,PositionX,PositionY,PositionZ,LapTime,RacePosition\n\
         True,5000,1,1,7,-10.5,1E-02,30,0.1,1\n\
         True,5125,1,1,7,-11.5,2E-02,31,0.2,1\n",
    );
    let track = &movement.tracks[0];
    assert_eq!(times(track), [0.0, 0.125]);
    assert_eq!(positions(track), [[-10.5, 0.01, 30.0], [-11.5, 0.02, 31.0]]);
    assert_eq!(track.sample(0).velocity, None);
    let facts: Vec<_> = movement.layout.facts().iter().map(|(topic, fact)| format!("{topic}: {fact}")).collect();
    assert_snapshot!(facts.join("\n"), @r#"
    time: column "TimestampMS", in milliseconds
    id: none, so there is one entity
    position: columns "PositionX", "PositionY", "PositionZ"
    header: line 1
    separator: comma
    decimal mark: point
    encoding: UTF-8
    "#);
}

#[test]
fn football_tracking_has_a_height_only_for_the_ball() {
    let file = "player,frame,x,y,z,coords,player_num,name\n\
                0,0,1,2,0.5,,,\n0,1,2,2,0.75,,,\n\
                8,0,5,6,,\"(5, 6)\",4.0,\n8,1,5,7,,\"(5, 7)\",4.0,\n";
    let movement = read_with(file, &at_fps(20.0));
    assert_eq!(ids(&movement), ["0", "8"]);
    assert_eq!(times(&movement.tracks[1]), [0.0, 0.05]);
    assert_eq!(positions(&movement.tracks[1]), [[5.0, 6.0, 0.0], [5.0, 7.0, 0.0]]);
    assert_eq!(movement.warnings, ["2 rows without z (the first on line 4): read as z = 0"]);
}

#[test]
fn pedestrians_without_a_header_take_it_from_the_options() {
    let options = MovementOptions { header: names(&["id", "frame", "x", "y", "z"]), ..at_fps(16.0) };
    let movement = read_with("1 8 10.5 20 170\n1 9 11.5 21 170\n2 24 30 40 165\n", &options);
    assert_eq!(times(&movement.tracks[0]), [0.0, 0.0625]);
    assert_eq!(times(&movement.tracks[1]), [1.0]);
    assert_eq!(positions(&movement.tracks[1]), [[30.0, 40.0, 165.0]]);
}

#[test]
fn pedestrians_with_comments_need_no_options() {
    let movement = read("# corridor\n# framerate: 16\n# id frame x/m y/m z/m\n1\t8\t1\t2\t3\n1\t12\t4\t5\t6\n");
    assert_eq!(times(&movement.tracks[0]), [0.0, 0.25]);
    assert_eq!(positions(&movement.tracks[0]), [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]]);
}
