//! Runs a test suite once in a checkout, and reads the reports that this very run wrote.

use muster_proto::verification::v1::{
    Evidence, EvidenceType, Obligation, ReportFormat, TestsCheck,
};
use muster_suites::{Format, Project, RunReader, Status, SuiteRun, frameworks, text};

use super::report_files::ReportFiles;
use crate::{
    blocking,
    checks::{
        context::{CheckContext, timeout_or},
        instrument,
    },
    error::{CheckError, Result},
    evidence,
    output::TrimmedOutput,
    sandbox::Finished,
    workspace::{Layout, Script, Workspace},
};

/// How a suite is run, and where it leaves its reports.
pub struct Suite<'a> {
    script: Script<'a>,
    /// A glob, from the project's folder.
    report_pattern: &'a str,
    format: Format,
}

/// A run, with the evidence for it.
#[derive(Default)]
pub struct Execution {
    pub run: SuiteRun,
    /// The command's output, and the text of the reports if it wrote any.
    pub evidence: Vec<Evidence>,
}

impl<'a> Suite<'a> {
    pub fn new(
        context: &CheckContext<'_>,
        obligation: &Obligation,
        check: &'a TestsCheck,
    ) -> Result<Self> {
        let format = match ReportFormat::try_from(check.format) {
            Ok(ReportFormat::Unspecified | ReportFormat::Junit) => Format::Junit,
            Ok(ReportFormat::Cargo) => Format::Cargo,
            Ok(ReportFormat::Go) => Format::Go,
            Ok(ReportFormat::Jest) => Format::Jest,
            Err(_) => {
                let message = "this runner does not know this format of report; upgrade it";
                return Err(CheckError::permanent(message));
            }
        };

        Ok(Suite {
            script: Script {
                text: &check.run,
                network: check.network,
                timeout: timeout_or(obligation, context.config.limits.timeout()),
            },
            report_pattern: &check.report,
            format,
        })
    }

    /// All that a run depends on, beside its checkout.
    pub fn key(&self) -> (&str, bool, &str, Format) {
        let Script { text, network, .. } = self.script;
        (text, network, self.report_pattern, self.format)
    }

    pub fn command(&self) -> &str {
        self.script.text
    }

    /// The command, made to go on after a failure, as far as that can be done from outside it.
    pub fn command_without_fail_fast(&self) -> String {
        let command = frameworks::without_fail_fast(self.script.text);
        format!("export PYTEST_ADDOPTS=\"$PYTEST_ADDOPTS --maxfail=0\"\n{command}")
    }

    pub fn with_command<'b>(&'b self, text: &'b str) -> Suite<'b> {
        Suite {
            script: Script {
                text,
                ..self.script
            },
            ..*self
        }
    }

    pub fn without_network(mut self) -> Self {
        self.script.network = false;
        self
    }

    pub async fn execute(
        &self,
        workspace: &Workspace<'_>,
        layout: Layout<'_>,
    ) -> Result<Execution> {
        let checkout = workspace.fresh_checkout(layout).await?;
        let project = workspace
            .project(layout.commit, workspace.policy().dir())
            .await?;

        // Any report that is there already was committed, or made by the setup.
        let files = ReportFiles::new(checkout.path(), project.dir(), self.report_pattern)?;
        let files = blocking::run(move || files.remove_all().map(|()| files)).await??;

        let left = Leftovers {
            finished: checkout.run(self.script).await?,
            script: self.script.text.into(),
            report_pattern: self.report_pattern.into(),
            format: self.format,
            files,
            project,
        };
        blocking::run(move || left.read()).await?
    }
}

/// What a suite's command has left behind.
struct Leftovers {
    finished: Finished,
    script: String,
    report_pattern: String,
    format: Format,
    files: ReportFiles,
    project: Project,
}

impl Leftovers {
    fn read(mut self) -> Result<Execution> {
        let mut report_text = TrimmedOutput::default();
        let run = self.read_run(&mut report_text);

        let output = instrument::output_evidence(&self.finished, &self.script);
        let run = run.map_err(|error| error.with_evidence(output.clone()))?;

        let mut evidence = vec![output];
        if !report_text.is_empty() {
            let pattern = &self.report_pattern;
            let text = report_text.text();
            evidence.push(evidence::text("report", EvidenceType::Test, pattern, text));
        }
        Ok(Execution { run, evidence })
    }

    /// The error is that the run can give no verdict on the work.
    fn read_run(&mut self, report_text: &mut TrimmedOutput) -> Result<SuiteRun> {
        let mut reader = RunReader::new(self.format, &self.project);
        let mut unreadable = None;
        for name in self.files.written() {
            let bytes = self.files.read(&name)?;
            report_text.push(&bytes);

            let name = name.display().to_string();
            if let Err(problem) = reader.add_file(&name, &bytes) {
                unreadable = Some(format!("the report {name} cannot be read: {problem}"));
                break;
            }
        }

        // These tools' reports are their output, which the command has sent to a file.
        if matches!(self.format, Format::Cargo | Format::Go) {
            self.finished.output += &std::mem::take(report_text).text();
        }
        let output = text::without_colours(&self.finished.output);
        let exit = instrument::exit_code(&self.finished)?;
        let run = reader.finish(exit, &output);

        // Where tests failed, only their messages count: the output also has the names of the rest.
        let failures = run.entries().iter().filter(|entry| entry.is_failing());
        let messages: Vec<_> = failures.map(|failure| failure.message.as_str()).collect();
        if !messages.is_empty() {
            instrument::check_disk(self.files.root(), &messages)?;
        } else if exit != 0 {
            instrument::check_disk(self.files.root(), &[&output])?;
        }

        // Mocha exits with the number of its failures.
        if usize::try_from(exit) != Ok(run.count(|status| status == Status::Failed)) {
            instrument::check_exit(exit)?;
        }
        if exit != 0 && run.count(Status::was_run) == 0 {
            instrument::check_start(&output)?;
        }

        match unreadable {
            Some(problem) => Err(CheckError::permanent(problem)),
            None => Ok(run),
        }
    }
}
