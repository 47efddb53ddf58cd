//! Reads what a claim changed and who wrote it.
//!
//! Commits are named by their ids alone, since a tag that an agent pushed could take any name.

use std::{
    collections::{BTreeSet, HashMap},
    fs::{self, File},
    path::Path,
};

use muster_proto::verification::v1::{CommitHistory, Evidence, EvidenceType, Patch};

use super::command::Git;
use crate::{
    error::{CheckError, Result},
    evidence, output,
};

// These are the server's limits on a `CommitHistory`.
const MAX_COMMITS: usize = 1000;
const MAX_EMAILS_PER_PATCH: usize = 1000;
const MAX_EMAIL_BYTES: usize = 254;

const MAX_PATHS_IN_DIFF: usize = 200;

/// The options with which a diff shows every changed file as it is, whatever the repository says.
const PLAIN_DIFF_OPTIONS: &[&str] = &[
    "--no-renames",
    "--no-ext-diff",
    "--no-textconv",
    "--ignore-submodules=none",
];

/// A commit's hash, its author's email, its committer's email and its message, each on a new line.
const COMMIT_FORMAT: &str = "--format=%H%n%ae%n%ce%n%B";

/// The change from the baseline to the claimed commit.
pub struct Change {
    pub history: CommitHistory,
    /// The files that differ. A renamed file is here under both its names.
    pub paths: Vec<String>,
}

/// Reads the change. `baseline` and `commit` are ids.
pub async fn read_change(git: &Git, baseline: &str, commit: &str) -> Result<Change> {
    let range = format!("{baseline}..{commit}");
    check_commit_count(git, &range).await?;

    let paths = changed_paths(git, baseline, commit).await?;

    let log_command = ["log", "--patch", "--format=commit %H"];
    let log_args = plain_diff(&log_command, &[&range]);
    let log_file = git.run(&log_args).await?;

    let diff_args = plain_diff(&["diff"], &[baseline, commit]);
    let diff_file = git.run(&diff_args).await?;

    // The change is also reported as one patch, so that squashing its commits hides nobody.
    let mut patches = commit_patches(git, &range, &log_file).await?;
    patches.push(Patch {
        patch_id: patch_ids(git, &diff_file).await?.into_values().next(),
        emails: all_emails(&patches),
    });

    let diff = diff_evidence(&diff_file, baseline, commit).await?;
    let tree = git
        .text(&["rev-parse", &format!("{commit}^{{tree}}")])
        .await?;
    let history = CommitHistory {
        tree: tree.trim().into(),
        patches,
        diff,
        base: None,
    };
    Ok(Change { history, paths })
}

/// The trimmed diff of the first few of `paths`.
pub async fn diff_of(git: &Git, baseline: &str, commit: &str, paths: &[&str]) -> Result<String> {
    let mut args = plain_diff(&["--literal-pathspecs", "diff"], &[baseline, commit, "--"]);
    args.extend(paths.iter().take(MAX_PATHS_IN_DIFF));
    output::trim_file(git.run(&args).await?).await
}

/// Whether `commit` is `baseline`, or has it among its ancestors.
pub async fn descends_from(git: &Git, baseline: &str, commit: &str) -> Result<bool> {
    let args = [
        "rev-list",
        "--max-count=1",
        &format!("{commit}..{baseline}"),
    ];
    let only_in_baseline = git.text(&args).await?;
    if only_in_baseline.trim().is_empty() {
        return Ok(true);
    }

    // `rev-list` gives up early on commits that are dated before their parents. `merge-base` does
    // not, but it says no by failing, as it would for any other fault.
    let args = ["merge-base", "--is-ancestor", baseline, commit];
    Ok(git.run(&args).await.is_ok())
}

async fn check_commit_count(git: &Git, range: &str) -> Result<()> {
    let limit = format!("--max-count={}", MAX_COMMITS + 1);
    let commits = git.text(&["rev-list", &limit, range]).await?;
    if commits.lines().count() > MAX_COMMITS {
        return Err(CheckError::permanent(format!(
            "there are more than {MAX_COMMITS} commits since the baseline"
        )));
    }
    Ok(())
}

async fn changed_paths(git: &Git, baseline: &str, commit: &str) -> Result<Vec<String>> {
    let args = plain_diff(&["diff", "--name-only", "-z"], &[baseline, commit]);
    let paths = git.text(&args).await?;
    Ok(paths.split_terminator('\0').map(String::from).collect())
}

fn plain_diff<'a>(command: &[&'a str], revisions: &[&'a str]) -> Vec<&'a str> {
    [command, PLAIN_DIFF_OPTIONS, revisions].concat()
}

/// A patch for each commit in `range`. `log_file` holds the diffs of those commits.
async fn commit_patches(git: &Git, range: &str, log_file: &Path) -> Result<Vec<Patch>> {
    let ids = patch_ids(git, log_file).await?;

    let commits = git.text(&["log", "-z", COMMIT_FORMAT, range]).await?;

    let patches = commits
        .split_terminator('\0')
        .map(|commit| parse_commit(commit, &ids))
        .collect();
    Ok(patches)
}

/// The patch id of each diff in a file, by the hash of its commit.
async fn patch_ids(git: &Git, diffs_file: &Path) -> Result<HashMap<String, String>> {
    let diffs = File::open(diffs_file)?;
    let args = ["patch-id", "--stable"];
    let output = git.run_with_input(&args, diffs.into()).await?;

    let ids = fs::read_to_string(output)?
        .lines()
        .filter_map(|line| line.split_once(' '))
        .map(|(patch_id, commit)| (commit.into(), patch_id.into()))
        .collect();
    Ok(ids)
}

/// Reads a commit that git printed in [`COMMIT_FORMAT`].
fn parse_commit(commit: &str, patch_ids: &HashMap<String, String>) -> Patch {
    let mut lines = commit.lines();
    let patch_id = lines.next().and_then(|hash| patch_ids.get(hash)).cloned();

    let author_and_committer = lines.by_ref().take(2);
    let mut emails: Vec<_> = author_and_committer.map(String::from).collect();
    emails.extend(lines.filter_map(co_author_email));
    emails.retain(|email| email.len() <= MAX_EMAIL_BYTES);
    emails.truncate(MAX_EMAILS_PER_PATCH);

    Patch { patch_id, emails }
}

/// The email in a `Co-authored-by:` line, in lower case.
fn co_author_email(line: &str) -> Option<String> {
    let line = line.to_lowercase();
    if !line.trim_start().starts_with("co-authored-by:") {
        return None;
    }

    let mut words = line.split(['<', '>', ' ']);
    words.rfind(|word| word.contains('@')).map(String::from)
}

/// Everyone who had a hand in any of the patches, once each.
fn all_emails(patches: &[Patch]) -> Vec<String> {
    let emails: BTreeSet<_> = patches.iter().flat_map(|patch| &patch.emails).collect();
    emails
        .into_iter()
        .take(MAX_EMAILS_PER_PATCH)
        .cloned()
        .collect()
}

/// The whole diff as evidence, unless it is empty.
async fn diff_evidence(diff_file: &Path, baseline: &str, commit: &str) -> Result<Option<Evidence>> {
    let diff = output::trim_file(diff_file.into()).await?;
    if diff.is_empty() {
        return Ok(None);
    }

    let origin = format!("git diff {baseline} {commit}");
    let evidence = evidence::text("diff", EvidenceType::Git, &origin, diff);
    Ok(Some(evidence))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commit_names_its_author_its_committer_and_its_co_authors() {
        let commit = "\
c0ffee
author@example.com
committer@example.com
Fix the refund that reporter@example.com found

  Co-Authored-By: @helper <Helper@Example.com>
";
        let patch_ids = HashMap::from([("c0ffee".into(), "1d".into())]);

        let patch = parse_commit(commit, &patch_ids);

        assert_eq!(patch.patch_id(), "1d");
        assert_eq!(
            patch.emails,
            [
                "author@example.com",
                "committer@example.com",
                "helper@example.com",
            ]
        );
    }

    #[test]
    fn an_email_that_the_server_would_refuse_is_left_out() {
        let too_long = "a".repeat(MAX_EMAIL_BYTES + 1);
        let commit = format!("c0ffee\n{too_long}\ncommitter@example.com\n");

        let patch = parse_commit(&commit, &HashMap::new());

        assert_eq!(patch.emails, ["committer@example.com"]);
    }

    #[test]
    fn the_whole_change_names_everyone_once() {
        let patches = [
            parse_commit("1\nb@example.com\nb@example.com", &HashMap::new()),
            parse_commit("2\na@example.com\nb@example.com", &HashMap::new()),
        ];

        assert_eq!(all_emails(&patches), ["a@example.com", "b@example.com"]);
    }
}
