//! The audit trail: every decision, appended to a hash chain before its command runs.
//!
//! A decision is one line. What is learnt later, the operator's answer and the exit status, follows
//! in lines of its own, which [`Records`] folds back into the decision.

mod chain;
mod describe;
pub(crate) mod endpoint;
mod entry;
mod follow;
mod lines;
mod rate;
mod read;
mod record;
mod reference;
mod syslog;
mod verify;
mod write;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::Timestamp;

pub use describe::command_text;
pub use entry::{Event, EventKind};
pub use follow::{Follower, News};
pub use read::Records;
pub use record::*;
pub use reference::Reference;
pub use verify::{Sound, verify};

use crate::host::{Redactor, shown};
use crate::model::settings::{AuditSettings, Reaction};
use crate::model::text::visible;
use crate::sys::helper;
use entry::{Answer, End, Entry};

const ALERT_PATIENCE: Duration = Duration::from_secs(30);

/// The log in one state folder. Making one touches nothing.
#[derive(Clone, Copy)]
pub struct Log<'a> {
    state: &'a Path,
    settings: &'a AuditSettings,
}

/// The command must not run.
#[derive(Debug, thiserror::Error)]
#[error(
    "cannot write the audit log in {} (XDG_STATE_HOME chooses another folder): {cause}",
    shown(folder)
)]
pub struct WriteError {
    folder: PathBuf,
    cause: io::Error,
}

impl<'a> Log<'a> {
    pub fn new(state: &'a Path, settings: &'a AuditSettings) -> Self {
        Self { state, settings }
    }

    /// Appends a decision. An ask is appended before anyone is asked, so that it is on record even
    /// if the caller is killed while it waits.
    pub fn decided(&self, record: &mut Record) -> Result<(), WriteError> {
        record.seq = self.append(&Entry::Decision(record))?;
        if record.risk == Risk::High {
            let rule = record.rule.as_deref().unwrap_or_default();
            let message = format!("{}, under the rule {rule}", record.verdict);
            self.alert("high-risk", &message, record);
        }
        self.count(record)
    }

    /// Appends the answer to an ask that [`decided`](Self::decided) has appended.
    pub fn answered(&self, record: &mut Record, reply: &Reply) -> Result<(), WriteError> {
        let answer = Answer::to(record, reply);
        self.append(&Entry::Answer(&answer))?;
        answer.apply(record);
        self.count(record)
    }

    /// Appends how a command ended, if its decision is in the log. `status` is as `$?` has it: 128
    /// more than a fatal signal.
    pub fn ended(&self, record: &Record, status: i32, took: Duration) -> Result<(), WriteError> {
        if record.seq == 0 {
            return Ok(());
        }
        let end = End {
            reference: record.reference.clone(),
            time: now(),
            of: record.seq,
            status,
            duration_ms: milliseconds(took),
            layers: (record.via == Via::Hook).then(|| record.layers.clone()),
        };
        self.append(&Entry::End(&end)).map(drop)
    }

    /// Appends something that happened to a run, or that the operator did.
    pub fn note(&self, event: EventKind, trace: &str, message: &str) -> Result<(), WriteError> {
        let (trace, message) = (Some(trace.to_owned()), Redactor::from_environment().text(message));
        self.append(&Entry::Event(&Event { time: now(), event, trace, message })).map(drop)
    }

    /// The rate rule, if any, under which everything but reading must ask in this agent's run.
    /// Unless some rule can do that, this makes no system call.
    pub fn tripped(&self, trace: &str) -> Option<String> {
        let can_trip = self.settings.rate.iter().any(|rule| rule.then == Reaction::Ask);
        can_trip.then(|| rate::tripped(self.state, trace))?
    }

    /// Lifts a tripped rate rule, and returns its id.
    pub fn clear(&self, trace: &str) -> Result<Option<String>, WriteError> {
        rate::clear(self.state, trace).map_err(|cause| self.error(cause))
    }

    fn count(&self, record: &Record) -> Result<(), WriteError> {
        let tripped = rate::count(self.state, &self.settings.rate, record);
        for rule in tripped.map_err(|cause| self.error(cause))? {
            let within = jiff::SignedDuration::try_from(rule.within).unwrap_or_default();
            let mut message = format!("rate rule {}: {} within {within:#}", rule.id, rule.limit);
            if rule.then == Reaction::Ask {
                let trace = &record.trace;
                message += &format!("; all but reading asks until `guardsh clear {trace}`");
            }
            self.note(EventKind::Rate, &record.trace, &message)?;
            self.alert("rate", &message, record);
        }
        Ok(())
    }

    fn alert(&self, kind: &str, message: &str, record: &Record) {
        let Some(to) = &self.settings.alert else { return };
        let failed = |cause: &str| {
            let message = format!("the alert about {} failed: {cause}", record.reference);
            let _ = self.note(EventKind::AlertFailed, &record.trace, &message);
        };
        // Twice the patience, so that a webhook's own time-out comes first, and is recorded.
        let sent = helper::detach(2 * ALERT_PATIENCE, || {
            let host = nix::unistd::gethostname().unwrap_or_default();
            let host = host.to_string_lossy();
            // Chat services show `text` and act on mark-up in it, so it has no words of the agent's.
            let text = format!("guardsh on {host}: {message} (ref {})", record.reference);
            let alert = serde_json::json!({
                "v": 1, "alert": kind, "text": visible(text.as_bytes()), "host": host, "record": record,
            });
            if let Err(error) = endpoint::call(to, alert.to_string().as_bytes(), ALERT_PATIENCE) {
                failed(&format!("{error:#}"));
            }
        });
        if let Err(error) = sent {
            failed(&error.to_string());
        }
    }

    fn append(&self, entry: &Entry<'_>) -> Result<u64, WriteError> {
        let appended = write::append(self.state, self.settings, entry);
        let appended = appended.map_err(|cause| self.error(cause))?;
        if let Some(to) = &self.settings.syslog {
            appended.lines.iter().for_each(|(severity, line)| syslog::forward(to, *severity, line));
        }
        if appended.began_day {
            rate::sweep(self.state, &self.settings.rate);
        }
        Ok(appended.seq)
    }

    fn error(&self, cause: io::Error) -> WriteError {
        WriteError { folder: self.state.to_owned(), cause }
    }
}

/// The time, to the millisecond.
pub(crate) fn now() -> Timestamp {
    let now = Timestamp::now();
    Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now)
}

pub(crate) fn milliseconds(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}
