//! Finds the Rust files that are compiled only for tests, whatever they are called.

use std::path::Path;

use super::inline::Parted;
use crate::project::Project;

/// Whether a `#[cfg(test)] mod` declares this file, or a folder that it is in.
pub fn is_test_module(project: &Project, path: &str) -> bool {
    let Some(module) = path.strip_suffix(".rs") else {
        return false;
    };
    Path::new(module).ancestors().any(|module| {
        let Some(name) = module.file_name() else {
            return false;
        };
        let Some(folder) = module.parent() else {
            return false;
        };
        let parents = [
            folder.join("lib.rs"),
            folder.join("main.rs"),
            folder.join("mod.rs"),
            folder.with_extension("rs"),
        ];
        parents.iter().any(|parent| {
            let text = project.read(&parent.to_string_lossy());
            let name = name.to_string_lossy();
            text.contains(&format!("mod {name};")) && Parted::new(&text).declares_test_module(&name)
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::on_disk;

    #[test]
    fn a_module_is_for_tests_if_it_or_one_above_it_is_declared_so() {
        let files = [
            ("src/lib.rs", "mod cart; #[cfg(test)] mod checks;"),
            ("src/cart.rs", "#[cfg(test)] pub mod samples;"),
        ];
        let (project, _root) = on_disk("", &files);

        for path in [
            "src/checks.rs",
            "src/checks/a.rs",
            "src/cart/samples/mod.rs",
        ] {
            assert!(is_test_module(&project, path), "{path}");
        }
        assert!(!is_test_module(&project, "src/cart.rs"));
        assert!(!is_test_module(&project, "src/samples.rs"));
    }
}
