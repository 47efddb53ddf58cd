//! `muster serve <name>`: one service in a process of its own.

use std::{net::SocketAddr, sync::Arc};

use anyhow::{Context, Result};
use clap::ValueEnum;
use muster_common::{
    auth::{KeyCache, KeyDirectory},
    client::Peer,
    grpc::{gate::Gate, limiter::Limiter, server::Services},
    settings::Env,
    storage::{db, redis::Redis},
    telemetry::LogFormat,
    tls::Tls,
};
use muster_gateway::Backends;
use muster_ingest::{Ingest, Registration};
use muster_mood_index::MoodIndex;
use secrecy::SecretString;
use sqlx::{PgPool, postgres::PgConnectOptions};

use crate::{
    server::process::{Process, listen, serve_ops},
    settings::{self, KEY_CHARS, Tuning, UrlSetting},
};

#[derive(clap::Args)]
pub struct Args {
    name: Name,
    /// Where the gateway listens
    #[arg(
        long,
        env = "MUSTER_HTTP",
        default_value = "0.0.0.0:8080",
        value_name = "ADDRESS"
    )]
    http: SocketAddr,
    /// Where any other service listens
    #[arg(
        long,
        env = "MUSTER_GRPC",
        default_value = "0.0.0.0:50051",
        value_name = "ADDRESS"
    )]
    grpc: SocketAddr,
    /// Where to serve /metrics, /healthz and /readyz [default: nowhere]
    #[arg(long, env = "MUSTER_OPS", value_name = "ADDRESS")]
    ops: Option<SocketAddr>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Name {
    Gateway,
    Ingest,
    Rules,
    MoodIndex,
    Verification,
}

enum Service {
    Gateway(Box<Backends>),
    Grpc {
        services: Services,
        gate: Box<Gate>,
        work: Option<Work>,
    },
}

/// A service's background work, which is started once the process is ready for it.
type Work = Box<dyn FnOnce(&mut Process)>;

pub async fn run(args: Args) -> Result<()> {
    let mut env = Env::default();
    let tuning = Tuning::read(&mut env);
    let mut process = Process::new(&tuning)?;
    let tls = Tls::read(&mut env);
    let service = Wiring::new(&mut env, &tuning, &tls).service(args.name, &process);
    let tls = if matches!(args.name, Name::Gateway) {
        None
    } else {
        tls.server(&mut env)
    };
    env.finish()?;
    let name = args
        .name
        .to_possible_value()
        .context("a service has no name")?;
    let _telemetry =
        tuning.start_telemetry(&format!("muster-{}", name.get_name()), LogFormat::Json)?;

    match service.context("the settings are not complete")? {
        Service::Gateway(backends) => {
            let listener = listen(args.http, "--http").await?;
            tracing::info!(address = %listener.local_addr()?, "listening");
            process.serve_http(listener, &tuning, *backends, None);
        }
        Service::Grpc {
            services,
            gate,
            work,
        } => {
            let listener = listen(args.grpc, "--grpc").await?;
            tracing::info!(address = %listener.local_addr()?, "listening");
            process.serve_grpc(listener, tls, services, *gate);
            if let Some(start) = work {
                start(&mut process);
            }
        }
    }
    serve_ops(args.ops, process.leaving()).await?;
    process.run().await
}

/// Builds a service from the settings that it needs. A part is `None` when `env` has recorded why. Each part is read
/// before any is unwrapped, so that every missing setting is reported.
struct Wiring<'a> {
    env: &'a mut Env,
    tuning: &'a Tuning,
    tls: &'a Tls,
    service_key: SecretString,
    keys: KeyCache,
}

impl<'a> Wiring<'a> {
    fn new(env: &'a mut Env, tuning: &'a Tuning, tls: &'a Tls) -> Self {
        let service_key = required_key(env, "MUSTER_SERVICE_KEY").unwrap_or_default();
        Wiring {
            env,
            tuning,
            tls,
            service_key,
            keys: KeyCache::default(),
        }
    }

    fn service(&mut self, name: Name, process: &Process) -> Option<Service> {
        let mut services = Services::default();
        let registration = self
            .env
            .parse("MUSTER_REGISTRATION")
            .unwrap_or(Registration::Closed);
        let (gate, work): (_, Option<Work>) = match name {
            Name::Gateway => {
                let [ingest, rules, mood_index, verification] =
                    ["ingest", "rules", "mood-index", "verification"].map(|name| self.peer(name));
                let backends = Backends {
                    ingest: ingest?,
                    rules: rules?,
                    mood_index: mood_index?,
                    verification: verification?,
                };
                return Some(Service::Gateway(Box::new(backends)));
            }
            Name::Ingest => {
                let admin_key = required_key(self.env, "MUSTER_ADMIN_KEY");
                let (db, redis, rules) = (self.database(), self.redis(), self.peer("rules"));
                let outbound = settings::outbound(self.env, &[]);
                let settings = settings::ingest(
                    self.env,
                    admin_key.unwrap_or_default(),
                    registration,
                    outbound,
                );
                let ingest = Ingest::new(&settings, db?, rules?, self.keys.clone());
                ingest.mount(&mut services);
                (
                    self.gate(ingest.directory(), redis?),
                    Some(Box::new(|process| {
                        process.background(|stop| ingest.run(stop))
                    })),
                )
            }
            Name::Rules => {
                let (ingest, redis) = (self.peer("ingest"), self.redis());
                muster_rules::mount(&mut services);
                (self.gate(Arc::new(ingest?), redis?), None)
            }
            Name::Verification => {
                let settings = settings::verification(self.env);
                self.env
                    .require("MUSTER_SIGNING_SECRET", settings.signing_secrets.first());
                let (db, redis, ingest) = (self.database(), self.redis(), self.peer("ingest"));
                let service = muster_verification::Service::new(
                    settings,
                    db?,
                    ingest.clone()?,
                    process.draining(),
                );
                service.mount(&mut services);
                (
                    self.gate(Arc::new(ingest?), redis?),
                    Some(Box::new(|process| {
                        process.background(|stop| service.run(stop))
                    })),
                )
            }
            Name::MoodIndex => {
                let settings = settings::mood_index(self.env, registration);
                let (db, redis, ingest) = (self.database(), self.redis(), self.peer("ingest"));
                let (redis, ingest) = (redis?, ingest?);
                let moods = MoodIndex::new(
                    settings,
                    db?,
                    redis.clone(),
                    self.limiter(redis.clone()),
                    ingest.clone(),
                );
                moods.mount(&mut services);
                (
                    self.gate(Arc::new(ingest), redis),
                    Some(Box::new(|process| {
                        process.background(|stop| moods.run(stop))
                    })),
                )
            }
        };
        Some(Service::Grpc {
            services,
            gate,
            work,
        })
    }

    fn peer(&mut self, name: &'static str) -> Option<Peer> {
        let variable = format!("MUSTER_{}_URL", name.to_uppercase().replace('-', "_"));
        Peer::new(
            name,
            settings::channel(self.env, &variable, None, self.tls)?,
            &self.service_key,
        )
        .ok()
    }

    fn database(&mut self) -> Option<PgPool> {
        Some(db::pool(
            PgConnectOptions::required(self.env, "MUSTER_DATABASE_URL")?,
            self.tuning.database_connections,
        ))
    }

    fn redis(&mut self) -> Option<Redis> {
        Some(Redis::new(
            redis::Client::required(self.env, "MUSTER_REDIS_URL")?,
            &self.tuning.redis_prefix,
        ))
    }

    fn limiter(&self, redis: Redis) -> Limiter {
        Limiter::new(redis, self.tuning.rate_limit_per_minute)
    }

    fn gate(&self, directory: Arc<dyn KeyDirectory>, redis: Redis) -> Box<Gate> {
        Box::new(Gate::new(
            &self.service_key,
            self.keys.clone(),
            directory,
            self.limiter(redis),
            self.tuning.capacity,
        ))
    }
}

fn required_key(env: &mut Env, name: &str) -> Option<SecretString> {
    let key = env.key(name, KEY_CHARS);
    env.require(name, key)
}
