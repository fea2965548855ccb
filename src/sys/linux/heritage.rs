//! What a program inherits from the process that starts it, so that another process can start it
//! just the same.

use std::ffi::c_int;
use std::fs;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;

use bstr::ByteSlice;
use nix::errno::Errno;
use nix::fcntl::{self, OFlag};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::resource::Resource;
use nix::sys::signal::SigSet;
use nix::sys::stat::{Mode, umask};
use nix::unistd::{self, Pid};

use super::descriptors::{self, Bequest};
use super::signals;
use crate::sys::lineage::Process;
use crate::sys::process::{self, Status};

/// What a process may have given up, and must not win back by having its program started for it.
const POWERS: &[&str] = &["Uid", "Gid", "Groups", "CapBnd"];
const SURROUNDINGS: &[&str] =
    &["root", "ns/mnt", "ns/net", "ns/pid", "ns/user", "ns/ipc", "ns/uts"];
const RESOURCES: u32 = 16;

pub struct Heritage {
    pub mask: SigSet,
    /// Empty until their holder has handed them over.
    pub descriptors: Vec<Bequest>,
    ignored: u64,
    umask: Mode,
    limits: Vec<libc::rlimit>,
    niceness: c_int,
    processors: CpuSet,
    folder: OwnedFd,
    group: Pid,
    /// It cannot join that group, so it leads one of its own.
    pub is_apart: bool,
}

impl Heritage {
    /// `None` unless the process differs from this one only by the gate's filter and by what
    /// [`assume`](Self::assume) takes on.
    pub fn of(pid: i32) -> Option<Self> {
        let (ours, theirs) = (Status::of("self"), Status::of(pid));
        let link =
            |of: &dyn std::fmt::Display, name| fs::read_link(format!("/proc/{of}/{name}")).ok();
        let is_alike = POWERS.iter().all(|name| ours.field(name) == theirs.field(name))
            && SURROUNDINGS.iter().all(|name| link(&"self", name) == link(&pid, name))
            && fs::read("/proc/self/cgroup").ok() == fs::read(format!("/proc/{pid}/cgroup")).ok()
            && ours.filters()? + 1 == theirs.filters()?
            // Any other thread changes its number as it starts a program.
            && theirs.field("Tgid")? == pid.to_string().as_bytes();
        let process = Process::of(pid).filter(|_| is_alike)?;
        let folder = fcntl::open(
            &*format!("/proc/{pid}/cwd"),
            OFlag::O_PATH | OFlag::O_CLOEXEC,
            Mode::empty(),
        );
        let number =
            |name, radix| u64::from_str_radix(theirs.field(name)?.to_str().ok()?, radix).ok();
        Some(Self {
            mask: signals::set_of(members(number("SigBlk", 16)?)),
            descriptors: Vec::new(),
            ignored: number("SigIgn", 16)?,
            umask: Mode::from_bits_truncate(theirs.umask()?),
            limits: (0..RESOURCES).map(|resource| limit(pid, resource)).collect::<Option<_>>()?,
            // SAFETY: the call takes numbers.
            niceness: unsafe { libc::getpriority(libc::PRIO_PROCESS, pid as libc::id_t) },
            processors: sched_getaffinity(Pid::from_raw(pid)).ok()?,
            folder: folder.ok()?,
            group: Pid::from_raw(process.group),
            is_apart: false,
        })
    }

    /// Takes on what the program's parent can share with it. Call it with every signal blocked.
    pub fn assume(&mut self) -> nix::Result<()> {
        let this = Pid::from_raw(0);
        // The group may be in another session, whose terminal must not be mistaken for ours.
        self.is_apart = unistd::setpgid(this, self.group).is_err();
        self.is_apart.then(unistd::setsid).transpose()?;
        unistd::fchdir(&self.folder)?;
        sched_setaffinity(this, &self.processors)?;
        umask(self.umask);
        for signal in members(u64::MAX) {
            process::hand_down_signal(signal, members(self.ignored).any(|it| it == signal));
        }
        // SAFETY: the call takes numbers.
        Errno::result(unsafe { libc::setpriority(libc::PRIO_PROCESS, 0, self.niceness) }).map(drop)
    }

    /// The rest, in the process that is about to become the program. Allocates nothing.
    pub(super) fn take_possession(&self) -> nix::Result<()> {
        if self.is_apart {
            unistd::setpgid(Pid::from_raw(0), Pid::from_raw(0))?;
        }
        descriptors::put_in_place(&self.descriptors)?;
        // The limit on file locks has no effect, and may be the mark of a command with no filter.
        let limits = (0..RESOURCES).zip(&self.limits);
        limits.filter(|(resource, _)| *resource != Resource::RLIMIT_LOCKS as u32).try_for_each(
            |(resource, limit)| {
                // SAFETY: the kernel only reads the limit.
                Errno::result(unsafe { libc::setrlimit(resource as _, limit) }).map(drop)
            },
        )
    }
}

/// The signals in a set as `/proc` shows it.
fn members(set: u64) -> impl Iterator<Item = c_int> {
    (1..=64).filter(move |signal| set >> (signal - 1) & 1 == 1)
}

fn limit(pid: i32, resource: u32) -> Option<libc::rlimit> {
    let mut limit = MaybeUninit::uninit();
    // SAFETY: the kernel fills the structure in when it succeeds.
    unsafe {
        let result = libc::prlimit(pid, resource as _, std::ptr::null(), limit.as_mut_ptr());
        (result == 0).then(|| limit.assume_init())
    }
}
