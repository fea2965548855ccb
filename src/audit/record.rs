//! What is known about one decision. Every text in it is redacted.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Reference;
use crate::host::Agent;
pub use crate::model::Origin;
use crate::model::{Decision, Effect};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    #[serde(rename = "ref")]
    pub reference: Reference,
    pub time: Timestamp,
    pub trace: String,
    pub user: String,
    pub uid: u32,
    pub role: Option<String>,
    pub profile: Option<String>,
    pub agent: String,
    pub via: Via,
    /// At the gate: the command beneath which this program started.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Reference>,
    /// At the gate: the programs that led to this one, outermost first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub chain: Vec<String>,
    pub cwd: PathBuf,
    pub workspace: PathBuf,
    pub command: String,
    /// What `command` alone does not say about the request.
    pub request: Form,
    pub programs: Vec<String>,
    /// Every effect but running a program, in words.
    pub effects: Vec<String>,
    /// The findings that object or that take unique work, the deciding one first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<RecordedFinding>,
    /// How many programs, effects and findings were too many to list.
    #[serde(default, skip_serializing_if = "is_default")]
    pub omitted: usize,
    pub verdict: Decision,
    pub rule: Option<String>,
    pub risk: Risk,
    /// It failed a constraint, or met a `final` rule.
    #[serde(default, skip_serializing_if = "is_default")]
    pub security_event: bool,
    pub source: Origin,
    /// The untrusted content that had reached the agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tainted_by: Option<String>,
    /// The untrusted content that this command brings in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taints: Option<String>,
    /// The version of the rules in force.
    pub policy: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shadow: Option<Shadow>,
    /// This and the next four are the [`Reply`], once there is one. Flattening it here would have
    /// serde buffer every record.
    pub outcome: Outcome,
    pub approver: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wait_ms: Option<u64>,
    /// The layers in force, such as `judge`, `gate` and `floor`.
    pub layers: Vec<String>,
    pub decide_us: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<i32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub duration_ms: Option<u64>,
    /// The position in the log, from 1, or 0 until it is appended.
    #[serde(default, skip_serializing_if = "is_default")]
    pub seq: u64,
}

/// What a record says beyond the request, the situation and the verdict.
#[derive(Clone, Debug, Default)]
pub struct Context {
    pub agent: Agent,
    pub via: Via,
    pub parent: Option<Reference>,
    pub chain: Vec<String>,
    pub source: Origin,
    pub policy: String,
    pub shadow: Option<Shadow>,
    pub layers: Vec<String>,
    pub time_to_decide: Duration,
}

/// Where guardsh met the request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Via {
    #[default]
    Shell,
    Gate,
    Hook,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Risk {
    Low,
    Medium,
    High,
}

/// What became of the request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Allowed,
    Denied,
    /// An ask that is still open, or whose caller was killed.
    Unanswered,
    Approved,
    Rejected,
    TimedOut,
    /// There was no one to ask.
    Unattended,
    /// Asking went wrong, or what was approved changed before it could run.
    Failed,
}

/// The answer to an ask.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reply {
    pub outcome: Outcome,
    pub approver: Option<String>,
    /// The approver's words to the agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// For the operator: how far an approval reaches, or what went wrong.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    pub wait_ms: u64,
}

/// What a candidate policy, which is not enforced, would have decided.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shadow {
    pub policy: String,
    pub verdict: Decision,
    pub rule: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecordedFinding {
    pub effect: Effect,
    pub tool: Option<String>,
    pub verdict: Decision,
    pub rule: String,
    /// The file and line of the rule.
    pub defined_at: Option<String>,
    #[serde(rename = "final", default, skip_serializing_if = "is_default")]
    pub is_final: bool,
    pub reason: String,
    pub safer: Option<String>,
    /// The start of the segment's words, on one line.
    pub segment: Option<String>,
    /// For a hazard, the words after the program's name. One that is unknown or secret is `None`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<Option<String>>,
}

/// A [`Request`] without its text, which is the record's `command`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Form {
    Shell {
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        arguments: Vec<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        options: Vec<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        file: Option<PathBuf>,
    },
    Program {
        path: PathBuf,
        argv: Vec<String>,
    },
    Tool {
        name: String,
        arguments: serde_json::Map<String, serde_json::Value>,
        reads: Vec<PathBuf>,
        edits: Vec<PathBuf>,
        writes: Vec<PathBuf>,
        deletes: Vec<PathBuf>,
        fetches: Vec<String>,
    },
}

impl Record {
    /// Whether it starts this program, named with or without its folder.
    pub fn runs(&self, program: &str) -> bool {
        self.programs.iter().any(|ran| ran == program || ran.rsplit('/').next() == Some(program))
    }

    /// Whether this rule decided, or is behind one of the findings.
    pub fn meets(&self, rule: &str) -> bool {
        self.rule.as_deref() == Some(rule) || self.findings.iter().any(|found| found.rule == rule)
    }

    pub fn objections(&self) -> impl Iterator<Item = &RecordedFinding> {
        self.findings.iter().filter(|finding| finding.verdict != Decision::Allow)
    }

    /// Whether an answer or an exit status may still follow.
    pub(super) fn is_open(&self) -> bool {
        let ends = self.via != Via::Gate && matches!(self.request, Form::Shell { .. });
        (self.outcome == Outcome::Unanswered && self.wait_ms.is_none())
            || (self.outcome.lets_it_run() && self.status.is_none() && ends)
    }
}

impl Outcome {
    pub fn lets_it_run(self) -> bool {
        matches!(self, Self::Allowed | Self::Approved)
    }
}

/// Shows each of these as the log spells it.
macro_rules! display_as_serialized {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(out)
            }
        }
    )*};
}
display_as_serialized!(Via, Origin, Risk, Outcome);

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
