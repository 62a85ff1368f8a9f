//! Columns are found by their usual names, wherever the header stands.

use crate::support::{error, ids, positions, read};

#[test]
fn positions_go_by_many_names() {
    for name in ["_", "pos__", "Position_", "position._", "_ (m)", "_/m", "_ [cm]", "_pos", "Location _", "pos[_]"] {
        let name_of = |axis| name.rsplit_once('_').map(|(before, after)| format!("{before}{axis}{after}")).unwrap();
        let movement = read(format!("{},t,{},{}\n3,0,2,1\n", name_of('Z'), name_of('Y'), name_of('X')));
        assert_eq!(positions(&movement.tracks[0]), [[1.0, 2.0, 3.0]], "{name}");
    }
}

#[test]
fn ids_go_by_many_names() {
    for name in ["ID", "player", "Player ID", "track_id", "entityId", "name", "vehicle"] {
        assert_eq!(ids(&read(format!("t,{name},x,y\n0,a,1,2\n0,b,1,2\n"))), ["a", "b"], "{name}");
    }
}

#[test]
fn an_id_comes_before_a_name() {
    assert_eq!(ids(&read("t,name,id,x,y\n0,Ada,7,1,2\n")), ["7"]);
}

#[test]
fn the_header_is_found_among_titles_and_comments() {
    for opening in [
        "Lap 3 \"wet\n\nExported,yesterday\nt,x,y\n",
        "sep=,\nt,x,y\n",
        "# t,x,y\n",
        "# made by a script\n# columns: t x y\n# ------\n",
        "# t (s)  x (m)  y (m)\n",
        "t,x,y\ns,m,m\n",
    ] {
        let movement = read(format!("{opening}0,1,2\n1,3,4\n"));
        assert_eq!(positions(&movement.tracks[0]), [[1.0, 2.0, 0.0], [3.0, 4.0, 0.0]], "{opening}");
        assert!(movement.warnings.is_empty(), "{opening}");
    }
}

#[test]
fn mixed_units_of_length_are_pointed_out() {
    assert_eq!(
        read("t,x (m),y (cm)\n0,1,2\n").warnings,
        [r#"the columns "x (m)", "y (cm)" have different units, which are not converted"#]
    );
}

#[test]
fn entities_that_take_turns_under_an_unknown_id_are_refused_with_that_id() {
    let file = |name: &str, entities: usize, apart: usize| {
        let row = |row: usize| {
            format!("{},{},{},{},0\n", row as f64 / 100.0, row, row % entities, row + row % entities * apart)
        };
        format!("time,serial,{name},x,y\n{}", String::from_iter((0..200).map(row)))
    };
    for (name, entities) in [("client_id", 2), ("netId", 40), ("bot", 5)] {
        let error = error(file(name, entities, 5000));
        assert!(error.contains(&format!("add `id: \"{name}\"`")), "{error}");
    }
    assert!(read(file("gear", 3, 0)).warnings.is_empty());
}
