//! A shell's arguments, read as bash reads them.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use anyhow::{Context, Result, bail};

use crate::model::text::visible;

/// Options that bash takes with one dash or two, before all others.
const LONG: &[&str] = &[
    "debug",
    "debugger",
    "dump-po-strings",
    "dump-strings",
    "help",
    "init-file",
    "login",
    "noediting",
    "noprofile",
    "norc",
    "posix",
    "pretty-print",
    "rcfile",
    "restricted",
    "verbose",
    "version",
];
const SHORT: &[(u8, &str)] = &[
    (b'a', "allexport"),
    (b'b', "notify"),
    (b'e', "errexit"),
    (b'f', "noglob"),
    (b'h', "hashall"),
    (b'k', "keyword"),
    (b'm', "monitor"),
    (b'n', "noexec"),
    (b'p', "privileged"),
    (b't', "onecmd"),
    (b'u', "nounset"),
    (b'v', "verbose"),
    (b'x', "xtrace"),
    (b'B', "braceexpand"),
    (b'C', "noclobber"),
    (b'D', "noexec"),
    (b'E', "errtrace"),
    (b'H', "histexpand"),
    (b'P', "physical"),
    (b'T', "functrace"),
];

#[derive(Debug, Default, PartialEq)]
pub struct Invocation<'a> {
    /// By their long names in `set -o` and `shopt`.
    pub options: BTreeSet<String>,
    /// The long options that were given, without their dashes.
    pub long: Vec<&'a str>,
    pub rcfile: Option<&'a OsString>,
    pub has_command: bool,
    pub reads_stdin: bool,
    pub is_interactive: bool,
    pub is_restricted: bool,
    /// How many arguments the long options take up.
    pub long_count: usize,
    pub operands: &'a [OsString],
}

impl<'a> Invocation<'a> {
    pub fn parse(arguments: &'a [OsString]) -> Result<Self> {
        let mut invocation = Self { operands: arguments, ..Self::default() };
        while let Some(name) = invocation.operands.first().and_then(long_option) {
            invocation.next();
            invocation.long.push(name);
            match name {
                "rcfile" | "init-file" => invocation.rcfile = Some(invocation.value_of(name)?),
                "posix" | "verbose" => invocation.set(name, true),
                "dump-strings" | "dump-po-strings" => invocation.set("noexec", true),
                "restricted" => invocation.is_restricted = true,
                _ => {}
            }
        }
        invocation.long_count = arguments.len() - invocation.operands.len();
        while let Some(word @ [sign @ (b'-' | b'+'), letters @ ..]) =
            invocation.operands.first().map(|word| word.as_bytes())
        {
            invocation.next();
            if matches!(word, b"-" | b"--") {
                break;
            }
            for letter in letters {
                invocation.flag(*letter, *sign == b'-', word)?;
            }
        }
        Ok(invocation)
    }

    fn flag(&mut self, letter: u8, on: bool, word: &[u8]) -> Result<()> {
        match letter {
            b'c' => self.has_command = true,
            b's' => self.reads_stdin = true,
            b'i' => self.is_interactive = on,
            b'r' => self.is_restricted = on,
            b'l' => {}
            b'o' | b'O' => {
                let name = self.value_of(&format!("-{}", char::from(letter)))?;
                self.set(&name.to_string_lossy(), on);
            }
            _ => match SHORT.iter().find(|(short, _)| *short == letter) {
                Some((_, name)) => self.set(name, on),
                None => bail!("{}: invalid option; see `guardsh --help`", visible(word)),
            },
        }
        Ok(())
    }

    fn set(&mut self, option: &str, on: bool) {
        if on {
            self.options.insert(option.into());
        } else {
            self.options.remove(option);
        }
    }

    fn next(&mut self) -> Option<&'a OsString> {
        self.operands.split_off_first()
    }

    fn value_of(&mut self, option: &str) -> Result<&'a OsString> {
        self.next().with_context(|| format!("{option}: option requires an argument"))
    }
}

fn long_option(word: &OsString) -> Option<&str> {
    let name = word.to_str()?.strip_prefix('-')?;
    Some(name.trim_prefix('-')).filter(|name| LONG.contains(name))
}
