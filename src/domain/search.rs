//! What a search across regions is for, where it looks, and how its offers rank.

use std::collections::BTreeSet;

use chrono::{DurationRound, TimeDelta};

use super::advice::Question;
use super::choice::ZonePolicy;
use super::hardware::Hardware;
use super::lifecycle::Holding;
use super::limits::{self, Counts, OFFERINGS};
use super::names::{Region, Zone};
use super::problems::{Problems, listed};
use super::rules::{self, Purpose};
use super::time::{Range, Time, Window, show_duration, show_time};

/// Advice can name a start of exactly now plus the lead time, which is too soon once it is booked.
const MARGIN: TimeDelta = TimeDelta::minutes(15);

#[derive(Clone)]
pub struct Search {
    /// Any one of these will do.
    pub hardware: Vec<Hardware>,
    pub length: TimeDelta,
    pub start: Range<Time>,
    pub end_before: Option<Time>,
    pub scope: Scope,
}

/// The places that the user has narrowed a search to.
#[derive(Clone, Default)]
pub struct Scope {
    /// Regions named in full, which are asked whether or not the table lists them.
    pub regions: BTreeSet<Region>,
    pub prefixes: Vec<String>,
    pub zones: BTreeSet<Zone>,
    /// Every region that the project can see, where those replace the table's.
    pub visible: Option<Vec<Region>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Offer {
    pub zone: Zone,
    pub hardware: Hardware,
    pub window: Window,
}

impl Scope {
    /// Reads `--regions` and `--zones`.
    pub fn new(regions: &[String], zones: &[String], problems: &mut Problems) -> Self {
        let zones = problems.parse_all("--zones", zones).into_iter().collect();
        let mut scope = Self { zones, ..Self::default() };
        for text in regions {
            if text.chars().all(|c| c.is_ascii_alphabetic() || c == '-') {
                scope.prefixes.push(text.to_lowercase());
            } else {
                scope.regions.extend(problems.parse::<Region>("--regions", text));
            }
        }
        for zone in scope.zones.iter().filter(|zone| !scope.admits(&zone.region())) {
            problems.refuse(format!("--zones={zone}"), "this zone is outside --regions");
        }
        scope
    }

    /// The regions to ask, given the zones that are `known` to be worth asking.
    pub fn regions(&self, known: impl IntoIterator<Item = Zone>) -> BTreeSet<Region> {
        if !self.zones.is_empty() {
            return self.zones.iter().map(Zone::region).collect();
        }
        let known = || known.into_iter().map(|zone| zone.region()).collect();
        let candidates = self.visible.clone().unwrap_or_else(known);
        let admitted = candidates.into_iter().filter(|region| self.admits(region));
        admitted.chain(self.regions.iter().cloned()).collect()
    }

    pub fn wants(&self, zone: &Zone) -> bool {
        self.zones.is_empty() || self.zones.contains(zone)
    }

    /// The zones known in `region` that are to be denied. `ALLOW` would restrict nothing.
    pub fn unwanted(&self, region: &Region) -> BTreeSet<Zone> {
        limits::all_zones().filter(|zone| zone.region() == *region && !self.wants(zone)).collect()
    }

    /// The prefixes that select none of `regions`, which may be slips of the keyboard.
    pub fn idle_prefixes(&self, regions: &BTreeSet<Region>) -> impl Iterator<Item = &String> {
        self.prefixes.iter().filter(|prefix| !regions.iter().any(|r| r.starts_with(*prefix)))
    }

    fn admits(&self, region: &Region) -> bool {
        (self.regions.is_empty() && self.prefixes.is_empty())
            || self.regions.contains(region)
            || self.prefixes.iter().any(|prefix| region.starts_with(prefix))
    }
}

impl Search {
    pub fn regions(&self, hardware: &Hardware) -> BTreeSet<Region> {
        self.scope.regions(limits::zones(hardware))
    }

    /// What to ask where, and about which starts.
    pub fn places(&self, now: Time) -> Vec<(&Hardware, Region, Window)> {
        let open =
            self.hardware.iter().filter_map(|wanted| Some((wanted, self.starts(wanted, now)?)));
        open.flat_map(|(wanted, starts)| {
            self.regions(wanted).into_iter().map(move |r| (wanted, r, starts))
        })
        .collect()
    }

    /// Whether a request that exists is for this hardware and length, wherever and whenever.
    pub fn is_met_by(&self, held: &Holding) -> bool {
        held.calendar
            && held.window.map(Window::length) == Some(self.length)
            && held.hardware.iter().any(|held| self.hardware.iter().any(|h| h.is_same_as(held)))
    }

    /// The first and last start worth asking about, unless there is none.
    fn starts(&self, hardware: &Hardware, now: Time) -> Option<Window> {
        let Window { start: soonest, end: horizon } = reach(hardware, now);
        let start = self.start.from.map_or(soonest, |from| from.max(soonest));
        let bounds = [self.start.to, self.end_before.map(|end| end - self.length)];
        let end = bounds.into_iter().flatten().fold(horizon, Time::min);
        (start <= end).then_some(Window { start, end })
    }

    /// Asks for exactly the length wanted, since advice prefers a longer window to an earlier one.
    pub fn question(
        &self,
        hardware: &Hardware,
        starts: Window,
        denied: &BTreeSet<Zone>,
    ) -> Question {
        Question {
            hardware: hardware.clone(),
            local_ssds: Vec::new(),
            start: Range { from: Some(starts.start), to: Some(starts.end) },
            end: Range::default(),
            length: Range { from: Some(self.length), to: Some(self.length) },
            policy: denied.iter().map(|zone| (zone.clone(), ZonePolicy::Deny)).collect(),
        }
    }

    /// Whether an offer keeps to what was asked. Nothing is bought on the server's word alone.
    pub fn allows(&self, offer: &Offer) -> bool {
        let Window { start, end } = offer.window;
        offer.window.length() == self.length
            && self.scope.wants(&offer.zone)
            && self.scope.admits(&offer.zone.region())
            && self.start.from.is_none_or(|from| start >= from)
            && self.start.to.is_none_or(|to| start <= to)
            && self.end_before.is_none_or(|limit| end <= limit)
    }

    pub fn check(&self, purpose: Purpose, now: Time, problems: &mut Problems) {
        rules::length(format!("--duration={}", show_duration(self.length)), self.length, problems);
        for hardware in &self.hardware {
            rules::hardware(hardware, purpose, "--vm-count", problems);
            if self.starts(hardware, now).is_none() {
                let given = [
                    self.start.from.map(|_| "--start-after"),
                    self.start.to.map(|_| "--start-before"),
                    self.end_before.map(|_| "--end-before"),
                ];
                let Window { start, end } = reach(hardware, now);
                let [first, last] = [start, end].map(show_time);
                let rule = format!("no window fits; one can start from {first} to {last}");
                problems.refuse(listed(given.into_iter().flatten()), rule);
            }
        }
    }

    /// Checks that there is somewhere to ask. Asking nowhere must not pass for finding nothing.
    pub fn check_places(&self, problems: &mut Problems) {
        let asked: BTreeSet<_> = self.hardware.iter().flat_map(|h| self.regions(h)).collect();
        for hardware in self.hardware.iter().filter(|hardware| self.regions(hardware).is_empty()) {
            let place = self.scope.prefixes.first().map_or("", String::as_str);
            let known = rules::offered_in(hardware, place)
                .unwrap_or_else(|| format!("no zone is known for {}", hardware.model()));
            let rule = format!("{known}; name a region in full, or use --all-regions");
            if asked.is_empty() {
                problems.refuse("--regions", rule)
            } else {
                problems.warn("--regions", rule)
            }
        }
        for prefix in self.scope.idle_prefixes(&asked).filter(|_| !asked.is_empty()) {
            problems.warn(format!("--regions={prefix}"), "no region with this hardware begins so");
        }
    }

    /// Searches that give up one thing each: half the count, half the length, or the machine type.
    pub fn near_misses(&self) -> Vec<Self> {
        let Some(first) = self.hardware.first() else { return Vec::new() };
        let variant = |hardware, length| Self { hardware: vec![hardware], length, ..self.clone() };
        let half = first.count() / 2;
        let fewer = match limits::class(first).counts {
            Counts::OneOf(counts) => counts.iter().copied().rfind(|count| *count <= half),
            Counts::UpTo(_) => Some(half).filter(|half| *half > 0),
        };
        let shorter = TimeDelta::days(self.length.num_days() / 2);
        let variants = [
            fewer.map(|count| variant(first.with_count(count), self.length)),
            (shorter >= limits::SHORTEST).then(|| variant(first.clone(), shorter)),
            self.sibling(first).map(|sibling| variant(sibling, self.length)),
        ];
        let is_valid = |variant: &Self| {
            let mut problems = Problems::default();
            rules::hardware(&variant.hardware[0], Purpose::Buy, "", &mut problems);
            problems.refusals.is_empty()
        };
        variants.into_iter().flatten().filter(is_valid).collect()
    }

    /// The closest model in the table, of the same class, that is not being searched for already.
    fn sibling(&self, hardware: &Hardware) -> Option<Hardware> {
        let position = OFFERINGS.iter().position(|row| row.model == hardware.model())?;
        let siblings = OFFERINGS.iter().enumerate().filter(|(_, row)| {
            row.class == OFFERINGS[position].class
                && self.hardware.iter().all(|wanted| wanted.model() != row.model)
        });
        // On a tie, the row below: it is the older and cheaper one.
        let (_, row) = siblings.rev().min_by_key(|(at, _)| at.abs_diff(position))?;
        Some(match *hardware {
            Hardware::Tpu { chips, workload, .. } => {
                Hardware::Tpu { version: super::choice::Choice::read(row.model)?, chips, workload }
            }
            Hardware::Vm { count, .. } => {
                Hardware::Vm { machine_type: row.model.parse().ok()?, count }
            }
        })
    }
}

/// The starts that advice can speak of and a booking can still meet.
fn reach(hardware: &Hardware, now: Time) -> Window {
    let class = limits::class(hardware);
    let minute = now.duration_round_up(TimeDelta::minutes(1)).unwrap_or(now);
    let horizon = minute + class.look_ahead - TimeDelta::minutes(1);
    Window { start: minute + class.lead_time + MARGIN, end: horizon }
}
