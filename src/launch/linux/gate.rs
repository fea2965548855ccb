//! The gate's process: it answers system calls, reaps children and keeps the front informed.
//!
//! While the shell runs, the gate stays in the caller's process group. A signal that reaches both
//! the front and the gate was sent to that group, so the shell has it too.

use std::os::fd::AsFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::{self, Pid};
use rustix::event::PollFlags;

use super::calls::{self, Decoded};
use super::lending::Lender;
use super::link::{self, Link, Message};
use super::stand_in::Awaited;
use super::trials::{Court, Trials};
use super::ward::Started;
use crate::launch::{Act, Attempt, Scope, Warden};
use crate::model::status::FAILED;
use crate::sys::lineage::Process;
use crate::sys::linux::filter::Call;
use crate::sys::linux::listener::{Answer, Listener, Notice};
use crate::sys::linux::redirect::redirect;
use crate::sys::linux::signals;
use crate::sys::process::{self, Status};

const JOB_STOPS: [i32; 3] = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];

struct Gate<'a, W: Warden> {
    warden: &'a mut W,
    trials: Trials<W>,
    listener: Option<Listener>,
    lender: Option<Lender>,
    /// The last process that was given a substitute, so that a failure is not tried for ever.
    redirected: i32,
    front: Pid,
    /// The caller's process group.
    group: Pid,
    /// `None` once the front has gone, or has been told that it may.
    link: Option<Link>,
    /// `None` once it has ended.
    shell: Option<Pid>,
    /// As `kill` takes it: the shell, or the group that it leads in place of the front's.
    recipient: Pid,
}

/// Returns when the shell and all that it started have ended.
pub fn serve<W: Warden>(warden: &mut W, front: Pid, link: Link, started: anyhow::Result<Started>) {
    let Started { pid: shell, is_apart, listener, password } = match started {
        Ok(started) => started,
        Err(cause) => {
            let status = ExitStatus::from_raw(i32::from(FAILED) << 8);
            warden.ended(status);
            link.say(&format!("guardsh: {cause:#}"));
            link.send(&Message::Ended { status: status.into_raw(), lingers: false });
            return;
        }
    };
    let lender = password.filter(|_| W::SCOPE == Scope::Agent).and_then(Lender::new);
    // A borrower may be on a busy processor, to which its answer would then move the caller.
    if password.is_some() && lender.is_none() {
        listener.iter().for_each(Listener::share_processor);
    }
    warden.started(shell.as_raw());
    let flags = SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK;
    let Ok(children) = SignalFd::with_flags(&SigSet::from(Signal::SIGCHLD), flags) else { return };
    let recipient = if is_apart { Pid::from_raw(-shell.as_raw()) } else { shell };
    let (link, shell, group) = (Some(link), Some(shell), unistd::getpgrp());
    let mut gate = Gate {
        warden,
        trials: Trials::default(),
        listener,
        lender,
        redirected: 0,
        front,
        group,
        link,
        shell,
        recipient,
    };
    loop {
        let [inbox, call, message, child, borrower] = link::wait([
            gate.warden.inbox(),
            gate.listener.as_ref().map(AsFd::as_fd),
            gate.link.as_ref().map(AsFd::as_fd),
            Some(children.as_fd()),
            gate.lender.as_ref().and_then(|lender| lender.vigil.descriptor()),
        ]);
        if let Some(lender) = gate.lender.as_mut().filter(|_| !borrower.is_empty()) {
            lender.collect(gate.listener.as_ref());
        }
        if !inbox.is_empty() {
            gate.warden.read_inbox();
            continue;
        }
        if call == PollFlags::IN {
            gate.answer_call();
        } else if !call.is_empty() {
            gate.listener = None;
        }
        if !message.is_empty() {
            gate.hear_front();
        }
        if !child.is_empty() && children.read_signal().is_ok() && !gate.reap() {
            return gate.warden.close();
        }
    }
}

impl<W: Warden> Gate<'_, W> {
    fn answer_call(&mut self) {
        let Some(listener) = &self.listener else { return };
        let Some(notice) = listener.receive() else { return };
        if self.lender.is_some() && calls::is_futile(&notice) {
            return listener.answer(&notice, Answer::Proceed);
        }
        if self.lender.as_mut().is_some_and(|lender| lender.pass_on(listener, &notice)) {
            return;
        }
        if matches!(notice.call, Call::Unlink | Call::UnlinkAt)
            && self.warden.removes_freely(notice.pid)
        {
            return listener.answer(&notice, Answer::Proceed);
        }
        let answer = match calls::decode(&notice) {
            Decoded::Settled(answer) => answer,
            Decoded::Probe
                if notice.asks_for_link()
                    && let Some(awaited) = self.trials.claim(notice.pid) =>
            {
                return self.branch_off(&notice, awaited);
            }
            Decoded::Probe => {
                match self.lender.as_mut().filter(|_| self.warden.lends_to(notice.pid)) {
                    Some(lender) if notice.asks_for_loan() => lender.lend(listener, &notice),
                    Some(_) => Answer::Return(Scope::Agent as i64),
                    None => Answer::Return(Scope::Command as i64),
                }
            }
            Decoded::NewFolder(path, mode) => {
                let mode = || mode & 0o777 & !Status::of(notice.pid).umask().unwrap_or(0o077);
                let is_made =
                    self.warden.floor().is_some_and(|floor| floor.make_folder(&path, mode));
                if is_made { Answer::Return(0) } else { Answer::Proceed }
            }
            Decoded::Unreadable => {
                let line = "guardsh: refused a program whose arguments it cannot read.";
                Court::of::<W>(listener, self.link.as_ref()).say(notice.pid, line);
                Answer::Fail(Errno::EPERM)
            }
            Decoded::Act(Act::Signal { target, signal }) if self.is_own_group(&notice, target) => {
                self.signal_own_group(target, signal)
            }
            Decoded::Act(act) => {
                let court = Court::of::<W>(listener, self.link.as_ref());
                let attempt = Attempt { pid: notice.pid, act };
                if self.redirected != notice.pid
                    && let Some(substitute) = self.warden.substitute(&attempt)
                    && redirect(listener, &notice, &substitute).is_ok()
                {
                    self.redirected = notice.pid;
                    return;
                }
                return self.trials.take_up(self.warden, court, notice, attempt);
            }
        };
        listener.answer(&notice, answer);
    }

    /// Forks a gate for one program, and links its stand-in to it.
    fn branch_off(&mut self, notice: &Notice, awaited: Awaited) {
        let link_up = || {
            let (to_gate, to_front) = Link::pair().ok()?;
            let answer = self.listener.as_ref()?.give(notice, to_gate).ok()?;
            let gate = process::fork(|| {
                (self.listener, self.link) = (None, None);
                awaited.be_gate(self.warden, to_front);
                0
            });
            gate.ok().and(Some(answer))
        };
        let answer = link_up().unwrap_or(Answer::Fail(Errno::EAGAIN));
        self.listener.as_ref().inspect(|listener| listener.answer(notice, answer));
    }

    /// Without guardsh the shell would lead the group that the front leads, and `-$$` name it.
    fn is_own_group(&self, notice: &Notice, target: i32) -> bool {
        let is_shells = |shell: Pid| {
            target == -shell.as_raw() && unistd::getpgid(Some(shell)) == Ok(self.front)
        };
        target == -self.group.as_raw()
            || target == 0 && unistd::getpgid(Some(Pid::from_raw(notice.pid))) == Ok(self.group)
            || self.shell.is_some_and(is_shells)
    }

    fn signal_own_group(&self, target: i32, signal: i32) -> Answer {
        if signal == libc::SIGKILL {
            // Whatever has left the group must stay guarded.
            let _ = unistd::setsid();
        }
        if target == 0 || target == -self.group.as_raw() {
            return Answer::Proceed;
        }
        signals::send(Pid::from_raw(-self.group.as_raw()), signal);
        Answer::Return(0)
    }

    fn hear_front(&mut self) {
        let (Some(link), Some(shell)) = (&self.link, self.shell) else { return };
        match link.receive(&mut { link::BLANK }) {
            Some(Message::Signal { signal, sender }) => {
                let was_for_group = signals::take(signal) == Some(sender);
                if !was_for_group || unistd::getpgid(Some(shell)) != Ok(self.group) {
                    signals::send(self.recipient, signal);
                    // A stop and a continue undo each other, so the group's opposite one no longer
                    // holds. The front either never passes it on, or does so next.
                    let opposites: &[i32] = match signal {
                        libc::SIGCONT => &JOB_STOPS,
                        _ if JOB_STOPS.contains(&signal) => &[libc::SIGCONT],
                        _ => &[],
                    };
                    opposites.iter().for_each(|opposite| _ = signals::take(*opposite));
                }
            }
            Some(_) => {}
            None => {
                self.link = None;
                signals::send(self.recipient, libc::SIGKILL);
            }
        }
    }

    /// Says whether any child is left.
    fn reap(&mut self) -> bool {
        let mut ended = None;
        let has_children = loop {
            match signals::next_change() {
                Ok(Some((pid, status))) if Some(pid) == self.shell => {
                    ended = self.follow_shell(status);
                }
                Ok(Some((_, status))) if !has_ended(status) => {}
                Ok(Some((pid, status))) => {
                    let Some(listener) = &self.listener else { continue };
                    let court = Court::of::<W>(listener, self.link.as_ref());
                    self.trials.conclude(self.warden, court, pid, status.success());
                }
                other => break other.is_ok(),
            }
        };
        if let Some(status) = ended {
            self.release_front(status, has_children);
        }
        has_children
    }

    /// Returns the shell's status if it has ended.
    fn follow_shell(&mut self, status: ExitStatus) -> Option<ExitStatus> {
        if has_ended(status) {
            self.shell = None;
            return Some(status);
        }
        let link = self.link.as_ref()?;
        link.send(&status.stopped_signal().map_or(Message::Continued, Message::Stopped));
        if status.continued() && stays_stopped(self.front) {
            signals::send(self.front, libc::SIGCONT);
        }
        None
    }

    fn release_front(&mut self, status: ExitStatus, lingers: bool) {
        if lingers {
            // The caller may now kill its group, or unmount its folder.
            let _ = unistd::setsid();
            let _ = unistd::chdir("/");
        }
        let last_words = self.warden.ended(status);
        if let Some(link) = self.link.take() {
            last_words.map(|line| link.say(&line));
            link.send(&Message::Ended { status: status.into_raw(), lingers });
        }
    }
}

/// Waking a front that is awake would cancel a new stop that it has yet to pass on. One that is
/// running may be about to stop, so this waits until it rests.
fn stays_stopped(front: Pid) -> bool {
    for _ in 0..1000 {
        match Process::of(front.as_raw()).map(|front| front.state) {
            Some('R' | 'D') => std::thread::sleep(Duration::from_millis(1)),
            state => return state != Some('S'),
        }
    }
    true
}

fn has_ended(status: ExitStatus) -> bool {
    status.code().is_some() || status.signal().is_some()
}
