//! Text to a tree of tokens. String literals are in `quoting`.

use std::rc::Rc;

use bstr::ByteSlice;

use super::Language::{
    self, AppleScript, Awk, Elisp, JavaScript, Julia, Lua, Perl, Php, PowerShell, Python, R, Ruby,
};
use crate::effects::language::{HOLE, Source, applescript};
use crate::model::{MAX_DEPTH, Word};

#[derive(Clone, Debug)]
pub enum Token {
    Name(Rc<str>),
    Number(i64),
    Text(Rc<[Piece]>),
    /// Backticks and their kin.
    Command(Rc<[Piece]>),
    /// A regular expression.
    Pattern,
    /// An operator or a keyword, in one spelling for all languages. `;` ends a statement.
    Symbol(&'static str),
    Group(Bracket, Rc<[Token]>),
    /// Something unknown that the shell expands into the code.
    Hole(Rc<Word>),
}

#[derive(Clone, Debug)]
pub enum Piece {
    Literal(Word),
    Code(Rc<[Token]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bracket {
    Round,
    Square,
    Curly,
    /// An indented block of Python.
    Indented,
}

/// Longest first.
#[rustfmt::skip]
const OPERATORS: &[&str] = &[
    "===", "!==", "...", "||=", "??=", "==", "!=", "<=", ">=", "=>", "->", "::", "&&", "||", "??",
    "?.", "+=", ".=", "/=", ":=", "=~", "!~", ">>", "<<", "**", "++", "--", "..", "=", "+", "-", "*",
    "/", "%", ".", ",", ";", ":", "?", "!", "<", ">", "|", "&", "$", "\\",
];

/// Operators that one language alone has, with their common spellings.
#[rustfmt::skip]
const OWN_OPERATORS: &[(Language, &str, &str)] = &[
    (R, "<<-", "="), (R, "<-", "="), (R, "|>", "|>"), (R, "%>%", "|>"), (Lua, "~=", "!="), (Lua, "#", "!"),
];

/// `None` if the code is nested too deeply to be read.
pub fn tokenize(language: Language, code: &Word) -> Option<Rc<[Token]>> {
    let source = Source::new(code);
    let mut lexer = Lexer {
        language,
        source: &source,
        text: &source.text,
        at: if source.text.starts_with_str("\u{feff}") { 3 } else { 0 },
        depth: 0,
        after_heredocs: 0,
        in_string: false,
        too_deep: false,
    };
    let tokens = if language == Python { lexer.indented() } else { lexer.group(None) };
    (!lexer.too_deep).then_some(tokens)
}

pub(super) struct Lexer<'a> {
    pub language: Language,
    pub source: &'a Source,
    /// The source's text, cut short while a part of it is being read on its own.
    pub text: &'a [u8],
    pub at: usize,
    depth: usize,
    /// Where the code goes on after the here-documents that this line has opened.
    pub after_heredocs: usize,
    pub in_string: bool,
    too_deep: bool,
}

impl<'a> Lexer<'a> {
    pub fn rest(&self) -> &'a [u8] {
        self.text.get(self.at..).unwrap_or_default()
    }

    pub fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'a [u8] {
        let taken = self.rest().split(|&byte| !accept(byte)).next().unwrap_or_default();
        self.at += taken.len();
        taken
    }

    /// The tokens up to and including `closer`.
    pub fn group(&mut self, closer: Option<u8>) -> Rc<[Token]> {
        self.deeper(|lexer| lexer.tokens_until(closer))
    }

    /// Reads one level deeper. Past the limit, the rest of the text is given up.
    pub fn deeper<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            self.too_deep = true;
            self.at = self.text.len();
        }
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn tokens_until(&mut self, closer: Option<u8>) -> Rc<[Token]> {
        let mut tokens = Vec::new();
        let lines_matter =
            !matches!(self.language, Perl | Php | Python) && matches!(closer, None | Some(b'}'));
        while let Some(&byte) = self.rest().first() {
            if Some(byte) == closer {
                self.at += 1;
                break;
            } else if byte == b'\n' {
                self.at = self.after_heredocs.max(self.at + 1);
                self.take_while(|byte| byte.is_ascii_whitespace());
                if lines_matter && self.line_ends_statement(tokens.last()) {
                    tokens.push(Token::Symbol(";"));
                }
            } else {
                self.token(&mut tokens);
                if self.language == Lua && self.ends_block(&mut tokens) && closer == Some(b'}') {
                    break;
                }
            }
        }
        tokens.into()
    }

    /// Lua's blocks are read as if they had braces. Reads one that starts after the last token, or
    /// says that the last token ends one.
    fn ends_block(&mut self, tokens: &mut Vec<Token>) -> bool {
        use Token::{Group, Name, Symbol};
        match tokens[..] {
            [.., Symbol("end")] => return tokens.pop().is_some(),
            [.., Symbol("then")] => drop(tokens.pop()),
            [.., Symbol("def"), Group(Bracket::Round, _)]
            | [.., Symbol("def"), Name(_), Group(Bracket::Round, _)]
            | [.., Symbol("def"), Name(_), Symbol("."), Name(_), Group(Bracket::Round, _)] => {}
            _ => return false,
        }
        tokens.extend([Group(Bracket::Curly, self.group(Some(b'}'))), Symbol(";")]);
        false
    }

    fn line_ends_statement(&self, last: Option<&Token>) -> bool {
        let is_unfinished = match last {
            Some(Token::Symbol("++" | "--" | "|")) => false,
            Some(Token::Symbol(symbol)) => !symbol.starts_with(char::is_alphabetic),
            _ => false,
        };
        let goes_on = self.language == JavaScript
            && matches!(self.rest(), [b'?' | b':' | b'|' | b'&', ..] | [b'+', b' ', ..]);
        let is_member = self.rest().starts_with(b".") && self.language != PowerShell;
        !is_unfinished && !goes_on && !is_member
    }

    /// A Python program, with each indented block as a group.
    fn indented(&mut self) -> Rc<[Token]> {
        let mut outer: Vec<(usize, Vec<Token>)> = Vec::new();
        let (mut level, mut tokens) = (0, Vec::new());
        loop {
            let indent = self.take_while(|byte| byte == b' ' || byte == b'\t').len();
            let is_end = self.rest().is_empty();
            if !matches!(self.rest(), [b'\n' | b'\r' | b'#', ..]) {
                while (indent < level || is_end)
                    && let Some((outer_level, outer_tokens)) = outer.pop()
                {
                    let block = std::mem::replace(&mut tokens, outer_tokens);
                    tokens.push(Token::Group(Bracket::Indented, block.into()));
                    level = outer_level;
                }
                if is_end {
                    return tokens.into();
                } else if indent > level {
                    self.too_deep |= outer.len() >= MAX_DEPTH;
                    if !self.too_deep {
                        outer.push((level, std::mem::take(&mut tokens)));
                        level = indent;
                    }
                } else {
                    tokens.push(Token::Symbol(";"));
                }
            }
            while !matches!(self.rest(), [] | [b'\n', ..]) {
                self.token(&mut tokens);
            }
            self.at += 1;
        }
    }

    /// Reads at least one byte.
    pub fn token(&mut self, tokens: &mut Vec<Token>) {
        if self.language == Elisp && self.form(tokens)
            || self.skip_comment()
            || self.literal(tokens)
            || self.language == PowerShell && self.powershell(tokens)
        {
            return;
        }
        let token = match *self.rest() {
            [b'\\', b'\n', ..] => return self.at += 2,
            [b'\\', b'\r', b'\n', ..] => return self.at += 3,
            [HOLE, ..] => {
                self.at += 1;
                Token::Hole(self.source.word(self.at - 1..self.at).into())
            }
            [opener @ (b'(' | b'[' | b'{'), ..] => {
                self.at += 1;
                match opener {
                    b'(' => Token::Group(Bracket::Round, self.group(Some(b')'))),
                    b'[' => Token::Group(Bracket::Square, self.group(Some(b']'))),
                    _ => Token::Group(Bracket::Curly, self.group(Some(b'}'))),
                }
            }
            [b'0'..=b'9', ..] => {
                let digits = self.take_while(is_name_byte).to_str_lossy();
                Token::Number(digits.parse().unwrap_or(i64::MAX))
            }
            _ if let Some(variable) = self.variable(tokens.last()) => variable,
            [first, ..] if is_name_byte(first) => return self.word(tokens),
            _ if let Some((_, written, common)) =
                (OWN_OPERATORS.iter()).find(|(language, written, _)| {
                    *language == self.language && self.rest().starts_with_str(written)
                }) =>
            {
                self.at += written.len();
                Token::Symbol(common)
            }
            _ => {
                let rest = self.rest();
                let operator = OPERATORS.iter().find(|operator| {
                    operator.as_bytes().first() == rest.first() && rest.starts_with_str(operator)
                });
                self.at += operator.map_or(1, |operator| operator.len());
                let Some(operator) = operator else { return };
                Token::Symbol(self.spelling(operator))
            }
        };
        tokens.push(token);
    }

    fn spelling(&self, operator: &'static str) -> &'static str {
        match (operator, self.language) {
            (".", Perl | Php) | ("..", Lua) | ("*", Julia) | ("&", AppleScript) => "+",
            (":", Lua) | ("$", R) | ("::", PowerShell) => ".",
            ("|", PowerShell) => "|>",
            (".=", _) => "+=",
            ("->" | "::" | "\\", Php) | ("->" | "::", Perl) | ("::", Ruby) | ("?.", _) => ".",
            (":=" | "||=" | "??=", _) => "=",
            ("===", _) => "==",
            ("??", _) => "||",
            _ => operator,
        }
    }

    fn skip_comment(&mut self) -> bool {
        let has_slashes = matches!(self.language, JavaScript | Php);
        match self.rest() {
            [b' ' | b'\t' | b'\r', ..] => self.at += 1,
            [b'/', b'*', ..] if has_slashes => self.skip_past("*/"),
            [b'(', b'*', ..] if self.language == AppleScript => self.skip_past("*)"),
            [b'#', b'=', ..] if self.language == Julia => self.skip_past("=#"),
            [b'<', b'#', ..] if self.language == PowerShell => self.skip_past("#>"),
            [b'-', b'-', ..] if matches!(self.language, AppleScript | Lua) => {
                self.at += "--".len();
                if self.language != Lua || self.long_brackets().is_none() {
                    self.take_while(|byte| byte != b'\n');
                }
            }
            [b'=', b'a'..=b'z', rest @ ..]
                if self.language == Perl
                    && self.text.get(self.at.wrapping_sub(1)) == Some(&b'\n') =>
            {
                self.at += rest.find("\n=cut").unwrap_or(rest.len()) + "=a\n=cut".len();
            }
            [b'/', b'/', ..] if has_slashes => drop(self.take_while(|byte| byte != b'\n')),
            [b'#', ..]
                if !self.in_string
                    && (!matches!(self.language, JavaScript | Lua) || self.at == 0) =>
            {
                self.take_while(|byte| byte != b'\n');
            }
            _ => return false,
        }
        true
    }

    /// Skips a comment whose opener is as long as its `closer`.
    fn skip_past(&mut self, closer: &str) {
        self.at += closer.len();
        self.at += self.rest().find(closer).unwrap_or(self.rest().len()) + closer.len();
    }

    /// A name with a sigil. Perl's `@list` and `%map` are spelled `$list` and `$map`.
    pub fn variable(&mut self, last: Option<&Token>) -> Option<Token> {
        let is_variable = match (self.language, self.rest()) {
            (Perl, [b'$', b'{' | b'$', ..]) => false,
            (Perl | Ruby, [b'$', next, ..]) if next.is_ascii_punctuation() && *next != b'_' => {
                self.at += 2;
                return Some(Token::Name("$?".into()));
            }
            (Perl, [b'%', next, ..]) => next.is_ascii_alphabetic() && self.expects_operand(last),
            (Perl | Ruby, [b'@', ..]) | (Perl | Ruby | Php | JavaScript, [b'$', ..]) => true,
            _ => false,
        };
        is_variable.then(|| {
            self.at += 1;
            Token::Name(format!("${}", self.take_while(is_name_byte).to_str_lossy()).into())
        })
    }

    pub fn word(&mut self, tokens: &mut Vec<Token>) {
        let (start, language) = (self.at, self.language);
        let starts_here = |phrase: &&&str| {
            self.rest()
                .get(..phrase.len())
                .is_some_and(|text| text.eq_ignore_ascii_case(phrase.as_bytes()))
        };
        if language == AppleScript {
            self.at +=
                applescript::PHRASES.iter().find(starts_here).map_or(0, |phrase| phrase.len());
        }
        self.take_while(|byte| is_name_byte(byte) || language == R && byte == b'.');
        if language == R && self.rest().starts_with(b"::") {
            self.take_while(|byte| byte == b':');
            return;
        }
        if self.language == Ruby && matches!(self.rest(), [b'?' | b'!', next, ..] if *next != b'=')
        {
            self.at += 1;
        }
        let mut name = self.text.get(start..self.at).unwrap_or_default().to_str_lossy();
        if language.ignores_case() {
            name = name.to_lowercase().into();
        }
        let is_member = matches!(tokens.last(), Some(Token::Symbol(".")));
        if !is_member && self.prefixed_literal(&name, tokens) {
            return;
        }
        let is_key = self.language != Python && self.rest().starts_with(b":");
        match keyword(self.language, &name).filter(|_| !is_member && !is_key) {
            Some("") => {}
            Some("to") if matches!(tokens[..], [.., Token::Symbol("set"), _]) => {
                tokens.push(Token::Symbol("="))
            }
            Some(keyword) => tokens.push(Token::Symbol(keyword)),
            None => tokens.push(Token::Name(name.into())),
        }
    }

    /// Tells a pattern's `/` from a division's, and the like.
    pub fn expects_operand(&self, last: Option<&Token>) -> bool {
        match last {
            None => true,
            Some(Token::Symbol(symbol)) => !matches!(*symbol, "++" | "--"),
            Some(Token::Group(Bracket::Curly, _)) => self.language == Awk,
            Some(Token::Name(name)) if !name.starts_with('$') => match self.language {
                Perl => true,
                // `puts /a/` has a blank before the slash, and none after.
                Ruby => {
                    matches!(self.text.get(self.at.saturating_sub(1)..), Some([b' ', _, next, ..]) if *next != b' ')
                }
                _ => false,
            },
            _ => false,
        }
    }
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

/// The common spelling of a keyword, which is empty for one that changes nothing here.
pub(super) fn keyword(language: Language, word: &str) -> Option<&'static str> {
    Some(match (word, language) {
        ("if", _) | ("elif", Python) | ("elsif", Perl | Ruby) | ("elseif", Php | PowerShell) => {
            "if"
        }
        ("for", _) | ("foreach", Perl | Php | PowerShell) => "for",
        ("while", _) | ("until", Perl | Ruby) | ("loop", Ruby) => "while",
        ("in", _) | ("of", JavaScript) => "in",
        ("def", Python | Ruby)
        | ("sub", Perl)
        | ("function", JavaScript | Php | Awk | Lua | PowerShell | R) => "def",
        ("return", _) => "return",
        ("else", _) => "else",
        ("and", Python | Lua) => "&&",
        ("or", Python | Lua) => "||",
        ("and" | "or", Perl | Php | Ruby) | ("unless", Perl | Ruby) => "or",
        ("not", Python | Perl | Ruby | Lua) | ("typeof", JavaScript) => "!",
        ("eq", Perl) => "==",
        ("is", Python) | ("ne", Perl) | ("instanceof", JavaScript | Php) => "!=",
        ("as", Python | Php | JavaScript) => "as",
        ("import", Python | JavaScript) => "import",
        ("from", Python) => "from",
        ("lambda", Python) => "lambda",
        ("do", Julia | Ruby) => "do",
        ("end" | "then" | "begin", Ruby) | ("end" | "begin", Julia) => ";",
        ("then" | "do", Lua) => "then",
        ("end" | "elseif", Lua) => "end",
        ("set", AppleScript) => "set",
        ("to", AppleScript) => "to",
        ("class", Python | JavaScript) => "class",
        ("try" | "finally", Python | JavaScript | Php | PowerShell) | ("with", Python) => "begin",
        ("async" | "await", Python | JavaScript)
        | ("const" | "let" | "var" | "export", JavaScript)
        | ("new", JavaScript | Php)
        | ("my" | "our" | "local", Perl)
        | ("local", Lua)
        | ("catch" | "do" | "param" | "switch", PowerShell) => "",
        _ => return None,
    })
}
