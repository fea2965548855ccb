//! `guardsh policy check`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::cases::{self, Case};
use super::{Candidates, Viewpoint, counted, overlay};
use crate::cli::display::Output;
use crate::cli::{FAILURE, SUCCESS};
use crate::host::{RulesFiles, Session, shown};
use crate::in_force::{self, Candidate};
use crate::rules::Rules;
use crate::sys::terminal::Paint;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    candidates: Candidates,
    /// Also run these cases, one a line, such as {"cmd": "make deploy", "expect": "ask"}
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    cases: Vec<PathBuf>,
    /// Count warnings as faults
    #[arg(long)]
    deny_warnings: bool,
    #[command(flatten)]
    viewpoint: Viewpoint,
}

struct Report<'a> {
    session: &'a Session,
    cwd: &'a Path,
    checked: Vec<String>,
    faults: Vec<String>,
    warnings: Vec<String>,
    examples: usize,
    cases: usize,
}

pub fn run(args: &Args) -> Result<u8> {
    let (session, cwd) = args.viewpoint.session()?;
    let files = overlay(&args.candidates.read()?, session.rules_files()?);
    let cases = args.cases.iter().map(|path| cases::read(path)).collect::<Result<Vec<_>>>()?;
    let mut report = Report {
        session: &session,
        cwd: &cwd,
        checked: Vec::new(),
        faults: Vec::new(),
        warnings: Vec::new(),
        examples: 0,
        cases: 0,
    };
    if let Some(rules) = report.check(&files) {
        report.cases = cases.iter().map(|cases| report.run(cases, &rules)).sum();
        report.check_rollout(&rules, &files);
    }
    report.print()?;
    let is_sound = report.faults.is_empty() && (report.warnings.is_empty() || !args.deny_warnings);
    Ok(if is_sound { SUCCESS } else { FAILURE })
}

impl Report<'_> {
    fn check(&mut self, files: &RulesFiles) -> Option<Rules> {
        let rules = in_force::load(files).map_err(|it| self.faults.push(it.to_string())).ok()?;
        let (session, world) = (self.session, self.session.machine());
        if let Err(cause) = rules.profile(session.profile.as_deref(), session.role.as_deref()) {
            self.faults.push(cause);
            return None;
        }
        let summaries = rules.layers().iter().skip(1).map(|loaded| {
            let rules = counted(loaded.policy.rules.len(), "rule");
            format!("{}: {rules}, {}", loaded.file, counted(loaded.tools.len(), "tool"))
        });
        add_new(&mut self.checked, summaries);
        add_new(&mut self.faults, rules.ignored.clone());
        add_new(&mut self.warnings, rules.warnings(&session.situation(&world, self.cwd), &world));
        self.examples += self.run(&cases::examples(&rules), &rules);
        Some(rules)
    }

    fn check_rollout(&mut self, rules: &Rules, files: &RulesFiles) {
        let mut rollouts = (rules.layers().iter())
            .filter_map(|loaded| Some((&loaded.file, loaded.policy.rollout.as_ref()?.line)));
        if let (Some((file, line)), Some((later, _))) = (rollouts.next(), rollouts.next()) {
            self.warnings
                .push(format!("{file}:{line}: the [rollout] in {later} replaces this one"));
        }
        let Some(candidate) = Candidate::named_by(rules, files) else { return };
        let known = self.faults.len();
        match candidate.among(files) {
            Ok(files) => drop(self.check(&files)),
            Err(error) => self.faults.push(format!("{error:#}")),
        }
        for fault in self.faults.iter_mut().skip(known) {
            *fault += &format!(" (with the candidate {})", shown(&candidate.path));
        }
    }

    fn run(&mut self, cases: &[Case], rules: &Rules) -> usize {
        let failures = cases.iter().filter_map(|it| it.failure(rules, self.session, self.cwd));
        add_new(&mut self.faults, failures);
        cases.len()
    }

    fn print(&self) -> io::Result<()> {
        let (mut out, paint) = (Output, Paint::for_stdout());
        if self.checked.is_empty() && self.faults.is_empty() {
            writeln!(out, "There is no rules file, so the built-in rules are in force.")?;
        }
        self.checked.iter().try_for_each(|line| writeln!(out, "{line}"))?;
        for (label, lines) in
            [(paint.yellow("warning:"), &self.warnings), (paint.red("fault:"), &self.faults)]
        {
            lines.iter().try_for_each(|line| writeln!(out, "{label} {line}"))?;
        }
        let [examples, cases, faults, warnings] = [
            counted(self.examples, "example"),
            counted(self.cases, "case"),
            counted(self.faults.len(), "fault"),
            counted(self.warnings.len(), "warning"),
        ];
        writeln!(out, "Judged {examples} and {cases}: {faults}, {warnings}.")
    }
}

/// The files beside a candidate are checked twice, and what is said of them is said once.
fn add_new(lines: &mut Vec<String>, more: impl IntoIterator<Item = String>) {
    let known: std::collections::HashSet<_> = lines.iter().cloned().collect();
    lines.extend(more.into_iter().filter(|line| !known.contains(line)));
}
