//! Child processes whose output is kept, and which are killed when they are dropped.

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::Mutex,
    time::Duration,
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use crate::{
    files::temp_path,
    time::{eventually, eventually_within},
};

/// The path of the binary under test. Cargo gives it to the tests and benchmarks that it runs.
pub fn muster_binary() -> String {
    env::var("CARGO_BIN_EXE_muster").expect("run this through `cargo test` or `cargo bench`")
}

/// How a command ended.
#[derive(Debug, PartialEq)]
pub struct Exit {
    pub code: i32,
    /// Standard output and standard error together.
    pub printed: String,
}

/// Runs a `muster` command to its end.
pub async fn run_muster(args: &[&str], env: &[(&str, &str)]) -> Exit {
    let process = Process::muster(args, env);

    Exit {
        code: process.wait().await.code().unwrap(),
        printed: process.output(),
    }
}

pub struct Process {
    child: Mutex<Child>,
    output: PathBuf,
}

impl Process {
    /// Starts `muster`, which sees no `MUSTER_*` variable but those given.
    pub fn muster(args: &[&str], env: &[(impl AsRef<str>, impl AsRef<str>)]) -> Self {
        Self::muster_in(Path::new("."), args, env)
    }

    /// As [`Process::muster`], in another working directory.
    pub fn muster_in(
        dir: &Path,
        args: &[&str],
        env: &[(impl AsRef<str>, impl AsRef<str>)],
    ) -> Self {
        let mut command = Command::new(muster_binary());
        command.current_dir(dir).args(args);

        for (name, _) in env::vars_os() {
            if name.to_string_lossy().starts_with("MUSTER_") {
                command.env_remove(name);
            }
        }
        for (name, value) in env {
            command.env(name.as_ref(), value.as_ref());
        }

        Self::spawn(&mut command)
    }

    /// Starts any program.
    pub fn spawn(command: &mut Command) -> Self {
        let output = temp_path();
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
        eventually("the server is up", async || {
            // Read before the output, so that the output of an ended process is complete.
            let has_ended = self.status().is_some();
            let output = self.output();
            let address = find_address(&output, label);

            assert!(
                address.is_some() || !has_ended,
                "it ended before it printed {label:?}:\n{output}"
            );
            address.map(String::from)
        })
        .await
    }

    /// The address on which `muster serve` listens, once it does.
    pub async fn serving_address(&self) -> String {
        self.address_after(r#""address":""#).await
    }

    /// The URL under which the process serves its probes and metrics.
    pub async fn ops_url(&self) -> String {
        format!("http://{}", self.address_after(r#""ops":""#).await)
    }

    pub fn signal(&self, signal: Signal) {
        assert!(self.status().is_none(), "it has ended:\n{}", self.output());
        kill(self.pid(), signal).unwrap();
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.lock().unwrap().id().cast_signed())
    }

    /// The most memory that the process has held. It is always known on Linux, and nowhere else.
    pub fn peak_megabytes(&self) -> Option<u64> {
        self.megabytes("VmHWM:")
    }

    /// The memory that the process holds now, where [`Process::peak_megabytes`] is known.
    pub fn resident_megabytes(&self) -> Option<u64> {
        self.megabytes("VmRSS:")
    }

    fn megabytes(&self, label: &str) -> Option<u64> {
        if !cfg!(target_os = "linux") {
            return None;
        }

        let status = fs::read_to_string(format!("/proc/{}/status", self.pid())).unwrap();
        let (_, size) = status.split_once(label).expect("it is running");
        let kibibytes: u64 = size.split_whitespace().next().unwrap().parse().unwrap();

        Some(kibibytes * 1024 / 1_000_000)
    }

    /// Waits for the process to end.
    pub async fn wait(&self) -> ExitStatus {
        eventually("the process has ended", async || self.status()).await
    }

    /// As [`Process::wait`], for a process that may take long.
    pub async fn wait_at_most(&self, timeout: Duration) -> ExitStatus {
        eventually_within(timeout, "the process has ended", async || self.status()).await
    }

    /// Waits for the process to end, and asserts that it failed and printed these words.
    pub async fn assert_fails_with(&self, words: &str) {
        let status = self.wait().await;
        let output = self.output();

        assert!(!status.success(), "{output}");
        assert!(output.contains(words), "{output}");
    }

    fn status(&self) -> Option<ExitStatus> {
        self.child.lock().unwrap().try_wait().unwrap()
    }

    /// Prints the first warnings and errors and the last lines, to help explain a failed test.
    fn print_excerpt(&self) {
        let output = self.output();
        let first_problems = output
            .lines()
            .filter(|line| line.contains("WARN") || line.contains("ERROR"))
            .take(3);
        let last_lines = output.lines().rev().take(2);

        for line in first_problems.chain(last_lines) {
            eprintln!("server: {line:.400}");
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let child = self.child.get_mut().unwrap();
        let _ = child.kill();
        let _ = child.wait();

        if std::thread::panicking() {
            self.print_excerpt();
        }
    }
}

/// What follows `label`, up to the end of its line or JSON string, without `http://`.
fn find_address<'a>(output: &'a str, label: &str) -> Option<&'a str> {
    let (_, rest) = output.split_once(label)?;
    let (address, _) = rest.trim_start().split_once(['\n', '"'])?;

    Some(address.trim_start_matches("http://"))
}
