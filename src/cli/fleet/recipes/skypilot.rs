//! The recipe for SkyPilot. It starts VMs on demand wherever it finds nothing free, and does not
//! say so. So there is no recipe unless it will find the reservation.

use super::recipe::{Recipe, Steps};
use crate::cli::caveats::comment;
use crate::domain::compute::sharing::is_number;
use crate::domain::values::names::{Id, shared_path};
use crate::suggestion::Suggestion;

impl Recipe<'_> {
    pub(super) fn skypilot(&self) -> Steps {
        if let Some(why) = self.hidden_from_skypilot() {
            return Err(comment(&format!("SkyPilot would start these VMs on demand, {why}.")));
        }
        let mut lines = Vec::new();
        if self.reservation.is_dense || self.reservation.calendar {
            lines.push(comment(
                "Releases of SkyPilot before June 2026 fail on a DENSE reservation like this.",
            ));
        }
        if self.reservation.must_be_named() {
            let path = shared_path(&self.id.project, &self.id.name);
            lines.push(comment("Add this to any others in ~/.sky/config.yaml"));
            lines.push(format!("gcp:\n  specific_reservations:\n    - {path}"));
        } else {
            lines.push(comment("No setting is needed."));
        }
        let project = self.project;
        lines.push(comment(&format!(
            "Launch this with {project} as the project of gcloud. Any VM that does not fit in the \
             reservation is billed on demand."
        )));
        lines.push(format!("# {}", self.sky_launch()));
        Ok(lines)
    }

    /// Why SkyPilot would find nothing free in the reservation, and what to do about it.
    fn hidden_from_skypilot(&self) -> Option<&'static str> {
        let is_named = self.reservation.must_be_named();
        if is_named && self.id.project != *self.project {
            Some("as it looks for a reservation only in its own project; see --for=vm")
        } else if is_named && is_number(self.project) {
            Some("as it knows a project only by its ID. Give the ID in place of the number")
        } else if !self.has_begun || !self.reservation.is_ready() {
            Some("as the reservation is not ready. Ask for this recipe again once it is")
        } else {
            None
        }
    }

    fn sky_launch(&self) -> Suggestion {
        let Id { zone, .. } = self.id;
        let machines = self.machines;
        let attached = machines.series.gpu.as_ref().zip(machines.attached_gpus().first());
        Suggestion::of("sky launch TASK.yaml")
            .flag("infra", format!("gcp/{}/{zone}", zone.region()))
            .flag("instance-type", &machines.machine_type)
            .flag_if("gpus", attached.map(|(gpu, gpus)| format!("{}:{}", gpu.name, gpus.count)))
            .flag("num-nodes", machines.count)
            .flag("disk-size", machines.boot_disk_gb)
    }
}
