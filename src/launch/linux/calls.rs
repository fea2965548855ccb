//! From a system call's raw arguments to what it would do.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;

use crate::launch::Act;
use crate::model::paths;
use crate::sys::files;
use crate::sys::linux::filter::Call;
use crate::sys::linux::listener::{Answer, Notice};
use crate::sys::linux::memory::Memory;

pub enum Decoded {
    Act(Act),
    /// With the mode that was asked for, before the umask.
    NewFolder(PathBuf, u32),
    /// A nested guardsh asks whether there is a gate.
    Probe,
    /// There is nothing to judge.
    Settled(Answer),
    Unreadable,
}

const NOTHING: Decoded = Decoded::Settled(Answer::Proceed);

pub fn decode(notice: &Notice) -> Decoded {
    let mut caller = Caller::of(notice);
    let [a, b, c, d, ..] = notice.arguments;
    let here = libc::AT_FDCWD;
    let decoded = match notice.call {
        Call::Execve => caller.start(here, a, b, c),
        Call::ExecveAt => caller.start(a as i32, b, c, d),
        Call::Unlink => caller.entry(here, a).map(|path| path.map(Act::Remove)),
        Call::UnlinkAt => caller.entry(a as i32, b).map(|path| path.map(Act::Remove)),
        Call::Rename => caller.rename((here, a), (here, b)),
        Call::RenameAt => caller.rename((a as i32, b), (c as i32, d)),
        Call::Kill => Ok(caller.signal(a as i32, b)),
        Call::KillThread => Ok(caller.signal(a as i32, c)),
        Call::KillByDescriptor => {
            let target = caller.process_behind(a as i32);
            Ok(target.map(|target| Act::Signal { target, signal: b as i32 }))
        }
        Call::Mkdir => return caller.new_folder(here, a, b),
        Call::MkdirAt => return caller.new_folder(a as i32, b, c),
        Call::Prctl | Call::Ioctl => return Decoded::Probe,
    };
    match decoded {
        Ok(act) => act.map_or(NOTHING, Decoded::Act),
        // Without CAP_SYS_PTRACE even root cannot read a process that has become another user, as
        // package managers' helpers do. It has less power than the command that started it.
        Err(Errno::EPERM | Errno::EACCES) if caller.is_another_user() => NOTHING,
        Err(Errno::EPERM | Errno::EACCES) => Decoded::Unreadable,
        Err(error) => Decoded::Settled(Answer::Fail(error)),
    }
}

/// Whether the call would start a program that is not there, which no gate need judge.
pub fn is_futile(notice: &Notice) -> bool {
    let mut caller = Caller::of(notice);
    notice.call == Call::Execve
        && caller.memory.string(notice.arguments[0]).is_ok_and(|name| {
            name.starts_with(b"/")
                && caller
                    .absolute(libc::AT_FDCWD, &name)
                    .is_ok_and(|it| caller.is_absent(&name, &it))
        })
}

struct Caller {
    pid: i32,
    memory: Memory,
}

impl Caller {
    fn of(notice: &Notice) -> Self {
        Self { pid: notice.pid, memory: Memory::of(notice.pid, notice.pointer_size) }
    }

    fn start(&mut self, folder: i32, path: u64, argv: u64, envp: u64) -> nix::Result<Option<Act>> {
        let name = self.memory.string(path)?;
        let path = self.absolute(folder, &name)?;
        if self.is_absent(&name, &path) {
            return Ok(None);
        }
        let (argv, environment) = (self.memory.strings(argv)?, self.memory.strings(envp)?);
        Ok(Some(Act::Start { path, argv, environment, cwd: self.link("cwd")? }))
    }

    /// Most attempts to start a program are a search along PATH.
    fn is_absent(&self, name: &[u8], path: &Path) -> bool {
        let is_absent =
            |path: &Path| fs::symlink_metadata(path).is_err_and(|e| files::is_absent(&e));
        // The process may have mounts of its own.
        let in_its_view = || self.file("root").join(path.trim_prefix("/"));
        !name.is_empty() && is_absent(path) && is_absent(&in_its_view())
    }

    fn new_folder(&mut self, folder: i32, path: u64, mode: u64) -> Decoded {
        let path = self.memory.string(path).and_then(|name| self.absolute(folder, &name));
        path.map_or(NOTHING, |path| Decoded::NewFolder(paths::normalize(&path), mode as u32))
    }

    fn rename(&mut self, from: (i32, u64), to: (i32, u64)) -> nix::Result<Option<Act>> {
        let both = self.entry(from.0, from.1)?.zip(self.entry(to.0, to.1)?);
        Ok(both.map(|(from, to)| Act::Rename { from, to }))
    }

    /// The directory entry that a path names. `None` if its folder is not there.
    fn entry(&mut self, folder: i32, path: u64) -> nix::Result<Option<PathBuf>> {
        let name = self.memory.string(path)?;
        let path = self.absolute(folder, &name)?;
        if !name.contains(&b'/') {
            return Ok(Some(path));
        }
        let resolved = |parent| Some(fs::canonicalize(parent).ok()?.join(path.file_name()?));
        Ok(path.parent().and_then(resolved))
    }

    fn absolute(&self, folder: i32, name: &[u8]) -> nix::Result<PathBuf> {
        let path = paths::from_bytes(name);
        let own = [("/proc/self", ""), ("/proc/thread-self", ""), ("/dev/fd", "fd")];
        for (prefix, within) in own {
            if let Ok(rest) = path.strip_prefix(prefix) {
                let path = self.file(within).join(rest);
                return Ok(fs::canonicalize(&path).unwrap_or(path));
            }
        }
        let base = match folder {
            _ if path.is_absolute() => return Ok(path.into()),
            libc::AT_FDCWD => self.link("cwd")?,
            fd => self.link(&format!("fd/{fd}")).map_err(|error| match error {
                Errno::ENOENT => Errno::EBADF,
                other => other,
            })?,
        };
        Ok(if name.is_empty() { base } else { base.join(path) })
    }

    /// In a PID namespace of its own, its numbers are not ours and cannot name guardsh.
    fn signal(&self, target: i32, signal: u64) -> Option<Act> {
        let ours = fs::read_link("/proc/self/ns/pid");
        let is_apart =
            self.link("ns/pid").is_ok_and(|theirs| ours.is_ok_and(|ours| ours != theirs));
        (!is_apart).then_some(Act::Signal { target, signal: signal as i32 })
    }

    /// The process of a pidfd, or of an open folder in `/proc`.
    fn process_behind(&self, fd: i32) -> Option<i32> {
        let details = fs::read_to_string(self.file(&format!("fdinfo/{fd}"))).ok()?;
        let listed = details.lines().find_map(|line| line.strip_prefix("Pid:"));
        let folder = || self.link(&format!("fd/{fd}")).ok()?.file_name().and_then(number);
        listed.map_or_else(folder, |pid| number(pid.trim().as_ref())).filter(|pid| *pid > 0)
    }

    fn is_another_user(&self) -> bool {
        let owner = fs::metadata(self.file("")).map(|process| process.uid());
        owner.is_ok_and(|owner| owner != nix::unistd::geteuid().as_raw())
    }

    fn link(&self, name: &str) -> nix::Result<PathBuf> {
        nix::fcntl::readlink(&self.file(name)).map(PathBuf::from)
    }

    fn file(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.pid).into()
    }
}

fn number(text: &OsStr) -> Option<i32> {
    text.to_str()?.parse().ok()
}
