//! Two processes in one memory.
//!
//! A fork copies the page tables, faults on every page that either side then touches, and is torn
//! down separately: a sixth of what guarding a short command costs. Where the parent only waits, it
//! can leave its memory to the child instead.

use std::ffi::{c_int, c_void};
use std::io;
use std::mem::ManuallyDrop;
use std::os::fd::RawFd;

use nix::errno::Errno;
use nix::unistd::Pid;

/// The child's stack is the rest of ours, from this far down.
const PARENTS_STACK: usize = 32 << 10;

/// Runs `child` in a new process and `parent` in this one. Each exits when its function returns,
/// so nothing that they borrow is ever dropped. Returns only if there is no new process.
///
/// The heap and the thread's variables, `errno` among them, are the child's from then on. `parent`
/// must use neither, nor anything that the child changes, nor much stack. Of the two `ends` of a
/// socket, the parent keeps the first and the child the second.
pub fn split<F: FnOnce()>(ends: [RawFd; 2], parent: impl FnOnce(Pid) -> u8, child: F) -> io::Error {
    extern "C" fn enter<F: FnOnce()>(task: *mut c_void) -> c_int {
        // SAFETY: this is `task` below, which the parent neither uses nor drops.
        let (parents_end, child) = unsafe { task.cast::<(RawFd, F)>().read() };
        // SAFETY: the child has a table of descriptors of its own, and never uses this one.
        unsafe { libc::close(parents_end) };
        child();
        0
    }
    let [parents_end, childs_end] = ends;
    let mut task = ManuallyDrop::new((parents_end, child));
    let task = (&raw mut task).cast::<c_void>();
    let stack = task.wrapping_byte_sub(PARENTS_STACK);
    // SAFETY: guardsh has no signal handlers and no other thread, and the stacks are apart. The
    // kernel is told not to clear the C library's note of this thread, which the child goes on with.
    unsafe {
        libc::syscall(libc::SYS_set_tid_address, 0);
        let clone =
            |flags| Errno::result(libc::clone(enter::<F>, stack, flags | libc::SIGCHLD, task));
        // An emulator of another processor can only copy.
        match clone(libc::CLONE_VM).or_else(|_| clone(0)) {
            Err(error) => error.into(),
            Ok(pid) => {
                libc::close(childs_end);
                libc::_exit(parent(Pid::from_raw(pid)).into())
            }
        }
    }
}
