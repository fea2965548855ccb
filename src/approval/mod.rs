//! Asking the operator about a command.
//!
//! The process that wants an answer listens on a socket named after the request, and rings every
//! [`Watcher`]. It believes only peers that are not beneath a guard, and it alone acts on an answer.

mod answer;
mod binding;
mod card;
mod grants;
mod operator_terminal;
mod prompt;
mod rules_file;
mod socket;
mod waiting;
mod watcher;

use std::path::Path;
use std::time::{Duration, Instant};

pub use answer::{Answer, Choice, Inquiry};
pub use grants::{answer_late, is_approved_for_next_try};
pub use operator_terminal::is_operators_terminal;
pub use rules_file::append_rule;
pub use watcher::{Closing, Pending, Watcher};

use crate::audit::{self, Outcome, Record, Records, Reply};
use crate::host::{Folders, shown, taint};
use crate::model::Verdict;
use crate::model::settings::ApprovalSettings;
use crate::model::text::visible;
use binding::Binding;
use grants::Grants;
use waiting::Waiting;

/// How long each agent lets a command run by default, in seconds.
const AGENT_TIMEOUTS: &[(&str, u64)] = &[
    ("claude-code", 120),
    ("gemini-cli", 300),
    ("mini", 30),
    ("mini-swe-agent", 30),
    ("opencode", 120),
];
/// What is left of the agent's time for a refusal to reach it.
const MARGIN: Duration = Duration::from_secs(3);

/// One ask, and where it is put.
pub struct Question<'a> {
    pub state: &'a Path,
    pub settings: &'a ApprovalSettings,
    /// What the operator is shown.
    pub record: &'a Record,
    pub verdict: &'a Verdict,
    /// The agent's own command, not redacted. An approval is bound to it.
    pub command: &'a [u8],
    /// What "always" would add to the operator's rules.
    pub always: Option<NewRule<'a>>,
    /// The caller's own time-out, where it is known better than from the agent's name.
    pub patience: Option<Duration>,
    /// Whether whoever wants the command run is still waiting for it.
    pub caller_waits: &'a dyn Fn() -> bool,
}

#[derive(Clone, Copy)]
pub struct NewRule<'a> {
    /// One `[[rule]]` for each objection.
    pub text: &'a str,
    pub file: &'a Path,
}

/// Returns once there is an answer, or can be none. Any failure is a no.
pub fn ask(question: &Question<'_>) -> Reply {
    let began = Instant::now();
    let reply = question.put(began).unwrap_or_else(|error| failed(format!("{error:#}")));
    Reply { wait_ms: audit::milliseconds(began.elapsed()), ..reply }
}

impl Question<'_> {
    fn put(&self, began: Instant) -> anyhow::Result<Reply> {
        let grants = Grants::open(self.state)?;
        let binding = Binding::of(self);
        if let Some(reply) = grants.earlier_answer(&binding) {
            return Ok(reply);
        }
        grants.allow_late_answer(&self.record.reference, &binding)?;

        let time = self.time_to_answer();
        let inquiry = Inquiry::new(self, &binding, time);
        let mut waiting = Waiting::open(self, &inquiry)?;
        let reply = match waiting.until(began + time) {
            Ok(answer) => self.act_on(answer, &binding, &grants),
            Err(reply) => reply,
        };
        if reply.outcome == Outcome::Approved {
            grants.forbid_late_answer(&self.record.reference);
        }
        waiting.close(&reply);
        Ok(reply)
    }

    fn time_to_answer(&self) -> Duration {
        let usual = AGENT_TIMEOUTS.iter().find(|(name, _)| self.record.agent == *name);
        let usual = usual.map(|(_, seconds)| Duration::from_secs(*seconds));
        let agents = self.patience.or(self.settings.agent_timeout.map(|span| span.0)).or(usual);
        // A command that has outlived the limit is in the background, where none applies.
        let left = agents.and_then(|limit| Some((limit.checked_sub(self.time_spent())?, limit)));
        let left = left.map(|(left, limit)| left.saturating_sub(MARGIN.min(limit / 4)));
        left.unwrap_or(Duration::MAX).min(self.settings.timeout.0)
    }

    /// At the gate, the agent's clock has been running since the enclosing command began.
    fn time_spent(&self) -> Duration {
        let parent = self.record.parent.as_ref();
        let began = parent.and_then(|parent| Records::find(self.state, parent).ok()?);
        let spent = began.map(|parent| self.record.time.duration_since(parent.time));
        spent.and_then(|spent| spent.try_into().ok()).unwrap_or_default()
    }

    fn act_on(&self, answer: Answer, binding: &Binding, grants: &Grants) -> Reply {
        if answer.choice == Choice::No {
            return answer.into_reply(None);
        }
        if Binding::of(self) != *binding {
            let reply = failed("a script that it runs changed while the request was open".into());
            return Reply { approver: Some(answer.approver), ..reply };
        }
        let widened = match (answer.choice, self.always) {
            (Choice::Run, _) if binding.can_stand() => grants
                .grant_for_run(binding, &answer.approver)
                .map(|()| "for the rest of the run".to_owned()),
            (Choice::Always, Some(rule)) if binding.can_stand() => {
                append_rule(rule.file, rule.text)
                    .map(|()| format!("always, by a new rule in {}", shown(rule.file)))
            }
            (Choice::Trust, _) => taint::clear(&Folders::from_env(), &self.record.trace)
                .map(|_| "once, and the taint was cleared".to_owned()),
            _ => Ok("once".to_owned()),
        };
        answer.into_reply(Some(widened.unwrap_or_else(|error| format!("once only: {error:#}"))))
    }
}

fn unanswered(outcome: Outcome) -> Reply {
    Reply { outcome, approver: None, note: None, detail: None, wait_ms: 0 }
}

fn failed(cause: String) -> Reply {
    Reply { detail: Some(cause), ..unanswered(Outcome::Failed) }
}

/// The one line that the agent reads about a command that does not run. It gives no reason.
pub fn refusal(record: &Record) -> String {
    let reference = &record.reference;
    let what = match record.outcome {
        Outcome::Denied => "refused by policy",
        Outcome::Unattended => "needs approval, and nobody is there to ask",
        Outcome::TimedOut => "not approved in time",
        _ => "not approved",
    };
    let mut line =
        format!("guardsh: {what} (ref {reference}). Tell the user, or do the task without this.");
    if matches!(record.outcome, Outcome::Unattended | Outcome::TimedOut) {
        line += &format!(" The user can run `guardsh approve {reference}` for your next try");
        line += ", or keep `guardsh watch` open in another terminal.";
    }
    if record.outcome == Outcome::Unattended && operator_terminal::is_unclaimed() {
        line += " A person who started guardsh on this terminal sets GUARDSH_OPERATOR_TTY=1.";
    }
    if let Some(note) = &record.note {
        line += &format!(" The operator says: {}", visible(note.as_bytes()));
    }
    line
}
