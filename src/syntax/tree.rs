//! The syntax tree.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use ecow::EcoBytes;

pub type List = Vec<Chain>;

/// Pipelines joined by `&&` and `||`.
#[derive(Clone, Debug)]
pub struct Chain {
    pub first: Pipeline,
    pub rest: Vec<(Connector, Pipeline)>,
    pub background: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Connector {
    And,
    Or,
}

/// `time` leaves no trace, and `|&` is spelled out as a redirection.
#[derive(Clone, Debug)]
pub struct Pipeline {
    pub negated: bool,
    pub commands: Vec<Command>,
}

#[derive(Clone, Debug)]
pub struct Command {
    pub kind: CommandKind,
    pub redirects: Vec<Redirect>,
    /// Where it is in the text, after aliases have been replaced.
    pub span: Range<usize>,
}

#[derive(Clone, Debug)]
pub enum CommandKind {
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    Group(List),
    Subshell(List),
    If {
        branches: Vec<(List, List)>,
        otherwise: List,
    },
    While {
        until: bool,
        condition: List,
        body: List,
    },
    /// Without `words`, it goes over the positional parameters.
    For {
        select: bool,
        name: Word,
        words: Option<Vec<Word>>,
        body: List,
    },
    Count {
        start: Word,
        condition: Word,
        step: Word,
        body: List,
    },
    Case {
        subject: Word,
        arms: Vec<Arm>,
    },
    Arithmetic(Word),
    Test(Condition),
    Function(Rc<Function>),
    Coprocess {
        name: Option<Word>,
        body: Box<Command>,
    },
}

#[derive(Clone, Debug)]
pub struct Function {
    pub name: Word,
    pub body: Command,
    /// The text that the body's span refers to.
    pub source: Rc<[u8]>,
}

#[derive(Clone, Debug)]
pub struct Arm {
    pub patterns: Vec<Word>,
    pub body: List,
    pub end: ArmEnd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArmEnd {
    /// `;;`
    Stop,
    /// `;&`
    FallThrough,
    /// `;;&`
    KeepTesting,
}

/// What is between `[[` and `]]`.
#[derive(Clone, Debug)]
pub enum Condition {
    Unary { operator: u8, operand: Word },
    Binary { left: Word, operator: &'static str, right: Word },
    Not(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

#[derive(Clone, Debug)]
pub struct Assignment {
    pub name: Vec<u8>,
    pub element: Element,
}

/// `[subscript]+=value`, after a name or inside the parentheses of an array.
#[derive(Clone, Debug)]
pub struct Element {
    pub subscript: Option<Word>,
    pub append: bool,
    pub value: Word,
}

#[derive(Clone, Debug)]
pub struct Redirect {
    pub descriptor: Descriptor,
    pub target: Target,
}

#[derive(Clone, Debug)]
pub enum Descriptor {
    Number(u32),
    /// `&>`: standard output and standard error.
    Both,
    /// `{name}>`: a new one, whose number goes into the variable.
    Variable(Word),
}

#[derive(Clone, Debug)]
pub enum Target {
    Read(Word),
    Write(Word),
    Append(Word),
    ReadWrite(Word),
    /// `>&` and `<&`: a number, `-`, or after all a file to write.
    Duplicate(Word),
    HereString(Word),
    /// The body follows the line, so it is filled in later.
    HereDocument {
        expands: bool,
        body: Rc<OnceCell<Vec<u8>>>,
    },
}

pub type Word = Vec<Piece>;

#[derive(Clone, Debug)]
pub enum Piece {
    /// Unquoted text, in which braces, tildes and patterns are special.
    Plain(EcoBytes),
    /// Text that stands for itself.
    Quoted(EcoBytes),
    Double(Word),
    Parameter(Box<Parameter>),
    Command(List),
    /// A command substitution that bash parses only when it runs it.
    LateCommand(Vec<u8>),
    /// Quoted text whose expansions bash finds only when it expands it: see [`Quoting::Operand`].
    LateText(Vec<u8>),
    Arithmetic(Word),
    /// `<(...)`, or `>(...)` if the command `writes` to it.
    Process {
        writes: bool,
        body: List,
    },
    /// The parentheses of `name=(...)`.
    Array(Vec<Element>),
}

/// The kinds of text in which only `$`, backquotes and backslashes are special.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quoting {
    /// Up to the closing `"`.
    Double,
    /// A here-document, where `"` is ordinary.
    Document,
    /// The word in `"${name:-word}"`, where `"` is dropped and `'` is ordinary.
    Operand,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: Vec<u8>,
    pub subscript: Option<Word>,
    pub braced: bool,
    /// `${!name}`
    pub indirect: bool,
    pub operation: Operation,
}

#[derive(Clone, Debug)]
pub enum Operation {
    Value,
    Length,
    /// `${!prefix*}`, or `${!prefix@}` if they stay `separate`.
    Names {
        separate: bool,
    },
    /// `-`, `=`, `?` or `+`. With a colon, an empty value counts as unset.
    Default {
        operator: u8,
        colon: bool,
        word: Word,
    },
    Remove {
        suffix: bool,
        longest: bool,
        pattern: Word,
    },
    Replace {
        anchor: Anchor,
        pattern: Word,
        replacement: Word,
    },
    Slice {
        offset: Word,
        length: Option<Word>,
    },
    /// `^`, `,` or `~`.
    Case {
        operator: u8,
        all: bool,
        pattern: Word,
    },
    /// `${name@letter}`
    Transform(u8),
    /// A "bad substitution", which is an error only if it is expanded.
    Invalid(Word),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    First,
    All,
    Start,
    End,
}

/// The word's text, if it has no quotes or expansions.
pub fn plain(word: &[Piece]) -> Option<&[u8]> {
    match word {
        [Piece::Plain(text)] => Some(text),
        _ => None,
    }
}

pub fn push_plain(word: &mut Word, text: &[u8]) {
    match word.last_mut() {
        Some(Piece::Plain(last)) => last.extend_from_slice(text),
        _ if text.is_empty() => {}
        _ => word.push(Piece::Plain(text.into())),
    }
}

pub fn push_all(word: &mut Word, pieces: Word) {
    for piece in pieces {
        match piece {
            Piece::Plain(text) => push_plain(word, &text),
            other => word.push(other),
        }
    }
}

pub fn push_quoted(word: &mut Word, text: &[u8]) {
    match word.last_mut() {
        Some(Piece::Quoted(last)) => last.extend_from_slice(text),
        _ => word.push(Piece::Quoted(text.into())),
    }
}

/// The letters of the tests that take one operand, as in `-f`.
pub const UNARY_TESTS: &[u8] = b"abcdefghknoprstuvwxzGLNORS";
pub const BINARY_TESTS: [&str; 15] = [
    "==", "=", "!=", "=~", "<", ">", "-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef",
];
