//! Finds and reads the policy files. `docs/policy.md` describes the format.
//!
//! A slip in a rule would switch it off, so whatever is unknown or empty breaks the whole file.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer};

use super::flags::lock;
use crate::api::{Bucket, Endpoint};
use crate::config::{Environment, read_text, switch};
use crate::domain::catalog::Catalog;
use crate::domain::catalog::scope::Scope;
use crate::domain::policy::{Breach, Policies, Policy};
use crate::domain::values::money::Usd;
use crate::domain::values::names::{MachineType, Name, Project};
use crate::domain::values::problems::{Problems, nearest};
use crate::workflow::PolicySource;
use crate::yaml_file;
use crate::yaml_value::{List, Text, Version, entries, filled};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "the line `version: 1`, and rules")]
struct PolicyFile {
    #[serde(deserialize_with = "filled")]
    version: Option<Text<Version>>,
    #[serde(deserialize_with = "filled")]
    regions: Option<List<String>>,
    #[serde(deserialize_with = "filled")]
    max_cost: Option<Text<Usd>>,
    #[serde(deserialize_with = "filled")]
    monthly_budget: Option<Text<Usd>>,
    #[serde(deserialize_with = "filled")]
    cancellable: Option<Text<String>>,
    #[serde(deserialize_with = "filled")]
    share_with: Option<List<Project>>,
    #[serde(deserialize_with = "filled")]
    lock: Option<Text<String>>,
    #[serde(deserialize_with = "prices")]
    hardware: Vec<(String, Usd)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Price {
    hourly_price: Text<Usd>,
}

/// Gives the way to read them, now and whenever a purchase is about to be made.
pub fn source(environment: &Environment) -> Box<PolicySource> {
    let variable = |name| environment.get(name).map(|it| it.trim());
    let system = match cfg!(windows) {
        true => variable("PROGRAMDATA").filter(|it| !it.is_empty()).unwrap_or(r"C:\ProgramData"),
        false => "/etc",
    };
    let system = Path::new(system).join("gcap/policy.yaml");
    let named = variable("GCAP_POLICY").map(String::from);
    Box::new(move |catalog| read_both(&system, named.as_deref(), catalog))
}

/// The machine's file may be absent, and one that is named may not.
fn read_both(system: &Path, named: Option<&str>, catalog: &Catalog) -> Policies {
    // A link that leads nowhere, or a folder that may not be read, is not an absence.
    let is_absent = system.symlink_metadata().is_err_and(|why| why.kind() == ErrorKind::NotFound);
    let mut paths = Vec::from_iter((!is_absent).then(|| system.to_owned()));
    let mut policies = Policies::default();
    match named {
        // A CI system makes this of a variable that nobody has defined.
        Some("") => {
            let facts = "the variable is set and empty; give it a file, or unset it";
            policies.broken.push(Breach::of_file("in GCAP_POLICY".into(), facts.into()));
        }
        named => paths.extend(named.map(PathBuf::from)),
    }
    paths.dedup();
    for path in paths {
        let file = path.display().to_string();
        let text = read_text(&path);
        match text.map_err(|why| why.to_string()).and_then(|text| parse(&text, &file, catalog)) {
            Ok(policy) => policies.readable.push(policy),
            Err(facts) => policies.broken.push(Breach::of_file(file, facts)),
        }
    }
    policies
}

fn parse(text: &str, file: &str, catalog: &Catalog) -> Result<Policy, String> {
    let (content, _) = yaml_file::parse::<Option<PolicyFile>>(text)?;
    let Some(rules) = content.filter(|rules| rules.version.is_some()) else {
        return Err("it needs the line `version: 1`".into());
    };
    let PolicyFile {
        version: _,
        regions,
        max_cost,
        monthly_budget,
        cancellable,
        share_with,
        lock,
        hardware,
    } = rules;
    let regions = regions.map(|List(texts)| scope(&texts).map_err(|why| format!("regions: {why}")));
    let cancellable = cancellable.map_or(Some(false), |Text(word)| switch(&word));
    let lock = lock.map(|Text(lock)| lock);
    if lock.as_deref().is_some_and(|lock| !is_lock(lock)) {
        return Err(format!("lock: {}", lock::SYNTAX));
    }
    Ok(Policy {
        file: file.into(),
        regions: regions.transpose()?,
        max_cost: max_cost.map(|Text(cap)| cap),
        monthly_budget: monthly_budget.map(|Text(budget)| budget),
        cancellable: cancellable.ok_or("cancellable: write true or false")?,
        share_with: share_with.map(|List(projects)| projects),
        lock,
        prices: by_key(hardware, catalog)?,
    })
}

fn by_key(
    hardware: Vec<(String, Usd)>,
    catalog: &Catalog,
) -> Result<BTreeMap<String, Usd>, String> {
    let mut prices = BTreeMap::new();
    for (name, price) in hardware {
        let key = price_key(&name, catalog).map_err(|why| format!("hardware.{name}: {why}"))?;
        if prices.insert(key.into(), price).is_some() {
            return Err(format!("hardware: {key} is here twice"));
        }
    }
    Ok(prices)
}

fn prices<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<(String, Usd)>, D::Error> {
    let mut prices = Vec::new();
    entries(from, |name, Price { hourly_price: Text(price) }| {
        prices.push((name.to_lowercase(), price));
        Ok(())
    })?;
    Ok(prices)
}

fn is_lock(text: &str) -> bool {
    let anywhere = Endpoint::root("https://storage");
    lock::is_local(text) || anywhere.and_then(|at| Bucket::parse(text, at)).is_some()
}

fn scope(texts: &[String]) -> Result<Scope, String> {
    let mut problems = Problems::default();
    let scope = Scope::new(texts, &[], &mut problems);
    if let Some(problem) = problems.refusals.first() {
        return Err(problem.rule.spell(&|_| String::new()));
    }
    // A catalog of the user's must not decide whether the policy can be read.
    let unknown = scope.unused_prefixes(&Catalog::built_in().regions()).next().cloned();
    match unknown {
        Some(prefix) => Err(format!("no region begins with {prefix}")),
        None if texts.is_empty() => Err("the list is empty".into()),
        None => Ok(scope),
    }
}

/// Requests outside calendar mode may have any type of machine or GPU, so only a near miss is
/// refused.
fn price_key<'a>(name: &'a str, catalog: &Catalog) -> Result<&'a str, String> {
    match name.split_once('/') {
        Some(("types", exact)) if !exact.is_empty() => return Ok(exact),
        Some(("templates" | "requests", own)) => return own.parse::<Name>().map(|_| name),
        _ => {}
    }
    let known = nearest(name, catalog.offerings().map(|offering| &*offering.model));
    let machine_type = if name.contains('-') { name.parse::<MachineType>().ok() } else { None };
    let is_other_type = machine_type
        .is_some_and(|it| catalog.gpus_of(&it).is_some() || strsim::osa_distance(name, known) > 2);
    if known.eq_ignore_ascii_case(name) || is_other_type {
        return Ok(name);
    }
    Err(format!(
        "give a machine type or a TPU version (nearest: {known}); \
         if this is no slip, write types/{name}"
    ))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const FIXTURE: &str = include_str!("../../tests/fixtures/version-1.policy.yaml");

    fn rules(text: &str) -> Result<Vec<(&'static str, String)>, String> {
        parse(text, "p.yaml", &Catalog::built_in()).map(|policy| policy.rules())
    }

    #[test]
    fn version_1_opens_whole() {
        let expected = [
            ("regions", "us-central1, eu"),
            ("max_cost", "$250,000"),
            ("monthly_budget", "$1,000,000"),
            ("cancellable", "true"),
            ("share_with", "team-speech"),
            ("lock", "gs://our-locks/gcap"),
            ("hardware", "a3-ultragpu-8g at $48.50"),
        ];
        assert_eq!(rules(FIXTURE).unwrap(), expected.map(|(key, value)| (key, value.into())));
    }

    #[test]
    fn values_may_be_written_as_flags_take_them() {
        let typed = "version: '1'\r\nregions: EU , us-central1\r\nmax_cost: $250,000\r\n\
            monthly_budget: 1e6\r\ncancellable: Yes\r\nshare_with: team-speech\r\n\
            lock: ' gs://our-locks/gcap '\r\nhardware:\r\n  A3-ultragpu-8g:\r\n    hourly_price: 48.5";
        assert_eq!(rules(typed), rules(FIXTURE));
    }

    #[test]
    fn a_slip_breaks_the_file_and_is_named() {
        for (key, _) in rules(FIXTURE).unwrap() {
            let why = rules(&format!("version: 1\n{key}:")).unwrap_err();
            assert!(why.starts_with(&format!("{key}: the value is empty at line 2")), "{why}");
        }
        for (line, cause) in [
            (
                "max_cots: 5",
                "unknown field `max_cots`, expected one of `version`, `regions`, `max_cost`",
            ),
            ("max_cost: -5", "US dollars"),
            ("max_cost: .inf", "US dollars"),
            ("max_cost: 5\nmax_cost: 6", "duplicate"),
            ("regions: []", "empty"),
            ("regions: [mars]", "no region begins with mars"),
            ("regions: [us-east4-b]", "a zone, not a region"),
            ("cancellable: maybe", "true or false"),
            ("lock: our-locks", "gs://BUCKET"),
            ("hardware: {h200: {hourly_price: 5}}", "a machine type or a TPU"),
            ("hardware: {a3-ultragpu-8: {hourly_price: 5}}", "nearest: a3-ultragpu-8g"),
            ("hardware: {V6E: {hourly_price: 5, zones: []}}", "unknown field `zones`"),
            ("hardware: {V6E: }", "missing field `hourly_price`"),
            ("hardware: {V6E: {hourly_price: 5}, v6e: {hourly_price: 1}}", "twice"),
            ("---\nversion: 1", "more than one document"),
        ] {
            let why = rules(&format!("version: 1\n{line}")).unwrap_err();
            assert!(why.contains(cause), "{line}: {why}");
        }
        for text in ["", "# a comment", "words", "max_cost: 5", "version: 2"] {
            assert!(rules(text).unwrap_err().contains("version"));
        }
    }

    #[test]
    fn a_type_that_looks_like_a_slip_can_be_priced() {
        let priced = |key| rules(&format!("version: 1\nhardware: {{{key}: {{hourly_price: 9}}}}"));
        assert!(priced("c4d-standard-192").unwrap_err().contains("write types/c4d-standard-192"));
        let expected = ("hardware", "c4d-standard-192 at $9.00".into());
        assert_eq!(priced("types/c4d-standard-192").unwrap(), [expected]);
    }

    #[test]
    fn both_files_bind_and_only_the_machines_may_be_absent() {
        let folder = tempfile::tempdir().unwrap();
        let [system, named] = ["system", "named"].map(|name| folder.path().join(name));
        let count = || {
            let policies = read_both(&system, named.to_str(), &Catalog::built_in());
            (policies.readable.len(), policies.broken.len())
        };
        assert_eq!(count(), (0, 1));
        std::fs::write(&named, FIXTURE).unwrap();
        assert_eq!(count(), (1, 0));
        std::fs::write(&system, "version: 1").unwrap();
        assert_eq!(count(), (2, 0));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        /// A rule is lost without a word only to a comment.
        #[test]
        fn damage_loses_no_rule_in_silence(at in 0..FIXTURE.len(), typed in "[ -\"$-~\n]?") {
            let mut text = FIXTURE.to_owned();
            text.replace_range(at..=at, &typed);
            if let Ok(rules) = rules(&text) {
                prop_assert_eq!(rules.len(), 7, "{}", text);
            }
        }
    }
}
