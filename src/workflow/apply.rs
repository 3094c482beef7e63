//! Buys the parts of a plan that are missing, if all of them can still be had as reviewed.

use futures_util::future::join_all;

use super::Job;
use super::buyer::{Buyer, patiently};
use super::planning::is_on_offer;
use super::receipt::{Receipt, Setback};
use crate::domain::purchase::plan::{Part, Stale};

/// `consent` is shown the parts that are missing, and says whether they may be bought.
pub async fn run(
    job: Job<'_>,
    mut buyer: Buyer<'_>,
    consent: impl FnOnce(&[Part]) -> bool,
) -> Receipt {
    let steps = async {
        buyer.review(job, true).await?;
        buyer.check_terms(job)?;
        if !buyer.is_done() {
            patiently(job, false, async || buyer.check_policies(job).await).await?;
        }
        confirm(job.restarted(), &mut buyer).await?;
        let missing = buyer.missing();
        if missing.is_empty() {
            return Ok(());
        }
        buyer.warn_of_taken_reservations(job, &missing).await;
        if !consent(&missing) {
            return Err(Setback::NoConsent(missing));
        }
        buyer.buy(job).await
    };
    let outcome = steps.await;
    buyer.close(job, outcome).await
}

/// Asks advice about every missing part.
async fn confirm(job: Job<'_>, buyer: &mut Buyer<'_>) -> Result<(), Setback> {
    let missing = buyer.missing();
    let ask = async |part: &Part| {
        let attempt = async || {
            let answer = is_on_offer(job, &part.order.project, &part.offer).await;
            answer.map_err(|error| Setback::Unconfirmed(part.id().into(), error))
        };
        patiently(job, false, attempt).await
    };
    let answers = join_all(missing.iter().map(ask)).await;
    let mut gone = Vec::new();
    for (part, is_on_offer) in missing.iter().zip(answers) {
        // Another run of this very plan may have taken it.
        if !is_on_offer? && !buyer.is_bought_by_rival(job.restarted(), &part.id()).await? {
            gone.push((part.id(), Stale::Gone));
        }
    }
    if gone.is_empty() { Ok(()) } else { Err(Setback::Stale(gone)) }
}
