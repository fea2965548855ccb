//! Saving a file in one step, and clearing away old ones.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::Path;
use std::time::Duration;

use tempfile::NamedTempFile;

use super::Machine;
use crate::model::paths;
use crate::sys::files;

/// A private file that holds `contents`, ready to be given the name `path`.
pub fn draft(path: &Path, contents: &[u8]) -> io::Result<NamedTempFile> {
    let mut draft = NamedTempFile::new_in(path.parent().ok_or(io::ErrorKind::InvalidInput)?)?;
    draft.write_all(contents)?;
    Ok(draft)
}

/// Replaces a user's file, behind any link, and keeps its mode and its owner. Neither a full disk
/// nor a power cut leaves half of it.
pub fn replace(path: &Path, contents: &[u8], mode_if_new: u32) -> io::Result<()> {
    let path = paths::resolve(&Machine::default(), path);
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let draft = draft(&path, contents)?;
    let old = files::examine(&path)?;
    let mode = old.as_ref().map_or(mode_if_new, MetadataExt::mode);
    draft.as_file().set_permissions(Permissions::from_mode(mode))?;
    if let Some(old) = old {
        // Only root can give a file away, and only root is likely to edit another's.
        let _ = fchown(draft.as_file(), Some(old.uid()), Some(old.gid()));
    }
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

/// Removes the files in a folder that have not been written for `age`.
pub fn remove_older(folder: &Path, age: Duration) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if is_older(&entry.path(), age) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

pub fn is_older(path: &Path, age: Duration) -> bool {
    let written = fs::symlink_metadata(path).and_then(|file| file.modified());
    written.is_ok_and(|time| time.elapsed().is_ok_and(|elapsed| elapsed > age))
}
