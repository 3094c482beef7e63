//! A survey against a supply that is known, whichever stretch advice chooses to name.

use chrono::TimeDelta;
use proptest::prelude::*;

use super::*;
use crate::domain::hardware::Hardware;
use crate::domain::need::Alternative;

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
        let (mut hour, mut stretches) = (0, Vec::new());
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
        let (mut answer, mut windows) = (Answer::default(), Vec::new());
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
            let cut = |window: Window| Window::lasting(window.start, window.length().min(LONGEST));
            windows.extend(free.into_iter().map(|window| (zone.clone(), cut(window))));
        }
        answer.best = rng.choice(windows);
        answer.best.iter().for_each(|(zone, _)| drop(answer.others.remove(zone)));
        answer
    }
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 100, ..crate::seeded() })]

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
        let (supply, catalog, rng) =
            (Supply::new(&blocks), Catalog::built_in(), &mut fastrand::Rng::with_seed(seed));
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
            Survey::<BadAnswer>::start(&need, Depth::EveryStretch, &catalog, at(0));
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

        let (rows, starts) =
            (market.offers(&need), need.starts(&hardware, &catalog, at(0)).unwrap());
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
