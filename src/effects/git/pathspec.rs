//! Which files of a working tree a command's pathspecs select.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::effects::call::Call;
use crate::model::{FileKind, Word, paths, pattern};

/// No longer start of a pathspec is looked up.
const LONGEST_TOP: usize = 1024;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    pub top: PathBuf,
    included: Vec<Spec>,
    excluded: Vec<Spec>,
    /// Each pathspec names one file.
    pub is_named: bool,
    /// An unknown word made this wider than it may be.
    pub is_vague: bool,
}

/// A pathspec, made absolute.
#[derive(Clone, Debug, PartialEq)]
struct Spec {
    path: PathBuf,
    /// If it has wildcards. The folder that it starts from has none, whatever its name.
    pattern: Option<PathBuf>,
}

impl Spec {
    fn new(folder: &Path, rest: &Path) -> Self {
        let pattern = paths::as_bytes(rest).find_byteset("*?[").map(|_| {
            let mut start = Vec::new();
            pattern::push_literal(&mut start, paths::as_bytes(folder));
            paths::normalize(&paths::from_bytes(&start).join(rest))
        });
        Self { path: paths::normalize(&folder.join(rest)), pattern }
    }

    fn whole(folder: &Path) -> Self {
        Self { path: folder.to_owned(), pattern: None }
    }

    fn covers(&self, path: &Path) -> bool {
        let matches = |pattern: &PathBuf| {
            let (pattern, mut above) = (paths::as_bytes(pattern), path.ancestors());
            above.any(|it| pattern::matches(pattern, paths::as_bytes(it), Default::default()))
        };
        path.starts_with(&self.path) || self.pattern.as_ref().is_some_and(matches)
    }
}

impl Selection {
    pub fn everything(top: &Path) -> Self {
        Self { top: top.to_owned(), included: vec![Spec::whole(top)], ..Self::default() }
    }

    pub(super) fn of(call: &Call, top: &Path, pathspecs: &[Word]) -> Self {
        let cwd = paths::resolve(call.world(), &call.cwd.to_path().unwrap_or(top.to_owned()));
        let mut selection = Self { top: top.to_owned(), is_named: true, ..Self::default() };
        for word in pathspecs {
            let Some(text) = word.known() else {
                return Self { is_vague: true, ..Self::everything(top) };
            };
            let (magic, rest) = split_magic(text);
            let base = if magic.contains(&b'/') || magic.contains_str("top") { top } else { &cwd };
            let written = paths::from_bytes(rest);
            // git takes an absolute path that leads to the working tree through links.
            let mut above = written
                .ancestors()
                .filter(|it| it.is_absolute() && paths::as_bytes(it).len() <= LONGEST_TOP);
            let spelled_top = above.find(|it| paths::resolve(call.world(), it) == top);
            let inside = spelled_top.and_then(|it| written.strip_prefix(it).ok());
            let spec = inside.map_or_else(|| Spec::new(base, written), |it| Spec::new(top, it));
            let is_file =
                call.world().entry(&spec.path).is_none_or(|entry| entry.kind != FileKind::Folder);
            selection.is_named &= is_file && word.matched.is_none() && spec.pattern.is_none();
            if magic.find_byteset("!^").is_some() || magic.contains_str("exclude") {
                selection.excluded.push(spec);
            } else {
                selection.included.push(if magic.contains_str("icase") {
                    Spec::whole(base)
                } else {
                    spec
                });
            }
        }
        if selection.included.is_empty() {
            (selection.included, selection.is_named) = (vec![Spec::whole(&cwd)], false);
        }
        selection
    }

    /// Without what the `patterns` match, in the manner of `.gitignore`.
    pub(super) fn excluding<'p>(mut self, patterns: impl Iterator<Item = &'p str>) -> Self {
        for pattern in patterns.map(|it| it.trim_end_matches('/')) {
            let anywhere = (!pattern.contains('/')).then(|| Path::new("*").join(pattern));
            let forms = anywhere.into_iter().chain([pattern.trim_start_matches('/').into()]);
            self.excluded.extend(forms.map(|form| Spec::new(&self.top, &form)));
        }
        self
    }

    pub fn contains(&self, path: &Path) -> bool {
        let covers = |spec: &Spec| spec.covers(path);
        self.included.iter().any(covers) && !self.excluded.iter().any(covers)
    }

    /// The files and folders beneath which everything selected lies.
    pub fn roots(&self) -> impl Iterator<Item = PathBuf> {
        let literal =
            |name: &&std::ffi::OsStr| name.as_encoded_bytes().find_byteset("*?[").is_none();
        self.included.iter().map(move |Spec { path, .. }| match path.strip_prefix(&self.top) {
            Ok(inside) => self.top.join(inside.iter().take_while(literal).collect::<PathBuf>()),
            Err(_) => path.clone(),
        })
    }
}

/// Splits `:(top)src`, `:!src` and `:/` into their magic and the rest.
fn split_magic(text: &[u8]) -> (&[u8], &[u8]) {
    match text {
        [b':', b'(', rest @ ..] => rest.split_once_str(")").unwrap_or((b"", text)),
        [b':', rest @ ..] => rest.split_at(rest.find_not_byteset("/!^:").unwrap_or(rest.len())),
        _ => (b"", text),
    }
}
