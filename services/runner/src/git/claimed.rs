//! Fetches a claimed commit, and the commit against which it is judged.

use muster_proto::verification::v1::{Unfit, UnfitReason};

use super::{
    base::{self, Candidates},
    bundle,
    history::descends_from,
    mirror::Mirror,
    repository::{Origin, Repository},
};
use crate::{error::CheckError, evidence};

/// How git and its servers say that a repository has no such commit.
const NO_SUCH_COMMIT: &[&str] = &[
    "not our ref",
    "unadvertised object",
    "couldn't find remote ref",
    "no such remote ref",
];

pub struct Claimed<'a> {
    pub commit: &'a str,
    pub bundle: Option<&'a [u8]>,
    pub start: Start<'a>,
}

/// Where the work starts.
pub enum Start<'a> {
    /// At a task's baseline, from which the claim must descend.
    Baseline(&'a str),
    /// At a template's pin. That may be a snapshot of a working tree, which is on no branch, so
    /// only their files are compared.
    Pin {
        commit: &'a str,
        bundle: Option<&'a [u8]>,
    },
    /// At the claim's merge base with a branch.
    Branch {
        name: &'a str,
        /// `None` for a template's task that has no baseline yet.
        pinned: Option<&'a str>,
        may_be_behind: bool,
    },
}

pub struct Fetched<'a> {
    pub repository: Repository<'a>,
    /// Where a followed branch is now.
    pub tip: Option<String>,
}

pub enum FetchError {
    /// The agent can repair this.
    Unfit(Unfit),
    Broken(CheckError),
}

impl From<CheckError> for FetchError {
    fn from(error: CheckError) -> Self {
        FetchError::Broken(error)
    }
}

impl<'a> Origin<'a> {
    pub async fn fetch_claim(&self, claimed: &Claimed<'_>) -> Result<Fetched<'a>, FetchError> {
        match claimed.start {
            Start::Baseline(baseline) => {
                let repository = self.fetch(baseline).await?;
                add_claimed_commit(&repository.mirror, claimed).await?;
                require_descent(&repository, claimed.commit).await?;
                Ok(Fetched {
                    repository,
                    tip: None,
                })
            }
            Start::Pin { commit, bundle } => {
                let repository = self.fetch_pin(commit, bundle).await?;
                add_claimed_commit(&repository.mirror, claimed).await?;
                Ok(Fetched {
                    repository,
                    tip: None,
                })
            }
            Start::Branch {
                name,
                pinned,
                may_be_behind,
            } => {
                let (mirror, tip) = Mirror::of_branch(self.remote()?, self.dir, name).await?;
                add_claimed_commit(&mirror, claimed).await?;

                let candidates = Candidates {
                    commit: claimed.commit,
                    tip: &tip,
                    pinned: usable_pin(&mirror, pinned, &tip).await.unwrap_or(&tip),
                    may_be_behind,
                };
                let Some(baseline) = base::choose(&mirror.git, &candidates).await? else {
                    let detail = format!("merge {name} first, which is now at {tip}");
                    return Err(unfit(UnfitReason::StaleBase, &detail));
                };
                if baseline == claimed.commit {
                    let detail = format!("it has no changes that {name} lacks");
                    return Err(unfit(UnfitReason::NothingNew, &detail));
                }
                Ok(Fetched {
                    repository: Repository { mirror, baseline },
                    tip: Some(tip),
                })
            }
        }
    }

    async fn fetch_pin(
        &self,
        pin: &str,
        bundle: Option<&[u8]>,
    ) -> Result<Repository<'a>, CheckError> {
        let Some(bundle) = bundle else {
            return self.fetch(pin).await;
        };

        let mut needed = bundle::prerequisites(bundle)?;
        if needed.is_empty() {
            // A mirror begins with a fetch, even where the bundle holds all of its history.
            needed.push("HEAD");
        }
        let mirror = Mirror::of_commits(self.remote()?, self.dir, &needed).await?;
        bundle::unpack(&mirror, bundle, pin).await?;

        Ok(Repository {
            mirror,
            baseline: pin.into(),
        })
    }
}

/// The task's baseline, unless the branch has been rewritten and no longer holds it.
async fn usable_pin<'p>(
    mirror: &Mirror<'_>,
    pinned: Option<&'p str>,
    tip: &str,
) -> Option<&'p str> {
    let pinned = pinned?;
    let args = ["merge-base", "--is-ancestor", pinned, tip];
    mirror.git.run(&args).await.is_ok().then_some(pinned)
}

async fn add_claimed_commit(mirror: &Mirror<'_>, claimed: &Claimed<'_>) -> Result<(), FetchError> {
    let commit = claimed.commit;
    let Some(bundle) = claimed.bundle else {
        let location = &mirror.remote.location;
        let detail = format!("{location} has no commit {commit}");
        return add_or(mirror, &[commit], unfit(UnfitReason::NotPushed, &detail)).await;
    };

    let unusable = |error: CheckError| unfit(UnfitReason::BadBundle, &error.message);
    let needed = bundle::prerequisites(bundle).map_err(unusable)?;
    let detail = format!(
        "it builds on commits that are not pushed: {}",
        needed.join(", ")
    );
    add_or(mirror, &needed, unfit(UnfitReason::BadBundle, &detail)).await?;

    bundle::unpack(mirror, bundle, commit)
        .await
        .map_err(unusable)
}

/// Fetches commits. The error is `if_absent` when the repository says that it lacks one.
async fn add_or(
    mirror: &Mirror<'_>,
    commits: &[&str],
    if_absent: FetchError,
) -> Result<(), FetchError> {
    let Err(error) = mirror.add(commits).await else {
        return Ok(());
    };

    if NO_SUCH_COMMIT
        .iter()
        .any(|words| error.message.contains(words))
    {
        Err(if_absent)
    } else {
        Err(error.into())
    }
}

async fn require_descent(repository: &Repository<'_>, commit: &str) -> Result<(), CheckError> {
    let baseline = repository.baseline();
    if descends_from(&repository.mirror.git, baseline, commit).await? {
        return Ok(());
    }
    Err(CheckError::permanent(format!(
        "{commit} does not descend from the baseline, {baseline}"
    )))
}

fn unfit(reason: UnfitReason, detail: &str) -> FetchError {
    FetchError::Unfit(Unfit {
        reason: reason.into(),
        detail: Some(evidence::clip(detail)),
    })
}
