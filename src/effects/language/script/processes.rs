//! Calls that start and signal processes.

use bstr::ByteSlice;

use super::expression::skip;
use super::statement::Cursor;
use super::value::{Arguments, Kind, Value};
use super::{Call, Language, Machine, Token, methods};
use crate::effects::language::run;
use crate::effects::{Action, WriteMode};
use crate::model::{Taint, Word};

/// The object that stands for each of all processes in turn.
const ANY_PROCESS: &str = "<process>";

impl Machine<'_> {
    pub(super) fn call_on_processes(&mut self, call: Call, arguments: &Arguments) -> Option<Value> {
        let first = arguments.get(0, &["args", "cmd", "command"]);
        let folder = arguments.option(&["cwd", "chdir"]);
        let uses_shell = arguments.option(&["shell"]).is_some_and(Value::is_true);
        Some(match call {
            Call::Shell => self.shell(&first, folder),
            Call::Subprocess if uses_shell => self.shell(&first, folder),
            Call::Subprocess => self.start(&first, folder),
            // A command of PowerShell's may be one of the program's own functions.
            Call::Spawn
                if self.language == Language::PowerShell
                    && let Some(name) = first.as_str()
                    && let Some(function) = self.variable(&name.to_lowercase()) =>
            {
                let is_value = |given: &&Value| !given.word().prefix().starts_with(b"-");
                let values = arguments.positional.iter().skip(1).filter(is_value).cloned();
                self.call_value(&function, &Arguments::of(values))
            }
            Call::Spawn => {
                let options = arguments.option(&["args"]);
                let argv = options.map_or_else(
                    || arguments.rest(0),
                    |rest| Value::list([arguments.get(0, &["path", "command"]), rest.clone()]),
                );
                // R's `system2` and PowerShell's `-ArgumentList` split their words again.
                let splits = self.language == Language::R
                    || self.language == Language::PowerShell && options.is_some();
                if uses_shell || splits {
                    self.shell(&argv, folder)
                } else {
                    self.start(&argv, folder)
                }
            }
            Call::System => match arguments.rest(0) {
                Value { kind: Kind::List(only), .. }
                    if only.len() == 1 && !matches!(first.kind, Kind::List(_)) =>
                {
                    self.shell(&Value::one_of(only.iter().cloned()), folder)
                }
                argv => self.start(&argv, folder),
            },
            Call::Exec => {
                for mut argv in arguments.rest(1).vectors() {
                    argv.splice(..argv.len().min(1), [first.word()]);
                    self.start(&Value::list(argv.into_iter().map(Value::from)), None);
                }
                Value::unknown()
            }
            Call::Processes => {
                let name = arguments.get(0, &["name", "id"]);
                let is_named = self.language == Language::PowerShell
                    && arguments.all().next().is_some()
                    && name.as_str() != Some("*");
                let text = self.code.text.prefix();
                if is_named || self.spend(text.len() / 4) && picks_processes(text) {
                    return Some(Value::unknown());
                }
                Value::each(Value::foreign(ANY_PROCESS))
            }
            Call::StopProcess => {
                for name in arguments.option(&["name"]).into_iter().flat_map(Value::words) {
                    let pattern = name.replace(b"*", &".*".into());
                    self.emit(run(
                        &["pkill"],
                        [Word::join([&"^".into(), &pattern, &"$".into()], b"")],
                    ));
                }
                let process = arguments.get(0, &["id", "inputobject"]);
                self.call(Call::Kill(0), &Arguments::of([process]))
            }
            Call::Kill(position) if is_any_process(&arguments.at(position)) => {
                self.call(Call::Hazard("kill-all", ""), arguments)
            }
            Call::Kill(position) => {
                if let Kind::Number(process) = arguments.at(position).kind {
                    self.emit(run(&["kill", "-9", "--", &process.to_string()], []));
                }
                Value::unknown()
            }
            Call::Fork => {
                let text = self.code.text.prefix();
                let ends = || {
                    ["exit", "wait", "break", "exec", "last"]
                        .iter()
                        .any(|word| text.contains_str(word))
                };
                if self.in_endless_loop && self.spend(text.len() / 32) && !ends() {
                    self.emit(Action::hazard("fork-bomb", "It starts processes without end."));
                }
                Value::plain()
            }
            _ => return None,
        })
    }

    /// Gives text to the shell, and gives back what it prints.
    pub(super) fn shell(&mut self, text: &Value, folder: Option<&Value>) -> Value {
        if folder.is_some() {
            let words = ["sh", "-c"].map(|word| Word::from(word).into());
            return self.start(
                &Value::list(words.into_iter().chain([text.map_text(|text| text)])),
                folder,
            );
        }
        text.map(|text| {
            let text = text.word();
            let output = output_of(&text);
            if !text.is_empty() && !self.is_idle_guess(&text) {
                self.emit(Action::Shell(text));
            }
            output
        })
    }

    fn start(&mut self, argv: &Value, folder: Option<&Value>) -> Value {
        let mut output = Value::unknown();
        for mut argv in argv.vectors() {
            let Some(program) = argv.first().filter(|program| !self.is_idle_guess(program)) else {
                continue;
            };
            output = output.tainted(&output_of(program).taint);
            if let Some(folder) = folder.filter(|folder| !matches!(folder.kind, Kind::Nothing)) {
                argv.splice(..0, ["env".into(), "-C".into(), folder.word()]);
            }
            self.emit(Action::Run(argv));
        }
        output
    }

    /// Evaluating a file's text is running that file.
    pub(super) fn run_file(&mut self, path: &Word) {
        let interpreter = match self.language {
            Language::AppleScript | Language::Awk | Language::Elisp | Language::Julia => return,
            Language::PowerShell | Language::R => return,
            Language::Lua => "lua",
            Language::JavaScript => "node",
            Language::Perl => "perl",
            Language::Php => "php",
            Language::Python => "python3",
            Language::Ruby => "ruby",
        };
        if path.known().is_some() {
            self.emit(run(&[interpreter], [path.clone()]));
        }
    }

    /// awk's `print`, `printf` and `getline`, with their redirections.
    pub(super) fn awk_statement(&mut self, call: Call, cursor: &mut Cursor<'_>) -> Value {
        if call == Call::Input {
            let target = cursor.first().filter(|token| matches!(token, Token::Name(_)));
            *cursor = cursor.get(usize::from(target.is_some())..).unwrap_or_default();
            let line = if skip(cursor, "<") {
                let path = self.nested(|machine| machine.operation(cursor, 3));
                self.read(&path)
            } else {
                self.stdin().blurred()
            };
            target.inspect(|target| self.bind(target, &line));
            return Value::unknown();
        }
        self.in_print = true;
        let arguments = Arguments::of(methods::spread(&self.items(cursor).into_value()));
        self.in_print = false;
        let text = match (call, arguments.positional.split_first()) {
            (_, None) => self.stdin().blurred(),
            (Call::Format, Some((template, rest))) => {
                methods::format(template, &Arguments::of(rest.to_vec()))
            }
            _ => arguments.rest(0),
        };
        let [Token::Symbol(operator @ (">" | ">>" | "|")), rest @ ..] = *cursor else {
            self.print(text.word());
            return Value::unknown();
        };
        *cursor = rest;
        let target = self.expression(cursor);
        match (*operator, target.as_str()) {
            (_, Some("/dev/stdout" | "/dev/stderr")) => self.print(text.word()),
            (">", _) => self.write(&target, WriteMode::Replace),
            (">>", _) => self.write(&target, WriteMode::Append),
            (_, Some("sh" | "bash" | "/bin/sh" | "/bin/bash")) => drop(self.shell(&text, None)),
            _ => {
                self.shell(&target, None);
                self.print(text.word());
            }
        }
        Value::unknown()
    }
}

fn is_any_process(value: &Value) -> bool {
    match &value.kind {
        Kind::Each(member) => is_any_process(member),
        kind => matches!(kind, Kind::Foreign(name) if name.starts_with(ANY_PROCESS)),
    }
}

/// Whether code that lists all processes may choose among them, beyond sparing itself.
fn picks_processes(code: &[u8]) -> bool {
    let code = code.to_ascii_lowercase();
    let has = |wanted: &[&str]| {
        let mut words = code.split(|byte| !byte.is_ascii_alphanumeric() && !b"?$".contains(byte));
        words.any(|word| wanted.iter().any(|it| it.as_bytes() == word))
    };
    let spares_only_itself = has(&["getpid", "$pid"])
        && !has(&["name", "processname", "cmdline", "commandline", "exe", "path", "cwd", "ppid"]);
    has(&["if", "filter", "where", "?", "first", "last"]) && !spares_only_itself
}

/// What a command prints, which is a download if it is a transfer tool.
fn output_of(command: &Word) -> Value {
    let downloads = matches!(command.prefix().fields().next(), Some(b"curl" | b"wget"));
    Value::unknown().tainted(&if downloads { Taint::downloaded() } else { Taint::default() })
}
