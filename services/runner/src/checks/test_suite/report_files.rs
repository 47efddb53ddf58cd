//! Finds a suite's report files in a checkout. It follows no link, which could lead out of it.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use globset::{GlobBuilder, GlobMatcher};
use walkdir::WalkDir;

use crate::error::{CheckError, Result};

/// How deep a pattern with `**` in it is searched.
const MAX_DEPTH: usize = 32;

const MAX_REPORT_MB: u64 = 256;

/// The files in a checkout that a pattern matches. Each is named by its path from the root.
pub struct ReportFiles {
    root: PathBuf,
    glob: GlobMatcher,
    depth: usize,
}

impl ReportFiles {
    /// `pattern` starts from `dir`, which is the project's folder in the checkout.
    pub fn new(root: &Path, dir: &str, pattern: &str) -> Result<Self> {
        let pattern = pattern.trim().trim_start_matches("./");
        let pattern = match dir {
            "" => pattern,
            _ => &format!("{}/{pattern}", globset::escape(dir)),
        };
        let glob = GlobBuilder::new(pattern)
            .literal_separator(true)
            .build()
            .map_err(CheckError::permanent)?
            .compile_matcher();

        let depth = if pattern.contains("**") {
            MAX_DEPTH
        } else {
            pattern.split('/').count()
        };
        let root = root.into();
        Ok(ReportFiles { root, glob, depth })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn remove_all(&self) -> io::Result<()> {
        for name in self.matching() {
            fs::remove_file(self.root.join(name))?;
        }
        Ok(())
    }

    /// The regular files with something in them. An empty file is what a redirection leaves when
    /// nothing ran.
    pub fn written(&self) -> Vec<PathBuf> {
        let mut names = self.matching();
        names.retain(|name| {
            let metadata = self.root.join(name).symlink_metadata();
            metadata.is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0)
        });
        names
    }

    pub fn read(&self, name: &Path) -> Result<Vec<u8>> {
        let path = self.root.join(name);
        if path.metadata()?.len() > MAX_REPORT_MB << 20 {
            return Err(CheckError::permanent(format!(
                "the report {} is over the cap of {MAX_REPORT_MB} MiB",
                name.display()
            )));
        }
        Ok(fs::read(path)?)
    }

    /// Everything that matches and is not a directory, in the order of the names.
    fn matching(&self) -> Vec<PathBuf> {
        let entries = WalkDir::new(&self.root)
            .max_depth(self.depth)
            .sort_by_file_name();

        let mut names = Vec::new();
        for entry in entries.into_iter().flatten() {
            if !entry.file_type().is_dir()
                && let Ok(name) = entry.path().strip_prefix(&self.root)
                && self.glob.is_match(name)
            {
                names.push(name.into());
            }
        }
        names
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use tempfile::TempDir;

    use super::*;

    fn checkout() -> TempDir {
        let dir = tempfile::tempdir().unwrap();
        let root = dir.path();

        fs::create_dir(root.join("module")).unwrap();
        fs::write(root.join("module/deep.xml"), "<testsuite/>").unwrap();
        fs::write(root.join("top.xml"), "<testsuite/>").unwrap();
        fs::write(root.join("empty.xml"), "").unwrap();
        symlink("module/deep.xml", root.join("link.xml")).unwrap();
        dir
    }

    #[test]
    fn links_and_empty_files_are_not_reports() {
        let checkout = checkout();

        let files = ReportFiles::new(checkout.path(), "", "./*.xml").unwrap();

        assert_eq!(files.written(), [Path::new("top.xml")]);
    }

    #[test]
    fn a_double_star_searches_every_directory() {
        let checkout = checkout();

        let files = ReportFiles::new(checkout.path(), "", "**/*.xml").unwrap();

        assert_eq!(
            files.written(),
            ["module/deep.xml", "top.xml"].map(Path::new)
        );
    }

    #[test]
    fn a_link_is_removed_and_not_what_it_points_to() {
        let checkout = checkout();
        let files = ReportFiles::new(checkout.path(), "", "*.xml").unwrap();

        files.remove_all().unwrap();

        assert!(!checkout.path().join("link.xml").is_symlink());
        assert!(checkout.path().join("module/deep.xml").exists());
    }
}
