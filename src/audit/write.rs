//! Appending to the chain: locking, recovery from a crash, rotation and pruning.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead, BufReader, ErrorKind, Seek, SeekFrom, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::chain::{self, HEAD_FILE, Head, Link, NO_HASH};
use super::entry::{Entry, Event, EventKind, Prune};
use super::syslog::Severity;
use crate::host::disk;
use crate::model::settings::AuditSettings;
use crate::sys::files;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Default)]
pub struct Appended {
    /// The entry's position.
    pub seq: u64,
    /// Its line, after any that recovery and pruning wrote.
    pub lines: Vec<(Severity, Vec<u8>)>,
    pub began_day: bool,
}

pub fn append(state: &Path, settings: &AuditSettings, entry: &Entry<'_>) -> io::Result<Appended> {
    let body = entry.body()?;
    let mut writer = Writer::open(state)?;
    writer.rotate_if_due(settings)?;
    writer.write(entry.severity(), body)?;
    Ok(writer.appended)
}

/// Holds the lock. A line is written before the head that counts it, so the log is never behind.
struct Writer<'a> {
    state: &'a Path,
    head_file: File,
    head: Head,
    file: File,
    appended: Appended,
}

impl<'a> Writer<'a> {
    fn open(state: &'a Path) -> io::Result<Self> {
        let open_head = || private().write(true).open(state.join(HEAD_FILE));
        let head_file = match open_head() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                files::create_private_folder(state)?;
                open_head()?
            }
            opened => opened?,
        };
        chain::lock(&head_file)?;

        let (head, is_lost) = match Head::read(&head_file)? {
            Some(head) => (head, false),
            None => {
                let last = chain::files(state)?.pop();
                let file = last.unwrap_or(1);
                let head = Head {
                    seq: file.saturating_sub(1),
                    hash: NO_HASH,
                    file,
                    size: 0,
                    day: today(),
                };
                if last.is_none() {
                    head.write(&head_file)?;
                }
                (head, last.is_some())
            }
        };
        let file = open_file(state, head.file)?;
        let mut writer = Self { state, head_file, head, file, appended: Appended::default() };
        let size = writer.file.seek(SeekFrom::End(0))?;
        if size != head.size {
            writer.recover(size, is_lost)?;
        }
        if is_lost {
            let message = format!("{HEAD_FILE} was missing: lines before this one may be too");
            let event =
                Event { time: super::now(), event: EventKind::HeadLost, trace: None, message };
            writer.write(Severity::Warning, Entry::Event(&event).body()?)?;
        }
        Ok(writer)
    }

    /// Squares the head with a file of another size. Whatever no crash explains stays for `verify`.
    fn recover(&mut self, size: u64, is_head_lost: bool) -> io::Result<()> {
        let mut position = if size < self.head.size { 0 } else { self.head.size };
        let mut reader = BufReader::new(&self.file);
        reader.seek(SeekFrom::Start(position))?;
        let mut line = Vec::new();
        while reader.read_until(b'\n', &mut line)? > 0 {
            let Some(whole) = line.strip_suffix(b"\n") else {
                // Only a line that was being written when its writer died is ours to drop. Its
                // command never ran.
                if position == self.head.size {
                    self.file.set_len(position)?;
                } else {
                    (&self.file).write_all(b"\n")?;
                    position = size + 1;
                }
                break;
            };
            position += line.len() as u64;
            if let Some(link) = Link::of(whole).filter(|l| is_head_lost || l.prev == self.head.hash)
            {
                self.head = Head { seq: link.seq, hash: link.hash, size: position, ..self.head };
            }
            line.clear();
        }
        self.head.size = position;
        Ok(())
    }

    fn write(&mut self, severity: Severity, mut line: Vec<u8>) -> io::Result<()> {
        let link = Link::seal(&mut line, self.head.seq.saturating_add(1), self.head.hash);
        let size = self.head.size + line.len() as u64;
        let head = Head { seq: link.seq, hash: link.hash, size, ..self.head };
        if let Err(error) = self.file.write_all(&line).and_then(|()| head.write(&self.head_file)) {
            // If this fails too, the next writer recovers.
            let _ = self.file.set_len(self.head.size);
            return Err(error);
        }
        self.head = head;
        self.appended.seq = head.seq;
        self.appended.lines.push((severity, line));
        Ok(())
    }

    /// Starts a file each day, and whenever the current one is full.
    fn rotate_if_due(&mut self, settings: &AuditSettings) -> io::Result<()> {
        let day = today();
        if day == self.head.day && self.head.size < settings.file_size.as_u64() {
            return Ok(());
        }
        self.appended.began_day = day != self.head.day;
        self.head.day = day;
        let next = self.head.seq.saturating_add(1);
        if next > self.head.file {
            self.head = Head { file: next, size: 0, ..self.head };
            self.head.write(&self.head_file)?;
            self.file = open_file(self.state, next)?;
        }
        self.prune(settings.keep_days.get())
    }

    fn prune(&mut self, keep_days: u32) -> io::Result<()> {
        let files = chain::files(self.state)?;
        let is_expired = |first: &&u64| {
            let path = chain::file_path(self.state, **first);
            **first < self.head.file && disk::is_older(&path, DAY * keep_days)
        };
        let count = files.iter().take_while(is_expired).count();
        let Some(oldest_kept) = files.get(count).filter(|_| count > 0) else { return Ok(()) };
        let through = oldest_kept.saturating_sub(1);
        self.write(
            Severity::Notice,
            Entry::Prune(&Prune { time: super::now(), through, keep_days }).body()?,
        )?;
        // A file that cannot be removed is no reason to stop a command, but must leave no gap.
        let mut expired = files.iter().take(count);
        let _ = expired.try_for_each(|&first| fs::remove_file(chain::file_path(self.state, first)));
        Ok(())
    }
}

fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    options.read(true).create(true).mode(0o600);
    options
}

fn open_file(state: &Path, first: u64) -> io::Result<File> {
    private().append(true).open(chain::file_path(state, first))
}

fn today() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() / DAY.as_secs()
}
