//! What is remembered about an agent's run between its commands.
//!
//! `runs/NAME` starts with a line of JSON, the version and the [`Charter`]. Each command then adds
//! `PID SINCE` when it starts and `PID SINCE UNTIL` when it ends, in nanoseconds since 1970.
//! `+ TIME PATH`, with the path in hexadecimal, is a file that the agent's own tool may create.
//! `runs/commands-1` is a table, indexed by process id, of the run that each [`Leader`] heads.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::Charter;
use crate::model::paths;
use crate::sys::files;
use crate::sys::lineage::{self, Process};

const VERSION: u32 = 1;
const FOLDER: &str = "runs";
const TABLE: &str = "commands-1";
const SLOTS: u64 = 4096;
const SLOT: usize = 64;
const FORGOTTEN_AFTER: Duration = Duration::from_secs(30 * 24 * 3600);
/// No kernel's file timestamps lag its clock by more.
const COARSEST_TICK: u64 = 20_000_000;
/// How long after its hook an agent's tool may take to create a file.
const EXPECTED_WITHIN: u64 = 600 * 1_000_000_000;

/// A process whose descendants all belong to one run. Each kind has its own part of the table, so
/// that a stream of commands cannot push a run out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Leader {
    Command,
    /// `guardsh run`.
    Run,
}

/// When, and perhaps only where, files that are born are the agent's.
pub(super) struct Span {
    pub time: Range<u64>,
    pub place: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
    charter: Charter,
}

#[derive(Debug)]
pub(super) struct Ledger {
    path: PathBuf,
    file: File,
}

impl Ledger {
    /// The run of this name, if it has been started and this release can read it.
    pub fn open(state: &Path, name: &str) -> Option<(Self, Charter)> {
        let path = state.join(FOLDER).join(name);
        let file = OpenOptions::new().read(true).append(true).open(&path).ok()?;
        let mut line = Vec::new();
        BufReader::with_capacity(1024, &file).read_until(b'\n', &mut line).ok()?;
        let header: Header = serde_json::from_slice(&line).ok()?;
        (header.version == VERSION).then_some((Self { path, file }, header.charter))
    }

    /// Starts a run. Of two commands that race to do so, both get the first one's charter.
    pub fn create(state: &Path, name: &str, charter: Charter) -> io::Result<(Self, Charter)> {
        let folder = state.join(FOLDER);
        files::create_private_folder(&folder)?;
        if fastrand::u8(..64) == 0 {
            forget_old_runs(&folder);
        }
        let mut line = serde_json::to_vec(&Header { version: VERSION, charter })?;
        line.push(b'\n');
        let mut draft = tempfile::NamedTempFile::new_in(&folder)?;
        draft.write_all(&line)?;
        if let Err(taken) = draft.persist_noclobber(folder.join(name)) {
            if let Some(run) = Self::open(state, name) {
                return Ok(run);
            }
            // A power cut can leave an empty file, which must not block the agent for ever.
            taken.file.persist(folder.join(name))?;
        }
        Self::open(state, name).ok_or_else(|| io::Error::other("a new file cannot be read back"))
    }

    /// The run of the nearest leader that this process is, or descends from.
    pub fn enclosing(state: &Path) -> Option<(Leader, (Self, Charter))> {
        let table = File::open(state.join(FOLDER).join(TABLE)).ok()?;
        let run_of = |process: &Process, leader| {
            let mut slot = [0; SLOT];
            table.read_exact_at(&mut slot, slot_of(leader, process.pid.cast_unsigned())).ok()?;
            let mut fields = str::from_utf8(&slot).ok()?.split(' ');
            let pid: i32 = fields.next()?.parse().ok()?;
            let since = fields.next()?.parse().ok()?;
            let name = fields.next().filter(|_| pid == process.pid && ran_at(process, since))?;
            Some((leader, Self::open(state, name)?))
        };
        lineage::lineage(std::process::id().cast_signed())
            .find_map(|it| run_of(&it, Leader::Command).or_else(|| run_of(&it, Leader::Run)))
    }

    pub fn name(&self) -> Option<&str> {
        self.path.file_name()?.to_str()
    }

    /// Enters this process in the table.
    pub fn lead(&self, leader: Leader) -> io::Result<()> {
        let (pid, name) = (std::process::id(), self.path.file_name().unwrap_or_default());
        let slot = format!("{:SLOT$}", format!("{pid} {} {}", now(), name.display()));
        let mut options = OpenOptions::new();
        let table = options.write(true).create(true).mode(0o600);
        table
            .open(self.path.with_file_name(TABLE))?
            .write_all_at(slot.as_bytes(), slot_of(leader, pid))
    }

    /// Notes that this process now runs a command, and returns the time.
    pub fn begin(&self) -> io::Result<u64> {
        let (pid, since) = (std::process::id(), self.boundary()?.start);
        (&self.file).write_all(format!("\n{pid} {since}").as_bytes())?;
        self.lead(Leader::Command).map(|()| since)
    }

    pub fn expect(&self, files: &[PathBuf]) -> io::Result<()> {
        let since = self.boundary()?.start;
        // The final space shows that a line is whole: a path cut short would be a wider one.
        let line = |path: &PathBuf| format!("\n+ {since} {} ", hex::encode(paths::as_bytes(path)));
        (&self.file).write_all(files.iter().map(line).collect::<String>().as_bytes())
    }

    pub fn end(&self, since: u64) -> io::Result<()> {
        let (pid, until) = (std::process::id(), self.boundary()?.end);
        (&self.file).write_all(format!("\n{pid} {since} {until}").as_bytes())
    }

    /// The timestamps that files made just before now and just after now may share.
    ///
    /// Files are stamped by a clock that ticks every few milliseconds, longer than many commands
    /// run. Since Linux 6.13, changing a file that was just examined moves that clock to the exact
    /// time, for all files. The range is then empty; on older kernels it is the current tick.
    fn boundary(&self) -> io::Result<Range<u64>> {
        let stamp = || -> io::Result<u64> {
            let now = nix::sys::time::TimeSpec::UTIME_NOW;
            nix::sys::stat::futimens(&self.file, &now, &now)?;
            let file = self.file.metadata()?;
            let seconds = file.ctime().cast_unsigned().saturating_mul(1_000_000_000);
            Ok(seconds.saturating_add(file.ctime_nsec().cast_unsigned()))
        };
        let (first, second, now) = (stamp()?, stamp()?, now());
        // The state folder may be on a file system with a clock of its own.
        let time = second.clamp(now.saturating_sub(COARSEST_TICK), now);
        Ok(time..time.saturating_add(u64::from(first == second)))
    }

    /// When the run's commands ran. One that never reported its end counts only while it lives.
    pub fn spans(&self) -> Vec<Span> {
        let text = fs::read_to_string(&self.path).unwrap_or_default();
        let mut spans = Vec::new();
        let mut unfinished = std::collections::BTreeMap::new();
        for line in text.lines().skip(1) {
            let numbers: Result<Vec<u64>, _> = line.split(' ').map(str::parse).collect();
            match *numbers.unwrap_or_default() {
                [pid, since] => drop(unfinished.insert(since, pid)),
                [_, since, until] => {
                    unfinished.remove(&since);
                    spans.push(Span { time: since..until, place: None });
                }
                _ => spans.extend(expectation(line)),
            }
        }
        let lives = |since: u64, pid: u64| {
            let process = i32::try_from(pid).ok().and_then(Process::of);
            process.is_some_and(|process| ran_at(&process, since.saturating_add(COARSEST_TICK)))
        };
        let running = unfinished.into_iter().filter(|&(since, pid)| lives(since, pid));
        spans.extend(running.map(|(since, _)| Span { time: since..u64::MAX, place: None }));
        spans
    }
}

pub(super) fn nanoseconds(time: SystemTime) -> u64 {
    let since_1970 = time.duration_since(UNIX_EPOCH).unwrap_or_default();
    since_1970.as_nanos().try_into().unwrap_or(u64::MAX)
}

fn now() -> u64 {
    nanoseconds(SystemTime::now())
}

/// Whether the process is old enough to be the one that had its number at `time`.
fn ran_at(process: &Process, time: u64) -> bool {
    process.started_at().is_some_and(|start| nanoseconds(start) <= time)
}

fn expectation(line: &str) -> Option<Span> {
    let (since, path) = line.strip_circumfix("+ ", ' ')?.split_once(' ')?;
    let (since, path): (u64, _) = (since.parse().ok()?, hex::decode(path).ok()?);
    let time = since..since.saturating_add(EXPECTED_WITHIN);
    Some(Span { time, place: Some(paths::from_bytes(&path).into()) })
}

fn slot_of(leader: Leader, pid: u32) -> u64 {
    (leader as u64 * SLOTS + u64::from(pid) % SLOTS) * SLOT as u64
}

fn forget_old_runs(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|file| file.modified()).map(|time| time.elapsed());
        if matches!(age, Ok(Ok(age)) if age > FORGOTTEN_AFTER) {
            let _ = fs::remove_file(entry.path());
        }
    }
}
