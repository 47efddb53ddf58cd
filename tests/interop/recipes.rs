//! Each recipe of `muster task init`, against its real tool: a failure is returned with its test,
//! its place and its message, and the fix is verified. The end-to-end tests have the other recipes.

use muster_test_support::{
    terminal::SUCCESS,
    workday::{Files, Workday, assert_has},
};
use serde_json::json;

struct Sample<'a> {
    /// With a bug in them.
    files: Files<'a>,
    /// What `init` must say.
    found: &'a str,
    must_fix: &'a str,
    /// What the output of `done` must hold.
    failure: [&'a str; 2],
    fix: (&'a str, &'a str),
}

async fn verify(sample: Sample<'_>) {
    let day = Workday::new(sample.files).await;

    let tried = day.init(&["--must-fix", sample.must_fix]).await;
    assert_has(&tried, &[sample.found, "0 pass, 1 fail", "To be fixed"]);
    assert!(!tried.contains("Warning"), "{tried}");

    day.assert_returned_with(&sample.failure).await;
    day.done(&[sample.fix], SUCCESS).await;
}

async fn verify_python(found: &str, pyproject: &str) {
    const TEST: &str = "\
import iniconfig, six, shop

def test_total():
    assert shop.total(2, 3) == 5
";
    verify(Sample {
        files: &[
            ("pyproject.toml", pyproject),
            ("shop.py", "def total(a, b): return a - b"),
            ("tests/test_total.py", TEST),
        ],
        found,
        must_fix: "test_total",
        failure: ["at tests/test_total.py:4", "assert -1 == 5"],
        fix: ("shop.py", "def total(a, b): return a + b"),
    })
    .await;
}

#[tokio::test]
async fn pytest_with_uv_and_a_group() {
    let pyproject = "
        project = { name = 'shop', version = '1' }
        dependency-groups.test = ['pytest', 'six']
        tool.uv.package = false";

    verify_python("with uv and the group test.", pyproject).await;
}

#[tokio::test]
async fn pytest_with_poetry_and_an_optional_group() {
    let pyproject = "
        [tool.poetry]
        package-mode = false
        group.test.optional = true
        group.test.dependencies.six = '*'";

    verify_python("with Poetry and the group test.", pyproject).await;
}

#[tokio::test]
async fn pytest_with_pip_an_extra_and_a_group() {
    let pyproject = "
        project = { name = 'shop', version = '1', optional-dependencies.tests = ['six'] }
        dependency-groups.dev = ['pytest']";

    verify_python("with pip and the extra tests and the group dev.", pyproject).await;
}

struct JavaScript<'a> {
    package_manager: &'a str,
    /// A package and its version.
    dependency: (&'a str, &'a str),
    script: &'a str,
    /// The line that gives a test file `describe` and `it`.
    import: &'a str,
    found: &'a str,
}

async fn verify_javascript(sample: JavaScript<'_>) {
    let (package, version) = sample.dependency;
    let manifest = json!({
        "name": "shop",
        "packageManager": sample.package_manager,
        "scripts": {"test": sample.script},
        "devDependencies": {package: version},
    });
    let test = format!(
        "{}
        describe('total', () => {{
            it('adds', () => require('node:assert').equal(require('../shop.js')(2, 3), 5, 'wrong'));
        }});",
        sample.import
    );

    verify(Sample {
        files: &[
            ("package.json", &manifest.to_string()),
            ("shop.js", "module.exports = (a, b) => a - b;"),
            ("test/total.test.js", &test),
        ],
        found: sample.found,
        must_fix: "total > adds",
        failure: ["at test/total.test.js:3", "wrong"],
        fix: ("shop.js", "module.exports = (a, b) => a + b;"),
    })
    .await;
}

#[tokio::test]
async fn jest_with_classic_yarn() {
    verify_javascript(JavaScript {
        package_manager: "yarn@1.22.22",
        dependency: ("jest", "29"),
        script: "jest --colors",
        import: "",
        found: "Found jest, with Yarn.",
    })
    .await;
}

#[tokio::test]
async fn mocha_with_modern_yarn() {
    verify_javascript(JavaScript {
        package_manager: "yarn@4.9.2",
        dependency: ("mocha", "10"),
        script: "mocha --reporter dot 'test/*.js'",
        import: "",
        found: "Found mocha, with Yarn.",
    })
    .await;
}

#[tokio::test]
async fn vitest_with_pnpm_and_a_linter() {
    verify_javascript(JavaScript {
        package_manager: "pnpm@10.12.1",
        dependency: ("vitest", "3"),
        script: "pnpm vitest --globals && node --check shop.js",
        import: "",
        found: "Found vitest, with pnpm.\nFiles with tests: 1.\n`node` is a check of its own.",
    })
    .await;
}

#[tokio::test]
async fn node_test_with_bun() {
    verify_javascript(JavaScript {
        package_manager: "bun@1.3.1",
        dependency: ("ms", "2"),
        script: "node --require ms --test",
        import: "const { describe, it } = require('node:test');",
        found: "Found node:test, with Bun.",
    })
    .await;
}

#[tokio::test]
async fn buns_own_test_runner() {
    verify_javascript(JavaScript {
        package_manager: "bun@1.3.1",
        dependency: ("ms", "2"),
        script: "bun test",
        import: "const { describe, it } = require('bun:test');",
        found: "Found bun test, with Bun.",
    })
    .await;
}

/// Java's libraries come from Debian's packages, which are laid out here as on Maven Central.
const DEBIAN_REPOSITORY: &str = "file:///usr/share/maven-repo";

async fn verify_java(found: &str, build_files: Files<'_>) {
    const TEST: &str = "\
public class ShopTest {
    @org.junit.Test public void adds() {
        org.junit.Assert.assertEquals(5, Shop.total(2, 3));
    }
}";
    const SHOP_FILE: &str = "src/main/java/Shop.java";
    let shop =
        |sum: &str| format!("class Shop {{ static int total(int a, int b) {{ return {sum}; }} }}");
    let sources = [
        (SHOP_FILE, &*shop("a - b")),
        ("src/test/java/ShopTest.java", TEST),
    ];

    verify(Sample {
        files: &[build_files, &sources].concat(),
        found,
        must_fix: "ShopTest#adds",
        failure: [
            "at src/test/java/ShopTest.java:3",
            "expected:<5> but was:<-1>",
        ],
        fix: (SHOP_FILE, &shop("a + b")),
    })
    .await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn maven() {
    const POM: &str = "\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>shop</groupId><artifactId>shop</artifactId><version>1</version>
  <properties>
    <maven.compiler.source>11</maven.compiler.source>
    <maven.compiler.target>11</maven.compiler.target>
  </properties>
  <dependencies>
    <dependency>
      <groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version>
    </dependency>
  </dependencies>
</project>";
    let mirror = format!("<id>debian</id><mirrorOf>*</mirrorOf><url>{DEBIAN_REPOSITORY}</url>");
    let settings = format!("<settings><mirrors><mirror>{mirror}</mirror></mirrors></settings>");

    let build_files = [
        ("pom.xml", POM),
        (".mvn/settings.xml", &settings),
        (".mvn/maven.config", "--settings=.mvn/settings.xml"),
    ];
    verify_java("Found Maven.", &build_files).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn gradle() {
    let build = format!(
        "apply plugin: 'java'
        repositories {{ maven {{ url '{DEBIAN_REPOSITORY}' }} }}
        dependencies {{ testImplementation 'junit:junit:4.x' }}"
    );

    verify_java("Found Gradle.", &[("build.gradle", &build)]).await;
}
