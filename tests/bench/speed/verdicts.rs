//! How long `muster task done` takes on a pytest suite of a few seconds, beside that suite alone.

use std::{process::Command, time::Instant};

use muster_test_support::{terminal::SUCCESS, tools::output_of, workday::Workday};

use crate::figures::Figures;

const TEST_FILES: usize = 12;

/// Each file takes about a quarter of a second of one core.
const BUSY_TESTS: &str = "\
import pytest
from shop import total

@pytest.mark.parametrize('number', range(25))
def test_sums(number):
    assert sum(total(step, 0) for step in range(150_000)) > number
";

const TEST_ADDS: (&str, &str) = (
    "tests/test_adds.py",
    "from shop import total\n\ndef test_adds():\n    assert total(2, 3) == 5\n",
);
const BROKEN: (&str, &str) = ("shop.py", "def total(a, b):\n    return a - b\n");
const FIXED: (&str, &str) = ("shop.py", "def total(a, b):\n    return a + b\n");

pub async fn measure(figures: &mut Figures) {
    eprintln!("Measuring verdicts.");

    let day = project(&[TEST_ADDS]).await;
    day.init(&["--must-fix", "test_adds"]).await;
    figures.add("verdict on a fix", seconds_to_verify(&day, &[FIXED]).await);
    figures.add("bare suite", seconds_to_run_bare(&day));

    let day = project(&[]).await;
    day.init(&[]).await;
    let seconds = seconds_to_verify(&day, &[FIXED, TEST_ADDS]).await;
    figures.add("verdict with a new test", seconds);
}

async fn project(more_files: &[(&str, &str)]) -> Workday {
    let paths: Vec<_> = (0..TEST_FILES)
        .map(|number| format!("tests/test_{number}.py"))
        .collect();

    let mut files = vec![BROKEN];
    files.extend(paths.iter().map(|path| (path.as_str(), BUSY_TESTS)));
    files.extend(more_files);
    Workday::new(&files).await
}

async fn seconds_to_verify(day: &Workday, files: &[(&str, &str)]) -> f64 {
    day.repo.commit(files);

    let started = Instant::now();
    day.terminal.run("muster task done", SUCCESS).await;
    started.elapsed().as_secs_f64()
}

/// The second run in an environment that holds only pytest, as a developer's would be.
fn seconds_to_run_bare(day: &Workday) -> f64 {
    let run = |script| {
        output_of(
            Command::new("sh")
                .args(["-c", script])
                .current_dir(&day.repo.dir),
        )
    };
    run("python3 -m venv .venv && .venv/bin/pip install pytest && .venv/bin/python -m pytest");

    let started = Instant::now();
    run(".venv/bin/python -m pytest");
    started.elapsed().as_secs_f64()
}
