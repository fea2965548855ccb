//! Where a word points, as far as that can be known.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use bstr::ByteSlice;

use super::Judge;
use crate::model::{Filter, Input, Part, Search, Segment, Unknown, Word, paths};

pub(super) enum Location {
    /// Absolute, but not resolved yet.
    Exact(PathBuf),
    /// Some of what a search lists, or with `is_derived` a name built from that.
    Among {
        search: Rc<Search>,
        is_derived: bool,
    },
    /// The word begins with this folder and goes on with something unknown.
    Beneath(PathBuf),
    /// A standard stream, or another descriptor that is open already.
    Stream,
    /// `/dev/tcp/HOST/PORT`.
    Socket(Word),
    Unknown,
}

pub(super) fn input_of(process: &Segment, number: u32) -> Option<&Input> {
    let other =
        || process.descriptors.iter().rfind(|(own, _)| *own == number).map(|(_, input)| input);
    if number == 0 { Some(&process.stdin) } else { other() }
}

impl Judge<'_> {
    pub(super) fn locate(&self, word: &Word, process: &Segment) -> Location {
        if word.prefix().starts_with(b"/dev/tcp/") || word.prefix().starts_with(b"/dev/udp/") {
            return Location::Socket(
                word.skip("/dev/tcp/".len()).split(|byte| byte == b'/').swap_remove(0),
            );
        }
        if word.is_empty() {
            return Location::Stream;
        }
        if let Some(path) = word.to_path_in(&process.cwd) {
            // Our own /proc/self is not the command's.
            let own = paths::in_proc(&path).and_then(|rest| rest.strip_prefix("self").ok());
            return match (paths::descriptor_number(&path), own) {
                (Some(number), _) => match input_of(process, number) {
                    Some(Input::File(file)) => {
                        file.to_path().map_or(Location::Unknown, Location::Exact)
                    }
                    _ => Location::Stream,
                },
                (_, Some(own)) => {
                    match (own.strip_prefix("root"), own.strip_prefix("cwd"), process.cwd.to_path())
                    {
                        (Ok(rest), ..) => Location::Exact(Path::new("/").join(rest)),
                        (_, Ok(rest), cwd) => {
                            cwd.map_or(Location::Unknown, |cwd| Location::Exact(cwd.join(rest)))
                        }
                        _ if own.iter().count() == 1 => Location::Stream,
                        _ => Location::Unknown,
                    }
                }
                _ => Location::Exact(path),
            };
        }
        let climbs = |part: &Part| matches!(part, Part::Bytes(text) | Part::Glob(text) if text.contains_str(".."));
        match word.parts() {
            [_, rest @ ..] if rest.iter().any(climbs) => Location::Unknown,
            [Part::Unknown(Unknown::Paths(search)), rest @ ..] => {
                Location::Among { search: search.clone(), is_derived: !rest.is_empty() }
            }
            _ => match (as_search(word, process), folder_before_unknown(word, process)) {
                (Some(search), _) => Location::Among { search, is_derived: false },
                (_, Some(folder)) if !word.prefix().is_empty() => Location::Beneath(folder),
                _ => Location::Unknown,
            },
        }
    }
}

fn folder_before_unknown(word: &Word, process: &Segment) -> Option<PathBuf> {
    let end = word.prefix().rfind_byte(b'/').map_or(0, |slash| slash + 1);
    Word::from(word.prefix().get(..end)?).to_path_in(&process.cwd)
}

/// The search for all that a word with patterns or unknown plain names could stand for.
pub(super) fn as_search(word: &Word, process: &Segment) -> Option<Rc<Search>> {
    let root = folder_before_unknown(word, process)?;
    let mut pattern = b"./".to_vec();
    for part in word.skip(word.prefix().rfind_byte(b'/').map_or(0, |slash| slash + 1)).parts() {
        match part {
            Part::Bytes(text) => pattern.extend(text.iter().flat_map(|&byte| [b'\\', byte])),
            Part::Glob(text) => pattern.extend(text),
            Part::Unknown(Unknown::Name) => pattern.push(b'*'),
            Part::Unknown(_) => return None,
        }
    }
    let pattern = pattern.trim_suffix(b"\\/").to_vec();
    let depth = pattern.iter().filter(|&&byte| byte == b'/').count();
    let max_depth = if pattern.contains_str("**") { usize::MAX } else { depth };
    let search =
        Search::beneath(vec![(".".into(), root)], Filter::Path { pattern, ignore_case: false });
    Some(Rc::new(Search { min_depth: 1, max_depth, ..search }))
}
