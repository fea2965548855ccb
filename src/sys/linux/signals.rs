//! Signals by number, since `nix` cannot name the real-time ones.

use std::ffi::c_int;
use std::mem::offset_of;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use libc::signalfd_siginfo;
use nix::errno::Errno;
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::SigSet;
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Pid;

/// The blocked signals that this process is sent.
pub struct Arrivals(SignalFd);

impl Arrivals {
    pub fn new() -> nix::Result<Self> {
        SignalFd::with_flags(&SigSet::all(), SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)
            .map(Self)
    }

    /// A signal and its sender, if one is pending. Leaves `errno` alone.
    pub fn next(&self) -> Option<(c_int, i32)> {
        let mut details = [0; size_of::<signalfd_siginfo>()];
        rustix::io::read(&self.0, &mut details).ok()?;
        let field = |at: usize| Some(i32::from_ne_bytes(*details.get(at..)?.first_chunk()?));
        field(offset_of!(signalfd_siginfo, ssi_signo))
            .zip(field(offset_of!(signalfd_siginfo, ssi_pid)))
    }
}

impl AsFd for Arrivals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

fn only(signal: c_int) -> SigSet {
    set_of([signal])
}

pub(super) fn set_of(signals: impl IntoIterator<Item = c_int>) -> SigSet {
    let mut set = *SigSet::empty().as_ref();
    // SAFETY: the set is initialised.
    unsafe {
        signals.into_iter().for_each(|signal| _ = libc::sigaddset(&mut set, signal));
        SigSet::from_sigset_t_unchecked(set)
    }
}

/// A target that has gone is no error.
pub fn send(pid: Pid, signal: c_int) {
    // SAFETY: the call takes numbers.
    unsafe { libc::kill(pid.as_raw(), signal) };
}

/// Removes a blocked signal if it is pending, and says who sent it. The kernel is 0.
pub fn take(signal: c_int) -> Option<i32> {
    let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the structure holds only numbers, and is filled in on success.
    unsafe {
        let mut details: libc::siginfo_t = std::mem::zeroed();
        let taken = libc::sigtimedwait(only(signal).as_ref(), &mut details, &at_once);
        (taken == signal).then(|| details.si_pid())
    }
}

/// Lets a blocked signal that is pending have its default effect.
pub fn suffer(signal: c_int) {
    // SAFETY: no handler is involved.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
    let _ = only(signal).thread_unblock();
    let _ = only(signal).thread_block();
}

/// Ends this process as `signal` ended the shell, but leaves no second core file.
pub fn die_of(signal: c_int, dumped_core: bool) {
    let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    if dumped_core {
        // A program that collects cores is started whatever the limit.
        let _ = nix::sys::prctl::set_dumpable(false);
    }
    send(Pid::this(), signal);
    suffer(signal);
}

/// The next child that has ended, stopped or continued. Fails once there are no children.
pub fn next_change() -> nix::Result<Option<(Pid, ExitStatus)>> {
    let flags = libc::WNOHANG | libc::WUNTRACED | libc::WCONTINUED | libc::__WALL;
    let mut status = 0;
    // SAFETY: the pointer is to a number.
    let pid = Errno::result(unsafe { libc::waitpid(-1, &mut status, flags) })?;
    Ok((pid != 0).then(|| (Pid::from_raw(pid), ExitStatus::from_raw(status))))
}
