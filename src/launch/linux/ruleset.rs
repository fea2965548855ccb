//! From the plan of a floor to a Landlock ruleset.

use std::ffi::OsStr;
use std::fs;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use nix::fcntl::{self, AT_FDCWD, FcntlArg, OFlag};
use nix::sys::stat::Mode;
use rustix::fs::{FileType, RawDir};

use crate::launch::Floor;
use crate::model::paths;
use crate::sys::linux::landlock::{Rights, Ruleset};
use crate::sys::process;

const FAILED: &str = "cannot lay the floor";

/// Names a file to the kernel without opening it.
const LOCATE: OFlag = OFlag::O_PATH.union(OFlag::O_CLOEXEC);

/// `inherited` are the descriptors that the command starts with.
pub fn lay(floor: &Floor, inherited: &[RawFd]) -> Result<Ruleset> {
    let draft = Draft(Ruleset::new().context(FAILED)?);
    draft.fill(floor, inherited).context(FAILED)?;
    Ok(draft.0)
}

/// A grant that fails leaves the floor stricter: its path is missing, or is a pipe.
struct Draft(Ruleset);

impl Draft {
    fn fill(&self, floor: &Floor, inherited: &[RawFd]) -> nix::Result<()> {
        let (all, read) = (Rights::ALL, Rights::READ_FILE);
        self.grant_each(floor.standing.iter().filter(|path| floor.may_exist(path)), all);
        self.grant_each(&floor.open, all);
        self.grant_each(&floor.readable, read);
        self.grant_each(&floor.loses_files, Rights::REMOVE_FILE);
        self.grant_each(&floor.loses_folders, Rights::REMOVE_FOLDER);
        floor.spares.paths().for_each(|path| self.grant_at(AT_FDCWD, path, OFlag::O_NOFOLLOW, all));
        self.grant_all_but(floor.hidden.iter().filter(|path| floor.hides(path)), floor, read);
        if let Some(spared) = &floor.open_but {
            self.grant_all_but(spared.iter(), floor, all);
        }
        // `/dev/stdout` opens the caller's file anew, wherever that is.
        for file in inherited.iter().flat_map(|fd| process::duplicate(*fd)) {
            let mode = fcntl::fcntl(&file, FcntlArg::F_GETFL)?;
            let file = fs::File::from(file);
            if file.metadata().is_ok_and(|file| !file.is_dir()) {
                let is_input = mode & libc::O_ACCMODE == libc::O_RDONLY;
                let _ = self.0.grant(file, if is_input { read } else { all });
            }
        }
        Ok(())
    }

    fn grant_at(&self, folder: impl AsFd, path: &Path, flags: OFlag, rights: Rights) {
        if let Ok(file) = fcntl::openat(folder, path, flags | LOCATE, Mode::empty()) {
            let _ = self.0.grant(file, rights);
        }
    }

    fn grant_each<'a>(&self, paths: impl IntoIterator<Item = &'a PathBuf>, rights: Rights) {
        paths.into_iter().for_each(|path| self.grant_at(AT_FDCWD, path, OFlag::empty(), rights));
    }

    fn grant_all_but<'a>(
        &self,
        spared: impl Iterator<Item = &'a PathBuf>,
        floor: &Floor,
        rights: Rights,
    ) {
        let spared: Vec<Vec<&OsStr>> = spared.map(|path| path.iter().skip(1).collect()).collect();
        let spared: Vec<&[&OsStr]> = spared.iter().map(Vec::as_slice).collect();
        match &*spared {
            [] => self.grant_at(AT_FDCWD, Path::new("/"), OFlag::empty(), rights),
            _ => self.grant_around(Path::new("/"), &spared, floor, rights),
        }
    }

    /// Landlock cannot except a path from a granted folder. So this grants each neighbour of the
    /// spared paths, and of every folder above them. Each is given as its names beneath `folder`.
    fn grant_around(&self, folder: &Path, spared: &[&[&OsStr]], floor: &Floor, rights: Rights) {
        let firsts = spared.iter().map(|names| names.first().copied());
        // One that has no more names is the folder itself.
        let Some(mut on_the_way) = firsts.collect::<Option<Vec<&OsStr>>>() else { return };
        on_the_way.sort_unstable();
        on_the_way.dedup();
        // These have every right already.
        let granted = floor.standing.iter().filter_map(|path| paths::below(path, folder)?.get(1..));
        let granted = Vec::from_iter(granted.map(OsStr::from_bytes));
        let wanted = |name: &OsStr| !on_the_way.contains(&name) && !granted.contains(&name);
        self.grant_in(folder, wanted, floor, rights);
        for name in on_the_way {
            let below = Vec::from_iter(spared.iter().filter_map(|it| it.strip_prefix(&[name])));
            self.grant_around(&folder.join(name), &below, floor, rights);
        }
    }

    /// Grants the names in `folder` that are `wanted`. A link leads to what is granted or is not.
    fn grant_in(
        &self,
        folder: &Path,
        wanted: impl Fn(&OsStr) -> bool,
        floor: &Floor,
        rights: Rights,
    ) {
        let flags = OFlag::O_RDONLY | OFlag::O_DIRECTORY | OFlag::O_CLOEXEC;
        let Ok(opened) = fcntl::open(folder, flags, Mode::empty()) else { return };
        let grant = |name: &OsStr| {
            if wanted(name) && name != "." && name != ".." {
                self.grant_at(&opened, name.as_ref(), OFlag::O_NOFOLLOW, rights);
            }
        };
        if folder.as_os_str() == floor.home {
            return floor.in_home.names_but_links().for_each(grant);
        }
        let mut room = [MaybeUninit::uninit(); 4096];
        let mut entries = RawDir::new(&opened, &mut room);
        while let Some(Ok(entry)) = entries.next() {
            if entry.file_type() != FileType::Symlink {
                grant(OsStr::from_bytes(entry.file_name().to_bytes()));
            }
        }
    }
}
