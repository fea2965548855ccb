//! The process that the caller knows. To the caller, it is the shell.
//!
//! Once a [`Front`] exists, nothing here allocates or sets `errno`, since it may be
//! [sharing](crate::sys::linux::split) the gate's memory.

use std::io::IoSlice;
use std::os::fd::{AsFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use nix::unistd::Pid;
use rustix::process::WaitOptions;

use super::link::{self, Link, Message};
use crate::sys::linux::signals::{self, Arrivals};
use crate::sys::process;

pub struct Front {
    link: Link,
    arrivals: Arrivals,
    /// The caller's descriptors.
    inherited: Vec<RawFd>,
}

/// How the shell ended.
pub struct Ending {
    pub status: ExitStatus,
    /// The gate goes on, for background jobs.
    pub lingers: bool,
}

impl Front {
    /// Every signal must be blocked.
    pub fn new(link: Link, inherited: Vec<RawFd>) -> std::io::Result<Self> {
        Ok(Self { link, arrivals: Arrivals::new()?, inherited })
    }

    pub fn link(&self) -> &Link {
        &self.link
    }

    /// Passes signals to the gate, and stops as the shell does, until that has ended.
    pub fn mirror(&self, gate: Pid) -> Ending {
        process::release(self.inherited.iter().copied().filter(|fd| *fd != libc::STDERR_FILENO));
        let mut room = link::BLANK;
        let (status, lingers) = loop {
            let [signal, message] =
                link::wait([Some(self.arrivals.as_fd()), Some(self.link.as_fd())]);
            if !signal.is_empty()
                && let Some((signal, sender)) = self.arrivals.next()
                && signal != libc::SIGCHLD
                && ![gate, Pid::this()].contains(&Pid::from_raw(sender))
            {
                self.link.send(&Message::Signal { signal, sender });
            }
            if message.is_empty() {
                continue;
            }
            match self.link.receive(&mut room) {
                Some(Message::Say(line)) => {
                    let parts = [line.as_bytes(), b"\n"].map(IoSlice::new);
                    let _ = rustix::io::writev(rustix::stdio::stderr(), &parts);
                }
                Some(Message::Stopped(signal)) => self.stop(signal),
                Some(Message::Ended { status, lingers }) => break (status, lingers),
                Some(Message::Continued | Message::Signal { .. } | Message::Gate(_)) => {}
                // The gate was killed, and the kernel has killed the shell with it.
                None => break (libc::SIGKILL, false),
            }
        };
        if !lingers {
            // In a container there may be nobody else to reap it.
            let gate = rustix::process::Pid::from_raw(gate.as_raw());
            let _ = rustix::process::waitpid(gate, WaitOptions::empty());
        }
        Ending { status: ExitStatus::from_raw(status), lingers }
    }

    /// The gate says that the shell has continued before it wakes us, and waking cancels a pending
    /// stop. So the stop is made pending first, and the link is looked at second. If there is news,
    /// the stop arrives as any signal does, and is dropped as our own.
    fn stop(&self, signal: i32) {
        if self.link.has_news() {
            return;
        }
        signals::send(Pid::this(), signal);
        if signal != libc::SIGSTOP && !self.link.has_news() {
            signals::suffer(signal);
        }
    }
}

/// Dies of the signal that ended the shell, or returns its exit status.
pub fn end_as(status: ExitStatus) -> u8 {
    if let Some(signal) = status.signal() {
        signals::die_of(signal, status.core_dumped());
    }
    // The first process of a container survives its own signal.
    crate::launch::status_code(status) as u8
}
