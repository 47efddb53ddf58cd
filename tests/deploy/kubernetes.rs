//! The manifests before a real API server, and the image in a real builder.

use std::{fs, path::Path, process::Command};

use muster_test_support::{
    deployment::Muster,
    files::{REPO_ROOT, temp_dir},
    fixtures::example_check_in,
    http::spare_address,
    json::text,
    process::{Process, muster_binary},
    time::eventually,
    tools::{output_of, tool},
};
use serde_json::Value;

use crate::{
    certificates::Certificates,
    manifests::{enable_mutual_tls, with_secrets},
};

/// Returns etcd, the API server, and a maker of `kubectl` commands for it.
async fn control_plane() -> ([Process; 2], impl Fn() -> Command) {
    let (dir, [clients, peers, api]) = (Certificates::issue(), [(); 3].map(|()| spare_address()));
    fs::write(dir.dir().join("tokens"), "sesame,admin,1,system:masters\n").unwrap();
    let start = |line: String| {
        Process::spawn(
            tool("env")
                .current_dir(dir.dir())
                .args(line.split_whitespace()),
        )
    };
    let etcd = start(format!(
        "etcd --data-dir=etcd --listen-client-urls=http://{clients} --advertise-client-urls=http://{clients}
         --listen-peer-urls=http://{peers} --initial-advertise-peer-urls=http://{peers} --initial-cluster=default=http://{peers}"
    ));
    let server = start(format!(
        "kube-apiserver --etcd-servers=http://{clients} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
         --endpoint-reconciler-type=none --secure-port={} --tls-cert-file=tls.crt --tls-private-key-file=tls.key
         --token-auth-file=tokens --service-account-issuer=muster --service-account-key-file=tls.crt
         --service-account-signing-key-file=tls.key --service-cluster-ip-range=10.96.0.0/24",
        api.rsplit(':').next().unwrap()
    ));
    let kubectl = move || {
        let mut kubectl = tool("kubectl");
        kubectl.args([
            "--kubeconfig=/dev/null",
            "--token=sesame",
            "--warnings-as-errors",
            &format!("--server=https://{api}"),
        ]);
        kubectl
            .arg("--certificate-authority")
            .arg(dir.dir().join("ca.crt"))
            .arg("--cache-dir")
            .arg(dir.dir());
        kubectl
    };
    server.address_after("Serving securely on").await;
    eventually("the API server is ready", async || {
        kubectl()
            .args(["get", "--raw=/readyz"])
            .output()
            .unwrap()
            .status
            .success()
            .then_some(())
    })
    .await;
    ([etcd, server], kubectl)
}

#[tokio::test]
async fn an_api_server_accepts_each_overlay_with_no_pod_security_warning() {
    let (_servers, kubectl) = control_plane().await;
    // A dry run makes no namespace, and it is the namespace that asks for the restricted level.
    output_of(kubectl().args(["apply", "-f", "deploy/k8s/base/namespace.yaml"]));
    let dry_run = |overlay: &Path| {
        let mut command = kubectl();
        command
            .args(["apply", "--dry-run=server", "--validate=strict", "-k"])
            .arg(overlay);
        command
    };
    let urls = [
        ("MUSTER_DATABASE_URL", "postgres://db/muster"),
        ("MUSTER_REDIS_URL", "rediss://cache"),
    ];
    let (trial, managed) = (
        with_secrets("trial", &[]).join("k8s/trial"),
        with_secrets("managed", &urls).join("k8s/managed"),
    );
    assert_eq!(
        output_of(&mut dry_run(&trial))
            .matches("deployment.apps/")
            .count(),
        7
    );
    assert_eq!(
        output_of(&mut dry_run(&managed))
            .matches("deployment.apps/")
            .count(),
        6
    );
    enable_mutual_tls(&managed);
    output_of(&mut dry_run(&managed));

    // It would have noticed.
    let patch = trial.join("../base/patches/every-pod.yaml");
    fs::write(
        &patch,
        fs::read_to_string(&patch)
            .unwrap()
            .replace("runAsNonRoot: true", "runAsNonRoot: false"),
    )
    .unwrap();
    let loosened = dry_run(&trial).output().unwrap();
    assert!(
        !loosened.status.success()
            && String::from_utf8_lossy(&loosened.stderr).contains("would violate PodSecurity")
    );
}

/// The stage that compiles is given this very binary instead, and the others a base made of this machine's tools.
#[tokio::test]
#[ignore = "needs root"]
async fn the_image_builds_and_serves_a_check_in_as_an_ordinary_user() {
    assert!(
        nix::unistd::Uid::effective().is_root(),
        "buildah needs root here"
    );
    let (dir, mut muster) = (temp_dir(), Muster::split().await);
    fs::write(
        dir.join("policy.json"),
        r#"{"default": [{"type": "insecureAcceptAnything"}]}"#,
    )
    .unwrap();
    let buildah = format!(
        "buildah --root {0}/store --runroot {0}/run --storage-driver vfs",
        dir.display()
    );
    let script = format!(
        r#"cd {dir:?} && mkdir -p base/tmp built
        needed=$(for name in sh bash cp grep ldd; do which $name; done)
        libraries=$(ldd /bin/sh $needed "$0" 2>/dev/null | grep -v '^/' | grep -o '/[^ ]*' | sort -u)
        cp --parents -L /bin/sh /bin/bash $needed $libraries /etc/ssl/certs/ca-certificates.crt base 2>/dev/null
        strip -o built/muster "$0"
        limits='--ulimit nofile=1024:1024 --ulimit nproc=4096:4096'
        policy='--signature-policy policy.json'
        made=$({buildah} from $policy scratch)
        {buildah} copy $made base / && {buildah} commit $policy $made localhost/base
        {buildah} build $policy --pull=never --isolation chroot $limits --build-arg BUILD_BASE=localhost/base \
            --build-context build=built --tag localhost/muster --file {REPO_ROOT}/deploy/Dockerfile {REPO_ROOT}/deploy
        {buildah} from $policy $limits --name it localhost/muster"#
    );
    output_of(tool("sh").args(["-ec", &script, &muster_binary()]));
    let image: Value = serde_json::from_str(&output_of(
        tool("sh").args(["-c", &format!("{buildah} inspect it")]),
    ))
    .unwrap();

    muster.kill("gateway");
    let mut run = tool("env");
    run.args(buildah.split(' '))
        .args(["run", "--isolation", "chroot"]);
    // By name, so that the image must be able to resolve one.
    let settings = muster.env.iter().filter(|(name, _)| name != "MUSTER_OPS");
    run.args(settings.map(|(name, value)| {
        format!(
            "--env={name}={}",
            value.replace("//127.0.0.1", "//localhost")
        )
    }));
    let entrypoint = text(&image["OCIv1"]["config"]["Entrypoint"][0]);
    let container = Process::spawn(run.args([
        "it",
        "--",
        entrypoint,
        "serve",
        "gateway",
        "--http",
        &muster.http,
    ]));
    container.address_after(r#""address":""#).await;
    assert_eq!(
        muster.agent().await.check_in(example_check_in()).await["check_in_count"],
        1
    );
    assert_eq!(image["OCIv1"]["config"]["User"], "65532:65532");
    container.signal(nix::sys::signal::Signal::SIGTERM);
    container.wait().await;
}
