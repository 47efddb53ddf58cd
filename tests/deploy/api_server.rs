//! The Kubernetes manifests, as a real API server judges them.

use std::{fs, path::Path, process::Command};

use muster_test_support::{
    http::{port_of, spare_address},
    process::Process,
    time::wait_until,
    tools::{output_of, tool},
};

use crate::{
    certificates::Certificates,
    deploy_dir::{copy_with_secrets, enable_mutual_tls, replace_in_file},
};

#[tokio::test]
async fn an_api_server_accepts_each_overlay_with_no_pod_security_warning() {
    let control_plane = ControlPlane::start().await;

    // A dry run makes no namespace, and it is the namespace that asks for the restricted level.
    let namespace = "deploy/k8s/base/namespace.yaml";
    output_of(control_plane.kubectl().args(["apply", "-f", namespace]));

    let trial = copy_with_secrets("trial", &[]).join("k8s/trial");
    let applied = output_of(&mut control_plane.dry_run(&trial));
    assert_eq!(applied.matches("deployment.apps/").count(), 7);

    let urls = [
        ("MUSTER_DATABASE_URL", "postgres://db/muster"),
        ("MUSTER_REDIS_URL", "rediss://cache"),
    ];
    let managed = copy_with_secrets("managed", &urls).join("k8s/managed");
    let applied = output_of(&mut control_plane.dry_run(&managed));
    assert_eq!(applied.matches("deployment.apps/").count(), 6);

    enable_mutual_tls(&managed);
    output_of(&mut control_plane.dry_run(&managed));

    // The server does refuse a pod that is not restricted.
    let patch = trial.join("../base/patches/every-pod.yaml");
    replace_in_file(&patch, "runAsNonRoot: true", "runAsNonRoot: false");
    let loosened = control_plane.dry_run(&trial).output().unwrap();
    assert!(!loosened.status.success());
    assert!(String::from_utf8_lossy(&loosened.stderr).contains("would violate PodSecurity"));
}

/// An API server and its etcd, with no nodes.
struct ControlPlane {
    address: String,
    _etcd: Process,
    api_server: Process,
    /// Both servers keep their files beside the certificates.
    certificates: Certificates,
}

impl ControlPlane {
    async fn start() -> Self {
        let certificates = Certificates::issue();
        let etcd_url = format!("http://{}", spare_address());
        let address = spare_address();

        let control_plane = ControlPlane {
            _etcd: spawn_etcd(certificates.dir(), &etcd_url),
            api_server: spawn_api_server(certificates.dir(), &etcd_url, &address),
            address,
            certificates,
        };

        control_plane.wait_until_ready().await;
        control_plane
    }

    async fn wait_until_ready(&self) {
        self.api_server.address_after("Serving securely on").await;

        wait_until("the API server is ready", async || {
            let probe = self.kubectl().args(["get", "--raw=/readyz"]).output();
            probe.unwrap().status.success()
        })
        .await;
    }

    fn kubectl(&self) -> Command {
        let mut kubectl = tool("kubectl");
        kubectl
            .arg("--kubeconfig=/dev/null")
            .arg("--token=sesame")
            .arg("--warnings-as-errors")
            .arg(format!("--server=https://{}", self.address))
            .arg("--certificate-authority")
            .arg(self.certificates.ca_file())
            .arg("--cache-dir")
            .arg(self.certificates.dir());
        kubectl
    }

    fn dry_run(&self, overlay: &Path) -> Command {
        let mut kubectl = self.kubectl();
        kubectl
            .args(["apply", "--dry-run=server", "--validate=strict", "-k"])
            .arg(overlay);
        kubectl
    }
}

fn spawn_etcd(dir: &Path, client_url: &str) -> Process {
    let peer_url = format!("http://{}", spare_address());

    Process::spawn(tool("etcd").current_dir(dir).args([
        "--data-dir=etcd",
        &format!("--listen-client-urls={client_url}"),
        &format!("--advertise-client-urls={client_url}"),
        &format!("--listen-peer-urls={peer_url}"),
        &format!("--initial-advertise-peer-urls={peer_url}"),
        &format!("--initial-cluster=default={peer_url}"),
    ]))
}

fn spawn_api_server(dir: &Path, etcd_url: &str, address: &str) -> Process {
    fs::write(dir.join("tokens"), "sesame,admin,1,system:masters\n").unwrap();

    Process::spawn(tool("kube-apiserver").current_dir(dir).args([
        &format!("--etcd-servers={etcd_url}"),
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        &format!("--secure-port={}", port_of(address)),
        "--tls-cert-file=tls.crt",
        "--tls-private-key-file=tls.key",
        "--token-auth-file=tokens",
        "--service-account-issuer=muster",
        "--service-account-key-file=tls.crt",
        "--service-account-signing-key-file=tls.key",
        "--service-cluster-ip-range=10.96.0.0/24",
    ]))
}
