//! Table-driven tests of scanners, on a machine that has only an environment.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use proptest::prelude::*;

use super::{Action, Code, scanner};
use crate::effects::Source;
use crate::model::{Entry, Env, FileKind, Filter, Part, Repository, Taint, Unknown, Word, World};

struct Bare;

impl World for Bare {
    fn variable(&self, name: &[u8]) -> Option<Vec<u8>> {
        self.variables().into_iter().find(|(known, _)| known == name).map(|(_, value)| value)
    }
    fn variables(&self) -> Vec<(Vec<u8>, Vec<u8>)> {
        vec![("HOME".into(), "/home/dev".into()), ("API_TOKEN".into(), "a1b2c3d4e5".into())]
    }
    fn home_of(&self, _: &[u8]) -> Option<PathBuf> {
        Some("/home/dev".into())
    }
    fn entry(&self, _: &Path) -> Option<Entry> {
        None
    }
    fn link_target(&self, _: &Path) -> Option<PathBuf> {
        None
    }
    fn list(&self, _: &Path, _: usize) -> Option<Vec<(OsString, FileKind)>> {
        None
    }
    fn read(&self, _: &Path, _: usize) -> Option<Vec<u8>> {
        None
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

/// Scans `text`, in which `§` is unknown, with one argument and a download on stdin.
pub fn scan(language: &str, text: &str) -> String {
    let mut code = Word::default();
    for (index, piece) in text.split('§').enumerate() {
        if index > 0 {
            code.push(Part::Unknown(Unknown::Any));
        }
        code.push_bytes(piece.as_bytes());
    }
    let language = toml::Value::from(language).try_into().unwrap();
    let actions = scanner(language).unwrap()(&Code {
        text: &code,
        file: None,
        arguments: &["first".into()],
        stdin: &Word::any().tainted(&Taint::downloaded()),
        cwd: &"/home/dev/project".into(),
        env: &Env::default(),
        world: &Bare,
    });
    actions.iter().filter_map(describe).collect::<Vec<_>>().join("; ")
}

/// Each case is code and its actions, as [`describe`] words them.
pub fn check(language: &str, cases: &[(&str, &str)]) {
    let wrong = cases.iter().filter_map(|(text, expected)| {
        let found = scan(language, text);
        (found != *expected)
            .then(|| format!("{text}\n  expected: {expected}\n  found:    {found}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "\n{wrong}");
}

fn describe(action: &Action) -> Option<String> {
    Some(match action {
        Action::Read(path) => format!("read {}", show(path)),
        Action::Use(path) => format!("use {}", show(path)),
        Action::Write { path, mode } => format!("{mode:?} {}", show(path)),
        Action::Delete { path, recursive: false } => format!("delete {}", show(path)),
        Action::Delete { path, recursive: true } => format!("delete -r {}", show(path)),
        Action::Copy { from, to } => format!("copy {} {}", show(from), show(to)),
        Action::Move { from, to } => format!("move {} {}", show(from), show(to)),
        Action::Link { target, path } => format!("link {} {}", show(target), show(path)),
        Action::MakeFolder(path) => format!("mkdir {}", show(path)),
        Action::ChangeFolder(path) => format!("cd {}", show(path)),
        Action::Connect { address, sends } => {
            let sends =
                sends.as_ref().map(|data| data.taint.secret.as_ref().map_or("data", |name| name));
            format!(
                "connect {}{}",
                show(address),
                sends.map_or(String::new(), |s| format!(" < {s}"))
            )
        }
        Action::Print(text) => format!("print {}", text.taint.secret.as_ref()?),
        Action::Run(argv) => format!("run {}", argv.iter().map(show).collect::<Vec<_>>().join(",")),
        Action::Shell(text) => format!("sh {}", show(text)),
        Action::Evaluate(text) if text.taint.decoded => "evaluate decoded".into(),
        Action::Evaluate(text) if text.taint.downloaded => "evaluate download".into(),
        Action::Evaluate(_) => "evaluate".into(),
        Action::Hazard(hazard) => hazard.name.to_string(),
        Action::Interpret(program) if let Source::Text(code) = &program.source => {
            format!("{:?} {}", program.language, show(code))
        }
        other => format!("{other:?}"),
    })
}

fn show(word: &Word) -> String {
    let part = |part: &Part| match part {
        Part::Bytes(bytes) | Part::Glob(bytes) => String::from_utf8_lossy(bytes).into_owned(),
        Part::Unknown(Unknown::Name) => "N".into(),
        Part::Unknown(Unknown::Paths(search)) => {
            format!("[{}{}]", search.roots[0].0.display(), patterns(&search.filter))
        }
        Part::Unknown(_) => "?".into(),
    };
    word.parts().iter().map(part).collect()
}

fn patterns(filter: &Filter) -> String {
    match filter {
        Filter::Name { pattern, .. } | Filter::Path { pattern, .. } => {
            format!(" {}", String::from_utf8_lossy(pattern))
        }
        Filter::All(filters) | Filter::Any(filters) => filters.iter().map(patterns).collect(),
        _ => String::new(),
    }
}

const LANGUAGES: [&str; 20] = [
    "elisp",
    "julia",
    "applescript",
    "lua",
    "powershell",
    "r",
    "awk",
    "ex",
    "gdb",
    "tcl",
    "javascript",
    "jq",
    "mongo",
    "perl",
    "php",
    "python",
    "redis",
    "ruby",
    "sed",
    "sql",
];

#[test]
fn deep_and_explosive_code_is_survived() {
    let units = [
        "(",
        "[{",
        "-",
        "not ",
        "a=",
        "a=>",
        "lambda:",
        "a?b:",
        "x=x+x;",
        "x=[x,x];",
        "x=[x];",
        "`${",
        "\"#{",
        "f'{",
        "print ",
        "if ",
        "for a in ",
        "a.b(c).",
        "<<A\n",
        "s/a/b/e;",
        "\\",
        "def f(a): f(a); f(a)\n",
        "eval(x);",
        "DO $$",
        "explain analyze ",
        "with a as (",
        "a|",
        "gc (",
        "do ",
        "gc $a=",
        "$a+1>",
        "gc \x0c",
        "gc -a ",
        "\"$(",
        "x%>%",
        "[[",
    ];
    for language in LANGUAGES {
        for unit in units {
            let found = scan(language, &format!("x='eval(x);eval(x)';{}", unit.repeat(1500)));
            assert!(!found.contains("delete"), "{language}: {unit}");
        }
    }
}

#[test]
fn code_nested_too_deeply_to_read_is_reported() {
    assert_eq!(scan("python", &"(".repeat(100)), "evaluate");
    assert_eq!(scan("python", &"lambda: ".repeat(500)), "evaluate");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn code_that_names_no_call_deletes_nothing(
        text in r#"(for|in|if|def|do|gc|print|open|x|s|q|f|1|é|§|=>|<<|[ -/:-@\[-`{-~\n]){0,40}"#
    ) {
        for language in LANGUAGES {
            prop_assert!(!scan(language, &text).contains("delete"));
        }
    }
}
