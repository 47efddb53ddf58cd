//! Refuses sealed tests that could not be laid in a checkout, or that no check would run.

use std::collections::HashSet;

use muster_common::{Error, Result};
use muster_proto::{faults::Faults, verification::v1 as pb};

/// A job carries them all, in one message.
const MAX_MIB: usize = 2;

pub fn sealed_files(files: &[pb::SealedFile], policy: &pb::Policy) -> Result<()> {
    let mut faults = Faults::default();
    if policy.sealed_sha256.is_some() {
        faults.add("sealed_sha256", "is set by the server, from sealed_files");
    }

    let mut suites = policy
        .obligations
        .iter()
        .filter_map(|obligation| obligation.tests.as_ref());
    if !files.is_empty() && !suites.any(|suite| !suite.test_files.is_empty()) {
        faults.add(
            "sealed_files",
            "need a tests check that names its test_files",
        );
    }
    if files.iter().map(|file| file.content.len()).sum::<usize>() > MAX_MIB << 20 {
        faults.add(
            "sealed_files",
            format_args!("must be at most {MAX_MIB} MiB in all"),
        );
    }

    let mut paths = HashSet::new();
    for (index, file) in files.iter().enumerate() {
        let is_plain = file
            .path
            .split('/')
            .all(|part| !matches!(part, "" | "." | ".." | ".git"));
        if !is_plain || !paths.insert(&file.path) {
            let problem = "must be a path of its own within the project, such as tests/test_a.py";
            faults.add(format_args!("sealed_files[{index}].path"), problem);
        }
    }

    if faults.is_empty() {
        Ok(())
    } else {
        Err(Error::from(faults))
    }
}
