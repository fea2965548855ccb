//! The folder `kept-1` in the state folder: `losses/`, `objects/`, and `usage`, which is the lock.

use std::collections::HashSet;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};

use super::objects::{Contents, MAX_SMALL, Objects, require_space};
use super::progress::{Progress, Watched};
use super::record::{Access, Header, Loss, Name, Node, Record};
use crate::host::Folders;
use crate::model::settings::KeepSettings;
use crate::sys::files;

const FOLDER: &str = "kept-1";

pub(super) struct Store<'a> {
    pub settings: &'a KeepSettings,
    pub objects: Objects,
    pub progress: Progress,
    /// What must not make room for the work in hand.
    pub pinned_losses: Vec<String>,
    pub pinned_contents: HashSet<Contents>,
    pub usage: Usage,
    folder: PathBuf,
    lock: Option<File>,
}

/// Remembered so that the store is only surveyed when it is over a bound.
#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub bytes: u64,
    /// When the oldest loss was last added to, as time since 1970.
    pub oldest: Duration,
}

/// Every kept loss, newest first.
pub fn losses(folders: &Folders) -> Result<Vec<Loss>> {
    read_losses(&folders.state()?.join(FOLDER)).context("cannot read the kept copies")
}

/// Whether anything is kept under a reference. This reads no loss.
pub fn is_kept(folders: &Folders, reference: &str) -> bool {
    let file = folders.state().map(|state| loss_file(&state.join(FOLDER), reference));
    file.is_ok_and(|file| file.metadata().is_ok_and(|file| file.len() > 0))
}

fn loss_file(store: &Path, reference: &str) -> PathBuf {
    store.join("losses").join(reference.replace(|c: char| !c.is_ascii_alphanumeric(), "-"))
}

fn read_losses(store: &Path) -> io::Result<Vec<Loss>> {
    let mut losses = Vec::new();
    match fs::read_dir(store.join("losses")) {
        Err(error) if files::is_absent(&error) => {}
        entries => {
            for entry in entries? {
                losses.extend(Loss::read(&entry?.path())?);
            }
        }
    }
    losses.sort_by_key(|loss| std::cmp::Reverse((loss.updated, loss.header.time)));
    Ok(losses)
}

impl<'a> Store<'a> {
    pub fn new(folders: &Folders, settings: &'a KeepSettings) -> Result<Self> {
        folders.create_state(&format!("{FOLDER}/losses"))?;
        Ok(Self {
            settings,
            objects: Objects::new(folders.create_state(&format!("{FOLDER}/objects"))?),
            progress: Progress::default(),
            pinned_losses: Vec::new(),
            pinned_contents: HashSet::new(),
            usage: Usage::default(),
            folder: folders.state()?.join(FOLDER),
            lock: None,
        })
    }

    /// Waits for any other keeper, and lets go of what is too old.
    pub fn lock(&mut self) -> Result<()> {
        let mut options = OpenOptions::new();
        let options = options.read(true).write(true).create(true).mode(0o600);
        let lock = options.open(self.folder.join("usage"))?;
        lock.lock()?;
        let mut text = [0; 64];
        let length = lock.read_at(&mut text, 0)?;
        let text = String::from_utf8_lossy(text.get(..length).unwrap_or_default());
        let mut numbers = text.split_whitespace().map(|number| number.parse().unwrap_or(0));
        let mut next = || numbers.next().unwrap_or(0);
        self.usage = Usage { bytes: next(), oldest: Duration::from_millis(next()) };
        self.lock = Some(lock);
        self.objects.refresh();
        // The slack keeps a steady stream of losses from causing a survey each.
        let limit = self.settings.max_age.saturating_add(self.settings.max_age / 32);
        if since_1970(SystemTime::now()).saturating_sub(self.usage.oldest) > limit {
            self.prune(0)?;
        }
        Ok(())
    }

    pub fn unlock(&mut self) {
        let _ = self.save_usage();
        self.pinned_contents.clear();
        self.progress = Progress::default();
        self.lock = None;
    }

    fn save_usage(&self) -> io::Result<()> {
        let text = format!("{:20} {:20}\n", self.usage.bytes, self.usage.oldest.as_millis());
        self.lock.iter().try_for_each(|lock| lock.write_all_at(text.as_bytes(), 0))
    }

    pub fn losses(&self) -> io::Result<Vec<Loss>> {
        read_losses(&self.folder)
    }

    /// Gives back the room that a failed attempt took.
    pub fn discard_unrecorded(&mut self) {
        self.pinned_contents.clear();
        let _ = self.prune(0);
    }

    fn reserve(&mut self, bytes: u64) -> Result<()> {
        if self.usage.bytes.saturating_add(bytes) > self.settings.max_size.as_u64() {
            self.prune(bytes)?;
        }
        self.usage.bytes = self.usage.bytes.saturating_add(bytes);
        Ok(())
    }

    /// Stores the file, link or folder that `found` describes.
    pub fn put_node(&mut self, path: &Path, found: &fs::Metadata) -> Result<Node> {
        let access = Access::of(found);
        Ok(if found.is_dir() {
            Node::Folder { access }
        } else if found.is_symlink() {
            Node::Link { target: Name(fs::read_link(path)?), access }
        } else {
            let (file, metadata) = files::open_regular(path)?;
            let modified = metadata.modified().ok().and_then(|time| time.try_into().ok());
            Node::File { contents: self.put(&file, &metadata)?, access, modified }
        })
    }

    /// Stores the contents of a file that is open at its start.
    pub fn put(&mut self, file: &File, metadata: &fs::Metadata) -> Result<Contents> {
        let size = metadata.len();
        let contents = if size <= MAX_SMALL {
            let mut bytes = Vec::with_capacity(size as usize);
            file.take(size).read_to_end(&mut bytes)?;
            let contents = Contents::of(&bytes);
            if !self.pinned_contents.contains(&contents)
                && !self.objects.holds_small(&contents, &bytes)
            {
                self.reserve(contents.footprint())?;
                self.lock.iter().try_for_each(|lock| require_space(lock, size))?;
                self.objects.add_small(&contents, &bytes)?;
            }
            self.progress.advance(2 * size);
            contents
        } else {
            require_room(self.settings, size)?;
            let contents =
                Contents::copying(file.take(size), Watched(io::sink(), &mut self.progress))?;
            if self.objects.holds_large(&contents) {
                self.progress.advance(size);
                contents
            } else {
                self.reserve(contents.footprint())?;
                self.save_usage()?;
                self.objects.add_large(file, metadata, contents, &mut self.progress)?
            }
        };
        self.pinned_contents.insert(contents.clone());
        Ok(contents)
    }

    /// A file without a name, on the store's own disk.
    pub fn scratch(&self) -> io::Result<File> {
        tempfile::tempfile_in(self.objects.folder())
    }

    /// Adds all of the records to a loss, or none.
    pub fn append(&mut self, header: &Header, records: &[Record]) -> Result<()> {
        let mut text = Vec::new();
        for record in records {
            // In front, so that it also ends a line that a crash cut short.
            text.push(b'\n');
            serde_json::to_writer(&mut text, record)?;
        }
        let path = loss_file(&self.folder, &header.reference);
        let length = files::examine(&path)?.map_or(0, |file| file.len());
        if length == 0 {
            text.splice(..0, serde_json::to_vec(header)?);
        }
        self.reserve(text.len() as u64)?;
        let mut file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
        Ok(file.write_all(&text).inspect_err(|_| drop(file.set_len(length)))?)
    }

    /// Makes a loss safe from a power cut.
    pub fn sync(&mut self, header: &Header) -> io::Result<()> {
        self.objects.seal()?;
        let paths = [
            loss_file(&self.folder, &header.reference),
            self.folder.join("losses"),
            self.folder.join("objects"),
        ];
        paths.iter().try_for_each(|path| File::open(path)?.sync_all())
    }
}

pub(super) fn since_1970(time: SystemTime) -> Duration {
    time.duration_since(UNIX_EPOCH).unwrap_or_default()
}

pub(super) fn require_room(settings: &KeepSettings, bytes: u64) -> Result<()> {
    let limit = settings.max_size;
    ensure!(
        bytes <= limit.as_u64(),
        "it is more than the {limit} that `max_size` in [keep] allows"
    );
    Ok(())
}
