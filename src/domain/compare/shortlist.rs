//! Decides what to ask Spot advice, so that the rows are those that every answer would give.
//!
//! A row takes the fewest VMs, so each region is first asked about the largest machines alone.
//! After that, every question that is still unasked is *hoped* to give the best that it could: all
//! the VMs, at the best odds, for nothing. It is asked only if that hope would make it a finalist.

use std::collections::BTreeSet;

use super::{Candidate, Case, Way, acting_at_once, best};
use crate::domain::catalog::Catalog;
use crate::domain::catalog::limits::MOST_SPOT_MACHINE_TYPES;
use crate::domain::search::demand::{Demand, Lineup};
use crate::domain::search::spot::{BEST_UPTIME, History, Placement, Question, Shard};
use crate::domain::values::choice::Prefer;
use crate::domain::values::money::Usd;
use crate::domain::values::names::{Region, Zone};

/// What is known of each of a demand's questions in each region.
pub struct Shortlist<'a> {
    regions: &'a BTreeSet<Region>,
    entries: Vec<Entry>,
}

struct Entry {
    region: Region,
    question: Question,
    stage: Stage,
    placements: Vec<Placement>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Unasked,
    Unpriced,
    Done,
}

/// What to ask next. Nothing at all means that no answer could change a row.
pub struct Round<'a> {
    pub questions: Vec<(Region, Question)>,
    /// The placements whose history is to be read.
    pub unpriced: Vec<&'a mut Placement>,
}

/// The first questions for a region, which are about the largest machines with each GPU. Those that
/// the catalog lists only elsewhere share a call, since one "no" is likely to settle them all.
pub fn opening(demand: &Demand, region: &Region, catalog: &Catalog) -> Vec<Question> {
    let mut questions = questions_in(demand, region);
    let gpu = |question: &Question| Some(Lineup::of(question).next()?.gpus(catalog)?.name);
    questions.retain(|question| {
        let has_fewer_vms =
            |other: &Question| other.size < question.size && gpu(other) == gpu(question);
        !demand.spot_questions.iter().any(has_fewer_vms)
    });
    let mut unlikely =
        Vec::from_iter(questions.extract_if(.., |it| is_unlikely(it, region, catalog)));
    unlikely.sort_by_key(|question| question.size);
    for alike in unlikely.chunk_by(|a, b| a.size == b.size) {
        for group in alike.chunks(MOST_SPOT_MACHINE_TYPES) {
            let types = group.iter().flat_map(Question::machine_types).cloned().collect();
            let zones = group[0].zones.clone();
            questions.push(Question { zones, ..Question::new(types, group[0].size) });
        }
    }
    questions
}

fn questions_in(demand: &Demand, region: &Region) -> Vec<Question> {
    let zones = Vec::from_iter(demand.need.scope.named_in(region));
    let here = |question: &Question| Question { zones: zones.clone(), ..question.clone() };
    demand.spot_questions.iter().map(here).collect()
}

/// True of a question about one machine type, which the catalog has zones for but none in `region`.
fn is_unlikely(question: &Question, region: &Region, catalog: &Catalog) -> bool {
    let [hardware] = &Vec::from_iter(question.hardware())[..] else { return false };
    let zones = catalog.zones(hardware);
    !zones.is_empty() && zones.iter().all(|zone| zone.region() != *region)
}

impl<'a> Shortlist<'a> {
    pub fn new(demand: &Demand, regions: &'a BTreeSet<Region>) -> Self {
        let mut entries = Vec::new();
        for region in regions {
            entries.extend(questions_in(demand, region).into_iter().map(|question| Entry {
                region: region.clone(),
                question,
                stage: Stage::Unasked,
                placements: Vec::new(),
            }));
        }
        Self { regions, entries }
    }

    /// Enters an answer. Where several machine types shared the call, a placement answers only for
    /// a type that holds all its VMs, and the others stay unasked.
    pub fn record(&mut self, region: &Region, asked: &Question, placements: &[Placement]) {
        for entry in self.covered_by(region, asked) {
            let is_its_own = |shard: &Shard| entry.question.has_type(&shard.machine_type);
            let mut shards = placements.iter().flat_map(|placement| &placement.shards);
            if entry.question.includes(asked) || shards.all(is_its_own) {
                entry.stage = Stage::Unpriced;
                entry.placements = placements.into();
            }
        }
    }

    /// Notes that only these zones may offer what was asked about. It stays unasked.
    pub fn narrow(&mut self, region: &Region, asked: &Question, zones: &[Zone]) {
        self.covered_by(region, asked).for_each(|entry| entry.question.zones = zones.into());
    }

    fn covered_by(
        &mut self,
        region: &Region,
        asked: &Question,
    ) -> impl Iterator<Item = &mut Entry> {
        self.entries.iter_mut().filter(|it| it.region == *region && asked.includes(&it.question))
    }

    /// True if this call stood for several questions, each of which can still be asked by itself.
    pub fn is_shared(&self, asked: &Question) -> bool {
        !self.entries.iter().any(|entry| entry.question.includes(asked))
    }

    /// Asks nothing more in this region.
    pub fn give_up(&mut self, region: &Region) {
        self.entries.retain(|entry| entry.region != *region || entry.stage != Stage::Unasked);
    }

    /// Chooses the next round, and takes its prices to be read.
    pub fn next_round(&mut self, case: Case) -> Round<'_> {
        let hoped = self.entries.iter().flat_map(|entry| entry.at_best(case.catalog)).collect();
        let mut finalists = Vec::new();
        for (way, candidates) in acting_at_once(hoped, self.regions, case) {
            finalists.extend(
                candidates.and_then(|all| best::finalists(way, all, case)).unwrap_or_default(),
            );
        }
        let is_wanted = |entry: &&Entry| {
            entry.stage == Stage::Unasked && finalists.iter().any(|it| entry.is_behind(it))
        };
        let wanted = self.entries.iter().filter(is_wanted);
        let questions =
            wanted.map(|entry| (entry.region.clone(), entry.question.clone())).collect();

        let to_price = self.to_price(&finalists, case);
        let mut unpriced = Vec::new();
        for (at, entry) in self.entries.iter_mut().enumerate() {
            if to_price.contains(&at) {
                entry.stage = Stage::Done;
                unpriced.extend(&mut entry.placements);
            }
        }
        Round { questions, unpriced }
    }

    /// The indices of the entries whose price could change a row. A price is read even while a hope
    /// could still beat its placement, which usually saves a round.
    fn to_price(&self, finalists: &[Candidate], case: Case) -> Vec<usize> {
        let need = &case.demand.need;
        let mut all = Vec::new();
        // The entry with the best odds for each GPU, the best first.
        let mut leaders = Vec::new();
        let mut gpus = BTreeSet::new();
        for finalist in finalists {
            let is_it = |it: &Entry| it.stage != Stage::Unasked && it.is_behind(finalist);
            let Some(at) = self.entries.iter().position(is_it) else { continue };
            all.push(at);
            let gpu = finalist.lineup.gpus(case.catalog).map(|it| it.name);
            if finalist.way() == Way::Spot && gpus.insert(gpu) {
                leaders.push(at);
            }
        }
        let is_unpriced = |at: &usize| self.entries[*at].stage == Stage::Unpriced;
        let has_any_price = self.entries.iter().any(|entry| entry.stage == Stage::Done);
        let mut wanted = if need.prefer == Some(Prefer::Cheapest) {
            // Spot's price also breaks a tie between the list prices of the other ways.
            all
        } else if need.cap().is_none() {
            leaders.into_iter().take(1).collect()
        } else if has_any_price && leaders.iter().any(is_unpriced) {
            // The cap may have ruled out an earlier leader, and a round for each would take too
            // long.
            all
        } else {
            // If one is over the cap, smaller machines with its GPU may take the row.
            leaders
        };
        wanted.retain(is_unpriced);
        wanted
    }

    /// In the order of the regions and the questions.
    pub fn into_placements(self) -> Vec<Placement> {
        self.entries.into_iter().flat_map(|entry| entry.placements).collect()
    }
}

impl Entry {
    /// True if the candidate is for this question's VMs in this region.
    fn is_behind(&self, Candidate { region, lineup, .. }: &Candidate) -> bool {
        self.region == *region
            && self.question.accelerators == lineup.attached
            && self.question.has_type(lineup.hardware.model())
    }

    /// Its placements, with whatever is unknown as good as it could be.
    fn at_best(&self, catalog: &Catalog) -> Vec<Placement> {
        let mut placements = match self.stage {
            Stage::Unasked => self.hopes(catalog),
            Stage::Unpriced => self.placements.clone(),
            Stage::Done => return self.placements.clone(),
        };
        for shard in placements.iter_mut().flat_map(|placement| &mut placement.shards) {
            shard.history.price = Some(Usd::default());
        }
        placements
    }

    /// One placement for each machine type and zone.
    fn hopes(&self, catalog: &Catalog) -> Vec<Placement> {
        let Question { size, accelerators, local_ssds, .. } = &self.question;
        let zones = self.question.zones_in(&self.region, catalog);
        let mut hopes = Vec::new();
        for machine_type in self.question.machine_types() {
            hopes.extend(zones.iter().map(|zone| Placement {
                region: self.region.clone(),
                size: *size,
                obtainability: 1.0,
                uptime: Some(BEST_UPTIME),
                shards: vec![Shard {
                    zone: zone.to_string(),
                    machine_type: machine_type.to_string(),
                    count: *size,
                    history: History::default(),
                }],
                accelerators: accelerators.clone(),
                local_ssds: *local_ssds,
                quota: None,
            }));
        }
        hopes
    }
}
