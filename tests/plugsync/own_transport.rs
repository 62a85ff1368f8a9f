//! The example's WebSocket driver, with a host and a client on loopback.

#[path = "../../examples/websocket/driver.rs"]
mod driver;

use std::net::TcpListener;
use std::sync::Arc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use plugsync::model::{Assets, DVec3, EntityId, Time};
use plugsync::runtime::{Ending, Hosting, Input, Joining, Notice, Pass, Plan, Secret, Secrets, Session};

use driver::Driver;

const VILLAGER: &str = include_str!("../../experiments/villager/villager.ron");
const SECRETS: Secrets = Secrets { players: [1; 16], servers: [2; 16] };

struct HostAndGuest {
    host: Driver,
    guest: Driver,
    guests_notices: Vec<Notice>,
}

impl HostAndGuest {
    fn new(secret: Secret) -> Self {
        let plan = Arc::new(Plan::from_ron("villager.ron", VILLAGER, &mut Assets::none()).unwrap());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let host = Driver::listen(listener, Session::host(plan, SECRETS, Hosting::default(), Time::ZERO).unwrap());
        let guest = Session::join(Pass { secret, party: [3; 16] }, Joining::default(), Time::ZERO);
        Self { host, guest: Driver::dial(&address, guest).unwrap(), guests_notices: Vec::new() }
    }

    #[track_caller]
    fn run_until(&mut self, mut is_done: impl FnMut(&Self) -> bool) {
        let began = Instant::now();
        while !is_done(self) {
            assert!(began.elapsed() < Duration::from_secs(30), "{:?}", self.guests_notices);
            self.host.work();
            self.guests_notices.extend(self.guest.work());
            sleep(Duration::from_millis(1));
        }
    }

    /// Waits until the guest's villager has been at several positions that the host's villager has had since this call
    /// began.
    #[track_caller]
    fn assert_guest_follows(&mut self) {
        let (mut trail, mut followed) = (Vec::new(), Vec::new());
        self.run_until(|ends| {
            trail.extend(villager(&ends.host));
            followed.extend(villager(&ends.guest).filter(|it| trail[1..].contains(it) && *it != trail[0]));
            followed.dedup();
            followed.len() >= 4
        });
    }
}

fn villager(driver: &Driver) -> Option<(EntityId, DVec3)> {
    let entity = driver.session.node()?.store("villagers")?.view().entities().next()?;
    Some((entity.id(), entity.position()))
}

#[test]
fn a_guest_follows_the_host_through_a_module_swap_and_hears_its_goodbye() {
    let mut ends = HostAndGuest::new(SECRETS.players);
    ends.run_until(|ends| villager(&ends.guest).is_some());
    ends.assert_guest_follows();

    let next = ends.host.session.seat().unwrap().1.with_module("villagers", "Pessimistic", None).unwrap();
    ends.host.session.evolve(ends.host.now(), &next).unwrap();
    ends.run_until(|ends| ends.guests_notices.contains(&Notice::Evolved));
    let (_, plan) = ends.guest.session.seat().unwrap();
    assert_eq!(plan.architecture().syncs[0].cccm.typetag_name(), "Pessimistic");
    ends.assert_guest_follows();

    ends.host.handle(Input::Leave);
    ends.run_until(|ends| ends.guest.session.ending().is_some());
    assert!(matches!(ends.guest.session.ending(), Some(Ending::GameOver(_))), "{:?}", ends.guests_notices);
}

#[test]
fn a_guest_with_a_wrong_secret_is_told_so() {
    let mut ends = HostAndGuest::new([0; 16]);
    ends.run_until(|ends| ends.guest.session.ending().is_some());
    assert!(ends.guest.session.ending().unwrap().to_string().contains("secret is wrong"));
}
