//! Where a repository is: on this machine, behind HTTP, or behind SSH.

use std::{fmt, path::PathBuf};

use url::Url;

use crate::error::{CheckError, Result};

const SSH_PORT: u16 = 22;

#[derive(Clone, Debug, PartialEq)]
pub enum Location {
    Local(PathBuf),
    Http(Url),
    Ssh(SshLocation),
}

#[derive(Clone, Debug, PartialEq)]
pub struct SshLocation {
    pub user: Option<String>,
    pub host: String,
    pub port: u16,
    /// As the server is told it. It is relative only in the short form, `user@host:path`.
    pub path: String,
}

impl Location {
    pub fn parse(text: &str) -> Result<Self> {
        let location = match text.split_once("://") {
            _ if text.starts_with('/') => Some(Location::Local(text.into())),
            Some(("file", _)) => {
                let path = Url::parse(text)
                    .ok()
                    .and_then(|url| url.to_file_path().ok());
                path.map(Location::Local)
            }
            Some(("http" | "https", _)) => parse_canonical(text).map(Location::Http),
            Some(("ssh", _)) => SshLocation::parse_url(text).map(Location::Ssh),
            Some((scheme, _)) => {
                return Err(CheckError::permanent(format!(
                    "repositories are fetched over HTTP, HTTPS and SSH, and not over {scheme}"
                )));
            }
            None => SshLocation::parse_short(text).map(Location::Ssh),
        };
        location
            .ok_or_else(|| CheckError::permanent("the repository's URL is not in its plain form"))
    }

    /// The location that a submodule's URL means, which may be relative to this one.
    pub fn join(&self, url: &str) -> Result<Self> {
        if !url.starts_with("./") && !url.starts_with("../") {
            return Location::parse(url);
        }

        Ok(match self.clone() {
            Location::Local(path) => Location::Local(path.join(url)),
            Location::Http(mut base) => {
                base.set_path(&join_path(base.path(), url));
                Location::Http(base)
            }
            Location::Ssh(base) => Location::Ssh(SshLocation {
                path: join_path(&base.path, url),
                ..base
            }),
        })
    }

    /// Whether this is `prefix`, or lies under it. A prefix covers whole segments.
    pub fn is_under(&self, prefix: &Location) -> bool {
        let (path, prefix_path) = match (self, prefix) {
            (Location::Http(url), Location::Http(prefix)) if url.origin() == prefix.origin() => {
                (url.path(), prefix.path())
            }
            (Location::Ssh(ssh), Location::Ssh(prefix)) if ssh.is_same_server(prefix) => {
                (ssh.path.as_str(), prefix.path.as_str())
            }
            _ => return false,
        };

        let mut own = segments(path);
        segments(prefix_path).all(|segment| own.next() == Some(segment))
    }
}

/// The location as git takes it.
impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Location::Local(path) => write!(formatter, "{}", path.display()),
            Location::Http(url) => write!(formatter, "{url}"),
            Location::Ssh(ssh) if ssh.path.starts_with('/') => {
                write!(
                    formatter,
                    "ssh://{}:{}{}",
                    ssh.destination(),
                    ssh.port,
                    ssh.path
                )
            }
            Location::Ssh(ssh) => write!(formatter, "{}:{}", ssh.destination(), ssh.path),
        }
    }
}

impl SshLocation {
    /// `user@host`, as `ssh` takes it.
    pub fn destination(&self) -> String {
        match &self.user {
            Some(user) => format!("{user}@{}", self.host),
            None => self.host.clone(),
        }
    }

    /// The name under which `known_hosts` lists the server.
    pub fn known_hosts_name(&self) -> String {
        let host = self.host.trim_matches(['[', ']']);
        match self.port {
            SSH_PORT => host.into(),
            port => format!("[{host}]:{port}"),
        }
    }

    fn is_same_server(&self, other: &SshLocation) -> bool {
        self.host.eq_ignore_ascii_case(&other.host) && self.port == other.port
    }

    fn parse_url(text: &str) -> Option<Self> {
        let url = parse_canonical(text).filter(|url| url.password().is_none())?;
        let location = SshLocation {
            user: Some(url.username().to_owned()).filter(|user| !user.is_empty()),
            host: url.host_str()?.into(),
            port: url.port().unwrap_or(SSH_PORT),
            path: url.path().into(),
        };
        location.is_plain().then_some(location)
    }

    fn parse_short(text: &str) -> Option<Self> {
        let (destination, path) = text.split_once(':')?;
        let (user, host) = destination.split_once('@')?;
        let location = SshLocation {
            user: Some(user.into()),
            host: host.into(),
            port: SSH_PORT,
            path: path.into(),
        };
        location.is_plain().then_some(location)
    }

    /// Whether no part could be read as an option or a command, or lead out from under a prefix.
    fn is_plain(&self) -> bool {
        let is_plain = |text: &str, others: &str| {
            let is_allowed =
                |character: char| character.is_alphanumeric() || others.contains(character);
            !text.starts_with('-') && text.chars().all(is_allowed)
        };

        !self.host.is_empty()
            && is_plain(&self.host, "._-[]:")
            && is_plain(self.user.as_deref().unwrap_or_default(), "._-")
            && is_plain(&self.path, "._-/~+@")
            && segments(&self.path).all(|segment| segment != "..")
    }
}

/// Git must read the host as the guard does, so only a URL's one canonical spelling is taken.
fn parse_canonical(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    let canonical = url.as_str().trim_end_matches('/');
    canonical
        .eq_ignore_ascii_case(text.trim_end_matches('/'))
        .then_some(url)
}

fn segments(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|segment| !segment.is_empty())
}

/// Joins as git does, for which the base is a directory even with no slash at its end.
fn join_path(base: &str, relative: &str) -> String {
    let mut joined: Vec<_> = segments(base).collect();
    for segment in segments(relative) {
        match segment {
            "." => {}
            ".." => joined.truncate(joined.len().saturating_sub(1)),
            _ => joined.push(segment),
        }
    }

    let root = if base.starts_with('/') { "/" } else { "" };
    format!("{root}{}", joined.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn location(text: &str) -> Location {
        Location::parse(text).unwrap()
    }

    #[test]
    fn only_a_plain_spelling_is_taken() {
        assert!(Location::parse("https://Git.Example.com").is_ok());
        for text in [
            "https://git.example.com/a/../shop.git",
            "git://example.com/shop.git",
            "ext::sh -c true",
            "git@-oProxyCommand=x:shop.git",
            "git@example.com:team/../other.git",
            "git@example.com:shop;id",
            "ssh://git:secret@example.com/shop.git",
        ] {
            assert!(Location::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_prefix_covers_whole_segments_on_its_own_host() {
        let prefix = location("https://git.example.com/team/");

        assert!(location("https://git.example.com/team/shop.git").is_under(&prefix));
        assert!(!location("https://git.example.com/teammate/shop.git").is_under(&prefix));
        assert!(!location("https://git.example.com.example.org/team").is_under(&prefix));
    }

    #[test]
    fn both_forms_of_ssh_are_under_one_prefix() {
        let prefix = location("ssh://example.com/team");

        assert!(location("git@example.com:team/shop.git").is_under(&prefix));
        assert!(location("ssh://git@example.com:22/team/shop.git").is_under(&prefix));
        assert!(!location("ssh://git@example.com:23/team/shop.git").is_under(&prefix));
    }

    #[test]
    fn a_relative_url_names_a_neighbour() {
        for base in ["https://example.com/team/", "git@example.com:team/"] {
            let joined = location(&format!("{base}shop.git")).join("../lib.git");

            assert_eq!(joined.unwrap().to_string(), format!("{base}lib.git"));
        }
    }
}
