//! `compare`: what `status`, `spot` and `find` would say, asked side by side.

use chrono::TimeDelta;
use clap::Args;
use futures_util::future::OptionFuture;

use super::Examples;
use crate::api::Call;
use crate::cli::compare::calendar::{self, Windows};
use crate::cli::compare::row::{self, Row};
use crate::cli::compare::{Case, flex_start, report, reserved, spot};
use crate::cli::flags::lock::LockFlag;
use crate::cli::flags::search::MarketFlags;
use crate::cli::output::{Output, Rows};
use crate::cli::resolve::like_vm;
use crate::cli::search::spot::regions;
use crate::context::Context;
use crate::domain::search::demand::Demand;
use crate::domain::search::need::Need;
use crate::domain::search::spot::rank;
use crate::domain::search::survey::Depth;
use crate::domain::values::choice::SpotPrefer;
use crate::domain::values::money::Usd;
use crate::domain::values::names::Project;
use crate::domain::values::problems::Field;
use crate::domain::values::time::{Time, parse_duration};
use crate::error::Result;
use crate::workflow::fleet::Query;
use crate::workflow::search::spot_questions::Per;
use crate::workflow::search::survey;

const EXAMPLES: &str = "\
Examples:
  gcap compare --gpu=h100 --gpu-count=16 --duration=2d
  gcap compare --gpu=l4 --gpu-count=4 --duration=6h --regions=eu
  gcap compare --tpu=v6e-8 --duration=3d --format=markdown

It buys nothing. Each way gets its best row, or a line that says why it has
none. Exit 3 means that every way answered, and none can serve.";

#[derive(Args)]
#[command(examples = EXAMPLES)]
pub struct Compare {
    #[command(flatten)]
    market: MarketFlags,
    /// How long the VMs are to run, such as 6h or 14d
    #[arg(long, help_heading = "How much", value_parser = parse_duration)]
    duration: TimeDelta,
    /// Leave out what has a higher estimated cost, or an unknown one
    #[arg(long, help_heading = "How much", value_name = "USD")]
    max_cost: Option<Usd>,
    #[command(flatten)]
    rows: Rows,
}

impl Compare {
    pub fn run(self, context: &Context) -> Result {
        let output = Output::of_rows::<Row>(context, row::table(), &self.rows, None)?;
        let catalog = context.catalog();
        let now = context.now();
        let (project, demand) = self.resolve(now, context)?;
        let scope = &demand.need.scope;
        let all_regions = self.market.places.all_regions;
        let may_start_now = demand.may_start_now(now);

        let mut questions = regions::resolve(project.clone(), scope, all_regions, context)?;
        // Spot advice also tells flex-start where a machine is offered.
        if may_start_now || flex_start::ruled_out(&demand, catalog).is_none() {
            questions.add(&demand.spot_questions, scope, Per::Region, catalog);
            questions.vms = demand.lineups.iter().flat_map(|it| it.machines(catalog)).collect();
        }
        let query =
            may_start_now.then(|| Query { projects: vec![project.clone()], ..Query::default() });
        if let Some(error) = &questions.unlisted
            && all_regions
        {
            return Err(error.into());
        }
        let visible = all_regions.then(|| Vec::from_iter(questions.regions.iter().cloned()));
        let need = calendar::need(&demand, visible, now, context);
        if context.settings.dry_run {
            let lists = query.iter().flat_map(Query::first_calls).map(Call::unread);
            let first =
                |need| survey::first_calls(&project, need, Depth::FirstWindow, catalog, now);
            let advice = questions.calls().chain(need.iter().flat_map(first));
            return output.dry_run(&Vec::from_iter(lists.chain(advice.map(Call::unread))));
        }

        let store = LockFlag::for_budget(&project, &context.settings)?;
        let (reading, fleet, windows, mut answers) = context.online(async |job| {
            tokio::join!(
                questions.read_quota(job, context.settings.cloud_quotas()),
                OptionFuture::from(query.as_ref().map(|query| query.run(job))),
                calendar::ask(job, &project, need, store.as_ref()),
                questions.ask(job, |_| may_start_now),
            )
        })?;
        let has_answer = !reading.quotas.regions.is_empty()
            || !answers.placements.is_empty()
            || fleet.as_ref().is_some_and(|fleet| fleet.has_answer_from(&project))
            || windows.as_ref().is_ok_and(Windows::has_answer);
        let outage = reading.error_of_regions().filter(|_| !has_answer).map(Into::into);

        let quotas = &reading.quotas;
        let case = Case { demand: &demand, project: &project, quotas, now, context };
        rank(&mut answers.placements, SpotPrefer::Odds, quotas, &project, catalog);
        let findings = [
            reserved::find(fleet, &case),
            spot::find(&questions, &answers, &case),
            flex_start::find(&questions, &answers, outage, &case),
            calendar::find(windows, &case),
        ];
        report::print(findings, &reading, &output, &case)
    }

    fn resolve(&self, now: Time, context: &Context) -> Result<(Project, Demand)> {
        let like = like_vm::machine_type(&self.market.hardware, context)?;
        let need = Need { length: self.duration, max_cost: self.max_cost, ..Need::default() };
        context.check_with_flag((Field::SpotSize, "--vm-count"), |problems| {
            let demand = self.market.demand(like, need, context.catalog(), now, problems);
            Some((context.project(problems)?, demand))
        })
    }
}
