use statrs::distribution::Uniform;

use crate::support::*;

const NETWORK: &str = "(delay: Uniform(min_ms: 20, max_ms: 80), loss: 0.5, duplicate: 0.2)";

#[test]
fn a_share_of_those_that_arrive_come_twice_and_each_copy_has_its_own_delay() {
    for pause_ms in [1.0, 1000.0] {
        let mut link = link(NETWORK);
        let fates = every(pause_ms).map(|sent| Vec::from_iter(link.datagram(sent, 100).map(|at| (at - sent).ms())));
        let arrived = Vec::from_iter(fates.filter(|delays| !delays.is_empty()));
        assert_close(mean(arrived.iter().map(|it| it.len() == 2)), 0.2, error_of_share(0.2, arrived.len() as f64));

        let pairs = Vec::from_iter(arrived.iter().filter(|delays| delays.len() == 2));
        let count = pairs.len() as f64;
        assert_follows(pairs.iter().map(|pair| pair[1]).collect(), count, &Uniform::new(20.0, 80.0).unwrap());
        assert_close(mean(pairs.iter().map(|pair| pair[1] < pair[0])), 0.5, error_of_share(0.5, count));
    }
}

#[test]
fn the_originals_fare_as_they_would_without_duplication() {
    assert_eq!(fates_ms(NETWORK, every(1.0)), fates_ms(&NETWORK.replace("0.2", "0"), every(1.0)));
}
