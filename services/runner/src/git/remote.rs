//! Decides whether a repository may be fetched, and writes the git configuration that lets git
//! reach that repository and nothing else.

use std::{collections::BTreeMap, net::SocketAddr, path::PathBuf};

use muster_common::outbound::Guard;
use url::Url;

use crate::{
    config::Config,
    error::{CheckError, Result},
};

/// The start of every configuration. It forbids all protocols, and the rest allows one.
const BASE_CONFIGURATION: &str = "\
[safe]
directory = *
[transfer]
fsckObjects = false
[protocol]
allow = never
";

const HTTPS_PORT: u16 = 443;

/// Where a task's repository is fetched from.
pub struct Remote<'a> {
    pub config: &'a Config,
    pub guard: &'a Guard,
    pub url: &'a str,
}

impl Remote<'_> {
    /// Where the repository lies, if it is on this machine.
    pub fn local_path(&self) -> Option<PathBuf> {
        if self.url.starts_with('/') {
            return Some(self.url.into());
        }
        Url::parse(self.url).ok()?.to_file_path().ok()
    }

    /// The text of git's configuration. The error says why the repository may not be fetched.
    pub async fn git_configuration(&self) -> Result<String> {
        let transport = match self.local_path() {
            Some(_) => self.local_configuration()?,
            None => self.http_configuration().await?,
        };
        Ok(format!("{BASE_CONFIGURATION}{transport}"))
    }

    fn local_configuration(&self) -> Result<String> {
        if !self.config.local_repos {
            return Err(CheckError::permanent(
                "this runner does not fetch repositories from its own disk",
            ));
        }
        Ok(allow_protocol("file"))
    }

    async fn http_configuration(&self) -> Result<String> {
        let url = parse_canonical(self.url)?;
        self.guard.check(&url).map_err(CheckError::permanent)?;

        let host = url.host_str().unwrap_or_default();
        let port = url.port_or_known_default().unwrap_or(HTTPS_PORT);
        let addresses = self
            .guard
            .lookup(host, port)
            .await
            .map_err(CheckError::transient)?;

        let mut lines = allow_protocol(url.scheme());
        lines += "[http]\n";
        lines += "followRedirects = false\n";

        // Git must dial an address that the guard permitted, and not look the name up again.
        if url.domain().is_some()
            && let Some(address) = preferred_address(&addresses)
        {
            lines += &format!("curloptResolve = {host}:{port}:{address}\n");
        }

        if let Some(credential) = credential_for(&self.config.git, &url) {
            let header = format!("Authorization: {credential}");
            lines += &format!("extraHeader = {header:?}\n");
        }
        Ok(lines)
    }
}

fn allow_protocol(name: &str) -> String {
    format!("[protocol \"{name}\"]\nallow = always\n")
}

/// Git must read the host as the guard does, so only a URL's one canonical spelling is taken.
fn parse_canonical(text: &str) -> Result<Url> {
    if let Ok(url) = Url::parse(text) {
        let canonical = url.as_str().trim_end_matches('/');
        if canonical.eq_ignore_ascii_case(text.trim_end_matches('/')) {
            return Ok(url);
        }
    }
    Err(CheckError::permanent(
        "the repository's URL is not in its plain form",
    ))
}

/// The first IPv4 address, or else the first IPv6 one in brackets, as curl takes it.
fn preferred_address(addresses: &[SocketAddr]) -> Option<String> {
    let address = addresses.iter().min_by_key(|address| address.is_ipv6())?;
    let with_port = address.to_string();
    let (without_port, _) = with_port.rsplit_once(':')?;
    Some(without_port.into())
}

/// The credential with the longest prefix that `url` is under. A prefix covers whole segments.
fn credential_for<'a>(credentials: &'a BTreeMap<String, String>, url: &Url) -> Option<&'a str> {
    let covers_url = |prefix: &str| {
        let rest = url.as_str().strip_prefix(prefix.trim_end_matches('/'));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };

    // The map is sorted, so of the prefixes that match, the longest is the last.
    let (_, credential) = credentials.iter().rfind(|(prefix, _)| covers_url(prefix))?;
    Some(credential)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn credential(url: &str) -> Option<String> {
        let credentials = BTreeMap::from([
            ("https://git.example.com".into(), "host".into()),
            ("https://git.example.com/team/".into(), "team".into()),
        ]);
        credential_for(&credentials, &url.parse().unwrap()).map(String::from)
    }

    #[test]
    fn the_credential_with_the_longest_prefix_is_sent() {
        let found = credential("https://git.example.com/team/shop.git");

        assert_eq!(found.unwrap(), "team");
    }

    #[test]
    fn a_prefix_covers_only_whole_segments() {
        let other_team = credential("https://git.example.com/teammate/shop.git");
        let other_host = credential("https://git.example.com.example.org/shop.git");

        assert_eq!(other_team.unwrap(), "host");
        assert_eq!(other_host, None);
    }

    #[test]
    fn only_the_canonical_spelling_of_a_url_is_taken() {
        assert!(parse_canonical("https://Git.Example.com").is_ok());
        assert!(parse_canonical("https://git.example.com/a/../shop.git").is_err());
        assert!(parse_canonical("git@example.com:shop.git").is_err());
    }

    #[test]
    fn an_ipv4_address_is_preferred() {
        let ipv6 = "[2001:db8::1]:443".parse().unwrap();
        let ipv4 = "192.0.2.1:443".parse().unwrap();

        assert_eq!(preferred_address(&[ipv6, ipv4]).unwrap(), "192.0.2.1");
        assert_eq!(preferred_address(&[ipv6]).unwrap(), "[2001:db8::1]");
    }
}
