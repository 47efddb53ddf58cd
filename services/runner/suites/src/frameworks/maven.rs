//! Maven, with Surefire's reports.

use super::framework::{Framework, Recipe, SuiteCommand};
use crate::{project::Project, run::Format};

pub const FRAMEWORK: Framework = Framework {
    name: "maven",
    test_files: &["**/src/test"],
    settings: &[".mvn", "mvnw"],
    manifests: &["pom.xml"],
    recipe,
};

/// Keeps downloads in the runner's cache. The wrapper reads the variable, and Maven the property.
const WRAPPER: &str = r#"MAVEN_USER_HOME="$MUSTER_CACHE/maven" ./mvnw"#;
const OPTIONS: &str = r#"--batch-mode -Dmaven.repo.local="$MUSTER_CACHE/maven/repository""#;

/// Surefire downloads its provider only when it has tests to run. JUnit 5.10 and later can be told
/// to leave it at that; older ones run the tests. Tests that do not compile yet fail no setup.
const DOWNLOAD: &str = "--quiet --fail-never -Djunit.platform.execution.dryRun.enabled=true test";

fn recipe(project: &Project) -> Option<Result<Recipe, String>> {
    if !project.has("pom.xml") {
        return None;
    }
    let program = if project.has("mvnw") { WRAPPER } else { "mvn" };

    Some(Ok(Recipe {
        found: vec!["Found Maven.".into()],
        test_file_count: project.matching(FRAMEWORK.test_files).len(),
        setup: vec![format!("{program} {OPTIONS} {DOWNLOAD}")],
        setup_inputs: &[],
        own_setup_inputs: Vec::new(),
        suites: vec![SuiteCommand {
            // Without the last property, a failure in one module hides the tests of the next.
            run: format!("{program} {OPTIONS} --offline test -Dmaven.test.failure.ignore"),
            report: "**/target/surefire-reports/TEST-*.xml".into(),
            format: Format::Junit,
        }],
        linters: Vec::new(),
    }))
}
