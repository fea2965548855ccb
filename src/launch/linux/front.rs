//! The process that the caller knows. To the caller, it is the shell.

use std::io::Write;
use std::os::fd::{AsFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use anyhow::{Result, bail};
use nix::sys::signal::SigSet;
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::sys::wait::waitpid;
use nix::unistd::Pid;

use super::link::{self, Link, Message};
use crate::sys::linux::{memory, signals};
use crate::sys::process;

/// Passes signals to the gate, and stops, exits or dies as the shell does.
pub fn mirror(
    gate: Pid,
    link: &Link,
    inherited: Vec<RawFd>,
    ended: impl FnOnce(ExitStatus),
) -> Result<u8> {
    process::release(inherited.into_iter().filter(|fd| *fd != libc::STDERR_FILENO));
    let flags = SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK;
    let received = SignalFd::with_flags(&SigSet::all(), flags)?;
    let (status, lingers) = loop {
        let [signal, message] = link::wait([Some(received.as_fd()), Some(link.as_fd())]);
        if !signal.is_empty()
            && let Ok(Some(details)) = received.read_signal()
        {
            let (signal, sender) = (details.ssi_signo.cast_signed(), details.ssi_pid.cast_signed());
            if signal != libc::SIGCHLD && ![gate, Pid::this()].contains(&Pid::from_raw(sender)) {
                link.send(&Message::Signal { signal, sender });
            }
        }
        if message.is_empty() {
            continue;
        }
        match link.receive() {
            Some(Message::Say(line)) => drop(std::io::stderr().write_all((line + "\n").as_bytes())),
            Some(Message::Stopped(signal)) => stop(signal, link),
            Some(Message::Failed(cause)) => bail!(cause),
            Some(Message::Ended { status, lingers }) => break (status, lingers),
            Some(Message::Continued | Message::Signal { .. } | Message::Gate(_)) => {}
            // The gate was killed, and the kernel has killed the shell with it.
            None => break (libc::SIGKILL, false),
        }
    };
    let status = ExitStatus::from_raw(status);
    ended(status);
    // In a container there may be nobody else to reap it. A stand-in is not its parent, and only
    // keeps the outer gate from taking it for a background job.
    if !lingers
        && waitpid(gate, None).is_err()
        && let Ok(gate) = memory::open_process(gate.as_raw())
    {
        link::wait([Some(gate.as_fd())]);
    }
    if let Some(signal) = status.signal() {
        signals::die_of(signal);
    }
    // The first process of a container survives its own signal.
    Ok(crate::launch::status_code(status) as u8)
}

/// The gate says that the shell has continued before it wakes us, and waking cancels a pending stop.
/// So the stop is made pending first, and the link is looked at second.
fn stop(signal: i32, link: &Link) {
    if signal == libc::SIGSTOP && link.has_news() {
        return;
    }
    signals::send(Pid::this(), signal);
    if link.has_news() {
        signals::take(signal);
    } else if signal != libc::SIGSTOP {
        signals::suffer(signal);
    }
}
