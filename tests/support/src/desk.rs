//! A user's machine: a home folder and an environment of its own, with no key but those it is
//! given.

use std::{
    env,
    ffi::OsStr,
    fs,
    io::{Seek, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use serde_json::Value;
use tokio::{process::Command, time::timeout};

use crate::{
    deployment::{ADMIN_KEY, Muster},
    files::temp_dir,
    process::muster_binary,
};

const COMMAND_TIMEOUT: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub struct Desk {
    pub home: PathBuf,
    env: Vec<(String, String)>,
}

/// How a command ended.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    /// Asserts the exit status, and returns all that was printed.
    #[track_caller]
    pub fn expect(&self, code: i32) -> String {
        let printed = format!("{}{}", self.stdout, self.stderr);
        assert_eq!(self.code, code, "{printed}");
        printed
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("{self:?}"))
    }
}

impl Desk {
    pub fn new() -> Self {
        let home = temp_dir();
        let env = vec![
            ("HOME".into(), home.display().to_string()),
            ("PATH".into(), env::var("PATH").unwrap()),
        ];
        Desk { home, env }
    }

    /// The desk of whoever runs the server.
    pub fn of_owner(muster: &Muster) -> Self {
        Desk::new()
            .with("MUSTER_URL", &muster.url())
            .with("MUSTER_ADMIN_KEY", ADMIN_KEY)
    }

    pub fn of_agent(muster: &Muster, key: &str) -> Self {
        Desk::new()
            .with("MUSTER_URL", &muster.url())
            .with("MUSTER_AGENT_KEY", key)
    }

    /// The same home, with one more variable.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut desk = self.clone();
        desk.env.push((name.into(), value.into()));
        desk
    }

    /// The same home, as a client sees it: with none of Muster's variables.
    pub fn without_muster(&self) -> Self {
        let mut desk = self.clone();
        desk.env.retain(|(name, _)| !name.starts_with("MUSTER_"));
        desk
    }

    /// Writes a file in the home folder.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.home.join(path)).unwrap()
    }

    /// Runs `muster` with the words of `arguments`, and with no input.
    pub async fn muster(&self, dir: &Path, arguments: &str) -> Ran {
        self.muster_with_input(dir, arguments, "").await
    }

    pub async fn muster_with_input(&self, dir: &Path, arguments: &str, input: &str) -> Ran {
        let args: Vec<_> = arguments.split(' ').collect();
        self.run(dir, muster_binary(), &args, input).await
    }

    pub async fn run(
        &self,
        dir: &Path,
        program: impl AsRef<OsStr>,
        args: &[&str],
        input: &str,
    ) -> Ran {
        let mut stdin = tempfile::tempfile().unwrap();
        stdin.write_all(input.as_bytes()).unwrap();
        stdin.rewind().unwrap();

        let running = self.command(dir, program).args(args).stdin(stdin).output();
        let output = timeout(COMMAND_TIMEOUT, running).await.unwrap().unwrap();
        Ran {
            code: output.status.code().unwrap(),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }

    pub fn command(&self, dir: &Path, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(dir).kill_on_drop(true);
        command.env_clear().envs(self.env.clone());
        command
    }
}

impl Default for Desk {
    fn default() -> Self {
        Desk::new()
    }
}
