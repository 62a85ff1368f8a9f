//! Where a process listens.

use std::net::{Ipv4Addr, TcpListener, UdpSocket};

use crate::support::Folder;

#[test]
fn everything_listens_on_loopback_by_default() {
    let folder = Folder::new();
    let server = folder.start("serve avatars.ron --monitor");
    let client = folder.join(&server, "--monitor");

    // Each process prints the address that the system has given its socket.
    for address in [server.listener(), server.monitor().address, client.monitor().address] {
        assert_eq!(address.ip(), Ipv4Addr::LOCALHOST);
    }
    assert!(server.invite().starts_with(&format!("plugsync1:{}/", server.listener())));
    server.line_with("Only this machine can reach it");
}

#[test]
fn a_public_address_without_a_port_gets_the_listeners() {
    let folder = Folder::new();
    let server = folder.start("serve avatars.ron --public-address localhost");
    assert!(server.invite().starts_with(&format!("plugsync1:localhost:{}/", server.listener().port())));
}

#[test]
fn a_port_in_use_is_bad_input() {
    let folder = Folder::new();
    let (udp, tcp) = (UdpSocket::bind("127.0.0.1:0").unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (udp, tcp) = (udp.local_addr().unwrap(), tcp.local_addr().unwrap());

    folder.run(&format!("serve avatars.ron --listen {udp}")).failed(2, &format!("{udp} is in use"));
    folder.run(&format!("serve avatars.ron --monitor {tcp}")).failed(2, &format!("monitor cannot listen on {tcp}"));
}
