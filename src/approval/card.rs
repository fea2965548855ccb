//! A request as the operator reads it.

use std::fmt::Write;
use std::mem::discriminant;

use console::measure_text_width;
use jiff::{SignedDuration, Timestamp};

use super::{Choice, Inquiry};
use crate::audit::RecordedFinding;
use crate::host::{Folders, shown};
use crate::model::Effect;
use crate::model::text::visible;
use crate::sys::terminal::Paint;

/// The width of a label with its margins.
const INDENT: usize = 9;
/// What the summary shows at most: objections, effects of each, and rows of a field or the command.
const FINDINGS: usize = 3;
const NAMED: usize = 3;
const FIELD_ROWS: usize = 3;
const COMMAND_ROWS: usize = 15;

pub struct Card<'a> {
    pub inquiry: &'a Inquiry,
    pub columns: usize,
    pub paint: Paint,
}

impl Card<'_> {
    /// Fits the screen where it can, so that no command pushes its own cost out of sight.
    pub fn summary(&self, rows: usize) -> String {
        let rest = self.details(FINDINGS, FIELD_ROWS) + &self.menu();
        let room = rows.saturating_sub(rest.lines().count() + 5).clamp(2, COMMAND_ROWS);
        self.heading() + &self.command(room) + &rest
    }

    pub fn whole(&self) -> String {
        let all = usize::MAX;
        self.heading() + &self.command(all) + &self.details(all, all) + &self.menu()
    }

    pub fn question(&self) -> String {
        let keys: Vec<_> = self.answers().iter().map(|(key, _)| *key).collect();
        format!("{} [{}]", self.paint.bold("Allow it?"), keys.join("/").replace('n', "N"))
    }

    pub fn new_rule(&self) -> String {
        let file = self.inquiry.rules_file.as_deref().unwrap_or_default();
        let rule = self.quoted(self.inquiry.rule.as_deref().unwrap_or_default(), usize::MAX);
        format!("\nThis goes at the end of {}:\n{rule}", short(&visible(file.as_bytes())))
    }

    fn heading(&self) -> String {
        let record = &self.inquiry.record;
        let title = format!("guardsh: {} asks to run", visible(record.agent.as_bytes()));
        let reference = self.paint.dim(format!("(ref {})", record.reference));
        format!("\n{} {reference}\n", self.paint.bold(self.paint.yellow(title)))
    }

    fn command(&self, rows: usize) -> String {
        self.quoted(&self.inquiry.record.command, rows)
    }

    /// Every row has a bar before it, so that no text can pose as a part of the prompt.
    fn quoted(&self, text: &str, limit: usize) -> String {
        let width = self.columns.saturating_sub(5);
        let lines = text.trim_matches('\n').split('\n');
        let mut rows = lines.flat_map(|line| {
            let pieces = wrap(&visible(line.as_bytes()), width, limit.saturating_add(1));
            pieces.into_iter().enumerate().map(|(n, row)| (if n == 0 { "│" } else { "┆" }, row))
        });
        let mut out = String::new();
        for (bar, row) in rows.by_ref().take(limit) {
            let _ = writeln!(out, "  {} {}", self.paint.yellow(bar), self.paint.bold(row));
        }
        if rows.next().is_some() {
            let more = format!("… and more, {} bytes in all: v shows it", text.len());
            let _ = writeln!(out, "  {}", self.paint.yellow(more));
        }
        out + "\n"
    }

    fn details(&self, findings: usize, rows: usize) -> String {
        let record = &self.inquiry.record;
        let field = |label, text: &str| self.field(label, text, rows);
        let mut out = field("in", &short(&shown(&record.cwd)));
        out.extend(record.invocation().map(|invocation| field("with", &invocation)));
        if !record.chain.is_empty() {
            out += &field("via", &record.chain.join(" > "));
        }
        if let Some(cause) = &record.tainted_by {
            out += &field("after", &format!("untrusted content from {cause}"));
        }

        let is_summary = findings < usize::MAX;
        // Many paths under one rule, as from a glob, are one objection to the operator.
        let objections: Vec<_> = record.objections().collect();
        let is_alike = |a: &&RecordedFinding, b: &&RecordedFinding| {
            (&a.rule, &a.segment) == (&b.rule, &b.segment)
                && discriminant(&a.effect) == discriminant(&b.effect)
                && is_summary
        };
        let mut groups = objections.chunk_by(is_alike);
        for (index, group) in groups.by_ref().take(findings).enumerate() {
            let Some(finding) = group.first() else { continue };
            if index > 0 {
                out.push('\n');
            }
            if let Some(step) = finding.segment.as_ref().filter(|s| **s != record.command.trim()) {
                out += &field("step", step);
            }
            // The reason says all that a hazard's name would.
            if !matches!(finding.effect, Effect::Hazard { .. } | Effect::Opaque { .. }) {
                let effects = group.iter().take(NAMED).map(|f| short(&f.effect.to_string()));
                let more =
                    (group.len() > NAMED).then(|| format!("and {} more", group.len() - NAMED));
                out += &field("effect", &Vec::from_iter(effects.chain(more)).join(", "));
            }
            out += &field("why", &format!("{} [{}]", finding.reason, finding.rule));
            let is_brief = is_summary && objections.len() > group.len();
            out.extend(
                finding.safer.as_ref().filter(|_| !is_brief).map(|safer| field("safer", safer)),
            );
        }
        match groups.map(<[_]>::len).sum() {
            0 => {}
            more => out += &field("also", &format!("{more} more to object to: v shows them")),
        }
        if record.omitted > 0 {
            out += &field("also", "more effects than can be listed: `guardsh check` shows them");
        }
        out
    }

    fn field(&self, label: &str, text: &str, limit: usize) -> String {
        let width = self.columns.saturating_sub(INDENT + 3);
        let rows = wrap(&visible(text.as_bytes()), width, limit.saturating_add(1));
        let cut = if rows.len() > limit { " …" } else { "" };
        let rows = Vec::from_iter(rows.iter().take(limit).map(|row| row.trim_end()));
        let text = rows.join(&format!("\n{:INDENT$}", ""));
        let text = match label {
            "effect" => self.paint.red(text),
            "why" => self.paint.bold(text),
            _ => text,
        };
        format!("  {} {text}{cut}\n", self.paint.dim(format!("{label:6}")))
    }

    fn answers(&self) -> Vec<(&'static str, &'static str)> {
        let all = [
            (Choice::Once, "y", "yes, once"),
            (Choice::Run, "r", "yes, for the rest of this run"),
            (Choice::Always, "a", "always (shows the rule first)"),
            (Choice::Trust, "t", "yes, and clear the taint"),
            (Choice::No, "n", "no"),
            (Choice::No, "m", "no, with a message"),
            (Choice::No, "v", "view all of it"),
        ];
        let offered = all.into_iter().filter(|(choice, ..)| self.inquiry.answers.contains(choice));
        offered.map(|(_, key, meaning)| (key, meaning)).collect()
    }

    fn menu(&self) -> String {
        let left = Timestamp::now().duration_until(self.inquiry.expires).as_secs_f64().round();
        let left = SignedDuration::from_secs(left.max(0.0) as i64);
        let item = |&(key, meaning): &(&str, &str)| {
            let meaning = match key {
                "n" => format!("no (automatic in {left:#})"),
                _ => meaning.to_owned(),
            };
            format!("  {}  {meaning:31}", self.paint.bold(key))
        };
        let answers = self.answers();
        let yeses = answers.iter().position(|(key, _)| *key == "n").unwrap_or_default();
        let items: Vec<_> = answers.iter().map(item).collect();
        let rows = if self.columns < 72 {
            items
        } else {
            let cell = |index, end| items.get(index).filter(|_| index < end).cloned();
            let row = |n| {
                let yes = cell(n, yeses).unwrap_or_else(|| " ".repeat(36));
                yes + &cell(yeses + n, items.len()).unwrap_or_default()
            };
            (0..yeses.max(items.len() - yeses)).map(row).collect()
        };
        rows.iter().fold("\n".to_owned(), |out, row| out + row.trim_end() + "\n")
    }
}

/// Writes the home folder as `~` where it starts a word.
fn short(text: &str) -> String {
    let home = Folders::from_env().home.filter(|home| home.parent().is_some());
    let Some(home) = home.map(|home| format!("{}/", shown(&home))) else { return text.to_owned() };
    let text = text.replace(&format!(" {home}"), " ~/");
    text.strip_prefix(&home).map_or(text.clone(), |rest| format!("~/{rest}"))
}

/// Up to `limit` rows of at most `width` columns, broken after a space where there is one.
fn wrap(text: &str, width: usize, limit: usize) -> Vec<String> {
    let width = width.max(10);
    let (mut rows, mut row, mut used) = (Vec::new(), String::new(), 0);
    for character in text.chars() {
        // Marks that take no column still count, or a row could hold any number of them.
        let size = measure_text_width(character.encode_utf8(&mut [0; 4])).max(1);
        if used + size > width {
            let space = row.rfind(' ').filter(|space| *space > row.len() / 2);
            let next = row.split_off(space.map_or(row.len(), |space| space + 1));
            rows.push(std::mem::replace(&mut row, next));
            used = measure_text_width(&row);
            if rows.len() >= limit {
                return rows;
            }
        }
        row.push(character);
        used += size;
    }
    rows.push(row);
    rows
}

#[cfg(test)]
mod tests {
    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]
        #[test]
        fn wrapping_loses_nothing_and_fits(text in "[a-c é漢]{0,200}", width in 10usize..40) {
            let rows = super::wrap(&text, width, usize::MAX);
            assert_eq!(rows.concat(), text);
            assert!(rows.iter().all(|row| console::measure_text_width(row) <= width));
        }
    }
}
