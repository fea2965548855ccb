//! What an approver is sent, and what comes back.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::binding::Binding;
use super::{Question, unanswered};
use crate::audit::{self, Outcome, Record, Reply};
use crate::host::{Redactor, shown};

/// The agent reads a note on one line.
const MAX_NOTE: usize = 2000;

/// A request as every kind of approver gets it. It is redacted.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inquiry {
    pub v: u32,
    /// An answer after this time runs nothing.
    pub expires: Timestamp,
    /// The answers that this request can have.
    pub answers: Vec<Choice>,
    /// What `always` would add, and to which file.
    pub rule: Option<String>,
    pub rules_file: Option<String>,
    pub record: Record,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Choice {
    #[serde(alias = "yes")]
    Once,
    /// The same effects, for the rest of this agent's run.
    Run,
    Always,
    /// Once, and clear the run's taint.
    Trust,
    No,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    #[serde(rename = "answer")]
    pub choice: Choice,
    /// With a no, words for the agent.
    pub note: Option<String>,
    #[serde(default)]
    pub approver: String,
}

impl Inquiry {
    pub(super) fn new(question: &Question<'_>, binding: &Binding, time: Duration) -> Self {
        // A rule that spells out a secret could not be shown before it was added.
        let is_showable = |text: &str| Redactor::from_environment().text(text) == text;
        let rule = question.always.filter(|rule| binding.can_stand() && is_showable(rule.text));
        let offers = [
            (Choice::Once, true),
            (Choice::Run, binding.can_stand()),
            (Choice::Always, rule.is_some()),
            (Choice::Trust, question.record.tainted_by.is_some()),
            (Choice::No, true),
        ];
        Self {
            v: 1,
            expires: audit::now().checked_add(time).unwrap_or(Timestamp::MAX),
            answers: offers.into_iter().filter_map(|(choice, is)| is.then_some(choice)).collect(),
            rule: rule.map(|rule| rule.text.to_owned()),
            rules_file: rule.map(|rule| shown(rule.file)),
            record: question.record.clone(),
        }
    }
}

impl Answer {
    pub(super) fn into_reply(self, detail: Option<String>) -> Reply {
        let is_no = self.choice == Choice::No;
        let note = self.note.filter(|note| is_no && !note.trim().is_empty());
        Reply {
            approver: Some(self.approver),
            note: note.map(|note| note.trim().chars().take(MAX_NOTE).collect()),
            detail,
            ..unanswered(if is_no { Outcome::Rejected } else { Outcome::Approved })
        }
    }
}
