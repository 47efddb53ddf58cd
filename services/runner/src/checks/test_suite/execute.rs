//! Runs a test suite once in a checkout, and collects the reports that this very run wrote.

use std::path::Path;

use muster_proto::verification::v1::{Evidence, EvidenceType};

use super::{junit, model::SuiteRun, report_files::ReportFiles};
use crate::{
    checks::command,
    error::{CheckError, Result},
    evidence,
    output::TrimmedOutput,
    workspace::{Checkout, Script},
};

/// How a suite is run, and where it leaves its reports.
pub struct Suite<'a> {
    pub script: Script<'a>,
    /// A glob, from the root of the checkout.
    pub report_pattern: &'a str,
}

/// A run, with the evidence for it.
pub struct Execution {
    pub run: SuiteRun,
    /// The command's output, and the text of the reports if it wrote any.
    pub evidence: Vec<Evidence>,
}

impl Suite<'_> {
    pub async fn execute(&self, checkout: &Checkout<'_>) -> Result<Execution> {
        // Any report that is there already was committed, or made by the setup.
        let files = ReportFiles::new(checkout.path(), self.report_pattern)?;
        files.remove_all()?;

        let finished = checkout.run(self.script).await?;
        let exit = command::exit_code(&finished, self.script.text)?;
        let output = command::output_evidence(&finished, self.script.text);

        let mut report = None;
        let mut report_text = TrimmedOutput::default();
        for name in files.written() {
            let bytes = files.read(&name)?;
            if let Err(problem) = junit::read_into(report.get_or_insert_default(), &bytes) {
                return Err(unreadable(&name, &problem).with_evidence(output));
            }
            report_text.push(&bytes);
        }

        let mut evidence = vec![output];
        if !report_text.is_empty() {
            evidence.push(evidence::text(
                "report",
                EvidenceType::Test,
                self.report_pattern,
                report_text.text(),
            ));
        }
        Ok(Execution {
            run: SuiteRun { exit, report },
            evidence,
        })
    }
}

fn unreadable(name: &Path, problem: &str) -> CheckError {
    let name = name.display();
    CheckError::permanent(format!("the report {name} cannot be read: {problem}"))
}
