//! What asdf, mise and Volta need to find their tools when a command has a `HOME` of its own.

use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
};

/// Each variable that says where a manager keeps its tools, and its default under the home.
const ROOTS: &[(&str, &str)] = &[
    ("ASDF_DATA_DIR", ".asdf"),
    ("ASDF_DIR", ".asdf"),
    ("MISE_DATA_DIR", ".local/share/mise"),
    ("VOLTA_HOME", ".volta"),
];

/// The programs that the managers' shims run. They are often installed among private files.
const PROGRAMS: &[&str] = &["asdf", "mise", "volta", "volta-shim"];

/// The files in the home that choose the default versions.
const VERSION_FILES: &[&str] = &[".tool-versions", ".asdfrc"];
const MISE_CONFIG: &str = ".config/mise/config.toml";

pub fn env(home: &Path) -> BTreeMap<String, String> {
    let mut variables = BTreeMap::new();
    for (name, dir) in roots(home) {
        variables.insert(name.into(), dir.display().to_string());
    }

    // mise would ask whether to trust the checkout's file, whose code is being run anyway.
    if variables.contains_key("MISE_DATA_DIR") {
        variables.insert("MISE_TRUSTED_CONFIG_PATHS".into(), "/".into());
    }
    variables
}

/// The managers' directories, and their programs among the directories of `path`.
pub fn mounts(home: &Path, path: &[PathBuf]) -> Vec<PathBuf> {
    let mut mounts: Vec<_> = roots(home).map(|(_, dir)| dir).collect();

    let user_programs = home.join(".local/bin");
    for dir in path.iter().chain([&user_programs]) {
        for program in PROGRAMS.iter().map(|name| dir.join(name)) {
            if program.is_file() {
                mounts.extend(program.canonicalize());
                mounts.push(program);
            }
        }
    }
    mounts
}

/// The files with which each command's home starts, by their paths in it.
pub fn home_files(home: &Path) -> BTreeMap<&'static str, String> {
    let mut files = BTreeMap::new();
    for &name in VERSION_FILES {
        if let Ok(text) = fs::read_to_string(home.join(name)) {
            files.insert(name, text);
        }
    }

    let config = fs::read_to_string(home.join(MISE_CONFIG)).unwrap_or_default();
    if let Some(tools) = only_tools(&config) {
        files.insert(MISE_CONFIG, tools);
    }
    files
}

fn roots(home: &Path) -> impl Iterator<Item = (&'static str, PathBuf)> {
    ROOTS.iter().filter_map(|&(name, default)| {
        let dir = env::var_os(name).map_or_else(|| home.join(default), PathBuf::from);
        (dir.is_absolute() && dir.is_dir()).then_some((name, dir))
    })
}

/// The `[tools]` of mise's configuration. The rest, such as its `[env]`, can hold secrets.
fn only_tools(config: &str) -> Option<String> {
    let mut config: toml::Table = config.parse().ok()?;
    let tools = toml::Table::from_iter([("tools".to_owned(), config.remove("tools")?)]);
    toml::to_string(&tools).ok()
}
