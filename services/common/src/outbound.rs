//! The guard on requests to addresses that users chose, such as webhooks and HTTP checks.
//!
//! It keeps such a request out of the operator's own network. It is written here because it must
//! judge the very address that is dialled, after every lookup and redirect, and must admit the
//! ranges that the operator lists.
//!
//! With a proxy, it is the proxy that dials. The guard then judges each name before the proxy is
//! told of it.

mod proxy;

use std::{
    error::Error,
    fmt::Display,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use ipnet::IpNet;
use reqwest::{
    ClientBuilder,
    dns::{Addrs, Name, Resolve, Resolving},
    redirect::Policy,
};
use tokio::{net::lookup_host, time::timeout};
use url::{Host, Url};

pub use self::proxy::Proxy;

const MAX_REDIRECTS: usize = 5;

/// Where a proxy is the only way out, lookups of public names often get no answer at all.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(3);

/// The endings of names that no public host has.
const PRIVATE_DOMAINS: [&str; 9] = [
    ".corp",
    ".home",
    ".home.arpa",
    ".internal",
    ".lan",
    ".local",
    ".localdomain",
    ".localhost",
    ".svc",
];

/// The only part of IPv6 that holds public addresses.
const GLOBAL_UNICAST: IpNet = v6(0x2000, 0, 3);

/// The ranges of IPv4, and of [`GLOBAL_UNICAST`], that the internet does not route.
const RESERVED: [IpNet; 15] = [
    v4([0, 0, 0, 0], 8),       // this network
    v4([10, 0, 0, 0], 8),      // private
    v4([100, 64, 0, 0], 10),   // carrier-grade NAT
    v4([127, 0, 0, 0], 8),     // loopback
    v4([169, 254, 0, 0], 16),  // link-local, where clouds serve their metadata
    v4([172, 16, 0, 0], 12),   // private
    v4([192, 0, 0, 0], 24),    // protocol assignments
    v4([192, 0, 2, 0], 24),    // documentation
    v4([192, 168, 0, 0], 16),  // private
    v4([198, 18, 0, 0], 15),   // benchmarking
    v4([198, 51, 100, 0], 24), // documentation
    v4([203, 0, 113, 0], 24),  // documentation
    v4([224, 0, 0, 0], 3),     // multicast, future use and broadcast
    v6(0x2001, 0, 23),         // protocol assignments
    v6(0x2001, 0xdb8, 32),     // documentation
];

const fn v4([a, b, c, d]: [u8; 4], prefix_length: u8) -> IpNet {
    IpNet::new_assert(IpAddr::V4(Ipv4Addr::new(a, b, c, d)), prefix_length)
}

/// An IPv6 range, from the first two groups of its address.
const fn v6(first: u16, second: u16, prefix_length: u8) -> IpNet {
    let address = Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, 0);
    IpNet::new_assert(IpAddr::V6(address), prefix_length)
}

#[derive(Clone, Debug, Default)]
pub struct Guard {
    allowed: Arc<[IpNet]>,
    proxy: Option<Arc<Proxy>>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Refused(String);

impl Refused {
    fn not_public(host: impl Display) -> Self {
        Refused(format!(
            "{host} is not a public address, and is not listed in MUSTER_OUTBOUND_ALLOW"
        ))
    }
}

impl Guard {
    /// A guard that permits these ranges, as well as all public addresses.
    pub fn allowing(ranges: Vec<IpNet>) -> Self {
        Guard {
            allowed: ranges.into(),
            proxy: None,
        }
    }

    /// Sends requests through this `http` proxy, but for those to the hosts in `NO_PROXY`.
    pub fn through_proxy(mut self, url: Option<Url>) -> Self {
        self.proxy = url.map(|url| Arc::new(Proxy::new(url)));
        self
    }

    pub fn proxy(&self) -> Option<&Proxy> {
        self.proxy.as_deref()
    }

    /// The proxy through which this host is reached, if there is one.
    pub fn proxy_for(&self, host: &str) -> Option<&Proxy> {
        self.proxy().filter(|proxy| proxy.is_used_for(host))
    }

    pub fn permits(&self, address: IpAddr) -> bool {
        let address = destination(address);
        let is_listed = self.allowed.iter().any(|range| range.contains(&address));
        is_listed || is_public(address)
    }

    /// Checks what can be told without a lookup. A name is checked when it is resolved.
    pub fn check(&self, url: &Url) -> Result<(), Refused> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Refused("only http and https are allowed".into()));
        }
        let address = match url.host() {
            Some(Host::Ipv4(address)) => IpAddr::V4(address),
            Some(Host::Ipv6(address)) => IpAddr::V6(address),
            Some(Host::Domain(_)) | None => return Ok(()),
        };
        if !self.permits(address) {
            return Err(Refused::not_public(address));
        }
        Ok(())
    }

    /// As [`Guard::check`], and refuses a name that resolves only to addresses that are not
    /// permitted. A name that does not resolve is not refused for that: it may resolve later.
    pub async fn check_resolved(&self, url: &Url) -> Result<(), Refused> {
        self.check(url)?;
        match url.domain() {
            Some(name) => self.judge_name(name, &addresses_of(name).await),
            None => Ok(()),
        }
    }

    fn judge_name(&self, name: &str, addresses: &[IpAddr]) -> Result<(), Refused> {
        let is_permitted = |address: &IpAddr| self.permits(*address);

        let may_be_reached = if self.proxy_for(name).is_none() {
            addresses.is_empty() || addresses.iter().any(is_permitted)
        } else if addresses.is_empty() {
            // The proxy may know the name, which is then all that there is to go by.
            !is_private_name(name)
        } else {
            // The proxy may dial any of them.
            addresses.iter().all(is_permitted)
        };
        if !may_be_reached {
            return Err(Refused::not_public(name));
        }
        Ok(())
    }

    /// The permitted addresses of a host. Dial these, and never look the name up again.
    pub async fn lookup(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>, Refused> {
        let without_brackets = host.trim_matches(['[', ']']);
        let permitted: Vec<_> = lookup_host((without_brackets, port))
            .await
            .map_err(|cause| Refused(format!("{host} cannot be resolved: {cause}")))?
            .filter(|address| self.permits(address.ip()))
            .collect();

        if permitted.is_empty() {
            return Err(Refused::not_public(host));
        }
        Ok(permitted)
    }

    /// A client that dials only permitted addresses, also after a redirect.
    ///
    /// An address that is written in a URL is never resolved, so [`Guard::check`] the first URL.
    pub fn client(&self) -> ClientBuilder {
        let guard = self.clone();
        let redirects = Policy::custom(move |hop| match guard.check(hop.url()) {
            Err(refused) => hop.error(refused),
            Ok(()) if hop.previous().len() > MAX_REDIRECTS => hop.error("too many redirects"),
            Ok(()) => hop.follow(),
        });
        let client = ClientBuilder::new()
            // A proxy from the environment would be told of names that the guard has not judged.
            .no_proxy()
            .user_agent(concat!("muster/", env!("CARGO_PKG_VERSION")))
            .dns_resolver(Arc::new(self.clone()))
            .redirect(redirects);

        match self.proxy.clone() {
            Some(proxy) => client.proxy(reqwest::Proxy::custom(move |url| proxy.alias_for(url))),
            None => client,
        }
    }

    /// What to dial for a request to `name`: its own addresses, or its proxy's.
    async fn addresses_to_dial(&self, name: &str) -> Result<Vec<SocketAddr>, Refused> {
        let Some(proxy) = self.proxy_for(name) else {
            return self.lookup(name, 0).await;
        };
        if name != proxy::ALIAS_FOR_ADDRESSES {
            self.judge_name(name, &addresses_of(name).await)?;
        }

        let addresses = proxy.addresses().await;
        addresses.map_err(|cause| Refused(format!("the proxy cannot be resolved: {cause}")))
    }
}

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let addresses = guard.addresses_to_dial(name.as_str()).await?;
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

/// None, if the name does not resolve in good time.
async fn addresses_of(name: &str) -> Vec<IpAddr> {
    match timeout(LOOKUP_TIMEOUT, lookup_host((name, 0))).await {
        Ok(Ok(addresses)) => addresses.map(|address| address.ip()).collect(),
        Ok(Err(_)) | Err(_) => Vec::new(),
    }
}

fn is_private_name(name: &str) -> bool {
    let name = name.trim_end_matches('.');
    !name.contains('.') || PRIVATE_DOMAINS.iter().any(|domain| name.ends_with(domain))
}

fn is_public(address: IpAddr) -> bool {
    let is_unicast = address.is_ipv4() || GLOBAL_UNICAST.contains(&address);
    is_unicast && !RESERVED.iter().any(|range| range.contains(&address))
}

/// Where packets end up. For a mapped, NAT64 or 6to4 address, that is the IPv4 address inside it.
fn destination(address: IpAddr) -> IpAddr {
    let address = address.to_canonical();
    let IpAddr::V6(outer) = address else {
        return address;
    };
    match outer.segments() {
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into()
        }
        _ => address,
    }
}

/// Why a request failed, without its URL, which can hold a secret.
pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn Error = &error;
    while let Some(source) = cause.source() {
        cause = source;
    }
    cause.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOT_PUBLIC: [&str; 18] = [
        "0.0.0.0",
        "10.1.2.3",
        "100.64.0.1",
        "127.0.0.1",
        "169.254.1.1",
        "172.31.255.255",
        "192.168.0.1",
        "224.0.0.1",
        "255.255.255.255",
        "::",
        "::1",
        "fc00::1",
        "fe80::1",
        "ff02::1",
        "::ffff:127.0.0.1",
        "::10.0.0.1",
        "64:ff9b::a00:1",
        "2002:7f00:1::",
    ];

    fn permitted<'a>(guard: &Guard, addresses: &[&'a str]) -> Vec<&'a str> {
        addresses
            .iter()
            .copied()
            .filter(|address| guard.permits(address.parse().unwrap()))
            .collect()
    }

    #[test]
    fn an_address_that_is_not_public_is_refused() {
        assert_eq!(permitted(&Guard::default(), &NOT_PUBLIC), [""; 0]);
    }

    #[test]
    fn a_public_address_is_permitted() {
        let public = ["172.32.0.1", "100.128.0.1", "2a00::1", "64:ff9b::ac20:1"];
        assert_eq!(permitted(&Guard::default(), &public), public);
    }

    #[test]
    fn a_listed_range_is_permitted_in_each_of_its_forms() {
        let guard = Guard::allowing(vec!["127.0.0.0/8".parse().unwrap()]);
        assert_eq!(
            permitted(&guard, &NOT_PUBLIC),
            ["127.0.0.1", "::ffff:127.0.0.1", "2002:7f00:1::"]
        );
    }

    fn proxied() -> Guard {
        let url = "http://127.0.0.1:3128".parse().unwrap();
        Guard {
            proxy: Some(Arc::new(Proxy::bypassed_for(url, ""))),
            ..Guard::default()
        }
    }

    #[test]
    fn a_proxy_is_told_of_a_name_only_if_all_of_its_addresses_are_permitted() {
        let public = "172.32.0.1".parse().unwrap();
        let mixed = [public, "10.0.0.1".parse().unwrap()];

        assert!(proxied().judge_name("shop.example", &[public]).is_ok());
        assert!(proxied().judge_name("shop.example", &mixed).is_err());
        assert!(Guard::default().judge_name("shop.example", &mixed).is_ok());
    }

    #[test]
    fn a_name_that_only_the_proxy_can_resolve_must_look_public() {
        assert!(proxied().judge_name("shop.example", &[]).is_ok());

        for name in ["wiki", "wiki.", "db.internal", "db.internal."] {
            assert!(proxied().judge_name(name, &[]).is_err(), "{name}");
        }
    }

    #[tokio::test]
    async fn a_name_with_only_private_addresses_is_refused_unless_they_are_listed() {
        let url = "http://localhost/".parse().unwrap();
        let listed = Guard::allowing(vec!["127.0.0.0/8".parse().unwrap()]);

        assert!(Guard::default().check_resolved(&url).await.is_err());
        assert!(listed.check_resolved(&url).await.is_ok());
    }

    #[test]
    fn every_spelling_of_an_address_in_a_url_is_checked() {
        let refused = [
            "http://127.1/",
            "http://2130706433/",
            "http://0x7f.0.0.1/",
            "http://[::ffff:7f00:1]/",
            "ftp://example.com/",
        ];
        let check = |url: &str| Guard::default().check(&url.parse().unwrap());

        for url in refused {
            assert!(check(url).is_err(), "{url}");
        }
        assert!(check("https://example.com/").is_ok());
    }
}
