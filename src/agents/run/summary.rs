//! The one line with which a run ends.

use std::collections::HashSet;

use crate::audit::{Follower, Form, News, Outcome};
use crate::host::Session;
use crate::keep;
use crate::model::{Decision, text};

/// Sums up what `follower`, which started with the run, has not yet read. What the agent's own
/// process removed has no record, and is kept under `own_reference`.
pub fn of(session: &Session, mut follower: Follower, own_reference: &str) -> String {
    let (mut commands, mut calls, mut asked, mut refused) = (0, 0, 0, 0);
    let (trace, mut references) =
        (&session.agent().trace, HashSet::from([own_reference.to_owned()]));
    while let Ok(Some(news)) = follower.poll() {
        let (News::Decided(record) | News::Answered(record)) = &news else { continue };
        if record.trace != *trace {
            continue;
        }
        if references.insert(record.reference.to_string()) && record.verdict == Decision::Ask {
            asked += 1;
        }
        match &record.request {
            _ if record.outcome == Outcome::Unanswered && record.wait_ms.is_none() => {}
            _ if !record.outcome.lets_it_run() => refused += 1,
            Form::Tool { .. } => calls += 1,
            _ if record.parent.is_none() => commands += 1,
            _ => {}
        }
    }
    let kept = references.iter().filter(|it| keep::is_kept(&session.folders, it)).count();

    let count =
        |number: usize, what| format!("{number} {what}{}", if number == 1 { "" } else { "s" });
    let mut line = count(commands, "command");
    if calls > 0 {
        line += &format!(" and {}", count(calls, "tool call"));
    }
    line += &format!(" run, {asked} asked, {refused} refused, {kept} kept.");
    if asked + refused > 0 {
        let trace = shlex::try_quote(trace).unwrap_or_default();
        line += &format!(" See `guardsh log --trace {}`.", text::visible(trace.as_bytes()));
    }
    if kept > 0 {
        line += " See `guardsh undo --list`.";
    }
    line
}
