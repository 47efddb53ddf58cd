//! The one guard on requests to addresses that users chose, so that none of them reaches into the operator's network.

use std::{
    error::Error,
    fmt,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::{Arc, LazyLock},
};

use ipnet::IpNet;
use reqwest::{
    ClientBuilder,
    dns::{Addrs, Name, Resolve, Resolving},
    redirect::Policy,
};
use url::{Host, Url};

/// The IPv4 ranges that the internet does not route, and those within IPv6's global unicast range.
static RESERVED: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let ranges = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 \
                  192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 2001::/23 2001:db8::/32";
    ranges
        .split_whitespace()
        .filter_map(|range| range.parse().ok())
        .collect()
});

#[derive(Clone, Debug, Default)]
pub struct Guard {
    allowed: Arc<[IpNet]>,
}

#[derive(Debug)]
pub struct Refused(String);

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Error for Refused {}

fn not_public(what: impl fmt::Display) -> Refused {
    Refused(format!(
        "{what} is not a public address, and is not listed in MUSTER_OUTBOUND_ALLOW"
    ))
}

impl Guard {
    /// Public addresses are always allowed.
    pub fn allowing(ranges: Vec<IpNet>) -> Self {
        Guard {
            allowed: ranges.into(),
        }
    }

    pub fn permits(&self, address: IpAddr) -> bool {
        let address = unwrapped(address);
        let global_unicast = match address {
            IpAddr::V4(_) => true,
            IpAddr::V6(address) => address.segments()[0] >> 13 == 0b001,
        };
        let within = |ranges: &[IpNet]| ranges.iter().any(|range| range.contains(&address));
        within(&self.allowed) || (global_unicast && !within(&RESERVED))
    }

    /// Checks what can be told without a lookup. A name is checked when it is resolved.
    pub fn check(&self, url: &Url) -> Result<(), Refused> {
        let address: IpAddr = match url.host() {
            _ if !matches!(url.scheme(), "http" | "https") => {
                return Err(Refused("only http and https are allowed".into()));
            }
            Some(Host::Ipv4(address)) => address.into(),
            Some(Host::Ipv6(address)) => address.into(),
            _ => return Ok(()),
        };
        if self.permits(address) {
            Ok(())
        } else {
            Err(not_public(address))
        }
    }

    /// The permitted addresses of a host. Dial these, and never look the name up again.
    pub async fn lookup(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>, Refused> {
        let found = tokio::net::lookup_host((host.trim_matches(['[', ']']), port)).await;
        let found =
            found.map_err(|cause| Refused(format!("{host} cannot be resolved: {cause}")))?;
        let permitted: Vec<_> = found.filter(|address| self.permits(address.ip())).collect();
        if permitted.is_empty() {
            Err(not_public(host))
        } else {
            Ok(permitted)
        }
    }

    /// A client that dials only permitted addresses, after each redirect too. [`Guard::check`] the first URL yourself.
    pub fn client(&self) -> ClientBuilder {
        let guard = self.clone();
        let redirects = Policy::custom(move |hop| match guard.check(hop.url()) {
            Err(refused) => hop.error(refused),
            Ok(()) if hop.previous().len() > 5 => hop.error("too many redirects"),
            Ok(()) => hop.follow(),
        });
        // A proxy would resolve names out of our sight.
        let client = ClientBuilder::new()
            .no_proxy()
            .user_agent(concat!("muster/", env!("CARGO_PKG_VERSION")));
        client
            .dns_resolver(Arc::new(self.clone()))
            .redirect(redirects)
    }
}

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let guard = self.clone();
        Box::pin(
            async move { Ok(Box::new(guard.lookup(name.as_str(), 0).await?.into_iter()) as Addrs) },
        )
    }
}

/// The IPv4 address inside a mapped, NAT64 or 6to4 address, which is where its packets end up.
fn unwrapped(address: IpAddr) -> IpAddr {
    let IpAddr::V6(v6) = address.to_canonical() else {
        return address.to_canonical();
    };
    let v4 =
        |high: u16, low: u16| Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into();
    match v6.segments() {
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => v4(high, low),
        _ => address,
    }
}

/// Why a request failed, without its URL, which can hold a secret.
pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_and_listed_addresses_are_permitted() {
        let permitted = |guard: &Guard, list: &'static str| {
            Vec::from_iter(
                list.split(' ')
                    .filter(|it| guard.permits(it.parse().unwrap())),
            )
        };
        let closed = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.1 169.254.1.1 172.31.255.255 192.168.0.1 224.0.0.1 255.255.255.255 \
                      :: ::1 fc00::1 fe80::1 ff02::1 ::ffff:127.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:7f00:1::";
        assert_eq!(permitted(&Guard::default(), closed), [""; 0]);
        let listed = Guard::allowing(vec!["127.0.0.0/8".parse().unwrap()]);
        assert_eq!(
            permitted(&listed, closed),
            ["127.0.0.1", "::ffff:127.0.0.1", "2002:7f00:1::"]
        );
        assert_eq!(
            permitted(
                &Guard::default(),
                "172.32.0.1 100.128.0.1 2a00::1 64:ff9b::ac20:1"
            )
            .len(),
            4
        );
    }

    #[test]
    fn every_spelling_of_an_address_in_a_url_is_checked() {
        for url in [
            "http://127.1/",
            "http://2130706433/",
            "http://0x7f.0.0.1/",
            "http://[::ffff:7f00:1]/",
            "ftp://example.com/",
        ] {
            assert!(
                Guard::default().check(&url.parse().unwrap()).is_err(),
                "{url}"
            );
        }
        assert!(
            Guard::default()
                .check(&"https://example.com/".parse().unwrap())
                .is_ok()
        );
    }
}
