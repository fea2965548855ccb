//! `guardsh policy allow`.

use std::io::Write;

use anyhow::{Context, Result, bail, ensure};

use super::{Viewpoint, judge_again};
use crate::approval::append_rule;
use crate::audit::{Record, RecordedFinding, Reference};
use crate::cli::SUCCESS;
use crate::cli::display::{Output, safe};
use crate::cli::log::find;
use crate::host::{Redactor, shown};
use crate::in_force::{self, Candidate, with_file};
use crate::model::{Effect, Verdict};
use crate::policy::Objection;
use crate::rules::{Layer, Rules, narrow};

#[derive(clap::Args)]
pub struct Args {
    /// The reference in the log or the agent's refusal
    #[arg(value_name = "REF")]
    reference: Reference,
    /// Print the rule, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
}

pub fn run(args: &Args) -> Result<u8> {
    let (mut session, _) = Viewpoint::default().session()?;
    let reference = &args.reference;
    let record = find(session.folders.state()?, reference)?;
    ensure!(record.objections().next().is_some(), "{reference} was allowed, and needs no rule");
    let path = session.folders.operator_rules()?;
    let files = session.folders.rules_files(&record.workspace)?;
    let rules = in_force::load(&files)?;
    let before = judge_again(&record, &rules, &mut session);

    let old = files.operator.as_ref().map_or_default(|(_, bytes)| bytes.as_slice());
    let old_text = String::from_utf8_lossy(old).replace("\r\n", "\n");
    let mut additions = Vec::new();
    for finding in record.objections() {
        let addition = addition_for(finding, &record, &rules, &before);
        let addition = addition.with_context(|| format!("cannot allow {reference}"))?;
        if !additions.contains(&addition) && !is_present(&addition, &old_text) {
            additions.push(addition);
        }
    }
    let text = additions.join("\n");

    let new = [old, b"\n", text.as_bytes()].concat();
    let tried = in_force::load(&with_file(Layer::Operator, (path.clone(), new), files.clone()));
    let tried = tried.with_context(|| format!("the rule does not fit into {}", shown(&path)))?;
    if let Some(left) = judge_again(&record, &tried, &mut session).objections().next() {
        let source = left.source.as_ref().map_or_default(|it| format!(" ({it})"));
        let (rule, reason) =
            (safe(&left.rule), safe(&Redactor::from_environment().text(&left.reason)));
        bail!(
            "cannot allow {reference}: it would still meet the rule {rule}{source}, which you may want to edit. {reason}"
        );
    }

    let mut out = Output;
    if additions.is_empty() {
        writeln!(out, "{} allows this already.", shown(&path))?;
        return Ok(SUCCESS);
    }
    if !args.dry_run {
        append_rule(&path, &text)?;
        writeln!(out, "Added to {}:\n", shown(&path))?;
    }
    text.lines().try_for_each(|line| writeln!(out, "{}", safe(line)))?;
    if let Some(candidate) =
        Candidate::named_by(&rules, &files).filter(|it| it.layer == Layer::Operator)
    {
        let candidate = shown(&candidate.path);
        crate::cli::report(&format!("the candidate {candidate} needs the rule as well"));
    }
    Ok(SUCCESS)
}

/// Whether the file has an entry with the addition's id or, for a program, its heading.
fn is_present(addition: &str, file: &str) -> bool {
    let name = addition.lines().find(|line| *line != "[[rule]]");
    file.lines().any(|line| Some(line.trim()) == name)
}

/// The text that answers one objection. `now` is the command's verdict under today's rules.
fn addition_for(
    finding: &RecordedFinding,
    record: &Record,
    rules: &Rules,
    now: &Verdict,
) -> Result<String> {
    let source = finding.defined_at.as_ref().map_or_default(|it| format!(" ({it})"));
    let rule = safe(&format!("the rule {}{source}", finding.rule));
    ensure!(!finding.is_final, "{rule} is final");
    let profile = rules.profile(record.profile.as_deref(), record.role.as_deref());
    let profile = profile.map_err(anyhow::Error::msg)?;
    let mut written = rules.layers().iter().flat_map(|loaded| loaded.policy.rules.iter());
    if let Some(written) = written.rfind(|written| written.value.id == finding.rule) {
        if let Some(role) = written.value.role.as_ref().filter(|role| !profile.has_role(role)) {
            bail!("{rule} requires the role {}, and a new rule would hold for all", safe(role));
        }
        if written.value.clause().is_some_and(|(_, matcher)| matcher.tainted == Some(true)) {
            let trace = safe(&record.trace);
            bail!("it met {rule} because its run is tainted, which `guardsh clear {trace}` lifts");
        }
    }
    let tool = finding.tool.as_deref();
    let addition = match (&finding.effect, Objection::named(&finding.rule)) {
        (Effect::Run { program }, Some(Objection::Unlisted)) => {
            profile.names.first().and_then(|profile| narrow::listing(profile, program))
        }
        (Effect::Run { .. }, Some(_)) => {
            bail!(
                "only an edit of the profile{} changes this: {}",
                safe(&source),
                safe(&finding.reason)
            )
        }
        (Effect::Run { program }, None) => {
            let same = now.objections().filter(|now| now.effect == finding.effect);
            let segments = same.filter_map(|finding| now.segment_of(finding));
            let rules = segments.map(|segment| narrow::run_rule(program, segment.argv.get(1..)?));
            let rules: Option<std::collections::BTreeSet<_>> = rules.collect();
            rules.map(|rules| Vec::from_iter(rules).join("\n"))
        }
        (effect, _) => narrow::narrow_rule(effect, tool, &finding.words()),
    };
    let effect = safe(&finding.effect.to_string());
    addition.with_context(|| format!("no narrow rule covers `{effect}`, which met {rule}"))
}
