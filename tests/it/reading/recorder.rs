//! A folder with stub programs in it, seen both by the evaluator and by real bash.
//!
//! `p` records its arguments and succeeds. The evaluator is not told what the others do: `maybe N`
//! exits with `N`, and `say` prints its arguments.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::rc::Rc;

use guardsh::eval::{self, Budget, Outcome, Presence, Problem, Runner, Shell, Status};
use guardsh::model::{
    Entry, FileKind, Part, Repository, Segment, SegmentKind, Taint, Unknown, Word, World,
};

use crate::fixture::TOKEN;

pub struct Stage {
    _folder: tempfile::TempDir,
    pub root: PathBuf,
}

/// A folder and the arguments of `p`, each followed by a NUL.
pub type Sighting = Vec<u8>;

impl Stage {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let stage = Self { root: folder.path().canonicalize().unwrap(), _folder: folder };
        for file in ["a.txt", "b.txt", "c.rs", ".hidden", "d/e.txt", "d/sub/f.txt", "two words/g"] {
            stage.write(file, "");
        }
        stage.write("lines", "one two\n three \\x\nlast");
        stage.write("lib.sh", "from_lib=$1\nlib() { p lib \"$@\" \"${BASH_SOURCE[0]}\"; }\n");
        symlink("d/sub", stage.root.join("work/link")).unwrap();
        let record = r#"printf '%s\0' "$(pwd -P)" "$@" '<end>' >>"$STAGE/log""#;
        for (name, body) in
            [("p", record), ("maybe", "exit \"$1\""), ("say", r#"printf '%s\n' "$*""#)]
        {
            let path = stage.write(&format!("../bin/{name}"), &format!("#!/bin/sh\n{body}\n"));
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        stage
    }

    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.root.join("work").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    fn environment(&self) -> Vec<(&'static str, String)> {
        let root = self.root.to_str().unwrap();
        vec![
            ("PATH", format!("{root}/bin")),
            ("HOME", format!("{root}/work/d")),
            ("STAGE", root.into()),
            ("LC_ALL", "C.UTF-8".into()),
            ("API_TOKEN", TOKEN.into()),
        ]
    }

    /// Really runs `script`, with nothing on `PATH` but the stubs.
    pub fn observe(&self, script: &str) -> Vec<Sighting> {
        let log = self.root.join("log");
        fs::write(&log, "").unwrap();
        let mut bash = Command::new("/bin/bash");
        bash.args(["--norc", "-c", script]).env_clear().envs(self.environment());
        bash.current_dir(self.root.join("work")).stdin(Stdio::null()).output().unwrap();
        let log = fs::read(log).unwrap();
        let records = bstr::ByteSlice::split_str(&log[..], "<end>\0");
        records.filter(|record| !record.is_empty()).map(<[u8]>::to_vec).collect()
    }

    pub fn read(&self, code: impl Into<Word>, on_disk: bool) -> Reading<'_> {
        let mut reading = Reading {
            stage: self,
            budget: Budget::default(),
            segments: Vec::new(),
            problems: Vec::new(),
        };
        let cwd = self.root.join("work").as_path().into();
        let process = Segment { cwd, on_disk, ..Segment::default() };
        let arguments = vec!["/bin/bash".into()];
        eval::evaluate(
            Shell { code: code.into(), arguments, process, ..Shell::default() },
            &mut reading,
        );
        reading
    }
}

pub struct Reading<'a> {
    stage: &'a Stage,
    budget: Budget,
    pub segments: Vec<Segment>,
    pub problems: Vec<Problem>,
}

impl Reading<'_> {
    pub fn programs(&self) -> impl Iterator<Item = &Segment> {
        self.segments.iter().filter(|segment| matches!(segment.kind, SegmentKind::Program))
    }

    pub fn calls_of_p(&self) -> impl Iterator<Item = &Segment> {
        self.programs().filter(|segment| segment.argv[0].is("p"))
    }

    /// The sightings that are expected, with whatever is unknown in them.
    pub fn predictions(&self) -> Vec<Word> {
        let predict = |segment: &Segment| {
            let real = segment.cwd.to_path().and_then(|path| path.canonicalize().ok());
            let mut all = real.map_or_else(|| segment.cwd.clone(), |path| path.as_path().into());
            all.push_bytes(b"\0");
            for word in &segment.argv[1..] {
                all.append(word);
                // What could be anything could also be no argument at all.
                all.push_bytes(if word.parts() == Word::any().parts() { b"" } else { b"\0" });
            }
            all
        };
        self.calls_of_p().map(predict).collect()
    }
}

/// Whether the text is one of those that `parts` stand for.
pub fn covers(parts: &[Part], text: &[u8]) -> bool {
    let Some((first, rest)) = parts.split_first() else { return text.is_empty() };
    match first {
        Part::Bytes(bytes) => text.strip_prefix(&bytes[..]).is_some_and(|text| covers(rest, text)),
        Part::Unknown(Unknown::Name) => {
            let longest = text.iter().take_while(|&&byte| byte != b'/').count();
            (1..=longest).any(|length| covers(rest, &text[length..]))
        }
        // `echo $(...) b` prints no space if the substitution is empty.
        Part::Unknown(Unknown::Any) if matches!(rest, [Part::Bytes(next), ..] if next[0] == b' ') =>
        {
            let Part::Bytes(next) = &rest[0] else { unreachable!() };
            let unspaced = [&[Part::Bytes(next[1..].into())], &rest[1..]].concat();
            (0..=text.len()).any(|length| covers(&unspaced, &text[length..]))
        }
        _ => (0..=text.len()).any(|length| covers(rest, &text[length..])),
    }
}

impl Runner for Reading<'_> {
    fn world(&self) -> &dyn World {
        self.stage
    }

    fn budget(&mut self) -> &mut Budget {
        &mut self.budget
    }

    fn run(&mut self, segment: Segment) -> Outcome {
        let name = segment.argv.first().and_then(Word::as_str).unwrap_or_default().to_owned();
        let id = self.segments.len();
        self.segments.push(segment);
        let output = match name.as_str() {
            "p" => return Outcome { status: Status::Success, ..Outcome::default() },
            "maybe" => Word::default(),
            "fetch" => Word::any().tainted(&Taint::downloaded()),
            "fresh" => Word::join(
                &["/tmp/tmp.".into(), Word::unknown(Unknown::Fresh(1)), "\n".into()],
                b"",
            ),
            _ => Word::any(),
        };
        Outcome { output, status: Status::Unknown, remember: (name == "backup").then_some(id) }
    }

    fn contents(&mut self, path: &Path) -> Option<(Word, bool)> {
        Some((fs::read(path).ok()?.into(), true))
    }

    fn files_may_have_appeared(&self) -> bool {
        self.programs().any(|segment| segment.argv[0].is("make"))
    }

    fn presence(&self, _: &Path) -> Presence {
        if self.files_may_have_appeared() { Presence::Likely } else { Presence::Intact }
    }

    fn report(&mut self, problem: Problem) {
        self.problems.push(problem);
    }
}

fn kind(kind: fs::FileType) -> FileKind {
    match () {
        () if kind.is_dir() => FileKind::Folder,
        () if kind.is_symlink() => FileKind::Link,
        () if kind.is_file() => FileKind::File,
        () => FileKind::Special,
    }
}

impl World for Stage {
    fn variable(&self, name: &[u8]) -> Option<Vec<u8>> {
        self.variables().into_iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }

    fn variables(&self) -> Vec<(Vec<u8>, Vec<u8>)> {
        self.environment().into_iter().map(|(name, value)| (name.into(), value.into())).collect()
    }

    fn home_of(&self, _: &[u8]) -> Option<PathBuf> {
        None
    }

    fn entry(&self, path: &Path) -> Option<Entry> {
        let found = path.symlink_metadata().ok()?;
        let executable = found.permissions().mode() & 0o111 != 0;
        Some(Entry { kind: kind(found.file_type()), size: found.len(), executable })
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        path.read_link().ok()
    }

    fn list(&self, folder: &Path, limit: usize) -> Option<Vec<(OsString, FileKind)>> {
        let entries = folder.read_dir().ok()?.flatten().take(limit + 1);
        Some(
            entries
                .filter_map(|entry| Some((entry.file_name(), kind(entry.file_type().ok()?))))
                .collect(),
        )
    }

    fn read(&self, path: &Path, _: usize) -> Option<Vec<u8>> {
        fs::read(path).ok()
    }

    fn repository(&self, _: &Path) -> Option<Rc<dyn Repository>> {
        None
    }

    fn made_by_agent(&self, _: &Path) -> bool {
        false
    }

    fn is_guard_process(&self, _: i32) -> bool {
        false
    }
}
