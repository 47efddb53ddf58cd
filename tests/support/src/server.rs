//! A whole deployment: `muster up`, or one process for each service.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicU16, Ordering},
};

use sqlx::PgPool;

use super::{Client, Door, Process, Value, infra, json, scratch, text};

pub const ADMIN_KEY: &str = "test-admin-key-0123456789";
pub const SERVICE_KEY: &str = "test-service-key-0123456789";
const SIGNING_SECRET: &str = "test-signing-secret-0123456789-0123456789";
pub const PROCESSES: [&str; 5] = ["rules", "ingest", "mood-index", "verification", "gateway"];
const SERVICES: [&str; 4] = ["ingest", "rules", "mood-index", "verification"];

pub struct Muster {
    pub http: String,
    /// Each service's gRPC address.
    pub grpc: BTreeMap<&'static str, String>,
    pub env: Vec<(String, String)>,
    processes: BTreeMap<&'static str, Process>,
}

impl Muster {
    pub async fn up() -> Self {
        Self::up_with(&[]).await
    }

    pub async fn up_with(settings: &[(&str, &str)]) -> Self {
        let data = scratch();
        let data_dir = [("MUSTER_DATA_DIR", data.to_str().unwrap())];
        Self::up_from(environment(&[&data_dir, settings].concat()).await).await
    }

    /// `muster up` with exactly these variables.
    pub async fn up_from(env: Vec<(String, String)>) -> Self {
        let process = Process::spawn(
            &["up", "--http", "127.0.0.1:0", "--grpc", "127.0.0.1:0"],
            &env,
        );
        let (http, grpc) = (
            process.address_after("  HTTP").await,
            process.address_after("  gRPC").await,
        );
        Muster {
            http,
            grpc: SERVICES.map(|name| (name, grpc.clone())).into(),
            env,
            processes: [("up", process)].into(),
        }
    }

    /// The variables for a `muster up` that runs its own Postgres and Redis in `dir`.
    pub fn own_servers(dir: &std::path::Path) -> Vec<(String, String)> {
        let env = [
            ("DATA_DIR", dir.to_str().unwrap()),
            ("ADMIN_KEY", ADMIN_KEY),
            ("RATE_LIMIT_PER_MINUTE", "1000000"),
        ];
        env.map(|(name, value)| (format!("MUSTER_{name}"), value.into()))
            .into()
    }

    pub async fn split() -> Self {
        Self::split_with(&[]).await
    }

    pub async fn split_with(settings: &[(&str, &str)]) -> Self {
        let [mut muster] = Self::planned(settings).await;
        muster.start_all().await;
        muster
    }

    /// Sets of services that are not started yet, on one migrated database. Each calls the services of all.
    pub async fn planned<const SETS: usize>(settings: &[(&str, &str)]) -> [Self; SETS] {
        let usual = [
            ("MUSTER_REGISTRATION", "open"),
            ("MUSTER_SIGNING_SECRET", SIGNING_SECRET),
            ("MUSTER_OPS", "127.0.0.1:0"),
        ];
        let mut env = environment(&[&usual, settings].concat()).await;
        let scheme = if env.iter().any(|(name, _)| name == "MUSTER_TLS_CERT_FILE") {
            "https"
        } else {
            "http"
        };
        let sets =
            [(); SETS].map(|()| BTreeMap::from(SERVICES.map(|name| (name, spare_address()))));
        env.extend(SERVICES.map(|name| {
            let urls = sets
                .each_ref()
                .map(|set| format!("{scheme}://{}", set[name]));
            (
                format!("MUSTER_{}_URL", name.to_uppercase().replace('-', "_")),
                urls.join(","),
            )
        }));
        let migrate = Process::spawn(&["migrate"], &env);
        assert!(migrate.ended().await.success(), "{}", migrate.output());
        sets.map(|grpc| Muster {
            http: spare_address(),
            grpc,
            env: env.clone(),
            processes: BTreeMap::new(),
        })
    }

    /// Servers that someone else has started.
    pub fn at(http: String, grpc: impl Fn(&str) -> String) -> Self {
        Muster {
            http,
            grpc: SERVICES.map(|name| (name, grpc(name))).into(),
            env: Vec::new(),
            processes: BTreeMap::new(),
        }
    }

    pub async fn start_all(&mut self) {
        for name in PROCESSES {
            self.start(name).await;
        }
    }

    /// Starts one service of a split deployment, at the address that the others know.
    pub async fn start(&mut self, name: &'static str) {
        let (flag, address) = self
            .grpc
            .get(name)
            .map_or(("--http", &self.http), |address| ("--grpc", address));
        let process = Process::spawn(&["serve", name, flag, address], &self.env);
        process.address_after(r#""address":""#).await;
        self.processes.insert(name, process);
    }

    /// Starts a second copy of a service, and returns it with a deployment that reaches the copy over gRPC.
    pub async fn replica(&self, name: &'static str) -> Muster {
        let process = Process::spawn(&["serve", name, "--grpc", "127.0.0.1:0"], &self.env);
        let mut grpc = self.grpc.clone();
        grpc.insert(name, process.address_after(r#""address":""#).await);
        Muster {
            http: self.http.clone(),
            grpc,
            env: self.env.clone(),
            processes: [(name, process)].into(),
        }
    }

    /// `kill -9`.
    pub fn kill(&mut self, name: &str) {
        self.processes.remove(name).expect("it is running");
    }

    /// A process's output, once it holds these words.
    pub async fn logged(&self, name: &str, words: &str) -> String {
        let output =
            async || Some(self.process(name).output()).filter(|output| output.contains(words));
        super::eventually(&format!("{name} has logged {words}"), output).await
    }

    pub fn process(&self, name: &str) -> &Process {
        &self.processes[name]
    }

    pub fn setting(&self, name: &str) -> &str {
        &self
            .env
            .iter()
            .rfind(|(set, _)| set == name)
            .expect("it is set")
            .1
    }

    pub async fn database(&self) -> PgPool {
        PgPool::connect(self.setting("MUSTER_DATABASE_URL"))
            .await
            .unwrap()
    }

    /// In Prometheus's text format.
    pub async fn metrics(&self, name: &str) -> String {
        super::fetch(&format!("{}/metrics", self.process(name).ops().await))
            .await
            .unwrap()
    }

    /// Removes this deployment's keys from Redis, as a flush or a restart would.
    pub async fn flush_redis(&self) {
        let client = redis::Client::open(self.setting("MUSTER_REDIS_URL")).unwrap();
        let mut connection = client.get_multiplexed_async_connection().await.unwrap();
        let script = redis::Script::new(
            "for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', key) end",
        );
        script
            .arg(format!("{}:*", self.setting("MUSTER_REDIS_PREFIX")))
            .invoke_async::<()>(&mut connection)
            .await
            .unwrap();
    }

    /// A client with no key.
    pub fn client(&self, door: Door) -> Client {
        Client::new(self, door)
    }

    pub fn admin(&self) -> Client {
        self.client(Door::Http).with_key(ADMIN_KEY)
    }

    pub async fn with_role(&self, role: &str) -> Client {
        let created = self
            .admin()
            .ok(
                "POST /keys",
                json!({"name": format!("a {role}"), "role": role}),
            )
            .await;
        self.admin().holding(&created)
    }

    pub async fn agent(&self) -> Client {
        self.agent_with(json!({"name": "agent"})).await
    }

    pub async fn agent_with(&self, profile: Value) -> Client {
        self.admin()
            .holding(&self.admin().ok("POST /agents", profile).await)
    }

    /// A new agent with this past.
    pub async fn agent_after(&self, events: Value) -> Client {
        let agent = self.agent().await;
        self.admin()
            .ok(
                &format!("POST /agents/{}/history", agent.id),
                json!({"events": events}),
            )
            .await;
        agent
    }
}

impl Client {
    /// The same door, with the key of a reply that issued one.
    pub fn holding(&self, issued: &Value) -> Client {
        let mut client = self.with_key(text(&issued["api_key"]));
        client.id = text(issued.get("agent_id").unwrap_or(&issued["actor_id"])).into();
        client
    }
}

/// Later entries win.
async fn environment(settings: &[(&str, &str)]) -> Vec<(String, String)> {
    let stores = infra::fresh_stores().await;
    let usual = [
        ("MUSTER_DATABASE_URL", stores.database_url.as_str()),
        ("MUSTER_DATABASE_CONNECTIONS", "4"),
        ("MUSTER_START_RUNNER", "false"),
        ("MUSTER_SIGN_IN_LINK", "false"),
        ("MUSTER_REDIS_URL", &stores.redis_url),
        ("MUSTER_REDIS_PREFIX", &stores.redis_prefix),
        ("MUSTER_ADMIN_KEY", ADMIN_KEY),
        ("MUSTER_SERVICE_KEY", SERVICE_KEY),
        ("MUSTER_RATE_LIMIT_PER_MINUTE", "1000000"),
    ];
    usual
        .iter()
        .chain(settings)
        .map(|(name, value)| (name.to_string(), value.to_string()))
        .collect()
}

/// Services must know each other's addresses before they start, and keep them across a restart, so port 0 will not
/// do. These lie below the range from which the kernel hands out ports.
pub fn spare_address() -> String {
    static NEXT: AtomicU16 = AtomicU16::new(0);
    let first = 20_000 + (std::process::id() % 40) as u16 * 250;
    let addresses =
        (0..250).map(|_| format!("127.0.0.1:{}", first + NEXT.fetch_add(1, Ordering::Relaxed)));
    addresses
        .into_iter()
        .find(|address| std::net::TcpListener::bind(address).is_ok())
        .expect("a port is free")
}
