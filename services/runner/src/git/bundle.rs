//! Adds the commits in a git bundle to a mirror. Whoever made a claim wrote the bundle.

use super::mirror::Mirror;
use crate::error::{CheckError, Result};

/// The lengths of an object's id, in hex.
const ID_LENGTHS: [usize; 2] = [40, 64];

/// Each is an argument of a `git fetch`.
const MAX_PREREQUISITES: usize = 100;

/// The commits that a repository must have before it can take the bundle.
pub fn prerequisites(bundle: &[u8]) -> Result<Vec<&str>> {
    let header = bundle
        .split(|byte| *byte == b'\n')
        .take_while(|line| !line.is_empty());

    let mut ids = Vec::new();
    for line in header.filter_map(|line| line.strip_prefix(b"-")) {
        let first_word = line.split(|byte| *byte == b' ').next().unwrap_or_default();
        match str::from_utf8(first_word) {
            Ok(id) if is_id(id) => ids.push(id),
            _ => return Err(CheckError::permanent("its header is not that of a bundle")),
        }
    }

    if ids.len() > MAX_PREREQUISITES {
        let message = format!("it builds on more than {MAX_PREREQUISITES} commits");
        return Err(CheckError::permanent(message));
    }
    Ok(ids)
}

fn is_id(text: &str) -> bool {
    ID_LENGTHS.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Takes `commit` from a bundle whose prerequisites the mirror has. No ref of the bundle's is used.
pub async fn unpack(mirror: &Mirror<'_>, bundle: &[u8], commit: &str) -> Result<()> {
    let path = mirror.dir.join("claimed.bundle");
    tokio::fs::write(&path, bundle).await?;

    let git = &mirror.git;
    git.run(&["bundle", "unbundle", &path.display().to_string()])
        .await?;

    let whole_commit = format!("{commit}^{{commit}}");
    let list_new_objects = [
        "rev-list",
        "--quiet",
        "--objects",
        &whole_commit,
        "--not",
        "--all",
    ];
    git.run(&list_new_objects).await?;

    git.run(&["update-ref", &format!("refs/muster/{commit}"), commit])
        .await?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_header_names_prerequisites() {
        let needed = "a".repeat(40);
        let held = "b".repeat(40);
        let bundle = format!("# v2 git bundle\n-{needed} Fix it\n{held} HEAD\n\nPACK\n-{held}\n");

        assert_eq!(prerequisites(bundle.as_bytes()).unwrap(), [needed]);
    }

    #[test]
    fn a_prerequisite_that_is_no_id_never_reaches_git() {
        assert!(prerequisites(b"# v2 git bundle\n-refs/heads/main\n\n").is_err());
    }
}
