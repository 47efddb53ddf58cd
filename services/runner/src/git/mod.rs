//! The runner's own clone. No check ever sees it, so git never reads a configuration or a hook that a check wrote.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use muster_proto::verification::v1::{CommitHistory, EvidenceType, Patch};
use tokio::process::Command;
use url::Url;

use crate::{Runner, error::CheckError, evidence::evidence, output::Output};

const MAX_COMMITS: usize = 1000;

type Result<T> = std::result::Result<T, CheckError>;

pub struct Repository<'a> {
    runner: &'a Runner,
    pub url: &'a str,
    dir: &'a Path,
}

/// From the baseline to the claimed commit.
pub struct Change {
    pub history: CommitHistory,
    /// A renamed file is here under both its names.
    pub paths: Vec<String>,
}

impl<'a> Repository<'a> {
    pub fn new(runner: &'a Runner, url: &'a str, dir: &'a Path) -> Self {
        Repository { runner, url, dir }
    }

    /// Where it lies, if it is on this machine.
    pub fn local_path(&self) -> Option<PathBuf> {
        if self.url.starts_with('/') {
            Some(self.url.into())
        } else {
            Url::parse(self.url).ok()?.to_file_path().ok()
        }
    }

    pub async fn resolve(&self, reference: &str) -> Result<String> {
        self.fetch(&[format!("{reference}:refs/pinned")], &["--depth=1"])
            .await?;
        Ok(self
            .text(&["rev-parse", "--verify", "refs/pinned^{commit}"])
            .await?
            .trim()
            .into())
    }

    pub async fn read(&self, baseline: &str, commit: &str) -> Result<Change> {
        self.fetch(
            &[
                format!("{baseline}:refs/heads/baseline"),
                format!("{commit}:refs/heads/claimed"),
            ],
            &[],
        )
        .await?;
        if self
            .text(&["rev-list", "--max-count=1", "claimed..baseline"])
            .await?
            .trim()
            != ""
        {
            return Err(CheckError::permanent(format!(
                "{commit} does not descend from the baseline, {baseline}"
            )));
        }
        let plain = [
            "--no-renames",
            "--no-ext-diff",
            "--no-textconv",
            "--ignore-submodules=none",
        ];
        let paths = self
            .text(
                &[
                    &["diff", "--name-only", "-z"][..],
                    &plain,
                    &["baseline", "claimed"],
                ]
                .concat(),
            )
            .await?;
        let log = self
            .git(
                &[
                    &["log", "--patch", "--format=commit %H"][..],
                    &plain,
                    &["baseline..claimed"],
                ]
                .concat(),
                None,
            )
            .await?;
        let diff = self
            .git(
                &[&["diff"][..], &plain, &["baseline", "claimed"]].concat(),
                None,
            )
            .await?;

        let ids = self.patch_ids(&log).await?;
        let limit = format!("--max-count={}", MAX_COMMITS + 1);
        let commits = self
            .text(&[
                "log",
                "-z",
                &limit,
                "--format=%H%n%ae%n%ce%n%B",
                "baseline..claimed",
            ])
            .await?;
        let mut patches: Vec<_> = commits
            .split_terminator('\0')
            .map(|commit| patch(commit, &ids))
            .collect();
        if patches.len() > MAX_COMMITS {
            return Err(CheckError::permanent(format!(
                "there are more than {MAX_COMMITS} commits since the baseline"
            )));
        }
        // As one too, so that squashing the commits hides nobody.
        let everyone: BTreeSet<_> = patches
            .iter()
            .flat_map(|patch| patch.emails.clone())
            .collect();
        patches.push(Patch {
            patch_id: self.patch_ids(&diff).await?.into_values().next(),
            emails: everyone.into_iter().take(1000).collect(),
        });

        let shown = Output::of_file(&diff)?.text();
        let history = CommitHistory {
            tree: self
                .text(&["rev-parse", "claimed^{tree}"])
                .await?
                .trim()
                .into(),
            patches,
            diff: (!shown.is_empty()).then(|| {
                evidence(
                    "diff",
                    EvidenceType::Git,
                    &format!("git diff {baseline} {commit}"),
                    shown,
                )
            }),
        };
        Ok(Change {
            history,
            paths: paths.split_terminator('\0').map(String::from).collect(),
        })
    }

    /// A working tree with a repository of its own, which shares no file with ours.
    pub async fn check_out(&self, commit: &str, into: &Path) -> Result<()> {
        let (bare, into) = (
            self.dir.join("clone.git").display().to_string(),
            into.display().to_string(),
        );
        self.git(
            &[
                "-c",
                "protocol.file.allow=always",
                "clone",
                "--quiet",
                "--no-hardlinks",
                "--no-checkout",
                &bare,
                &into,
            ],
            None,
        )
        .await?;
        self.git(
            &["-C", &into, "checkout", "--quiet", "--detach", commit],
            None,
        )
        .await
        .map(drop)
    }

    async fn fetch(&self, refspecs: &[String], options: &[&str]) -> Result<()> {
        fs::create_dir_all(self.dir.join("clone.git"))?;
        fs::write(self.dir.join("gitconfig"), self.configuration().await?)?;
        self.git(&["init", "--quiet", "--bare"], None).await?;
        let refspecs: Vec<_> = refspecs.iter().map(String::as_str).collect();
        let fetched = self
            .git(
                &[
                    &["fetch", "--quiet", "--no-tags"],
                    options,
                    &["--", self.url],
                    &refspecs,
                ]
                .concat(),
                None,
            )
            .await;
        fetched.map(drop).map_err(|trouble| {
            CheckError::transient(format!("cannot fetch from {}: {}", self.url, trouble.why))
        })
    }

    /// In a file and not in arguments, where other users could read a credential.
    async fn configuration(&self) -> Result<String> {
        let mut lines = String::from(
            "[safe]\ndirectory = *\n[transfer]\nfsckObjects = false\n[protocol]\nallow = never\n",
        );
        if self.local_path().is_some() {
            if !self.runner.config.local_repos {
                return Err(CheckError::permanent(
                    "this runner does not fetch repositories from its own disk",
                ));
            }
            return Ok(lines + "[protocol \"file\"]\nallow = always\n");
        }
        let url = Url::parse(self.url).ok().filter(|url| {
            url.as_str()
                .trim_end_matches('/')
                .eq_ignore_ascii_case(self.url.trim_end_matches('/'))
        });
        // Git must read the host as we do, so only the one canonical spelling is taken.
        let url = url.ok_or_else(|| {
            CheckError::permanent("the repository's URL is not in its plain form")
        })?;
        let (host, port) = (
            url.host_str().unwrap_or_default(),
            url.port_or_known_default().unwrap_or(443),
        );
        self.runner
            .guard
            .check(&url)
            .map_err(CheckError::permanent)?;
        let address = self
            .runner
            .guard
            .lookup(host, port)
            .await
            .map_err(CheckError::transient)?
            .into_iter()
            .min_by_key(|it| it.is_ipv6());
        lines += &format!(
            "[protocol \"{}\"]\nallow = always\n[http]\nfollowRedirects = false\n",
            url.scheme()
        );
        if let Some(address) = address.filter(|_| url.domain().is_some()) {
            let ip = address.to_string();
            lines += &format!(
                "curloptResolve = {host}:{port}:{}\n",
                ip.rsplit_once(':').unwrap_or_default().0
            );
        }
        let within = |prefix: &str| {
            url.as_str()
                .strip_prefix(prefix.trim_end_matches('/'))
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        if let Some((_, value)) = self
            .runner
            .config
            .git
            .iter()
            .rfind(|(prefix, _)| within(prefix))
        {
            lines += &format!("extraHeader = {:?}\n", format!("Authorization: {value}"));
        }
        Ok(lines)
    }

    /// By commit.
    async fn patch_ids(&self, patches: &Path) -> Result<HashMap<String, String>> {
        let ids = fs::read_to_string(self.git(&["patch-id", "--stable"], Some(patches)).await?)?;
        Ok(ids
            .lines()
            .filter_map(|line| line.split_once(' '))
            .map(|(id, commit)| (commit.into(), id.into()))
            .collect())
    }

    async fn text(&self, args: &[&str]) -> Result<String> {
        let output = self.git(args, None).await?;
        if fs::metadata(&output)?.len() > 64 << 20 {
            return Err(CheckError::permanent("the history is too large to read"));
        }
        Ok(String::from_utf8_lossy(&fs::read(output)?).into())
    }

    /// Returns the file that holds its output, which can be larger than memory should.
    async fn git(&self, args: &[&str], input: Option<&Path>) -> Result<PathBuf> {
        let output = self.dir.join(format!("output-{}", rand::random::<u64>()));
        let mut command = Command::new("git");
        let inherited = ["PATH", "SSL_CERT_FILE", "SSL_CERT_DIR", "GIT_SSL_CAINFO"]
            .into_iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        command
            .env_clear()
            .envs(inherited)
            .env("GIT_CONFIG_GLOBAL", self.dir.join("gitconfig"));
        command.envs([
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_NO_REPLACE_OBJECTS", "1"),
            ("LC_ALL", "C"),
        ]);
        command
            .args(args)
            .current_dir(self.dir.join("clone.git"))
            .kill_on_drop(true)
            .stdout(fs::File::create(&output)?)
            .stderr(Stdio::piped());
        command.stdin(input.map_or(Ok(Stdio::null()), |input| {
            fs::File::open(input).map(Stdio::from)
        })?);
        let finished = tokio::time::timeout(
            Duration::from_secs(self.runner.config.limits.seconds),
            command.spawn()?.wait_with_output(),
        );
        let finished = finished
            .await
            .map_err(|_| CheckError::transient("git took too long"))??;
        if finished.status.success() {
            Ok(output)
        } else {
            Err(CheckError::transient(
                String::from_utf8_lossy(&finished.stderr).trim(),
            ))
        }
    }
}

/// From a commit's hash, author, committer and message, one after the other.
fn patch(commit: &str, ids: &HashMap<String, String>) -> Patch {
    let mut lines = commit.lines();
    let patch_id = lines.next().and_then(|hash| ids.get(hash)).cloned();
    let mut emails: Vec<_> = lines.by_ref().take(2).map(String::from).collect();
    let co_authors = lines
        .map(str::to_lowercase)
        .filter(|line| line.trim_start().starts_with("co-authored-by:"));
    emails.extend(co_authors.filter_map(|line| {
        Some(
            line.split(['<', '>', ' '])
                .rfind(|word| word.contains('@'))?
                .to_owned(),
        )
    }));
    emails.retain(|email| email.len() <= 254);
    emails.truncate(1000);
    Patch { patch_id, emails }
}
