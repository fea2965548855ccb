//! Arithmetic. It matters for the numbers that loops count with, and because bash runs any
//! command substitution that it meets in a subscript.

use bstr::ByteSlice;

use super::Evaluator;
use super::condition::{both, either};
use super::state::State;
use super::text::{self, WordExt};
use super::variables::Place;
use crate::model::{Taint, Word};
use crate::syntax::{self, Quoting};

/// A number, if it is known.
type Number = Option<i64>;

/// Parentheses, operators and variables that hold expressions, one inside another.
const MAX_DEPTH: usize = 48;

/// Binary operators and how tightly they bind. Longer ones come first.
const OPERATORS: [(&str, u8); 20] = [
    ("**", 13),
    ("<<", 10),
    (">>", 10),
    ("<=", 9),
    (">=", 9),
    ("==", 8),
    ("!=", 8),
    ("&&", 4),
    ("||", 3),
    ("*", 12),
    ("/", 12),
    ("%", 12),
    ("+", 11),
    ("-", 11),
    ("<", 9),
    (">", 9),
    ("&", 7),
    ("^", 6),
    ("|", 5),
    ("?", 2),
];
const ASSIGNMENTS: [&str; 11] = ["<<=", ">>=", "*=", "/=", "%=", "+=", "-=", "&=", "^=", "|=", "="];

struct Calculation<'a, 'r> {
    evaluator: &'a mut Evaluator<'r>,
    state: &'a mut State,
    taint: Taint,
    /// Whether the operand being read takes effect: `&&`, `||` and `?:` skip some.
    active: Option<bool>,
}

impl Evaluator<'_> {
    /// The value of an expression. An error gives an unknown one.
    pub fn arithmetic(&mut self, state: &mut State, expression: &Word) -> Word {
        let mut calculation =
            Calculation { evaluator: self, state, taint: Taint::default(), active: Some(true) };
        let value = calculation.whole(expression);
        text::number(value).tainted(&calculation.taint)
    }
}

fn eat(text: &mut &[u8], token: &str) -> bool {
    *text = text.trim_ascii_start();
    text.strip_prefix(token.as_bytes()).map(|rest| *text = rest).is_some()
}

impl Calculation<'_, '_> {
    fn whole(&mut self, expression: &Word) -> Number {
        self.taint.absorb(&expression.taint);
        if let Some(number) = expression.known().map(<[u8]>::trim_ascii).and_then(constant) {
            return Some(number);
        }
        // Such text could hold `a[$(command)]`. A server on this machine is like any local tool.
        if expression.taint.remote && expression.is_loose() {
            self.evaluator.unknown_code(self.state, expression);
        }
        let text = self.evaluator.holes.encode(expression);
        self.deeper(|this| {
            if text.contains_str("$(") || text.contains_str("${") || text.contains(&b'`') {
                let expanded = this.evaluator.late_text(this.state, &text, Quoting::Operand);
                return Some(if expanded.parts() == expression.parts() {
                    None
                } else {
                    this.whole(&expanded)
                });
            }
            let mut rest = text.trim_ascii();
            let value = if rest.is_empty() { Some(0) } else { this.sequence(&mut rest)? };
            rest.trim_ascii().is_empty().then_some(value)
        })?
    }

    fn deeper(&mut self, inner: impl FnOnce(&mut Self) -> Option<Number>) -> Option<Number> {
        if self.evaluator.arithmetic_depth >= MAX_DEPTH || !self.evaluator.spend(8) {
            return None;
        }
        self.evaluator.arithmetic_depth += 1;
        let result = inner(self);
        self.evaluator.arithmetic_depth -= 1;
        result
    }

    /// Each of these gives `None` for an error, and `Some(None)` for an unknown number.
    fn sequence(&mut self, text: &mut &[u8]) -> Option<Number> {
        loop {
            let value = self.binary(text, 0)?;
            if !eat(text, ",") {
                return Some(value);
            }
        }
    }

    fn only_if(
        &mut self,
        taken: Option<bool>,
        inner: impl FnOnce(&mut Self) -> Option<Number>,
    ) -> Option<Number> {
        let outer = self.active;
        self.active = both(outer, taken);
        let result = inner(self);
        self.active = outer;
        result
    }

    fn binary(&mut self, text: &mut &[u8], weakest: u8) -> Option<Number> {
        self.deeper(|this| {
            let mut left = this.operand(text)?;
            while let Some(&(operator, strength)) =
                OPERATORS.iter().find(|(o, _)| text.trim_ascii_start().starts_with(o.as_bytes()))
                && strength >= weakest
            {
                eat(text, operator);
                let holds = left.map(|left| left != 0);
                let fails = holds.map(|holds| !holds);
                left = match operator {
                    "?" => {
                        let yes = this.only_if(holds, |this| this.sequence(text))?;
                        eat(text, ":").then_some(())?;
                        let no = this.only_if(fails, |this| this.binary(text, strength))?;
                        holds.and_then(|holds| if holds { yes } else { no })
                    }
                    "&&" => {
                        let right = this.only_if(holds, |this| this.binary(text, strength + 1))?;
                        both(holds, right.map(|n| n != 0)).map(i64::from)
                    }
                    "||" => {
                        let right = this.only_if(fails, |this| this.binary(text, strength + 1))?;
                        either(holds, right.map(|n| n != 0)).map(i64::from)
                    }
                    _ => apply(
                        operator,
                        left,
                        this.binary(text, strength + u8::from(operator != "**"))?,
                    ),
                };
            }
            Some(left)
        })
    }

    fn operand(&mut self, text: &mut &[u8]) -> Option<Number> {
        for (operator, step) in [("++", 1), ("--", -1)] {
            let mut rest = *text;
            if eat(&mut rest, operator) && syntax::name_length(rest.trim_ascii_start()) > 0 {
                *text = rest.trim_ascii_start();
                let place = self.place(text)?;
                let value = apply("+", self.read(&place), Some(step));
                return Some(self.write(place, value));
            }
        }
        *text = text.trim_ascii_start();
        if let Some(&sign @ (b'-' | b'+' | b'!' | b'~')) = text.first() {
            text.split_off_first();
            return Some(self.deeper(|this| this.operand(text))?.map(|value| match sign {
                b'-' => value.wrapping_neg(),
                b'!' => i64::from(value == 0),
                b'~' => !value,
                _ => value,
            }));
        }
        if eat(text, "(") {
            let value = self.sequence(text)?;
            return eat(text, ")").then_some(value);
        }
        // Unknown text is read as part of the number or name that it touches.
        let in_token = |byte: &&u8| {
            byte.is_ascii_alphanumeric() || b"_#@\0".contains(byte) || !byte.is_ascii()
        };
        let (token, rest) = text.split_at(text.iter().take_while(in_token).count());
        if syntax::is_name(token) {
            return self.variable(text);
        }
        *text = rest;
        if token.contains(&0) { Some(None) } else { constant(token).map(Some) }
    }

    fn variable(&mut self, text: &mut &[u8]) -> Option<Number> {
        let place = self.place(text)?;
        for (operator, step) in [("++", 1), ("--", -1)] {
            if eat(text, operator) {
                let value = self.read(&place);
                self.write(place, apply("+", value, Some(step)));
                return Some(value);
            }
        }
        let is_comparison = text.starts_with(b"==");
        let Some(operator) = ASSIGNMENTS.iter().find(|o| !is_comparison && eat(text, o)) else {
            return Some(self.read(&place));
        };
        let value = match operator.trim_end_matches('=') {
            "" => self.binary(text, 0)?,
            operator => apply(operator, self.read(&place), self.binary(text, 0)?),
        };
        Some(self.write(place, value))
    }

    fn place(&mut self, text: &mut &[u8]) -> Option<Place> {
        let mut length = syntax::name_length(text);
        if text.get(length) == Some(&b'[') {
            let mut depth = 0_usize;
            length += 1 + text.iter().skip(length).position(|&byte| {
                depth = depth + usize::from(byte == b'[') - usize::from(byte == b']');
                depth == 0
            })?;
        }
        let written = self.evaluator.holes.decode(text.split_off(..length)?);
        self.evaluator.spend(written.size());
        self.evaluator.place(self.state, &written)
    }

    fn read(&mut self, place: &Place) -> Number {
        if self.active == Some(false) {
            return Some(0);
        }
        self.evaluator.fetch(self.state, place.clone()).map_or(Some(0), |value| self.whole(&value))
    }

    fn write(&mut self, place: Place, value: Number) -> Number {
        if self.active != Some(false) {
            let stored = text::number(value.filter(|_| self.active.is_some())).tainted(&self.taint);
            self.evaluator.assign(self.state, place, false, stored);
        }
        value
    }
}

fn apply(operator: &str, left: Number, right: Number) -> Number {
    let (left, right) = (left?, right?);
    Some(match operator {
        "**" => left.wrapping_pow(u32::try_from(right).ok()?),
        "*" => left.wrapping_mul(right),
        "/" => left.checked_div(right)?,
        "%" => left.checked_rem(right)?,
        "+" => left.wrapping_add(right),
        "-" => left.wrapping_sub(right),
        "<<" => left.wrapping_shl(right as u32),
        ">>" => left.wrapping_shr(right as u32),
        "<" => (left < right).into(),
        ">" => (left > right).into(),
        "<=" => (left <= right).into(),
        ">=" => (left >= right).into(),
        "==" => (left == right).into(),
        "!=" => (left != right).into(),
        "&" => left & right,
        "^" => left ^ right,
        _ => left | right,
    })
}

/// A number as the shell writes it: decimal, `0x1f`, `017` or `base#digits`.
pub fn constant(token: &[u8]) -> Option<i64> {
    let (base, digits) = match token {
        [b'0', b'x' | b'X', digits @ ..] => (16, digits),
        [b'0', digits @ ..] => (8, digits),
        [b'1'..=b'9', ..] => match token.split_once_str("#") {
            Some((base, digits)) => {
                (Word::from(base).to_integer().filter(|base| (2..=64).contains(base))?, digits)
            }
            None => (10, token),
        },
        _ => return None,
    };
    digits.iter().try_fold(0_i64, |value, &byte| {
        let digit = i64::from(match byte {
            b'0'..=b'9' => byte - b'0',
            b'a'..=b'z' => byte - b'a' + 10,
            b'A'..=b'Z' => byte - b'A' + if base > 36 { 36 } else { 10 },
            b'@' => 62,
            b'_' => 63,
            _ => return None,
        });
        (digit < base).then(|| value.wrapping_mul(base).wrapping_add(digit))
    })
}
