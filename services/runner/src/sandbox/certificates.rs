//! The certificate authorities that the operator has told tools to trust.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{self, PathBuf},
};

use crate::config::Config;

/// Each names a file of certificates, or a list of directories of them.
const VARIABLES: &[&str] = &[
    "AWS_CA_BUNDLE",
    "CARGO_HTTP_CAINFO",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NODE_EXTRA_CA_CERTS",
    "NPM_CONFIG_CAFILE",
    "PIP_CERT",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "YARN_HTTPS_CA_FILE_PATH",
    "npm_config_cafile",
];

/// The runner's own such variables. A command starts elsewhere, so their paths are made absolute.
pub fn inherited_env() -> BTreeMap<String, String> {
    let mut variables = BTreeMap::new();
    for &name in VARIABLES {
        let value = env::var_os(name).unwrap_or_default();
        let paths: Vec<_> = env::split_paths(&value)
            .filter_map(|path| path::absolute(path).ok())
            .map(|path| path.display().to_string())
            .collect();

        if !paths.is_empty() {
            variables.insert(name.into(), paths.join(":"));
        }
    }
    variables
}

/// What a command's variables name, and what the links among that lead to.
pub fn mounts(config: &Config) -> Vec<PathBuf> {
    let mut variables = inherited_env();
    variables.extend(config.env.clone());

    let mut paths = Vec::new();
    for value in VARIABLES.iter().filter_map(|&name| variables.get(name)) {
        for path in env::split_paths(value).filter(|path| path.is_absolute()) {
            if let Ok(entries) = fs::read_dir(&path) {
                paths.extend(entries.flatten().map(|entry| entry.path()));
            }
            paths.push(path);
        }
    }

    let targets: Vec<_> = paths
        .iter()
        .filter_map(|path| path.canonicalize().ok())
        .collect();
    [paths, targets].concat()
}
