//! The Kubernetes manifests, whose commands and settings are run without a cluster.

use std::{fs, path::Path};

use muster_test_support::{
    app::TestApp, client::Transport, deployment::Muster, fixtures::example_check_in, http::fetch,
    json::text, mood::REPORT_MOOD, process::Process, reply::assert_verdict, stores::fresh_stores,
    time::eventually,
};
use serde_json::json;

use crate::{
    cluster::{Cluster, Pod},
    deploy_dir::{copy_with_secrets, enable_mutual_tls},
};

#[tokio::test]
async fn the_manifests_own_commands_and_settings_make_a_working_installation() {
    for mutual_tls in [false, true] {
        let stores = fresh_stores().await;
        let urls = [
            ("MUSTER_DATABASE_URL", stores.database_url.as_str()),
            ("MUSTER_REDIS_URL", &stores.redis_url),
        ];
        let overlay = copy_with_secrets("managed", &urls).join("k8s/managed");
        if mutual_tls {
            enable_mutual_tls(&overlay);
        }

        let cluster = Cluster::new(&overlay);
        let mut containers = Vec::new();
        for pod in cluster.pods() {
            containers.extend(start_pod(&cluster, pod).await);
        }

        assert_installation_works(&cluster, &admin_key(&overlay)).await;
    }
}

/// Runs the init containers, starts the others, and waits for the first to pass its probes.
async fn start_pod(cluster: &Cluster, pod: Pod<'_>) -> Vec<Process> {
    for container in pod.init_containers() {
        let process = cluster.spawn(pod, container);
        assert!(process.wait().await.success(), "{}", process.output());
    }

    let containers = pod.containers();
    let running = containers
        .iter()
        .map(|container| cluster.spawn(pod, container))
        .collect();

    for kind in ["livenessProbe", "readinessProbe"] {
        let probe = &containers[0][kind]["httpGet"];
        let address = cluster.port_address(pod, &probe["port"]);
        let url = format!("http://{address}{}", text(&probe["path"]));

        let what = format!("{} passes its probe", pod.name());
        eventually(&what, async || fetch(&url).await).await;
    }

    running
}

fn admin_key(overlay: &Path) -> String {
    fs::read_to_string(overlay.join("secrets.env"))
        .unwrap()
        .lines()
        .find_map(|line| line.strip_prefix("MUSTER_ADMIN_KEY="))
        .unwrap()
        .into()
}

/// Asserts that it takes a check-in and a mood, and runs a check in a container that has no key.
async fn assert_installation_works(cluster: &Cluster, admin_key: &str) {
    let address = |authority: &str| cluster.service_address(authority).unwrap().to_owned();
    let muster = Muster::at(address("gateway:8080"), |service| {
        address(&format!("{service}:50051"))
    });

    let admin = muster.client(Transport::Http).with_key(admin_key);
    let registered = admin.ok("POST /agents", json!({"name": "agent"})).await;
    let agent = admin.with_issued_key(&registered);

    let checked_in = agent.check_in(example_check_in()).await;
    assert_eq!(checked_in["check_in_count"], 1);
    agent.ok(REPORT_MOOD, json!({"mood": 4})).await;

    let app = TestApp {
        muster,
        agent,
        person: admin.clone(),
        runner: admin.clone(),
        judge: admin.clone(),
        platform: admin,
    };
    let sees_no_key = json!({"command": {"run": "! env | grep -q MUSTER_RUNNER_KE[Y]"}});
    let check = app.run_check(sees_no_key).await;
    assert_verdict(&check, "PASS", "");
    assert_eq!(check["isolation"], "container");
}
