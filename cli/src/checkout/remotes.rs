//! How this clone relates to a task's repository, and to the branch that its team works towards.

use std::{fs, path::Path};

use url::Url;

use super::{branch, commit_of, git, root, snapshot};

const USUAL_REMOTE: &str = "origin";

/// The branch of another repository into which this one's work is merged.
pub struct Upstream {
    /// Where that repository is, without any credentials.
    pub location: String,
    pub branch: String,
    /// This clone's copy of the branch, such as `refs/remotes/origin/main`.
    pub tracking_ref: String,
}

impl Upstream {
    /// The remote's default branch, or else the one that the current branch tracks.
    ///
    /// The default comes first, since an agent can often push to the branch that it works on.
    pub fn find() -> Option<Upstream> {
        let remote = match location_of(USUAL_REMOTE) {
            Some(_) => USUAL_REMOTE.into(),
            None => git(&["config", &format!("branch.{}.remote", branch()?)]).ok()?,
        };
        let prefix = format!("refs/remotes/{remote}/");

        let candidates = [
            git(&["symbolic-ref", "--quiet", &format!("{prefix}HEAD")]).ok(),
            Some(format!("{prefix}main")),
            Some(format!("{prefix}master")),
            git(&["rev-parse", "--symbolic-full-name", "@{upstream}"]).ok(),
        ];
        let tracking_ref = candidates
            .into_iter()
            .flatten()
            .find(|name| commit_of(name).is_ok())?;

        Some(Upstream {
            location: location_of(&remote)?,
            branch: tracking_ref.strip_prefix(&prefix)?.into(),
            tracking_ref,
        })
    }
}

/// Whether a task's `repo` is this clone, or one of its remotes.
pub fn is_related(repo: &str) -> bool {
    is_this_clone(repo) || remote_at(repo).is_some()
}

pub fn is_this_clone(repo: &str) -> bool {
    let git_dir_of = |dir: &str| {
        let path = git(&["-C", dir, "rev-parse", "--git-common-dir"]).ok()?;
        Path::new(dir).join(path).canonicalize().ok()
    };
    let path = repo.strip_prefix("file://").unwrap_or(repo);

    path.starts_with('/') && git_dir_of(path).is_some_and(|dir| Some(dir) == git_dir_of("."))
}

/// This clone's last sight of the commit at a repository's `reference`.
pub fn last_seen(repo: &str, reference: &str) -> Option<String> {
    if is_this_clone(repo) {
        return commit_of(reference).ok();
    }

    let remote = remote_at(repo)?;
    let branch = reference.strip_prefix("refs/heads/").unwrap_or(reference);
    commit_of(&format!("refs/remotes/{remote}/{branch}")).ok()
}

/// Commits of this clone that the repository has too. `hints` are commits that it is said to have.
pub fn shared_commits(repo: &str, hints: &[String]) -> Vec<String> {
    if is_this_clone(repo) {
        return snapshot::parents();
    }

    let shared: Vec<_> = hints.iter().filter_map(|id| commit_of(id).ok()).collect();
    if !shared.is_empty() {
        return shared;
    }
    let upstream = Upstream::find().and_then(|upstream| commit_of(&upstream.tracking_ref).ok());
    Vec::from_iter(upstream)
}

/// The name of the remote that is at this location.
fn remote_at(repo: &str) -> Option<String> {
    let wanted = identity(repo);
    let remotes = git(&["remote"]).ok()?;

    remotes
        .lines()
        .find(|remote| location_of(remote).is_some_and(|location| identity(&location) == wanted))
        .map(String::from)
}

fn location_of(remote: &str) -> Option<String> {
    let location = git(&["remote", "get-url", "--", remote]).ok()?;

    if let Ok(mut url) = Url::parse(&location)
        && matches!(url.scheme(), "http" | "https")
    {
        url.set_username("").ok()?;
        url.set_password(None).ok()?;
        return Some(url.into());
    }

    match fs::canonicalize(Path::new(&root().ok()?).join(&location)) {
        Ok(path) => Some(path.display().to_string()),
        Err(_) => Some(location),
    }
}

/// What the HTTP and the SSH addresses of one repository have in common.
fn identity(location: &str) -> String {
    let host_and_path = if let Ok(url) = Url::parse(location) {
        format!("{}{}", url.host_str().unwrap_or_default(), url.path())
    } else if let Some((_user, rest)) = location
        .split_once('@')
        .filter(|_| !location.starts_with('/'))
    {
        rest.replacen(':', "/", 1)
    } else {
        location.into()
    };

    let trimmed = host_and_path.trim_end_matches('/').trim_end_matches(".git");
    trimmed.trim_end_matches('/').to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_address_of_a_repository_has_one_identity() {
        for location in [
            "https://example.com/Team/shop.git",
            "https://example.com/team/shop/",
            "ssh://git@example.com:2222/team/shop.git",
            "git@example.com:team/shop.git",
        ] {
            assert_eq!(identity(location), "example.com/team/shop", "{location}");
        }
        assert_eq!(identity("file:///srv/shop/.git"), identity("/srv/shop"));
    }
}
