use std::net::UdpSocket;

use plugsync_live::{Identity, SetupError, Transport, TransportEvent};

use crate::support::{ANY_PORT, Host, closed, next, opened};

#[tokio::test]
async fn a_wrong_fingerprint_is_refused() {
    let mut host = Host::new();
    let mut guest = Transport::dial(&host.address.to_string(), Identity::generate().unwrap().fingerprint(), None);
    assert_eq!(closed(&mut guest).await, "the certificate's fingerprint is not the invite's");
    assert!(host.transport.try_next().is_none());
}

#[tokio::test]
async fn a_name_is_resolved_and_loopback_is_dialed_from_loopback() {
    let mut host = Host::new();
    let mut guest = Transport::dial(&format!("localhost:{}", host.address.port()), host.fingerprint, None);
    assert_eq!(next(&mut guest).await.what, TransportEvent::Opened(host.address));
    assert_eq!(next(&mut host.transport).await.what, TransportEvent::Opened(guest.local_address().unwrap()));
}

#[tokio::test]
async fn silence_is_given_up_on() {
    let silent = UdpSocket::bind(ANY_PORT).unwrap();
    let address = silent.local_addr().unwrap().to_string();
    let mut guest = Transport::dial(&address, [0; 32].into(), None);
    assert_eq!(closed(&mut guest).await, format!("no answer from {address} within 10 s"));
}

#[tokio::test]
async fn an_address_without_a_port_is_named() {
    let mut guest = Transport::dial("127.0.0.1", [0; 32].into(), None);
    assert!(closed(&mut guest).await.starts_with("cannot find 127.0.0.1: "));
}

#[tokio::test]
async fn a_crowd_that_must_prove_its_addresses_gets_in() {
    let mut host = Host::new();
    let mut guests: Vec<_> = (0..100).map(|_| host.dial(None)).collect();
    for guest in &mut guests {
        opened(guest).await;
        opened(&mut host.transport).await;
    }
}

#[tokio::test]
async fn a_port_in_use_is_named() {
    let host = Host::new();
    let error = Transport::listen(host.address, &Identity::generate().unwrap(), None).unwrap_err();
    assert!(matches!(error, SetupError::AddressInUse(address) if address == host.address));
}

#[test]
fn the_lack_of_a_runtime_is_an_error() {
    let error = Transport::listen(ANY_PORT, &Identity::generate().unwrap(), None).unwrap_err();
    assert!(matches!(error, SetupError::NoRuntime));
}
