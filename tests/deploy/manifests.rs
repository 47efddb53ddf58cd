//! The secrets, the compose file, the manifests' own commands, and the example client.

use std::{
    collections::BTreeMap,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use muster_test_support::{
    app::TestApp,
    deployment::Muster,
    files::{temp_dir, temp_path},
    fixtures::example_check_in,
    http::{fetch, spare_address},
    json::text,
    mood::REPORT_MOOD,
    process::{Process, muster_binary},
    reply::assert_verdict,
    stores::fresh_stores,
    time::eventually,
    tools::{output_of, tool},
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::certificates::Certificates;

/// A copy of `deploy/`, with new secrets for one way of installing.
pub fn with_secrets(target: &str, env: &[(&str, &str)]) -> PathBuf {
    let dir = temp_path();
    output_of(tool("cp").args(["-R", "deploy"]).arg(&dir));
    for own in [".env", "k8s/trial/secrets.env", "k8s/managed/secrets.env"] {
        let _ = fs::remove_file(dir.join(own));
    }
    output_of(
        tool("sh")
            .arg(dir.join("secrets.sh"))
            .arg(target)
            .envs(env.iter().copied()),
    );
    dir
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

#[test]
fn secrets_are_new_private_and_never_replaced_and_none_has_a_default() {
    let dirs = [(); 2].map(|()| with_secrets("trial", &[]));
    let [first, second] = dirs
        .each_ref()
        .map(|dir| fs::read_to_string(dir.join("k8s/trial/secrets.env")).unwrap());
    assert!(first.lines().count() == 9 && first.lines().all(|line| !second.contains(line)));
    assert_eq!(
        fs::metadata(dirs[0].join("k8s/trial/secrets.env"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o600
    );
    let fails = |program: &str, args: &[&str]| {
        !tool(program)
            .current_dir(&dirs[0])
            .args(args)
            .env_remove("MUSTER_DATABASE_URL")
            .output()
            .unwrap()
            .status
            .success()
    };
    assert!(fails("sh", &["secrets.sh", "trial"]) && fails("sh", &["secrets.sh", "managed"]));
    assert!(
        fails("kubectl", &["kustomize", "k8s/managed"]) && fails("docker-compose", &["config"])
    );
}

/// Stands in for a cluster: it gives each pod loopback ports and directories of its own, and changes nothing else.
struct Cluster {
    objects: Vec<Value>,
    volumes: PathBuf,
    /// By pod name and container port.
    addresses: BTreeMap<(String, String), String>,
}

impl Cluster {
    fn of(overlay: &Path) -> Self {
        let yaml = output_of(tool("kubectl").arg("kustomize").arg(overlay));
        let objects = serde_norway::Deserializer::from_str(&yaml)
            .map(|it| Value::deserialize(it).unwrap())
            .collect();
        let mut cluster = Cluster {
            objects,
            volumes: temp_dir(),
            addresses: BTreeMap::new(),
        };
        for pod in cluster.pods() {
            for port in
                list(&pod["spec"]["containers"]).flat_map(|container| list(&container["ports"]))
            {
                cluster.addresses.insert(
                    (name(&pod).into(), port["containerPort"].to_string()),
                    spare_address(),
                );
            }
        }
        cluster
    }

    fn pods(&self) -> Vec<Value> {
        self.objects
            .iter()
            .filter(|it| it["kind"] == "Deployment")
            .map(|it| it["spec"]["template"].clone())
            .collect()
    }

    fn find(&self, kind: &str, name: &Value) -> Option<&Value> {
        self.objects
            .iter()
            .find(|object| object["kind"] == kind && object["metadata"]["name"] == *name)
    }

    fn at_port(&self, pod: &Value, port_name: &Value) -> String {
        let mut ports =
            list(&pod["spec"]["containers"]).flat_map(|container| list(&container["ports"]));
        let port = ports.find(|port| port["name"] == *port_name).unwrap();
        self.addresses[&(name(pod).into(), port["containerPort"].to_string())].clone()
    }

    /// Where `service:port` leads.
    fn route(&self, authority: &str) -> Option<String> {
        let (service, port) = authority.split_once(':')?;
        let service = &self.find("Service", &service.into())?["spec"];
        let port = list(&service["ports"])
            .find(|it| it["port"].as_u64() == port.parse().ok())
            .unwrap();
        let pod = self
            .pods()
            .into_iter()
            .find(|pod| service["selector"]["app.kubernetes.io/name"] == name(pod))
            .unwrap();
        Some(self.at_port(&pod, &port["targetPort"]))
    }

    fn secret(&self, reference: &Value) -> String {
        let encoded =
            &self.find("Secret", &reference["name"]).unwrap()["data"][text(&reference["key"])];
        String::from_utf8(
            BASE64_STANDARD
                .decode(text(encoded).replace('\n', ""))
                .unwrap(),
        )
        .unwrap()
    }

    fn mount(&self, pod: &Value, volume: &Value) -> PathBuf {
        let dir = self.volumes.join(name(pod)).join(text(volume));
        fs::create_dir_all(&dir).unwrap();
        let secret = &list(&pod["spec"]["volumes"])
            .find(|it| it["name"] == *volume)
            .unwrap()["secret"]["secretName"];
        for key in self
            .find("Secret", secret)
            .iter()
            .flat_map(|it| it["data"].as_object().unwrap().keys())
        {
            fs::write(
                dir.join(key),
                self.secret(&json!({"name": secret, "key": key})),
            )
            .unwrap();
        }
        if secret == "muster-tls" || secret == "muster-runner-tls" {
            output_of(
                tool("cp")
                    .arg("-R")
                    .arg(self.volumes.join("certificates/."))
                    .arg(&dir),
            );
        }
        dir
    }

    fn start(&self, pod: &Value, container: &Value, executor: &str) -> Process {
        let placed = |value: &str| {
            let mounts = list(&container["volumeMounts"])
                .map(|it| (text(&it["mountPath"]), self.mount(pod, &it["name"])));
            let own = [("/dev/shm", temp_dir())];
            let file = mounts.chain(own).find_map(|(path, dir)| {
                Some(format!("{}{}", dir.display(), value.strip_prefix(path)?))
            });
            let url = value
                .split_once("://")
                .and_then(|(scheme, rest)| Some(format!("{scheme}://{}", self.route(rest)?)));
            // Every pod is told both listening addresses. Nothing is routed to a port that it does not declare.
            let declared = |port: &str| {
                self.addresses
                    .get(&(name(pod).into(), port.into()))
                    .cloned()
                    .unwrap_or("127.0.0.1:0".into())
            };
            let listener = value.strip_prefix("0.0.0.0:").map(declared);
            let program = (value == "/usr/local/bin/muster").then(|| muster_binary());
            file.or(url)
                .or(listener)
                .or(program)
                .unwrap_or(value.replace("127.0.0.1:50060", executor))
        };
        let maps = list(&container["envFrom"]).map(|from| {
            self.find("ConfigMap", &from["configMapRef"]["name"])
                .unwrap()
        });
        let shared = maps
            .flat_map(|map| map["data"].as_object().unwrap())
            .map(|(name, value)| (name.as_str(), placed(text(value))));
        let own = list(&container["env"]).filter_map(|it| {
            match (&it["value"], &it["valueFrom"]["secretKeyRef"]) {
                (Value::String(value), _) => Some((text(&it["name"]), placed(value))),
                (_, Value::Null) => None,
                (_, reference) => Some((text(&it["name"]), self.secret(reference))),
            }
        });
        let entrypoint = container
            .get("command")
            .cloned()
            .unwrap_or(json!(["/usr/local/bin/muster"]));
        let words = Vec::from_iter(
            list(&entrypoint)
                .chain(list(&container["args"]))
                .map(|word| placed(text(word))),
        );
        let mut command = std::process::Command::new(&words[0]);
        Process::spawn(
            command
                .args(&words[1..])
                .env_clear()
                .env("PATH", "/usr/bin:/bin")
                .envs(shared.chain(own)),
        )
    }
}

fn name(pod: &Value) -> &str {
    text(&pod["metadata"]["labels"]["app.kubernetes.io/name"])
}

pub fn enable_mutual_tls(overlay: &Path) {
    let file = overlay.join("kustomization.yaml");
    fs::write(
        &file,
        fs::read_to_string(&file)
            .unwrap()
            .replace("# components:", "components:"),
    )
    .unwrap();
}

#[tokio::test]
async fn the_manifests_own_commands_and_settings_make_a_working_installation() {
    for mutual_tls in [false, true] {
        let stores = fresh_stores().await;
        let urls = [
            ("MUSTER_DATABASE_URL", stores.database_url.as_str()),
            ("MUSTER_REDIS_URL", &stores.redis_url),
        ];
        let overlay = with_secrets("managed", &urls).join("k8s/managed");
        mutual_tls.then(|| enable_mutual_tls(&overlay));
        let (cluster, issued, executor, mut running) = (
            Cluster::of(&overlay),
            Certificates::issue(),
            spare_address(),
            Vec::new(),
        );
        std::os::unix::fs::symlink(issued.dir(), cluster.volumes.join("certificates")).unwrap();
        for pod in cluster.pods() {
            for container in list(&pod["spec"]["initContainers"]) {
                let process = cluster.start(&pod, container, &executor);
                assert!(process.wait().await.success(), "{}", process.output());
            }
            running.extend(
                list(&pod["spec"]["containers"])
                    .map(|container| cluster.start(&pod, container, &executor)),
            );
            for probe in ["livenessProbe", "readinessProbe"]
                .map(|kind| &pod["spec"]["containers"][0][kind]["httpGet"])
            {
                let url = format!(
                    "http://{}{}",
                    cluster.at_port(&pod, &probe["port"]),
                    text(&probe["path"])
                );
                eventually(&format!("{} passes its probe", name(&pod)), async || {
                    fetch(&url).await
                })
                .await;
            }
        }

        let muster = Muster::at(cluster.route("gateway:8080").unwrap(), |name| {
            cluster.route(&format!("{name}:50051")).unwrap()
        });
        let secrets = fs::read_to_string(overlay.join("secrets.env")).unwrap();
        let admin = muster.admin().with_key(
            secrets
                .lines()
                .find_map(|line| line.strip_prefix("MUSTER_ADMIN_KEY="))
                .unwrap(),
        );
        let agent =
            admin.with_issued_key(&admin.ok("POST /agents", json!({"name": "agent"})).await);
        assert_eq!(
            agent.check_in(example_check_in()).await["check_in_count"],
            1
        );
        agent.ok(REPORT_MOOD, json!({"mood": 4})).await;
        let [runner, judge, platform] = [(); 3].map(|()| admin.clone());
        let app = TestApp {
            muster,
            agent,
            person: admin,
            runner,
            judge,
            platform,
        };
        let check = app
            .run_check(json!({"command": {"run": "! env | grep -q MUSTER_RUNNER_KE[Y]"}}))
            .await;
        assert_verdict(&check, "PASS", "");
        assert_eq!(check["isolation"], "container");
    }
}

#[tokio::test]
async fn the_compose_files_own_command_and_settings_take_a_check_in() {
    let (dir, stores) = (with_secrets("compose", &[]), fresh_stores().await);
    let mut compose = tool("docker-compose");
    compose
        .current_dir(dir)
        .args(["config", "--format=json"])
        .env("MUSTER_DATABASE_URL", stores.database_url);
    let config: Value = serde_json::from_str(&output_of(
        compose.env("MUSTER_REDIS_URL", stores.redis_url),
    ))
    .unwrap();
    let (service, data) = (
        &config["services"]["muster"],
        temp_path().display().to_string(),
    );
    let placed = |word: &Value| {
        if text(word).starts_with("0.0.0.0:") {
            "127.0.0.1:0".into()
        } else {
            text(word).replace("/tmp/muster", &data)
        }
    };
    let words = Vec::from_iter(list(&service["command"]).map(placed));
    let env = Vec::from_iter(
        service["environment"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, value)| (name, text(value))),
    );
    let process = Process::muster(&Vec::from_iter(words.iter().map(String::as_str)), &env);
    let (http, grpc) = (
        process.address_after("  HTTP").await,
        process.address_after("  gRPC").await,
    );
    let admin = Muster::at(http, |_| grpc.clone())
        .admin()
        .with_key(text(&service["environment"]["MUSTER_ADMIN_KEY"]));
    admin
        .with_issued_key(&admin.ok("POST /agents", json!({"name": "agent"})).await)
        .check_in(example_check_in())
        .await;
    // The runner's key is known to the server, and is a runner's.
    let runner = admin.with_key(text(
        &config["services"]["runner"]["environment"]["MUSTER_RUNNER_KEY"],
    ));
    assert!(
        text(&runner.call("GET /keys", Value::Null).await.body["error"]["message"])
            .contains("the role runner")
    );
}
