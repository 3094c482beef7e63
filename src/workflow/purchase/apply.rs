//! Buys the parts of a plan that are missing, if all of them can still be had as reviewed.

use futures_util::future::join_all;

use super::Receipt;
use super::buyer::{Buyer, MOST_RESTARTS, Review, check_staleness};
use super::setback::{Setback, through_outages};
use crate::domain::purchase::plan::{Part, Stale};
use crate::domain::search::quota::Quotas;
use crate::workflow::Job;
use crate::workflow::search::survey;

/// `consent` is shown the parts that are missing, and says whether they may be bought.
pub async fn run(
    job: Job<'_>,
    mut buyer: Buyer<'_>,
    consent: impl Fn(&[Part], &Quotas) -> bool,
) -> Receipt {
    for _ in 0..MOST_RESTARTS {
        let receipt = match agree(job, &mut buyer, &consent).await {
            Ok(Review::Missing(agreed)) => buyer.buy(job, &agreed).await,
            outcome => return buyer.receipt(Vec::new(), outcome.err(), job.now()),
        };
        if !is_overtaken(&receipt) {
            return receipt;
        }
    }
    buyer.receipt(Vec::new(), Some(Setback::Overtaken), job.now())
}

/// True if the look under the lock found another run's work, and this run did nothing.
pub(super) fn is_overtaken(receipt: &Receipt) -> bool {
    let is_another_runs =
        matches!(receipt.setback, Some(Setback::Overtaken | Setback::Conflict(_)));
    is_another_runs && !receipt.is_touched()
}

/// Gives the parts that there is consent to buy, unless the plan is held.
async fn agree(
    job: Job<'_>,
    buyer: &mut Buyer<'_>,
    consent: impl Fn(&[Part], &Quotas) -> bool,
) -> Result<Review, Setback> {
    let Review::Missing(mut missing) = review(job, buyer).await? else { return Ok(Review::Held) };
    let gone = gone_among(job.restarted(), &missing).await?;
    if !gone.is_empty() {
        // Another run of this very plan may have taken them.
        let Review::Missing(still_missing) = review(job, buyer).await? else {
            return Ok(Review::Held);
        };
        missing = still_missing;
        let is_gone =
            |part: &&Part| part.repeats.is_none() && gone.iter().any(|it| it.is_same_as(part));
        let stale =
            Vec::from_iter(missing.iter().filter(is_gone).map(|it| (it.clone(), Stale::Gone)));
        if !stale.is_empty() {
            return Err(Setback::Stale(stale));
        }
    }
    let quotas = buyer.prepare_prompt(job, &missing).await;
    if consent(&missing, &quotas) {
        Ok(Review::Missing(missing))
    } else {
        Err(Setback::NoConsent(missing))
    }
}

/// The turn checks the terms and the policies too. This spares the user a prompt that is in vain.
async fn review(job: Job<'_>, buyer: &mut Buyer<'_>) -> Result<Review, Setback> {
    let Review::Missing(missing) = buyer.review(job, |plan, _| plan.parts.clone()).await? else {
        return Ok(Review::Held);
    };
    check_staleness(&missing, job.now())?;
    buyer.check_policies(job, &missing)?;
    Ok(Review::Missing(missing))
}

/// Asks advice about every part but one that is open, whose own insert may have taken its place.
async fn gone_among(job: Job<'_>, missing: &[Part]) -> Result<Vec<Part>, Setback> {
    let ask = async |part: &Part| {
        let attempt = async || {
            let answer = survey::is_on_offer(job, &part.order.project, &part.offer).await;
            answer.map_err(|error| Setback::Unconfirmed(part.id().into(), error))
        };
        Ok((!through_outages(job, attempt).await?).then(|| part.clone()))
    };
    let answers = join_all(missing.iter().filter(|part| part.repeats.is_none()).map(ask)).await;
    answers.into_iter().filter_map(Result::transpose).collect()
}
