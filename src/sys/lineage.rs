//! Facts about other processes, from `/proc`. Where there is no `/proc`, nothing is known.

use std::ffi::CStr;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;

/// `PF_FORKNOEXEC`.
const FORKED: u64 = 0x40;
/// `USER_HZ`, which is part of the kernel's ABI.
const TICK: Duration = Duration::from_millis(10);

/// The name of a guardsh that holds the place of a program, and of the gate behind it.
pub(super) const STAND_IN: &CStr = c"guardsh-standin";

/// A process as it was at one moment. `pid` and `start` together name it for as long as the
/// machine is up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Process {
    pub pid: i32,
    /// The kernel's short name for it, which the process can change.
    pub name: String,
    /// As `ps` shows it: `R` for running, `S` for asleep, `T` for stopped.
    pub state: char,
    /// 0 where the parent is outside this PID namespace.
    pub parent: i32,
    pub group: i32,
    pub session: i32,
    /// The device number of its controlling terminal, or 0.
    pub terminal: u64,
    /// The process group in that terminal's foreground, or -1.
    pub foreground: i32,
    /// It is a copy of its parent that has not started a program of its own.
    pub is_fork: bool,
    /// Clock ticks since boot.
    pub start: u64,
}

impl Process {
    /// Costs three system calls.
    pub fn of(pid: i32) -> Option<Self> {
        let mut stat = [0; 1024];
        let length = File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut stat).ok()?;
        Self::parse(pid, stat.get(..length)?)
    }

    pub fn current() -> Option<Self> {
        Self::of(nix::unistd::getpid().as_raw())
    }

    fn parse(pid: i32, stat: &[u8]) -> Option<Self> {
        // The name may itself hold spaces and parentheses. A vector search would first ask the
        // processor what it can do, which in a virtual machine takes longer than reading the file.
        let open = stat.iter().position(|byte| *byte == b'(')?;
        let close = stat.iter().rposition(|byte| *byte == b')')?;
        let (name, rest) = (stat.get(open + 1..close)?, stat.get(close + 2..)?);
        let fields: Vec<&str> = rest.to_str().ok()?.split(' ').take(20).collect();
        // Numbered as in proc_pid_stat(5).
        let field = |number: usize| fields.get(number - 3)?.parse::<i64>().ok();
        let id = |number| i32::try_from(field(number)?).ok();
        Some(Self {
            pid,
            name: name.to_str_lossy().into_owned(),
            state: fields.first()?.chars().next()?,
            parent: id(4)?,
            group: id(5)?,
            session: id(6)?,
            terminal: id(7)?.cast_unsigned().into(),
            foreground: id(8)?,
            is_fork: field(9)?.cast_unsigned() & FORKED != 0,
            start: field(22)?.cast_unsigned(),
        })
    }

    pub fn directory(&self) -> Option<PathBuf> {
        fs::read_link(self.file("cwd")).ok()
    }

    pub fn program(&self) -> Option<PathBuf> {
        fs::read_link(self.file("exe")).ok()
    }

    pub fn arguments(&self) -> Vec<Vec<u8>> {
        let text = fs::read(self.file("cmdline")).unwrap_or_default();
        let text = text.trim_suffix(b"\0");
        text.split_str("\0").map(<[u8]>::to_vec).collect()
    }

    /// Whether it runs guardsh: this very file under any name, or another installed copy.
    pub fn is_guardsh(&self) -> bool {
        let identity = |path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
        let Some(program) = self.program() else { return self.name.starts_with("guardsh") };
        let name = program.file_name().unwrap_or_default().as_encoded_bytes();
        matches!(name, b"guardsh" | b"guardsh (deleted)")
            || identity(self.file("exe")) == identity("/proc/self/exe".into())
    }

    /// Whether it holds the place of a program, or is the gate behind one that does. Both are in
    /// that program's process group.
    pub fn serves_one_program(&self) -> bool {
        self.name.as_bytes() == STAND_IN.to_bytes()
    }

    /// Whether both are one process, at whatever moments.
    pub fn is(&self, other: &Self) -> bool {
        (self.pid, self.start) == (other.pid, other.start)
    }

    pub fn is_running(&self) -> bool {
        Self::of(self.pid).is_some_and(|now| now.is(self))
    }

    /// When it started, rounded down to a clock tick.
    pub fn started_at(&self) -> Option<SystemTime> {
        let start = Duration::from_millis(self.start.checked_mul(TICK.as_millis() as u64)?);
        SystemTime::now().checked_sub(uptime()?.saturating_sub(start))
    }

    fn file(&self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.pid).into()
    }
}

#[cfg(target_os = "linux")]
fn uptime() -> Option<Duration> {
    nix::time::ClockId::CLOCK_BOOTTIME.now().ok().map(Duration::from)
}

#[cfg(not(target_os = "linux"))]
fn uptime() -> Option<Duration> {
    None
}

/// The process `pid`, its parent, and so on, each read only when it is reached.
pub fn lineage(mut pid: i32) -> impl Iterator<Item = Process> {
    let mut youngest = u64::MAX;
    std::iter::from_fn(move || {
        // A parent that is younger than its child is another process with a reused number.
        let process = Process::of(pid).filter(|process| process.start <= youngest)?;
        (pid, youngest) = (process.parent, process.start);
        Some(process)
    })
}

/// Our parent, its parent, and so on.
pub fn ancestors() -> impl Iterator<Item = Process> {
    lineage(nix::unistd::getppid().as_raw())
}

pub fn all() -> impl Iterator<Item = Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Process::of(entry.file_name().to_str()?.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_pose_as_other_fields() {
        let stat = b"7 (a) S 1 (b) S 2 3 4 34816 5 64 0 0 0 0 0 0 0 0 20 0 1 0 99 0\n";
        let process = Process::parse(7, stat).unwrap();
        assert_eq!((process.name.as_str(), process.parent), ("a) S 1 (b", 2));
        assert_eq!((process.terminal, process.is_fork, process.start), (34816, true, 99));
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_child_descends_from_us() {
        let mut child = std::process::Command::new("sleep").arg("60").spawn().unwrap();
        let chain: Vec<Process> = lineage(child.id() as i32).take(2).collect();
        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!(chain[1].pid, std::process::id() as i32);
        assert!(chain[0].started_at().unwrap() <= SystemTime::now());
    }
}
