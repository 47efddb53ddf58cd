//! Which web pages may send requests.
//!
//! Any content type is read as JSON, so without this a page could post to a server on its visitor's
//! network. A page can also point its own name at such a server, so that `Origin` and `Host` agree.

use std::net::IpAddr;

use http::{HeaderMap, header};
use muster_common::{Error, Result};
use tonic::Code;
use url::{Host, Url};

const ANOTHER_ORIGIN: &str = "requests from pages of another origin are refused; \
                              behind a proxy, set MUSTER_PUBLIC_URL to the address that people use";
const UNKNOWN_NAME: &str = "this server is not known by the name that the page has; \
                            set MUSTER_PUBLIC_URL to it, or list it in MUSTER_ALLOWED_HOSTS";

pub struct Origins {
    public_url: Option<Url>,
    /// The server's names, beside `localhost` and its addresses. `None` if any name will do.
    names: Option<Vec<String>>,
}

impl Origins {
    pub fn new(listens_on: IpAddr, public_url: Option<&str>, allowed_hosts: Vec<String>) -> Self {
        let knows_its_names = listens_on.is_loopback() || !allowed_hosts.is_empty();
        Origins {
            public_url: public_url.and_then(|url| url.parse().ok()),
            names: knows_its_names.then_some(allowed_hosts),
        }
    }

    /// A request with no `Origin` is a program's, or one with which a page can change nothing.
    pub fn check(&self, headers: &HeaderMap) -> Result<()> {
        let Some(sent) = headers.get(header::ORIGIN) else {
            return Ok(());
        };
        let sent = sent.to_str().unwrap_or_default();
        let origin: Url = sent.parse().map_err(|_| refusal(ANOTHER_ORIGIN))?;

        if self.public_url.as_ref().map(Url::origin) == Some(origin.origin()) {
            return Ok(());
        }
        if !is_of_requested_host(sent, headers) {
            return Err(refusal(ANOTHER_ORIGIN));
        }
        if !self.is_own_name(&origin) {
            return Err(refusal(UNKNOWN_NAME));
        }
        Ok(())
    }

    fn is_own_name(&self, origin: &Url) -> bool {
        let Some(names) = &self.names else {
            return true;
        };
        // An address cannot be pointed elsewhere, as a name can.
        let Some(Host::Domain(name)) = origin.host() else {
            return true;
        };

        name == "localhost"
            || name.ends_with(".localhost")
            || self.public_url.as_ref().and_then(Url::domain) == Some(name)
            || names.iter().any(|known| known.eq_ignore_ascii_case(name))
    }
}

fn is_of_requested_host(origin: &str, headers: &HeaderMap) -> bool {
    let Some((_scheme, authority)) = origin.split_once("://") else {
        return false;
    };
    let Some(host) = headers.get(header::HOST) else {
        return false;
    };
    authority.as_bytes().eq_ignore_ascii_case(host.as_bytes())
}

fn refusal(message: &str) -> Error {
    Error::new(Code::PermissionDenied, "cross_origin", message)
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOOPBACK: [u8; 4] = [127, 0, 0, 1];
    const EVERYWHERE: [u8; 4] = [0, 0, 0, 0];

    fn allows(origins: &Origins, host: &str, origin: &str) -> bool {
        let headers = HeaderMap::from_iter([
            (header::HOST, host.parse().unwrap()),
            (header::ORIGIN, origin.parse().unwrap()),
        ]);
        origins.check(&headers).is_ok()
    }

    #[test]
    fn an_origin_must_name_the_requested_host_and_port() {
        let origins = Origins::new(EVERYWHERE.into(), None, Vec::new());
        let from = |origin| allows(&origins, "muster.test:8080", origin);

        assert!(from("https://Muster.test:8080"));
        assert!(!from("http://muster.test"));
        assert!(!from("http://other.test:8080"));
        assert!(!from("null"));
        assert!(origins.check(&HeaderMap::new()).is_ok());
    }

    #[test]
    fn on_loopback_only_the_servers_own_names_will_do() {
        let origins = Origins::new(LOOPBACK.into(), None, vec!["Dev.test".into()]);
        let at = |host| allows(&origins, host, &format!("http://{host}"));

        for host in [
            "localhost:1",
            "a.localhost",
            "127.0.0.1",
            "[::1]:1",
            "dev.test:1",
        ] {
            assert!(at(host), "{host}");
        }
        assert!(!at("rebound.test:1"));
        assert!(!at("127.0.0.1.rebound.test"));
    }

    #[test]
    fn the_public_address_will_do_whatever_host_a_proxy_asks_for() {
        let public_url = Some("https://muster.test:443/");
        let origins = Origins::new(LOOPBACK.into(), public_url, Vec::new());

        assert!(allows(&origins, "127.0.0.1:8080", "https://muster.test"));
        assert!(!allows(&origins, "127.0.0.1:8080", "http://muster.test"));
    }
}
