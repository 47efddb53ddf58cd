//! Decides whether a repository may be fetched, and writes the git configuration that lets git
//! reach that repository and nothing else.

use std::{net::IpAddr, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_common::outbound::Guard;
use reqwest::{
    header::{AUTHORIZATION, LOCATION},
    redirect,
};
use url::Url;

use super::{
    location::{Location, SshLocation},
    ssh::Ssh,
};
use crate::{
    config::{Config, GitCredential},
    error::{CheckError, Result},
    fetch,
};

/// The start of every configuration. It forbids all protocols, and the rest allows one.
const BASE_CONFIGURATION: &str = "\
[safe]
directory = *
[transfer]
fsckObjects = false
[gc]
auto = 0
[maintenance]
auto = false
[protocol]
allow = never
";

/// Lets a partial clone on this machine be asked for only the objects that it has.
const LOCAL_CONFIGURATION: &str = "\
[uploadpack]
allowFilter = true
allowAnySHA1InWant = true
";

/// What git asks an HTTP server for first.
const REFS_PATH: &str = "/info/refs";
const REFS_QUERY: &str = "service=git-upload-pack";

const HTTPS_PORT: u16 = 443;

/// Where a repository is fetched from, and with what rights.
#[derive(Clone)]
pub struct Remote<'a> {
    pub config: &'a Config,
    pub guard: &'a Guard,
    pub location: Location,
    /// The task's owner chose the location. One that only a claim names gets no credential and no
    /// look at the runner's disk, or an agent could have any repository read out to it.
    pub is_trusted: bool,
}

impl<'a> Remote<'a> {
    /// The text of git's configuration. The error says why the repository may not be fetched.
    /// Files that the transport needs are written in `dir`.
    pub async fn git_configuration(&self, dir: &Path) -> Result<String> {
        let transport = match &self.location {
            Location::Local(_) => self.local_configuration()?,
            Location::Http(url) => self.http_configuration(url).await?,
            Location::Ssh(location) => {
                let ssh = self.ssh(location, dir).await?;
                format!("{}{}", allow_protocol("ssh"), ssh.git_configuration())
            }
        };
        Ok(format!("{BASE_CONFIGURATION}{transport}"))
    }

    /// The same rights, at another location.
    pub fn at(&self, location: Location) -> Self {
        Remote {
            location,
            ..self.clone()
        }
    }

    /// The value of the `Authorization` header, if the operator gave a credential for here.
    pub fn authorization(&self) -> Option<String> {
        match self.credential()? {
            GitCredential::Header(value) => Some(value.clone()),
            GitCredential::Basic { user, token } => {
                let encoded = BASE64_STANDARD.encode(format!("{user}:{token}"));
                Some(format!("Basic {encoded}"))
            }
            GitCredential::Ssh { .. } => None,
        }
    }

    /// The credential with the longest prefix that the location is under.
    pub fn credential(&self) -> Option<&'a GitCredential> {
        let covers = |prefix: &str| {
            Location::parse(prefix).is_ok_and(|prefix| self.location.is_under(&prefix))
        };
        let (_, credential) = self
            .config
            .git
            .iter()
            .filter(|(prefix, _)| self.is_trusted && covers(prefix))
            .max_by_key(|(prefix, _)| prefix.len())?;
        Some(credential)
    }

    /// Sets `ssh` up in `dir`, to reach this one server with the operator's key.
    pub async fn ssh(&self, location: &SshLocation, dir: &Path) -> Result<Ssh> {
        let Some(GitCredential::Ssh {
            ssh_key,
            known_hosts,
        }) = self.credential()
        else {
            return Err(CheckError::permanent(format!(
                "this runner has no SSH key for {}: give it one under [git] in its configuration",
                self.location
            )));
        };

        let address = self
            .permitted_address(&location.host, location.port)
            .await?;
        Ssh::set_up(dir, location, address, ssh_key, known_hosts)
    }

    /// Where the server says that the repository has moved to. Git follows no redirect by itself,
    /// since the guard could not see where it went.
    pub async fn follow_redirect(&self, url: &Url) -> Result<Self> {
        let base = url.as_str().trim_end_matches('/');
        let client = self.guard.client().redirect(redirect::Policy::none());
        let client = fetch::build_client(client.timeout(self.config.limits.timeout()))?;

        let mut request = client.get(format!("{base}{REFS_PATH}?{REFS_QUERY}"));
        if let Some(authorization) = self.authorization() {
            request = request.header(AUTHORIZATION, authorization);
        }
        let response = fetch::send(request).await?;

        let target = response.headers.get(LOCATION);
        let Some(mut target) = target.and_then(|value| url.join(value.to_str().ok()?).ok()) else {
            return Err(CheckError::transient("a redirect led nowhere"));
        };
        let path = target.path().trim_end_matches(REFS_PATH).to_owned();
        target.set_path(&path);
        target.set_query(None);

        if target.origin() != url.origin() {
            return Err(CheckError::permanent(format!(
                "{url} redirects to another host; if the repository is at {target}, name that"
            )));
        }
        Ok(self.at(Location::Http(target)))
    }

    fn local_configuration(&self) -> Result<String> {
        if self.config.local_repos != Some(true) || !self.is_trusted {
            return Err(CheckError::permanent(
                "this runner does not fetch repositories from its own disk",
            ));
        }
        Ok(allow_protocol("file") + LOCAL_CONFIGURATION)
    }

    async fn http_configuration(&self, url: &Url) -> Result<String> {
        self.guard.check(url).map_err(CheckError::permanent)?;

        let mut lines = allow_protocol(url.scheme());
        lines += "[http]\n";
        lines += "followRedirects = false\n";
        lines += &self.route_to(url).await?;

        if let Some(authorization) = self.authorization() {
            let header = format!("Authorization: {authorization}");
            lines += &format!("extraHeader = {header:?}\n");
        }
        Ok(lines)
    }

    /// The line that tells git what to dial: the proxy, or an address that the guard permitted.
    async fn route_to(&self, url: &Url) -> Result<String> {
        let host = url.host_str().unwrap_or_default();
        if let Some(proxy) = self.guard.proxy_for(host) {
            let checked = self.guard.check_resolved(url).await;
            checked.map_err(CheckError::transient)?;
            return Ok(format!("proxy = {:?}\n", proxy.url()));
        }
        if url.domain().is_none() {
            return Ok(String::new());
        }

        let port = url.port_or_known_default().unwrap_or(HTTPS_PORT);
        let address = match self.permitted_address(host, port).await? {
            IpAddr::V4(address) => address.to_string(),
            IpAddr::V6(address) => format!("[{address}]"),
        };
        Ok(format!("curloptResolve = {host}:{port}:{address}\n"))
    }

    /// The host's first IPv4 address that the guard permits, or else its first IPv6 one.
    async fn permitted_address(&self, host: &str, port: u16) -> Result<IpAddr> {
        let permitted = self.guard.lookup(host, port).await;
        let permitted = permitted.map_err(CheckError::transient)?;

        let addresses = permitted.iter().map(|address| address.ip());
        addresses
            .min_by_key(IpAddr::is_ipv6)
            .ok_or_else(|| CheckError::transient(format!("{host} has no address")))
    }
}

fn allow_protocol(name: &str) -> String {
    format!("[protocol \"{name}\"]\nallow = always\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONFIG: &str = r#"
        [git]
        "https://git.example.com" = "Bearer host"
        "https://git.example.com/team/" = { user = "ci", token = "hunter2" }"#;

    fn authorization(url: &str, is_trusted: bool) -> Option<String> {
        let remote = Remote {
            config: &Config::parse(CONFIG).unwrap(),
            guard: &Guard::default(),
            location: Location::parse(url).unwrap(),
            is_trusted,
        };
        remote.authorization()
    }

    #[test]
    fn the_credential_with_the_longest_prefix_is_sent() {
        let of_team = authorization("https://git.example.com/team/shop.git", true);
        let of_host = authorization("https://git.example.com/other/shop.git", true);

        assert_eq!(of_team.unwrap(), "Basic Y2k6aHVudGVyMg==");
        assert_eq!(of_host.unwrap(), "Bearer host");
    }

    #[test]
    fn a_location_that_a_claim_chose_gets_no_credential() {
        assert_eq!(authorization("https://git.example.com/a.git", false), None);
    }
}
