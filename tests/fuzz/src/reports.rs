//! JUnit, and the other formats of test reports. An input is a report.

use muster_suites::{Format, Project, Rules, RunReader, trial};

pub fn check(input: &[u8]) {
    let project = Project::default();
    let rules = Rules {
        must_fix: vec!["adds".into()],
        ..Rules::default()
    };

    for format in [Format::Junit, Format::Jest, Format::Cargo, Format::Go] {
        let mut reader = RunReader::new(format, &project);
        if reader.add_file("report", input).is_err() {
            continue;
        }

        let run = reader.finish(1, "");
        assert!(run.entries().len() <= input.len());
        trial::describe(&rules, &run, &project);
    }
}
