//! The addresses at which a listener can be reached.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use crate::SetupError;
use crate::invite::read_address;

/// The address for the invite. If `stated` has no port, it gets the listener's.
pub fn public(bound: SocketAddr, stated: Option<&str>) -> Result<String, SetupError> {
    let Some(stated) = stated.map(str::trim) else {
        let interface = bound.ip().is_unspecified().then(|| outward_interface(bound.is_ipv6())).flatten();
        return Ok(interface.map_or_else(|| nearby(bound), |ip| SocketAddr::new(ip, bound.port()).to_string()));
    };
    let lacks_port = !stated.contains(':') || stated.ends_with(']') || stated.parse::<Ipv6Addr>().is_ok();
    let whole = if lacks_port { format!("{stated}:{}", bound.port()) } else { stated.into() };
    read_address(&whole).ok_or_else(|| SetupError::PublicAddress(stated.into()))
}

/// The address at which processes on this machine reach the listener.
pub(super) fn nearby(bound: SocketAddr) -> String {
    let ip = match bound.ip() {
        IpAddr::V4(ip) if ip.is_unspecified() => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(ip) if ip.is_unspecified() => Ipv6Addr::LOCALHOST.into(),
        ip => ip,
    };
    SocketAddr::new(ip, bound.port()).to_string()
}

fn outward_interface(is_ipv6: bool) -> Option<IpAddr> {
    let interfaces = if_addrs::get_if_addrs().ok()?.into_iter();
    let usable = interfaces.filter(|it| it.is_oper_up() && !it.is_loopback() && !it.is_link_local());
    usable.map(|interface| interface.ip()).find(|ip| ip.is_ipv6() == is_ipv6)
}
