//! A running program: `muster`, unless another is named.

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

    pub fn spawn_in(
        dir: &std::path::Path,
        args: &[&str],
        env: &[(impl AsRef<str>, impl AsRef<str>)],
    ) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_muster"));
        for (inherited, _) in
            std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("MUSTER_"))
        {
            command.env_remove(inherited);
        }
        command.current_dir(dir).args(args).envs(
            env.iter()
                .map(|(name, value)| (name.as_ref(), value.as_ref())),
        );
        Self::of(&mut command)
    }

    pub fn of(command: &mut Command) -> Self {
        let output = scratch();
        let file = File::create(&output).unwrap();
        let child = command
            .stdin(Stdio::null())
            .stdout(file.try_clone().unwrap())
            .stderr(file)
            .spawn()
            .unwrap();
        Process {
            child: Mutex::new(child),
            output,
        }
    }

    /// Standard output and standard error so far.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.output).unwrap()).into()
    }

    /// Waits for `label` in the output, and returns the address that follows it.
    pub async fn address_after(&self, label: &str) -> String {
        let find = async || {
            let (ended, output) = (self.status(), self.output());
            let address = output
                .split_once(label)
                .and_then(|(_, rest)| rest.trim_start().split_once(['\n', '"']));
            assert!(
                address.is_some() || ended.is_none(),
                "it ended before it printed {label:?}:\n{output}"
            );
            address.map(|(address, _)| address.trim_start_matches("http://").to_owned())
        };
        eventually("the server is up", find).await
    }

    pub fn signal(&self, signal: Signal) {
        assert!(self.status().is_none(), "it has ended:\n{}", self.output());
        kill(self.pid(), signal).unwrap();
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.lock().unwrap().id().cast_signed())
    }

    /// The most memory that it has held, on Linux.
    pub fn peak_megabytes(&self) -> Option<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.pid())).ok()?;
        Some(
            status
                .split_once("VmHWM:")?
                .1
                .split_whitespace()
                .next()?
                .parse::<u64>()
                .ok()?
                * 1024
                / 1_000_000,
        )
    }

    /// The address of its probes and metrics.
    pub async fn ops(&self) -> String {
        format!("http://{}", self.address_after(r#""ops":""#).await)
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
            let trouble = output
                .lines()
                .filter(|line| line.contains("WARN") || line.contains("ERROR"));
            trouble
                .take(3)
                .chain(output.lines().rev().take(2))
                .for_each(|line| eprintln!("server: {line:.400}"));
        }
    }
}
