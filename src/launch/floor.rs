//! The plan of one command's floor: where it may write, and what it may not read.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::{self, DirBuilder, File};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::Want;
use super::listing::Listing;
use super::spares::{self, Spares};
use crate::model::settings::FloorGrants;
use crate::model::{Situation, World, paths};
use crate::sys::files;

/// The age of a file that was created for a command, until the command writes it.
const UNTOUCHED: Duration = Duration::from_secs(1);
/// How the names of the files among a tool's `writes` end.
const APPENDED: &[&str] = &["known_hosts", "history", "hsts", "rc", "versions"];
/// What is installed beneath a prefix.
const INSTALLED: &[&str] = &["bin", "etc", "include", "lib", "share"];

#[derive(Clone, Debug, Default)]
pub struct Floor {
    /// Anything goes at and beneath these, for every command. Most do not exist.
    pub(super) standing: Vec<PathBuf>,
    /// The same, for this command.
    pub(super) open: BTreeSet<PathBuf>,
    pub(super) readable: BTreeSet<PathBuf>,
    /// Files, or else empty folders, may be removed beneath these.
    pub(super) loses_files: BTreeSet<PathBuf>,
    pub(super) loses_folders: BTreeSet<PathBuf>,
    /// All else is readable. These exist, and have their links resolved.
    pub(super) hidden: Vec<PathBuf>,
    /// Set where all else is writable too, to what still is not.
    pub(super) open_but: Option<Vec<PathBuf>>,
    pub(super) spares: Spares,
    /// How many of the spares the command is known to need.
    awaited: usize,
    pub(super) home: PathBuf,
    pub(super) in_home: Listing,
    /// When the plan was finished.
    prepared: Option<SystemTime>,
    state: Option<PathBuf>,
    guard_files: Vec<PathBuf>,
    missing_folders: Vec<PathBuf>,
    missing_files: Vec<PathBuf>,
}

impl Floor {
    /// What every command gets. Nothing is changed until [`prepare`](Self::prepare).
    pub fn new(grants: &FloorGrants, at: &Situation, world: &dyn World) -> Self {
        let home = at.home.clone().unwrap_or("/".into());
        let mut floor = Self {
            in_home: Listing::of(&home),
            home,
            state: at.guard_state.clone(),
            guard_files: at.guard_files.clone(),
            ..Self::default()
        };
        floor.standing.push(at.workspace.clone());
        if let Some(repository) = world.repository(&at.workspace)
            && repository.top() == at.workspace
        {
            floor.standing.push(repository.common_dir().into());
            for tree in repository.worktrees().into_iter().filter(|tree| *tree != at.workspace) {
                // `git worktree remove` ends by removing the empty folder.
                floor.loses_folders.extend(tree.parent().map(Path::to_owned));
                floor.standing.push(tree);
            }
        }
        for pattern in &grants.writable {
            for path in expand(pattern, &floor.home) {
                if pattern.ends_with('/') && !path.exists() {
                    floor.missing_folders.push(path.clone());
                }
                floor.standing.push(path);
            }
        }
        let private = grants.private.iter().flat_map(|pattern| expand(pattern, &floor.home));
        let existing = private.filter(|path| floor.may_exist(path) && path.exists());
        floor.hidden = existing.map(|path| paths::resolve(world, &path)).collect();
        floor.hidden.extend(at.guard_state.clone());
        floor
    }

    /// The same plan with `wants` granted too, for a program that starts later.
    pub fn widened(&self, wants: &[Want]) -> Self {
        let (missing_folders, missing_files) = Default::default();
        let in_home = Listing::of(&self.home);
        let mut floor =
            Self { in_home, missing_folders, missing_files, awaited: 0, ..self.clone() };
        floor.gather_spares();
        wants.iter().for_each(|want| floor.grant(want));
        floor
    }

    /// Whether a folder that is granted name by name may have gained a name, which is unreadable.
    pub fn is_outdated(&self) -> bool {
        let has_changed =
            |folder: &Path| fs::metadata(folder).and_then(|it| it.modified()).ok() >= self.prepared;
        let hidden = self.hidden.iter().filter(|path| self.hides(path));
        BTreeSet::from_iter(hidden.flat_map(|it| it.ancestors().skip(1)))
            .into_iter()
            .any(has_changed)
    }

    /// Settles most paths in HOME with no system call.
    pub(super) fn may_exist(&self, path: &Path) -> bool {
        let name = paths::below(path, &self.home)
            .and_then(|rest| rest.get(1..)?.split(|it| *it == b'/').next());
        name.is_none_or(|name| {
            matches!(name, b"" | b"." | b"..") || self.in_home.may_hold(OsStr::from_bytes(name))
        })
    }

    /// Only a gate can put a spare folder in place.
    pub fn gather_spares(&mut self) {
        self.spares = self.state.as_deref().map_or_default(Spares::gather);
    }

    pub fn grant(&mut self, want: &Want) {
        if self.admits(want) {
            return;
        }
        match want {
            Want::Secrets(path) | Want::Read(path) => {
                let path = fs::canonicalize(path).unwrap_or(path.clone());
                let state = self.state.as_ref();
                self.hidden.retain(|hidden| !hidden.starts_with(&path) || Some(hidden) == state);
                if self.hides(&path) && state.is_none_or(|state| !path.starts_with(state)) {
                    self.readable.insert(path);
                }
            }
            Want::File(path) if path.exists() => drop(self.open.insert(path.clone())),
            Want::File(path) if path.parent().is_some_and(Path::exists) => {
                self.missing_files.push(path.clone());
                self.open.insert(path.clone());
            }
            Want::Folder(path) | Want::Write(path) if path.is_dir() => self.open_folder(path),
            Want::Folder(path) if self.can_await(path) => {
                let is_new = |folder: &&Path| !folder.exists() && !self.holds_guard(folder);
                let first_new = path.ancestors().take_while(is_new).last().unwrap_or(path);
                self.open.insert(first_new.into());
                self.awaited += 1;
            }
            Want::File(path) | Want::Folder(path) | Want::Write(path) => {
                self.open.extend(nearest_folder(path).map(Path::to_owned));
            }
            Want::Workplace(path) => self.grant_workplace(path),
            Want::Delete(path) => {
                let parent = path.parent().unwrap_or(path).to_owned();
                match fs::symlink_metadata(path).map(|entry| entry.is_dir()) {
                    Ok(true) => {
                        self.open.insert(path.clone());
                        self.loses_folders.insert(parent);
                    }
                    Ok(false) => drop(self.loses_files.insert(parent)),
                    Err(_) => {
                        self.loses_files.insert(parent.clone());
                        self.loses_folders.insert(parent);
                    }
                }
            }
            Want::Anywhere => {
                let spared = self.hidden.iter().chain(&self.guard_files);
                self.open_but = Some(spared.cloned().collect());
            }
            Want::Privileges | Want::Mounts => {}
        }
    }

    /// Whether a command on this floor has what it wants.
    pub fn admits(&self, want: &Want) -> bool {
        match want {
            Want::Secrets(path) => {
                !self.hides(path)
                    && !self.hidden.iter().any(|h| h.starts_with(path) && self.hides(h))
            }
            Want::Read(path) => !self.hides(path) || !path.is_file(),
            Want::Workplace(path) if self.is_prefix(path) => {
                INSTALLED.iter().all(|name| self.is_open(&path.join(name)))
            }
            Want::File(path) | Want::Folder(path) | Want::Write(path) | Want::Workplace(path) => {
                self.is_open(path)
            }
            Want::Delete(path) => {
                let parent = path.parent().unwrap_or(path);
                self.is_open(parent)
                    || covers(&self.loses_files, parent) && !path.is_dir()
                    || covers(&self.loses_folders, parent) && self.is_open(path)
            }
            Want::Anywhere => self.open_but.is_some(),
            Want::Privileges | Want::Mounts => false,
        }
    }

    pub fn is_open(&self, path: &Path) -> bool {
        let is_clear_of = |spared: &Vec<PathBuf>| !spared.iter().any(|s| path.starts_with(s));
        self.is_granted(path) || self.open_but.as_ref().is_some_and(is_clear_of)
    }

    /// Whether the directory entry is certain to be neither removable nor replaceable.
    pub fn fixes(&self, entry: &Path) -> bool {
        let may_lose = || {
            covers(&self.loses_files, entry) || covers(&self.loses_folders, entry) && entry.is_dir()
        };
        // A granted path may be a link to this one.
        let is_linked =
            || self.granted().flat_map(fs::canonicalize).any(|it| entry.starts_with(it));
        !self.is_open(entry) && !may_lose() && !is_linked()
    }

    pub fn hides(&self, path: &Path) -> bool {
        self.hidden.iter().any(|hidden| path.starts_with(hidden))
            && !self.is_granted(path)
            && !covers(&self.readable, path)
    }

    /// Creates what is granted but missing. What cannot be created, the command could not either.
    pub fn prepare(&mut self) {
        for folder in &self.missing_folders {
            let _ = match folder.strip_prefix(&self.home).map(paths::as_bytes) {
                Ok([b'.', ..]) => files::create_private_folder(folder),
                _ => fs::create_dir_all(folder),
            };
        }
        for file in &self.missing_files {
            let is_private =
                paths::as_bytes(file).ends_with(b"history") || file.ends_with(".npmrc");
            let mut options = File::options();
            options.write(true).create_new(true).mode(if is_private { 0o600 } else { 0o666 });
            let _ = options.open(file).and_then(|file| file.set_modified(untouched()));
        }
        if !(self.missing_folders.is_empty() && self.missing_files.is_empty()) {
            self.in_home = Listing::of(&self.home);
        }
        self.prepared = Some(SystemTime::now());
    }

    /// Removes the files that were created for a command which never wrote them.
    pub fn tidy(&self) {
        let is_untouched =
            |file: fs::Metadata| file.len() == 0 && file.modified().ok() == Some(untouched());
        for file in &self.missing_files {
            if fs::symlink_metadata(file).is_ok_and(is_untouched) {
                let _ = fs::remove_file(file);
            }
        }
    }

    /// Makes a folder for the command, if it is granted, or leads to what is, but the command could
    /// not make it itself. `mode` is asked for only then.
    pub fn make_folder(&self, path: &Path, mode: impl FnOnce() -> u32) -> bool {
        let granted = self.granted().filter(|granted| granted.starts_with(path)).min();
        match granted.filter(|_| !self.is_open(path.parent().unwrap_or(path))) {
            None => false,
            Some(granted) if granted == path => self.spares.become_folder(path, mode()).is_ok(),
            Some(_) => DirBuilder::new().mode(mode()).create(path).is_ok(),
        }
    }

    pub fn is_guards_own(&self, path: &Path) -> bool {
        self.state.iter().chain(&self.guard_files).any(|own| path.starts_with(own))
    }

    pub fn is_above_home(&self, path: &Path) -> bool {
        self.home.starts_with(path)
    }

    fn holds_guard(&self, folder: &Path) -> bool {
        self.state.iter().chain(&self.guard_files).any(|own| own.starts_with(folder))
    }

    fn can_await(&self, folder: &Path) -> bool {
        self.awaited < spares::COUNT
            && nearest_folder(folder).is_some_and(|it| self.spares.reach(it))
    }

    fn granted(&self) -> impl Iterator<Item = &PathBuf> {
        self.standing.iter().chain(&self.open)
    }

    fn is_granted(&self, path: &Path) -> bool {
        self.standing.iter().any(|root| paths::is_within(path, root)) || covers(&self.open, path)
    }

    /// Whether a tool's workplace is too wide to open whole: `~/.local`, say, to install under.
    fn is_prefix(&self, path: &Path) -> bool {
        let holds_state = self.state.as_ref().is_some_and(|state| state.starts_with(path));
        holds_state && path.starts_with(&self.home) || self.is_above_home(path)
    }

    fn grant_workplace(&mut self, path: &Path) {
        if self.is_prefix(path) {
            self.open.extend(INSTALLED.iter().map(|name| path.join(name)));
        } else if paths::as_bytes(path).ends_with(b"/") {
            self.open_folder(path);
        } else {
            // A tool's own file, such as `~/.ssh/known_hosts`, which it appends to.
            let is_file = path.file_name().is_some_and(|name| {
                APPENDED.iter().any(|end| name.as_encoded_bytes().ends_with(end.as_bytes()))
            });
            self.missing_files.extend((is_file && !path.exists()).then(|| path.into()));
            self.open.insert(path.into());
        }
    }

    fn open_folder(&mut self, path: &Path) {
        if !path.exists() {
            self.missing_folders.push(path.into());
        }
        self.open.insert(path.into());
    }
}

fn nearest_folder(path: &Path) -> Option<&Path> {
    path.ancestors().skip(1).find(|folder| folder.is_dir())
}

fn untouched() -> SystemTime {
    UNIX_EPOCH + UNTOUCHED
}

fn covers(roots: &BTreeSet<PathBuf>, path: &Path) -> bool {
    path.ancestors().any(|above| roots.contains(above))
}

/// The paths that a pattern of the rules names. One without wildcards costs no system call.
fn expand(pattern: &str, home: &Path) -> Vec<PathBuf> {
    let (start, rest) = match pattern.split_at_checked(1) {
        Some(("~", rest)) => (home, rest),
        Some(("/", rest)) => (Path::new("/"), rest),
        _ => return Vec::new(),
    };
    let (rest, is_wild) =
        (rest.trim_end_matches("/**"), |byte| matches!(byte, b'*' | b'?' | b'[' | b'{' | b'\\'));
    if !rest.bytes().any(is_wild) && !rest.contains("//") {
        let (start, rest) = (paths::as_bytes(start), rest.trim_matches('/').as_bytes());
        let slash: &[u8] = if start.ends_with(b"/") || rest.is_empty() { b"" } else { b"/" };
        return vec![OsString::from_vec([start, slash, rest].concat()).into()];
    }
    let mut found = vec![start.to_owned()];
    for name in rest.split('/').filter(|name| !name.is_empty()) {
        if !name.bytes().any(is_wild) {
            found.iter_mut().for_each(|path| path.push(name));
            continue;
        }
        let entries = found.iter().flat_map(fs::read_dir).flatten().flatten();
        let matches = |entry: &fs::DirEntry| {
            fast_glob::glob_match(name, entry.file_name().as_encoded_bytes())
        };
        found = entries.filter(matches).map(|entry| entry.path()).collect();
    }
    found
}
