//! Attempts that need a decision. Each is decided in a process of its own, so that a prompt holds
//! up only the program that it is about.

use std::collections::VecDeque;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

use nix::errno::Errno;
use nix::sys::signal::Signal;
use nix::unistd::Pid;

use super::link::Link;
use super::stand_in::Awaited;
use crate::launch::{Act, Attempt, Scope, Warden};
use crate::sys::linux::listener::{Answer, Listener, Notice};
use crate::sys::linux::memory;
use crate::sys::process;

/// Not `EACCES`, after which `execvp` goes on along `PATH`.
const REFUSED: Answer = Answer::Fail(Errno::EPERM);
const REMEMBERED_REFUSALS: usize = 64;
/// More wait their turn, so that a loop of refused programs cannot fill the process table.
const MOST_AT_ONCE: usize = 16;

/// The ways in which an outcome is made known.
#[derive(Clone, Copy)]
pub struct Court<'a> {
    pub listener: &'a Listener,
    pub link: Option<&'a Link>,
}

pub struct Trials<W: Warden> {
    open: Vec<Trial<W::Case>>,
    refused: VecDeque<Attempt>,
    /// Programs that were let through, and that start once their stand-ins have.
    awaited: Vec<Awaited>,
}

struct Trial<Case> {
    judge: Pid,
    case: Case,
    /// The attempt that is on trial, and then those that wait for its outcome.
    attempts: Vec<(Notice, Attempt)>,
}

impl<W: Warden> Default for Trials<W> {
    fn default() -> Self {
        Self { open: Vec::new(), refused: VecDeque::new(), awaited: Vec::new() }
    }
}

impl<W: Warden> Trials<W> {
    /// Answers the call, now or once its trial is over.
    pub fn take_up(&mut self, warden: &mut W, court: Court<'_>, notice: Notice, attempt: Attempt) {
        if self.awaited.iter().any(|it| it.is_arriving(&attempt.act) && it.is_for(attempt.pid)) {
            return court.listener.answer(&notice, Answer::Proceed);
        }
        let Some(mut case) = warden.examine(&attempt) else {
            return self.let_through(warden, court, &notice, &attempt);
        };
        if self.refused.iter().any(|earlier| is_retry(earlier, &attempt)) {
            return court.listener.answer(&notice, REFUSED);
        }
        let is_full = self.open.len() >= MOST_AT_ONCE;
        let is_ahead = |trial: &&mut Trial<_>| is_full || W::are_alike(&trial.case, &case);
        if let Some(trial) = self.open.iter_mut().rfind(is_ahead) {
            return trial.attempts.push((notice, attempt));
        }
        let judge = process::fork(|| {
            let _ = nix::sys::prctl::set_pdeathsig(Signal::SIGKILL);
            let outcome = warden.decide(&mut case, &|| court.listener.is_waiting(&notice));
            outcome.inspect_err(|refusal| court.say(notice.pid, refusal)).is_err().into()
        });
        match judge {
            Ok(judge) => self.open.push(Trial { judge, case, attempts: vec![(notice, attempt)] }),
            Err(_) => court.listener.answer(&notice, Answer::Fail(Errno::EAGAIN)),
        }
    }

    fn let_through(
        &mut self,
        warden: &mut W,
        court: Court<'_>,
        notice: &Notice,
        attempt: &Attempt,
    ) {
        if let Some(widening) = warden.take_widening() {
            // A process that is here again could not be turned into a stand-in.
            let has_failed = self.claim(attempt.pid).is_some();
            let summon = || Awaited::summon(court.listener, notice, attempt, &widening);
            if let Some(awaited) = (!has_failed).then(summon).flatten() {
                self.awaited.retain(Awaited::is_alive);
                return self.awaited.push(awaited);
            }
            warden.go_without(widening).inspect(|line| court.say(attempt.pid, line));
        }
        court.listener.answer(notice, Answer::Proceed);
    }

    /// The program that process `pid` stands in for.
    pub fn claim(&mut self, pid: i32) -> Option<Awaited> {
        self.awaited.extract_if(.., |awaited| awaited.is_for(pid)).next()
    }

    /// Call this for every child that has ended.
    pub fn conclude(&mut self, warden: &mut W, court: Court<'_>, child: Pid, is_approved: bool) {
        let Some(trial) = self.open.extract_if(.., |trial| trial.judge == child).next() else {
            return;
        };
        let Some((notice, attempt)) = trial.attempts.first() else { return };
        if is_approved {
            warden.approved(trial.case);
        } else if court.listener.is_waiting(notice) {
            court.listener.answer(notice, REFUSED);
            self.refused.push_front(attempt.clone());
            self.refused.truncate(REMEMBERED_REFUSALS);
        }
        for (notice, attempt) in trial.attempts {
            if court.listener.is_waiting(&notice) {
                self.take_up(warden, court, notice, attempt);
            }
        }
    }
}

/// Shells and libraries try a refused program again from the next folder on `PATH`, and `rm` goes
/// on to the next file. Nobody is asked or told twice.
fn is_retry(earlier: &Attempt, later: &Attempt) -> bool {
    earlier.pid == later.pid
        && match (&earlier.act, &later.act) {
            (Act::Start { argv: one, .. }, Act::Start { argv: other, .. }) => {
                one.get(1..) == other.get(1..)
            }
            (Act::Remove(_), Act::Remove(_)) => true,
            (one, other) => one == other,
        }
}

impl<'a> Court<'a> {
    /// The standard error of a whole agent is the operator's, and no model would read it.
    pub fn of<W: Warden>(listener: &'a Listener, link: Option<&'a Link>) -> Self {
        Self { listener, link: link.filter(|_| W::SCOPE == Scope::Command) }
    }

    /// On the caller's standard error, which no redirection hides, or else on that of process `pid`.
    pub fn say(&self, pid: i32, line: &str) {
        if self.link.is_some_and(|link| link.say(line)) {
            return;
        }
        let reopened = |_| {
            let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
            File::options().append(true).custom_flags(flags).open(format!("/proc/{pid}/fd/2"))
        };
        let stderr = memory::borrow_descriptor(pid, libc::STDERR_FILENO).map(File::from);
        if let Ok(mut stderr) = stderr.or_else(reopened) {
            let _ = stderr.write_all(format!("{line}\n").as_bytes());
        }
    }
}
