//! The runner's bare copy of one repository, which holds the commits that a job needs.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::{command::Git, lfs::Lfs, location::Location, remote::Remote};
use crate::{
    error::{CheckError, Result},
    files,
};

const MAX_REDIRECTS: usize = 3;

/// How git says that it was redirected, and did not follow.
const REDIRECTED: &str = "returned error: 30";

/// How git says that a server would not give out a commit by its id.
const UNADVERTISED: &str = "unadvertised object";

// Options of `git fetch`.
const ALLOW_SHALLOW: &str = "--update-shallow";
const NO_HISTORY: &str = "--depth=1";
const NO_FILES: &str = "--filter=blob:none";

/// Selects the files that Git LFS stores.
const LFS_FILES: &str = ":(attr:filter=lfs)";

pub struct Mirror<'a> {
    /// Where the commits came from, after any redirect.
    pub remote: Remote<'a>,
    pub git: Git,
    pub dir: PathBuf,
}

impl<'a> Mirror<'a> {
    /// Fetches commits into `dir`, with their history and the tags in it.
    pub async fn of_commits(remote: Remote<'a>, dir: &Path, commits: &[&str]) -> Result<Self> {
        Mirror::fetch(remote, dir, ALLOW_SHALLOW, &refspecs_of(commits)).await
    }

    /// Fetches the commit that `reference` names at present, with its history, and returns its id
    /// too.
    pub async fn of_branch(
        remote: Remote<'a>,
        dir: &Path,
        reference: &str,
    ) -> Result<(Self, String)> {
        Mirror::of_named(remote, dir, ALLOW_SHALLOW, reference).await
    }

    /// Fetches more commits, with their history.
    pub async fn add(&self, commits: &[&str]) -> Result<()> {
        if commits.is_empty() {
            return Ok(());
        }
        let fetched = self
            .fetch_somehow(ALLOW_SHALLOW, &refspecs_of(commits))
            .await;
        fetched.map_err(|error| self.cannot_fetch(&error))
    }

    /// Fetches only the commit that `reference` names at present, and returns its id too.
    pub async fn of_ref(remote: Remote<'a>, dir: &Path, reference: &str) -> Result<(Self, String)> {
        Mirror::of_named(remote, dir, NO_HISTORY, reference).await
    }

    async fn of_named(
        remote: Remote<'a>,
        dir: &Path,
        option: &str,
        reference: &str,
    ) -> Result<(Self, String)> {
        let refspec = format!("{reference}:refs/muster/pinned");
        let mirror = Mirror::fetch(remote, dir, option, &[refspec]).await?;

        let args = ["rev-parse", "--verify", "refs/muster/pinned^{commit}"];
        let commit = mirror.git.text(&args).await?;
        Ok((mirror, commit.trim().into()))
    }

    async fn fetch(
        remote: Remote<'a>,
        dir: &Path,
        option: &str,
        refspecs: &[String],
    ) -> Result<Self> {
        let mut mirror = Mirror {
            git: Git::new(dir, remote.config.limits.timeout()),
            dir: dir.into(),
            remote,
        };
        fs::create_dir_all(dir)?;

        let mut redirects = 0;
        loop {
            let configuration = mirror.remote.git_configuration(dir).await?;
            let url = mirror.remote.location.to_string();
            mirror.git.init(&configuration, &url).await?;

            let Err(error) = mirror.fetch_somehow(option, refspecs).await else {
                return Ok(mirror);
            };
            if let Location::Http(moved) = &mirror.remote.location
                && error.message.contains(REDIRECTED)
            {
                if redirects == MAX_REDIRECTS {
                    return Err(CheckError::transient(format!(
                        "cannot fetch from {url}: there are more than {MAX_REDIRECTS} redirects"
                    )));
                }
                mirror.remote = mirror.remote.follow_redirect(moved).await?;
                redirects += 1;
            } else {
                return Err(mirror.cannot_fetch(&error));
            }
        }
    }

    fn cannot_fetch(&self, cause: &CheckError) -> CheckError {
        let url = &self.remote.location;
        CheckError::transient(format!("cannot fetch from {url}: {}", cause.message))
    }

    /// Fetches in the usual way, and then in the ways that some repositories need. The error is
    /// that of the usual way.
    async fn fetch_somehow(&self, option: &str, refspecs: &[String]) -> Result<()> {
        let Err(error) = self.fetch_once(&[option], refspecs).await else {
            return Ok(());
        };

        let other_way = if error.message.contains(UNADVERTISED) {
            self.fetch_through_refs(refspecs).await
        } else if matches!(self.remote.location, Location::Local(_)) {
            self.fetch_from_partial_clone(option, refspecs).await
        } else {
            return Err(error);
        };
        other_way.map_err(|_| error)
    }

    /// A server that speaks only git's first protocol gives out a commit only by way of a ref.
    async fn fetch_through_refs(&self, refspecs: &[String]) -> Result<()> {
        let all_refs = ["+refs/*:refs/muster/all/*".into()];
        self.fetch_once(&[ALLOW_SHALLOW], &all_refs).await?;
        self.fetch_once(&[ALLOW_SHALLOW], refspecs).await
    }

    /// A partial clone lacks old files, so each file is fetched only when it is needed. One that
    /// lacks old trees too can give no history before the first commit that is asked for.
    async fn fetch_from_partial_clone(&self, option: &str, refspecs: &[String]) -> Result<()> {
        let lazily = self.fetch_once(&[option, NO_FILES], refspecs).await;
        if lazily.is_ok() {
            return lazily;
        }
        self.fetch_once(&[NO_HISTORY], &refspecs[..1]).await?;
        self.fetch_once(&[ALLOW_SHALLOW], refspecs).await
    }

    async fn fetch_once(&self, options: &[&str], refspecs: &[String]) -> Result<()> {
        let mut args = vec!["fetch", "--quiet", "--no-recurse-submodules"];
        args.extend(options);
        args.extend(["--", "origin"]);
        args.extend(refspecs.iter().map(String::as_str));

        self.git.run(&args).await?;
        Ok(())
    }

    /// Makes a working tree of a commit, without its submodules. The tree has a repository of its
    /// own, which shares no file and no setting with the mirror.
    ///
    /// An LFS server gets a credential only if `trusted_commit` names the same one.
    pub async fn check_out(
        &self,
        commit: &str,
        trusted_commit: Option<&str>,
        tree: &Path,
    ) -> Result<()> {
        let mirror = self.git.clone_path();
        let tree_text = tree.display().to_string();
        fs::create_dir_all(tree)?;

        files::remove(&mirror.join("index")).await?;
        let checkout = ["checkout", "--quiet", "--force", "--detach", commit];
        let work_tree = ["--work-tree", &tree_text];
        self.git.run(&[&work_tree[..], &checkout].concat()).await?;

        files::copy(&mirror, &tree.join(".git")).await?;
        fs::remove_file(tree.join(".git/config"))?;
        self.git.run(&["-C", &tree_text, "init", "--quiet"]).await?;

        self.fill_lfs_files(commit, trusted_commit, tree).await
    }

    async fn fill_lfs_files(
        &self,
        commit: &str,
        trusted_commit: Option<&str>,
        tree: &Path,
    ) -> Result<()> {
        let tree_text = tree.display().to_string();
        let list = ["-C", &tree_text, "ls-files", "-z", LFS_FILES];
        let listed = self.git.text(&list).await?;
        let paths: Vec<_> = listed.split_terminator('\0').collect();
        if paths.is_empty() {
            return Ok(());
        }

        let configured_url = self.lfs_url(commit).await;
        let mut remote = self.remote.clone();
        if let Some(trusted_commit) = trusted_commit
            && configured_url.is_some()
        {
            remote.is_trusted &= configured_url == self.lfs_url(trusted_commit).await;
        }
        let lfs = Lfs {
            remote: &remote,
            configured_url,
            dir: &self.dir,
        };
        lfs.fill(tree, &paths).await?;

        // With no LFS filter, git would call the files modified, and the version of a build dirty.
        let list_file = fs::File::open(self.git.run(&list).await?)?;
        let mark = [
            "-C",
            &tree_text,
            "update-index",
            "--assume-unchanged",
            "-z",
            "--stdin",
        ];
        self.git.run_with_input(&mark, list_file.into()).await?;
        Ok(())
    }

    async fn lfs_url(&self, commit: &str) -> Option<String> {
        let settings = self.settings_in(commit, ".lfsconfig").await;
        let (_, url) = settings.into_iter().find(|(key, _)| key == "lfs.url")?;
        Some(url)
    }

    /// The keys and values in a commit's file of git settings. There are none if there is no file.
    pub async fn settings_in(&self, commit: &str, path: &str) -> Vec<(String, String)> {
        let blob = format!("--blob={commit}:{path}");
        let args = ["config", "--no-includes", "--null", "--list", &blob];
        let listed = self.git.text(&args).await.unwrap_or_default();

        listed
            .split_terminator('\0')
            .filter_map(|setting| setting.split_once('\n'))
            .map(|(key, value)| (key.into(), value.into()))
            .collect()
    }
}

fn refspecs_of(commits: &[&str]) -> Vec<String> {
    let mut refspecs: Vec<_> = commits
        .iter()
        .map(|id| format!("{id}:refs/muster/{id}"))
        .collect();
    refspecs.dedup();
    refspecs
}
