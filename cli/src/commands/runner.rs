//! `muster runner`, and the one that `muster up` starts.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, ensure};
use muster_common::{settings::Env, telemetry::LogFormat, tls::Tls};
use muster_runner::config::Config;
use secrecy::{ExposeSecret, SecretString};
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    files::read_text,
    local::{self, Child, DataDir},
    server::process::{listen, serve_ops},
    settings::{self, Tuning},
};

#[derive(clap::Args)]
pub struct Args {
    /// How many jobs to run at once
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,
    /// Ask a model about `judgment` obligations, with a judge's key, instead of running checks
    #[arg(long)]
    judge: bool,
    /// A TOML file with mounts, limits and credentials
    #[arg(long, env = "MUSTER_RUNNER_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where checkouts and caches go [default: muster-runner beside the default data directory]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Have the `muster executor` at this address run the checks, one job at a time
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["jobs", "judge"])]
    executor: Option<SocketAddr>,
    /// Where to serve /metrics, /healthz and /readyz [default: nowhere]
    #[arg(long, env = "MUSTER_OPS", value_name = "ADDRESS")]
    ops: Option<SocketAddr>,
    /// The data directory of the `muster up` that started it
    #[arg(long, hide = true)]
    of_up: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct ExecutorArgs {
    /// Where to wait for the runner; it must be on loopback
    #[arg(long, default_value = "127.0.0.1:50060", value_name = "ADDRESS")]
    listen: SocketAddr,
    /// A directory that the runner sees at the same path. ALL IN IT IS REMOVED before each command
    #[arg(long, value_name = "DIR")]
    shared: PathBuf,
    /// Another directory that checks can write, to be emptied after each command
    #[arg(long, value_name = "DIR")]
    clear: Vec<PathBuf>,
}

pub async fn execute(args: ExecutorArgs) -> Result<()> {
    ensure!(
        args.listen.ip().is_loopback(),
        "--listen must be on loopback: the executor runs whatever it is sent"
    );
    let listener = listen(args.listen, "--listen").await?;
    println!("The executor is listening on {}", listener.local_addr()?);
    until_signal(muster_runner::executor::serve(
        listener,
        &args.shared,
        &args.clear,
    ))
    .await
}

pub async fn run(args: Args) -> Result<()> {
    let mut env = Env::default();
    let tuning = Tuning::read(&mut env);
    let tls = Tls::read(&mut env);
    let server = settings::channel(
        &mut env,
        "MUSTER_VERIFICATION_URL",
        Some("http://127.0.0.1:50051"),
        &tls,
    );
    let key = env.key("MUSTER_RUNNER_KEY", 1);
    let key = env.require("MUSTER_RUNNER_KEY", key).unwrap_or_default();
    let guard = settings::outbound(
        &mut env,
        if args.of_up.is_some() {
            settings::LOOPBACK
        } else {
            &[]
        },
    );
    env.finish()?;
    let _telemetry = tuning.start_telemetry("muster-runner", LogFormat::Text)?;

    let read = |path: &PathBuf| {
        Config::parse(&read_text(path)?).map_err(|problem| anyhow!("{}, {problem}", path.display()))
    };
    let mut config = args
        .config
        .as_ref()
        .map(read)
        .transpose()?
        .unwrap_or_default();
    if args.of_up.is_some() {
        (config.allow_unsandboxed, config.local_repos) = (true, true);
        // Without a sandbox, its boundary would otherwise be that of an agent in the shell that ran `muster up`.
        let _ = nix::unistd::setsid();
    }
    let key_files = ["MUSTER_RUNNER_KEY_FILE", "MUSTER_TLS_KEY_FILE"]
        .map(|name| std::env::var_os(name).map(PathBuf::from));
    config.hide.extend(
        [args.config, args.of_up, local::home().ok()]
            .into_iter()
            .chain(key_files)
            .flatten(),
    );

    let (server, executor) = (server.context("no server")?, args.executor);
    let jobs = if executor.is_some() {
        1
    } else {
        args.jobs.into()
    };
    let settings = muster_runner::Settings {
        server,
        key,
        config,
        guard,
        jobs,
        executor,
    };
    serve_ops(args.ops, Default::default()).await?;
    let work = async {
        match args.dir {
            _ if args.judge => muster_runner::judge(settings).await,
            Some(dir) => muster_runner::run(settings, &dir).await,
            None => {
                muster_runner::run(settings, &local::home()?.with_file_name("muster-runner")).await
            }
        }
    };
    // A job that is dropped here is taken over when its lease lapses.
    until_signal(work).await
}

async fn until_signal(work: impl Future<Output = Result<()>>) -> Result<()> {
    let (mut terminate, mut interrupt) = (
        signal(SignalKind::terminate())?,
        signal(SignalKind::interrupt())?,
    );
    tokio::select! {
        outcome = work => outcome,
        _ = terminate.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
    }
}

/// Starts a runner that ends with this process.
pub fn start_child(data: &DataDir, grpc: SocketAddr, key: &SecretString) -> Result<Child> {
    let mut command = local::watched(&std::env::current_exe()?);
    let is_the_servers = |name: &str| {
        name.starts_with("MUSTER_")
            && !["_LOG", "_OUTBOUND_ALLOW", "_RUNNER_CONFIG"]
                .iter()
                .any(|kept| name.contains(kept))
    };
    for (name, _) in
        std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_the_servers))
    {
        command.env_remove(name);
    }
    command
        .env("MUSTER_RUNNER_KEY", key.expose_secret())
        .env("MUSTER_VERIFICATION_URL", format!("http://{grpc}"));
    command
        .args(["runner", "--of-up"])
        .arg(data.path())
        .arg("--dir")
        .arg(data.path().join("runner"));
    let config = data.path().join("runner.toml");
    if std::env::var_os("MUSTER_RUNNER_CONFIG").is_none() && Path::exists(&config) {
        command.arg("--config").arg(config);
    }
    Child::spawn_with_our_output(&mut command)
}
