//! A cache of compiled rules, in `compiled/VERSION`. Without it the files are parsed, so no
//! failure here is an error.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;
use std::{env, fs};

use crate::host::{Folders, disk};
use crate::sys::files;

const FOLDER: &str = "compiled";
const MAX_SIZE: usize = 64 << 20;
const FORGOTTEN_AFTER: Duration = Duration::from_hours(30 * 24);

pub fn find(folders: &Folders, version: &str) -> Option<Vec<u8>> {
    let path = folders.state().ok()?.join(FOLDER).join(version);
    let mut bytes = files::read_regular(&path, MAX_SIZE).ok()?;
    bytes.truncate(bytes.strip_suffix(seal().ok()?.as_bytes())?.len());
    Some(bytes)
}

pub fn store(folders: &Folders, version: &str, bytes: &[u8]) {
    let Ok(folder) = folders.create_state(FOLDER) else { return };
    disk::remove_older(&folder, FORGOTTEN_AFTER);
    let write = || -> io::Result<()> {
        let path = folder.join(version);
        let draft = disk::draft(&path, &[bytes, seal()?.as_bytes()].concat())?;
        // After a power cut, the name must not lead to a file with holes in it.
        draft.as_file().sync_all()?;
        Ok(draft.persist(path).map(drop)?)
    };
    let _ = write();
}

/// Ends each file, and names this very program: the format changes with the code.
fn seal() -> io::Result<String> {
    let program = fs::metadata(env::current_exe()?)?;
    Ok(format!(
        "\n{} {} {}.{}",
        program.ino(),
        program.size(),
        program.ctime(),
        program.ctime_nsec()
    ))
}
