//! Secrets that are known by what comes before them: a name, an option, a header or a scheme.

use std::ops::Range;

use bstr::ByteSlice;

use super::names::{self, Kind};
use super::{before, from, is_one_of, run, shapes};

/// Only this much of a value is looked at before it is accepted, which keeps the scan linear.
const SAMPLE: usize = 256;

/// A program that takes a password through an option whose name does not say so.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Client {
    /// `-u user:password`
    Http,
    /// `-pPASSWORD`
    Mysql,
    /// `-a PASSWORD`
    Redis,
    /// `-p PASSWORD`
    Login,
    /// `PASSWORD 'text'` and `IDENTIFIED BY 'text'`
    Sql,
    /// `set NAME VALUE` and `config NAME VALUE`
    Settings,
}

impl Client {
    pub fn named(word: &[u8]) -> Option<Self> {
        Some(match word {
            b"curl" | b"http" | b"https" | b"xh" => Self::Http,
            b"mysql" | b"mysqldump" | b"mysqladmin" | b"mariadb" | b"mariadb-dump" => Self::Mysql,
            b"redis-cli" | b"valkey-cli" => Self::Redis,
            b"sshpass" | b"login" | b"mongo" | b"mongosh" | b"mongodump" => Self::Login,
            b"IDENTIFIED" | b"identified" | b"ROLE" | b"role" | b"USER" | b"user" => Self::Sql,
            b"set" | b"setx" | b"config" | b"configure" => Self::Settings,
            _ => return None,
        })
    }
}

/// The secret that `word` introduces, if it does.
pub fn after(text: &[u8], word: &Range<usize>, client: Option<Client>) -> Option<Range<usize>> {
    let name = text.get(word.clone())?;
    let rest = from(text, word.end);
    // Most words are followed by what can introduce no value, such as the rest of a path.
    if matches!(rest.first(), None | Some(b'/' | b'.')) && !name.starts_with(b"-") {
        return None;
    }
    if rest.starts_with(b"://") {
        return userinfo(text, word.end + "://".len());
    }
    if name.starts_with(b"-")
        && let Some(secret) = option(text, word, client)
    {
        return Some(secret);
    }
    if name == b"Bearer" {
        let value = Value::at(text, skip_blanks(text, word.end))?;
        return (value.sample.len() >= 12 && value.has_digit())
            .then(|| value.taken(Kind::Token))?;
    }
    if client == Some(Client::Sql) && is_one_of(name, &["password", "by"]) {
        let value = Value::at(text, skip_blanks(text, word.end));
        if let Some(value) = value.filter(|value| value.quote == Some(b'\'')) {
            return value.taken(Kind::Password);
        }
    }
    let setting = || {
        let start = skip_blanks(text, word.end);
        let value = Value::at(text, start).filter(|it| start > word.end && it.has_digit())?;
        let is_plain = !value.is_path() && !value.sample.starts_with(b"-");
        value.taken(names::kind(name).filter(|_| is_plain)?)
    };
    let is_setting = matches!(client, Some(Client::Settings | Client::Sql));
    assignment(text, name, word.end).or_else(|| is_setting.then(setting)?)
}

fn userinfo(text: &[u8], start: usize) -> Option<Range<usize>> {
    let authority = run(text, start, |byte| byte > b' ' && !b"/?\"'".contains(&byte));
    let userinfo = authority.get(..authority.rfind_byte(b'@')?)?;
    let end = start + userinfo.len();
    match userinfo.split_once_str(":") {
        Some((_, password)) if password != b"x-oauth-basic" => {
            (!names::is_placeholder(password)).then(|| end - password.len()..end)
        }
        _ => Kind::Key.accepts(userinfo).then_some(start..end),
    }
}

fn option(text: &[u8], word: &Range<usize>, client: Option<Client>) -> Option<Range<usize>> {
    let name = text.get(word.clone())?;
    let next = || {
        let start = match text.get(word.end)? {
            b'=' => word.end + 1,
            b' ' | b'\t' => skip_blanks(text, word.end),
            _ => return None,
        };
        Value::at(text, start).filter(|value| !value.sample.starts_with(b"-"))
    };
    let attached = || Value::at(text, word.start + 2);
    match (client, name) {
        (Some(Client::Http), b"--user" | b"--proxy-user" | b"--auth" | b"-a") => next()?.password(),
        (Some(Client::Http), [b'-', .., b'u' | b'U']) if name.len() <= 6 => next()?.password(),
        (Some(Client::Http), [b'-', b'u', ..]) => attached()?.password(),
        (Some(Client::Redis), b"-a" | b"--pass") | (Some(Client::Login), b"-p") => {
            next()?.taken(Kind::Password)
        }
        (Some(Client::Mysql | Client::Login), [b'-', b'p', ..]) => {
            attached()?.taken(Kind::Password)
        }
        (_, [b'-', b'-', b'n', b'o', b'-', ..] | b"--ask-password") => None,
        (_, [b'-', b'-', ..]) => next().filter(|value| !value.is_path())?.taken(names::kind(name)?),
        _ => None,
    }
}

/// `name=value`, `name: value`, `"name": "value"` and their kin.
fn assignment(text: &[u8], name: &[u8], end: usize) -> Option<Range<usize>> {
    let closed = end + run(text, end, |byte| b"\\\"']".contains(&byte)).len();
    let operator = skip_blanks(text, closed);
    let (width, is_colon) = match from(text, operator) {
        [b'=', b'=', ..] | [b':', b':' | b'-' | b'?' | b'+', ..] => return None,
        [b'=', b'>', ..] | [b':', b'=', ..] => (2, false),
        [b'=', ..] => (1, false),
        [b':', ..] => (1, true),
        _ => return None,
    };
    let is_tight = operator == closed && !is_colon;
    let start = if is_tight { operator + width } else { skip_blanks(text, operator + width) };
    if is_one_of(name, &["authorization", "proxy-authorization", "cookie", "set-cookie"]) {
        return header(text, start);
    }
    let kind = names::kind(name)?;
    let value = Value::at(text, start)?;
    // In a URL or a form, a bare `key` is the API key, whatever it looks like.
    let in_query = matches!(before(text, end - name.len()), Some(b'?' | b'&'));
    let kind = if in_query && value.sample.len() >= 20 { Kind::Token } else { kind };
    let is_prose = kind != Kind::Password && value.sample.contains(&b' ');
    let is_code = value.quote.is_none() && value.is_code(name, is_tight);
    // Commit hashes are common keys of caches and maps.
    let is_hash = is_one_of(name, &["key"]) && value.sample.iter().all(u8::is_ascii_hexdigit);
    if is_prose || is_code || value.is_path() || (is_hash && !in_query) {
        return None;
    }
    value.taken(kind)
}

/// The credential in an HTTP header: what follows the scheme, if there is one.
fn header(text: &[u8], start: usize) -> Option<Range<usize>> {
    let start = start + run(text, start, |byte| b"\\\"'".contains(&byte)).len();
    let scheme = run(text, start, |byte| byte.is_ascii_alphabetic());
    if is_one_of(scheme, &["bearer", "basic", "token", "bot", "digest", "apikey", "key"]) {
        let value = Value::at(text, skip_blanks(text, start + scheme.len()))?;
        return value.taken(Kind::Token);
    }
    Value::at(text, start).filter(|value| !value.is_code(b"", false))?.taken(Kind::Token)
}

fn skip_blanks(text: &[u8], at: usize) -> usize {
    at + run(text, at, |byte| byte == b' ' || byte == b'\t').len()
}

struct Value<'a> {
    text: &'a [u8],
    start: usize,
    quote: Option<u8>,
    /// The value, cut short if it is long.
    sample: &'a [u8],
}

impl<'a> Value<'a> {
    fn at(text: &'a [u8], start: usize) -> Option<Self> {
        let (start, quote) = match from(text, start) {
            [b'\\', b'"', ..] => (start + 2, Some(b'\\')),
            [quote @ (b'"' | b'\''), ..] => (start + 1, Some(*quote)),
            _ => (start, None),
        };
        let mut value = Self { text, start, quote, sample: b"" };
        let window = text.get(..text.len().min(start + SAMPLE))?;
        value.sample = run(window, start, |byte| value.continues(byte));
        // A quote before a blank closes the text that the name is in: `grep "token=" file`.
        value.sample.first().is_some_and(|&byte| !b" ,);".contains(&byte)).then_some(value)
    }

    fn continues(&self, byte: u8) -> bool {
        match self.quote {
            Some(quote) => byte != quote && byte != b'\n',
            None => byte > b' ' && !b"\"'`&;|,)\\".contains(&byte),
        }
    }

    fn has_digit(&self) -> bool {
        self.sample.iter().any(u8::is_ascii_digit)
    }

    fn is_path(&self) -> bool {
        ["/", "./", "../", "~/"].iter().any(|start| self.sample.starts_with_str(start))
            && !shapes::looks_like_base64(self.sample)
    }

    /// Whether an unquoted value is an expression of some program.
    fn is_code(&self, name: &[u8], is_tight: bool) -> bool {
        let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"_.:&".contains(&byte);
        let path = run(self.sample, 0, is_name_byte);
        let next = self.text.get(self.start + path.len());
        if matches!(next, Some(b'(' | b'[' | b'<')) {
            return true;
        }
        if path.len() < self.sample.len() || shapes::looks_random(path) {
            return false;
        }
        let is_argument = matches!(next, Some(b',' | b')'));
        path.contains(&b'.')
            || path.eq_ignore_ascii_case(name)
            || ((is_argument || !is_tight) && (!self.has_digit() || path.contains(&b'_')))
    }

    fn range(&self) -> Range<usize> {
        self.start..self.start + run(self.text, self.start, |byte| self.continues(byte)).len()
    }

    fn taken(&self, kind: Kind) -> Option<Range<usize>> {
        kind.accepts(self.sample).then(|| self.range())
    }

    /// The second half of `user:password`.
    fn password(&self) -> Option<Range<usize>> {
        let (user, password) = self.sample.split_once_str(":")?;
        (!names::is_placeholder(password)).then(|| self.start + user.len() + 1..self.range().end)
    }
}
