//! The names in a folder, read once and asked many times.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::Path;

#[derive(Clone, Debug, Default)]
pub(super) struct Listing {
    /// Each name, and whether it is a link. `None` if the folder cannot be listed.
    entries: Option<Vec<(OsString, bool)>>,
}

impl Listing {
    pub fn of(folder: &Path) -> Self {
        let describe = |entry: fs::DirEntry| {
            (entry.file_name(), entry.file_type().is_ok_and(|kind| kind.is_symlink()))
        };
        let entries = fs::read_dir(folder).ok();
        Self { entries: entries.map(|all| all.map_while(Result::ok).map(describe).collect()) }
    }

    pub fn may_hold(&self, name: &OsStr) -> bool {
        self.entries.as_ref().is_none_or(|entries| entries.iter().any(|(own, _)| own == name))
    }

    #[cfg(all(target_os = "linux", feature = "layers"))]
    pub fn names_but_links(&self) -> impl Iterator<Item = &OsStr> {
        let entries = self.entries.iter().flatten();
        entries.filter(|(_, is_link)| !is_link).map(|(name, _)| name.as_os_str())
    }
}
