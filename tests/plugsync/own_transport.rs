//! Sessions that a driver of the user's own connects, with a loop that takes an actor's place.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use plugsync::model::{Assets, DVec3, Time};
use plugsync::runtime::{Connection, Ending, Hosting, Input, Joining, Output, Pass, Plan, Plays};
use plugsync::runtime::{Secrets, Session};

const VILLAGER: &str = include_str!("../../experiments/villager/villager.ron");
const SECRETS: Secrets = Secrets { players: [1; 16], servers: [2; 16] };
const HOST: usize = 0;
const GUEST: usize = 1;

struct Pair {
    sessions: [Session; 2],
    now: Time,
}

impl Pair {
    fn handle(&mut self, end: usize, input: Input<'_>) {
        let mut sent = Vec::new();
        self.sessions[end].handle(self.now, input);
        self.sessions[end].take_outputs(|output| {
            if let Output::Send(_, _, bytes) = output {
                sent.push(bytes.to_vec());
            }
        });
        for bytes in sent {
            self.handle(1 - end, Input::Message(Connection(0), &bytes));
        }
    }

    fn run(&mut self, seconds: u32) {
        for _ in 0..100 * seconds {
            self.now = self.now + Time::from_ms(10.0);
            for (end, input) in [(HOST, Input::Tick), (GUEST, Input::Tick), (GUEST, Input::Frame)] {
                self.handle(end, input);
            }
        }
    }
}

#[test]
fn a_loop_that_takes_over_an_actor_reads_its_store_and_the_guest_hears_the_hosts_goodbye() {
    let plan = Arc::new(Plan::from_ron("villager.ron", VILLAGER, &mut Assets::none()).unwrap());
    let mut joining = Joining::default();
    joining.plays = Plays::FirstActor;
    let guest = Session::join(Pass { secret: SECRETS.players, party: [3; 16] }, joining, Time::ZERO);
    let host = Session::host(plan, SECRETS, Hosting::default(), Time::ZERO).unwrap();
    let mut pair = Pair { sessions: [host, guest], now: Time::ZERO };
    for end in [HOST, GUEST] {
        pair.handle(end, Input::Opened(Connection(0)));
    }
    pair.run(2);

    let (shown, guest) = (Rc::new(Cell::new(DVec3::NAN)), &mut pair.sessions[GUEST]);
    let (actor, now, drawn) = (guest.played_actor().unwrap(), guest.shared_time(pair.now), Rc::clone(&shown));
    let taken = guest.node_mut().unwrap().take_over(now, actor, |mut actor| async move {
        let store = actor.stores().next().unwrap();
        loop {
            actor.frame().await;
            drawn.set(actor.read(store).await?.entities().next().unwrap().position());
        }
    });
    taken.unwrap();
    pair.run(3);
    // The villager walks 100 units a second, and is sent twice a second.
    let truth = pair.sessions[HOST].node().unwrap().store("villagers").unwrap().view().entity(0).position();
    assert!(shown.get().distance(truth) < 65.0, "{} {truth}", shown.get());

    pair.handle(HOST, Input::Leave);
    assert!(matches!(pair.sessions[GUEST].ending(), Some(Ending::GameOver(_))));
}
