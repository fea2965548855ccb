//! Taking secrets out of whatever is stored, shown or sent.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use serde_json::Value;

use crate::model::secret::{self, MARKER};

/// A tool's argument can be a whole file, which does not belong in the log.
const MAX_ARGUMENT: usize = 4000;
/// Each costs a search through every text.
const MAX_SPELLED_OUT: usize = 32;

/// Removes what is shaped like a secret, and the values of this process's secret variables.
pub struct Redactor {
    /// Each value and its marker. The longest comes first, since one may hold another.
    variables: Vec<(Vec<u8>, String)>,
}

impl Redactor {
    pub fn from_environment() -> Self {
        let mut variables: Vec<_> = std::env::vars_os()
            .filter(|(name, value)| {
                !value.is_empty() && secret::is_secret_variable(name.as_bytes(), value.as_bytes())
            })
            .flat_map(|(name, value)| {
                // As a host's name, it loses its capitals.
                let forms = [value.to_ascii_lowercase(), value].map(|form| form.into_vec());
                forms.map(|form| (form, format!("[redacted:{}]", name.display())))
            })
            .collect();
        variables.sort_by_key(|(value, _)| Reverse(value.len()));
        Self { variables }
    }

    /// Also removes, wherever they turn up, the secrets that `command` spells out. One that could
    /// as well be an ordinary word is left where nothing marks it.
    pub fn knowing(mut self, command: &[u8]) -> Self {
        let values = secret::find(command).into_iter().filter_map(|range| command.get(range));
        let telling = values.filter(|it| it.len() >= 10 && it.iter().any(u8::is_ascii_digit));
        self.variables.extend(telling.take(MAX_SPELLED_OUT).map(|it| (it.to_vec(), MARKER.into())));
        self.variables.sort_by_key(|(value, _)| Reverse(value.len()));
        self
    }

    pub fn text(&self, text: impl AsRef<[u8]>) -> String {
        let mut text = Cow::Borrowed(text.as_ref());
        for (value, marker) in &self.variables {
            if text.contains_str(value) {
                text = text.replace(value, marker).into();
            }
        }
        secret::redact_lossy(&text)
    }

    pub fn path(&self, path: &Path) -> PathBuf {
        self.text(path.as_os_str().as_bytes()).into()
    }

    /// An argument can be a secret because of the one before it, as after `--password`.
    pub fn arguments(&self, arguments: &[Vec<u8>]) -> Vec<String> {
        let all = arguments.iter().zip(secret::by_context(arguments.iter().map(Vec::as_slice)));
        all.map(|(text, is_secret)| if is_secret { MARKER.into() } else { self.text(text) })
            .collect()
    }

    /// A tool's argument, which can be a secret because of its name.
    pub fn json(&self, name: &str, value: &Value) -> Value {
        match value {
            Value::String(text) if secret::is_secret_variable(name.as_bytes(), text.as_bytes()) => {
                MARKER.into()
            }
            Value::String(text) => opening(self.text(text), MAX_ARGUMENT).into(),
            Value::Array(items) => items.iter().map(|item| self.json(name, item)).collect(),
            Value::Object(fields) => fields
                .iter()
                .map(|(name, value)| (self.text(name), self.json(name, value)))
                .collect(),
            other => other.clone(),
        }
    }
}

/// At most `limit` bytes of a text that is already redacted, and a mark if there were more.
pub fn opening(mut text: String, limit: usize) -> String {
    if text.len() > limit {
        text.truncate(text.floor_char_boundary(limit));
        text.push('…');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    fn redactor() -> Redactor {
        Redactor { variables: vec![(b"open sesame".to_vec(), "[redacted:WORD]".to_owned())] }
    }

    #[test]
    fn what_is_left_has_the_same_words() {
        let text =
            redactor().text("PASSWORD=hunter2x login 'open sesame' && curl --token abcd1234efgh");
        assert_eq!(text, "PASSWORD=[redacted] login '[redacted:WORD]' && curl --token [redacted]");
    }

    #[test]
    fn an_argument_is_judged_among_the_others() {
        let argv = ["sshpass", "-p", "hunter2 and more", "ssh", "", "host"].map(Vec::from);
        assert_eq!(redactor().arguments(&argv), ["sshpass", "-p", MARKER, "ssh", "", "host"]);
    }

    #[test]
    fn a_tools_argument_is_judged_by_its_name() {
        let arguments =
            serde_json::json!({"to": ["a open sesame"], "auth": {"password": "hunter2x"}});
        let expected =
            serde_json::json!({"to": ["a [redacted:WORD]"], "auth": {"password": MARKER}});
        assert_eq!(redactor().json("", &arguments), expected);
    }
}
