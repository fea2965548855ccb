//! Whether a search lists a given file.

use std::path::Path;

use crate::effects::Truth;
use crate::model::{FileKind, Filter, Search, World, paths, pattern};

/// A file that a search may come across.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub path: &'a Path,
    pub kind: FileKind,
    pub tracked: Truth,
    pub ignored: Truth,
}

/// Whether the search that starts at `root`, which was written as `spelled`, lists the file.
/// With `by_ancestor`, listing a folder above the file counts too.
pub fn selects(
    search: &Search,
    (spelled, root): (&Path, &Path),
    file: Candidate,
    by_ancestor: bool,
    world: &dyn World,
) -> Truth {
    let Ok(below) = file.path.strip_prefix(root) else { return Truth::No };
    let last = below.iter().count();
    let (mut listed, mut reached) = (Truth::No, Truth::Yes);
    let (mut path, mut names) = (spelled.to_owned(), below.iter());
    for depth in 0..=last.min(search.max_depth) {
        if depth >= search.min_depth {
            let kind = if depth == last { file.kind } else { FileKind::Folder };
            let mut visit =
                Visit { path: &path, kind, file, world, selected: Truth::No, pruned: Truth::No };
            visit.test(&search.filter, reached);
            let is_wanted = visit.selected != Truth::No && (depth == last || by_ancestor);
            if is_wanted && !is_sieved_out(search, &path, kind) {
                listed = listed.max(visit.selected);
            }
            reached = reached.min(!visit.pruned);
        }
        path.extend(names.next());
    }
    listed
}

/// Whether the file's line is surely dropped, however a tool spells it.
fn is_sieved_out(search: &Search, path: &Path, kind: FileKind) -> bool {
    search.sieves.iter().any(|(expression, keeps_matches)| {
        let spelled = paths::as_bytes(path);
        let is_dropped =
            |line: &[u8]| line.is_ascii() && expression.is_match(line) != *keeps_matches;
        let bare = spelled.trim_prefix(b"./");
        [spelled, bare].into_iter().all(|line| {
            is_dropped(line) && (kind == FileKind::File || is_dropped(&[line, b"/"].concat()))
        })
    })
}

struct Visit<'a> {
    path: &'a Path,
    kind: FileKind,
    file: Candidate<'a>,
    world: &'a dyn World,
    selected: Truth,
    pruned: Truth,
}

impl Visit<'_> {
    /// `reached` says whether evaluation gets this far.
    fn test(&mut self, filter: &Filter, reached: Truth) -> Truth {
        let matches = |pattern: &[u8], text: &Path, ignore_case| {
            let options = pattern::Options { ignore_case, ..Default::default() };
            Truth::from(pattern::matches(pattern, paths::as_bytes(text), options))
        };
        match filter {
            Filter::Constant(value) => (*value).into(),
            Filter::Unknown => Truth::Maybe,
            Filter::Name { pattern, ignore_case } => {
                matches(pattern, self.path.file_name().map_or(self.path, Path::new), *ignore_case)
            }
            Filter::Path { pattern, ignore_case } => matches(pattern, self.path, *ignore_case),
            Filter::Matches(expression) => match paths::as_bytes(self.path) {
                path if path.is_ascii() => expression.is_match(path).into(),
                // What `.` matches depends on the locale.
                _ => Truth::Maybe,
            },
            Filter::Kind(kind) => (*kind == self.kind).into(),
            // A folder on the way to the file holds at least that file.
            Filter::Empty if self.kind == FileKind::Folder => Truth::No,
            Filter::Empty => {
                self.world.entry(self.file.path).is_some_and(|entry| entry.size == 0).into()
            }
            Filter::Tracked(true) => self.file.tracked,
            Filter::Tracked(false) => !self.file.tracked,
            Filter::Ignored => self.file.ignored,
            Filter::Prune => {
                self.pruned = self.pruned.max(reached);
                Truth::Yes
            }
            Filter::Select => {
                self.selected = self.selected.max(reached);
                Truth::Yes
            }
            Filter::Not(inner) => !self.test(inner, reached),
            Filter::All(all) => all
                .iter()
                .fold(Truth::Yes, |so_far, next| so_far.min(self.test(next, reached.min(so_far)))),
            Filter::Any(any) => any
                .iter()
                .fold(Truth::No, |so_far, next| so_far.max(self.test(next, reached.min(!so_far)))),
        }
    }
}
