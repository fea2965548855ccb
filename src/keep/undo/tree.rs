//! Restoring files, links and folders.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata, OpenOptions, Permissions};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, lchown, symlink};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Step;
use crate::host::shown;
use crate::keep::keeper::{Found, Keeper};
use crate::keep::objects::Contents;
use crate::keep::progress::{Progress, Watched};
use crate::keep::record::{Access, Loss, Node, Record};
use crate::keep::store::Store;
use crate::sys::files;

/// One name will do, since the store's lock is held; the next undo clears what a crash leaves.
const DRAFT: &str = ".guardsh-undo";

/// Folders come before what they hold.
pub(super) struct TreePlan(Vec<Change>);

struct Change {
    path: PathBuf,
    wanted: Node,
    now: Option<Metadata>,
    /// It is beneath something that is not a folder yet, so its path cannot be trusted until then.
    is_beneath_new: bool,
}

/// Each kept path, as it was before the command.
pub(super) fn nodes(loss: &Loss) -> BTreeMap<&Path, &Node> {
    let nodes = loss.records.iter().rev().filter_map(|record| match record {
        Record::Path { path, node, .. } => Some((path.0.as_path(), node)),
        _ => None,
    });
    let mut first = BTreeMap::new();
    first.extend(nodes);
    first
}

pub(super) fn covers(loss: &Loss, wanted: &Path) -> bool {
    nodes(loss).keys().any(|path| path.starts_with(wanted))
}

impl TreePlan {
    pub fn new(loss: &Loss, only: &[PathBuf], problems: &mut Vec<String>) -> Self {
        let mut changes = Vec::new();
        let (mut leaf, mut new_folder, mut sound_parent) = (None, None, None);
        for (path, wanted) in nodes(loss) {
            let is_folder = matches!(wanted, Node::Folder { .. });
            let is_named = only.is_empty() || only.iter().any(|named| path.starts_with(named));
            let is_above_named = is_folder && only.iter().any(|named| named.starts_with(path));
            if !(is_named || is_above_named) || leaf.is_some_and(|leaf| path.starts_with(leaf)) {
                continue;
            }
            let is_beneath_new = new_folder.is_some_and(|folder| path.starts_with(folder));
            let mut examine = || {
                if sound_parent != path.parent() {
                    require_real_parents(path)?;
                    sound_parent = path.parent();
                }
                files::examine(path)
            };
            let now = if is_beneath_new { Ok(None) } else { examine() };
            if !is_folder && !matches!(wanted, Node::Absent) {
                leaf = Some(path);
            }
            let now = match now {
                Ok(now) => now,
                Err(_) if matches!(wanted, Node::Absent) => continue,
                Err(error) => {
                    problems.push(format!("{}: {error}", shown(path)));
                    leaf = Some(path);
                    continue;
                }
            };
            let is_new_folder = is_folder && !now.as_ref().is_some_and(Metadata::is_dir);
            if is_new_folder && !is_beneath_new {
                new_folder = Some(path);
            }
            if is_new_folder || is_named && !is_as_wanted(path, wanted, now.as_ref()) {
                changes.push(Change {
                    path: path.into(),
                    wanted: wanted.clone(),
                    now,
                    is_beneath_new,
                });
            }
        }
        Self(changes)
    }

    pub fn creates(&self, path: &Path) -> bool {
        self.0.iter().any(|change| change.path == path && change.now.is_none())
    }

    /// A folder that comes back whole is one step.
    pub fn steps(&self) -> impl Iterator<Item = Step> {
        self.0.chunk_by(|_, next| next.is_beneath_new).filter_map(|group| {
            let first = group.first()?;
            let verb = match (&first.wanted, &first.now) {
                (Node::Absent, _) => "remove",
                (_, None) => "restore",
                (Node::Folder { .. }, Some(now)) if now.is_dir() => "chmod",
                _ => "replace",
            };
            let is_file = |change: &&Change| !matches!(change.wanted, Node::Folder { .. });
            let detail = match (&first.wanted, group.iter().filter(is_file).count()) {
                (Node::Folder { .. }, _) if verb == "chmod" => String::new(),
                (Node::Folder { .. }, 1) => "(a folder with 1 file)".into(),
                (Node::Folder { .. }, count) => format!("(a folder with {count} files)"),
                _ => String::new(),
            };
            Some(Step { verb, path: Some(first.path.clone()), detail })
        })
    }

    /// Lists what is in the way at this moment.
    pub fn gather(&self, keeper: &mut Keeper, found: &mut Vec<Found>) -> Result<()> {
        for Change { path, wanted, is_beneath_new, .. } in &self.0 {
            match if *is_beneath_new { None } else { files::examine(path)? } {
                None => found.push(Found { path: path.clone(), metadata: None }),
                Some(now) if matches!(wanted, Node::Folder { .. } | Node::Absent) => {
                    keeper.note(path, now, found);
                }
                Some(_) => keeper.find(path, found)?,
            }
        }
        Ok(())
    }

    pub fn apply(&self, store: &mut Store, failures: &mut Vec<String>) {
        let sizes = self.0.iter().map(|change| match &change.wanted {
            Node::File { contents, .. } => contents.size,
            _ => 0,
        });
        store.progress = Progress::new("restoring", sizes.fold(0, u64::saturating_add));
        let mut failed: Option<&Path> = None;
        let mut report = |path, result: io::Result<()>| {
            result.map_err(|error| failures.push(format!("{}: {error}", shown(path)))).is_ok()
        };
        for change in self.0.iter().filter(|change| !matches!(change.wanted, Node::Absent)) {
            let path = change.path.as_path();
            if !failed.is_some_and(|failed| path.starts_with(failed))
                && !report(path, in_writable_parent(path, || change.create(store)))
            {
                failed = Some(path);
            }
        }
        // Deepest first: a folder must be empty to go, and may be read-only once it is full.
        for Change { path, wanted, .. } in self.0.iter().rev() {
            match wanted {
                Node::Absent => report(path, in_writable_parent(path, || remove(path))),
                Node::Folder { access }
                    if path.is_dir() && require_real_parents(&path.join(DRAFT)).is_ok() =>
                {
                    report(path, grant(path, *access))
                }
                _ => true,
            };
        }
        store.progress = Progress::default();
    }
}

impl Change {
    fn create(&self, store: &mut Store) -> io::Result<()> {
        let (path, draft) = (&self.path, self.path.with_file_name(DRAFT));
        if !self.is_beneath_new {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
        }
        files::remove_if_present(&draft)?;
        let is_folder = files::examine(path)?.is_some_and(|now| now.is_dir());
        let drafted = match &self.wanted {
            Node::Absent => return Ok(()),
            Node::Folder { .. } if is_folder => return Ok(()),
            Node::Folder { .. } => {
                files::remove_if_present(path)?;
                return files::create_private_folder(path);
            }
            Node::Link { target, access } => symlink(&target.0, &draft)
                .map(|()| drop(lchown(&draft, Some(access.user), Some(access.group)))),
            Node::File { contents, access, modified } => {
                write_new(&draft, contents, store).and_then(|file| {
                    // Over a newer file, an old time would hide the change from a build tool.
                    let modified = modified.filter(|_| self.now.is_none());
                    set_modified(&file, modified)?;
                    grant(&draft, *access)
                })
            }
        };
        let cleared = drafted.and_then(|()| if is_folder { remove_folder(path) } else { Ok(()) });
        cleared
            .and_then(|()| fs::rename(&draft, path))
            .inspect_err(|_| drop(fs::remove_file(&draft)))
    }
}

/// Writes a copy to a new, private file.
pub(super) fn write_new(path: &Path, contents: &Contents, store: &mut Store) -> io::Result<File> {
    let file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
    let copied = store.objects.copy_to(contents, Watched(&file, &mut store.progress));
    copied.inspect_err(|_| drop(fs::remove_file(path))).map(|()| file)
}

pub(super) fn set_modified(file: &File, time: Option<jiff::Timestamp>) -> io::Result<()> {
    time.and_then(|time| time.try_into().ok()).map_or(Ok(()), |time| file.set_modified(time))
}

pub(super) fn grant(path: &Path, access: Access) -> io::Result<()> {
    // Set-user-id and set-group-id bits must not pass to another owner.
    let is_owned = lchown(path, Some(access.user), Some(access.group)).is_ok();
    let mode = if is_owned { access.mode } else { access.mode & !0o6000 };
    fs::set_permissions(path, Permissions::from_mode(mode))
}

/// A folder that has gained other things since stays.
fn remove(path: &Path) -> io::Result<()> {
    match files::examine(path)? {
        Some(now) if now.is_dir() => fs::remove_dir(path).or_else(|error| match error.kind() {
            io::ErrorKind::DirectoryNotEmpty => Ok(()),
            _ => Err(error),
        }),
        _ => files::remove_if_present(path),
    }
}

fn in_writable_parent(path: &Path, mut work: impl FnMut() -> io::Result<()>) -> io::Result<()> {
    match (work(), path.parent()) {
        (Err(error), Some(parent)) if error.kind() == io::ErrorKind::PermissionDenied => {
            let before = parent.metadata()?.permissions();
            let writable = Permissions::from_mode(before.mode() | 0o700);
            fs::set_permissions(parent, writable).map_err(|_| error)?;
            work().and(fs::set_permissions(parent, before))
        }
        (result, _) => result,
    }
}

/// Kept paths had no links in them. One that has appeared since could send a write anywhere.
fn require_real_parents(path: &Path) -> io::Result<()> {
    for parent in path.ancestors().skip(1) {
        if files::examine(parent)?.is_some_and(|now| !now.is_dir()) {
            let parent = shown(parent);
            return Err(io::Error::other(format!("{parent} is no longer a folder: move it aside")));
        }
    }
    Ok(())
}

fn is_as_wanted(path: &Path, wanted: &Node, now: Option<&Metadata>) -> bool {
    let Some(now) = now else { return matches!(wanted, Node::Absent) };
    let has_mode = |access: &Access| access.mode == Access::of(now).mode;
    match wanted {
        Node::Absent => false,
        Node::Folder { access } => now.is_dir() && has_mode(access),
        Node::Link { target, .. } => {
            fs::read_link(path).is_ok_and(|now| now.as_os_str() == target.0.as_os_str())
        }
        Node::File { contents, access, .. } => {
            let read = || Contents::copying(files::open_regular(path)?.0, io::sink());
            now.is_file()
                && has_mode(access)
                && now.len() == contents.size
                && read().is_ok_and(|now| now == *contents)
        }
    }
}

/// Removes a folder even if some folder in it is read-only.
fn remove_folder(path: &Path) -> io::Result<()> {
    let entries = walkdir::WalkDir::new(path).into_iter().flatten();
    for folder in entries.filter(|entry| entry.file_type().is_dir()) {
        // Where this fails, the removal says what is wrong.
        let _ = fs::set_permissions(folder.path(), Permissions::from_mode(0o700));
    }
    fs::remove_dir_all(path)
}
