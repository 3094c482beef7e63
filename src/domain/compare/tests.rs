//! A shortlist must give the rows that asking every question, and every price, would give.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use proptest::prelude::*;

use super::shortlist::{Round, Shortlist, opening};
use super::*;
use crate::domain::search::need::Need;
use crate::domain::search::quota::{Limit, cloud_quota_ids};
use crate::domain::search::spot::{History, Question, Shard};
use crate::domain::values::choice::Prefer;

const REGIONS: [&str; 5] = ["asia-south1", "europe-west1", "me-west1", "us-east4", "us-west9"];
/// Each machine type, with the VMs that make up eight GPUs.
const TYPES: [(&str, u32); 8] = [
    ("a3-highgpu-8g", 1),
    ("a3-megagpu-8g", 1),
    ("a3-edgegpu-8g", 1),
    ("a3-highgpu-4g", 2),
    ("a3-highgpu-1g", 8),
    ("g4-standard-384", 1),
    ("g4-standard-192", 2),
    ("g4-standard-48", 8),
];

/// By region and machine type: the odds in tenths, the VMs that are missing, and the hourly price.
struct Pools(BTreeMap<(usize, usize), (u32, u32, u32)>);

impl Pools {
    fn pool(&self, region: &Region, machine_type: &str) -> Option<(u32, u32, u32)> {
        let region = REGIONS.iter().position(|it| **it == **region)?;
        let machine_type = TYPES.iter().position(|(it, _)| *it == machine_type)?;
        self.0.get(&(region, machine_type)).copied()
    }

    /// Of several types, advice names whichever it likes.
    fn advise(
        &self,
        region: &Region,
        question: &Question,
        rng: &mut fastrand::Rng,
    ) -> Vec<Placement> {
        let offered = question.machine_types().filter_map(|it| Some((it, self.pool(region, it)?)));
        let Some((machine_type, (odds, missing, _))) = rng.choice(Vec::from_iter(offered)) else {
            return Vec::new();
        };
        let shard = Shard {
            zone: format!("{region}-b"),
            machine_type: machine_type.to_string(),
            count: question.size.saturating_sub(missing).max(1),
            history: History::default(),
        };
        vec![Placement {
            region: region.clone(),
            size: question.size,
            obtainability: f64::from(odds) / 10.0,
            uptime: None,
            shards: vec![shard],
            accelerators: Vec::new(),
            local_ssds: 0,
            quota: None,
        }]
    }

    fn price(&self, placement: &mut Placement) {
        let (.., dollars) =
            self.pool(&placement.region, &placement.shards[0].machine_type).unwrap();
        placement.shards[0].history.price =
            (f64::from(dollars) / f64::from(placement.size)).try_into().ok();
    }
}

/// Each way's row, or the kind of its lack.
fn outcome(placements: Vec<Placement>, regions: &BTreeSet<Region>, case: Case) -> Vec<String> {
    let offers = Err(Lack::NotSold);
    let evidence = Evidence { fleet: Vec::new(), placements, regions: regions.clone(), offers };
    let Comparison { rows, lacks, .. } = compare(evidence, case);
    let row = |row @ Candidate { region, zone, lineup, cost, quota, .. }: &Candidate| {
        format!("{} {} {region} {zone:?} {cost:?} {}", row.way(), lineup.hardware, quota.word())
    };
    let lack = |(way, lack): &(Way, Lack)| match lack {
        Lack::OverCap(cost) => format!("{way} {cost:?}"),
        lack => format!("{way} {:?}", std::mem::discriminant(lack)),
    };
    rows.iter().map(row).chain(lacks.iter().map(lack)).collect()
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 200, ..crate::seeded() })]

    #[test]
    fn a_shortlist_gives_the_rows_that_every_answer_would(
        pools in prop::collection::btree_map(
            (0..REGIONS.len(), 0..TYPES.len()),
            (6..10_u32, prop_oneof![4 => Just(0), 1 => Just(1_u32)], 10..60_u32),
            0..24,
        ),
        types in prop::sample::select(&[5, 8][..]),
        cap in prop::option::weighted(0.4, 500..5000_u32),
        is_cheapest: bool,
        seed: u64,
    ) {
        let (pools, catalog, now) = (Pools(pools), &Catalog::built_in(), Time::UNIX_EPOCH);
        let rng = &mut fastrand::Rng::with_seed(seed);
        let need = Need {
            length: TimeDelta::days(2),
            prefer: is_cheapest.then_some(Prefer::Cheapest),
            max_cost: cap.and_then(|cap| f64::from(cap).try_into().ok()),
            ..Need::default()
        };
        let question = |(name, size): &(&str, u32)| Question::new(vec![name.parse().unwrap()], *size);
        let questions = TYPES[..types].iter().map(question).collect();
        let demand = &Demand::new(questions, Vec::new(), need, catalog);
        let regions = BTreeSet::from_iter(REGIONS.map(|it| it.parse::<Region>().unwrap()));
        let mut quotas = Quotas::default();
        for id in cloud_quota_ids(&Vec::from_iter(demand.lineups.iter().flat_map(|it| it.machines(catalog)))) {
            let limit = |region: &str| {
                Limit { regions: vec![region.into()], family: None, value: rng.choice([1.0, 64.0]).unwrap() }
            };
            quotas.limits.insert(id, REGIONS.map(limit).into());
        }
        let case = Case { demand, project: &"lab".parse().unwrap(), quotas: &quotas, catalog, now };

        let mut all = Vec::new();
        let mut asking = Vec::new();
        for region in &regions {
            all.extend(demand.spot_questions.iter().flat_map(|it| pools.advise(region, it, rng)));
            asking.extend(opening(demand, region, catalog).into_iter().map(|it| (region.clone(), it)));
        }
        all.iter_mut().for_each(|placement| pools.price(placement));
        let mut shortlist = Shortlist::new(demand, &regions);
        loop {
            for (region, question) in &asking {
                shortlist.record(region, question, &pools.advise(region, question, rng));
            }
            let Round { questions, unpriced } = shortlist.next_round(case);
            if questions.is_empty() && unpriced.is_empty() {
                break;
            }
            unpriced.into_iter().for_each(|placement| pools.price(placement));
            asking = questions;
        }
        prop_assert_eq!(outcome(shortlist.into_placements(), &regions, case), outcome(all, &regions, case));
    }
}
