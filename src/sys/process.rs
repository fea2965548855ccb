//! This process: how it starts, forks and ends.

use std::ffi::{CStr, CString, OsStr, OsString, c_char, c_int};
use std::fmt::Display;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::time::Instant;

use bstr::ByteSlice;
use nix::unistd::{ForkResult, Pid};

use super::lineage::{self, Process};

static ARGUMENTS: AtomicPtr<*mut c_char> = AtomicPtr::new(std::ptr::null_mut());
static CALLER_IGNORED_CHILDREN: AtomicBool = AtomicBool::new(false);

/// Prepares the process and returns its arguments.
///
/// # Safety
/// `count` and `values` must be the arguments of C's `main`.
pub unsafe fn start(count: c_int, values: *mut *mut c_char) -> Vec<OsString> {
    hold_closed_streams();
    super::heap::hold_on();
    // SAFETY: no handler is involved. While SIGCHLD is ignored, no child can be waited for.
    let ignored = unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) } == libc::SIG_IGN;
    CALLER_IGNORED_CHILDREN.store(ignored, Ordering::Relaxed);
    ARGUMENTS.store(values, Ordering::Relaxed);
    // SAFETY: the caller promises `count` strings.
    let argument = |index| unsafe { CStr::from_ptr(*values.add(index)) };
    (0..count as usize).map(|index| OsStr::from_bytes(argument(index).to_bytes()).into()).collect()
}

/// The path that was given to `execve`, whatever the arguments say.
#[cfg(target_os = "linux")]
pub fn started_as() -> Option<&'static [u8]> {
    // SAFETY: the kernel's entry is a C string on the first stack, or is absent.
    unsafe {
        let path = libc::getauxval(libc::AT_EXECFN) as *const c_char;
        (!path.is_null()).then(|| CStr::from_ptr(path).to_bytes())
    }
}

#[cfg(not(target_os = "linux"))]
pub fn started_as() -> Option<&'static [u8]> {
    None
}

/// Keeps our own files off descriptors 0 to 2. The shell finds them closed again.
fn hold_closed_streams() {
    for _ in first_descriptors::<3>().filter(Option::is_none) {
        // SAFETY: the path is a C string.
        unsafe { libc::open(c"/dev/null".as_ptr(), libc::O_RDWR | libc::O_CLOEXEC) };
    }
}

/// Each of the lowest numbers, if something is open there for reading or writing.
fn first_descriptors<const N: usize>() -> impl Iterator<Item = Option<RawFd>> {
    let entry = |fd| libc::pollfd { fd: fd as RawFd, events: 0, revents: 0 };
    let mut all: [_; N] = std::array::from_fn(entry);
    // SAFETY: the array has that many entries.
    unsafe { libc::poll(all.as_mut_ptr(), N as libc::nfds_t, 0) };
    all.into_iter().map(|it| (it.revents & libc::POLLNVAL == 0).then_some(it.fd))
}

/// Blanks what `ps` shows after our name, so that `pgrep -f` finds the command and not its guard.
pub fn hide_arguments() {
    let values = ARGUMENTS.load(Ordering::Relaxed);
    // SAFETY: `start` stored a null-terminated list of writable strings, which it has copied.
    unsafe {
        if values.is_null() || (*values).is_null() {
            return;
        }
        for value in (1..).map(|index| *values.add(index)).take_while(|value| !value.is_null()) {
            value.write_bytes(0, libc::strlen(value));
        }
    }
}

/// A program, ready to be started without allocating. What it inherits is ours, byte for byte.
pub struct Image {
    pub(super) path: CString,
    pub(super) argv: Vec<*const c_char>,
    pub(super) envp: Vec<*const c_char>,
    _strings: Vec<CString>,
}

impl Image {
    /// `variables` are set in the environment, each as `NAME=value`.
    pub fn new(path: &OsStr, argv: &[OsString], variables: &[OsString]) -> io::Result<Self> {
        unsafe extern "C" {
            static environ: *const *const c_char;
        }
        // SAFETY: `environ` ends in a null pointer, and guardsh never changes it.
        let inherited = (0..).map(|index| unsafe { *environ.add(index) });
        let is_replaced = |entry: *const c_char| {
            let name = |text: &[u8]| text.split(|byte| *byte == b'=').next().map(<[u8]>::to_vec);
            // SAFETY: each entry is a C string.
            let entry = || unsafe { CStr::from_ptr(entry) }.to_bytes();
            variables.iter().any(|variable| name(variable.as_bytes()) == name(entry()))
        };
        let inherited = inherited.take_while(|entry| !entry.is_null());
        let mut image = Self::alone(path, argv, variables)?;
        image.envp.splice(..0, inherited.filter(|entry| !is_replaced(*entry)));
        Ok(image)
    }

    /// With `variables` as its whole environment.
    pub fn alone(path: &OsStr, argv: &[OsString], variables: &[OsString]) -> io::Result<Self> {
        let strings = argv.iter().chain(variables).map(|word| CString::new(word.as_bytes()));
        let strings = strings.collect::<Result<Vec<_>, _>>()?;
        let mut pointers = strings.iter().map(|string| string.as_ptr());
        let end = [std::ptr::null()];
        let argv = pointers.by_ref().take(argv.len()).chain(end).collect();
        let envp = pointers.chain(end).collect();
        Ok(Self { path: CString::new(path.as_bytes())?, argv, envp, _strings: strings })
    }

    pub fn path(&self) -> &Path {
        OsStr::from_bytes(self.path.as_bytes()).as_ref()
    }

    /// Replaces this process, and returns only the reason why it could not.
    pub fn exec(&self) -> io::Error {
        restore_child_signal();
        // SAFETY: both lists end in a null pointer, and their strings are alive.
        unsafe { libc::execve(self.path.as_ptr(), self.argv.as_ptr(), self.envp.as_ptr()) };
        io::Error::last_os_error()
    }
}

/// Sets whether the next program finds `signal` ignored. We go on hearing of our children.
pub fn hand_down_signal(signal: c_int, is_ignored: bool) {
    if signal == libc::SIGCHLD {
        return CALLER_IGNORED_CHILDREN.store(is_ignored, Ordering::Relaxed);
    }
    // SAFETY: no handler is involved.
    unsafe { libc::signal(signal, if is_ignored { libc::SIG_IGN } else { libc::SIG_DFL }) };
}

/// Marks this process as a stand-in, or as the gate behind one. Only a process can rename itself.
#[cfg(target_os = "linux")]
pub fn join_stand_in() {
    let _ = nix::sys::prctl::set_name(lineage::STAND_IN);
}

pub(super) fn restore_child_signal() {
    if CALLER_IGNORED_CHILDREN.load(Ordering::Relaxed) {
        // SAFETY: no handler is involved.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
    }
}

/// Runs `child` in a copy of this process, which exits with the status that it returns.
pub fn fork(child: impl FnOnce() -> u8) -> io::Result<Pid> {
    // SAFETY: a process that guards a command starts no thread.
    match unsafe { nix::unistd::fork() }? {
        ForkResult::Parent { child } => Ok(child),
        ForkResult::Child => {
            // Or every copy would give its record the same reference.
            fastrand::seed(unpredictable());
            let status = child();
            // SAFETY: what the parent has buffered or owns must not be flushed or dropped twice.
            unsafe { libc::_exit(status.into()) }
        }
    }
}

/// A number that differs in each process, and that no other output of ours gives away.
pub(super) fn unpredictable() -> u64 {
    RandomState::new().hash_one((std::process::id(), Instant::now()))
}

/// The descriptors that the next program will inherit: the caller's, and none of our own.
pub fn inherited_descriptors() -> Vec<RawFd> {
    const FOLDER: &str = "/dev/fd";
    let mut open = Vec::from_iter(first_descriptors::<16>().flatten());
    // From Linux 6.2 the folder's size is their number, which spares the listing.
    let is_all = |folder: std::fs::Metadata| folder.len() == open.len() as u64;
    if !(cfg!(target_os = "linux") && std::fs::metadata(FOLDER).is_ok_and(is_all)) {
        let listed = std::fs::read_dir(FOLDER).into_iter().flatten().flatten();
        let others = listed.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
        open = (0..=2).chain(others.filter(|fd| *fd > 2)).collect();
    }
    // SAFETY: the call only reads a flag.
    open.retain(|fd| unsafe { libc::fcntl(*fd, libc::F_GETFD) } == 0);
    open
}

/// Lets go of inherited descriptors, so that whoever reads or writes their other ends does not
/// wait for us. The standard streams among them become `/dev/null`.
pub fn release(descriptors: impl IntoIterator<Item = RawFd>) {
    let null = std::fs::File::options().read(true).write(true).open("/dev/null");
    for fd in descriptors {
        // SAFETY: no value in this program owns an inherited descriptor.
        unsafe {
            match &null {
                Ok(null) if fd <= 2 => libc::dup2(null.as_raw_fd(), fd),
                _ => libc::close(fd),
            }
        };
    }
}

/// Puts `file` in the place of the inherited descriptor `fd`.
pub fn replace_descriptor(fd: RawFd, file: impl AsFd) -> io::Result<()> {
    // SAFETY: no value in this program owns an inherited descriptor.
    nix::errno::Errno::result(unsafe { libc::dup2(file.as_fd().as_raw_fd(), fd) })?;
    Ok(())
}

/// A copy of `file` for the next program to inherit, numbered above those that scripts use, and
/// below the limits that they set.
pub fn bequeath(file: impl AsFd) -> io::Result<RawFd> {
    const LOWEST: c_int = 57;
    let copy = nix::fcntl::fcntl(file, nix::fcntl::FcntlArg::F_DUPFD(LOWEST))?;
    Ok(copy)
}

/// A descriptor of our own for the file behind an inherited one.
pub fn duplicate(fd: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: a new descriptor has no other owner.
    unsafe {
        let copy = nix::errno::Errno::result(libc::fcntl(fd, libc::F_DUPFD_CLOEXEC, 3))?;
        Ok(OwnedFd::from_raw_fd(copy))
    }
}

/// Whether the process runs beneath a guard, or that cannot be told. Leaving one's parent does not
/// help, since the gate adopts orphans; nor does outliving the gate, since its filter stays.
pub fn is_beneath_guard(pid: i32) -> bool {
    let mut line = lineage::lineage(pid);
    let Some(process) = line.next() else { return true };
    // The forks of a guard are that guard, until one of them starts another program.
    let mut is_same_guard = process.is_fork && process.is_guardsh();
    let is_another_guard = |above: Process| {
        let was_same = is_same_guard;
        is_same_guard &= above.is_fork;
        !was_same && above.is_guardsh()
    };
    line.any(is_another_guard) || count_filters(pid) > count_filters("self")
}

/// How many seccomp filters a process has, by its number or as `self`. From Linux 5.9.
pub fn count_filters(process: impl Display) -> Option<u32> {
    Status::of(process).filters()
}

/// What `/proc/PID/status` says.
pub struct Status(Vec<u8>);

impl Status {
    /// Of a process by its number, or as `self`.
    pub fn of(process: impl Display) -> Self {
        Self(std::fs::read(format!("/proc/{process}/status")).unwrap_or_default())
    }

    pub fn field(&self, name: &str) -> Option<&[u8]> {
        let mut lines = self.0.lines();
        lines.find_map(|line| Some(line.strip_prefix(name.as_bytes())?.strip_prefix(b":")?.trim()))
    }

    pub fn filters(&self) -> Option<u32> {
        self.field("Seccomp_filters")?.to_str().ok()?.parse().ok()
    }

    pub fn umask(&self) -> Option<u32> {
        u32::from_str_radix(self.field("Umask")?.to_str().ok()?, 8).ok()
    }
}

/// Whether a process sees the files that we see.
pub fn shares_mounts(pid: i32) -> bool {
    let ours = std::fs::read_link("/proc/self/ns/mnt").ok();
    ours == std::fs::read_link(format!("/proc/{pid}/ns/mnt")).ok()
}
