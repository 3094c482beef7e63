//! What is said beside a recipe, or in its place. Each is a comment to a shell, YAML and HCL alike.

use chrono::TimeDelta;

use crate::domain::catalog::limits::LONGEST_TIMED_RUN;
use crate::domain::catalog::machines::Machines;
use crate::domain::catalog::machines::series::{Image, Network};
use crate::domain::values::problems::counted;
use crate::domain::values::time::show_duration;
use crate::suggestion::quoted;
use crate::ui::wrap;

const MACHINE_TYPES: &str = "https://docs.cloud.google.com/compute/docs/machine-resource";
const TPUS: &str = "https://docs.cloud.google.com/tpu/docs";

const NO_ADDRESS: &str = "\
# The quota has too few external addresses, so these VMs get none. To reach the
# internet they need Cloud NAT, and to log in you need a firewall rule for
# 35.235.240.0/20 and `gcloud compute ssh --tunnel-through-iap`.";

/// What decides the caveats of a recipe, beside its VMs.
pub struct Circumstances {
    /// True if the recipe names a plain image, or has capitals for one.
    pub takes_image: bool,
    /// True if the recipe leaves out external addresses, for want of quota.
    pub drops_addresses: bool,
    /// True if the VMs would start now, and outside a reservation that is yet to begin.
    pub is_early: bool,
    /// The page to link, if the VMs are to work as one and the tool does not make their network.
    pub network_page: Option<fn(&Network) -> &str>,
}

/// All that is said beside a recipe for these VMs.
pub fn beside(vms: &[Machines], circumstances: Circumstances) -> Vec<String> {
    let Circumstances { takes_image, drops_addresses, is_early, network_page } = circumstances;
    let mut notes = Vec::from_iter(vms.iter().filter_map(unknown_series));
    if takes_image {
        notes.extend(vms.iter().filter_map(fitting_image));
    }
    if drops_addresses {
        notes.push(NO_ADDRESS.into());
    }
    if is_early {
        notes.push(comment("Wait for the window. Until then, these VMs are billed on demand."));
    }
    if let Some(page) = network_page {
        notes.extend(vms.iter().filter_map(|batch| network(batch, page)));
    }
    once_each(notes)
}

pub fn comment(text: &str) -> String {
    Vec::from_iter(wrap("  ", text).iter().map(|line| format!("#{}", &line[1..]))).join("\n")
}

fn with_link(text: &str, page: &str) -> String {
    format!("{}\n# {page}", comment(text))
}

/// Says that the VMs end before the run does, if Google allows no time limit of that length.
pub fn cut_short(run: TimeDelta) -> Option<String> {
    let longest = show_duration(LONGEST_TIMED_RUN);
    let text = format!("These VMs end after {longest}, the most that Google allows.");
    (run > LONGEST_TIMED_RUN).then(|| comment(&text))
}

/// Says what is left, and billed, when on-demand VMs have been stopped.
pub fn after_stop(vms: &[Machines]) -> String {
    let ssds =
        if vms.iter().any(Machines::has_local_ssds) { " Local SSDs are erased." } else { "" };
    comment(&format!(
        "At the end the VMs stop. Their boot disks are billed until you delete them.{ssds}"
    ))
}

/// Google's page on the slices of these TPUs.
pub fn tpu_page(vms: &Machines) -> &'static str {
    vms.series.tpu.as_ref().map_or(TPUS, |tpu| &tpu.page)
}

/// Says why no tool gets a recipe for these VMs, if so.
pub fn no_recipe(vms: &Machines) -> Option<String> {
    if let Some(slices) = vms.ragged() {
        let why = format!(
            "A host has {} chips, so gcap has no recipe for {}:",
            slices.chips_per_host,
            counted(slices.chips_each as usize, "chip")
        );
        return Some(with_link(&why, tpu_page(vms)));
    }
    let unmet = vms.series.unmet.as_ref()?;
    let why = format!("{} needs {}, so gcap has no recipe:", vms.machine_type, unmet.needs);
    Some(with_link(&why, &unmet.page))
}

/// Says what several of these VMs need in order to work as one, and links the page that `page` picks.
fn network(vms: &Machines, page: fn(&Network) -> &str) -> Option<String> {
    vms.series.network().map(|network| with_link(&network.note, page(network)))
}

/// Names the image that fits, if the recipe has capitals in its place.
fn fitting_image(vms: &Machines) -> Option<String> {
    if vms.image.is_some() {
        return None;
    }
    let Image { project, family, startup_script, .. } = vms.series.image()?;
    let mut text =
        comment(&format!("An image that fits is the family {family} in the project {project}."));
    if let Some(script) = startup_script {
        text +=
            &format!("\n# Give it this startup script for the GPU driver:\n# {}", quoted(script));
    }
    Some(text)
}

/// Says that the recipe rests on assumptions, if the series has no row.
fn unknown_series(vms: &Machines) -> Option<String> {
    if vms.series.is_known() {
        return None;
    }
    let text = format!(
        "gcap does not know {}, so this is a plain recipe. Check which image, disk and network \
         it needs:",
        vms.type_and_gpus()
    );
    Some(with_link(&text, if vms.slices.is_some() { TPUS } else { MACHINE_TYPES }))
}

/// Keeps the first of each, since several batches may call for the same.
pub fn once_each(caveats: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut kept = Vec::new();
    for caveat in caveats {
        if !kept.contains(&caveat) {
            kept.push(caveat);
        }
    }
    kept
}
