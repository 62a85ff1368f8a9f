//! The UDP socket under an endpoint.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;

use quinn::{Endpoint, EndpointConfig, Runtime, ServerConfig};
use socket2::{Domain, Protocol, Socket, Type};

use super::emulation::Emulation;
use super::emulation::socket::EmulatedSocket;
use super::limits::SOCKET_BUFFER;
use super::tasks::TaskSpawner;
use crate::SetupError;

/// Starts QUIC on a new socket. With a `server` configuration, the endpoint accepts connections.
pub(super) fn open(
    address: SocketAddr,
    server: Option<ServerConfig>,
    emulation: Option<&Emulation>,
    spawner: &TaskSpawner,
) -> Result<Endpoint, SetupError> {
    let endpoint = bind(address).and_then(|socket| {
        let mut socket = spawner.wrap_udp_socket(socket)?;
        if let Some(emulation) = emulation {
            socket = Arc::new(EmulatedSocket::new(socket, emulation, spawner));
        }
        Endpoint::new_with_abstract_socket(EndpointConfig::default(), server, socket, Arc::new(spawner.clone()))
    });
    endpoint.map_err(|error| match error.kind() {
        ErrorKind::AddrInUse => SetupError::AddressInUse(address),
        ErrorKind::AddrNotAvailable if !address.ip().is_loopback() => SetupError::ForeignAddress(address),
        ErrorKind::PermissionDenied if address.port() != 0 => SetupError::PortForbidden(address),
        _ => SetupError::Socket(address, error),
    })
}

fn bind(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, Some(Protocol::UDP))?;
    // These options are optional: the socket still works if the system refuses them.
    let _ = socket.set_recv_buffer_size(SOCKET_BUFFER);
    let _ = socket.set_send_buffer_size(SOCKET_BUFFER);
    if address.is_ipv6() {
        let _ = socket.set_only_v6(false);
    }
    socket.bind(&address.into())?;
    Ok(socket.into())
}
