//! The profile and the role in force.

use std::collections::BTreeMap;

use super::schema::{Constraint, Defaults, Fault, Handler, INTERNAL_ROLE, Located, Profile, Tool};
use super::{Rules, RulesError, unversioned};
use crate::model::Source;

const USER_ROLE: &str = "user";

/// A profile with those that it extends, and a role with those that it includes.
#[derive(Debug)]
pub struct ActiveProfile<'a> {
    /// The profile's own name first.
    pub names: Vec<&'a str>,
    /// The role's own name first.
    pub roles: Vec<&'a str>,
    /// Every table written for those names. An earlier one overrides a later one.
    tables: Vec<(Source, &'a Profile)>,
    /// How many of the tables belong to profiles that deny by default.
    listing: usize,
}

/// All that a profile says about one program. For each key, the nearest table that has it counts.
pub struct Entry<'a> {
    /// The nearest table.
    pub source: &'a Source,
    pub description: Option<&'a str>,
    pub disabled: bool,
    pub approval: bool,
    pub role: Option<&'a str>,
    pub arguments: BTreeMap<&'a str, &'a Constraint>,
}

impl Rules {
    /// The profile and the role of a run for which the operator names none.
    pub fn defaults(&self) -> (&str, &str) {
        let last = |pick: fn(&Defaults) -> &Option<Located<String>>| {
            let mut named = self.layers.iter().flat_map(|loaded| pick(&loaded.policy.defaults));
            named.next_back().map_or("", |name| name.value.as_str())
        };
        (last(|defaults| &defaults.profile), last(|defaults| &defaults.role))
    }

    /// The named profile and role, or those of `[defaults]`.
    pub fn profile<'a>(
        &'a self,
        profile: Option<&'a str>,
        role: Option<&'a str>,
    ) -> Result<ActiveProfile<'a>, String> {
        let defaults = self.defaults();
        let mut next = Some(profile.unwrap_or(defaults.0));
        let roles = self.roles_of(role.unwrap_or(defaults.1))?;
        let mut active = ActiveProfile { names: Vec::new(), roles, tables: Vec::new(), listing: 0 };
        while let Some(name) = next {
            let tables: Vec<_> = self.tables_of(name).collect();
            if tables.is_empty() {
                return Err(format!("there is no profile `{}`", name.escape_debug()));
            }
            if active.names.contains(&name) {
                return Err(format!("the profile `{name}` extends itself"));
            }
            next = tables.iter().find_map(|(_, table)| table.extends.as_deref());
            let denies = tables.iter().find_map(|(_, table)| table.default_deny) == Some(true);
            active.names.push(name);
            active.tables.extend(tables);
            if denies {
                active.listing = active.tables.len();
            }
        }
        Ok(active)
    }

    fn tables_of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (Source, &'a Profile)> {
        self.layers.iter().rev().filter_map(move |loaded| {
            let Located { line, value } = loaded.policy.profiles.get(name)?;
            Some((Source { file: loaded.file.clone(), line: *line }, value))
        })
    }

    fn roles_of<'a>(&'a self, role: &'a str) -> Result<Vec<&'a str>, String> {
        let mut roles = Vec::new();
        let mut pending = vec![role];
        while let Some(role) = pending.pop() {
            if role == INTERNAL_ROLE {
                return Err(format!("no agent can have the role `{INTERNAL_ROLE}`"));
            }
            self.check_role(role)?;
            if !roles.contains(&role) {
                roles.push(role);
                let included =
                    self.layers.iter().filter_map(|loaded| loaded.policy.roles.get(role));
                pending.extend(included.flat_map(|list| list.value.iter().map(String::as_str)));
            }
        }
        Ok(roles)
    }

    fn check_role(&self, role: &str) -> Result<(), String> {
        let defined = self.layers.iter().any(|loaded| loaded.policy.roles.contains_key(role));
        if defined || matches!(role, INTERNAL_ROLE | USER_ROLE) {
            return Ok(());
        }
        Err(format!("there is no role `{}`; define it under [roles]", role.escape_debug()))
    }

    fn check_handlers(&self, tool: &Tool) -> Result<(), String> {
        tool.with_verbs().try_for_each(|part| match &part.handler {
            Some(Handler::Tool(name)) if self.tool(name).is_none() => {
                Err(format!("the handler `{name}` is neither a function nor a described tool"))
            }
            _ => Ok(()),
        })
    }

    /// A misspelt profile, role or handler would otherwise switch a rule off without a word.
    pub(super) fn check_names(&self) -> Result<(), RulesError> {
        for loaded in self.layers.iter().skip(1) {
            let at = |line| move |cause| Fault { line, cause }.in_file(&loaded.file);
            for Located { line, value } in loaded.tools.values() {
                self.check_handlers(value).map_err(at(*line))?;
            }
            let policy = &loaded.policy;
            for (role, Located { line, .. }) in &policy.roles {
                self.roles_of(role).map_err(at(*line))?;
            }
            if let Some(Located { line, value }) = &policy.defaults.role {
                self.roles_of(value).map_err(at(*line))?;
            }
            for (name, Located { line, value }) in &policy.profiles {
                self.profile(Some(name), Some(USER_ROLE)).map_err(at(*line))?;
                let mut roles =
                    value.program.values().filter_map(|program| program.role.as_deref());
                roles.try_for_each(|role| self.check_role(role)).map_err(at(*line))?;
            }
            if let Some(Located { line, value }) = &policy.defaults.profile {
                self.profile(Some(value), Some(USER_ROLE)).map_err(at(*line))?;
            }
            for Located { line, value } in policy.rules.iter() {
                if value.profile.is_some() {
                    self.profile(value.profile.as_deref(), Some(USER_ROLE)).map_err(at(*line))?;
                }
                value.role.iter().try_for_each(|role| self.check_role(role)).map_err(at(*line))?;
            }
        }
        Ok(())
    }
}

impl<'a> ActiveProfile<'a> {
    pub fn tables(&self) -> impl Iterator<Item = &'a Profile> {
        self.tables.iter().map(|(_, table)| *table)
    }

    /// Where default deny is switched on, if it is.
    pub fn default_deny(&self) -> Option<&Source> {
        let (source, table) = self.tables.iter().find(|(_, table)| table.default_deny.is_some())?;
        (table.default_deny == Some(true)).then_some(source)
    }

    pub fn distrusts_fetches(&self) -> bool {
        self.tables().find_map(|table| table.distrusts_fetches).unwrap_or(false)
    }

    pub fn program(&self, name: &str) -> Option<Entry<'_>> {
        let written = || {
            self.tables.iter().flat_map(|(source, table)| {
                let entries = [name, unversioned(name)].map(|name| table.program.get(name));
                entries.into_iter().flatten().map(move |entry| (source, entry))
            })
        };
        let (source, _) = written().next()?;
        let entries = || written().map(|(_, entry)| entry);
        let mut roles = entries().filter_map(|entry| entry.role.as_deref());
        let arguments = entries().rev().flat_map(|entry| &entry.arguments);
        Some(Entry {
            source,
            description: entries().find_map(|entry| entry.description.as_deref()),
            disabled: entries().find_map(|entry| entry.disabled).unwrap_or(false),
            approval: entries().find_map(|entry| entry.approval).unwrap_or(false),
            role: roles.clone().find(|role| *role == INTERNAL_ROLE).or_else(|| roles.next()),
            arguments: arguments.map(|(name, constraint)| (name.as_str(), constraint)).collect(),
        })
    }

    /// An entry lists its program only in a profile that denies by default. Otherwise a limit
    /// that is put on a program in `standard` would let that program into `strict`.
    pub fn lists(&self, name: &str) -> bool {
        let is_listed = |name: &str| {
            self.tables().take(self.listing).any(|table| table.program.contains_key(name))
                || self.tables().any(|table| table.programs.iter().any(|one| one == name))
        };
        is_listed(name) || is_listed(unversioned(name))
    }

    pub fn lists_tool(&self, name: &str) -> bool {
        self.tables().any(|table| table.tools.iter().any(|one| one == name))
    }

    pub fn has_role(&self, role: &str) -> bool {
        self.roles.contains(&role)
    }
}
