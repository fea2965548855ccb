//! `guardsh log stats`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use serde::Serialize;

use super::filter::Filter;
use crate::audit::{Outcome, Record, Records};
use crate::cli::display::{Output, length_of_time, safe};
use crate::model::Decision;
use crate::rules::narrow_rule;
use crate::sys::terminal::Paint;

const TOP: usize = 10;
/// One approval is no habit.
const MIN_APPROVALS: u64 = 2;
/// How many different asks are told apart, so that memory stays bounded.
const MAX_ASKS: usize = 50_000;

#[derive(Default)]
struct Tally {
    outcomes: BTreeMap<Outcome, u64>,
    rules: BTreeMap<(String, Decision), Fired>,
    /// By the rule that would allow them.
    asks: BTreeMap<String, Answers>,
    /// How many waits there were of each length, to three digits.
    waits: BTreeMap<u64, u64>,
}

#[derive(Clone, Copy, Default, Serialize)]
struct Fired {
    count: u64,
    approved: u64,
}

struct Answers {
    effect: String,
    approved: u64,
    rejected: u64,
}

#[derive(Serialize)]
struct Stats {
    decisions: u64,
    outcomes: BTreeMap<Outcome, u64>,
    rules: Vec<RuleRow>,
    always_approved: Vec<Suggestion>,
    waits: Option<Waits>,
}

#[derive(Serialize)]
struct RuleRow {
    rule: String,
    verdict: Decision,
    #[serde(flatten)]
    fired: Fired,
}

#[derive(Serialize)]
struct Suggestion {
    effect: String,
    approved: u64,
    rule: String,
}

#[derive(Serialize)]
struct Waits {
    count: u64,
    median_ms: u64,
    p90_ms: u64,
    longest_ms: u64,
}

pub fn print(mut records: Records, filter: &Filter, json: bool) -> io::Result<()> {
    let mut tally = Tally::default();
    for record in records.by_ref() {
        Some(record?).iter().filter(|record| filter.admits(record)).for_each(|r| tally.add(r));
    }
    super::warn_of_unreadable(&records)?;
    let stats = tally.sum_up();
    let mut out = Output;
    if json { writeln!(out, "{}", serde_json::to_string(&stats)?) } else { stats.write(&mut out) }
}

impl Tally {
    fn add(&mut self, record: &Record) {
        *self.outcomes.entry(record.outcome).or_default() += 1;
        let approved = u64::from(record.outcome == Outcome::Approved);
        let rejected = u64::from(record.outcome == Outcome::Rejected);
        for (rule, verdict) in
            BTreeSet::from_iter(record.objections().map(|f| (&f.rule, f.verdict)))
        {
            let fired = self.rules.entry((rule.clone(), verdict)).or_default();
            *fired = Fired { count: fired.count + 1, approved: fired.approved + approved };
        }
        if approved + rejected > 0 {
            let rules = record
                .objections()
                .filter(|f| !f.is_final)
                .filter_map(|f| Some((narrow_rule(&f.effect, f.tool.as_deref(), &f.words())?, f)));
            for (rule, finding) in BTreeMap::from_iter(rules) {
                if self.asks.len() < MAX_ASKS || self.asks.contains_key(&rule) {
                    let effect = finding.effect.to_string();
                    let new = Answers { effect, approved: 0, rejected: 0 };
                    let answers = self.asks.entry(rule).or_insert(new);
                    answers.approved += approved;
                    answers.rejected += rejected;
                }
            }
        }
        if let Some(wait) = record.wait_ms.filter(|_| record.outcome != Outcome::Unattended) {
            let unit = 10u64.pow(wait.checked_ilog10().unwrap_or(0).saturating_sub(2));
            *self.waits.entry(wait / unit * unit).or_default() += 1;
        }
    }

    fn sum_up(self) -> Stats {
        let rules = self.rules.into_iter();
        let mut rules =
            Vec::from_iter(rules.map(|((rule, verdict), fired)| RuleRow { rule, verdict, fired }));
        rules.sort_by_key(|row| Reverse(row.fired.count));
        rules.truncate(TOP);

        let asks = self.asks.into_iter();
        let mut always_approved: Vec<_> = asks
            .filter(|(_, answers)| answers.approved >= MIN_APPROVALS && answers.rejected == 0)
            .map(|(rule, Answers { effect, approved, .. })| Suggestion { effect, approved, rule })
            .collect();
        always_approved.sort_by_key(|suggestion| Reverse(suggestion.approved));
        always_approved.truncate(TOP);

        let count: u64 = self.waits.values().sum();
        let percentile = |percent: u64| {
            let mut seen = 0;
            let reached = self.waits.iter().find(|(_, times)| {
                seen += **times;
                seen * 100 >= count * percent
            });
            reached.map_or(0, |(wait, _)| *wait)
        };
        let [median_ms, p90_ms, longest_ms] = [50, 90, 100].map(percentile);
        let waits = (count > 0).then_some(Waits { count, median_ms, p90_ms, longest_ms });
        let decisions = self.outcomes.values().sum();
        Stats { decisions, outcomes: self.outcomes, rules, always_approved, waits }
    }
}

impl Stats {
    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let paint = Paint::for_stdout();
        writeln!(out, "{}", paint.bold(format!("Decisions: {}", self.decisions)))?;
        for (outcome, count) in &self.outcomes {
            let share = 100.0 * *count as f64 / self.decisions as f64;
            writeln!(out, "{count:>8}  {outcome:10}  {share:5.1}%")?;
        }
        if !self.rules.is_empty() {
            writeln!(out, "\n{}", paint.bold("Rules that fire most"))?;
        }
        for RuleRow { rule, verdict, fired: Fired { count, approved } } in &self.rules {
            let approved = (*verdict == Decision::Ask).then(|| format!(" ({approved} approved)"));
            writeln!(
                out,
                "{count:>8}  {verdict:4}  {}{}",
                safe(rule),
                approved.unwrap_or_default()
            )?;
        }
        if !self.always_approved.is_empty() {
            writeln!(
                out,
                "\n{}",
                paint.bold("Always approved, and the rule that would stop the asking")
            )?;
        }
        for Suggestion { effect, approved, rule } in &self.always_approved {
            writeln!(out, "{approved:>8}  {}", safe(effect))?;
            rule.lines()
                .try_for_each(|line| writeln!(out, "{:12}{}", "", paint.dim(safe(line))))?;
        }
        let Some(Waits { count, median_ms, p90_ms, longest_ms }) = self.waits else {
            return Ok(());
        };
        let [median, p90, longest] = [median_ms, p90_ms, longest_ms].map(length_of_time);
        writeln!(out, "\n{}", paint.bold("Waits for an answer"))?;
        writeln!(out, "{count:>8}  median {median}, nine in ten within {p90}, longest {longest}")
    }
}
