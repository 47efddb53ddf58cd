//! `deploy/secrets.sh`.

use std::{fs, os::unix::fs::PermissionsExt};

use muster_test_support::tools::tool;

use crate::deploy_dir::copy_with_secrets;

const TRIAL_SECRETS: &str = "k8s/trial/secrets.env";

#[test]
fn secrets_are_new_private_and_never_replaced_and_none_has_a_default() {
    let dir = copy_with_secrets("trial", &[]);
    let other_dir = copy_with_secrets("trial", &[]);

    let secrets = fs::read_to_string(dir.join(TRIAL_SECRETS)).unwrap();
    let other_secrets = fs::read_to_string(other_dir.join(TRIAL_SECRETS)).unwrap();
    assert_eq!(secrets.lines().count(), 9);
    assert!(secrets.lines().all(|line| !other_secrets.contains(line)));

    let permissions = fs::metadata(dir.join(TRIAL_SECRETS)).unwrap().permissions();
    assert_eq!(permissions.mode() & 0o777, 0o600);

    let fails = |program: &str, args: &[&str]| {
        let output = tool(program)
            .args(args)
            .current_dir(&dir)
            .env_remove("MUSTER_DATABASE_URL")
            .output()
            .unwrap();
        !output.status.success()
    };

    // The script replaces no secrets, and makes up no database.
    assert!(fails("sh", &["secrets.sh", "trial"]));
    assert!(fails("sh", &["secrets.sh", "managed"]));

    // The other ways of installing have no secrets yet.
    assert!(fails("kubectl", &["kustomize", "k8s/managed"]));
    assert!(fails("docker-compose", &["config"]));
}
