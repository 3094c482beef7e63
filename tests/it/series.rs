//! The rules that every printed VM keeps, tried on each row of the data with each tool.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::lab::Lab;
use crate::support::words;

const DATA: &str = include_str!("../../src/domain/catalog/machines/series.json");
pub const TOOLS: [&str; 8] =
    ["vm", "mig", "gke", "vertex", "slurm", "xpk", "skypilot", "terraform"];

/// Some hardware of one row.
struct Sample {
    row: Value,
    /// A machine type or a TPU version.
    model: String,
    /// The type of GPU that must be attached, if any.
    attached: Option<String>,
}

/// A recipe, in its two kinds of line.
struct Recipe {
    settings: String,
    /// The comments, as one line.
    notes: String,
}

/// Each size of each row, or for a row without sizes, each of its types.
fn samples() -> Vec<Sample> {
    let data: Value = serde_json::from_str(DATA).unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let whole = |start: String| match start.matches('-').count() {
        0 if start == "custom" => "custom-8-30720".into(),
        0 => start + "-standard-8",
        1 => start + "-4g",
        _ => start,
    };
    let mut samples = Vec::new();
    for row in data["series"].as_array().unwrap() {
        let models = match row["sizes"].as_array() {
            _ if row["tpu"].is_object() => vec![text(&row["name"])],
            Some(sizes) => sizes.iter().map(|size| text(&size[0])).collect(),
            None => row["types"].as_array().unwrap().iter().map(text).map(whole).collect(),
        };
        let attached = (row["gpu"]["is_attached"] == true).then(|| text(&row["gpu"]["kind"]));
        for model in models {
            samples.push(Sample { row: row.clone(), model, attached: attached.clone() });
        }
    }
    samples
}

impl Sample {
    fn is_tpu(&self) -> bool {
        self.row["tpu"].is_object()
    }

    fn disk_gb(&self) -> u32 {
        if self.is_tpu() || self.row["gpu"].is_object() { 100 } else { 40 }
    }

    /// A project that holds `count` of these as `x`, in a market that has them as Spot.
    fn hold(&self, lab: &Lab, count: u32, quotas: Value) {
        let mut held =
            json!({"name": "x", "zone": "us-east5-a", "hardware": self.model, "count": count});
        if let Some(kind) = &self.attached {
            held["gpus"] = json!({kind: 1});
        }
        let spot = json!([{"zone": "us-east5-a", "obtainability": 0.9}]);
        lab.load(&json!({"reservations": [held], "spot": spot, "quotas": quotas}));
    }

    /// The flags with which `spot` asks for `count` of these.
    fn spot_flags(&self, count: u32) -> String {
        let attached = self.attached.iter().map(|kind| format!(" --accelerator=type={kind}"));
        let attached = String::from_iter(attached);
        format!("--machine-types={}{attached} --size={count} --regions=us-east5", self.model)
    }
}

impl Recipe {
    fn new(text: &str) -> Self {
        let (notes, settings): (Vec<_>, Vec<_>) = text.lines().partition(|it| it.starts_with('#'));
        Self { settings: settings.join("\n"), notes: notes.concat().replace('#', "") }
    }

    fn of(lab: &Lab, tool: &str) -> Self {
        Self::new(
            &lab.run(&format!("status x --for={tool} --format='value(consume)'")).exits(0).out,
        )
    }

    /// What `spot` has for these VMs.
    fn of_spot(lab: &Lab, flags: &str) -> Self {
        let run = lab.run(&format!("spot {flags} --format='value(command)'")).exits(0);
        Self { notes: Self::new(&run.err).notes, ..Self::new(&run.out) }
    }
}

/// How this tool is told a boot disk of this size, and then to write to buckets if it can be.
fn disk_and_scope(tool: &str, gb: u32) -> Vec<String> {
    const URL: &str = "https://www.googleapis.com/auth/devstorage.read_write";
    match tool {
        "vm" | "mig" => vec![format!("--boot-disk-size={gb}GB"), "'default,storage-rw'".into()],
        "gke" | "xpk" => vec![format!("--disk-size={gb} "), "gke-default,storage-rw'".into()],
        "vertex" => vec![format!("bootDiskSizeGb: {gb}")],
        // These two boot images of their own, which take 50 GB.
        "slurm" => vec![format!("disk_size_gb: {}\n", gb.max(50)), URL.into()],
        "skypilot" => vec![format!("--disk-size={}", gb.max(50))],
        "terraform" => vec![format!("= {gb}\n"), "service_account {".into(), URL.into()],
        _ => unreachable!("{tool}"),
    }
}

/// True if a shell would see a comma outside quotes.
fn has_bare_comma(command: &str) -> bool {
    command.split('\'').step_by(2).any(|unquoted| unquoted.contains(','))
}

#[test]
fn every_tool_gives_every_series_a_disk_and_scopes_or_says_that_it_cannot() {
    let lab = Lab::new("{}");
    for sample in samples() {
        let Sample { row, model, .. } = &sample;
        // A group queues VMs only for a calendar window.
        let is_queued = row["tools"].as_array().unwrap().contains(&json!("mig"));
        for count in if sample.is_tpu() { [8, 16] } else { [1, 2] } {
            sample.hold(&lab, count, json!([]));
            if is_queued {
                lab.load(
                    &json!({"requests": [{"name": "x", "zone": "us-east5-a", "hardware": model,
                    "count": count, "start": "-1d", "duration": "7d"}]}),
                );
            }
            for tool in TOOLS {
                let Recipe { settings, notes } = Recipe::of(&lab, tool);
                let case = format!("{count} {model} for {tool}:\n{settings}\n{notes}");
                if !row["tools"].as_array().unwrap().contains(&json!(tool)) {
                    let page = row["unmet"]["page"].as_str().unwrap_or("--for=");
                    assert!(settings.is_empty() && notes.contains(page), "{case}");
                    continue;
                }
                assert!(!settings.is_empty() && !case.contains("plain recipe"), "{case}");
                assert!(!case.contains("cloud-platform") && !case.contains("TOPOLOGY"), "{case}");
                if tool != "xpk" || row["xpk"]["has_blueprint"] != true {
                    let wanted = disk_and_scope(tool, sample.disk_gb());
                    assert!(wanted.iter().all(|text| case.contains(text)), "{wanted:?}, {case}");
                }
                if ["vm", "mig", "gke", "xpk"].contains(&tool) {
                    assert!(!has_bare_comma(&settings), "{case}");
                }
                if ["vm", "mig", "terraform"].contains(&tool) {
                    assert_eq!(settings.contains("IMAGE_FAMILY"), !sample.is_tpu(), "{case}");
                    assert_eq!(notes.contains("An image that fits"), !sample.is_tpu(), "{case}");
                }
                let is_told = count > 1 && row["network"].is_string();
                let is_told = is_told && !["vertex", "xpk"].contains(&tool);
                assert_eq!(notes.contains("network"), is_told, "{case}");
                assert_eq!(notes.contains("kubernetes-engine"), is_told && tool == "gke", "{case}");
            }
        }
    }
}

#[test]
fn the_quota_check_counts_the_disk_that_the_command_asks_for() {
    let lab = Lab::new("{}");
    for sample in samples() {
        let metric = match sample.row["boot_disk"]["kind"].as_str().unwrap() {
            "hyperdisk-balanced" => "HDB_TOTAL_GB",
            "pd-standard" => "DISKS_TOTAL_GB",
            _ => "SSD_TOTAL_GB",
        };
        let Some(tool) = sample.row["tools"][0].as_str() else { continue };
        let two_vms = if sample.is_tpu() { 8 } else { 2 };
        for (limit, is_short) in [(2 * sample.disk_gb(), false), (2 * sample.disk_gb() - 1, true)] {
            sample.hold(&lab, two_vms, json!([{"metric": metric, "limit": limit}]));
            let err = lab.run(&format!("status x --for={tool}")).exits(0).err;
            assert_eq!(err.contains("room for 1 of 2 VMs"), is_short, "{}: {err}", sample.model);
        }
    }
}

#[test]
fn spot_boots_the_image_that_status_names_or_has_no_command() {
    let lab = Lab::new("{}");
    for sample in samples().into_iter().filter(|sample| !sample.is_tpu()) {
        sample.hold(&lab, 2, json!([]));
        let Recipe { settings, notes } = Recipe::of_spot(&lab, &sample.spot_flags(2));
        let case = format!("{}:\n{settings}\n{notes}", sample.model);
        if let Some(page) = sample.row["unmet"]["page"].as_str() {
            assert!(settings.is_empty() && notes.contains(page), "{case}");
            continue;
        }
        let wanted = disk_and_scope("vm", sample.disk_gb());
        assert!(wanted.iter().all(|text| settings.contains(text)), "{case}");
        assert!(!has_bare_comma(&settings), "{case}");
        assert_eq!(notes.contains("network"), sample.row["network"].is_string(), "{case}");

        let words = words(&settings);
        let flags = BTreeMap::from_iter(words.iter().filter_map(|word| word.split_once('=')));
        let named =
            format!("{} in the project {}.", flags["--image-family"], flags["--image-project"]);
        assert!(Recipe::of(&lab, "vm").notes.contains(&named), "{case}");
    }
}

#[test]
fn a3_a4_and_h4d_have_a_note_on_their_network() {
    for Sample { row, model, .. } in samples() {
        if ["a3-", "a4-", "h4d-"].iter().any(|start| model.starts_with(start)) {
            assert!(row["network"].is_string(), "{model}");
        }
    }
}

#[test]
fn flex_start_on_demand_and_timed_spot_keep_the_same_rules() {
    let lab = Lab::new("spot: [{zone: us-east5-a, obtainability: 0.9}]");
    for sample in samples().into_iter().filter(|sample| sample.attached.is_none()) {
        let Sample { row, model, .. } = &sample;
        let hardware = if sample.is_tpu() {
            format!("--tpu-version={model} --chip-count=16 --workload-type=BATCH")
        } else {
            format!("--machine-type={model} --vm-count=2 --regions=us-east5")
        };
        let run = lab.run(&format!("compare {hardware} --duration=6h --format=json"));
        let rows = run.json();
        let has = |way: &str| rows.as_array().unwrap().iter().any(|it| it["way"] == way);
        assert_eq!(has("flex-start"), row["flex_start"].is_object(), "{model}: {}", run.err);
        assert_eq!(has("on-demand"), row["on_demand"].is_object(), "{model}: {}", run.err);
        assert_eq!(has("spot"), !sample.is_tpu(), "{model}: {}", run.err);
        for way in rows.as_array().unwrap() {
            let Some(command) = way["command"].as_str() else {
                let page = row["unmet"]["page"].as_str().unwrap();
                assert!(run.err.contains(page), "{model}: {}", run.err);
                continue;
            };
            let mut wanted = disk_and_scope("vm", sample.disk_gb());
            wanted.push("--max-run-duration=6h".into());
            assert!(wanted.iter().all(|text| command.contains(text)), "{command}");
            let erases = way["way"] == "on-demand" && row["has_local_ssds"] == true;
            assert_eq!(command.contains("--discard-local-ssds"), erases, "{command}");
            assert!(row["unmet"].is_null() && !command.contains("IMAGE_"), "{command}");
        }
    }
}

#[test]
fn no_recipe_starts_more_chips_than_are_free() {
    let lab = Lab::new("{}");
    for sample in samples().into_iter().filter(Sample::is_tpu) {
        let has_small_hosts = sample.row["tpu"]["topologies"] == "flat";
        for chips in [1, 3, 4, 6] {
            sample.hold(&lab, chips, json!([]));
            let Recipe { settings, notes } = Recipe::of(&lab, "gke");
            let mut started = 0;
            for pool in settings.split("--machine-type=").skip(1) {
                let (machine_type, rest) = pool.split_once("t --num-nodes=").unwrap();
                let each: u32 = machine_type[machine_type.len() - 1..].parse().unwrap();
                started += each * rest[..1].parse::<u32>().unwrap();
            }
            let expected = if has_small_hosts { chips } else { chips / 4 * 4 };
            assert_eq!(started, expected, "{settings}");
            let page = sample.row["tpu"]["page"].as_str().unwrap();
            assert_eq!(notes.contains(page), started < chips, "{notes}");
        }
        let ask = format!("compare --tpu-version={} --chip-count=1 --duration=6h", sample.model);
        let run = lab.run(&format!("{ask} --workload-type=SERVING --format=json"));
        let page = sample.row["tpu"]["page"].as_str().unwrap();
        assert_eq!(run.never_shows("-4t").err.contains(page), !has_small_hosts);
    }
}

#[test]
fn slurm_takes_tpus_with_placement_and_their_image() {
    let lab = Lab::new("{}");
    for sample in samples().into_iter().filter(Sample::is_tpu) {
        sample.hold(&lab, 16, json!([]));
        let nodeset: Value = serde_yaml::from_str(&Recipe::of(&lab, "slurm").settings).unwrap();
        let settings = &nodeset["settings"];
        assert_eq!(
            (&settings["enable_placement"], &settings["node_count_static"]),
            (&json!(true), &json!(4))
        );
        assert!(settings["accelerator_topology"].is_string());
        assert_eq!(settings["instance_image"]["project"], "advanced-compute-images");
        let family = settings["instance_image"]["family"].as_str().unwrap();
        assert!(family.contains(&sample.model.to_lowercase()), "{family}");

        sample.hold(&lab, 1, json!([]));
        assert_eq!(Recipe::of(&lab, "slurm").settings, "");
    }
}

#[test]
fn a_series_without_a_row_gets_a_plain_recipe_that_says_so() {
    let lab = Lab::new("{}");
    for (model, attached, gb) in [
        ("q9-standard-8", None, 40),
        ("q9-highgpu-8g", Some("nvidia-r100"), 100),
        ("n1-standard-8", Some("nvidia-tesla-t4-vws"), 100),
    ] {
        let sample =
            Sample { row: Value::Null, model: model.into(), attached: attached.map(Into::into) };
        sample.hold(&lab, 2, json!([]));
        for Recipe { settings, notes } in
            [Recipe::of(&lab, "vm"), Recipe::of_spot(&lab, &sample.spot_flags(2))]
        {
            assert!(disk_and_scope("vm", gb).iter().all(|it| settings.contains(it)), "{settings}");
            assert_eq!(settings.contains("--accelerator"), attached.is_some(), "{settings}");
            assert!(notes.contains(&format!("does not know {model}")), "{notes}");
        }
    }
}
