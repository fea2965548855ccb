//! `guardsh log show`.

use std::io::{self, Write};

use super::listing::painted;
use crate::audit::Record;
use crate::cli::display::{Output, length_of_time, local_zone, safe};
use crate::host::shown;
use crate::sys::terminal::Paint;

pub fn print(record: &Record, json: bool) -> io::Result<()> {
    let mut out = io::BufWriter::new(Output);
    if json {
        serde_json::to_writer(&mut out, record)?;
        writeln!(out)?;
        return out.flush();
    }
    let paint = Paint::for_stdout();
    let outcome = painted(paint, record.outcome, record.outcome.to_string());
    let time = record.time.to_zoned_datetime(local_zone()).strftime("%F %T %Z");
    writeln!(out, "{}  {}  {time}", paint.bold(&record.reference), paint.bold(outcome))?;
    for line in record.command.trim_matches('\n').split('\n') {
        writeln!(out, "  {} {}", paint.dim("│"), safe(line))?;
    }
    for section in sections(record) {
        let mut fields = section.iter().filter(|(_, text)| !text.is_empty()).peekable();
        if fields.peek().is_some() {
            writeln!(out)?;
        }
        for (label, text) in fields {
            writeln!(out, "  {} {}", paint.dim(format!("{label:9}")), safe(text))?;
        }
    }
    if record.status.is_some_and(|status| status != 0) && record.layers.iter().any(|l| l == "floor")
    {
        let hint = "If it failed with `Permission denied`, `guardsh doctor PATH` says whether\n\
                    the floor is the cause, and what to grant.";
        writeln!(out, "\n{}", paint.dim(hint))?;
    }
    out.flush()
}

type Section = Vec<(&'static str, String)>;

fn sections(record: &Record) -> Vec<Section> {
    let text = |text: &Option<String>| text.clone().unwrap_or_default();
    let under = |rule: &Option<String>| rule.iter().map(|r| format!(" [{r}]")).collect::<String>();
    let event = if record.security_event { ", a security event" } else { "" };
    let shadow = record.shadow.as_ref().map(|shadow| {
        format!("{}{} under policy {}", shadow.verdict, under(&shadow.rule), shadow.policy)
    });
    let ended = record.status.zip(record.duration_ms);
    let ended = ended.map(|(status, took)| format!("{status}, after {}", length_of_time(took)));
    let mut sections = vec![vec![
        ("verdict", format!("{}{}", record.verdict, under(&record.rule))),
        ("risk", format!("{}{event}", record.risk)),
        ("shadow", text(&shadow)),
        ("approver", text(&record.approver)),
        ("answer", text(&record.detail)),
        ("note", text(&record.note)),
        ("waited", text(&record.wait_ms.map(length_of_time))),
        ("exit", text(&ended)),
    ]];

    sections.extend(record.findings.iter().map(|finding| {
        let place = finding.defined_at.iter().map(|place| format!(", in {place}"));
        let rule = format!("{} [{}]{}", finding.verdict, finding.rule, String::from_iter(place));
        vec![
            ("step", text(&finding.segment)),
            ("effect", finding.effect.to_string()),
            ("rule", rule),
            ("why", finding.reason.clone()),
            ("safer", text(&finding.safer)),
        ]
    }));

    let mut doings = vec![("programs", record.programs.join(", "))];
    let label = |index| if index == 0 { "effects" } else { "" };
    doings.extend(record.effects.iter().enumerate().map(|(n, effect)| (label(n), effect.clone())));
    doings.extend((record.omitted > 0).then(|| ("unlisted", format!("{} more", record.omitted))));
    sections.push(doings);

    let parent = record.parent.iter().map(|parent| format!(", beneath {parent}"));
    sections.push(vec![
        ("with", text(&record.invocation())),
        ("directory", shown(&record.cwd)),
        ("workspace", shown(&record.workspace)),
        ("agent", record.agent.clone()),
        ("trace", record.trace.clone()),
        ("user", format!("{} ({})", record.user, record.uid)),
        ("role", text(&record.role)),
        ("profile", text(&record.profile)),
        ("source", record.source.to_string()),
        ("tainted", text(&record.tainted_by)),
        ("brings in", text(&record.taints)),
        ("met at", format!("the {}{}", record.via, String::from_iter(parent))),
        ("chain", record.chain.join(" > ")),
        ("layers", record.layers.join(", ")),
        ("policy", record.policy.clone()),
        ("decided", format!("in {} µs", record.decide_us)),
    ]);
    sections
}
