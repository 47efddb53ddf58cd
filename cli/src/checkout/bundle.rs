//! Packs the commits that a task's repository may lack, so that a claim can carry them.
//!
//! `git bundle create` takes only commits that a ref names, and so is not used.

use std::{
    io::{Read, Seek, Write},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use muster_proto::contract::MAX_BUNDLE_BYTES;

use super::git;

/// A bundle of `commit` and its history, without what the commits in `known` have.
///
/// It is `None` if nothing is left.
pub fn create(commit: &str, known: &[String]) -> Result<Option<Vec<u8>>> {
    let mut revisions = vec![commit.to_owned()];
    revisions.extend(known.iter().map(|id| format!("^{id}")));

    let mut args = vec!["rev-list", "--boundary"];
    args.extend(revisions.iter().map(String::as_str));
    let commits = git(&args)?;
    if commits.is_empty() {
        return Ok(None);
    }

    let mut bundle = Vec::new();
    writeln!(bundle, "# v2 git bundle")?;
    for prerequisite in commits.lines().filter(|line| line.starts_with('-')) {
        writeln!(bundle, "{prerequisite}")?;
    }
    writeln!(bundle, "{commit} HEAD\n")?;

    append_pack(&mut bundle, &revisions)?;
    Ok(Some(bundle))
}

fn append_pack(bundle: &mut Vec<u8>, revisions: &[String]) -> Result<()> {
    let mut input = tempfile::tempfile()?;
    writeln!(input, "{}", revisions.join("\n"))?;
    input.rewind()?;

    let mut git = Command::new("git")
        .args(["pack-objects", "--quiet", "--revs", "--stdout"])
        .stdin(input)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;

    // Git ends when the pipe closes, so a pack that is too large is never read whole.
    let pack = git.stdout.take().context("git has no output")?;
    pack.take(MAX_BUNDLE_BYTES as u64).read_to_end(bundle)?;
    let status = git.wait()?;

    ensure!(
        bundle.len() <= MAX_BUNDLE_BYTES,
        "the work that is not pushed takes more than {} MiB; commit it and push it",
        MAX_BUNDLE_BYTES >> 20
    );
    ensure!(status.success(), "git could not pack the work: {status}");
    Ok(())
}
