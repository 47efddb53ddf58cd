//! A baseline's checkout as its setup left it, kept for every commit with the same `setup_inputs`.
//!
//! Nothing changes one once it is kept. A run gets a copy, in which the files that differ are
//! replaced.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    path::{Path, PathBuf},
    time::SystemTime,
};

use muster_suites::crossing::{Edit, Edits};

use crate::{blocking, error::Result, files};

/// The mode and the object id of each of a commit's files, by its path.
pub type Listing = BTreeMap<String, String>;

const TREE: &str = "tree";
const CACHE: &str = "cache";
const LISTING: &str = "listing.json";

pub struct Environment {
    dir: PathBuf,
    /// The commit from which it was made.
    listing: Listing,
}

impl Environment {
    /// The one that is kept at `dir`, which then counts as recently used.
    pub async fn open(dir: PathBuf) -> Result<Option<Self>> {
        blocking::run(move || {
            let listing = serde_json::from_slice(&fs::read(dir.join(LISTING)).ok()?).ok()?;
            File::open(&dir)
                .ok()?
                .set_modified(SystemTime::now())
                .ok()?;
            Some(Environment { dir, listing })
        })
        .await
    }

    /// Moves a tree and its cache to `dir`, by way of `staging`, unless another job got there
    /// first.
    pub async fn keep(
        dir: &Path,
        staging: &Path,
        tree: &Path,
        cache: &Path,
        listing: &Listing,
    ) -> Result<()> {
        fs::create_dir(staging)?;
        files::remove(&tree.join(".git")).await?;
        fs::rename(tree, staging.join(TREE))?;
        fs::rename(cache, staging.join(CACHE))?;

        let json = serde_json::to_vec(listing).map_err(std::io::Error::from)?;
        fs::write(staging.join(LISTING), json)?;
        let _ = fs::rename(staging, dir);
        Ok(())
    }

    pub fn tree(&self) -> PathBuf {
        self.dir.join(TREE)
    }

    pub fn cache(&self) -> PathBuf {
        self.dir.join(CACHE)
    }

    /// The edits that turn a copy into a checkout of the commit with this listing.
    pub fn edits_to(&self, listing: &Listing) -> Edits {
        let mut edits = Edits::from([(".git".into(), Edit::Copy)]);
        for path in self
            .listing
            .keys()
            .filter(|path| !listing.contains_key(*path))
        {
            edits.insert(path.clone(), Edit::Remove);
        }
        for (path, object) in listing {
            if self.listing.get(path) != Some(object) {
                edits.insert(path.clone(), Edit::Copy);
            }
        }
        edits
    }
}
