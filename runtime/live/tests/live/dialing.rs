use std::net::UdpSocket;

use plugsync_live::{Identity, SetupError, Transport, TransportEvent};

use crate::support::{ANY_PORT, TestListener, closed, emulation, next, opened};

#[tokio::test]
async fn a_wrong_fingerprint_is_refused() {
    let mut host = TestListener::new();
    let mut client = Transport::dial(&host.address.to_string(), Identity::generate().unwrap().fingerprint(), None);
    assert_eq!(closed(&mut client).await, "the certificate's fingerprint is not the invite's");
    assert!(host.transport.try_next().is_none());
}

#[tokio::test]
async fn a_name_is_resolved_and_loopback_is_dialed_from_loopback() {
    let mut host = TestListener::new();
    let mut client = Transport::dial(&format!("localhost:{}", host.address.port()), host.fingerprint, None);
    assert_eq!(next(&mut client).await.what, TransportEvent::Opened(host.address));
    assert_eq!(next(&mut host.transport).await.what, TransportEvent::Opened(client.local_address().unwrap()));
}

#[tokio::test]
async fn a_dial_without_an_answer_times_out() {
    let silent = UdpSocket::bind(ANY_PORT).unwrap();
    let address = silent.local_addr().unwrap().to_string();
    let mut client = Transport::dial(&address, [0; 32].into(), None);
    assert_eq!(closed(&mut client).await, format!("no answer from {address} within 10 s"));
}

/// One handshake sends at 0, 1.5, 4.5 and 10.5 s, so it would miss the time between this outage and the time-out.
#[tokio::test]
async fn a_dial_outlasts_an_outage_that_backs_its_handshake_off() {
    let host = TestListener::new();
    opened(&mut host.dial(emulation("Network(outages: [(at_s: 0, for_s: 5)])"))).await;
}

#[tokio::test]
async fn an_address_without_a_port_is_named() {
    let mut client = Transport::dial("127.0.0.1", [0; 32].into(), None);
    assert!(closed(&mut client).await.starts_with("cannot find 127.0.0.1: "));
}

#[tokio::test]
async fn many_clients_that_must_validate_their_addresses_all_connect() {
    let mut host = TestListener::new();
    let mut clients: Vec<_> = (0..100).map(|_| host.dial(None)).collect();
    for client in &mut clients {
        opened(client).await;
        opened(&mut host.transport).await;
    }
}

#[tokio::test]
async fn a_port_in_use_is_named() {
    let host = TestListener::new();
    let error = Transport::listen(host.address, &Identity::generate().unwrap(), None).unwrap_err();
    assert!(matches!(error, SetupError::AddressInUse(address) if address == host.address));
}

#[test]
fn the_lack_of_a_runtime_is_an_error() {
    let error = Transport::listen(ANY_PORT, &Identity::generate().unwrap(), None).unwrap_err();
    assert!(matches!(error, SetupError::NoRuntime));
}
