//! `find`: each of its actions becomes a search for the files that reach it.

use std::rc::Rc;

use crate::effects::args::Args;
use crate::effects::call::Call;
use crate::effects::lines::from_basic;
use crate::effects::{Action, Printed, WriteMode, language};
use crate::model::{Expression, FileKind, Filter, MAX_DEPTH, Search, Unknown, Word};
use crate::rules::schema::Prints;

/// The expression is read once for each action, so their number is bounded.
const MAX_ACTIONS: usize = 32;
/// Tests and options that take one value, of which nothing is modelled.
const WITH_VALUE: &str = "-amin -anewer -atime -cmin -cnewer -context -ctime -fstype -gid -group \
    -ilname -inum -links -lname -mmin -mtime -perm -samefile -size -uid \
    -used -user -xtype -files0-from";

enum Act {
    Print,
    PrintOther,
    Delete,
    Run(Vec<Word>),
    Write(Word),
}

pub fn find(call: &mut Call) {
    if call.name.starts_with("fd") {
        if call.args.vague && may_hide_exec(call) {
            call.emit(Action::Undecided);
        }
        call.words = from_fd(call);
    }
    let words = call.words.clone();
    let is_option =
        |word: &&Word| matches!(word.prefix(), b"-H" | b"-L" | b"-P" | [b'-', b'O', ..]);
    let (options, rest) = words.split_at(words.iter().take_while(is_option).count());
    let is_root = |word: &&Word| !matches!(word.prefix(), [b'-', ..] | b"(" | b"!");
    let (roots, expression) = rest.split_at(rest.iter().take_while(is_root).count());
    let roots = if roots.is_empty() { vec![".".into()] } else { roots.to_vec() };
    roots.iter().for_each(|root| call.emit(Action::Look(root.clone())));

    let follows_links = options.iter().any(|option| option.is("-L") || option.is("-H"));
    let roots = call.roots(&roots);
    let expressions = compile_expressions(call, expression);
    let found_by = |selected: Option<usize>| {
        let (parser, filter) = Parser::read(expression, &expressions, selected);
        let Parser { min_depth, max_depth, .. } = parser;
        let filter =
            if selected.is_some() { filter } else { Filter::All(vec![filter, Filter::Select]) };
        let search = |roots| Search {
            filter,
            min_depth,
            max_depth,
            follows_links,
            ..Search::beneath(roots, Filter::Unknown)
        };
        Word::unknown(
            roots.clone().map_or(Unknown::Any, |roots| Unknown::Paths(Rc::new(search(roots)))),
        )
    };

    let (parser, _) = Parser::read(expression, &expressions, None);
    if parser.confused || parser.acts.len() > MAX_ACTIONS {
        call.emit(Action::Undecided);
    }
    if parser.acts.is_empty() {
        call.prints_lines(&[found_by(None)]);
    }
    let is_alone = parser.acts.len() == 1;
    for (index, act) in parser.acts.into_iter().enumerate().take(MAX_ACTIONS) {
        let found = found_by(Some(index));
        match act {
            Act::Print if is_alone => call.prints_lines(&[found]),
            Act::Print | Act::PrintOther => {}
            Act::Delete => call.emit(Action::Delete { path: found, recursive: false }),
            Act::Run(argv) => {
                if is_alone && lists_matching_files(call, &argv) {
                    call.prints(Printed::Kind(Prints::Nothing));
                }
                call.emit(Action::Run(
                    argv.iter().map(|word| word.replace(b"{}", &found)).collect(),
                ));
            }
            Act::Write(path) => call.write(&path, WriteMode::Replace),
        }
    }
}

/// Whether a command is like `grep -l`, whose output is a listing however often it runs.
fn lists_matching_files(call: &Call, argv: &[Word]) -> bool {
    let Some((program, words)) = argv.split_first() else { return false };
    let name = program.as_str().filter(|name| matches!(*name, "grep" | "egrep" | "fgrep"));
    let grep = name.and_then(|name| call.scene.rules().tool(name));
    grep.is_some_and(|grep| Args::parse(words, &[&grep]).has("-l -L"))
}

/// The pattern of each `-regex` that can be followed, by how many words come after it.
fn compile_expressions(call: &Call, words: &[Word]) -> Vec<(usize, Expression)> {
    const MOST: usize = 16;
    let (mut dialect, mut compiled) = ("emacs", Vec::new());
    for (at, pair) in words.windows(2).enumerate() {
        let [test, value] = pair else { continue };
        if test.is("-regextype") {
            dialect = value.as_str().unwrap_or_default();
        }
        let Some(text) = value.as_str().filter(|_| test.is("-regex") || test.is("-iregex")) else {
            continue;
        };
        let source = match dialect {
            "posix-extended" | "posix-egrep" | "egrep" => text.to_owned(),
            // Those are the characters on which the other dialects differ.
            "emacs" | "posix-basic" | "sed" | "grep" if !text.contains(['+', '?', '{']) => {
                from_basic(text)
            }
            _ => continue,
        };
        if compiled.len() < MOST {
            let whole = call.scene.expression(&format!("^({source})$"), test.is("-iregex"));
            compiled.extend(whole.map(|it| (words.len() - at - 2, it)));
        }
    }
    compiled
}

/// `rimraf` and its kin, which expand the patterns that the shell has left alone.
pub fn delete_globs(call: &mut Call) {
    let wanted = call.args.operands.iter().filter(|it| !it.prefix().starts_with(b"!"));
    for pattern in wanted.flat_map(alternatives).collect::<Vec<_>>() {
        call.emit(Action::Delete { path: language::glob(&pattern, &call.cwd), recursive: true });
    }
}

/// What `a/{b,c}` stands for. A pattern with other braces stays whole, and may match any name.
fn alternatives(pattern: &Word) -> Vec<Word> {
    const MAX_ALTERNATIVES: usize = 64;
    let pieces = pattern.split(|byte| byte == b'{' || byte == b'}');
    let [before, choices, after] = pieces.as_slice() else { return vec![pattern.clone()] };
    match choices.split(|byte| byte == b',') {
        choices if choices.len() > MAX_ALTERNATIVES => vec![pattern.clone()],
        choices => choices.iter().map(|choice| Word::join([before, choice, after], b"")).collect(),
    }
}

/// Whether an unknown word of `fd`'s stands before a program's name, and so may be `-x`.
fn may_hide_exec(call: &Call) -> bool {
    let is_program = |word: &Word| {
        word.as_str().is_some_and(|name| call.scene.rules().tool(name).is_some())
            && !call.is_folder(word)
    };
    let mut pairs = call.args.operands.windows(2);
    !call.args.has("-x") && pairs.any(|it| matches!(it, [a, b] if a.is_open() && is_program(b)))
}

/// The arguments with which `find` would do at least what `fd [PATTERN] [ROOT...] -x ...` does.
fn from_fd(call: &Call) -> Vec<Word> {
    let is_exec =
        |word: &Word| matches!(word.as_str(), Some("-x" | "-X" | "--exec" | "--exec-batch"));
    let command = call.words.splitn(2, is_exec).nth(1).unwrap_or_default();
    let own = call.args.operands.len().saturating_sub(command.len());
    let mut words = call.args.operands.get(1..own).unwrap_or_default().to_vec();
    words.extend(call.args.values("--search-path").cloned());
    if call.args.has("-a --absolute-path") {
        words.extend(words.is_empty().then(|| call.cwd.clone()));
        words = words.iter().map(|root| call.absolute(root)).collect();
    }
    words.extend(
        ["-mindepth", "1", "-perm", "", "!", "-path", "*/.git/*", "!", "-name", ".git"]
            .map(Word::from),
    );
    if let [extension] = call.args.values("-e").collect::<Vec<_>>().as_slice() {
        words.extend(["-iname".into(), Word::join([&"*.".into(), *extension], b"")]);
    }
    if !command.is_empty() {
        let has_placeholder = command.iter().any(|word| word.prefix().contains(&b'{'));
        words.extend(["-exec".into()].into_iter().chain(command.iter().cloned()));
        words.extend((!has_placeholder).then(|| "{}".into()));
    }
    words
}

struct Parser<'a> {
    rest: &'a [Word],
    expressions: &'a [(usize, Expression)],
    /// The action that becomes [`Filter::Select`].
    selected: Option<usize>,
    acts: Vec<Act>,
    min_depth: usize,
    max_depth: usize,
    /// An unknown word stands where an action could.
    confused: bool,
}

impl<'a> Parser<'a> {
    fn read(
        rest: &'a [Word],
        expressions: &'a [(usize, Expression)],
        selected: Option<usize>,
    ) -> (Self, Filter) {
        let (acts, max_depth) = (Vec::new(), usize::MAX);
        let mut parser =
            Self { rest, expressions, selected, acts, min_depth: 0, max_depth, confused: false };
        // Both sides of a comma are evaluated, whatever the first gives.
        let mut sides = Vec::new();
        while !parser.rest.is_empty() {
            sides.push(Filter::Any(vec![parser.alternatives(0), Filter::Constant(true)]));
            parser.next();
        }
        let filter = match sides.as_mut_slice() {
            [Filter::Any(only)] => only.swap_remove(0),
            _ => Filter::All(sides),
        };
        (parser, filter)
    }

    fn next(&mut self) -> Option<&'a Word> {
        self.rest.split_off_first()
    }

    fn at(&self, names: &[&str]) -> bool {
        self.rest.first().is_some_and(|word| names.iter().any(|name| word.is(name)))
    }

    fn alternatives(&mut self, depth: usize) -> Filter {
        let mut alternatives = Vec::new();
        loop {
            let mut all = Vec::new();
            while !self.rest.is_empty() && !self.at(&["-o", "-or", ")", ","]) {
                all.push(self.primary(depth));
            }
            alternatives.push(Filter::All(all));
            if !self.at(&["-o", "-or"]) {
                return Filter::Any(alternatives);
            }
            self.next();
        }
    }

    fn primary(&mut self, depth: usize) -> Filter {
        let Some(name) = self.next().and_then(Word::as_str).filter(|_| depth < MAX_DEPTH) else {
            self.confused = true;
            return Filter::Unknown;
        };
        match name {
            "(" => {
                let inner = self.alternatives(depth + 1);
                self.next();
                inner
            }
            "!" | "-not" => Filter::Not(Box::new(self.primary(depth + 1))),
            "-name" | "-iname" | "-path" | "-ipath" | "-wholename" | "-iwholename" => {
                let Some(pattern) = self.next().and_then(Word::known) else {
                    return Filter::Unknown;
                };
                let (pattern, ignore_case) = (pattern.to_vec(), name.starts_with("-i"));
                match name {
                    "-name" | "-iname" => Filter::Name { pattern, ignore_case },
                    _ => Filter::Path { pattern, ignore_case },
                }
            }
            "-regex" | "-iregex" => {
                self.next();
                let compiled = self.expressions.iter().find(|(after, _)| *after == self.rest.len());
                compiled.map_or(Filter::Unknown, |(_, it)| Filter::Matches(it.clone()))
            }
            "-regextype" => {
                self.next();
                Filter::Constant(true)
            }
            "-type" => match self.next().and_then(Word::as_str) {
                Some("f") => Filter::Kind(FileKind::File),
                Some("d") => Filter::Kind(FileKind::Folder),
                Some("l") => Filter::Kind(FileKind::Link),
                Some("s" | "p" | "b" | "c") => Filter::Kind(FileKind::Special),
                _ => Filter::Unknown,
            },
            "-xtype" if self.at(&["l"]) => {
                self.next();
                Filter::All(vec![Filter::Kind(FileKind::Link), Filter::Unknown])
            }
            "-mindepth" | "-maxdepth" => {
                let limit = if name == "-mindepth" { 0 } else { usize::MAX };
                let limit =
                    self.next().and_then(|word| word.as_str()?.parse().ok()).unwrap_or(limit);
                *(if name == "-mindepth" { &mut self.min_depth } else { &mut self.max_depth }) =
                    limit;
                Filter::Constant(true)
            }
            "-empty" => Filter::Empty,
            // `-delete` implies `-depth`, under which `-prune` does nothing.
            "-prune" if self.rest.iter().any(|word| word.is("-delete")) => Filter::Constant(true),
            "-prune" => Filter::Prune,
            "-false" => Filter::Constant(false),
            "-a" | "-and" | "-true" | "-depth" | "-xdev" | "-mount" | "-quit" => {
                Filter::Constant(true)
            }
            "-print" | "-print0" => self.act(Act::Print),
            "-ls" => self.act(Act::PrintOther),
            "-printf" => {
                self.next();
                self.act(Act::PrintOther)
            }
            "-delete" => self.act(Act::Delete),
            "-fprint" | "-fprint0" | "-fls" | "-fprintf" => {
                let file = self.next().cloned().unwrap_or_default();
                if name == "-fprintf" {
                    self.next();
                }
                self.act(Act::Write(file))
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let mut argv: Vec<Word> = Vec::new();
                while let Some(word) = self.next() {
                    if word.is(";") || word.is("+") && argv.last().is_some_and(|last| last.is("{}"))
                    {
                        break;
                    }
                    argv.push(word.clone());
                }
                Filter::All(vec![self.act(Act::Run(argv)), Filter::Unknown])
            }
            _ => {
                if name.starts_with("-newer") || WITH_VALUE.split(' ').any(|test| test == name) {
                    self.next();
                }
                Filter::Unknown
            }
        }
    }

    fn act(&mut self, act: Act) -> Filter {
        let is_selected = self.selected == Some(self.acts.len());
        self.acts.push(act);
        if is_selected { Filter::Select } else { Filter::Constant(true) }
    }
}
