//! A survey against a supply that is known, whichever stretch advice chooses to name.

use chrono::TimeDelta;
use proptest::prelude::*;

use super::*;
use crate::domain::catalog::limits::{LONGEST, SHORTEST};
use crate::domain::policy::budget::Budget;
use crate::domain::policy::proposal::Charge;
use crate::domain::policy::{Policies, Policy};
use crate::domain::search::need::work::Work;
use crate::domain::search::need::{Alternative, Splitting};
use crate::domain::search::offer::{Offer, proposal};
use crate::domain::search::planner::{Contest, Planner};
use crate::domain::values::choice::Prefer;

const ZONES: [&str; 3] = ["us-east5-a", "us-east5-b", "us-east5-x"];
const SIZES: [u32; 6] = [1, 4, 8, 16, 32, 64];
const HOURS: i64 = 420 * 24;

/// How many are free in each hour, in each zone.
struct Supply([Vec<u32>; 3]);

fn at(hour: i64) -> Time {
    Time::UNIX_EPOCH + TimeDelta::hours(hour)
}

impl Supply {
    fn new(blocks: &[(usize, u32, i64, i64)]) -> Self {
        let mut free = ZONES.map(|_| vec![0; HOURS as usize]);
        for &(zone, count, start, hours) in blocks {
            (start..start + hours).for_each(|hour| free[zone][hour as usize] += count);
        }
        Self(free)
    }

    /// The stretches that have a start in `starts`, from that start on.
    fn stretches(
        &self,
        zone: usize,
        count: u32,
        starts: Window,
        shortest: TimeDelta,
    ) -> Vec<Window> {
        let mut hour = 0;
        let mut stretches = Vec::new();
        for run in self.0[zone].chunk_by(|a, b| (*a >= count) == (*b >= count)) {
            let window =
                Window { start: at(hour).max(starts.start), end: at(hour + run.len() as i64) };
            if run[0] >= count && window.start <= starts.end && window.length() >= shortest {
                stretches.push(window);
            }
            hour += run.len() as i64;
        }
        stretches
    }

    fn advise(&self, question: &Question, rng: &mut fastrand::Rng) -> Answer {
        let starts =
            Window { start: question.start.from.unwrap(), end: question.start.to.unwrap() };
        let mut answer = Answer::default();
        let mut windows = Vec::new();
        for (number, zone) in
            ZONES.map(|zone| zone.parse::<Zone>().unwrap()).into_iter().enumerate()
        {
            let mut free = self.stretches(
                number,
                question.hardware.count(),
                starts,
                question.length.from.unwrap(),
            );
            free.retain(|_| !question.policy.contains_key(&zone));
            let status = if free.is_empty() { "NO_CAPACITY" } else { "RECOMMENDED" };
            answer.others.insert(zone.clone(), ZoneStatus { status: status.into(), details: None });
            let longest = question.length.to.unwrap();
            let cut = |window: Window| Window::lasting(window.start, window.length().min(longest));
            windows.extend(free.into_iter().map(|window| (zone.clone(), cut(window))));
        }
        // Only for an exact length is the earliest window sure to come.
        let first = windows.iter().map(|(_, window)| window.start).min();
        windows.retain(|(_, it)| {
            question.length.from != question.length.to || Some(it.start) == first
        });
        answer.best = rng.choice(windows);
        answer.best.iter().for_each(|(zone, _)| drop(answer.others.remove(zone)));
        answer
    }
}

/// Answers the questions in a random order.
fn survey(supply: &Supply, need: &Need, depth: Depth, seed: u64) -> Market<BadAnswer> {
    let catalog = Catalog::built_in();
    let rng = &mut fastrand::Rng::with_seed(seed);
    let (mut survey, mut probes) = Survey::start(need, depth, &catalog, at(0));
    while !probes.is_empty() {
        let probe = probes.swap_remove(rng.usize(..probes.len()));
        let answer = supply.advise(&survey.question(&probe), rng);
        probes.extend(survey.record(probe, Ok(answer)));
    }
    survey.finish()
}

fn need_of_gpus(sizes: Vec<u32>, speed: f64) -> Need {
    let catalog = Catalog::built_in();
    let hardware = catalog.machines("a4-highgpu-8g".parse().unwrap(), 1, None);
    let one = Alternative { sizes, speed: Some(speed), ..Alternative::new(hardware, &catalog) };
    let mut need = Need { alternatives: vec![one], length: SHORTEST, ..Need::default() };
    need.scope.regions.insert("us-east5".parse().unwrap());
    need
}

fn blocks() -> impl Strategy<Value = Vec<(usize, u32, i64, i64)>> {
    let hours = prop_oneof![3 => 1..600_i64, 1 => 1..250 * 24_i64];
    prop::collection::vec((0..3_usize, 1..40_u32, 0..65 * 24_i64, hours), 0..12)
}

/// Each preference, with the percentage of waste that it tolerates.
fn preferences() -> impl Strategy<Value = (Prefer, u64)> {
    prop::sample::select(&[(Prefer::Earliest, 10), (Prefer::Cheapest, 1)][..])
}

/// The rule on waste, in whole numbers. `speed` is in tenths.
struct Job {
    hours: u32,
    speed: u32,
    percent: u64,
}

impl Job {
    fn length(&self, vms: u32) -> TimeDelta {
        TimeDelta::hours((10 * self.hours).div_ceil(8 * vms * self.speed).max(24).into())
    }

    /// A figure that ranks as the waste does: zero if the waste is tolerated, and otherwise all
    /// that is billed.
    fn waste(&self, vms: u32, length: TimeDelta) -> u64 {
        let billed = u64::from(8 * vms * self.speed) * length.num_hours() as u64;
        if billed * 10 <= u64::from(self.hours) * (100 + self.percent) { 0 } else { billed }
    }
}

/// Asks only what the contest wants, in a random order, and gives what is then known to be free.
fn contested(supply: &Supply, need: &Need, last_start: Time, seed: u64) -> Vec<Offer> {
    let catalog = Catalog::built_in();
    let rng = &mut fastrand::Rng::with_seed(seed);
    let any_part = need.for_any_part();
    let mut contest = Contest::new(need);
    let (mut survey, mut probes) =
        Survey::<BadAnswer>::start(&any_part, Depth::EveryStretch, &catalog, at(0));
    let mut waiting = Vec::new();
    while !probes.is_empty() {
        while !probes.is_empty() {
            let probe = probes.swap_remove(rng.usize(..probes.len()));
            let answer = supply.advise(&survey.question(&probe), rng);
            for next in survey.record(probe, Ok(answer)) {
                match survey.prospect(&next) {
                    Some(prospect) => waiting.push((next, prospect)),
                    None => probes.push(next),
                }
            }
        }
        let planner =
            Planner { stretches: &survey.stretches(), last_start, is_out_of_time: &|| false };
        let prospects = Vec::from_iter(waiting.iter().map(|(_, prospect)| prospect));
        let mut wanted = contest.narrow(&planner, &prospects).unwrap().into_iter();
        waiting.retain(|(probe, _)| {
            let counts = wanted.next().unwrap();
            let aimed = probe.aimed(|count| counts.contains(&count));
            aimed.map(|aimed| probes.push(aimed)).is_none()
        });
    }
    survey.stretches()
}

fn budget_of(dollars: u32) -> Policies {
    let policy = Policy {
        file: String::new(),
        regions: None,
        max_cost: None,
        monthly_budget: f64::from(dollars).try_into().ok(),
        cancellable: false,
        share_with: None,
        lock: None,
        prices: BTreeMap::new(),
    };
    Policies { readable: vec![policy], broken: Vec::new() }
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 100, ..crate::seeded() })]

    #[test]
    fn each_zone_gets_the_first_window_to_finish_among_those_that_waste_least(
        blocks in blocks(),
        hours in prop_oneof![1..2_000_u32, 1..20_000_u32, 1..400_000_u32],
        (least, most, speed) in (1..12_u32, 12..81_u32, 5..30_u32),
        deadline in prop::option::of(10 * 24..100 * 24_i64),
        (prefer, percent) in preferences(),
        seed: u64,
    ) {
        let supply = Supply::new(&blocks);
        let mut need = need_of_gpus((least..=most).collect(), f64::from(speed) / 10.0);
        need.work = Some(Work { hours: f64::from(hours), has_count: true });
        need.bounds.end_before = deadline.map(at);
        need.prefer = Some(prefer);
        let rows = survey(&supply, &need, Depth::FirstWindow, seed).offers(&need);
        let job = Job { hours, speed, percent };
        let waste = |row: &Offer| job.waste(row.hardware.count(), row.window.length());
        let cost = |row: &Offer| row.cost().unwrap().amount.whole_dollars();
        let rank = |row: &Offer| if prefer == Prefer::Cheapest { cost(row) } else { waste(row) };
        prop_assert!(rows.is_sorted_by_key(|row| (rank(row), row.window.end)));

        let reach = need.reach(&need.alternatives[0].hardware, &Catalog::built_in(), at(0));
        for (number, zone) in ZONES.into_iter().enumerate() {
            let first_end = |count: u32| {
                let length = Some(job.length(count)).filter(|it| *it <= LONGEST)?;
                let end = supply.stretches(number, count, reach, length).first()?.start + length;
                let is_in_time = deadline.is_none_or(|last| end <= at(last));
                is_in_time.then_some((job.waste(count, length), end, count, length))
            };
            let row = rows.iter().find(|row| *row.zone == *zone);
            prop_assert_eq!(
                row.map(|row| (waste(row), row.window.end, row.hardware.count(), row.window.length())),
                (least..=most).filter_map(first_end).min()
            );
        }
    }

    /// The policy's own check judges each start, at every sixth hour and a second before the
    /// answer.
    #[test]
    fn a_budget_hides_no_window_that_it_allows(
        blocks in blocks(),
        (least, more, hours) in (1..8_u32, 0..4_u32, 200..30_000_u32),
        dollars in 20_000..300_000_u32,
        held in prop::collection::vec((0..100 * 24_i64, 24..700_i64), 0..5),
        deadline in prop::option::weighted(0.3, 20 * 24..100 * 24_i64),
        seed: u64,
    ) {
        let (supply, catalog) = (Supply::new(&blocks), Catalog::built_in());
        let mut need = need_of_gpus((least..=least + more).collect(), 1.0);
        need.work = Some(Work { hours: f64::from(hours), has_count: true });
        (need.accepts_any_waste, need.bounds.end_before) = (true, deadline.map(at));
        let one = need.alternatives[0].clone();
        let charge = |(start, hours): &(i64, i64)| {
            let window = Window { start: at(*start), end: at(start + hours) };
            Charge::new(&one.hardware, one.hourly_price.as_ref(), window, &catalog)
        };
        let (policies, held) = (budget_of(dollars), Vec::from_iter(held.iter().map(charge)));
        let need = need.within(Budget::of(&policies, &held, at(0)).unwrap(), &catalog, at(0));
        let reach = need.reach(&one.hardware, &catalog, at(0));
        let can_be_had = |offer: &Offer| {
            let zone = ZONES.iter().position(|zone| **zone == *offer.zone).unwrap();
            let free = supply.stretches(zone, offer.hardware.count(), reach, SHORTEST);
            offer.window.start <= reach.end
                && need.bounds.admit(offer.window)
                && free.iter().any(|free| free.covers(offer.window))
                && policies.check(&proposal(&[], &[offer], &catalog), Some(&held), at(0)).is_empty()
        };

        let rows = survey(&supply, &need, Depth::FirstWindow, seed).offers(&need);
        for row in &rows {
            let window = Window::lasting(row.window.start - TimeDelta::seconds(1), row.window.length());
            let sooner = Offer { window, ..row.clone() };
            prop_assert!(can_be_had(row) && !can_be_had(&sooner), "{row:?}");
        }
        for (number, zone) in ZONES.into_iter().enumerate() {
            let best = rows.iter().find(|row| *row.zone == *zone).map(|row| row.window.end);
            for sizing in need.sizings(&one) {
                let free = supply.stretches(number, sizing.count(), reach, sizing.length);
                for start in (0..60 * 24).step_by(6).map(at) {
                    let window = Window::lasting(start, sizing.length);
                    if best.is_none_or(|best| window.end < best) && free.iter().any(|it| it.covers(window)) {
                        let offer = sizing.alternative.offer(zone.parse().unwrap(), window);
                        prop_assert!(!can_be_had(&offer), "{offer:?} beats {rows:?}");
                    }
                }
            }
        }

        let stretches = &contested(&supply, &need, reach.end, seed);
        let planner = Planner { stretches, last_start: reach.end, is_out_of_time: &|| false };
        let plan = planner.best(&need).unwrap().map(|mut parts| parts.remove(0));
        prop_assert!(plan.as_ref().is_none_or(can_be_had));
        prop_assert_eq!(plan.map(|it| it.window.end), rows.first().map(|it| it.window.end));
    }

    /// Each count is planned by itself on the true supply. The planner has its own brute force.
    #[test]
    fn a_split_run_is_the_best_over_every_count(
        blocks in blocks(),
        hours in prop_oneof![1..2_000_u32, 1..20_000_u32, 1..400_000_u32],
        (least, most, speed) in (1..12_u32, 12..41_u32, 5..30_u32),
        (max_parts, max_gap) in (2..4_u32, prop::option::weighted(0.3, 0..200_i64)),
        one_zone in prop::bool::weighted(0.2),
        deadline in prop::option::weighted(0.3, 10 * 24..100 * 24_i64),
        (prefer, percent) in preferences(),
        seed: u64,
    ) {
        let supply = Supply::new(&blocks);
        let job = Job { hours, speed, percent };
        let mut need = need_of_gpus((least..=most).collect(), f64::from(speed) / 10.0);
        need.work = Some(Work { hours: f64::from(hours), has_count: true });
        (need.prefer, need.bounds.end_before) = (Some(prefer), deadline.map(at));
        let max_gap = max_gap.map(TimeDelta::hours);
        need.splitting = Splitting { max_parts, max_gap, one_zone, ..Splitting::default() };
        let reach = need.reach(&need.alternatives[0].hardware, &Catalog::built_in(), at(0));

        let best = |need: &Need, stretches: &[Offer]| {
            let planner = Planner { stretches, last_start: reach.end, is_out_of_time: &|| false };
            let parts = planner.best(need).unwrap()?;
            let count = parts[0].hardware.count();
            let end = parts.last()?.window.end;
            let length = parts.iter().map(|part| part.window.length()).sum();
            let changes = parts.windows(2).filter(|pair| pair[0].zone != pair[1].zone).count();
            Some((job.waste(count, length), end, count, length, parts.len(), changes))
        };
        let of_count = |count: u32| {
            let way = need.alternatives[0].with_count(count);
            let in_zone = |(number, zone): (usize, &str)| {
                let cut = |it: Window| Window { end: deadline.map_or(it.end, |last| at(last).min(it.end)), ..it };
                let free = supply.stretches(number, count, reach, SHORTEST).into_iter();
                Vec::from_iter(free.map(|free| way.offer(zone.parse().unwrap(), cut(free))))
            };
            let stretches = Vec::from_iter(ZONES.into_iter().enumerate().flat_map(in_zone));
            best(&Need { work: None, length: job.length(count), ..need.of_only(way) }, &stretches)
        };
        prop_assert_eq!(
            best(&need, &contested(&supply, &need, reach.end, seed)),
            (least..=most).filter_map(of_count).min()
        );
    }

    #[test]
    fn a_map_has_the_largest_block_exactly(blocks in blocks(), seed: u64) {
        let supply = Supply::new(&blocks);
        let need = need_of_gpus(vec![1, 2, 4, 8, 16, 32, 64, 80], 1.0);
        let rows = survey(&supply, &need, Depth::Map, seed).offers(&need);
        let reach = need.reach(&need.alternatives[0].hardware, &Catalog::built_in(), at(0));
        let is_free = |count: &u32| (0..3).any(|zone| !supply.stretches(zone, *count, reach, SHORTEST).is_empty());
        prop_assert_eq!(rows.iter().map(|row| row.hardware.count()).max(), (1..=80).rfind(is_free));
    }

    #[test]
    fn a_map_is_true_and_whole(
        blocks in prop::collection::vec(
            (0..3_usize, 1..40_u32, 0..130 * 24_i64, prop_oneof![1..400_i64, 1..250 * 24_i64]),
            0..9,
        ),
        days in prop_oneof![Just(1_i64), 2..91_i64],
        refused in prop::sample::select(&[0, 1, 16][..]),
        seed: u64,
    ) {
        let supply = Supply::new(&blocks);
        let catalog = Catalog::built_in();
        let rng = &mut fastrand::Rng::with_seed(seed);
        let version = catalog.tpu_version(|version| version.name == "V6E").unwrap();
        let hardware = Hardware::Tpu { version, chips: 1, workload: None };
        let alternative =
            Alternative { sizes: SIZES.into(), ..Alternative::new(hardware.clone(), &catalog) };
        let mut need = Need {
            alternatives: vec![alternative],
            length: TimeDelta::days(days),
            ..Need::default()
        };
        need.scope.regions.insert("us-east5".parse().unwrap());

        let (mut survey, mut probes) =
            Survey::<BadAnswer>::start(&need, Depth::Map, &catalog, at(0));
        while let Some(probe) = probes.pop() {
            let question = survey.question(&probe);
            probes.extend(if question.hardware.count() == refused {
                survey.record_refusal(probe, BadAnswer::Undated(ZONES[0].parse().unwrap()))
            } else {
                survey.record(probe, Ok(supply.advise(&question, rng)))
            });
        }
        let market = survey.finish();
        prop_assert!(market.is_complete());

        let rows = market.offers(&need);
        let starts = need.starts(&hardware, &catalog, at(0)).unwrap();
        for (number, zone) in ZONES.into_iter().enumerate() {
            let rows: Vec<_> = rows.iter().filter(|row| *row.zone == *zone).collect();
            for row in &rows {
                let free = supply.stretches(number, row.hardware.count(), starts, need.length);
                prop_assert!(free.iter().any(|free| free.covers(row.window)), "{row:?} is false");
            }
            for size in SIZES.into_iter().filter(|size| *size != refused) {
                for free in supply.stretches(number, size, starts, need.length) {
                    // Advice can see no further than the longest window from the last start.
                    let visible = Window { end: free.end.min(starts.end + LONGEST), ..free };
                    let is_shown = rows
                        .iter()
                        .any(|row| row.hardware.count() >= size && row.window.covers(visible));
                    prop_assert!(is_shown, "{size} in {zone}, {visible}, is missing from {rows:?}");
                }
            }
        }
    }
}
