//! A game with a main loop of its own, over real sockets on loopback.

use std::process::{Command, Stdio};

use plugsync::live::{Emulation, Ending, Event, Game, GameError, HostOptions, JoinOptions, Plays, load_network};
use plugsync::model::{CallError, DVec3, Seed, Time, Writes};
use plugsync::persistence::WorldFile;

use crate::support::{FOLLOWERS, MODULES, PlayerHandle, Sandbox, frames_until};

const WAITING: [&str; 2] = ["Pessimistic", "Centralized"];
/// The text that ends each workspace's store in the RON, first without and then with a hint that moves the store to a
/// node of its own.
const SERVERS_STORE: [&str; 2] = ["/* server */)", r#", node: "db")"#];
const CLIENTS_STORE: [&str; 2] = ["/* client */)", r#", node: "cache")"#];

/// Each client's actor spawns an entity unless a `Game` replaces the actor, so these tests would notice if the stock
/// actor ran.
fn arena(module: &str) -> String {
    format!(
        r#"Architecture(
            name: "arena",
            types: {{"Thing": Type(fields: {{"position": Position, "velocity": Velocity}})}},
            workspaces: {{
                "server": Workspace(components: {{
                    "referee": Actor(behaviour: Viewer, rate_hz: 10),
                    "things": Store(of: "Thing" /* server */),
                }}),
                "client": Workspace(count: 2, components: {{
                    "game": Actor(behaviour: Orbit(radius: 10, speed: 10), rate_hz: 60),
                    "things": Store(of: "Thing" /* client */),
                }}),
            }},
            connectors: [
                Call(from: "server.referee", to: "server.things"),
                Call(from: "client.game", to: "client.things"),
                Sync(name: "things", stores: ["server.things", "client.things"], authority: "server.things",
                     ownership: Spawner, interval_ms: 10, cccm: {module}),
            ],
        )"#
    )
}

fn split([whole, apart]: [&str; 2]) -> String {
    arena("DeadReckoning").replace(whole, apart)
}

fn host_with(architecture: &str, adjust: impl FnOnce(&mut HostOptions)) -> Result<Game, GameError> {
    let mut options = HostOptions::default();
    adjust(&mut options);
    Game::host(architecture, options)
}

fn join_with(host: &Game, adjust: impl FnOnce(&mut JoinOptions)) -> Game {
    let mut options = JoinOptions::default();
    adjust(&mut options);
    Game::join(&host.invite().to_string(), options).unwrap()
}

fn host(module: &str) -> PlayerHandle {
    PlayerHandle::started(host_with(&arena(module), |_| {}).unwrap())
}

fn guest(host: &Game) -> PlayerHandle {
    PlayerHandle::started(join_with(host, |_| {}))
}

/// A guest whose round trip takes many frames.
fn distant_guest(host: &Game) -> PlayerHandle {
    let network = load_network("Network(delay: Constant(ms: 25))").unwrap();
    let emulation = Emulation::for_guest(&network, Seed::new(1)).unwrap();
    PlayerHandle::started(join_with(host, |options| options.emulation = Some(emulation)))
}

#[track_caller]
fn assert_fails<T>(result: Result<T, GameError>, words: &str) {
    let message = result.err().unwrap().to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn two_games_see_each_other_come_move_and_go_under_every_module() {
    for module in MODULES {
        let mut host = host(module);
        let ours = host.spawn_at(1.0);
        frames_until([&mut host], |[host]| host.x_of(ours) == Some(1.0));
        let mut guest = guest(&host);
        let theirs = guest.spawn_at(2.0);
        frames_until([&mut host, &mut guest], |both| both.iter().all(|it| it.read("things").unwrap().len() == 2));
        guest.put(theirs, 3.0);
        host.put(ours, 4.0);
        frames_until([&mut host, &mut guest], |both| {
            both.iter().all(|it| (it.x_of(theirs), it.x_of(ours)) == (Some(3.0), Some(4.0)))
        });

        let (first, second) = (host.player().unwrap(), guest.player().unwrap());
        assert!(first != second && (ours.owner(), theirs.owner()) == (first, second));
        assert!(host.players().eq([first, second]) && guest.players().eq([first, second]));
        assert_eq!(
            guest.events[..3],
            [Event::Started(second), Event::PlayerJoined(first), Event::PlayerJoined(second)]
        );

        drop(guest);
        frames_until([&mut host], |[host]| host.x_of(theirs).is_none() && host.players().eq([first]));
        let expected = [
            Event::Started(first),
            Event::PlayerJoined(first),
            Event::EntityAppeared { store: "things".into(), entity: ours },
            Event::PlayerJoined(second),
            Event::EntityAppeared { store: "things".into(), entity: theirs },
            Event::PlayerLeft(second),
            Event::EntityGone { store: "things".into(), entity: theirs },
        ];
        assert_eq!(host.events, expected, "{module}");
    }
}

#[test]
fn only_the_invalid_batch_is_refused() {
    for module in MODULES {
        let mut host = host(module);
        let foreign = host.spawn_at(0.0);
        let mut guest = guest(&host);
        frames_until([&mut host, &mut guest], |[_, guest]| guest.x_of(foreign).is_some());

        // Answers are only handled in `update`, so the batches here that have to wait are all merged into one.
        let (own, bystander) = (guest.spawn_at(0.0), guest.spawn_at(0.0));
        let tickets = [
            guest.put(own, 1.0),
            guest.submit(|writes| {
                writes.teleport(bystander, DVec3::X);
                writes.teleport(own, DVec3::NAN);
            }),
            guest.put(own, 2.0),
            guest.put(foreign, 9.0),
            guest.submit(|_| {}),
            guest.put(own, 3.0),
        ];
        assert_eq!(tickets[0].outcome().is_none(), WAITING.contains(&module));
        frames_until([&mut host, &mut guest], |both| both.iter().all(|it| it.x_of(own) == Some(3.0)));
        let expected = [Ok(()), Err(CallError::BadValue), Ok(()), Err(CallError::NotOwner), Ok(()), Ok(())];
        assert_eq!(tickets.map(|ticket| ticket.outcome()), expected.map(Some), "{module}");
        assert_eq!([bystander, foreign].map(|entity| guest.x_of(entity)), [Some(0.0); 2]);
    }
}

#[test]
fn a_read_that_waits_gives_the_last_snapshot_marked_stale() {
    for module in WAITING {
        let mut host = host(module);
        let mut guest = distant_guest(&host);
        let own = guest.spawn_at(1.0);
        frames_until([&mut host, &mut guest], |[_, guest]| guest.x_of(own) == Some(1.0));

        let (kept, ticket) = (guest.read("things").unwrap(), guest.put(own, 2.0));
        assert!(guest.is_stale() && guest.x_of(own) == Some(1.0) && ticket.outcome().is_none(), "{module}");
        frames_until([&mut host, &mut guest], |[_, guest]| guest.x_of(own) == Some(2.0));
        assert_eq!((ticket.outcome(), kept.positions()), (Some(Ok(())), &[DVec3::X][..]));
        // With no write in flight, reads wait only if the store is on another node.
        assert_eq!(guest.is_stale(), module == "Centralized");
    }
}

#[test]
fn under_followers_nothing_waits() {
    for module in FOLLOWERS {
        let host = host(module);
        let mut guest = distant_guest(&host);
        let (own, mut x) = (guest.spawn_at(0.0), 0.0);
        frames_until([&mut guest], |[guest]| {
            x += 1.0;
            assert!(!guest.is_stale());
            assert_eq!(guest.put(own, x).outcome(), Some(Ok(())));
            assert!(!guest.is_stale() && guest.x_of(own) == Some(x));
            x == 20.0
        });
    }
}

#[test]
fn writing_every_frame_does_not_fall_behind_a_distant_store() {
    let host = host("Centralized");
    let mut guest = distant_guest(&host);
    let (own, mut tickets, mut answers) = (guest.spawn_at(0.0), Vec::new(), Vec::new());
    frames_until([&mut guest], |[guest]| {
        tickets.push(guest.put(own, tickets.len() as f64));
        // Records the value shown and the newest value written, for each frame in which the snapshot changes.
        answers.extend(guest.x_of(own).map(|shown| (shown as usize, tickets.len() - 1)));
        answers.dedup_by_key(|(shown, _)| *shown);
        answers.len() == 8
    });
    // However many frames a round trip takes, each snapshot includes all that was written before the previous snapshot
    // arrived.
    assert!(answers.windows(2).all(|pair| pair[1].0 + 1 >= pair[0].1), "{answers:?}");
    assert_eq!(guest.await_outcome(tickets.last().unwrap()), Ok(()));
    assert!(tickets.iter().all(|ticket| ticket.outcome() == Some(Ok(()))));
}

#[test]
fn a_run_of_refused_writes_does_not_hold_up_reads() {
    let mut host = host("Centralized");
    let mut guest = distant_guest(&host);
    let foreign = host.spawn_at(1.0);
    let refused = Vec::from_iter((0..2000).map(|_| guest.put(foreign, 2.0)));
    frames_until([&mut host, &mut guest], |[_, guest]| guest.x_of(foreign) == Some(1.0));
    assert_eq!(refused.last().unwrap().outcome(), None);
}

#[test]
fn writes_that_pile_up_without_end_are_refused() {
    let mut host = host("Centralized");
    let own = host.spawn_at(0.0);
    let large = host.submit(|writes| {
        for _ in 0..100_000 {
            writes.teleport(own, DVec3::X);
        }
    });
    assert_eq!((large.outcome(), host.put(own, 1.0).outcome()), (None, Some(Err(CallError::Backlog))));
}

#[test]
fn a_game_can_be_the_servers_own_actor() {
    let as_referee = |options: &mut HostOptions| options.session.plays = Plays::Actor("referee".into());
    let mut server = PlayerHandle::started(host_with(&arena("Centralized"), as_referee).unwrap());
    let ball = server.spawn_at(5.0);
    assert!(!server.is_stale() && server.x_of(ball) == Some(5.0) && server.players().count() == 0);
    assert_eq!(server.player(), Some(ball.owner()));

    let mut guest = PlayerHandle::new(join_with(&server, |_| {}));
    frames_until([&mut server, &mut guest], |[_, guest]| guest.player().is_some() && guest.x_of(ball) == Some(5.0));
    assert!(server.players().eq(guest.player()));

    server.evolve(&arena("NonPredictive")).unwrap();
    server.put(ball, 6.0);
    frames_until([&mut server, &mut guest], |[_, guest]| !guest.is_stale() && guest.x_of(ball) == Some(6.0));
}

#[test]
fn the_hosting_games_other_actors_read_the_files_that_it_names() {
    let sandbox = Sandbox::new();
    let samples = String::from_iter((0..120).map(|step| format!("{},pet,7,{step}\n", f64::from(step) / 2.0)));
    let file = sandbox.write("laps/pet.csv", format!("time,id,x,y\n{samples}"));
    let pet = format!(r#"60), "pet": Actor(behaviour: Recording(file: {file:?}), rate_hz: 60),"#);
    let call = r#"connectors: [Call(from: "client.pet", to: "client.things"),"#;
    let architecture = arena("NonPredictive").replace("60),", &pet).replace("connectors: [", call);
    let mut host = PlayerHandle::started(host_with(&architecture, |_| {}).unwrap());
    frames_until([&mut host], |[host]| host.read("things").unwrap().positions().iter().any(|at| at.x == 7.0));
}

#[test]
fn the_host_swaps_modules_under_running_games_and_no_write_is_lost() {
    let mut host = host("Centralized");
    let mut guest = guest(&host);
    let (own, mut tickets) = (guest.spawn_at(0.0), Vec::new());
    for module in MODULES {
        host.evolve(&arena(module)).unwrap();
        frames_until([&mut host, &mut guest], |[host, guest]| {
            tickets.push(guest.put(own, tickets.len() as f64));
            [host, guest].iter().all(|it| it.module("things") == Some(module))
        });
        let last = Some(tickets.len() as f64 - 1.0);
        frames_until([&mut host, &mut guest], |both| both.iter().all(|it| it.x_of(own) == last));
    }
    assert!(tickets.iter().all(|ticket| ticket.outcome() == Some(Ok(()))));
    assert!(!host.events.iter().chain(&guest.events).any(|event| matches!(event, Event::EntityGone { .. })));

    assert_fails(guest.evolve(&arena("Pessimistic")), "only the server");
    assert_fails(host.evolve(&arena("Pessimistic").replace("referee", "umpire")), "cannot change while the game runs");
}

#[test]
fn the_host_hides_a_field_under_running_games_and_shows_it_again() {
    let mut host = host("NonPredictive");
    let mut guest = guest(&host);
    let own = host.spawn_at(5.0);
    for (module, x) in
        [("NonPredictive", 5.0), (r#"NonPredictive, visibility: {"position": Owner}"#, 0.0), ("NonPredictive", 5.0)]
    {
        host.evolve(&arena(module)).unwrap();
        frames_until([&mut host, &mut guest], |[host, guest]| {
            host.x_of(own) == Some(5.0) && guest.x_of(own) == Some(x)
        });
    }
}

#[test]
fn a_player_finds_their_entity_in_the_first_read_of_a_resumed_world() {
    for module in ["NonPredictive", "Centralized"] {
        let sandbox = Sandbox::new();
        let resume = || {
            let game = host_with(&arena(module).replace(SERVERS_STORE[0], ", persistence: Synchronous)"), |options| {
                options.disk = Some(Box::new(WorldFile::new(sandbox.path("w.db"))));
                options.player_key = Some([7; 16]);
            });
            PlayerHandle::started(game.unwrap())
        };
        let mut first = resume();
        let (own, mut witness) = (first.spawn_at(5.0), guest(&first));
        frames_until([&mut first, &mut witness], |[_, witness]| witness.x_of(own) == Some(5.0));
        drop((witness, first));

        let mut second = resume();
        frames_until([&mut second], |[second]| second.read("things").unwrap().has_been_read());
        assert!(second.x_of(own) == Some(5.0) && second.player() == Some(own.owner()), "{module}");
        let moved = second.put(own, 6.0);
        assert!(second.await_outcome(&moved).is_ok() && second.spawn_at(0.0) != own, "{module}");
    }
}

#[test]
fn a_gate_checks_everyone_but_the_hosting_game() {
    let hosted = host_with(&arena("DeadReckoning"), |options| {
        options.session.gate = Some(Box::new(|applicant| match applicant.credentials {
            "ticket" => Ok(()),
            _ => Err("buy a ticket".into()),
        }));
    });
    let host = PlayerHandle::started(hosted.unwrap());
    let mut stranger = PlayerHandle::new(join_with(&host, |_| {}));
    assert!(matches!(stranger.await_ending(), Ending::Refused(why) if why.contains("buy a ticket")));
    assert!(stranger.events.len() == 1 && stranger.player().is_none());
    PlayerHandle::started(join_with(&host, |options| options.session.credentials = "ticket".into()));
}

#[test]
fn when_the_host_goes_the_game_ends_and_every_call_fails() {
    for module in MODULES {
        let host = host(module);
        let mut guest = guest(&host);
        let own = guest.spawn_at(0.0);
        drop(host);
        let pending = [1.0, 2.0].map(|x| guest.put(own, x));
        assert!(matches!(guest.await_ending(), Ending::GameOver(_)));

        let expected = if WAITING.contains(&module) { Err(CallError::Unreachable) } else { Ok(()) };
        assert_eq!(pending.map(|ticket| ticket.outcome()), [Some(expected); 2], "{module}");
        assert!(matches!(guest.read("things"), Err(GameError::Call(CallError::Unreachable))));
        assert_eq!(guest.put(own, 3.0).outcome(), Some(Err(CallError::Unreachable)));
        assert_eq!(guest.update(), []);
    }
}

#[test]
fn a_game_that_stops_updating_is_dropped_and_then_told() {
    let hosted = host_with(&arena("DeadReckoning"), |options| {
        options.session.plays = Plays::FirstActor;
        options.session.limits.timeout = Time::from_secs(2.0);
    });
    let mut server = PlayerHandle::started(hosted.unwrap());
    let mut guest = PlayerHandle::new(join_with(&server, |_| {}));
    frames_until([&mut server, &mut guest], |[_, guest]| guest.player().is_some());
    frames_until([&mut server], |[server]| matches!(server.events.last(), Some(Event::PlayerLeft(_))));
    assert!(!guest.await_ending().is_orderly());
}

#[test]
fn mistakes_are_errors_that_say_what_to_do() {
    assert_fails(host_with(&arena("DeadReckonning"), |_| {}), "DeadReckoning");
    assert_fails(host_with("Architecture(", |_| {}), "the architecture");
    assert_fails(host_with(&arena("Centralized"), |it| it.session.plays = Plays::Actor("refree".into())), "`referee`");
    assert_fails(Game::join("127.0.0.1:7777", JoinOptions::default()), "not an invite");

    let mut early = host_with(&arena("Centralized"), |_| {}).unwrap();
    assert!(matches!(early.read("things"), Err(GameError::NotStarted)) && early.player().is_none());
    assert!(matches!(early.spawn(&mut Writes::new()), Err(GameError::NotStarted)));
    assert!(matches!(early.write("things", &mut Writes::new()), Err(GameError::NotStarted)));

    let mut host = PlayerHandle::started(early);
    assert_fails(host.read("thing"), "did you mean `things`?");
    assert_fails(host.write("server.things", &mut Writes::new()), "unknown store");
}

#[test]
fn a_game_does_not_wait_for_nodes_that_nobody_runs() {
    assert_fails(host_with(&split(SERVERS_STORE), |_| {}), "plugsync serve");
    assert_fails(host_with(&split(SERVERS_STORE), |it| it.session.plays = Plays::FirstActor), "`server@db`");

    let mut host = PlayerHandle::new(host_with(&split(CLIENTS_STORE), |_| {}).unwrap());
    assert!(matches!(host.await_ending(), Ending::Refused(why) if why.contains("@cache") && why.contains("--party")));
    assert!(host.events.len() == 1 && host.update().is_empty());
}

#[test]
fn a_party_runs_the_other_nodes_of_a_games_workspace() {
    let host = host_with(&split(CLIENTS_STORE), |options| options.session.plays = Plays::FirstActor);
    let mut server = PlayerHandle::started(host.unwrap());
    let mut guest = PlayerHandle::new(join_with(&server, |options| options.party = Some([0x11; 16])));
    let (invite, party) = (server.invite().to_string(), "11".repeat(16));
    let arguments = ["join", &invite, "--party", &party, "--node", "cache", "--duration-s", "60"];
    let mut program = Command::new(env!("CARGO_BIN_EXE_plugsync"));
    let mut cache = program.args(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();

    frames_until([&mut server, &mut guest], |[_, guest]| guest.player().is_some());
    let own = guest.spawn_at(1.0);
    frames_until([&mut server, &mut guest], |both| both.iter().all(|it| it.x_of(own) == Some(1.0)));
    drop(server);
    assert!(cache.wait().unwrap().success());
}

#[tokio::test]
async fn a_game_works_and_is_dropped_inside_a_tokio_runtime() {
    let mut host = host("Centralized");
    let mut guest = guest(&host);
    let own = guest.spawn_at(0.0);
    let pending = guest.put(own, 1.0);
    drop(guest);
    assert_eq!(pending.outcome(), Some(Err(CallError::Unreachable)));
    frames_until([&mut host], |[host]| host.events.contains(&Event::PlayerLeft(own.owner())));
}

#[test]
fn an_operation_gives_a_ticket_for_its_verdict() {
    for (cccm, predicts) in [("ClientPrediction", true), ("Rollback", true), ("Pessimistic", false), ("Semmo", false)] {
        let architecture = crate::support::journal(cccm, "External").ron();
        let mut player = PlayerHandle::started(Game::host(&architecture, HostOptions::default()).unwrap());
        let first = Game::submit(&mut player, "things", &0u32).unwrap();
        frames_until([&mut player], |_| first.outcome().is_some());

        let tickets = [1u32, 3].map(|count| Game::submit(&mut player, "things", &count).unwrap());
        let verdicts = [Some(Ok(plugsync::model::Outcome::Won(1))), Some(Err(CallError::Refused))];
        assert_eq!(tickets[0].outcome(), None);
        assert!(predicts || tickets[0].shown().is_none());
        frames_until([&mut player], |_| tickets[0].shown().is_some());
        assert_eq!(tickets[0].shown(), verdicts[0]);
        frames_until([&mut player], |[player]| tickets[1].outcome().is_some() && !player.is_stale());
        assert_eq!(tickets.map(|ticket| ticket.outcome()), verdicts, "{cccm}");
        assert_eq!(crate::support::entries(&player.read("things").unwrap()).len(), 2);
    }
}
