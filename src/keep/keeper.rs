//! Keeping what one command is about to destroy.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::history;
use super::progress::Progress;
use super::record::{Header, Name, Node, Record, VERSION};
use super::scope::{Disposable, Scope};
use super::store::Store;
use crate::host::{Machine, Redactor, Session, shown};
use crate::model::settings::KeepSettings;
use crate::model::{Keep, paths};
use crate::sys::files;

const MAX_COMMAND: usize = 2000;
const ONE_ACT_SECONDS: i64 = 60;

/// Everything that it keeps is one loss, which `guardsh undo` restores as a whole. It costs
/// nothing until there is something to keep, and may be carried across a fork.
pub struct Keeper<'a> {
    pub(super) session: &'a Session,
    pub(super) machine: Machine<'a>,
    pub(super) scope: Scope<'a>,
    /// The former path of each file or folder that the command has renamed.
    pub(super) moved_from: BTreeMap<PathBuf, PathBuf>,
    pub(super) header: Header,
    /// Another loss that must not make room for this one.
    pub(super) protected: Option<String>,
    settings: &'a KeepSettings,
    command: Cow<'a, [u8]>,
    store: Option<Store<'a>>,
    /// The state in which each path was last kept. Bytes compare much faster than paths do.
    kept: BTreeMap<OsString, State>,
}

type State = (u64, u64, i64, i64);

fn state(file: &Metadata) -> State {
    (file.ino(), file.len(), file.ctime(), file.ctime_nsec())
}

/// Something that is about to be kept.
pub(super) struct Found {
    pub path: PathBuf,
    /// `None` where nothing is there.
    pub metadata: Option<Metadata>,
}

impl<'a> Keeper<'a> {
    /// `reference` is that of the command's record in the log.
    pub fn new(
        session: &'a Session,
        settings: &'a KeepSettings,
        disposable: Disposable<'a>,
        reference: &str,
        command: impl Into<Cow<'a, [u8]>>,
    ) -> Self {
        Self {
            session,
            machine: session.machine(),
            scope: Scope::new(disposable, &session.workspace),
            moved_from: BTreeMap::new(),
            header: Header {
                version: VERSION,
                reference: reference.into(),
                time: jiff::Timestamp::now(),
                command: String::new(),
                workspace: Name(session.workspace.clone()),
                is_undo: false,
                run: None,
            },
            protected: None,
            settings,
            command: command.into(),
            store: None,
            kept: BTreeMap::new(),
        }
    }

    /// Returns once all of it is safely on the disk. After an error nothing of it is kept, and the
    /// command must not run unless the operator says so.
    pub fn keep(&mut self, keeps: &[Keep]) -> Result<()> {
        let found = self.gather(keeps)?;
        if found.is_empty() && keeps.iter().all(|keep| matches!(keep, Keep::Path(_))) {
            return Ok(());
        }
        self.make_way_for(&found);
        self.locked(|keeper, store| {
            keeper.save(store, found, keeps)?;
            Ok(store.sync(&keeper.header)?)
        })
    }

    /// Whether anything has been kept, by this process or by the one that it was forked from.
    pub fn has_kept(&self) -> bool {
        !self.header.command.is_empty()
    }

    /// Puts what was kept while the command ran safely on the disk. Call it when that has ended.
    pub fn finish(&mut self) {
        if let Some(store) = self.store.as_mut().filter(|store| store.objects.is_unsealed()) {
            let _ = store.sync(&self.header);
        }
    }

    pub(super) fn gather(&mut self, keeps: &[Keep]) -> Result<Vec<Found>> {
        let mut found = Vec::new();
        for keep in keeps {
            match keep {
                Keep::Path(path) => {
                    self.find(&paths::resolve_parent(&Machine::default(), path), &mut found)?
                }
                _ => history::work_in_progress(keep).try_for_each(|p| self.find(&p, &mut found))?,
            }
        }
        Ok(found)
    }

    /// Lists `root` and what is beneath it, but for what is disposable or has been kept already.
    pub(super) fn find(&mut self, root: &Path, found: &mut Vec<Found>) -> Result<()> {
        let failed = |path: &Path| format!("cannot keep a copy of {}", shown(path));
        let Some(metadata) = files::examine(root).with_context(|| failed(root))? else {
            return Ok(());
        };
        let is_folder = metadata.is_dir();
        self.note(root, metadata, found);
        if !is_folder {
            return Ok(());
        }
        // Whoever names a folder of build output wants it kept all the same.
        let everything = self.scope.is_disposable(root);
        let mut bytes: u64 = 0;
        let mut walk = WalkDir::new(root).min_depth(1).into_iter();
        while let Some(entry) = walk.next() {
            let entry = entry.with_context(|| failed(root))?;
            if !everything && !self.was_kept(entry.path()) && self.scope.is_disposable(entry.path())
            {
                if entry.file_type().is_dir() {
                    walk.skip_current_dir();
                }
            } else if let Some(metadata) =
                files::examine(entry.path()).with_context(|| failed(root))?
            {
                bytes = bytes.saturating_add(size_of(&metadata));
                super::store::require_room(self.settings, bytes).with_context(|| failed(root))?;
                self.note(entry.path(), metadata, found);
            }
        }
        Ok(())
    }

    /// Then it is known to be worth a copy.
    pub(super) fn was_kept(&self, path: &Path) -> bool {
        self.kept.contains_key(path.as_os_str())
    }

    pub(super) fn is_unchanged(&self, path: &Path, now: &Metadata) -> bool {
        self.kept.get(path.as_os_str()).is_some_and(|kept| *kept == state(now))
    }

    /// Devices, FIFOs and sockets hold nothing.
    pub(super) fn note(&self, path: &Path, metadata: Metadata, found: &mut Vec<Found>) {
        let is_new = |kept: &State| !metadata.is_dir() && *kept != state(&metadata);
        if (metadata.is_file() || metadata.is_dir() || metadata.is_symlink())
            && self.kept.get(path.as_os_str()).is_none_or(is_new)
        {
            found.push(Found { path: path.into(), metadata: Some(metadata) });
        }
    }

    /// A loss holds one version of each path. When a command that runs for long destroys a later
    /// one too, that starts another loss: `REF.2`, `REF.3` and so on.
    pub(super) fn make_way_for(&mut self, found: &[Found]) {
        let now = jiff::Timestamp::now();
        if now.as_second() - self.header.time.as_second() > ONE_ACT_SECONDS
            && found.iter().any(|found| self.was_kept(&found.path))
        {
            self.finish();
            let reference = &self.header.reference;
            let (base, part) = reference.split_once('.').unwrap_or((reference, "1"));
            self.header.reference = format!("{base}.{}", part.parse().unwrap_or(1_u64) + 1);
            self.header.time = now;
            self.kept.clear();
        }
    }

    pub(super) fn locked<T>(
        &mut self,
        work: impl FnOnce(&mut Self, &mut Store) -> Result<T>,
    ) -> Result<T> {
        let mut store = match self.store.take() {
            Some(store) => store,
            None => Store::new(&self.session.folders, self.settings)?,
        };
        store.pinned_losses = vec![self.header.reference.clone()];
        store.pinned_losses.extend(self.protected.clone());
        let locked = store.lock().with_context(|| self.session.folders.unwritable());
        let result = locked.and_then(|()| work(self, &mut store));
        store.unlock();
        self.store = Some(store);
        result
    }

    /// Copies `found` and the git state among `keeps`, and records them.
    pub(super) fn save(
        &mut self,
        store: &mut Store,
        found: Vec<Found>,
        keeps: &[Keep],
    ) -> Result<()> {
        let records = self.copy(store, &found, keeps);
        if let Err(error) = records.and_then(|records| self.record(store, &records)) {
            store.discard_unrecorded();
            return Err(error);
        }
        let states = found.into_iter().filter_map(|f| Some((f.path.into(), state(&f.metadata?))));
        self.kept.extend(states);
        Ok(())
    }

    pub(super) fn record(&mut self, store: &mut Store, records: &[Record]) -> Result<()> {
        let mut header = self.header.clone();
        if !self.has_kept() {
            header.run = self.session.run_name().map(String::from);
            let command = Redactor::from_environment().text(&self.command);
            header.command = command.chars().take(MAX_COMMAND).collect();
            header.command.extend(header.command.is_empty().then_some('-'));
        }
        store.append(&header, records).context("cannot keep a copy")?;
        self.header = header;
        Ok(())
    }

    fn copy(&self, store: &mut Store, found: &[Found], keeps: &[Keep]) -> Result<Vec<Record>> {
        let sizes = found.iter().flat_map(|found| &found.metadata).map(size_of);
        let total = sizes.fold(0, u64::saturating_add);
        super::store::require_room(self.settings, total).context("cannot keep a copy")?;
        // Each byte is read once to name it, and once to copy it.
        store.progress = Progress::new("keeping a copy", total.saturating_mul(2));
        let mut records = history::capture(store, keeps, &self.session.workspace)?;
        for Found { path, metadata } in found {
            let node = match metadata.as_ref().map(|file| store.put_node(path, file)) {
                None => Node::Absent,
                Some(Err(_)) if matches!(files::examine(path), Ok(None)) => continue,
                Some(node) => {
                    node.with_context(|| format!("cannot keep a copy of {}", shown(path)))?
                }
            };
            let own = metadata.as_ref().is_none_or(|file| self.machine.is_agents(path, file));
            records.push(Record::Path { path: Name(self.former_path(path)), node, own });
        }
        Ok(records)
    }

    /// Where `path` was before the command renamed it, or a folder above it.
    pub(super) fn former_path(&self, path: &Path) -> PathBuf {
        let moved = path.ancestors().find_map(|moved| {
            let rest = path.strip_prefix(moved).ok()?;
            Some(self.moved_from.get(moved)?.components().chain(rest.components()).collect())
        });
        moved.unwrap_or_else(|| path.into())
    }
}

fn size_of(file: &Metadata) -> u64 {
    if file.is_file() { file.len() } else { 0 }
}
