//! `guardsh policy replay`.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::{Candidates, Viewpoint, counted, judge_again, overlay};
use crate::audit::{Record, Reference};
use crate::cli::SUCCESS;
use crate::cli::display::{Output, safe};
use crate::cli::log::filter::Filter;
use crate::history;
use crate::host::{RulesFiles, Session, shown};
use crate::in_force::{self, Candidate};
use crate::model::{Decision, Verdict};
use crate::rules::Rules;

/// How many sets of rules, and how many requests, are remembered, so that memory stays bounded.
const MAX_RULES: usize = 64;
const MAX_REMEMBERED: usize = 200_000;

#[derive(clap::Args)]
#[command(after_help = "Without a file, the candidate is the one that [rollout] names. Without \
    that, the files on disk are compared with the version that each command met.")]
pub struct Args {
    #[command(flatten)]
    candidates: Candidates,
    /// List what a candidate in shadow decided at the time, and judge nothing again
    #[arg(long, conflicts_with_all = ["operator", "system", "project"])]
    shadow: bool,
    /// Print one JSON object for each change
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    filter: Filter,
}

#[derive(Clone, Serialize)]
struct Ruling {
    verdict: Decision,
    rule: Option<String>,
}

#[derive(Serialize)]
struct Change<'a> {
    #[serde(rename = "ref")]
    reference: &'a Reference,
    command: &'a str,
    before: Ruling,
    after: Ruling,
}

/// Both sides are judged now, so that what has changed on the machine is no change of policy.
struct Replay {
    session: Session,
    /// Empty where the files on disk are the candidate.
    candidates: RulesFiles,
    versions: HashMap<String, RulesFiles>,
    rules: HashMap<Side, Rc<Rules>>,
    judged: HashMap<[u8; 32], (Ruling, Ruling)>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Side {
    Kept(String),
    OnDisk(PathBuf),
    Candidate(PathBuf),
}

pub fn run(args: &Args) -> Result<u8> {
    let (session, _) = Viewpoint::default().session()?;
    let state = session.folders.state()?.to_owned();
    let mut replay = (!args.shadow).then(|| Replay::new(session, &args.candidates)).transpose()?;
    let mut out = Output;
    let (mut compared, mut stricter, mut looser) = (0, 0, 0);
    let mut records = args.filter.records(&state);
    for record in records.by_ref() {
        let record = record.with_context(|| format!("cannot read the log in {}", shown(&state)))?;
        let (before, after) = match (&mut replay, &record.shadow) {
            _ if !args.filter.admits(&record) => continue,
            (Some(replay), _) => replay.compare(&record)?,
            (None, Some(shadow)) => (
                Ruling::logged(&record),
                Ruling { verdict: shadow.verdict, rule: shadow.rule.clone() },
            ),
            (None, None) => continue,
        };
        compared += 1;
        stricter += usize::from(after.verdict > before.verdict);
        looser += usize::from(after.verdict < before.verdict);
        if after.verdict != before.verdict {
            let Record { reference, command, .. } = &record;
            let change = Change { reference, command, before, after };
            writeln!(
                out,
                "{}",
                if args.json { serde_json::to_string(&change)? } else { change.row() }
            )?;
        }
    }
    if records.unreadable() > 0 {
        crate::cli::report("some lines of the log cannot be read; see `guardsh log verify`");
    }
    if !args.json {
        let (compared, changed) = (counted(compared, "command"), stricter + looser);
        writeln!(
            out,
            "Of {compared}, {changed} would change: {stricter} stricter, {looser} looser."
        )?;
    }
    Ok(SUCCESS)
}

impl Replay {
    fn new(session: Session, candidates: &Candidates) -> Result<Self> {
        let (mut candidates, files) = (candidates.read()?, session.rules_files()?);
        if candidates == RulesFiles::default()
            && let Some(candidate) = Candidate::named_by(&in_force::load(&files)?, &files)
        {
            candidates = candidate.among(&candidates)?;
        }
        // A fault is reported even if the log is empty.
        in_force::load(&overlay(&candidates, files))?;
        let versions = history::versions(&session.folders)?.into_iter().flatten();
        let versions = versions.map(|version| (version.name, version.files)).collect();
        Ok(Self { session, candidates, versions, rules: HashMap::new(), judged: HashMap::new() })
    }

    fn compare(&mut self, record: &Record) -> Result<(Ruling, Ruling)> {
        let Record { command, request, cwd, workspace, profile, role, policy, layers, .. } = record;
        let is_tainted = record.tainted_by.is_some();
        let key = (command, request, cwd, workspace, profile, role, policy, layers, is_tainted);
        let key = Sha256::digest(serde_json::to_vec(&key)?).into();
        if let Some(rulings) = self.judged.get(&key) {
            return Ok(rulings.clone());
        }
        // What the run got from `[defaults]` is the candidate's to change.
        let mut record = record.clone();
        if let Ok(rules) = self.rules(Side::Kept(policy.clone())) {
            let (profile, role) = rules.defaults();
            record.profile.take_if(|own| own == profile);
            record.role.take_if(|own| own == role);
        }
        let on_disk_is_candidate = self.candidates == RulesFiles::default();
        let mut rule_on = |side| -> Result<Ruling> {
            Ok(Ruling::of(&judge_again(&record, &*self.rules(side)?, &mut self.session)))
        };
        let before = if on_disk_is_candidate {
            rule_on(Side::Kept(policy.clone())).unwrap_or_else(|_| Ruling::logged(&record))
        } else {
            rule_on(Side::OnDisk(workspace.clone()))?
        };
        let rulings = (before, rule_on(Side::Candidate(workspace.clone()))?);
        if self.judged.len() < MAX_REMEMBERED {
            self.judged.insert(key, rulings.clone());
        }
        Ok(rulings)
    }

    fn rules(&mut self, side: Side) -> Result<Rc<Rules>> {
        if self.rules.len() >= MAX_RULES {
            self.rules.clear();
        }
        let rules = match self.rules.entry(side) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let on_disk = |workspace: &Path| self.session.folders.rules_files(workspace);
                let files = match new.key() {
                    Side::Kept(name) => self.versions.get(name).cloned().context("not kept")?,
                    Side::OnDisk(workspace) => on_disk(workspace)?,
                    Side::Candidate(workspace) => overlay(&self.candidates, on_disk(workspace)?),
                };
                new.insert(in_force::load(&files)?.into())
            }
        };
        Ok(rules.clone())
    }
}

impl Ruling {
    fn of(verdict: &Verdict) -> Self {
        Self { verdict: verdict.decision(), rule: verdict.deciding().map(|it| it.rule.to_string()) }
    }

    fn logged(record: &Record) -> Self {
        Self { verdict: record.verdict, rule: record.rule.clone() }
    }
}

impl Change<'_> {
    fn row(&self) -> String {
        let Self { reference, before, after, .. } = self;
        let stricter = if after.verdict > before.verdict { after } else { before };
        let rule = safe(stricter.rule.as_deref().unwrap_or_default());
        let command = safe(self.command.trim());
        let command = console::truncate_str(&command, 200, "…");
        format!("{reference}  {:5} -> {:5}  {command}  [{rule}]", before.verdict, after.verdict)
    }
}
