//! Every `MUSTER_*` variable, with its default. `docs/configuration.md` describes them.

use std::{net::IpAddr, str::FromStr, time::Duration};

use chrono::TimeDelta;
use ipnet::IpNet;
use muster_common::{
    client::{Channel, Target},
    load::Capacity,
    outbound::Guard,
    settings::Env,
    telemetry::{self, LogFormat, Telemetry},
    tls::{self, Tls},
};
use muster_ingest::Registration;
use muster_mood_index::index::Policy;
use secrecy::SecretString;
use sqlx::postgres::PgConnectOptions;
use tracing::Level;
use tracing_subscriber::filter::Targets;

/// The least length of a key that guards more than loopback.
pub const KEY_CHARS: usize = 16;

/// The settings that have a default, and mean the same in every command.
pub struct Tuning {
    pub log_format: Option<LogFormat>,
    pub log_levels: Targets,
    pub capacity: Capacity,
    pub database_connections: u32,
    pub redis_prefix: String,
    pub rate_limit_per_minute: u64,
    pub trusted_proxies: Vec<IpNet>,
    pub public_url: Option<String>,
    pub connection_age: Duration,
    pub shutdown_delay: Duration,
}

impl Tuning {
    pub fn read(env: &mut Env) -> Self {
        let usual_levels = || {
            Targets::new()
                .with_default(Level::WARN)
                .with_target("muster", Level::INFO)
        };
        let mut seconds = |name, range, usual| {
            Duration::from_secs(env.within(name, range).unwrap_or(usual).into())
        };
        let read_timeout = seconds("MUSTER_READ_TIMEOUT_SECONDS", 1..=3600, 20);
        Tuning {
            connection_age: seconds("MUSTER_CONNECTION_AGE_SECONDS", 1..=86_400, 300),
            shutdown_delay: seconds("MUSTER_SHUTDOWN_DELAY_SECONDS", 0..=600, 0),
            log_format: env.parse("MUSTER_LOG_FORMAT"),
            log_levels: env.parse("MUSTER_LOG").unwrap_or_else(usual_levels),
            capacity: Capacity {
                max_in_flight: env
                    .within("MUSTER_MAX_IN_FLIGHT", 1..=1_000_000)
                    .unwrap_or(512) as usize,
                read_timeout,
            },
            database_connections: env
                .within("MUSTER_DATABASE_CONNECTIONS", 1..=10_000)
                .unwrap_or(16),
            redis_prefix: env
                .text("MUSTER_REDIS_PREFIX")
                .unwrap_or_else(|| "muster".into()),
            rate_limit_per_minute: env.parse("MUSTER_RATE_LIMIT_PER_MINUTE").unwrap_or(120),
            public_url: env
                .parse::<reqwest::Url>("MUSTER_PUBLIC_URL")
                .map(|url| url.as_str().trim_end_matches('/').into()),
            trusted_proxies: env.list("MUSTER_TRUSTED_PROXIES", network),
        }
    }

    /// Keep the result until the process ends.
    pub fn start_telemetry(
        &self,
        service: &str,
        usual_format: LogFormat,
    ) -> anyhow::Result<Telemetry> {
        let started = telemetry::init(
            service,
            self.log_format.unwrap_or(usual_format),
            self.log_levels.clone(),
        );
        started.map_err(|error| anyhow::anyhow!("the OTEL_ settings are not usable: {error}"))
    }
}

pub fn ingest(
    env: &mut Env,
    admin_key: SecretString,
    registration: Registration,
    outbound: Guard,
) -> muster_ingest::Settings {
    let receipts_required = env.parse("MUSTER_REQUIRE_RECEIPTS").unwrap_or(false);
    let runner_key = env.key("MUSTER_RUNNER_KEY", KEY_CHARS);
    muster_ingest::Settings {
        admin_key,
        runner_key,
        registration,
        receipts_required,
        outbound,
    }
}

pub const LOOPBACK: &[&str] = &["127.0.0.0/8", "::1"];

/// `usual` applies when the operator lists nothing.
pub fn outbound(env: &mut Env, usual: &[&str]) -> Guard {
    let listed = env.list("MUSTER_OUTBOUND_ALLOW", network);
    Guard::allowing(if listed.is_empty() {
        usual.iter().flat_map(|range| network(range)).collect()
    } else {
        listed
    })
}

pub fn verification(env: &mut Env) -> muster_verification::Settings {
    let secret = |text: &str| match text.len() {
        32.. => Ok(text.to_owned().into()),
        _ => Err("must be 32 characters or more; try `openssl rand -hex 32`".into()),
    };
    // Longer than any deadline, so that no open verification loses its evidence.
    let evidence_days = env.within("MUSTER_EVIDENCE_DAYS", 31..=36_500);
    let lease_seconds = env
        .within("MUSTER_LEASE_SECONDS", 1..=3600)
        .unwrap_or(30)
        .cast_signed();
    muster_verification::Settings {
        signing_secrets: env.list("MUSTER_SIGNING_SECRET", secret),
        evidence_days,
        lease_seconds,
    }
}

pub fn mood_index(env: &mut Env, registration: Registration) -> muster_mood_index::Settings {
    // An entry must settle long before it is too old to publish.
    let reconsider_seconds = env
        .within("MUSTER_MOOD_RECONSIDER_SECONDS", 1..=3600)
        .unwrap_or(300);
    muster_mood_index::Settings {
        policy: Policy {
            min_group: env
                .within("MUSTER_MOOD_MIN_GROUP", 1..=1_000_000)
                .unwrap_or(5),
            reconsider: TimeDelta::seconds(reconsider_seconds.into()),
        },
        keep_reasons: env.parse("MUSTER_MOOD_KEEP_REASONS").unwrap_or(false),
        public: env.parse("MUSTER_MOOD_PUBLIC").unwrap_or(false),
        open: registration == Registration::Open,
        one_shots_per_hour: env.parse("MUSTER_MOOD_ONE_SHOTS_PER_HOUR").unwrap_or(60),
    }
}

fn network(text: &str) -> Result<IpNet, String> {
    let single = || text.parse::<IpAddr>().map(IpNet::from);
    text.parse()
        .or_else(|_| single())
        .map_err(|_| format!("holds {text:?}, which is not an address or a CIDR range"))
}

/// A setting that is a URL. Its text is never quoted back, because it can hold a password.
pub trait UrlSetting: Sized {
    const EXAMPLE: &str;

    fn from_url(url: &str) -> Option<Self>;

    fn optional(env: &mut Env, name: &str) -> Option<Self> {
        read(env, name)
    }

    fn required(env: &mut Env, name: &str) -> Option<Self> {
        let address = Self::optional(env, name);
        env.require(name, address)
    }
}

fn read<A: UrlSetting>(env: &mut Env, name: &str) -> Option<A> {
    let url = env.text(name)?;
    env.check(
        name,
        A::from_url(&url).ok_or_else(|| format!("must be a URL such as {}", A::EXAMPLE)),
    )
}

impl UrlSetting for PgConnectOptions {
    const EXAMPLE: &str = "postgres://user:password@host/database";

    fn from_url(url: &str) -> Option<Self> {
        let options = PgConnectOptions::from_str(url)
            .ok()
            .filter(|_| url.starts_with("postgres"))?;
        // PgBouncer refuses this parameter, and numbers travel in binary anyway.
        let options = options.extra_float_digits(None);
        Some(if options.get_application_name().is_some() {
            options
        } else {
            options.application_name("muster")
        })
    }
}

impl UrlSetting for redis::Client {
    const EXAMPLE: &str = "redis://host:6379";

    fn from_url(url: &str) -> Option<Self> {
        redis::Client::open(url).ok()
    }

    fn optional(env: &mut Env, name: &str) -> Option<Self> {
        let (client, authority) = (
            read::<Self>(env, name),
            tls::read_certificates(env, "MUSTER_REDIS_CA"),
        );
        let Some(authority) = authority else {
            return client;
        };
        let trusted = redis::TlsCertificates {
            client_tls: None,
            root_cert: Some(authority.into()),
        };
        let client = redis::Client::build_with_tls(client?.get_connection_info().clone(), trusted);
        env.check(
            name,
            client.map_err(|_| "must begin with rediss://, because MUSTER_REDIS_CA is set".into()),
        )
    }
}

impl UrlSetting for Vec<Target> {
    const EXAMPLE: &str = "http://host:50051";

    fn from_url(urls: &str) -> Option<Self> {
        urls.split(',').map(|url| url.parse().ok()).collect()
    }
}

/// The replicas that the setting `name` lists, or else `usual` does.
pub fn channel(env: &mut Env, name: &str, usual: Option<&str>, tls: &Tls) -> Option<Channel> {
    let targets = Vec::optional(env, name).or_else(|| Vec::from_url(usual?));
    let targets = env.require(name, targets)?;
    // It fails only for a certificate whose fault is recorded already.
    Channel::new(targets, tls).ok()
}
