//! `muster up`: every service in one process, still talking over gRPC.

use std::{
    io::Write,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    path::PathBuf,
};

use anyhow::{Context, Result};
use muster_common::{
    auth::{self, KeyCache, KeyDirectory, Role},
    client::{Channel, Peer},
    grpc::{gate::Gate, limiter::Limiter, server::Services},
    settings::Env,
    storage::{db, redis::Redis},
    telemetry::LogFormat,
    tls::Tls,
};
use muster_gateway::{Backends, SignInLink};
use muster_ingest::{Ingest, Registration};
use muster_mood_index::MoodIndex;
use muster_proto::ingest::v1::{CreateKeyRequest, key_service_client::KeyServiceClient};
use secrecy::{ExposeSecret, SecretString};
use sqlx::postgres::PgConnectOptions;
use tokio_util::sync::CancellationToken;

use crate::{
    commands::runner,
    local::{self, DataDir},
    server::migrate,
    server::process::{Process, listen, serve_ops},
    settings::{self, KEY_CHARS, Tuning, UrlSetting},
};

#[derive(clap::Args)]
pub struct Args {
    /// Where the database and the admin key are kept [default: ~/.local/share/muster, or /var/lib/muster for root]
    #[arg(long, env = "MUSTER_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Where to serve HTTP
    #[arg(
        long,
        env = "MUSTER_HTTP",
        default_value = "127.0.0.1:8080",
        value_name = "ADDRESS"
    )]
    http: SocketAddr,
    /// Where to serve gRPC
    #[arg(
        long,
        env = "MUSTER_GRPC",
        default_value = "127.0.0.1:50051",
        value_name = "ADDRESS"
    )]
    grpc: SocketAddr,
    /// Where to serve /metrics, /healthz and /readyz [default: nowhere]
    #[arg(long, env = "MUSTER_OPS", value_name = "ADDRESS")]
    ops: Option<SocketAddr>,
}

pub async fn run(args: Args) -> Result<()> {
    let loopback = args.http.ip().is_loopback() && args.grpc.ip().is_loopback();
    let mut env = Env::default();
    let tuning = Tuning::read(&mut env);
    let usual_registration = if loopback {
        Registration::Open
    } else {
        Registration::Closed
    };
    let registration = env
        .parse("MUSTER_REGISTRATION")
        .unwrap_or(usual_registration);
    let mood_settings = settings::mood_index(&mut env, registration);
    let admin_key = env.key("MUSTER_ADMIN_KEY", if loopback { 1 } else { KEY_CHARS });
    let service_key = env
        .key("MUSTER_SERVICE_KEY", KEY_CHARS)
        .unwrap_or_else(|| auth::generate("muster_service").into());
    let outbound = settings::outbound(&mut env, settings::LOOPBACK);
    let mut ingest_settings =
        settings::ingest(&mut env, SecretString::default(), registration, outbound);
    let mut verification_settings = settings::verification(&mut env);
    let with_link = env.parse("MUSTER_SIGN_IN_LINK").unwrap_or(true);
    let with_runner = env.parse("MUSTER_START_RUNNER").unwrap_or(true);
    let database = PgConnectOptions::optional(&mut env, "MUSTER_DATABASE_URL");
    let redis = redis::Client::optional(&mut env, "MUSTER_REDIS_URL");
    env.finish()?;
    let _telemetry = tuning.start_telemetry("muster", LogFormat::Text)?;

    let data = DataDir::open(&args.data_dir.map_or_else(local::home, Ok)?)?;
    let (admin_key, admin_key_place) = match admin_key {
        Some(key) => (key, "MUSTER_ADMIN_KEY".into()),
        None => (
            data.secret("admin-key", "muster_admin")?,
            data.path().join("admin-key").display().to_string(),
        ),
    };
    ingest_settings.admin_key = admin_key;
    // Held to the end: dropping one stops it.
    let mut servers = Vec::new();
    if database.is_none() || redis.is_none() {
        data.claim().await?;
    }
    let database = match database {
        Some(database) => database,
        None => keep(local::postgres(&data).await?, &mut servers)?,
    };
    let redis = match redis {
        Some(redis) => redis,
        None => keep(local::redis(&data).await?, &mut servers)?,
    };
    migrate::apply(&database).await?;

    let (http, grpc) = (
        listen(args.http, "--http").await?,
        listen(args.grpc, "--grpc").await?,
    );
    let (http_address, grpc_address) =
        (reachable(http.local_addr()?), reachable(grpc.local_addr()?));
    let ourselves = format!("http://{grpc_address}")
        .parse()
        .and_then(|url| Channel::new(vec![url], &Tls::default()));
    let ourselves = ourselves.map_err(anyhow::Error::from_boxed)?;
    let peer = |name| Peer::new(name, ourselves.clone(), &service_key);
    let db = db::pool(database, tuning.database_connections);
    let redis = Redis::new(redis, &tuning.redis_prefix);
    let (mut process, mut services, keys) = (
        Process::new(&tuning)?,
        Services::default(),
        KeyCache::default(),
    );

    let ingest = Ingest::new(&ingest_settings, db.clone(), peer("rules")?, keys.clone());
    ingest.mount(&mut services);
    muster_rules::mount(&mut services);
    let limiter = Limiter::new(redis.clone(), tuning.rate_limit_per_minute);
    let mood_index = MoodIndex::new(
        mood_settings,
        db.clone(),
        redis,
        limiter.clone(),
        peer("ingest")?,
    );
    mood_index.mount(&mut services);
    // In the database, so that copies of `up` that share one agree, and a backup of it restores whole.
    let secrets = &mut verification_settings.signing_secrets;
    secrets.extend(muster_verification::store::log::kept_secret(&db, secrets.is_empty()).await?);
    let verification = muster_verification::Service::new(
        verification_settings,
        db,
        peer("ingest")?,
        process.draining(),
    );
    verification.mount(&mut services);
    let gate = Gate::new(
        &service_key,
        keys,
        ingest.directory(),
        limiter,
        tuning.capacity,
    );

    process.serve_grpc(grpc, None, services, gate);
    let directory = ingest.directory();
    process.background(|stop| ingest.run(stop));
    process.background(|stop| mood_index.run(stop));
    process.background(|stop| verification.run(stop));

    let as_admin = Peer::new("ingest", ourselves.clone(), &ingest_settings.admin_key)?;
    let (mut link, mut link_line) = (None, String::new());
    if with_link {
        let (key, token) = (
            kept_key(&data, Role::Person, &as_admin, &*directory).await?,
            auth::generate("link"),
        );
        link_line = format!("  Sign in    http://{http_address}/sign-in?link={token}\n");
        link = Some(SignInLink {
            token: token.into(),
            key,
        });
    }
    process.serve_http(
        http,
        &tuning,
        Backends {
            ingest: peer("ingest")?,
            rules: peer("rules")?,
            mood_index: peer("mood-index")?,
            verification: peer("verification")?,
        },
        link,
    );
    if with_runner {
        let key = kept_key(&data, Role::Runner, &as_admin, &*directory).await?;
        let runner =
            runner::start_child(&data, grpc_address, &key).context("cannot start the runner")?;
        process.background(async |stop: CancellationToken| {
            stop.cancelled().await;
            let _ = tokio::task::spawn_blocking(|| drop(runner)).await;
        });
    }

    serve_ops(args.ops, process.leaving()).await?;

    let with_key = if registration == Registration::Open {
        ""
    } else {
        " -H 'authorization: Bearer <admin key>'"
    };
    // A closed pipe is no reason to stop serving.
    let _ = write!(
        std::io::stdout(),
        "\nMuster is up. Ctrl-C stops it.\n\n  \
           HTTP       http://{http_address}\n  \
           gRPC       {grpc_address}\n  \
           Data       {}\n  \
           Admin key  in {admin_key_place}\n{link_line}\n\
         Register an agent, then send its check-ins to /api/v1/agents/me/checkins:\n\n  \
           curl http://{http_address}/api/v1/agents{with_key} -d '{{\"name\":\"my-agent\"}}'\n\n",
        data.path().display(),
    );
    process.run().await
}

/// A key of this role, made once and kept in the data directory.
async fn kept_key(
    data: &DataDir,
    role: Role,
    as_admin: &Peer,
    keys: &dyn KeyDirectory,
) -> Result<SecretString> {
    let (name, file) = (
        format!("the {} of muster up", auth::role_name(role)),
        format!("{}-key", auth::role_name(role)),
    );
    // It may have been revoked, or be another database's.
    if let Some(saved) = data.saved(&file)?
        && keys
            .find(auth::hash(saved.expose_secret()))
            .await?
            .is_some()
    {
        return Ok(saved);
    }
    let request = as_admin.request(
        CreateKeyRequest {
            name,
            role: role.into(),
            git_emails: Vec::new(),
        },
        std::time::Duration::from_secs(30),
    );
    let created = KeyServiceClient::new(as_admin.channel())
        .create_key(request)
        .await?
        .into_inner();
    let key = SecretString::from(created.key.context("no key was issued")?.api_key);
    data.save(&file, &key)?;
    Ok(key)
}

fn keep<A: UrlSetting>(server: local::Server, servers: &mut Vec<local::Server>) -> Result<A> {
    let address = A::from_url(server.url()).context("a local server's address is not usable");
    servers.push(server);
    address
}

/// An address to dial for a listener that may be bound to all of them.
fn reachable(bound: SocketAddr) -> SocketAddr {
    match bound {
        SocketAddr::V4(any) if any.ip().is_unspecified() => {
            (Ipv4Addr::LOCALHOST, any.port()).into()
        }
        SocketAddr::V6(any) if any.ip().is_unspecified() => {
            (Ipv6Addr::LOCALHOST, any.port()).into()
        }
        _ => bound,
    }
}
