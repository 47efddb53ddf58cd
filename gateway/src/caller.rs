//! Where a request comes from: its address, and the page that sent it.

use std::net::{IpAddr, SocketAddr};

use http::{HeaderMap, header};
use ipnet::IpNet;
use muster_common::{Error, Result};
use tonic::Code;

impl crate::Gateway {
    pub(crate) fn address(&self, parts: &http::request::Parts) -> Result<IpAddr> {
        let peer = parts
            .extensions
            .get::<axum::extract::ConnectInfo<SocketAddr>>()
            .ok_or_else(|| Error::internal("no peer"))?;
        Ok(address(peer.ip(), &parts.headers, &self.trusted_proxies))
    }

    /// The address at which the client reached us. It goes into commands that agents run, so it holds nothing odd.
    pub(crate) fn base_url(&self, headers: &HeaderMap) -> String {
        let plain = |host: &&str| {
            host.chars()
                .all(|c| c.is_ascii_alphanumeric() || ".:-[]".contains(c))
        };
        let host = headers
            .get(header::HOST)
            .and_then(|host| host.to_str().ok())
            .filter(plain)
            .unwrap_or("localhost");
        self.public_url
            .clone()
            .unwrap_or_else(|| format!("http://{host}"))
    }
}

/// The nearest address that is not one of our own proxies. Whatever lies beyond it is the client's own word.
fn address(peer: IpAddr, headers: &HeaderMap, proxies: &[IpNet]) -> IpAddr {
    let forwarded = headers
        .get_all("x-forwarded-for")
        .iter()
        .flat_map(|list| list.to_str().unwrap_or_default().split(','));
    let parse = |hop: &str| {
        hop.parse()
            .ok()
            .or_else(|| Some(hop.parse::<SocketAddr>().ok()?.ip()))
    };
    let mut hops = forwarded.rev().map(|hop| parse(hop.trim()));
    let mut address = peer.to_canonical();
    while proxies.iter().any(|proxy| proxy.contains(&address))
        && let Some(Some(hop)) = hops.next()
    {
        address = IpAddr::to_canonical(&hop);
    }
    address
}

/// Any content type is read as JSON, so without this a web page could post to a server on its visitor's network.
pub fn same_origin(headers: &HeaderMap) -> Result<()> {
    let Some(origin) = headers.get(header::ORIGIN) else {
        return Ok(());
    };
    let authority = origin
        .to_str()
        .ok()
        .and_then(|origin| Some(origin.split_once("://")?.1));
    match (authority, headers.get(header::HOST)) {
        (Some(authority), Some(host))
            if authority.as_bytes().eq_ignore_ascii_case(host.as_bytes()) =>
        {
            Ok(())
        }
        _ => Err(Error::new(
            Code::PermissionDenied,
            "cross_origin",
            "requests from pages of another origin are refused",
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forwarded_addresses_count_only_as_far_as_trusted_proxies_vouch_for_them() {
        let mut headers = HeaderMap::new();
        headers.insert(
            "x-forwarded-for",
            "192.0.2.1, 192.0.2.2:443, 127.0.0.2".parse().unwrap(),
        );
        let from =
            |proxies: &[IpNet]| address([127, 0, 0, 1].into(), &headers, proxies).to_string();
        assert_eq!(from(&[]), "127.0.0.1");
        assert_eq!(from(&["127.0.0.1/32".parse().unwrap()]), "127.0.0.2");
        assert_eq!(from(&["127.0.0.0/8".parse().unwrap()]), "192.0.2.2");
    }
}
