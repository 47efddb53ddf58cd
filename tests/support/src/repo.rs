//! Real git repositories.

use std::{fs, path::PathBuf, process::Command};

use crate::{files::temp_dir, tools::output_of};

pub struct Repo {
    pub dir: PathBuf,
}

impl Repo {
    /// A repository whose first commit holds these files, each a path and its content.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let repo = Repo { dir: temp_dir() };
        repo.git(&["init", "--quiet", "--initial-branch=main"]);
        repo.commit(files);
        repo
    }

    pub fn clone_of(location: &str) -> Self {
        let repo = Repo { dir: temp_dir() };
        repo.git(&["clone", "--quiet", location, "."]);
        repo
    }

    /// Runs git, which must succeed, and returns its trimmed output.
    pub fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=Agent"])
            .args(["-c", "user.email=agent@example.com"])
            .args(args)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .current_dir(&self.dir);

        output_of(&mut git).trim().into()
    }

    /// Adds a submodule from this machine's disk, and commits it.
    pub fn add_submodule(&self, url: &str, path: &str) {
        let allow_disk = ["-c", "protocol.file.allow=always"];
        self.git(&[&allow_disk[..], &["submodule", "--quiet", "add", url, path]].concat());
        self.commit(&[]);
    }

    pub fn write(&self, files: &[(&str, &str)]) {
        for (name, content) in files {
            let path = self.dir.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
    }

    /// Writes the files, commits all that has changed, and returns the commit.
    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        self.write(files);
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message=work"]);
        self.git(&["rev-parse", "HEAD"])
    }
}
