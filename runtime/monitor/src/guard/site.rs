//! Keeps other web sites from using a viewer's browser to reach the monitor.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue};
use axum::middleware::Next;
use axum::response::Response;

use crate::MonitorError;
use crate::http_error::HttpError;
use crate::server::LocalIp;

/// The host names that the monitor answers to. Any other name could be an attacker's, pointed at this address by DNS
/// rebinding.
pub(crate) struct AllowedHosts {
    hosts: Vec<NormalizedHost>,
    listens_everywhere: bool,
}

impl AllowedHosts {
    pub(crate) fn new(listener: IpAddr, further_hosts: Vec<String>) -> Result<Self, MonitorError> {
        let names = further_hosts.into_iter().chain(["localhost".into()]);
        let hosts = names.map(|name| NormalizedHost::parse(&name).ok_or(MonitorError::NotAHostName(name)));
        Ok(Self { hosts: hosts.collect::<Result<_, _>>()?, listens_everywhere: listener.is_unspecified() })
    }

    /// The port is not compared, since a tunnel or a container's port mapping changes it.
    fn answers_to(&self, authority: &Authority, local_ip: IpAddr) -> bool {
        let is_own = |ip: IpAddr| ip == local_ip.to_canonical() || (self.listens_everywhere && ip.is_loopback());
        NormalizedHost::parse(authority.host())
            .is_some_and(|host| self.hosts.contains(&host) || matches!(host, NormalizedHost::Address(ip) if is_own(ip)))
    }
}

/// A host name or an IP address, normalized for comparison.
#[derive(PartialEq)]
enum NormalizedHost {
    Address(IpAddr),
    Name(String),
}

impl NormalizedHost {
    fn parse(text: &str) -> Option<Self> {
        let unbracketed = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(text);
        if let Ok(ip) = unbracketed.parse::<IpAddr>() {
            return Some(Self::Address(ip.to_canonical()));
        }
        let is_name =
            !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
        is_name.then(|| Self::Name(text.to_ascii_lowercase()))
    }
}

/// Refuses a request under a foreign host name, or from a foreign origin.
pub(crate) async fn require_own_site(
    State(site): State<Arc<AllowedHosts>>,
    Extension(LocalIp(local_ip)): Extension<LocalIp>,
    request: Request,
    next: Next,
) -> Result<Response, HttpError> {
    let headers = request.headers();
    let authority = only_host(headers).filter(|host| site.answers_to(host, local_ip)).ok_or(HttpError::ForeignHost)?;
    if !headers.get_all(ORIGIN).iter().all(|origin| is_origin_of(origin, &authority)) {
        return Err(HttpError::ForeignOrigin);
    }
    Ok(next.run(request).await)
}

/// Refuses a request that another site's image, script or link caused. Such requests carry no `Origin`, so this checks
/// `Sec-Fetch-AllowedHosts`.
pub(crate) async fn refuse_embedding(request: Request, next: Next) -> Result<Response, HttpError> {
    match request.headers().get("sec-fetch-site") {
        Some(site) if site != "same-origin" && site != "none" => Err(HttpError::ForeignOrigin),
        _ => Ok(next.run(request).await),
    }
}

fn only_host(headers: &HeaderMap) -> Option<Authority> {
    let mut hosts = headers.get_all(HOST).iter();
    let only = hosts.next().filter(|_| hosts.next().is_none())?;
    Authority::try_from(only.as_bytes()).ok().filter(|authority| !authority.as_str().contains('@'))
}

/// Whether `origin` is this host's. It may be `https` if a proxy is in front of the monitor.
fn is_origin_of(origin: &HeaderValue, authority: &Authority) -> bool {
    let parts = origin.to_str().ok().and_then(|origin| origin.split_once("://"));
    matches!(parts, Some(("http" | "https", rest)) if authority == rest)
}
