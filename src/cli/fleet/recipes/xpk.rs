//! The recipe for xpk, which makes a GKE cluster and its node pools.

use super::gcloud::with_disk_and_scopes;
use super::recipe::{Recipe, Steps};
use crate::cli::caveats::comment;
use crate::domain::catalog::machines::Machines;
use crate::suggestion::Suggestion;

impl Recipe<'_> {
    pub(super) fn xpk(&self) -> Steps {
        let Machines { series, count, slices, .. } = self.machines;
        let xpk = series.xpk.as_ref().expect("a series that xpk takes has a name there");
        let create = Suggestion::of("xpk cluster create").flag("cluster", "CLUSTER");
        let create = match series.tpu.as_ref().zip(slices.as_ref()) {
            Some((_, slices)) if slices.chips_each < xpk.least_chips => {
                let least = xpk.least_chips;
                return Err(comment(&format!(
                    "xpk's smallest slice of these has {least} chips; see --for=gke."
                )));
            }
            Some((tpu, slices)) => create
                .flag("tpu-type", format!("{}-{}", xpk.name, slices.chips_each * tpu.cores))
                .flag("num-slices", slices.count),
            None => create.flag("device-type", &xpk.name).flag("num-nodes", count),
        };
        // xpk puts these after its own flags, and gcloud takes the last `--scopes`.
        let for_pools = if xpk.has_blueprint {
            None
        } else {
            Some(with_disk_and_scopes(Suggestion::flags(), self.machines).arguments().join(" "))
        };
        let create = create
            .flag("zone", &self.id.zone)
            .flag_if("custom-nodepool-arguments", for_pools)
            .flag_if("reservation", self.target())
            .switch_if("on-demand", !self.reservation.must_be_named())
            .flag("project", self.project);
        Ok(vec![create.lines()])
    }
}
