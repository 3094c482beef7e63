//! The places that the user has narrowed a search to, or that a policy allows.

use std::collections::BTreeSet;

use super::Catalog;
use crate::domain::values::names::{Region, Zone};
use crate::domain::values::problems::{Field, Problems, Rule, nearest};

/// The regions in the European Union, each without `europe-`. London and Zurich are outside the
/// Union. A region that opens later is left out until it is added here.
const EUROPEAN_UNION: [&str; 11] = [
    "central2",
    "north1",
    "north2",
    "southwest1",
    "west1",
    "west3",
    "west4",
    "west8",
    "west9",
    "west10",
    "west12",
];

#[derive(Clone, Default)]
pub struct Scope {
    /// Regions named in full, which are asked whether or not the catalog lists them.
    pub regions: BTreeSet<Region>,
    /// The beginnings of region names, such as `us`, as [`selects`] reads them.
    pub prefixes: Vec<String>,
    pub zones: BTreeSet<Zone>,
    /// Every region that the project can see. If set, these are asked in place of the catalog's.
    pub visible: Option<Vec<Region>>,
    /// Regions in which advice has shown the hardware. They are asked beside the catalog's.
    pub discovered: BTreeSet<Region>,
}

impl Scope {
    /// Parses `--regions` and `--zones`, and records a refusal for a malformed place or for a zone
    /// outside the regions. An entry of `regions` with only letters and dashes is a prefix.
    pub fn new(regions: &[String], zones: &[String], problems: &mut Problems) -> Self {
        let zones = problems.parse_all(Field::Zones, zones).into_iter().collect();
        let mut scope = Self { zones, ..Self::default() };
        for text in regions {
            if text.chars().all(|c| c.is_ascii_alphabetic() || c == '-') {
                scope.prefixes.push(text.to_lowercase());
            } else {
                scope.regions.extend(problems.parse::<Region>(Field::Regions, text));
            }
        }
        for zone in scope.zones.iter().filter(|zone| !scope.admits(&zone.region())) {
            let rule = Rule::naming("this zone is outside {}", &[Field::Regions]);
            problems.refuse(Field::Zones.with(zone), rule);
        }
        scope
    }

    /// Warns of each region and zone that the catalog lacks, since a mistyped place would pass for
    /// one without capacity. The place is still asked, as Google may have opened it since the
    /// catalog was written.
    pub fn warn_of_unknown(&self, catalog: &Catalog, problems: &mut Problems) {
        let regions = catalog.regions();
        let rule = |nearest| format!("the catalog has no such place (nearest: {nearest})");
        for region in self.regions.difference(&regions) {
            let nearest = nearest(region, regions.iter().map(|known| &**known));
            problems.warn(Field::Regions.with(region), rule(nearest.to_owned()));
        }
        // Listing every known zone is work that most searches do not need.
        if self.zones.is_empty() {
            return;
        }
        let zones: BTreeSet<_> = regions.iter().flat_map(|one| catalog.zones_in(one)).collect();
        for zone in self.zones.difference(&zones) {
            let nearest = nearest(zone, zones.iter().map(|known| &**known));
            problems.warn(Field::Zones.with(zone), rule(nearest.to_owned()));
        }
    }

    /// The regions to ask, given the zones that are `known` to be worth asking.
    pub fn regions<'a>(&self, known: impl IntoIterator<Item = &'a Zone>) -> BTreeSet<Region> {
        if !self.zones.is_empty() {
            return self.zones.iter().map(Zone::region).collect();
        }
        let known = || known.into_iter().map(Zone::region).chain(self.discovered.clone()).collect();
        let candidates = self.visible.clone().unwrap_or_else(known);
        let admitted = candidates.into_iter().filter(|region| self.admits(region));
        admitted.chain(self.regions.iter().cloned()).collect()
    }

    /// The regions to ask, if `all` are worth asking.
    pub fn among(&self, all: impl IntoIterator<Item = Region>) -> BTreeSet<Region> {
        Self { visible: Some(Vec::from_iter(all)), ..self.clone() }.regions([])
    }

    /// True if it may hold regions that only the project's list of regions would tell of.
    pub fn is_open(&self) -> bool {
        let names_all = !self.regions.is_empty() && self.prefixes.is_empty();
        self.zones.is_empty() && !names_all
    }

    /// The regions and the prefixes, as `--regions` takes them.
    pub fn as_given(&self) -> Vec<String> {
        self.regions.iter().map(ToString::to_string).chain(self.prefixes.clone()).collect()
    }

    /// The zones that were named in this region.
    pub fn named_in(&self, region: &Region) -> BTreeSet<Zone> {
        self.zones.iter().filter(|zone| zone.region() == *region).cloned().collect()
    }

    pub fn includes(&self, zone: &Zone) -> bool {
        (self.zones.is_empty() || self.zones.contains(zone)) && self.admits(&zone.region())
    }

    /// The catalog's zones in `region` that are outside this scope. A call for advice must `DENY`
    /// these, because to `ALLOW` the wanted zones would restrict nothing.
    pub fn excluded(&self, region: &Region, catalog: &Catalog) -> BTreeSet<Zone> {
        let known = catalog.all_zones().filter(|zone| zone.region() == *region);
        known.filter(|zone| !self.includes(zone)).cloned().collect()
    }

    /// The prefixes that select none of `regions`, which may be typing mistakes.
    pub fn unused_prefixes(&self, regions: &BTreeSet<Region>) -> impl Iterator<Item = &String> {
        self.prefixes.iter().filter(|prefix| !regions.iter().any(|it| selects(prefix, it)))
    }

    /// True if the regions and the prefixes allow this region. The zones are not consulted.
    pub fn admits(&self, region: &Region) -> bool {
        (self.regions.is_empty() && self.prefixes.is_empty())
            || self.regions.contains(region)
            || self.prefixes.iter().any(|prefix| selects(prefix, region))
    }
}

/// True if the region begins with `prefix`, except that `eu` means the European Union's regions.
pub fn selects(prefix: &str, region: &Region) -> bool {
    match prefix {
        "eu" => region.strip_prefix("europe-").is_some_and(|it| EUROPEAN_UNION.contains(&it)),
        _ => region.starts_with(prefix),
    }
}
