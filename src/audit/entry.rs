//! The kinds of line in the log.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::syslog::Severity;
use super::{Record, Reference, Reply, Risk};
use crate::host::Redactor;

/// Every line starts with this, and goes on with its kind.
const START: &[u8] = br#"{"v":1,"kind":""#;

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Entry<'a> {
    Decision(&'a Record),
    Answer(&'a Answer),
    End(&'a End),
    Prune(&'a Prune),
    Event(&'a Event),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Answer {
    #[serde(rename = "ref")]
    pub reference: Reference,
    pub time: Timestamp,
    /// The `seq` of the decision.
    pub of: u64,
    #[serde(flatten)]
    pub reply: Reply,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct End {
    #[serde(rename = "ref")]
    pub reference: Reference,
    pub time: Timestamp,
    pub of: u64,
    pub status: i32,
    pub duration_ms: u64,
    /// After a hook's decision: only the shell that ran the command knows them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub layers: Option<Vec<String>>,
}

/// Vouches for the gap that pruning leaves at the start of the chain.
#[derive(Debug, Serialize, Deserialize)]
pub struct Prune {
    pub time: Timestamp,
    /// The `seq` of the last line that was removed.
    pub through: u64,
    pub keep_days: u32,
}

/// Something that happened to a run or to the log, rather than to one command.
#[derive(Debug, Serialize, Deserialize)]
pub struct Event {
    pub time: Timestamp,
    pub event: EventKind,
    pub trace: Option<String>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EventKind {
    /// The head was missing, so the chain was picked up from the last line that was there.
    HeadLost,
    /// A rate rule tripped.
    Rate,
    AlertFailed,
    /// The operator answered an ask that had already been refused.
    LateAnswer,
    /// The operator lifted a taint or a tripped rate rule.
    Cleared,
    /// A kind that a later release added.
    #[serde(other)]
    Other,
}

impl Entry<'_> {
    /// The line up to its link in the chain: a JSON object without the closing brace.
    pub fn body(&self) -> serde_json::Result<Vec<u8>> {
        #[derive(Serialize)]
        struct Versioned<'a> {
            v: u32,
            #[serde(flatten)]
            entry: &'a Entry<'a>,
        }
        let mut body = Vec::with_capacity(1024);
        serde_json::to_writer(&mut body, &Versioned { v: 1, entry: self })?;
        body.pop();
        Ok(body)
    }

    pub fn severity(&self) -> Severity {
        match self {
            Self::Decision(record) if record.risk == Risk::Low => Severity::Info,
            Self::Decision(record) if record.risk == Risk::High => Severity::Warning,
            Self::Event(_) => Severity::Warning,
            Self::End(_) => Severity::Info,
            _ => Severity::Notice,
        }
    }
}

/// A line's kind, without parsing it.
pub fn kind(line: &[u8]) -> Option<&[u8]> {
    line.strip_prefix(START)?.split(|&byte| byte == b'"').next()
}

/// The reference of the decision that a line is about, without parsing it.
pub fn reference(line: &[u8]) -> Option<&str> {
    let rest = line.get(START.len() + kind(line)?.len()..)?.strip_prefix(br#"","ref":""#)?;
    str::from_utf8(rest.split(|&byte| byte == b'"').next()?)
        .ok()
        .filter(|text| text.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

impl Answer {
    pub fn to(record: &Record, reply: &Reply) -> Self {
        let (redactor, mut reply) = (Redactor::from_environment(), reply.clone());
        for text in [&mut reply.approver, &mut reply.note, &mut reply.detail].into_iter().flatten()
        {
            *text = redactor.text(&*text);
        }
        Self { reference: record.reference.clone(), time: super::now(), of: record.seq, reply }
    }

    pub fn apply(self, record: &mut Record) {
        let Reply { outcome, approver, note, detail, wait_ms } = self.reply;
        (record.outcome, record.approver, record.wait_ms) = (outcome, approver, Some(wait_ms));
        (record.note, record.detail) = (note, detail);
    }
}

impl End {
    pub fn apply(self, record: &mut Record) {
        record.status = Some(self.status);
        record.duration_ms = Some(self.duration_ms);
        if let Some(layers) = self.layers {
            record.layers = layers;
        }
    }
}
