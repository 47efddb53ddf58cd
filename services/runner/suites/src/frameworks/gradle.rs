//! Gradle, with its own JUnit reports.

use super::framework::{Framework, Recipe, SuiteCommand};
use crate::{project::Project, run::Format};

pub const FRAMEWORK: Framework = Framework {
    name: "gradle",
    test_files: &["**/src/test"],
    settings: &["gradlew", "**/gradle/wrapper", "gradle.properties"],
    manifests: &[
        "build.gradle",
        "build.gradle.kts",
        "settings.gradle",
        "settings.gradle.kts",
    ],
    recipe,
};

/// Gradle writes to its home even offline, and a check cannot write to the runner's cache.
const HOME: &str = r#"GRADLE_USER_HOME="$PWD/.gradle/home""#;

fn recipe(project: &Project) -> Option<Result<Recipe, String>> {
    if !FRAMEWORK.manifests.iter().any(|name| project.has(name)) {
        return None;
    }
    let mut wrappers = project.ways_up().map(|up| format!("./{up}gradlew"));
    let program = wrappers.find(|path| project.has(path));
    let gradle = format!(
        "{HOME} {} --no-daemon --continue",
        program.as_deref().unwrap_or("gradle")
    );

    Some(Ok(Recipe {
        found: vec!["Found Gradle.".into()],
        test_file_count: project.matching(FRAMEWORK.test_files).len(),
        setup: vec![
            format!("{gradle} --quiet help"),
            // This resolves all that the tests need, and then fails because it selects none.
            format!("{{ {gradle} test --tests NoSuchTest >/dev/null 2>&1 || true; }}"),
        ],
        setup_inputs: &[],
        own_setup_inputs: Vec::new(),
        suites: vec![SuiteCommand {
            run: format!("{gradle} --offline --no-build-cache cleanTest test"),
            report: "**/build/test-results/**/TEST-*.xml".into(),
            format: Format::Junit,
        }],
        linters: Vec::new(),
    }))
}
