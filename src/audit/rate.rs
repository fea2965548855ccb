//! Rate rules. Each run that has something to count has a small file of recent times.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Outcome, Record, RecordedFinding, Risk, chain};
use crate::host::{disk, short_name};
use crate::model::settings::{Counted, RateRule, Reaction};
use crate::model::{Decision, Effect};
use crate::sys::files;

const COUNTS: &str = "rates";
/// Holds a file for each run that must ask, with the id of the rule in it.
const TRIPPED: &str = "tripped";

#[derive(Default, Serialize, Deserialize)]
struct Counts {
    version: u32,
    /// For each rule, milliseconds since 1970.
    times: BTreeMap<String, Vec<i64>>,
}

/// Whether `record` counts now. An ask is seen twice: when it is put, and when it is answered.
fn counts(rule: &RateRule, record: &Record) -> bool {
    let is_new = record.wait_ms.is_none();
    // Routine clean-up has no recorded finding.
    let is_risky_delete =
        |finding: &RecordedFinding| matches!(finding.effect, Effect::Delete { .. });
    let is_counted = match rule.count {
        Counted::Commands => is_new,
        Counted::Asks => is_new && record.verdict == Decision::Ask,
        Counted::RiskyDeletes => is_new && record.findings.iter().any(is_risky_delete),
        Counted::HighRisk => is_new && record.risk == Risk::High,
        Counted::SecurityEvents => is_new && record.security_event,
        // Syntax errors, the only refusals of low risk, are slips and not attempts.
        Counted::Refusals => {
            let is_waiting = is_new && record.outcome == Outcome::Unanswered;
            !record.outcome.lets_it_run() && !is_waiting && record.risk != Risk::Low
        }
    };
    is_counted
        && rule.program.as_ref().is_none_or(|program| record.runs(program))
        && rule.rule.as_ref().is_none_or(|id| record.meets(id))
}

/// Counts a record, and returns the rules that it trips. Each then starts again from nothing.
pub fn count<'a>(
    state: &Path,
    rules: &'a [RateRule],
    record: &Record,
) -> io::Result<Vec<&'a RateRule>> {
    let mut rules: Vec<_> = rules.iter().filter(|rule| counts(rule, record)).collect();
    if rules.is_empty() {
        return Ok(rules);
    }
    files::create_private_folder(&state.join(COUNTS))?;
    let mut options = File::options();
    let options = options.read(true).write(true).create(true).mode(0o600);
    let mut file = options.open(path(state, COUNTS, &record.trace))?;
    chain::lock(&file)?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let mut counts: Counts = serde_json::from_slice(&bytes).unwrap_or_default();

    let now = super::now().as_millisecond();
    rules.retain(|rule| {
        let times = counts.times.entry(rule.id.clone()).or_default();
        times.retain(|time| u128::from(now.abs_diff(*time)) <= rule.within.as_millis());
        times.push(now);
        let trips = times.len() >= rule.limit as usize;
        if trips {
            times.clear();
        }
        trips
    });
    // Padded rather than truncated, so that one write replaces it.
    let mut text = serde_json::to_vec(&Counts { version: 1, ..counts })?;
    text.resize(text.len().max(bytes.len()), b' ');
    file.write_all_at(&text, 0)?;

    if let Some(rule) = rules.iter().find(|rule| rule.then == Reaction::Ask) {
        files::create_private_folder(&state.join(TRIPPED))?;
        fs::write(path(state, TRIPPED, &record.trace), format!("v1 {}", rule.id))?;
    }
    Ok(rules)
}

/// A mark that cannot be read still counts.
pub fn tripped(state: &Path, trace: &str) -> Option<String> {
    match fs::read_to_string(path(state, TRIPPED, trace)) {
        Err(error) if files::is_absent(&error) => None,
        text => Some(text.unwrap_or_default().strip_prefix("v1 ").unwrap_or("unknown").to_owned()),
    }
}

/// Returns the rule that had tripped.
pub fn clear(state: &Path, trace: &str) -> io::Result<Option<String>> {
    let rule = tripped(state, trace);
    for folder in [COUNTS, TRIPPED] {
        files::remove_if_present(&path(state, folder, trace))?;
    }
    Ok(rule)
}

/// Removes the counts of runs that have been quiet for longer than any rule looks back.
pub fn sweep(state: &Path, rules: &[RateRule]) {
    let longest = rules.iter().map(|rule| rule.within).max().unwrap_or_default();
    disk::remove_older(&state.join(COUNTS), longest + Duration::from_hours(1));
}

fn path(state: &Path, folder: &str, trace: &str) -> PathBuf {
    state.join(folder).join(short_name(&[trace.as_bytes()]))
}
