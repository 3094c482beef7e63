//! Compares the projects that something is shared with. Google may give a number for an ID.

use std::fmt;

use super::names::Project;

/// The two names that the API gives for one project. Each is its ID or its number.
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

    /// Whether this could be `project` under a name that the API did not give.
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

/// Whether they are the same projects. There is no telling where a number must be matched to an ID.
pub fn are_same(held: &[SharedProject], wanted: &[Project]) -> Option<bool> {
    let mut others: Vec<_> =
        held.iter().filter(|one| !wanted.iter().any(|it| one.is(it))).collect();
    let missing: Vec<_> = wanted.iter().filter(|it| !held.iter().any(|one| one.is(it))).collect();
    if missing.is_empty() || missing.len() != others.len() {
        return Some(missing.is_empty() && others.is_empty());
    }
    for project in missing {
        match others.iter().position(|other| other.might_be(project)) {
            Some(at) => others.remove(at),
            None => return Some(false),
        };
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_cannot_be_told_from_an_id() {
        let compare = |held: &str, wanted: &str| {
            let names = |one: &str| {
                SharedProject(
                    <[&str; 2]>::from(one.split_once('=').unwrap_or((one, one))).map(Into::into),
                )
            };
            let held: Vec<_> = held.split_whitespace().map(names).collect();
            let wanted: Vec<_> = wanted.split_whitespace().map(|id| id.parse().unwrap()).collect();
            are_same(&held, &wanted)
        };
        for (held, wanted, answer) in [
            ("a b", "b a", Some(true)),
            ("1=a 2=b", "a 2", Some(true)),
            ("a b", "a c", Some(false)),
            ("1=a", "b", Some(false)),
            ("1", "2", Some(false)),
            ("1 2", "a", Some(false)),
            ("a", "", Some(false)),
            ("a 1", "a b", None),
            ("a", "1", None),
        ] {
            assert_eq!(compare(held, wanted), answer, "{held} and {wanted}");
        }
    }
}
