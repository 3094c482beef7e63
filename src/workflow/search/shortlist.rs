//! Asks Spot advice about a demand, in rounds, and only what could change a row of its comparison.

use std::collections::BTreeSet;

use futures_util::future::{OptionFuture, join_all};

use super::quota::Reading;
use super::regions::Regions;
use super::spot::{self, Advised, Answers};
use super::spot_questions::Questions;
use crate::api::{self, Advice, Call, Endpoint};
use crate::domain::catalog::Catalog;
use crate::domain::compare::Case;
use crate::domain::compare::shortlist::{Round, Shortlist, opening};
use crate::domain::search::demand::Demand;
use crate::domain::search::spot::Question;
use crate::domain::values::names::{Project, Region};
use crate::domain::values::time::Time;
use crate::workflow::{Event, Job};

pub struct Asked {
    /// The regions in scope, whether or not the policies allow them.
    pub in_scope: BTreeSet<Region>,
    /// Has the regions that were asked.
    pub questions: Questions,
    pub reading: Reading,
    pub answers: Answers,
}

type Reply = (Region, Question, Result<Advised, api::Error>);

/// The regions in which the catalog lists the hardware are asked at once, and the others once they
/// are listed. This fails only if no call could have been answered, as without a credential.
pub async fn run(
    job: Job<'_>,
    regions: &Regions<'_>,
    demand: &Demand,
    cloud_quotas: Result<Endpoint, String>,
) -> Result<Asked, api::Error> {
    let (project, catalog, now) = (regions.project, job.catalog, job.now());
    let need = &demand.need;
    let known = BTreeSet::from_iter(
        demand.lineups.iter().flat_map(|it| need.regions(&it.hardware, catalog)),
    );
    let after_the_list = async {
        let list = OptionFuture::from(need.scope.is_open().then(|| regions.list(job))).await;
        let mut questions = Questions::new(project.clone(), &need.scope, list, catalog)?;
        let in_scope = questions.regions.clone();
        questions.regions.retain(|region| need.allowed.admits(region));
        if demand.may_start_now(now) {
            questions.vms = demand.lineups.iter().flat_map(|it| it.machines(catalog)).collect();
        }
        let others = openings(demand, &(&questions.regions - &known), catalog, now);
        let (reading, replies) =
            tokio::join!(questions.read_quota(job, cloud_quotas), send(job, project, others));
        Ok::<_, api::Error>((
            Asked { in_scope, questions, reading, answers: Answers::default() },
            replies,
        ))
    };
    let (listed, mut replies) =
        tokio::join!(after_the_list, send(job, project, openings(demand, &known, catalog, now)));
    let (mut asked, others) = listed?;
    replies.extend(others);
    // The catalog may know a region that the project cannot see.
    replies.retain(|(region, ..)| asked.questions.regions.contains(region));

    let case = Case { demand, project, quotas: &asked.reading.quotas, catalog, now };
    asked.answers = follow_up(job, &asked.questions.regions, replies, case).await;
    Ok(asked)
}

/// The first calls in the catalog's regions. The rest depend on their answers.
pub fn first_calls(
    project: &Project,
    demand: &Demand,
    catalog: &Catalog,
    now: Time,
) -> Vec<Call<Advice>> {
    let questions = openings(demand, &demand.need.known_regions(catalog), catalog, now);
    questions.iter().map(|(region, question)| Call::capacity(project, region, question)).collect()
}

/// There are none if the dates rule out the ways that act at once.
fn openings(
    demand: &Demand,
    regions: &BTreeSet<Region>,
    catalog: &Catalog,
    now: Time,
) -> Vec<(Region, Question)> {
    let mut questions = Vec::new();
    if demand.may_start_now(now) {
        for region in regions {
            questions.extend(
                opening(demand, region, catalog).into_iter().map(|it| (region.clone(), it)),
            );
        }
    }
    questions
}

/// Enters the replies, and asks further rounds until no answer could change a row.
async fn follow_up(
    job: Job<'_>,
    regions: &BTreeSet<Region>,
    mut replies: Vec<Reply>,
    case: Case<'_>,
) -> Answers {
    let mut shortlist = Shortlist::new(case.demand, regions);
    let mut answers = Answers::default();
    let mut answered = 0;
    loop {
        answered += replies.len();
        for (region, question, reply) in replies {
            match reply {
                Ok(Advised::Placements(all)) => shortlist.record(&region, &question, &all),
                Ok(Advised::AskAgainIn(zones)) => shortlist.narrow(&region, &question, &zones),
                // One machine type must not cost the others their answers.
                Err(error) if error.is_about_the_question() && shortlist.is_shared(&question) => {}
                Err(error) if error.is_about_the_question() => {
                    shortlist.record(&region, &question, &[]);
                    answers.fail(job, &region, error);
                }
                Err(error) => {
                    shortlist.give_up(&region);
                    answers.fail(job, &region, error);
                }
            }
        }
        let Round { questions, unpriced } = shortlist.next_round(case);
        if questions.is_empty() && unpriced.is_empty() {
            return Answers { placements: shortlist.into_placements(), ..answers };
        }
        job.report(Event::AskingAboutSpot {
            answered,
            total: answered + questions.len() + unpriced.len(),
        });
        answered += unpriced.len();
        let history_error;
        (history_error, replies) = tokio::join!(
            spot::read_history(job, case.project, unpriced),
            send(job, case.project, questions)
        );
        answers.history_error = answers.history_error.or(history_error);
    }
}

async fn send(job: Job<'_>, project: &Project, questions: Vec<(Region, Question)>) -> Vec<Reply> {
    let ask = async |(region, question): (Region, Question)| {
        let reply = spot::ask(job, project, &region, &question).await;
        (region, question, reply)
    };
    join_all(questions.into_iter().map(ask)).await
}
