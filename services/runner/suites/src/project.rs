//! A project's files: those that git tracks, and the folder of the repository that it lies in.

use std::{
    collections::HashMap,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use crate::{globs, text};

/// How much of a manifest or a source file is read.
const MAX_FILE_BYTES: u64 = 4 << 20;

#[derive(Default)]
pub struct Project {
    /// The root of the working tree.
    root: PathBuf,
    /// The project's folder, from the root. It is empty for the root itself.
    dir: String,
    /// The tracked files, from the root, in order.
    files: Vec<String>,
    /// The positions in `files` of those with each file name.
    by_file_name: HashMap<String, Vec<usize>>,
}

impl Project {
    pub fn new(root: &Path, dir: &str, mut files: Vec<String>) -> Self {
        files.sort();
        let mut by_file_name = HashMap::<_, Vec<_>>::new();
        for (position, path) in files.iter().enumerate() {
            let name = file_name(path).to_owned();
            by_file_name.entry(name).or_default().push(position);
        }

        let folders = dir.split('/').filter(|folder| *folder != ".");
        Project {
            root: root.into(),
            dir: text::join_parts(folders, "/"),
            files,
            by_file_name,
        }
    }

    pub fn dir(&self) -> &str {
        &self.dir
    }

    /// The tracked files in the project's folder, named from there.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.files.iter().filter_map(|path| self.within_dir(path))
    }

    /// Those of [`Project::files`] that match one of the patterns.
    pub fn matching(&self, patterns: &[&str]) -> Vec<&str> {
        let patterns = globs::known(patterns);
        self.files()
            .filter(|path| patterns.is_match(path))
            .collect()
    }

    /// A path from the root, as the project's folder sees it. `None` if it is outside.
    pub fn within_dir<'a>(&self, path: &'a str) -> Option<&'a str> {
        if self.dir.is_empty() {
            return Some(path);
        }
        path.strip_prefix(&self.dir)?.strip_prefix('/')
    }

    /// Whether git tracks this file. `path` is from the project's folder, and may begin with `../`.
    pub fn has(&self, path: &str) -> bool {
        self.files.binary_search(&self.path_from_root(path)).is_ok()
    }

    /// The text of a tracked file, which is empty if there is none. No link is followed out of the
    /// working tree.
    pub fn read(&self, path: &str) -> String {
        if !self.has(path) {
            return String::new();
        }
        let bytes = self.read_bytes(&self.path_from_root(path));
        text::decode(&bytes.unwrap_or_default(), None).into_owned()
    }

    /// The way to the project's folder and to each above it, nearest first: "", "../", "../../".
    pub fn ways_up(&self) -> impl Iterator<Item = String> {
        let depth = Path::new(&self.dir).components().count();
        (0..=depth).map(|levels| "../".repeat(levels))
    }

    /// The tracked file that a tool means by `mention`, named from the root. A tool may give an
    /// absolute path, or only the end of one. `hint` is text that may name the file's folder.
    pub fn locate(&self, mention: &str, hint: &str) -> Option<&str> {
        let mention = mention.trim_start_matches("./");
        if mention.contains('/')
            && let Some(file) = self.locate_in_full(mention)
        {
            return Some(file);
        }

        let hint = hint.replace('.', "/");
        self.named(file_name(mention))
            .filter(|file| Path::new(file).ends_with(mention))
            .max_by_key(|file| folders_named_in(&hint, self.within_dir(file).unwrap_or(file)))
    }

    /// The file that a path names from the project's folder, or else the longest that it ends in.
    fn locate_in_full(&self, mention: &str) -> Option<&str> {
        let tracked = |path: &str| {
            let position = self.files.binary_search_by(|file| file.as_str().cmp(path));
            position.ok().map(|position| self.files[position].as_str())
        };
        let mut ends = mention.match_indices('/').map(|(at, _)| &mention[at + 1..]);

        tracked(&self.path_from_root(mention))
            .or_else(|| tracked(mention))
            .or_else(|| ends.find_map(tracked))
    }

    fn named(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        let positions = self.by_file_name.get(name).map_or(&[][..], Vec::as_slice);
        positions.iter().map(|&position| &*self.files[position])
    }

    /// A path from the project's folder, as one from the root.
    pub fn path_from_root(&self, path: &str) -> String {
        let mut parts = Vec::new();
        for part in self.dir.split('/').chain(path.split('/')) {
            match part {
                "" | "." => {}
                ".." => parts.truncate(parts.len().saturating_sub(1)),
                _ => parts.push(part),
            }
        }
        parts.join("/")
    }

    fn read_bytes(&self, from_root: &str) -> Option<Vec<u8>> {
        let root = self.root.canonicalize().ok()?;
        let path = root.join(from_root).canonicalize().ok()?;
        if !path.starts_with(root) || !path.is_file() {
            return None;
        }

        let mut bytes = Vec::new();
        let file = File::open(path).ok()?;
        file.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Scores a file: a point for each of its folders that `hint` names, less one for each other.
fn folders_named_in(hint: &str, file: &str) -> i32 {
    let mut score = 0;
    for folder in file.split('/').rev().skip(1) {
        if hint.split('/').any(|part| part == folder) {
            score += 1;
        } else {
            score -= 1;
        }
    }
    score
}

#[cfg(test)]
mod tests {
    use std::{fs, os::unix::fs::symlink};

    use super::*;

    fn project(dir: &str, files: &[&str]) -> Project {
        let files = files.iter().map(ToString::to_string).collect();
        Project::new(Path::new("/nonexistent"), dir, files)
    }

    #[test]
    fn only_the_start_of_a_huge_file_is_read() {
        let root = tempfile::tempdir().unwrap();
        let manifest = File::create(root.path().join("package.json")).unwrap();
        manifest.set_len(1 << 30).unwrap();
        let project = Project::new(root.path(), "", Vec::new());

        assert_eq!(project.read_bytes("package.json").unwrap().len(), 4 << 20);
    }

    #[test]
    fn a_file_is_located_from_any_end_of_its_path() {
        let project = project("web", &["web/test/a.js", "test/a.js"]);

        for mention in ["/checkout/web/test/a.js", "test/a.js", "./test/a.js"] {
            assert_eq!(project.locate(mention, ""), Some("web/test/a.js"));
        }
        assert_eq!(project.locate("/usr/lib/a.js", ""), None);
    }

    #[test]
    fn a_bare_file_name_goes_to_the_folder_that_the_test_names() {
        let project = project("", &["a_test.go", "cart/a_test.go", "tax/a_test.go"]);

        let in_cart = project.locate("a_test.go", "example.com/shop/cart.TestAdds");
        let at_root = project.locate("a_test.go", "example.com/shop.TestAdds");

        assert_eq!(in_cart, Some("cart/a_test.go"));
        assert_eq!(at_root, Some("a_test.go"));
    }

    #[test]
    fn a_folder_sees_the_files_above_it() {
        let project = project("./apps/web/", &["yarn.lock", "apps/web/package.json"]);

        assert_eq!(project.files().collect::<Vec<_>>(), ["package.json"]);
        assert_eq!(project.ways_up().last().unwrap(), "../../");
        assert!(project.has("../../yarn.lock"));
    }

    #[test]
    fn a_link_out_of_the_tree_is_not_read() {
        let outside = tempfile::NamedTempFile::new().unwrap();
        fs::write(&outside, "secret").unwrap();
        let root = tempfile::tempdir().unwrap();
        symlink(outside.path(), root.path().join("link")).unwrap();

        let project = Project::new(root.path(), "", vec!["link".into()]);

        assert_eq!(project.read("link"), "");
    }
}
