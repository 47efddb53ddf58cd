//! Whose share a request counts against.

use std::net::{IpAddr, Ipv6Addr};

use http::{HeaderMap, header::AUTHORIZATION};

use crate::auth::{self, KeyHash};

/// Where a request comes from. Its key may not have been checked yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sender {
    pub(super) address: IpAddr,
    pub(super) key: Option<KeyHash>,
}

impl Sender {
    pub fn new(address: IpAddr, headers: &HeaderMap) -> Self {
        Sender {
            address: subscriber(address),
            key: auth::bearer_hash(headers, AUTHORIZATION.as_str()),
        }
    }

    pub fn key(&self) -> Option<KeyHash> {
        self.key
    }
}

/// The address that stands for a subscriber, who in IPv6 holds a whole /64.
pub fn subscriber(address: IpAddr) -> IpAddr {
    const NETWORK_BITS: u128 = u128::MAX << 64;

    match address.to_canonical() {
        IpAddr::V4(address) => address.into(),
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() & NETWORK_BITS).into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn subscriber_of(address: &str) -> String {
        subscriber(address.parse().unwrap()).to_string()
    }

    #[test]
    fn an_ipv6_subscriber_is_counted_by_its_network() {
        assert_eq!(subscriber_of("2001:db8:1:2:3:4:5:6"), "2001:db8:1:2::");
    }

    #[test]
    fn a_mapped_ipv4_address_is_counted_as_itself() {
        assert_eq!(subscriber_of("::ffff:192.0.2.7"), "192.0.2.7");
    }
}
