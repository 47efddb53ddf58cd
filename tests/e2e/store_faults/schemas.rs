//! Services that start before `muster migrate`, or under another role than it.

use futures_util::future::join_all;
use muster_test_support::{
    app::TestApp,
    deployment::Muster,
    fixtures::{example_check_in, external, finding},
    http::{fetch, http_client},
    mood::REPORT_MOOD,
    process::{Process, run_muster},
    stores::fresh_stores,
    time::eventually,
};
use nix::sys::signal::Signal;
use serde_json::json;
use sqlx::{AssertSqlSafe, PgPool, raw_sql};

async fn execute(db: &PgPool, sql: &str) -> sqlx::Result<()> {
    raw_sql(AssertSqlSafe(sql)).execute(db).await.map(drop)
}

fn serve(muster: &Muster, name: &str) -> Process {
    Process::muster(&["serve", name, "--grpc", &muster.grpc[name]], &muster.env)
}

async fn migrate(muster: &Muster) {
    let migrate = Process::muster(&["migrate"], &muster.env);
    assert!(migrate.wait().await.success(), "{}", migrate.output());
}

/// Waits until the process is unready, and gives these words as its reason.
async fn wait_until_unready(process: &Process, words: &str) {
    let probe = format!("{}/readyz", process.ops_url().await);

    eventually(&format!("the probe says {words}"), async || {
        let response = http_client().get(&probe).send().await.unwrap();
        let is_unready = response.status() == 503;
        let reason = response.text().await.unwrap();
        (is_unready && reason.contains(words)).then_some(())
    })
    .await;
    assert!(process.output().contains(words), "{}", process.output());
}

async fn wait_until_ready(process: &Process) {
    let probe = format!("{}/readyz", process.ops_url().await);
    eventually("it is ready", async || fetch(&probe).await).await;
}

/// An empty database, and a URL for each of two roles that are no superusers.
struct Roles {
    owner_url: String,
    service_url: String,
}

impl Roles {
    async fn create() -> Self {
        let stores = fresh_stores().await;
        let name = &stores.redis_prefix;
        let db = PgPool::connect(&stores.database_url).await.unwrap();

        // The service's role has a name that must be quoted.
        let create = format!(
            r#"CREATE ROLE {name}_owner LOGIN;
               CREATE ROLE "{name}-Service" LOGIN;
               GRANT CREATE ON DATABASE {name} TO {name}_owner"#
        );
        execute(&db, &create).await.unwrap();

        let url_for = |role: &str| stores.database_url.replace("muster@", &format!("{role}@"));
        Roles {
            owner_url: url_for(&format!("{name}_owner")),
            service_url: url_for(&format!("{name}-Service")),
        }
    }

    fn settings(&self) -> [(&str, &str); 2] {
        [
            ("MUSTER_MIGRATION_URL", &self.owner_url),
            ("MUSTER_DATABASE_URL", &self.service_url),
        ]
    }
}

#[tokio::test]
async fn a_service_says_to_migrate_and_serves_once_that_is_done() {
    let [mut muster] = Muster::unstarted(&[]).await;
    let empty = fresh_stores().await.database_url;
    muster.env.push(("MUSTER_DATABASE_URL".into(), empty));
    muster.start("gateway").await;

    let services = ["ingest", "mood-index", "verification"].map(|name| serve(&muster, name));
    for service in &services {
        wait_until_unready(service, "run `muster migrate`").await;
    }
    let gateway_probe = format!("{}/readyz", muster.url());
    assert_eq!(fetch(&gateway_probe).await, None);

    migrate(&muster).await;
    for service in &services {
        wait_until_ready(service).await;
    }
    eventually("the gateway is ready", async || fetch(&gateway_probe).await).await;
    muster.agent().await;
}

#[tokio::test]
async fn a_service_waits_for_its_latest_migration_and_can_be_stopped_meanwhile() {
    const FORGET_THE_LATEST: &str = "
        DELETE FROM ingest.migrations
        WHERE version = (SELECT max(version) FROM ingest.migrations)";

    let [muster] = Muster::unstarted(&[]).await;
    let db = muster.database().await;
    execute(&db, FORGET_THE_LATEST).await.unwrap();

    let ingest = serve(&muster, "ingest");
    wait_until_unready(&ingest, "run `muster migrate`").await;

    ingest.signal(Signal::SIGTERM);
    assert!(ingest.wait().await.success());
}

#[tokio::test]
async fn a_database_that_comes_late_is_checked_when_it_does() {
    let [mut muster] = Muster::unstarted(&[]).await;
    let db = muster.database().await;
    let name = muster.setting("MUSTER_REDIS_PREFIX").to_owned();
    let url = muster.setting("MUSTER_DATABASE_URL");
    let late_url = url.replace(&format!("/{name}?"), &format!("/{name}_late?"));
    muster.env.push(("MUSTER_DATABASE_URL".into(), late_url));

    muster.start("ingest").await;
    let ingest = muster.process("ingest");
    wait_until_ready(ingest).await;

    let create = format!("CREATE DATABASE {name}_late");
    execute(&db, &create).await.unwrap();
    wait_until_unready(ingest, "run `muster migrate`").await;

    migrate(&muster).await;
    wait_until_ready(ingest).await;
}

#[tokio::test]
async fn the_services_role_gets_rows_now_and_later_and_nothing_more() {
    let roles = Roles::create().await;
    let app = TestApp::new(Muster::up_with(&roles.settings()).await).await;

    app.agent.check_in(example_check_in()).await;
    app.agent.ok(REPORT_MOOD, json!({"mood": 4})).await;
    let claimed = app.claim_new_task(external("ci"), json!({})).await;
    let holds = finding("ci", "holds");
    let found = app.runner.post_finding(&claimed, holds).await;
    assert_eq!(found["verdict"], "PASS");

    let owner = PgPool::connect(&roles.owner_url).await.unwrap();
    let service = PgPool::connect(&roles.service_url).await.unwrap();
    let later_migration = "CREATE TABLE ingest.later (id serial)";
    execute(&owner, later_migration).await.unwrap();
    let insert = "INSERT INTO ingest.later DEFAULT VALUES";
    execute(&service, insert).await.unwrap();

    for forbidden in [
        "DROP TABLE ingest.later",
        "CREATE TABLE ingest.own ()",
        "DELETE FROM ingest.migrations",
        "ALTER TABLE verification.log DISABLE TRIGGER append_only",
    ] {
        let refusal = execute(&service, forbidden).await.unwrap_err();
        let code = refusal.as_database_error().unwrap().code().unwrap();
        assert_eq!(code, "42501", "{forbidden}");
    }
}

#[tokio::test]
async fn a_service_without_grants_says_how_to_get_them() {
    let roles = Roles::create().await;
    let as_owner_alone = [("MUSTER_DATABASE_URL", roles.owner_url.as_str())];
    let [mut muster] = Muster::unstarted(&as_owner_alone).await;
    let as_service = ("MUSTER_DATABASE_URL".into(), roles.service_url.clone());
    muster.env.push(as_service);

    let ingest = serve(&muster, "ingest");
    wait_until_unready(&ingest, "MUSTER_MIGRATION_URL").await;

    // Each pod of a rollout migrates, at the same time.
    let settings = roles.settings();
    let migrations = (0..4).map(|_| run_muster(&["migrate"], &settings));
    for exit in join_all(migrations).await {
        assert_eq!(exit.code, 0, "{}", exit.printed);
    }
    wait_until_ready(&ingest).await;
}
