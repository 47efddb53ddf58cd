//! A running `muster` command.

use std::{
    fs::{self, File},
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
    sync::Mutex,
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use super::{eventually, scratch};

pub struct Process {
    child: Mutex<Child>,
    output: PathBuf,
}

impl Process {
    /// It sees no `MUSTER_*` variable but those given.
    pub fn spawn(args: &[&str], env: &[(impl AsRef<str>, impl AsRef<str>)]) -> Self {
        Self::spawn_in(".".as_ref(), args, env)
    }

    pub fn spawn_in(dir: &std::path::Path, args: &[&str], env: &[(impl AsRef<str>, impl AsRef<str>)]) -> Self {
        let output = scratch();
        let file = File::create(&output).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_muster"));
        for (inherited, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("MUSTER_")) {
            command.env_remove(inherited);
        }
        command.current_dir(dir).args(args).envs(env.iter().map(|(name, value)| (name.as_ref(), value.as_ref())));
        let child = command.stdin(Stdio::null()).stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        Process { child: Mutex::new(child), output }
    }

    /// Standard output and standard error so far.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.output).unwrap()).into()
    }

    /// Waits for `label` in the output, and returns the address that follows it.
    pub async fn address_after(&self, label: &str) -> String {
        let find = async || {
            let (ended, output) = (self.status(), self.output());
            let address = output.split_once(label).and_then(|(_, rest)| rest.trim_start().split_once(['\n', '"']));
            assert!(address.is_some() || ended.is_none(), "it ended before it printed {label:?}:\n{output}");
            address.map(|(address, _)| address.trim_start_matches("http://").to_owned())
        };
        eventually("the server is up", find).await
    }

    pub fn signal(&self, signal: Signal) {
        assert!(self.status().is_none(), "it has ended:\n{}", self.output());
        kill(Pid::from_raw(self.child.lock().unwrap().id().cast_signed()), signal).unwrap();
    }

    pub async fn ended(&self) -> ExitStatus {
        eventually("the process has ended", async || self.status()).await
    }

    fn status(&self) -> Option<ExitStatus> {
        self.child.lock().unwrap().try_wait().unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let child = self.child.get_mut().unwrap();
        let _ = child.kill();
        let _ = child.wait();
        if std::thread::panicking() {
            let output = self.output();
            let trouble = output.lines().filter(|line| line.contains("WARN") || line.contains("ERROR"));
            trouble.take(10).for_each(|line| eprintln!("server: {line}"));
        }
    }
}
