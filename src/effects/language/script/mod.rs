//! One reader for the scripting languages.
//!
//! Text becomes a tree of [`Token`]s, which a [`Machine`] walks once, working out the values that
//! are literal. It never rejects a program: what it cannot parse it steps over, so every call is
//! still seen. Each language supplies a table from the names of its functions to [`Call`]s.

mod call;
mod cmdlets;
mod expression;
mod files;
mod forms;
mod lexer;
mod listing;
mod machine;
mod methods;
mod network;
mod postfix;
mod processes;
mod quoting;
mod statement;
mod value;

pub use call::Call;
pub use lexer::{Bracket, Piece, Token, tokenize};
pub use listing::glob;
pub use machine::Machine;

use super::{Action, Code};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    AppleScript,
    Awk,
    Elisp,
    JavaScript,
    Julia,
    Lua,
    Perl,
    Php,
    PowerShell,
    Python,
    R,
    Ruby,
}

impl Language {
    /// What the function or constant of this dotted name does.
    fn call(self, name: &str) -> Option<Call> {
        match self {
            Self::AppleScript => super::applescript::call(name),
            Self::Awk => super::awk::call(name),
            Self::JavaScript => super::javascript::call(name),
            Self::Elisp => super::elisp::call(name),
            Self::Julia => super::julia::call(name),
            Self::Lua => super::lua::call(name),
            Self::Perl => super::perl::call(name),
            Self::Php => super::php::call(name),
            Self::PowerShell => super::powershell::call(name),
            Self::Python => super::python::call(name),
            Self::R => super::r::call(name),
            Self::Ruby => super::ruby::call(name),
        }
    }

    /// Whether a call needs no parentheses.
    fn has_bare_calls(self) -> bool {
        matches!(self, Self::AppleScript | Self::Awk | Self::Perl | Self::Php | Self::Ruby)
    }

    /// Whether the value of a statement is printed, unless it is assigned.
    fn prints_values(self) -> bool {
        matches!(self, Self::AppleScript | Self::PowerShell | Self::R)
    }

    fn ignores_case(self) -> bool {
        matches!(self, Self::AppleScript | Self::Php | Self::PowerShell)
    }

    fn has_sigils(self) -> bool {
        matches!(self, Self::Perl | Self::Php)
    }
}

pub fn scan(language: Language, code: &Code<'_>) -> Vec<Action> {
    let mut machine = Machine::new(language, code);
    machine.program(code.text);
    machine.finish()
}
