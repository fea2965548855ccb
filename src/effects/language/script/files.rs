//! Calls that name, read, write and delete files.

use bstr::ByteSlice;

use super::value::{Arguments, Kind, Value};
use super::{Call, Language, Machine, listing};
use crate::effects::language::run;
use crate::effects::{Action, WriteMode};
use crate::model::{FileKind, Part, Taint, Unknown, Word};

const PATH: &[&str] = &["path", "file", "filename", "name", "src", "top", "from"];

impl Machine<'_> {
    pub(super) fn call_on_files(&mut self, call: Call, arguments: &Arguments) -> Option<Value> {
        let path = arguments.get(0, PATH);
        match call {
            Call::Delete => {
                self.delete(&path, arguments.option(&["recursive"]).is_some_and(Value::is_true));
            }
            Call::DeleteTree => self.delete(&path, true),
            Call::DeleteEach | Call::DeleteTrees => {
                let paths = match self.variable("$_") {
                    _ if !arguments.positional.is_empty() => arguments.rest(0),
                    topic => topic.unwrap_or_else(|| self.stdin().element()),
                };
                self.delete(&paths, call == Call::DeleteTrees);
            }
            Call::DeleteMatches => {
                let patterns = arguments.option(&["x"]).unwrap_or(&path);
                let found = self.call(Call::Glob, &Arguments::of([patterns.clone()]));
                self.delete(&found, true);
            }
            Call::Open => {
                return Some(self.open(&path, &arguments.get(1, &["mode", "flags", "open"])));
            }
            Call::OpenHandle => self.open_handle(arguments),
            Call::Read => return Some(self.read(&path)),
            Call::Write(mode) => {
                let appends = arguments.option(&["flag", "mode"]).and_then(Value::as_str) == Some("a")
                    || arguments.option(&["append"]).is_some_and(Value::is_true)
                    || arguments.all().any(|flag| matches!(&flag.kind, Kind::Foreign(name) if &**name == "file_append"));
                self.write(&path, if appends { WriteMode::Append } else { mode });
                self.carry(&path.word(), &arguments.get(1, &["value"]));
            }
            Call::Output(position) => {
                let file = arguments.get(position.unwrap_or(usize::MAX), &["file", "con", "path"]);
                match &file.kind {
                    Kind::File(open) => self.carry(open, &arguments.blurred()),
                    Kind::Text(_) | Kind::OneOf(_) if !file.word().is_empty() => {
                        let positional = vec![file, arguments.blurred()];
                        let named = arguments.named.clone();
                        self.call(
                            Call::Write(WriteMode::Replace),
                            &Arguments { positional, named },
                        );
                    }
                    _ => self.print_values(arguments),
                }
            }
            Call::Dump => match &arguments.at(1).kind {
                Kind::File(file) => self.carry(file, &path),
                Kind::Foreign(_) => self.print(path.word()),
                _ => return Some(path.blurred()),
            },
            Call::Attributes(position) => {
                self.write(&arguments.at(position), WriteMode::Attributes { recursive: false });
            }
            Call::Extract => {
                self.write(&arguments.get(1, &["dst", "extract_dir", "exdir"]), WriteMode::Fill)
            }
            Call::Lines => match arguments.get(0, &["files"]).any_one() {
                files if arguments.option(&["inplace"]).is_some_and(Value::is_true) => {
                    self.write(&files, WriteMode::Edit)
                }
                files if files.is_true() => return Some(self.read(&files)),
                _ => return Some(self.stdin()),
            },
            Call::Rename | Call::CopyFile | Call::Link | Call::Like(_) => {
                self.transfer(call, &path, &arguments.get(1, &["dst", "target", "to"]));
            }
            Call::MakeFolder => {
                let known = path.words().into_iter().filter(|path| path.known().is_some());
                known.for_each(|path| self.emit(Action::MakeFolder(path)));
            }
            Call::ChangeFolder => {
                self.cwd = listing::join(&self.cwd, &path.word());
                self.emit(Action::ChangeFolder(path.word()));
            }
            Call::ReadDotenv => {
                return Some(self.read(&if path.is_true() {
                    path
                } else {
                    Word::from(".env").into()
                }));
            }
            Call::LoadDotenv => self.has_loaded_dotenv = true,
            _ => return None,
        }
        Some(Value::unknown())
    }

    pub(super) fn delete(&mut self, paths: &Value, recursive: bool) {
        for path in paths.words() {
            if !self.is_idle_guess(&path) {
                self.emit(Action::Delete { path: within_temporary(path), recursive });
            }
        }
    }

    /// Whether `word` is unknown only because its function is read without a caller.
    pub(super) fn is_idle_guess(&self, word: &Word) -> bool {
        self.is_speculating && word.parts().first() == Some(&Part::Unknown(Unknown::Any))
    }

    pub(super) fn read(&mut self, paths: &Value) -> Value {
        paths.map(|path| {
            let path = match path.kind {
                Kind::Number(0) => return self.stdin(),
                _ => path.word(),
            };
            if path.is("/dev/stdin") || path.is("php://stdin") {
                return self.stdin();
            } else if path.prefix().starts_with(b"http") && path.prefix().contains_str("://") {
                return self.call(Call::Request(0), &Arguments::of([path.into()]));
            }
            self.files_read.insert(path.to_string());
            if is_nameable(&path) {
                self.emit(Action::Read(path.clone()));
            }
            Kind::File(path.into()).into()
        })
    }

    /// A write to a path that is not known is left to the floor.
    pub(super) fn write(&mut self, paths: &Value, mode: WriteMode) {
        for path in paths.words() {
            let edits = mode == WriteMode::Replace && self.files_read.contains(&path.to_string());
            let mode = if edits { WriteMode::Edit } else { mode };
            if let Some(path) = self.written_path(path) {
                self.emit(Action::Write { path, mode });
            }
        }
    }

    /// Records that a secret or a download went into a file that has been opened for writing.
    pub(super) fn carry(&mut self, path: &Word, contents: &Value) {
        if contents.taint != Taint::default() && path.with_stand_ins().is_some() {
            self.emit(Action::Save {
                path: path.clone(),
                contents: contents.blurred().word(),
                append: true,
            });
        }
    }

    /// `path` if it is known, or else some name in its folder if that is known to be elsewhere.
    fn written_path(&self, path: Word) -> Option<Word> {
        if is_nameable(&path) {
            return (!path.is_empty() && !path.prefix().starts_with(b"php://")).then_some(path);
        }
        let folder = path.prefix().get(..=path.prefix().rfind_byte(b'/')?)?;
        let may_hold_cwd = self.cwd.prefix().starts_with(folder.strip_suffix(b"/")?);
        (folder.starts_with(b"/") && !may_hold_cwd)
            .then(|| listing::join(&folder.into(), &Word::unknown(Unknown::Name)))
    }

    pub(super) fn open(&mut self, path: &Value, mode: &Value) -> Value {
        let letters = match &mode.kind {
            Kind::Foreign(flag) if flag.contains("O_WRONLY") || flag.contains("O_RDWR") => "r+",
            Kind::Unknown | Kind::OneOf(_) => "r+",
            _ => mode.as_str().unwrap_or("r"),
        };
        // What follows a colon is an encoding or a compression.
        let letters = letters.split(':').next().unwrap_or_default();
        let mode = match letters {
            _ if letters.contains('x') => WriteMode::Touch,
            _ if letters.contains('w') => WriteMode::Replace,
            _ if letters.contains('a') => WriteMode::Append,
            _ if letters.contains('+') => {
                self.read(path);
                WriteMode::Edit
            }
            _ => return self.read(path),
        };
        self.write(path, mode);
        Kind::File(path.word().into()).into()
    }

    fn open_handle(&mut self, arguments: &Arguments) {
        let spec = Word::join(&arguments.rest(1).vectors().concat(), b" ");
        let operator = spec.prefix().iter().take_while(|byte| b"<>+|- ".contains(byte)).count();
        let (operator, mut target) =
            (spec.prefix().split_at(operator).0.trim(), spec.skip(operator));
        if arguments.positional.len() > 2 && !operator.contains(&b'|') {
            target = arguments.at(2).word();
        }
        let pieces = target.split(|byte| byte == b'|');
        let opened = match (operator, pieces.split_last()) {
            _ if operator.contains(&b'|') => self.shell(&target.into(), None),
            (b"", Some((last, command @ [_, ..])))
                if last.known().is_some_and(|end| end.trim().is_empty()) =>
            {
                self.shell(&Word::join(command, b"|").into(), None)
            }
            _ => {
                let mode = match operator {
                    b">>" | b"+>>" => "a",
                    b">" | b"+>" => "w",
                    b"+<" => "r+",
                    _ => "r",
                };
                self.open(&target.into(), &Word::from(mode).into())
            }
        };
        if let Kind::Foreign(handle) = arguments.at(0).kind {
            self.assign(handle, opened);
        }
    }

    fn transfer(&mut self, call: Call, sources: &Value, targets: &Value) {
        let targets = targets.words();
        for from in sources.words() {
            if !self.spend(targets.len()) {
                return self
                    .write(&Value::list(targets.into_iter().map(Value::from)), WriteMode::Replace);
            }
            for to in targets.iter().filter(|to| is_nameable(to)).cloned() {
                let from = from.clone();
                match call {
                    // Where it may be a folder, a file of some name is put in it.
                    Call::Like(_) if !is_nameable(&from) => {
                        self.write(&to.into(), WriteMode::Touch)
                    }
                    _ if !is_nameable(&from) => self.write(&to.into(), WriteMode::Replace),
                    Call::Like(command) => self.emit(run(command, [from, to])),
                    Call::Rename => self.emit(Action::Move { from, to }),
                    Call::Link => self.emit(Action::Link { target: from, path: to }),
                    _ => self.emit(Action::Copy { from, to }),
                }
            }
        }
    }

    pub(super) fn call_on_paths(&mut self, call: Call, arguments: &Arguments) -> Option<Value> {
        let first = arguments.get(0, &["path", "pathname", "top"]);
        let cwd = self.cwd.clone();
        // Without a folder, it is the current one that is listed.
        let folder = if first.is_true() { first.clone() } else { Word::from(".").into() };
        let listed =
            |list: &dyn Fn(&Word) -> Word| Value::each(folder.map_text(|path| list(&path)));
        Some(match call {
            Call::Path | Call::Join | Call::Append => {
                let mut path = Value::from(Word::default());
                for name in &arguments.positional {
                    path = self.afford(path.zip(name, |folder, name| {
                        let (folder, name) = (folder.word(), name.word());
                        let restarts = call != Call::Append || folder.is_empty();
                        let slash = usize::from(!restarts && name.prefix().starts_with(b"/"));
                        listing::join(&folder, &name.skip(slash)).into()
                    }));
                }
                path.map(|path| {
                    let word = Some(path.word()).filter(|word| !word.is_empty());
                    let word = word.unwrap_or_else(|| ".".into());
                    if call == Call::Path { Value::path(word) } else { word.into() }
                })
            }
            Call::Parent => first.map_text(|path| listing::parent(&path)),
            Call::BaseName => first.map(|path| listing::base_name(&path.word()).into()),
            Call::Home => self.path_value(self.home()),
            Call::WorkingFolder => self.path_value(cwd),
            Call::Expand => first.map_text(|path| self.expand_home(path)),
            Call::TemporaryFolder => Word::from("/tmp").into(),
            Call::Temporary => {
                let folder = arguments.option(&["dir"]).map_or_else(|| "/tmp".into(), Value::word);
                let prefix = first.word();
                let is_in_folder =
                    self.language == Language::JavaScript && prefix.prefix().contains(&b'/');
                let mut path =
                    if is_in_folder { prefix } else { listing::join(&folder, &Word::default()) };
                path.push(Part::Unknown(Unknown::Name));
                self.path_value(path)
            }
            Call::Glob => {
                let patterns = first.words().into_iter().map(|pattern| self.expand_home(pattern));
                let folder = arguments.option(&["cwd", "root_dir"]).map_or_default(Value::word);
                let found =
                    patterns.map(|pattern| listing::glob(&listing::join(&folder, &pattern), &cwd));
                Value::each(Value::one_of(found.map(Value::from)))
            }
            Call::Children if first.taint.secret.is_some() => first,
            Call::Children => {
                let filter = arguments.get(1, &["filter"]);
                let filter = filter.as_str().unwrap_or("*");
                listed(&|path| {
                    let is_pattern = listing::base_name(path).prefix().contains(&b'*');
                    let (mut folder, name) = match is_pattern {
                        true => (listing::parent(path), listing::base_name(path)),
                        false => (path.clone(), filter.into()),
                    };
                    if arguments.option(&["recursive"]).is_some() {
                        folder = listing::join(&folder, &"**".into());
                    }
                    listing::glob(&listing::join(&folder, &name), &cwd)
                })
            }
            Call::List | Call::Find => listed(&|folder| {
                let all = match call == Call::List && arguments.option(&["recursive"]).is_none() {
                    true => listing::children(folder, &cwd),
                    false => listing::descendants(folder, &cwd, 1, None),
                };
                let pattern = arguments.option(&["pattern"]).and_then(Value::as_str);
                pattern.and_then(|pattern| listing::with_extension(&all, pattern)).unwrap_or(all)
            }),
            Call::Walk => {
                let below = |depth, kind| {
                    listed(&|folder| listing::descendants(folder, &cwd, depth, Some(kind)))
                };
                let folder = below(0, FileKind::Folder).element();
                Value::each(Value::list([
                    folder,
                    below(1, FileKind::Folder),
                    below(1, FileKind::File),
                ]))
            }
            _ => return None,
        })
    }

    /// Only Python has functions that give path objects.
    fn path_value(&self, path: Word) -> Value {
        if self.language == Language::Python { Value::path(path) } else { path.into() }
    }

    fn home(&self) -> Word {
        let home = self.env.get(b"HOME", self.code.world);
        home.or_else(|| Some(self.code.world.home_of(b"")?.as_path().into()))
            .unwrap_or_else(Word::any)
    }

    pub(super) fn expand_home(&self, path: Word) -> Word {
        let first = path.prefix().split_str("/").next().unwrap_or_default();
        if !matches!(first, b"~" | b"$HOME" | b"${HOME}") {
            return path;
        }
        Word::join([&self.home(), &path.skip(first.len())], b"")
    }
}

fn is_nameable(path: &Word) -> bool {
    path.with_stand_ins().is_some() || path.listing().is_some()
}

/// Whatever is in a folder that the program has just made is as temporary as the folder.
fn within_temporary(path: Word) -> Word {
    match path.parts() {
        [folder @ Part::Bytes(_), name @ Part::Unknown(Unknown::Name), Part::Bytes(rest), ..]
            if rest == b"/" && path.with_stand_ins().is_none() =>
        {
            let mut made = Word::default();
            [folder, name, &Part::Bytes(b"/".into()), name]
                .into_iter()
                .for_each(|part| made.push(part.clone()));
            made
        }
        _ => path,
    }
}
