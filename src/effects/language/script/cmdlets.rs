//! PowerShell's commands, as the calls that they stand for: `gc -Path a` is read as `gc(path: "a")`.

use bstr::ByteSlice;

use super::Bracket::{Round, Square};
use super::Token::{Group, Name, Symbol};
use super::lexer::{Lexer, is_name_byte, keyword};
use super::{Call, Piece, Token};

/// Parameters that take no value. Like all, they may be shortened.
const SWITCHES: [&str; 17] = [
    "recurse",
    "force",
    "whatif",
    "confirm",
    "append",
    "raw",
    "verbose",
    "nonewline",
    "noclobber",
    "passthru",
    "wait",
    "nonewwindow",
    "usebasicparsing",
    "notypeinformation",
    "file",
    "directory",
    "hidden",
];

/// Parameters, and the names by which calls know them.
const PARAMETERS: [(&str, &str); 11] = [
    ("recurse", "recursive"),
    ("path", "path"),
    ("literalpath", "path"),
    ("filepath", "path"),
    ("destinationpath", "dst"),
    ("newname", "dst"),
    ("include", "filter"),
    ("argumentlist", "args"),
    ("workingdirectory", "cwd"),
    ("uri", "url"),
    ("whatif", "whatif"),
];

impl Lexer<'_> {
    /// Reads a command, a redirection, a variable or a type, if one starts here.
    pub(super) fn powershell(&mut self, tokens: &mut Vec<Token>) -> bool {
        let starts_command =
            matches!(tokens.last(), None | Some(Symbol(";" | "=" | "|>" | "in" | "&&" | "||")));
        match *self.rest() {
            [b'$', next, ..] if is_name_byte(next) => tokens.extend(self.powershell_variable()),
            [b'[', ..] if let Some(name) = self.type_name() => {
                tokens.extend(self.rest().starts_with(b"::").then_some(name));
            }
            [b'a'..=b'z' | b'A'..=b'Z', ..] if matches!(tokens.last(), Some(Symbol("def"))) => {
                let name = self.take_while(|byte| !ends_word(byte)).to_str_lossy();
                tokens.push(Name(name.to_lowercase().into()));
            }
            [b'>', ..] | [b'0'..=b'9' | b'*', b'>', ..] => self.redirection(tokens),
            [b'-', b'a'..=b'z' | b'A'..=b'Z', ..] => {
                self.at += 1;
                tokens.push(Symbol(
                    match self.take_while(is_name_byte).to_lowercase().as_slice() {
                        b"eq" | b"ne" | b"gt" | b"lt" | b"like" | b"match" => "!=",
                        _ => "-",
                    },
                ));
            }
            [b'&' | b'%' | b'?', b' ' | b'{', ..]
            | [b'.' | b'/', b'/' | b'\\' | b'a'..=b'z', ..]
            | [b'a'..=b'z' | b'A'..=b'Z', ..]
                if starts_command =>
            {
                return self.command(tokens);
            }
            _ => return false,
        }
        true
    }

    /// `$name`, or `$env:NAME` as a member of the environment.
    pub(super) fn powershell_variable(&mut self) -> Vec<Token> {
        self.at += 1;
        let name = self.take_while(is_name_byte).to_str_lossy().to_lowercase();
        let member = match name.as_str() {
            "env" if self.rest().starts_with(b":") => {
                self.at += 1;
                self.take_while(is_name_byte).to_str_lossy()
            }
            "home" => "HOME".into(),
            "pwd" => return vec![Name("pwd".into()), Group(Round, [].into())],
            _ => return vec![Name(format!("${name}").into())],
        };
        vec![Name("$env".into()), Symbol("."), Name(member.into())]
    }

    fn type_name(&mut self) -> Option<Token> {
        let inside = self.rest().get(1..)?;
        let name = inside.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'.').next()?;
        if !name.first()?.is_ascii_alphabetic() || inside.get(name.len()) != Some(&b']') {
            return None;
        }
        self.at += name.len() + "[]".len();
        Some(Name(name.to_str_lossy().to_lowercase().trim_start_matches("system.").into()))
    }

    fn redirection(&mut self, tokens: &mut Vec<Token>) {
        let operator = self.take_while(|byte| byte.is_ascii_digit() || b"*>&".contains(&byte));
        if !operator.contains(&b'&') {
            self.take_while(|byte| byte == b' ');
            let name = if operator.ends_with(b">>") { "add-content" } else { "out-file" };
            tokens.extend([Symbol("|>"), Name(name.into()), Group(Round, self.argument().into())]);
        }
    }

    fn command(&mut self, tokens: &mut Vec<Token>) -> bool {
        let start = self.at;
        let mut name =
            self.take_while(|byte| !ends_word(byte) && byte != b'=').to_str_lossy().to_lowercase();
        let is_piped = matches!(tokens.last(), Some(Symbol("|>")));
        // A word before `=` is the key of a table.
        let is_key = self.rest().trim_ascii_start().starts_with(b"=");
        if is_key || !is_piped && keyword(self.language, &name).is_some() {
            self.at = start;
            self.word(tokens);
            self.at = self.at.max(start + 1);
            return true;
        }
        let call = self.language.call(&name);
        if call.is_none() {
            (self.at, name) = (start, "&".into());
        }
        let mut arguments = Vec::new();
        loop {
            self.take_while(|byte| b" \t\x0c".contains(&byte));
            match *self.rest() {
                []
                | [b';' | b'|' | b'&' | b')' | b'}' | b'>' | b'#' | b'\n' | b'\r', ..]
                | [b'0'..=b'9' | b'*', b'>', ..] => break,
                [b'`', b'\n', ..] => self.at += 2,
                [b'`', b'\r', b'\n', ..] => self.at += 3,
                [b'-', next, ..] if name != "&" && next.is_ascii_alphabetic() => {
                    self.parameter(&mut arguments)
                }
                [b'{', ..] if call == Some(Call::Map) => {
                    arguments.extend([Symbol("def"), Group(Round, [Name("$_".into())].into())]);
                    self.token(&mut arguments);
                    arguments.push(Symbol(","));
                }
                _ => arguments.extend(self.arguments().into_iter().chain([Symbol(",")])),
            }
        }
        let is_dry_run = |pair: &[Token]| matches!(pair, [Name(key), Symbol(":"), Token::Number(1)] if &**key == "whatif");
        if arguments.windows(3).any(is_dry_run) {
            name = "out-null".into();
        }
        tokens.extend([Name(name.into()), Group(Round, arguments.into())]);
        true
    }

    fn parameter(&mut self, tokens: &mut Vec<Token>) {
        self.at += 1;
        let written = self.take_while(is_name_byte).to_str_lossy().to_lowercase();
        let known =
            PARAMETERS.iter().find(|(full, _)| written != "file" && full.starts_with(&written));
        tokens.extend([Name(known.map_or(&*written, |(_, name)| name).into()), Symbol(":")]);
        if self.rest().starts_with(b":") || !SWITCHES.iter().any(|it| it.starts_with(&written)) {
            self.take_while(|byte| byte == b':' || byte == b' ');
            if !self.rest().starts_with(b"-") {
                tokens.extend(self.arguments());
            }
        } else {
            tokens.push(Token::Number(1));
        }
        tokens.push(Symbol(","));
    }

    /// One argument, or several that commas make a list of.
    fn arguments(&mut self) -> Vec<Token> {
        let mut tokens = self.argument();
        let length = tokens.len();
        while self.rest().trim_start_with(|c| c == ' ').starts_with(b",") {
            self.take_while(|byte| byte == b',' || byte.is_ascii_whitespace());
            tokens.push(Symbol(","));
            tokens.extend(self.argument());
        }
        if tokens.len() == length { tokens } else { vec![Group(Square, tokens.into())] }
    }

    fn argument(&mut self) -> Vec<Token> {
        let word = self.rest().split(|&byte| ends_word(byte)).next().unwrap_or_default();
        let mut tokens = Vec::new();
        match *self.rest() {
            _ if word.get(..4).is_some_and(|drive| drive.eq_ignore_ascii_case(b"env:")) => {
                self.at += word.len();
                let name =
                    word.get(4..).unwrap_or_default().trim_start_with(|c| c == '/' || c == '\\');
                tokens.push(Name("$env".into()));
                if !name.is_empty() && !name.contains(&b'*') {
                    tokens.extend([Symbol("."), Name(name.to_str_lossy().into())]);
                }
            }
            [b'$', ..] if word.find_byteset(b"/\\").is_some() => {
                tokens.push(self.bare_text(word.len()))
            }
            [b'$' | b'@' | b'(' | b'{' | b'"' | b'\'', ..] => {
                while self
                    .rest()
                    .first()
                    .is_some_and(|&byte| !ends_word(byte) || b"({".contains(&byte))
                {
                    self.deeper(|lexer| lexer.token(&mut tokens));
                }
            }
            _ if word.is_empty() => {
                self.at += usize::from(self.rest().starts_with(b","));
                tokens.push(Token::Text([Piece::Literal(Default::default())].into()));
            }
            // As in `logs/$(Get-Date)`.
            _ if word.ends_with(b"$") && self.rest().get(word.len()) == Some(&b'(') => {
                tokens.extend([self.bare_text(word.len() - 1), Symbol("+")]);
                tokens.extend(self.deeper(Self::argument));
            }
            _ => tokens.push(self.bare_text(word.len())),
        }
        tokens
    }
}

fn ends_word(byte: u8) -> bool {
    byte.is_ascii_whitespace() || b";|(){},>".contains(&byte)
}
