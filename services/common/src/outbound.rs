//! The guard on requests to addresses that users chose, such as webhooks and HTTP checks.
//!
//! It keeps such a request out of the operator's own network. It is written here because it must
//! judge the very address that is dialled, after every lookup and redirect, and must admit the
//! ranges that the operator lists.

use std::{
    error::Error,
    fmt::Display,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
};

use ipnet::IpNet;
use reqwest::{
    ClientBuilder,
    dns::{Addrs, Name, Resolve, Resolving},
    redirect::Policy,
};
use url::{Host, Url};

const MAX_REDIRECTS: usize = 5;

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
        }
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

    /// The permitted addresses of a host. Dial these, and never look the name up again.
    pub async fn lookup(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>, Refused> {
        let without_brackets = host.trim_matches(['[', ']']);
        let permitted: Vec<_> = tokio::net::lookup_host((without_brackets, port))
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
        ClientBuilder::new()
            // A proxy would resolve names where the guard cannot see them.
            .no_proxy()
            .user_agent(concat!("muster/", env!("CARGO_PKG_VERSION")))
            .dns_resolver(Arc::new(self.clone()))
            .redirect(redirects)
    }
}

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(async move {
            let permitted = guard.lookup(name.as_str(), 0).await?;
            Ok(Box::new(permitted.into_iter()) as Addrs)
        })
    }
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
