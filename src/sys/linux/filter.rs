//! The system-call filter that a guarded command inherits and cannot shed.

use libc::{c_long, sock_filter};
use nix::errno::Errno;

/// A `prctl` option that no kernel knows. Beneath our filter it has an answer all the same.
pub(super) const PROBE: u32 = u32::from_be_bytes(*b"GRDS");
/// The probe's error beneath a filter that has no gate.
const MARKED: Errno = Errno::ENOANO;

/// The system calls that the gate hears of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Call {
    Execve,
    ExecveAt,
    /// `unlink` and `rmdir`.
    Unlink,
    UnlinkAt,
    Mkdir,
    MkdirAt,
    Rename,
    RenameAt,
    /// The first argument is a process or a thread, and the second a signal.
    Kill,
    /// The same, with a thread between the two.
    KillThread,
    KillByDescriptor,
    Prctl,
    Ioctl,
}

struct Abi {
    audit: u32,
    pointer_size: usize,
    calls: &'static [(c_long, Call)],
}

const NATIVE: Abi = Abi {
    audit: if cfg!(target_arch = "x86_64") { 0xc000_003e } else { 0xc000_00b7 },
    pointer_size: 8,
    calls: &[
        (libc::SYS_ioctl, Call::Ioctl),
        (libc::SYS_execve, Call::Execve),
        (libc::SYS_execveat, Call::ExecveAt),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_unlink, Call::Unlink),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_rmdir, Call::Unlink),
        (libc::SYS_unlinkat, Call::UnlinkAt),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_mkdir, Call::Mkdir),
        (libc::SYS_mkdirat, Call::MkdirAt),
        #[cfg(target_arch = "x86_64")]
        (libc::SYS_rename, Call::Rename),
        (if cfg!(target_arch = "x86_64") { 264 } else { 38 }, Call::RenameAt),
        (libc::SYS_renameat2, Call::RenameAt),
        (libc::SYS_kill, Call::Kill),
        (libc::SYS_tkill, Call::Kill),
        (libc::SYS_rt_sigqueueinfo, Call::Kill),
        (libc::SYS_tgkill, Call::KillThread),
        (libc::SYS_rt_tgsigqueueinfo, Call::KillThread),
        (libc::SYS_pidfd_send_signal, Call::KillByDescriptor),
        (libc::SYS_prctl, Call::Prctl),
    ],
};

#[cfg(target_arch = "x86_64")]
const I386: Abi = Abi {
    audit: 0x4000_0003,
    pointer_size: 4,
    calls: &[
        (54, Call::Ioctl),
        (11, Call::Execve),
        (358, Call::ExecveAt),
        (10, Call::Unlink),
        (40, Call::Unlink),
        (301, Call::UnlinkAt),
        (39, Call::Mkdir),
        (296, Call::MkdirAt),
        (38, Call::Rename),
        (302, Call::RenameAt),
        (353, Call::RenameAt),
        (37, Call::Kill),
        (238, Call::Kill),
        (178, Call::Kill),
        (270, Call::KillThread),
        (335, Call::KillThread),
        (424, Call::KillByDescriptor),
        (172, Call::Prctl),
    ],
};

/// Every call of any other ABI fails, x32 included.
const ABIS: &[Abi] = &[
    NATIVE,
    #[cfg(target_arch = "x86_64")]
    I386,
];
const X32_BIT: u32 = 0x4000_0000;

/// Whether the filter knows this processor's system calls.
pub const IS_SUPPORTED: bool =
    cfg!(all(any(target_arch = "x86_64", target_arch = "aarch64"), target_endian = "little"));

/// The call that has this number, and the size of its pointers.
pub(super) fn identify(audit: u32, number: c_long) -> Option<(Call, usize)> {
    let abi = ABIS.iter().find(|abi| abi.audit == audit)?;
    let (_, call) = abi.calls.iter().find(|(known, _)| *known == number)?;
    Some((*call, abi.pointer_size))
}

/// What the kernel says of the filters on this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probe {
    Unfiltered,
    Marked,
    /// The gate's own answer. No filter can give a positive one without a listener, and the kernel
    /// allows only one listener.
    Answered(i64),
}

pub fn probe() -> Probe {
    // SAFETY: the call takes no pointers.
    match Errno::result(unsafe { libc::syscall(libc::SYS_prctl, PROBE, 0, 0, 0, 0) }) {
        Ok(answer @ 1..) => Probe::Answered(answer),
        Err(MARKED) => Probe::Marked,
        _ => Probe::Unfiltered,
    }
}

pub struct Filter {
    pub(super) program: Vec<sock_filter>,
    pub(super) has_listener: bool,
    /// As the fourth argument of `execve`, lets that call through. Only the shell's own start,
    /// which has been judged already, knows it.
    pub password: u64,
}

impl Filter {
    /// Sends the gate every program, signal and new folder, and every file that loses its name.
    pub fn gate() -> Self {
        let password = crate::sys::process::unpredictable();
        let mut code = Assembler::default();
        // As it installs a filter, the kernel runs it for every call number, to cache the answers,
        // but gives up at an argument. That costs as much as ten thousand calls go on to save.
        code.load(argument(0)).load(ARCHITECTURE);
        for abi in ABIS {
            code.branch(libc::BPF_JEQ, abi.audit, Label::Abi(abi.audit));
        }
        code.place(Label::Unknown).fail(Errno::ENOSYS);
        for abi in ABIS {
            code.place(Label::Abi(abi.audit)).load(NUMBER);
            for &(number, call) in abi.calls {
                let label = match call {
                    Call::Execve | Call::Kill | Call::KillThread | Call::Prctl | Call::Ioctl => {
                        Label::Check(call)
                    }
                    Call::KillByDescriptor => Label::Check(Call::Kill),
                    _ => Label::Notify,
                };
                code.branch(libc::BPF_JEQ, number as u32, label);
            }
            code.branch(libc::BPF_JGE, X32_BIT, Label::Unknown).finish(libc::SECCOMP_RET_ALLOW);
        }

        code.place(Label::Check(Call::Execve)).load(argument(3));
        code.branch(libc::BPF_JEQ, password as u32, Label::HalfRight).finish(NOTIFY);
        code.place(Label::HalfRight).load(argument(3) + 4);
        code.branch(libc::BPF_JEQ, (password >> 32) as u32, Label::Allow).finish(NOTIFY);

        // Runtimes send these all the time, and they do guardsh no harm.
        for (call, position) in [(Call::Kill, 1), (Call::KillThread, 2)] {
            code.place(Label::Check(call)).load(argument(position));
            for signal in [0, libc::SIGURG, libc::SIGCHLD, libc::SIGWINCH] {
                code.branch(libc::BPF_JEQ, signal as u32, Label::Allow);
            }
            code.finish(NOTIFY);
        }

        // A process that makes itself undumpable would hide its arguments from the gate.
        code.place(Label::Check(Call::Prctl)).load(argument(0));
        code.branch(libc::BPF_JEQ, PROBE, Label::Notify);
        code.branch(libc::BPF_JEQ, libc::PR_SET_DUMPABLE as u32, Label::Dumpable);
        code.finish(libc::SECCOMP_RET_ALLOW);
        code.place(Label::Dumpable).load(argument(1)).branch(libc::BPF_JGE, 1, Label::Allow);
        code.finish(libc::SECCOMP_RET_ERRNO);

        // These type into a terminal, which may be the operator's.
        code.place(Label::Check(Call::Ioctl)).load(argument(1));
        for request in [libc::TIOCSTI, libc::TIOCLINUX] {
            code.branch(libc::BPF_JEQ, request as u32, Label::Forbid);
        }
        code.place(Label::Allow).finish(libc::SECCOMP_RET_ALLOW);
        code.place(Label::Forbid).fail(Errno::EPERM);
        code.place(Label::Notify).finish(NOTIFY);
        code.place(Label::Unknown).fail(Errno::ENOSYS);
        Self { program: code.link(), has_listener: true, password }
    }

    /// Stops nothing, and only adds one to the count by which a lender knows a command's processes.
    pub fn tally(password: u64) -> Self {
        let mut code = Assembler::default();
        code.finish(libc::SECCOMP_RET_ALLOW);
        Self { program: code.link(), has_listener: false, password }
    }

    /// Stops nothing, and only tells a nested guardsh that it is beneath a guarded command.
    pub fn marker() -> Self {
        let mut code = Assembler::default();
        code.load(NUMBER).branch(libc::BPF_JEQ, libc::SYS_prctl as u32, Label::Check(Call::Prctl));
        code.finish(libc::SECCOMP_RET_ALLOW);
        code.place(Label::Check(Call::Prctl)).load(argument(0));
        code.branch(libc::BPF_JEQ, PROBE, Label::Forbid).finish(libc::SECCOMP_RET_ALLOW);
        code.place(Label::Forbid).fail(MARKED);
        Self { program: code.link(), has_listener: false, password: 0 }
    }
}

const NOTIFY: u32 = libc::SECCOMP_RET_USER_NOTIF;
/// Offsets in `struct seccomp_data`.
const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;

/// The low half of an argument.
const fn argument(index: u32) -> u32 {
    16 + 8 * index
}

#[derive(Clone, Copy, PartialEq)]
enum Label {
    Abi(u32),
    Check(Call),
    HalfRight,
    Dumpable,
    Allow,
    Notify,
    Forbid,
    Unknown,
}

/// Classic BPF, in which a branch goes forward to the next place that has its label.
#[derive(Default)]
struct Assembler {
    code: Vec<(sock_filter, Option<Label>)>,
    places: Vec<(usize, Label)>,
}

impl Assembler {
    fn emit(&mut self, code: u32, k: u32, target: Option<Label>) -> &mut Self {
        self.code.push((sock_filter { code: code as u16, jt: 0, jf: 0, k }, target));
        self
    }

    fn place(&mut self, label: Label) -> &mut Self {
        self.places.push((self.code.len(), label));
        self
    }

    fn load(&mut self, offset: u32) -> &mut Self {
        self.emit(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, None)
    }

    fn branch(&mut self, test: u32, value: u32, target: Label) -> &mut Self {
        self.emit(libc::BPF_JMP | test | libc::BPF_K, value, Some(target))
    }

    fn finish(&mut self, action: u32) -> &mut Self {
        self.emit(libc::BPF_RET | libc::BPF_K, action, None)
    }

    fn fail(&mut self, error: Errno) -> &mut Self {
        self.finish(libc::SECCOMP_RET_ERRNO | error as u32)
    }

    fn link(self) -> Vec<sock_filter> {
        let distance = |from: usize, target| {
            let place = self.places.iter().find(|(at, label)| *at > from && *label == target);
            // The kernel rejects a program that jumps past its end.
            place.and_then(|(at, _)| u8::try_from(at - from - 1).ok()).unwrap_or(u8::MAX)
        };
        let linked = self.code.iter().enumerate().map(|(index, &(instruction, target))| {
            sock_filter { jt: target.map_or(0, |target| distance(index, target)), ..instruction }
        });
        linked.collect()
    }
}
