//! Where a service is to be found.

use std::{io, net::SocketAddr, str::FromStr};

use http::{
    Uri,
    uri::{Authority, PathAndQuery, Scheme},
};

use crate::box_error::BoxError;

/// A service's URL. Its host may stand for several replicas.
#[derive(Clone, Debug)]
pub struct Target {
    scheme: Scheme,
    authority: Authority,
}

impl FromStr for Target {
    type Err = BoxError;

    fn from_str(url: &str) -> Result<Self, BoxError> {
        let parts = url.trim().parse::<Uri>()?.into_parts();
        let scheme = parts
            .scheme
            .filter(|scheme| [Scheme::HTTP, Scheme::HTTPS].contains(scheme))
            .ok_or("no scheme")?;
        let authority = parts.authority.ok_or("no host")?;
        Ok(Target { scheme, authority })
    }
}

impl Target {
    pub(super) fn is_tls(&self) -> bool {
        self.scheme == Scheme::HTTPS
    }

    /// The host, without the brackets of an IPv6 address.
    pub(super) fn host(&self) -> &str {
        self.authority.host().trim_matches(['[', ']'])
    }

    pub(super) fn uri(&self, path: PathAndQuery) -> http::Result<Uri> {
        Uri::builder()
            .scheme(self.scheme.clone())
            .authority(self.authority.clone())
            .path_and_query(path)
            .build()
    }

    /// The address of each replica.
    pub(super) async fn resolve(&self) -> io::Result<Vec<SocketAddr>> {
        let default_port = if self.is_tls() { 443 } else { 80 };
        let port = self.authority.port_u16().unwrap_or(default_port);
        Ok(tokio::net::lookup_host((self.host(), port))
            .await?
            .collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn the_port_is_the_schemes_unless_one_is_written() {
        let expected = [
            ("http://127.0.0.1", "127.0.0.1:80"),
            ("https://127.0.0.1", "127.0.0.1:443"),
            (" https://[::1]:50051 ", "[::1]:50051"),
        ];
        for (url, address) in expected {
            let target: Target = url.parse().unwrap();
            assert_eq!(
                target.resolve().await.unwrap(),
                [address.parse().unwrap()],
                "{url}"
            );
        }
    }

    #[test]
    fn only_http_and_https_urls_are_targets() {
        for url in ["ingest:50051", "grpc://ingest:50051"] {
            assert_eq!(
                url.parse::<Target>().unwrap_err().to_string(),
                "no scheme",
                "{url}"
            );
        }
    }
}
