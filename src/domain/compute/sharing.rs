//! Compares the projects that something is shared with. Google may give a number for an ID.

use std::fmt;

use crate::domain::values::names::Project;

/// How what Google shows compares with what was wanted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Match {
    Same,
    Different,
    /// Google uses a form that cannot be compared, such as a project's number in place of its ID.
    Unclear,
}

/// A project that something is shared with, under the two names that the API gives for it. Each
/// name is the project's ID or its number, and the two may be the same.
#[derive(Clone, Debug)]
pub struct SharedProject(pub [String; 2]);

impl SharedProject {
    pub fn named(name: String) -> Self {
        Self([name.clone(), name])
    }

    pub fn each_of(projects: &[Project]) -> Vec<Self> {
        projects.iter().map(|project| Self::named(project.to_string())).collect()
    }

    pub fn is(&self, project: &str) -> bool {
        self.0.iter().any(|name| name == project)
    }

    pub fn id(&self) -> Option<&str> {
        self.0.iter().map(String::as_str).find(|name| !is_number(name))
    }

    pub fn number(&self) -> Option<&str> {
        self.0.iter().map(String::as_str).find(|name| is_number(name))
    }

    /// True if `project` is the kind of name, ID or number, that the API did not give for this
    /// project, so that the two could be the same.
    pub fn might_be(&self, project: &str) -> bool {
        if is_number(project) { self.number().is_none() } else { self.id().is_none() }
    }
}

impl fmt::Display for SharedProject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.id().unwrap_or(&self.0[0]))
    }
}

pub fn is_number(project: &str) -> bool {
    project.bytes().all(|byte| byte.is_ascii_digit())
}

/// Compares the projects that Google lists with those that are wanted. The answer is unclear where
/// a number would have to be matched to an ID.
pub fn compare(listed: &[SharedProject], wanted: &[Project]) -> Match {
    let mut others: Vec<_> =
        listed.iter().filter(|one| !wanted.iter().any(|it| one.is(it))).collect();
    let missing: Vec<_> = wanted.iter().filter(|it| !listed.iter().any(|one| one.is(it))).collect();
    if missing.len() != others.len() {
        return Match::Different;
    } else if missing.is_empty() {
        return Match::Same;
    }
    for project in missing {
        match others.iter().position(|other| other.might_be(project)) {
            Some(at) => others.remove(at),
            None => return Match::Different,
        };
    }
    Match::Unclear
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_cannot_be_told_from_an_id() {
        let compare = |listed: &str, wanted: &str| {
            let names = |one: &str| {
                SharedProject(
                    <[&str; 2]>::from(one.split_once('=').unwrap_or((one, one))).map(Into::into),
                )
            };
            let listed: Vec<_> = listed.split_whitespace().map(names).collect();
            let wanted: Vec<_> = wanted.split_whitespace().map(|id| id.parse().unwrap()).collect();
            super::compare(&listed, &wanted)
        };
        for (listed, wanted, answer) in [
            ("a b", "b a", Match::Same),
            ("1=a 2=b", "a 2", Match::Same),
            ("a b", "a c", Match::Different),
            ("1=a", "b", Match::Different),
            ("1", "2", Match::Different),
            ("1 2", "a", Match::Different),
            ("a", "", Match::Different),
            ("a 1", "a b", Match::Unclear),
            ("a", "1", Match::Unclear),
        ] {
            assert_eq!(compare(listed, wanted), answer, "{listed} and {wanted}");
        }
    }
}
