//! Buys the parts of a plan that are missing, if all of them can still be had as reviewed.

use futures_util::future::join_all;

use super::Receipt;
use super::buyer::{Briefing, Buyer, MOST_TRIES, Review, check_reservations, check_staleness};
use super::setback::{Setback, through_outages};
use crate::domain::purchase::plan::{Part, Stale};
use crate::workflow::Job;
use crate::workflow::search::survey;

/// Buys the missing parts of the plan, and starts over if another run changes the booking first.
/// `consent` is shown the parts that are missing, and says whether they may be bought.
pub async fn run(
    job: Job<'_>,
    mut buyer: Buyer<'_>,
    consent: impl Fn(&[Part], &Briefing) -> bool,
) -> Receipt {
    for Part { offer, .. } in &buyer.plan.parts {
        buyer
            .searched
            .extend(job.catalog.zones(&offer.hardware).iter().chain([&offer.zone]).cloned());
    }
    for _ in 0..MOST_TRIES {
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

/// Confirms that the missing parts are still on offer, and asks for consent to buy them. Gives
/// those parts, unless the plan is held.
async fn agree(
    job: Job<'_>,
    buyer: &mut Buyer<'_>,
    consent: impl Fn(&[Part], &Briefing) -> bool,
) -> Result<Review, Setback> {
    let Review::Missing(mut missing) = review(job, buyer).await? else { return Ok(Review::Held) };
    let (gone, quotas) =
        tokio::join!(gone_among(job.restarted(), &missing), buyer.prepare_prompt(job, &missing));
    let gone = gone?;
    let mut neighbours = buyer.neighbours(job);
    if !gone.is_empty() || check_reservations(&missing, &neighbours).is_err() {
        // Another run of this very plan may have bought those parts.
        buyer.read_own_name(job).await;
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
        neighbours = buyer.neighbours(job);
        check_reservations(&missing, &neighbours)?;
    }
    if consent(&missing, &Briefing { neighbours, quotas }) {
        Ok(Review::Missing(missing))
    } else {
        Err(Setback::NoConsent(missing))
    }
}

/// Reviews the plan, and fails if a missing part is stale or the policies forbid it. The turn
/// checks both again. Checking here spares the user a prompt that is in vain.
async fn review(job: Job<'_>, buyer: &mut Buyer<'_>) -> Result<Review, Setback> {
    let Review::Missing(missing) = buyer.review(job, |plan, _| plan.parts.clone()).await? else {
        return Ok(Review::Held);
    };
    check_staleness(&missing, job.now())?;
    buyer.check_policies(job, &missing)?;
    Ok(Review::Missing(missing))
}

/// Asks Google's advice which of the missing parts are gone from the market. A part that repeats an
/// open insert is not asked about, since that very insert may have taken the capacity.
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
