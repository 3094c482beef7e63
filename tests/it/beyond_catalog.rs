//! Hardware that has reached a region since the catalog was written.

use chrono::{DateTime, Months, Utc};
use serde_json::Value;

use crate::policy::under;
use crate::support::lab::Lab;

const H200S: &str = "--gpu=h200 --gpu-count=64 --duration=7d";
const NEW: &str = "inventory: [
    {zone: us-east7-a, hardware: a3-ultragpu-8g, count: 8, from: +10d},
    {zone: us-east7-b, hardware: V6E, count: 64},
    {zone: me-west1-a, hardware: a3-ultragpu-8g, count: 8, from: +5d}]";
const SEARCHES: [&str; 4] = ["find", "book train --yes", "plan train", "map"];

fn regions_asked(lab: &Lab) -> Vec<String> {
    let region = |call: &Value| call["path"].as_str().unwrap().rsplit('/').nth(2).unwrap().into();
    lab.calls("calendarMode").iter().map(region).collect()
}

#[test]
fn every_search_asks_the_other_regions_in_scope_and_says_so() {
    for command in SEARCHES.into_iter().chain(["compare", "plan train --max-parts=2"]) {
        let lab = Lab::new(NEW);
        let run = lab.run(&format!("{command} {H200S} --regions=us")).exits(0);
        run.says("Found in us-east7, where the catalog does not list").shows("us-east7-a");
        let asked = regions_asked(&lab);
        assert!(asked.iter().all(|region| region.starts_with("us-")), "{command}: {asked:?}");
    }
    let only_there = format!("compare {H200S} --regions=me --format='value(way,zone)'");
    Lab::new(NEW).run(&only_there).exits(0).shows("calendar\tme-west1-a");
}

#[test]
fn a_tpu_zone_that_the_catalog_lacks_is_booked_and_applied() {
    let tpus = "--tpu=v6e-64 --duration=7d";
    let lab = Lab::new(NEW);
    lab.run(&format!("book train {tpus} --yes")).exits(0).says("Booked train in us-east7-b");
    lab.run(&format!("book train {tpus} --yes")).exits(0);
    lab.run(&format!("plan next {tpus} --out={}", lab.path("next.plan"))).exits(0);
    lab.run(&format!("apply {} --yes", lab.path("next.plan"))).exits(0);
    assert_eq!(lab.requests().len(), 2);
}

#[test]
fn a_window_in_the_catalogs_regions_or_named_places_end_the_search() {
    let lab = Lab::new("{}");
    lab.run(&format!("find {H200S}")).exits(0).never_shows("Found in");
    assert!(lab.calls("regions").is_empty());
    for places in ["--regions=us-east4", "--zones=us-east4-b"] {
        let lab = Lab::new(NEW);
        lab.run(&format!("find {H200S} {places}")).exits(3);
        assert!(regions_asked(&lab).iter().all(|region| region == "us-east4"));
        assert!(lab.calls("regions").is_empty());
    }
}

#[test]
fn a_policy_keeps_the_search_out_of_the_regions_that_it_forbids() {
    let lab = Lab::new(NEW);
    under(&lab, "regions: [us]", &format!("find {H200S}")).exits(0).shows("us-east7-a");
    assert!(regions_asked(&lab).iter().all(|region| region.starts_with("us-")));
}

#[test]
fn places_in_which_the_catalog_has_none_are_asked_all_the_same() {
    for command in SEARCHES {
        let line = format!("{command} {H200S}");
        Lab::new(NEW).run(&format!("{line} --regions=me")).exits(0).shows("me-west1-a");
        Lab::new(NEW).run(&format!("{line} --regions=africa")).exits(1).says("no region could be");
        let denied = Lab::new(&format!("{NEW}\ndenied: [compute.regions.list]"));
        denied.run(&format!("{line} --regions=me")).exits(1).says("compute.regions.list");
    }
    under(&Lab::new(NEW), "regions: [me]", &format!("find {H200S}")).exits(0).shows("me-west1-a");
}

#[test]
fn without_the_permission_to_list_regions_it_says_what_was_asked() {
    let lab = Lab::new(&format!("{NEW}\ndenied: [compute.regions.list]"));
    for command in SEARCHES {
        let run = lab.run(&format!("{command} {H200S} --regions=europe")).exits(3);
        run.says("regions were asked: europe-west1, europe-west4").says("compute.regions.list");
    }
}

#[test]
fn a_list_or_a_new_region_that_fails_is_not_no_capacity() {
    for fault in ["route: regions, status: 503", "location: us-east7, status: 503"] {
        let lab = Lab::new(&format!("{NEW}\nfaults: [{{{fault}}}]"));
        for command in SEARCHES {
            lab.run(&format!("{command} {H200S} --regions=us")).exits(1).says("may be capacity");
        }
    }
}

#[test]
fn near_misses_come_from_the_new_regions_too() {
    let run = Lab::new(NEW).run("find --gpu=h200 --gpu-count=128 --duration=7d --regions=us");
    run.exits(3).says("--gpu-count=64 --duration=7d is on offer in us-east7-a");
}

#[test]
fn doctor_warns_of_a_catalog_that_is_over_six_months_old() {
    let lab = Lab::new("{}");
    let as_of = lab.run("limits --format='value(asOf)' --limit=1").out;
    let month: DateTime<Utc> = format!("{}-01T00:00:00Z", as_of.trim()).parse().unwrap();
    lab.sleep((month + Months::new(7) - lab.now()).num_seconds() - 3600);
    lab.run("doctor").exits(0).never_shows("six months");
    lab.sleep(3600);
    lab.run("doctor").exits(0).says(&format!("catalog dates from {}, over six", as_of.trim()));
}
