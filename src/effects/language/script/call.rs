//! What the functions in the languages' tables do.

use bstr::ByteSlice;

use super::value::{Arguments, Kind, State, Value};
use super::{Language, Machine, methods};
use crate::effects::language::{run, sql};
use crate::effects::{Action, WriteMode};
use crate::model::{Taint, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Call {
    // Names that are values, not functions.
    Environment,
    /// The program's arguments, after this many of the interpreter's own.
    Argv(usize),
    Stdin,
    /// The line of input that `-n` has read.
    Line,

    ScriptFile,
    ScriptFolder,
    Constant(&'static str),
    /// Another name for a module.
    Module(&'static str),

    // Files.
    /// `(path, options)`
    Delete,
    DeleteTree,
    /// `(path, ...)`
    DeleteEach,
    DeleteTrees,
    /// `(patterns)`, with all that lies beneath their matches.
    DeleteMatches,
    /// `(path, mode)`
    Open,
    /// Perl's `open(handle, mode, path)`.
    OpenHandle,
    Read,
    /// `(path, contents)`
    Write(WriteMode),
    /// R's writers, whose file is named or at this position. Without one, they print.
    Output(Option<usize>),
    /// `(contents, stream)`
    Dump,
    /// Changes the mode or owner of the argument at this position.
    Attributes(usize),
    /// `(archive, folder)`
    Extract,
    /// Python's `fileinput`: reads the files or else standard input, and may edit them.
    Lines,
    Rename,
    CopyFile,
    Link,
    MakeFolder,
    ChangeFolder,
    /// Does to its arguments what this command does, if they are known.
    Like(&'static [&'static str]),
    LoadDotenv,
    ReadDotenv,

    // Paths.
    Path,
    Join,
    /// Joins without starting again at an absolute name.
    Append,
    Parent,
    BaseName,
    Home,
    WorkingFolder,
    /// Expands `~` and `$HOME`.
    Expand,
    Temporary,
    TemporaryFolder,
    Glob,
    List,
    /// PowerShell's `Get-ChildItem`.
    Children,
    /// Python's `os.walk`.
    Walk,
    Find,

    // Processes.
    /// `(text, options)`
    Shell,
    /// Python's `subprocess`: a list, or text with `shell=True`.
    Subprocess,
    /// `(program, arguments, options)`
    Spawn,
    /// One argument is shell text; several are a program and its arguments.
    System,
    /// `(program, argv...)`, where `argv` starts with the program's name.
    Exec,
    /// `(pid, signal)`, or the other way round if the process is at position 1.
    Kill(usize),
    /// Lists processes: all of them, unless it is given a name.
    Processes,
    /// PowerShell's `Stop-Process`.
    StopProcess,
    Fork,
    Evaluate,

    // Networks and services.
    /// An HTTP request whose URL is at this position.
    Request(usize),
    DeleteRequest,
    /// Builds a request that is sent later.
    Prepare,
    /// `(url, path)`
    Download,
    /// `(host, port)`, in any order or shape.
    Connect,
    Send,
    /// Gives an object whose methods are in the table under this name.
    Object(&'static str),
    /// Opens a database, which matters unless it is in memory or temporary.
    Database,
    Sql,
    /// `(database, text)`
    SqlOn,
    /// `(filter)`, which takes every record if it is empty or left out.
    DeleteRecords,
    /// Sequelize's `sync(options)`, which with `force` drops each table first.
    SyncSchema,
    /// `(condition)`. Gives the table's object of this name if the condition spares no row.
    Where(&'static str),
    /// Goes through all the rows of a table.
    Rows,
    /// Ruby's `delete_by(condition)`.
    DeleteWhere,
    /// Its arguments go after these words of a command.
    Command(&'static [&'static str]),
    /// Gives a client whose methods are the verbs of `aws`.
    AwsClient,
    Hazard(&'static str, &'static str),

    // Values.
    Print,
    /// Gives its first argument.
    Same,
    /// Gives the argument of this name, or else the first.
    Option(&'static str),
    /// Gives its arguments as a list.
    Vector,
    /// Joins its arguments with this text, unless `sep` names another.
    Paste(&'static str),
    /// Gives something unknown that holds what its arguments held.
    Convert,
    /// Gives something that reveals nothing of its arguments.
    Measure,
    Decode,
    /// Node's `Buffer.from(text, encoding)`.
    Recode,
    /// Splits text into words.
    Split,
    /// Gives a number or a plain name.
    Plain,
    Format,
    /// Gives the members of a list, or the keys of a map.
    Keys,
    Entries,
    /// `(function, values)`, in either order.
    Map,
    /// Perl's `map { ... } values`.
    MapBlock,
    /// `(separator, values)`
    JoinText,
    /// Perl's `shift`.
    Shift,
    Getenv,
    Input,
    Import,
    /// Ruby's `include`.
    OpenModule,
    /// `(object, name)`
    Member,
}

impl Machine<'_> {
    pub(super) fn call_value(&mut self, callee: &Value, arguments: &Arguments) -> Value {
        callee.map(|callee| match &callee.kind {
            Kind::Function(function) => self.call_function(function, arguments),
            Kind::Foreign(name) => {
                let result = match self.language.call(name) {
                    Some(Call::Map) => return self.call(Call::Map, arguments),
                    Some(call) => self.call(call, arguments),
                    None => self.call_unlisted(name, arguments),
                };
                let result = result.tainted(&callee.taint);
                self.call_back(arguments, &result);
                result
            }
            _ => {
                let result = arguments.blurred().tainted(&callee.taint);
                self.call_back(arguments, &result);
                result
            }
        })
    }

    /// `input |> name(arguments)`
    pub(super) fn pipe(&mut self, input: Value, name: &str, mut arguments: Arguments) -> Value {
        let callee = self.variable(name).unwrap_or_else(|| self.global(name));
        match self.language.call(name) {
            Some(Call::Spawn) => {
                self.emit(Action::SetInput(input.word()));
                return self.call_value(&callee, &arguments).tainted(&input.taint);
            }
            Some(Call::Write(_)) if self.language == Language::PowerShell => {
                arguments.positional = vec![arguments.get(0, &["path"]), input];
            }
            _ => arguments.positional.insert(0, input),
        }
        self.call_value(&callee, &arguments)
    }

    /// Calls each function among the arguments, with `given` for all of its parameters.
    pub(super) fn call_back(&mut self, arguments: &Arguments, given: &Value) {
        for argument in arguments.all() {
            if let Kind::Function(function) = &argument.kind
                && (self.language != Language::Python || function.state.get() == State::Uncalled)
            {
                self.call_function(function, &Arguments::of([given.clone(), given.clone()]));
            }
        }
    }

    fn call_unlisted(&mut self, name: &str, arguments: &Arguments) -> Value {
        if let Some((service, method)) = name.strip_prefix("<aws>.").and_then(|n| n.split_once('.'))
        {
            let dry_run = arguments
                .option(&["DryRun"])
                .filter(|it| matches!(&it.kind, Kind::Foreign(name) if &**name == "True"));
            self.emit(run(
                &["aws", service, &method.replace('_', "-")],
                dry_run.map(|_| "--dry-run".into()),
            ));
        }
        // As in `Thread(target=f, args=(x,))` and `atexit.register(f, x)`.
        let callee = arguments.get(0, &["target"]);
        let given = arguments.option(&["args"]).cloned().unwrap_or_else(|| arguments.rest(1));
        let given = methods::spread(&given);
        let is_known = match &callee.kind {
            Kind::Foreign(name) => self.language.call(name).is_some(),
            kind => matches!(kind, Kind::Function(_)),
        };
        if self.language == Language::Python && is_known && !given.is_empty() {
            self.nested(|machine| machine.call_value(&callee, &Arguments::of(given)));
        }
        // A client that is given a key does not hand it back.
        Value::unknown().tainted(&Taint { secret: None, ..arguments.blurred().taint })
    }

    pub(super) fn call(&mut self, call: Call, arguments: &Arguments) -> Value {
        let first = arguments.at(0);
        match call {
            Call::Print => self.print_values(arguments),
            Call::Evaluate if self.language == Language::JavaScript => {
                return self.evaluate(&arguments.rest(0).element());
            }
            Call::Evaluate => return self.evaluate(&first),
            Call::Object(name) => return Value::foreign(name),
            Call::Database if arguments.all().take(2).any(|name| sql::is_scratch(&name.word())) => {
            }
            Call::Database => return Value::foreign("<database>"),
            Call::DeleteRecords => {
                let filter = first.field("where").unwrap_or(&first);
                if arguments.positional.is_empty() && arguments.named.is_empty()
                    || matches!(&filter.kind, Kind::Record(fields) if fields.is_empty())
                {
                    self.emit(Action::hazard("database-loss", "It deletes every record."));
                }
            }
            Call::SyncSchema if arguments.option(&["force"]).is_some_and(Value::is_true) => {
                self.emit(Action::hazard("database-loss", "It drops every table."));
            }
            Call::Where(table) if spares_no_row(arguments) => return Value::foreign(table),
            Call::Rows => {
                let text = self.code.text.prefix();
                let tests = ["if", "unless", "case", "select", "reject", "&&", "? "];
                if self.spend(text.len() / 32) && !tests.iter().any(|it| text.contains_str(it)) {
                    return Value::each(Value::foreign("<row>"));
                }
            }
            Call::DeleteWhere if spares_no_row(arguments) => {
                self.emit(Action::hazard("database-loss", "It deletes every row of a table."));
            }
            Call::Command(start) => {
                let vectors = arguments.rest(0).vectors();
                vectors.into_iter().for_each(|words| self.emit(run(start, words)));
            }
            Call::Sql => {
                let actions = first.words().into_iter().flat_map(|text| sql::statements(&text));
                actions.for_each(|action| self.emit(action));
            }
            Call::SqlOn if matches!(first.kind, Kind::Foreign(_)) => {
                return self.call(Call::Sql, &Arguments::of([arguments.at(1)]));
            }
            Call::AwsClient => {
                let service = first.as_str().map(|name| if name == "s3" { "s3api" } else { name });
                return Value::foreign(&format!("<aws>.{}", service.unwrap_or("service")));
            }
            Call::Hazard(name, detail) => self.emit(Action::hazard(name, detail)),
            Call::Same => return first,
            Call::Option(name) => return arguments.get(0, &[name]),
            Call::Vector => return arguments.rest(0),
            Call::Paste(separator) => {
                let separator = arguments
                    .option(&["sep"])
                    .cloned()
                    .unwrap_or_else(|| Word::from(separator).into());
                let texts = arguments.positional.iter().map(Value::any_one);
                let paste =
                    |all: Value, text| self.afford(all.concatenate(&separator).concatenate(&text));
                return texts.reduce(paste).unwrap_or(first);
            }
            Call::Convert => return arguments.blurred(),
            Call::Measure => return Value::unknown(),
            Call::Decode => return methods::decoded(&arguments.blurred()),
            Call::Recode
                if matches!(arguments.at(1).as_str(), Some("base64" | "base64url" | "hex")) =>
            {
                return methods::decoded(&first);
            }
            Call::Recode => return first.blurred(),
            Call::Split => {
                let words = first.as_str().and_then(shlex::split);
                let words = words.map(|words| {
                    Value::list(words.iter().map(|word| Word::from(word.as_str()).into()))
                });
                return words.unwrap_or_else(Value::unknown).tainted(&first.taint);
            }
            Call::Plain => return Value::plain(),
            Call::Format => {
                return methods::format(
                    &first,
                    &Arguments::of(methods::spread(&arguments.rest(1))),
                );
            }
            Call::Keys => return Value::each(first.element()),
            Call::Entries => return self.entries(&first),
            Call::Map => {
                // PHP names a function with a string.
                let name = first.as_str().filter(|_| self.language == Language::Php);
                let first = name.map_or(first.clone(), Value::foreign);
                let is_function = matches!(first.kind, Kind::Foreign(_) | Kind::Function(_));
                let second = arguments.at(1);
                let (function, values) =
                    if is_function { (first, second) } else { (second, first) };
                let member =
                    if self.language.prints_values() { values.any_one() } else { values.element() };
                return Value::each(self.call_value(&function, &Arguments::of([member])));
            }
            Call::JoinText => return methods::join_text(&arguments.rest(1), &first),
            Call::Shift => {
                let values = self.variable("$_").unwrap_or_else(|| self.foreign("$ARGV"));
                return if arguments.positional.is_empty() { values } else { first }.element();
            }
            Call::Getenv if arguments.positional.is_empty() => {
                return self.call(Call::Environment, arguments);
            }
            Call::Getenv => return self.getenv_or(arguments),
            Call::Environment => {
                return Value::from(Kind::Environment).tainted(&self.environment_taint());
            }
            Call::Input => return self.stdin(),
            Call::Import => return self.import_module(&first),
            Call::OpenModule => {
                if let Kind::Foreign(module) = &first.kind {
                    self.open_module(module);
                }
            }
            Call::Member => return self.index(&first, &arguments.at(1)),
            _ => {
                let result = self.call_on_files(call, arguments);
                let result = result.or_else(|| self.call_on_paths(call, arguments));
                let result = result.or_else(|| self.call_on_processes(call, arguments));
                let result = result.or_else(|| self.call_on_network(call, arguments));
                return result.unwrap_or_else(Value::unknown);
            }
        }
        Value::unknown()
    }

    pub(super) fn getenv_or(&mut self, arguments: &Arguments) -> Value {
        match self.getenv(&arguments.at(0)) {
            Value { kind: Kind::Nothing, .. } => arguments.get(1, &["default"]),
            value => value,
        }
    }

    pub(super) fn print_values(&mut self, arguments: &Arguments) {
        let is_file = |value: &Value| matches!(value.kind, Kind::File(_));
        if !arguments.option(&["file"]).is_some_and(is_file) {
            self.print(arguments.blurred().word());
        }
    }

    pub(super) fn import_module(&mut self, name: &Value) -> Value {
        let Some(name) = name.as_str() else { return name.blurred() };
        if name.starts_with("http://") || name.starts_with("https://") {
            self.emit(Action::Evaluate(Word::any().tainted(&Taint::downloaded())));
        }
        let module = self.foreign(name.trim_start_matches("node:").trim_start_matches("npm:"));
        self.has_loaded_dotenv |= name == "dotenv/config";
        module
    }
}

/// Whether the condition of a query is missing, empty, or SQL that always holds.
fn spares_no_row(arguments: &Arguments) -> bool {
    let condition = arguments.at(0);
    match &condition.kind {
        _ if !arguments.named.is_empty() => false,
        Kind::Record(fields) => fields.is_empty(),
        Kind::Text(text) if !text.is_empty() => {
            !sql::statements(&Word::join([&"DELETE FROM t WHERE".into(), &**text], b" ")).is_empty()
        }
        Kind::Text(_) | Kind::Nothing => true,
        _ => arguments.positional.is_empty(),
    }
}
