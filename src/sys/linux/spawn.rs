//! Starting a program on the floor and beneath the filter.
//!
//! The child shares our memory and our descriptors until it starts the program, and we wait until
//! then. So nothing is copied, and the listener that it creates is simply ours.

use std::ffi::{c_int, c_ulong, c_void};
use std::os::fd::{FromRawFd, OwnedFd};
use std::{io, ptr};

use nix::errno::Errno;
use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::wait::waitpid;
use nix::unistd::Pid;

use super::filter::{self, Filter};
use super::heritage::Heritage;
use super::landlock::Ruleset;
use super::listener::Listener;
use crate::sys::process::{self, Image};

/// A child runs on our own stack, this far down, where the pages are already in memory.
const OUR_STACK: usize = 2 << 10;

#[derive(Clone, Copy, Default)]
pub struct Confinement<'a> {
    /// Leaves `no_new_privs` unset, which only an administrator's process can confine without.
    pub keeps_privileges: bool,
    pub ruleset: Option<&'a Ruleset>,
    pub filter: Option<&'a Filter>,
}

/// Starts `image` with the signal mask `mask`, and with what it inherits from us unless there is a
/// `heritage`. It is killed if this process dies.
pub fn spawn(
    image: &Image,
    mask: &SigSet,
    heritage: Option<&Heritage>,
    confinement: Confinement<'_>,
) -> io::Result<(Pid, Option<Listener>)> {
    let password = confinement.filter.map_or(0, |filter| filter.password);
    let mut listener = None;
    let has_listener = confinement.filter.is_some_and(|filter| filter.has_listener);
    let pid = in_child(has_listener, &mut || {
        prctl::set_pdeathsig(Signal::SIGKILL)?;
        listener = confinement.apply()?;
        heritage.map_or(Ok(()), Heritage::take_possession)?;
        process::restore_child_signal();
        mask.thread_set_mask()?;
        let (path, argv, envp) = (image.path.as_ptr(), image.argv.as_ptr(), image.envp.as_ptr());
        // SAFETY: both lists end in a null pointer, and their strings are alive.
        let failed = unsafe { libc::syscall(libc::SYS_execve, path, argv, envp, password) };
        Errno::result(failed).map(drop)
    })?;
    Ok((pid, listener.map(Listener::new)))
}

/// Whether a child of this process could have a listener. `EBUSY` means that another is in place.
pub fn can_listen(keeps_privileges: bool) -> nix::Result<()> {
    if !filter::IS_SUPPORTED {
        return Err(Errno::ENOSYS);
    }
    // SAFETY: the call takes no pointers.
    let is_unfiltered = unsafe { libc::prctl(libc::PR_GET_SECCOMP) } == 0;
    // Linux 5.7 has all that the gate needs, and was the first to know this flag.
    is_known_flag(libc::SECCOMP_FILTER_FLAG_TSYNC_ESRCH)?;
    if is_unfiltered && !keeps_privileges {
        return Ok(());
    }
    let filter = Filter { has_listener: true, ..Filter::marker() };
    let trial = Confinement { keeps_privileges, ruleset: None, filter: Some(&filter) };
    waitpid(in_child(true, &mut || trial.apply().map(drop))?, None).map(drop)
}

/// Whether a filter that has no listener can be installed.
pub fn can_filter() -> bool {
    is_known_flag(FILTER_FLAGS).is_ok()
}

/// Older kernels would otherwise slow a filtered process down against speculation.
const FILTER_FLAGS: c_ulong = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;

impl Confinement<'_> {
    /// Confines this process for good, and returns the listener if the filter has one.
    pub fn apply(self) -> nix::Result<Option<OwnedFd>> {
        if !self.keeps_privileges {
            prctl::set_no_new_privs()?;
        }
        self.ruleset.map_or(Ok(()), Ruleset::enforce)?;
        self.install_filter()
    }

    fn install_filter(self) -> nix::Result<Option<OwnedFd>> {
        let Some(filter) = self.filter else { return Ok(None) };
        let (len, code) = (filter.program.len() as u16, filter.program.as_ptr());
        let program = libc::sock_fprog { len, filter: code.cast_mut() };
        if !filter.has_listener {
            return install(FILTER_FLAGS, Some(&program)).map(|_| None);
        }
        // From Linux 5.19, a signal need not interrupt and repeat a call that the gate has taken up.
        let flags = FILTER_FLAGS | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
        let patient = flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
        let listener = match install(patient, Some(&program)) {
            Err(Errno::EINVAL) => install(flags, Some(&program)),
            installed => installed,
        }?;
        // SAFETY: the descriptor is new.
        Ok(Some(unsafe { OwnedFd::from_raw_fd(listener) }))
    }
}

fn install(flags: c_ulong, program: Option<&libc::sock_fprog>) -> nix::Result<c_int> {
    let program = program.map_or(ptr::null(), ptr::from_ref);
    // SAFETY: the kernel only reads the program, and checks the pointer.
    let result =
        unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, program) };
    Errno::result(result).map(|number| number as c_int)
}

/// The kernel checks the flags before it misses the program.
fn is_known_flag(flag: c_ulong) -> nix::Result<()> {
    match install(flag, None) {
        Ok(_) | Err(Errno::EFAULT) => Ok(()),
        Err(error) => Err(error),
    }
}

/// Runs `work`, which must not allocate, in a child. Returns when that exits or starts a program.
#[inline(never)] // The frame must stay far smaller than `OUR_STACK`.
fn in_child(
    shares_descriptors: bool,
    work: &mut dyn FnMut() -> nix::Result<()>,
) -> nix::Result<Pid> {
    extern "C" fn enter(task: *mut c_void) -> c_int {
        // SAFETY: this is `task` below, and the parent is suspended.
        unsafe { (*task.cast::<&mut dyn FnMut()>())() };
        // All that the parent learns of a failure under an emulator, which copies the memory.
        127
    }
    let mut outcome = Ok(());
    let mut task: &mut dyn FnMut() = &mut || outcome = work();
    let task = (&raw mut task).cast::<c_void>();
    let stack = task.wrapping_byte_sub(OUR_STACK).map_addr(|address| address & !15);
    let files = if shares_descriptors { libc::CLONE_FILES } else { 0 };
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | files | libc::SIGCHLD;
    // SAFETY: we are suspended while the child has the stack, and guardsh has no signal handlers.
    let pid = unsafe { libc::clone(enter, stack, flags, task) };
    let pid = Pid::from_raw(Errno::result(pid)?);
    outcome.map(|()| pid).inspect_err(|_| _ = waitpid(pid, None))
}
