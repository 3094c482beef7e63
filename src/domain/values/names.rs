//! Names that go into URLs. Each is checked as it is made, so none can alter a path.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

/// Declares a string type for each kind of name. The type's `FromStr` holds its check.
macro_rules! names {
    ($($name:ident)+) => {$(
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
        #[derive(serde::Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                text.parse()
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    )+};
}

names!(Name Project Region Zone MachineType);

/// The most characters that a [`Name`] may have.
pub const LONGEST_NAME: usize = 63;

/// The project, zone and name that identify a zonal resource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Id {
    pub project: Project,
    pub zone: Zone,
    pub name: Name,
}

/// How Google's replies point to a resource. These strings are unchecked, and go into no URL.
#[derive(Clone, Debug, Default)]
pub struct Address {
    /// The resource's numeric ID.
    pub number: Option<String>,
    pub link: Option<String>,
}

impl Address {
    /// A key that tells this resource from any other in its zone. The key is the same whether the
    /// project was named by its ID or by its number.
    pub fn unique(&self) -> &str {
        self.number.as_deref().or(self.link.as_deref()).unwrap_or_default()
    }

    pub fn project(&self) -> Option<&str> {
        self.link.as_ref()?.split("/projects/").nth(1)?.split('/').next()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} in {}", self.name, self.zone)
    }
}

impl Name {
    /// Parses the name of an existing resource, or its numeric ID, which the API takes too.
    pub fn existing(text: &str) -> Result<Self, String> {
        let text = text.trim();
        text.parse::<u64>().map(|id| Self(id.to_string())).or_else(|_| text.parse())
    }

    /// This name with `ending` added, cut short before the ending to fit in `length` characters.
    /// Panics if the ending leaves no room, or makes the name invalid.
    pub fn ending_in(&self, ending: &str, length: usize) -> Self {
        let start = self.shortened(length - ending.len());
        format!("{start}{ending}").parse().expect("the ending of a name")
    }

    /// The longest start of this name that is a name of at most `length` characters.
    pub fn shortened(&self, length: usize) -> Self {
        Self(self[..length.min(self.len())].trim_end_matches('-').into())
    }
}

impl FromStr for Name {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let dashed = text.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let nearest = Self(dashed.trim_start_matches(|c: char| !c.is_ascii_lowercase()).into());
        let nearest = nearest.shortened(LONGEST_NAME);
        let rule = "a name has 1 to 63 lower-case letters, digits and dashes, \
                    starts with a letter and does not end with a dash";
        match &*nearest {
            "" => Err(rule.into()),
            same if same == text => Ok(nearest),
            _ => Err(format!("{rule} (nearest: {nearest})")),
        }
    }
}

impl FromStr for Project {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let id = within(text, "projects");
        let well_formed = id.starts_with(|c: char| c.is_ascii_alphanumeric())
            && id.chars().all(|c| c.is_ascii_alphanumeric() || "-.:".contains(c));
        let rule = "a project is an ID such as my-project or example.com:my-project, or a number";
        well_formed.then_some(Self(id)).ok_or_else(|| rule.into())
    }
}

impl FromStr for Region {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = within(text, "regions");
        match region_of(&name) {
            _ if is_region(&name) => Ok(Self(name)),
            Some(region) => Err(format!("this is a zone, not a region (nearest: {region})")),
            None => Err("a region looks like us-central1".into()),
        }
    }
}

impl FromStr for Zone {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = within(text, "zones");
        match region_of(&name) {
            Some(_) => Ok(Self(name)),
            None if is_region(&name) => {
                Err(format!("this is a region; its zones look like {name}-a"))
            }
            None => Err("a zone looks like us-central1-a".into()),
        }
    }
}

impl Zone {
    /// True for an AI zone, such as `us-central1-ai1a`, which a project must turn on.
    pub fn is_for_ai(&self) -> bool {
        self.rsplit('-').next().is_some_and(|last| last.starts_with("ai"))
    }

    pub fn region(&self) -> Region {
        Region(region_of(self).expect("checked when it was made").into())
    }
}

impl MachineType {
    /// The TPU chips that a name such as `ct6e-standard-4t` counts.
    pub fn chips(&self) -> Option<u32> {
        self.rsplit('-').find_map(|word| word.strip_suffix('t')?.parse().ok())
    }
}

impl FromStr for MachineType {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = within(text, "machineTypes").parse();
        name.map(|Name(name)| Self(name))
            .map_err(|_| "a machine type looks like n2-standard-4".into())
    }
}

/// The unchecked parts of a bare `NAME`, or of a path or URL that ends in
/// `[projects/P/]zones/Z/COLLECTION/NAME` or `projects/P/reservations/NAME`.
#[derive(Debug, PartialEq)]
pub struct Reference<'a> {
    pub project: Option<&'a str>,
    pub zone: Option<&'a str>,
    pub name: &'a str,
}

impl<'a> Reference<'a> {
    /// Splits a path to a resource in `collection`. Any other text is taken whole as the name.
    pub fn new(text: &'a str, collection: &str) -> Self {
        let parts: Vec<_> = text.trim().trim_end_matches('/').split('/').collect();
        let (project, zone, name) = match parts[..] {
            [.., "projects", project, "zones", zone, kind, name] if kind == collection => {
                (Some(project), Some(zone), name)
            }
            // Only a reservation is ever named without its zone.
            [.., "projects", project, kind @ "reservations", name] if kind == collection => {
                (Some(project), None, name)
            }
            ["zones", zone, kind, name] if kind == collection => (None, Some(zone), name),
            _ => (None, None, text),
        };
        Self { project, zone, name }
    }
}

/// The path by which other projects name a shared reservation.
pub fn shared_path(owner: &Project, name: &Name) -> String {
    format!("projects/{owner}/reservations/{name}")
}

/// The path by which the API names a reservation, which includes its zone.
pub fn reservation_path(owner: &Project, zone: &str, name: &str) -> String {
    format!("projects/{owner}/zones/{zone}/reservations/{name}")
}

pub fn last_segment(link: &str) -> &str {
    link.rsplit('/').next().unwrap_or(link)
}

/// The bare, lower-case name in `NAME` or `.../COLLECTION/NAME`.
fn within(text: &str, collection: &str) -> String {
    let text = text.trim();
    let path = text.rsplit_once('/').filter(|(parent, _)| last_segment(parent) == collection);
    path.map_or(text, |(_, name)| name).to_ascii_lowercase()
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_lowercase())
}

fn is_region(name: &str) -> bool {
    let words = name.trim_end_matches(|c: char| c.is_ascii_digit());
    words.len() < name.len() && words.contains('-') && words.split('-').all(is_word)
}

fn region_of(zone: &str) -> Option<&str> {
    let (region, suffix) = zone.rsplit_once('-')?;
    let letters = suffix.replace(|c: char| c.is_ascii_digit(), "");
    (is_region(region) && is_word(&letters)).then_some(region)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn unusual_zones_know_their_region() {
        for (zone, region) in [
            ("us-south1-ai1b", "us-south1"),
            (" Europe-West10-B ", "europe-west10"),
            ("projects/p/zones/u-france-east1-a", "u-france-east1"),
        ] {
            assert_eq!(&*zone.parse::<Zone>().unwrap().region(), region);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_name_can_alter_a_url(text in "(us-east1|zones/|[a-cA1é./:?#% -]){0,6}") {
            let accepted = [
                text.parse::<Name>().map(|name| name.0),
                text.parse::<Project>().map(|name| name.0),
                text.parse::<Region>().map(|name| name.0),
                text.parse::<Zone>().map(|name| name.0),
                text.parse::<MachineType>().map(|name| name.0),
            ];
            for name in accepted.into_iter().flatten() {
                prop_assert!(name.starts_with(|c: char| c.is_ascii_alphanumeric()));
                prop_assert!(!name.contains(['/', '?', '#', '%', ' ', 'é']));
            }
        }
    }
}
