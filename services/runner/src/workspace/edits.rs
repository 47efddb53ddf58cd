//! Changes files in a checkout that someone else's code has had its hands on. No link is followed.

use std::{
    fs,
    os::unix::fs::{MetadataExt, lchown, symlink},
    path::{Component, Path, PathBuf},
};

use muster_suites::crossing::{Edit, Edits};

use crate::{
    error::{CheckError, Result},
    files,
};

/// `other` is the untouched tree from which [`Edit::Copy`] takes its files. Whatever is written
/// gets a new time, so that no build tool takes its old output for it.
pub async fn apply(checkout: &Path, edits: &Edits, other: &Path) -> Result<()> {
    let (removals, writes): (Vec<_>, Vec<_>) =
        edits.iter().partition(|(_, edit)| **edit == Edit::Remove);
    for (path, _) in removals {
        remove(checkout, path).await?;
    }

    for (path, edit) in writes {
        let target = make_way(checkout, path).await?;
        match edit {
            Edit::Write(content) => fs::write(&target, content)?,
            _ => copy(&other.join(path), &target).await?,
        }
        give_to_owner(checkout, &target)?;
    }
    Ok(())
}

/// Removes a file, and the folders that this leaves empty, as git would.
async fn remove(checkout: &Path, path: &str) -> Result<()> {
    let target = make_way(checkout, path).await?;
    for folder in target
        .ancestors()
        .skip(1)
        .take_while(|folder| *folder != checkout)
    {
        if fs::remove_dir(folder).is_err() {
            break;
        }
    }
    Ok(())
}

/// Makes each folder on the way to `path` a real one, and removes what is at `path`.
async fn make_way(checkout: &Path, path: &str) -> Result<PathBuf> {
    let mut target = checkout.to_owned();
    for component in Path::new(path).components() {
        if !matches!(component, Component::Normal(_)) {
            return Err(CheckError::permanent("a path leads out of the checkout"));
        }
        if !target
            .symlink_metadata()
            .is_ok_and(|metadata| metadata.is_dir())
        {
            files::remove(&target).await?;
            fs::create_dir(&target)?;
            give_to_owner(checkout, &target)?;
        }
        target.push(component);
    }

    files::remove(&target).await?;
    Ok(target)
}

async fn copy(source: &Path, target: &Path) -> Result<()> {
    let kind = source.symlink_metadata()?.file_type();
    if kind.is_symlink() {
        symlink(fs::read_link(source)?, target)?;
    } else if kind.is_dir() {
        // It is a submodule.
        files::copy_with_new_times(source, target).await?;
    } else {
        tokio::fs::copy(source, target).await?;
    }
    Ok(())
}

/// Gives a new file to the user that commands run as, who owns the checkout.
fn give_to_owner(checkout: &Path, path: &Path) -> Result<()> {
    let owner = checkout.metadata()?;
    Ok(lchown(path, Some(owner.uid()), Some(owner.gid()))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_link_on_the_way_is_replaced_and_not_followed() {
        let outside = tempfile::tempdir().unwrap();
        fs::write(outside.path().join("a"), "kept").unwrap();

        for edit in [Edit::Write("new".into()), Edit::Remove] {
            let checkout = tempfile::tempdir().unwrap();
            symlink(outside.path(), checkout.path().join("tests")).unwrap();

            let edits = [("tests/a".into(), edit)].into();
            apply(checkout.path(), &edits, outside.path())
                .await
                .unwrap();

            assert_eq!(fs::read(outside.path().join("a")).unwrap(), b"kept");
        }
    }
}
