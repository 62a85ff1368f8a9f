//! Real sockets through the proxy on loopback, and the model of TCP on a virtual clock.
#![allow(clippy::unwrap_used)]

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use plugsync_links::{Direction, Link, load_network};
use plugsync_proxy::{MAX_CLIENTS, Protocol, Proxy, TcpModel, Traffic, links_of};
use plugsync_workspace_model::{Seed, Time};

const ANY_PORT: &str = "127.0.0.1:0";

fn links(network: &str) -> [Link; 2] {
    links_of(&load_network(network).unwrap(), Seed::new(1), 0)
}

fn start(protocol: Protocol, to: SocketAddr, network: &str) -> Proxy {
    let network = load_network(network).unwrap();
    Proxy::start(protocol, ANY_PORT.parse().unwrap(), to, move |client| links_of(&network, Seed::new(1), client))
        .unwrap()
}

fn socket() -> UdpSocket {
    let socket = UdpSocket::bind(ANY_PORT).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(2))).unwrap();
    socket
}

/// Sends a datagram each millisecond. Returns the delay in ms of each one that arrived, and what the proxy counted.
fn delays_through(network: &str, count: u32) -> (Vec<Option<f64>>, Traffic) {
    let (server, client) = (socket(), socket());
    let proxy = start(Protocol::Udp, server.local_addr().unwrap(), network);
    let (origin, mut delays) = (Instant::now(), vec![None; count as usize]);
    thread::scope(|scope| {
        scope.spawn(|| {
            for number in 0..count {
                sleep(Duration::from_millis(number.into()).saturating_sub(origin.elapsed()));
                let packet = [f64::from(number), origin.elapsed().as_secs_f64()].map(f64::to_le_bytes);
                client.send_to(packet.as_flattened(), proxy.address()).unwrap();
            }
        });
        let mut packet = [[0; 8]; 2];
        while server.recv(packet.as_flattened_mut()).is_ok() {
            let [number, sent] = packet.map(f64::from_le_bytes);
            delays[number as usize] = Some(1e3 * (origin.elapsed().as_secs_f64() - sent));
        }
    });
    (delays, proxy.traffic()[0].up_and_down[0])
}

#[test]
fn delay_and_loss_are_those_of_the_model() {
    let (delays, traffic) = delays_through("Network(delay: Uniform(min_ms: 40, max_ms: 240), loss: 0.2)", 3000);
    let mut arrived = Vec::from_iter(delays.into_iter().flatten());
    arrived.sort_by(f64::total_cmp);
    // The standard error of the loss is 0.7%.
    assert!((arrived.len() as f64 / 3000.0 - 0.8).abs() < 0.035, "{}", arrived.len());
    assert_eq!(
        traffic,
        Traffic { packets: 3000, bytes: 3000 * (16 + 28), lost: 3000 - arrived.len() as u64, dropped: 0 }
    );
    // A busy machine can only add to a delay.
    for (share, error) in [(0.0, 0.0), (0.25, 9.0), (0.5, 10.0), (0.75, 9.0)] {
        let (delay, expected) = (arrived[(share * arrived.len() as f64) as usize], 40.0 + 200.0 * share);
        assert!((expected - error..expected + 30.0).contains(&delay), "{share}: {delay}");
    }
}

#[test]
fn losses_come_in_bursts_of_the_models_length() {
    let (delays, _) = delays_through("Network(loss: 0.3, burst_ms: 20)", 6000);
    let bursts =
        Vec::from_iter(delays.chunk_by(|one, next| one.is_none() == next.is_none()).filter(|it| it[0].is_none()));
    let lost = bursts.iter().map(|burst| burst.len() as f64).sum::<f64>();
    // About 90 bursts are expected, so each figure has a standard error of some 12%. Independent losses would last 1.4 ms.
    assert!((0.18..0.42).contains(&(lost / 6000.0)), "{lost}");
    assert!((12.0..32.0).contains(&(lost / bursts.len() as f64)), "{lost} in {}", bursts.len());
}

#[test]
fn each_client_has_its_own_link_and_hears_only_from_the_server() {
    let (server, first, second, stranger) = (socket(), socket(), socket(), socket());
    let proxy =
        start(Protocol::Udp, server.local_addr().unwrap(), r#"Network(only: {"client[1]": (down: (loss: 1))})"#);
    let mut packet = [0; 8];
    for client in [&first, &second] {
        client.send_to(b"ping", proxy.address()).unwrap();
        let (_, from) = server.recv_from(&mut packet).unwrap();
        stranger.send_to(b"other", from).unwrap();
        server.send_to(b"pong", from).unwrap();
    }
    assert_eq!((first.recv_from(&mut packet).unwrap(), &packet[..4]), ((4, proxy.address()), &b"pong"[..]));
    assert!(second.recv(&mut packet).is_err());
    let counts = Vec::from_iter(proxy.traffic().iter().map(|it| (it.up_and_down[1].packets, it.up_and_down[1].lost)));
    assert_eq!(counts, [(1, 0), (1, 1)]);
}

#[test]
fn clients_and_queues_are_bounded() {
    let server = socket();
    let proxy = start(Protocol::Udp, server.local_addr().unwrap(), "Network(delay: Constant(ms: 600000))");
    let clients = Vec::from_iter((0..MAX_CLIENTS + 5).map(|_| socket()));
    let send_until = |client: &UdpSocket, bytes: &[u8], is_done: &dyn Fn() -> bool| {
        for _ in (0..20_000).take_while(|_| !is_done()) {
            client.send_to(bytes, proxy.address()).unwrap();
            sleep(Duration::from_micros(200));
        }
        assert!(is_done());
    };
    for (count, client) in (1..=MAX_CLIENTS).zip(&clients) {
        send_until(client, b"x", &|| proxy.traffic().len() == count);
    }
    send_until(&clients[MAX_CLIENTS], b"x", &|| proxy.refusals() > 0);
    send_until(&clients[0], &[0; 8000], &|| proxy.traffic()[0].up_and_down[0].dropped > 0);
    assert!(proxy.traffic().len() == MAX_CLIENTS && proxy.traffic()[0].up_and_down[0].bytes < 33 << 20);
}

#[test]
fn a_proxy_refuses_to_relay_to_itself() {
    let address = socket().local_addr().unwrap();
    let error = Proxy::start(Protocol::Udp, address, address, |_| links("none")).err().unwrap();
    assert_eq!(error.to_string(), "it would relay to itself");
}

#[test]
fn a_lossy_stream_arrives_whole_and_each_end_can_close_its_half() {
    let listener = TcpListener::bind(ANY_PORT).unwrap();
    let proxy = start(Protocol::Tcp, listener.local_addr().unwrap(), "Network(delay: Constant(ms: 10), loss: 0.05)");
    let sent = Vec::from_iter((0..1_000_000u32).map(|byte| (byte % 251) as u8));
    let (mut client, mut echoed) = (TcpStream::connect(proxy.address()).unwrap(), Vec::new());
    client.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            let (mut server, mut received) = (listener.accept().unwrap().0, Vec::new());
            server.read_to_end(&mut received).unwrap();
            server.write_all(&received).unwrap();
        });
        client.write_all(&sent).unwrap();
        client.shutdown(Shutdown::Write).unwrap();
        client.read_to_end(&mut echoed).unwrap();
    });
    assert!(echoed == sent && proxy.traffic()[0].up_and_down.iter().all(|it| it.lost > 10 && it.bytes > 1_036_000));
}

/// Sends one byte up at each of the times, and returns when each arrives, in ms.
fn arrivals(network: &str, sends_ms: &[u32]) -> (Vec<u32>, TcpModel) {
    let (mut model, mut arrivals) = (TcpModel::new(links(network), Time::ZERO), Vec::new());
    for ms in 0..5000 {
        let now = Time::from_ms(ms.into());
        arrivals.extend(model.receive(Direction::Up, now).into_iter().map(|_| ms));
        if sends_ms.contains(&ms) {
            model.send(Direction::Up, now, &[0]);
        }
    }
    (arrivals, model)
}

#[test]
fn over_tcp_a_loss_is_a_delay_that_holds_up_what_follows() {
    let network = "Network(delay: Constant(ms: 40), outages: [(at_s: 0.995, for_s: 0.01)])";
    // The segment of 1,050 ms is acknowledged at 1,130 ms, which shows that the one before it was lost.
    assert_eq!(arrivals(network, &[950, 1000, 1050, 1100, 1150]).0, [990, 1170, 1170, 1170, 1190]);
    // With nothing after it, a segment is sent again after a round trip and 200 ms.
    assert_eq!(arrivals(network, &[1000]).0, [1320]);
    // The time-out doubles, so the attempts are at 1,000, 1,280 and 1,840 ms.
    assert_eq!(arrivals(&network.replace("0.01", "0.5"), &[1000]).0, [1880]);
}

#[test]
fn tcp_acknowledges_every_second_segment() {
    let (_, mut model) = arrivals("none", &Vec::from_iter((0..100).map(|segment| 10 * segment)));
    let [up, down] = [Direction::Up, Direction::Down].map(|direction| model.take_traffic(direction));
    assert_eq!((up.bytes, down.packets, down.bytes), (100 * 53, 50, 50 * 52));
}
