//! The real [`World`].

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::{self, FileType};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::HashMap;

use super::git::{Git, GitRepository};
use super::{Session, ledger, users};
use crate::model::{Entry, FileKind, Repository, World, paths};
use crate::sys::files;
use crate::sys::lineage::{self, Process};

type Variables = Vec<(Vec<u8>, Vec<u8>)>;

/// Remembers what it has seen, so make a new one for each judgement. The default one knows no
/// agent.
#[derive(Default)]
pub struct Machine<'a> {
    session: Option<&'a Session>,
    /// The process whose request is judged, if it is not this one.
    process: Option<(i32, Variables)>,
    looked_up: RefCell<HashMap<Vec<u8>, Option<Vec<u8>>>>,
    entries: RefCell<HashMap<OsString, Option<Entry>>>,
    /// The repository around each path that has been asked about.
    enclosing: RefCell<HashMap<OsString, Option<Rc<GitRepository>>>>,
    repositories: RefCell<BTreeMap<OsString, Option<Rc<GitRepository>>>>,
    spans: OnceCell<Vec<ledger::Span>>,
}

impl<'a> Machine<'a> {
    pub(super) fn for_session(session: &'a Session) -> Self {
        Self { session: Some(session), ..Self::default() }
    }

    /// As another process sees it: with these `NAME=value` variables, and its own `/proc/self`.
    pub fn seen_by(self, pid: i32, environment: &[impl AsRef<[u8]>]) -> Self {
        let split = |variable: &[u8]| {
            let (name, value) = bstr::ByteSlice::split_once_str(variable, "=")?;
            Some((name.to_vec(), value.to_vec()))
        };
        let variables = environment.iter().filter_map(|variable| split(variable.as_ref()));
        Self { process: Some((pid, variables.collect())), ..self }
    }

    /// Whether the file was born while one of the agent's commands ran, or made by its own tool.
    pub fn is_agents(&self, path: &Path, file: &fs::Metadata) -> bool {
        let (Some(session), Ok(born)) = (self.session, file.created()) else { return false };
        let spans = || self.spans.get_or_init(|| session.spans());
        session.is_born_in_command(born)
            || spans().iter().any(|span| {
                span.time.contains(&ledger::nanoseconds(born))
                    && span.place.as_ref().is_none_or(|place| path.starts_with(place))
            })
    }

    /// The repository whose working tree starts exactly at `top`.
    fn repository_at(&self, top: &Path) -> Option<Rc<GitRepository>> {
        self.entry(&top.join(".git"))?;
        let workspace = self.session.map(|session| session.workspace.as_path());
        let mut repositories = self.repositories.borrow_mut();
        let earlier = || self.session.map_or_default(|it| Rc::clone(&it.recollection));
        let open =
            || Some(Rc::new(GitRepository::from(Git::at(top, workspace)?).recalling(earlier())));
        repositories.entry(top.into()).or_insert_with(open).clone()
    }
}

impl World for Machine<'_> {
    fn variable(&self, name: &[u8]) -> Option<Vec<u8>> {
        if let Some(known) = self.looked_up.borrow().get(name) {
            return known.clone();
        }
        let value = match &self.process {
            // Of two with one name, a shell takes the last.
            Some((_, all)) => all.iter().rfind(|(own, _)| own == name).map(|(_, it)| it.clone()),
            None => std::env::var_os(OsStr::from_bytes(name)).map(OsString::into_vec),
        };
        self.looked_up.borrow_mut().insert(name.to_vec(), value.clone());
        value
    }

    fn variables(&self) -> Variables {
        match &self.process {
            Some((_, variables)) => variables.clone(),
            None => {
                std::env::vars_os().map(|(n, value)| (n.into_vec(), value.into_vec())).collect()
            }
        }
    }

    fn home_of(&self, user: &[u8]) -> Option<PathBuf> {
        if !user.is_empty() {
            return users::named(user).map(|user| user.home);
        }
        // Bash turns to the account when HOME is unset, whatever HOME was before.
        users::current().map(|user| user.home).or_else(|| self.session?.folders.home.clone())
    }

    fn entry(&self, path: &Path) -> Option<Entry> {
        let mut entries = self.entries.borrow_mut();
        if let Some(entry) = entries.get(path.as_os_str()) {
            return *entry;
        }
        let is_absent = |folder: &Path| matches!(entries.get(folder.as_os_str()), Some(None));
        let file =
            (!paths::parent(path).is_some_and(is_absent)).then(|| fs::symlink_metadata(path));
        let entry = file.and_then(Result::ok).map(|file| Entry {
            kind: kind_of(file.file_type()),
            size: file.len(),
            executable: file.permissions().mode() & 0o111 != 0,
        });
        entries.insert(path.into(), entry);
        entry
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        if let Some((pid, _)) = &self.process
            && matches!(paths::as_bytes(path), b"/proc/self" | b"/proc/thread-self")
        {
            return Some(pid.to_string().into());
        }
        self.entry(path).filter(|entry| entry.kind == FileKind::Link)?;
        fs::read_link(path).ok()
    }

    fn list(&self, folder: &Path, limit: usize) -> Option<Vec<(OsString, FileKind)>> {
        self.entry(folder).filter(|it| matches!(it.kind, FileKind::Folder | FileKind::Link))?;
        let entries = fs::read_dir(folder).ok()?.take(limit.saturating_add(1));
        let describe = |entry: fs::DirEntry| {
            (entry.file_name(), entry.file_type().map_or(FileKind::File, kind_of))
        };
        entries.map(|entry| entry.ok().map(describe)).collect()
    }

    fn read(&self, path: &Path, limit: usize) -> Option<Vec<u8>> {
        // Merely opening a device or a FIFO can have an effect.
        let path = match self.entry(path)?.kind {
            FileKind::Link => &paths::resolve(self, path),
            _ => path,
        };
        self.entry(path).filter(|entry| entry.kind == FileKind::File)?;
        files::read_regular(path, limit).ok()
    }

    fn repository(&self, path: &Path) -> Option<Rc<dyn Repository>> {
        let find = || {
            // A link to a repository is not in that repository.
            let path = paths::resolve_parent(self, path);
            let is_folder =
                |top: &&Path| self.entry(top).is_some_and(|e| e.kind == FileKind::Folder);
            path.ancestors().filter(is_folder).find_map(|top| self.repository_at(top))
        };
        let known = self.enclosing.borrow().get(path.as_os_str()).cloned();
        let found = known.unwrap_or_else(|| {
            self.enclosing.borrow_mut().entry(path.into()).or_insert_with(find).clone()
        });
        Some(found?)
    }

    fn made_by_agent(&self, path: &Path) -> bool {
        fs::symlink_metadata(path).is_ok_and(|file| self.is_agents(path, &file))
    }

    fn is_guard_process(&self, pid: i32) -> bool {
        match pid {
            -1 => true,
            // The sender's own group ends with its command, and takes no other guard with it.
            0 => false,
            ..0 => lineage::all()
                .any(|it| -it.group == pid && it.is_guardsh() && !it.serves_one_program()),
            // A stand-in passes the signal on to its program.
            _ => Process::of(pid)
                .is_some_and(|it| it.is_guardsh() && (it.is_fork || !it.serves_one_program())),
        }
    }
}

fn kind_of(kind: FileType) -> FileKind {
    match kind {
        _ if kind.is_file() => FileKind::File,
        _ if kind.is_dir() => FileKind::Folder,
        _ if kind.is_symlink() => FileKind::Link,
        _ => FileKind::Special,
    }
}
