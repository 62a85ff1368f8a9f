//! In live sessions, a cluster detects a dead server by its silence, and a server that was only cut off cannot come
//! back.

use std::collections::BTreeSet;

use plugsync::model::Time;
use plugsync::runtime::*;
use proptest::prelude::*;
use proptest::sample::Index;

use crate::support::bazaar::{self, bazaar};
use crate::support::{Cluster, Lan, seeded, server};

const QUARTERS: &str = "placement: Cluster(zones: Zones(area: (400, 400), columns: 2, rows: 2))";

/// Machines 0 to 2 are the servers, and 3 to 6 the players.
fn trading() -> Lan {
    bazaar::reset();
    let mut hosting = Hosting::default();
    hosting.limits.timeout = Time::from_secs(2.0);
    let plan = Cluster::of(3, bazaar("NonPredictive", QUARTERS)).plan();
    let mut lan = Lan::hosting(plan, hosting, "Uniform(min_ms: 2, max_ms: 20), loss: 0.02");
    for _ in 0..2 {
        lan.add_server("server");
    }
    for _ in 0..4 {
        lan.join();
    }
    lan.run_until(3.0);
    lan
}

#[track_caller]
fn assert_whole_without(mut lan: Lan, absent: usize) -> bazaar::OperationCounts {
    lan.run_until(30.0);
    for (_, machine) in lan.machines.iter().enumerate().filter(|(place, _)| *place != absent) {
        assert_eq!((machine.session.ending().is_none(), machine.copy()), (true, lan.machines[0].copy()));
    }
    assert_eq!(lan.machines[0].session.standings().len(), 2);
    let counts =
        bazaar::audit(lan.machines[0].session.node().unwrap().store("things").unwrap().view(), &BTreeSet::new());
    assert!(counts.done > 40, "{counts:?}");
    counts
}

#[test]
fn the_others_take_over_from_a_server_that_dies() {
    let mut lan = trading();
    lan.machines[1].is_dead = true;
    assert_whole_without(lan, 1);
}

#[test]
fn a_server_that_is_cut_off_for_too_long_does_not_come_back() {
    let mut lan = trading();
    lan.machines[2].cut_until = Time::from_secs(7.0);
    lan.run_until(8.0);
    assert!(lan.machines[2].session.ending().is_some());
    assert_whole_without(lan, 2);
}

#[test]
fn a_drained_server_stops_and_interrupts_nothing() {
    let mut lan = trading();
    let (now, drained) = (lan.machines[0].local(lan.now), lan.machines[1].node().workspace());
    assert!(lan.machines[1].session.drain_server(Time::MIN, server(0)).is_err());
    lan.machines[0].session.drain_server(now, drained).unwrap();
    lan.run_until(15.0);
    assert_eq!(lan.machines[1].ending(), "this server has been drained");
    assert_eq!(assert_whole_without(lan, 1).interrupted, 0);
}

proptest! {
    #![proptest_config(seeded(60))]

    /// Checks that nothing panics or hangs. A mutated message may end the game only if it comes from a trusted server.
    #[test]
    fn no_mutated_message_crashes_a_node(
        of_servers: bool, mutations in prop::collection::vec(any::<(Index, Index, u8)>(), 30),
    ) {
        let mut lan = trading();
        let is_meant = |guest, is_for_host: bool| if of_servers { guest < 3 || !is_for_host } else { guest >= 4 && is_for_host };
        let messages = Vec::from_iter(lan.sent.iter().filter(|it| is_meant(it.guest, it.is_for_host)).cloned());
        for (message, place, byte) in mutations {
            let mut message = message.get(&messages).clone();
            let place = place.index(message.bytes.len().min(80));
            message.bytes[place] = byte;
            lan.deliver(&message);
        }
        lan.run_until(4.0);
        prop_assert!(of_servers || lan.machines[..4].iter().all(|machine| machine.session.ending().is_none()));
    }
}
