//! A long-lived shell: each command that is typed takes the same way as one given with `-c`.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::bounds::{Bounds, NEW_SHELL, TOO_LATE};
use super::cover::Cover;
use super::{Guard, apart, command};
use crate::audit::Record;
use crate::host::Session;
use crate::in_force::InForce;
use crate::keep::Keeper;
use crate::launch::feed::{Feed, Feeder, Reviewer, Ruling, Typed};
use crate::launch::{Want, owed};
use crate::model::status::FAILED;
use crate::model::{Keep, Request, Script, SecretVariable, Situation};

/// What the gate must know about the shell's current command.
#[derive(Serialize, Deserialize)]
pub enum News {
    Began {
        record: Box<Record>,
        cover: Cover,
        /// The paths of which a copy has been made.
        kept: Vec<OsString>,
        /// What it needs beyond the shell's floor.
        wants: Vec<Want>,
        /// No earlier command's job is running, so no earlier approval is needed any more.
        is_alone: bool,
    },
    Ended,
}

/// The gate's end of the news: each item is its length, and then JSON.
pub struct Inbox(UnixStream);

impl Inbox {
    pub fn descriptor(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }

    /// `None` once there will be no more.
    pub fn read(&mut self) -> Option<News> {
        let mut length = [0; size_of::<usize>()];
        self.0.read_exact(&mut length).ok()?;
        let mut json = vec![0; usize::from_ne_bytes(length)];
        self.0.read_exact(&mut json).ok()?;
        serde_json::from_slice(&json).ok()
    }
}

/// `text` is that of the shell's own start.
pub fn start(
    feed: Feed,
    text: &[u8],
    session: &Session,
    bounds: Bounds<'_>,
) -> Result<(Feeder, Inbox)> {
    let (outbox, inbox) = UnixStream::pair()?;
    let mut inbox = Some(inbox);
    let feeder = feed.start(|| {
        drop(inbox.take());
        Lines { start: text, session, bounds, outbox, running: None, secret_variables: Vec::new() }
    })?;
    Ok((feeder, Inbox(anyhow::Context::context(inbox, "cannot reach the gate")?)))
}

struct Lines<'a> {
    start: &'a [u8],
    session: &'a Session,
    bounds: Bounds<'a>,
    outbox: UnixStream,
    running: Option<(Record, InForce, Instant)>,
    secret_variables: Vec<SecretVariable>,
}

impl Reviewer for Lines<'_> {
    fn review(&mut self, typed: Typed, shell_waits: &dyn Fn() -> bool) -> Ruling {
        let failed =
            |error| Ruling::Refuse { message: format!("guardsh: {error:#}"), status: FAILED };
        self.decide(typed, shell_waits).unwrap_or_else(failed)
    }

    fn ended(&mut self, status: Option<i32>) {
        let Some((record, policy, began)) = self.running.take() else { return };
        self.session.end_command();
        self.tell_gate(&News::Ended);
        if let (Ok(log), Some(status)) =
            (Guard { session: self.session, policy: &policy }.log(), status)
        {
            let _ = log.ended(&record, status, began.elapsed());
        }
    }
}

impl Lines<'_> {
    fn decide(&mut self, typed: Typed, shell_waits: &dyn Fn() -> bool) -> Result<Ruling> {
        let (session, policy) = (self.session, InForce::load(self.session)?);
        let guard = Guard { session, policy: &policy };
        let world = session.machine().seen_by(typed.pid, &typed.environment);
        let gated = self.bounds.layers.gate.is_ok();
        let at = Situation { gated, ..session.situation(&world, &typed.cwd) };
        let text = typed.script.text.clone();
        let script = Script { secret_variables: self.secret_variables.clone(), ..typed.script };
        let mut case = guard.judge(Request::Shell(script), at.clone(), &world);
        case.context.layers = self.bounds.layers.names();

        let disposable =
            |path: &Path, state| crate::judge::is_disposable(path, state, &policy.rules, &at);
        let mut keep = |record: &Record, keeps: &[Keep]| {
            let reference = record.reference.to_string();
            Keeper::new(session, &policy.rules.settings.keep, &disposable, &reference, &text)
                .keep(keeps)
        };
        let record = guard.decide(&mut case, &mut keep, shell_waits)?;
        if !record.outcome.lets_it_run() {
            self.bounds.await_approval(session, self.start, &case.verdict, &record);
            // Our own standard error is /dev/null, so no reason is shown.
            let (message, status) = command::refusal(&case, &record, std::io::stderr());
            return Ok(Ruling::Refuse { message, status });
        }

        self.secret_variables = std::mem::take(&mut case.verdict.secret_variables);

        // The gate can widen the floor of a program, but not that of the shell itself.
        let wants = self.bounds.unmet(&case.verdict);
        let own = Want::of_redirections(&case.verdict);
        let is_lost = wants.iter().any(|want| want.is_vital() && (!gated || own.contains(want)));
        let instead =
            (is_lost && gated).then(|| apart::in_new_shell(guard, &case, &world)).flatten();
        let is_owed = is_lost
            && instead.is_none()
            && owed::to_next_try(session, self.start, wants.clone()).is_ok();
        let is_approved = case.verdict.objections().next().is_some();
        let mut cover = Cover::default();
        cover.add(&case.verdict);
        let path = |keep| if let Keep::Path(path) = keep { Some(path.into()) } else { None };
        let kept = case.verdict.keeps.into_iter().filter_map(path).collect();
        session.begin_command()?;
        let is_alone = !typed.has_jobs;
        self.tell_gate(&News::Began {
            record: record.clone().into(),
            cover,
            kept,
            wants,
            is_alone,
        });
        self.running = Some((record, policy, Instant::now()));
        let (always, on_failure) =
            (is_approved.then_some(TOO_LATE), (!is_approved).then_some(NEW_SHELL));
        Ok(Ruling::Run {
            instead,
            notice: always.filter(|_| is_owed),
            on_failure: on_failure.filter(|_| is_owed),
        })
    }

    /// A gate that has not heard only asks again.
    fn tell_gate(&mut self, news: &News) {
        let json = serde_json::to_vec(news).unwrap_or_default();
        let _ = self.outbox.write_all(&[&json.len().to_ne_bytes(), &*json].concat());
    }
}
