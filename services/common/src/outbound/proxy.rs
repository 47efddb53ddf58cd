//! The operator's HTTP proxy, and the hosts that are reached without it.

use std::{
    env, fmt, io,
    net::{IpAddr, SocketAddr},
};

use ipnet::IpNet;
use tokio::net::lookup_host;
use url::{Position, Url};

/// The hosts that are reached directly when `NO_PROXY` is not set.
const DEFAULT_NO_PROXY: &str = "localhost,127.0.0.1,::1";

/// The proxy's alias in a request to an address, which has no name to judge.
pub(super) const ALIAS_FOR_ADDRESSES: &str = "proxy.invalid";

const HTTP_PORT: u16 = 80;

pub struct Proxy {
    url: Url,
    /// Names, addresses and ranges, with commas between them. A name covers its subdomains.
    no_proxy: String,
}

impl Proxy {
    pub(super) fn new(url: Url) -> Self {
        let listed = env::var("no_proxy").or_else(|_| env::var("NO_PROXY"));
        Proxy::bypassed_for(url, listed.as_deref().unwrap_or(DEFAULT_NO_PROXY))
    }

    pub(super) fn bypassed_for(url: Url, no_proxy: &str) -> Self {
        let no_proxy = no_proxy.to_lowercase();
        Proxy { url, no_proxy }
    }

    /// The URL for other programs, with its password. It always has a port, since curl's default
    /// for a proxy is not 80.
    pub fn url(&self) -> String {
        format!("{}:{}", &self.url[..Position::AfterHost], self.port())
    }

    pub fn no_proxy(&self) -> &str {
        &self.no_proxy
    }

    pub(super) fn is_used_for(&self, host: &str) -> bool {
        let host = host.trim_matches(['[', ']']).trim_end_matches('.');
        let mut entries = self.no_proxy.split(',').map(str::trim);
        !entries.any(|entry| covers(entry, host))
    }

    /// The proxy's URL under the name of `target`, or `None` if that is reached directly.
    ///
    /// A client resolves only its proxy's name. With this alias it asks the guard about the
    /// target's, for every connection and after every redirect, and is given the proxy's address.
    pub(super) fn alias_for(&self, target: &Url) -> Option<String> {
        if !self.is_used_for(target.host_str()?) {
            return None;
        }
        let name = target.domain().unwrap_or(ALIAS_FOR_ADDRESSES);
        let scheme_and_user = &self.url[..Position::BeforeHost];
        Some(format!("{scheme_and_user}{name}:{}", self.port()))
    }

    pub(super) async fn addresses(&self) -> io::Result<Vec<SocketAddr>> {
        let host = self.url.host_str().unwrap_or_default();
        let addresses = lookup_host((host.trim_matches(['[', ']']), self.port())).await?;
        Ok(addresses.collect())
    }

    fn port(&self) -> u16 {
        self.url.port_or_known_default().unwrap_or(HTTP_PORT)
    }
}

/// Leaves the password out.
impl fmt::Debug for Proxy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.url[Position::BeforeHost..Position::AfterPort])
    }
}

/// Whether an entry of `NO_PROXY` stands for this host.
fn covers(entry: &str, host: &str) -> bool {
    if entry == "*" {
        return true;
    }
    if let Ok(address) = host.parse::<IpAddr>() {
        let range = entry.parse::<IpNet>();
        return entry.parse() == Ok(address) || range.is_ok_and(|range| range.contains(&address));
    }

    let domain = entry.trim_start_matches('*').trim_matches('.');
    host == domain || host.ends_with(&format!(".{domain}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn proxy(no_proxy: &str) -> Proxy {
        Proxy::bypassed_for("http://jo:hunter2@gate".parse().unwrap(), no_proxy)
    }

    #[test]
    fn no_proxy_lists_domains_addresses_and_ranges() {
        let proxy = proxy(".Corp.example, 10.0.0.0/8,::1,");

        for host in ["corp.example", "git.corp.example.", "10.1.2.3", "[::1]"] {
            assert!(!proxy.is_used_for(host), "{host}");
        }
        for host in ["notcorp.example", "11.1.2.3"] {
            assert!(proxy.is_used_for(host), "{host}");
        }
    }

    #[test]
    fn other_programs_are_given_the_port() {
        assert_eq!(proxy("").url(), "http://jo:hunter2@gate:80");
    }

    #[test]
    fn the_password_is_not_printed() {
        assert_eq!(format!("{:?}", proxy("")), "gate");
    }
}
