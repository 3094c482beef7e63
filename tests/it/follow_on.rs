//! `--after`: what a follow-on takes over, and the last moment to book one.

use serde_json::json;

use crate::policy::{refused, saved_plan, under};
use crate::support::lab::Lab;

const HELD: &str = "approval: 0
inventory: [{zone: us-east4-b, hardware: a3-ultragpu-8g, count: 16}, {zone: us-east5-a, hardware: V6E, count: 64}]
requests: [
  {name: tune, zone: us-east4-b, hardware: a3-ultragpu-8g, count: 12, start: -3d, duration: 14d, share_with: [speech]},
  {name: eval, zone: us-east5-a, hardware: V6E, count: 64, start: -1d, duration: 7d}]";
const BOOK: &str = "book more --after=tune --duration=3d --yes";

/// The projects that the last purchase was shared with.
fn shared_with(lab: &Lab) -> String {
    let body = lab.calls("insert").pop().unwrap()["body"].take();
    let projects = body["shareSettings"]["projectMap"].as_object().into_iter().flatten();
    Vec::from_iter(projects.map(|(id, _)| &**id)).join(" ")
}

#[test]
fn it_keeps_the_sharing_unless_told_otherwise() {
    for (flags, projects) in
        [("", "speech"), ("--share-with=vision", "vision"), ("--no-sharing", "")]
    {
        let lab = Lab::new(HELD);
        lab.run(&format!("{BOOK} {flags}")).exits(0);
        assert_eq!(shared_with(&lab), projects);

        let lab = Lab::new(HELD);
        let apply = saved_plan(&lab, &format!("plan more --after=tune --duration=3d {flags}"));
        lab.run(&apply).exits(0);
        assert_eq!(shared_with(&lab), projects);
    }
    refused(&Lab::new(HELD), "share_with: [vision]", BOOK).says("--no-sharing");
}

#[test]
fn the_sharing_is_that_of_now_and_a_rerun_does_not_mind_a_change() {
    let lab = Lab::new(HELD);
    lab.run("share tune --add-projects=vision --remove-projects=speech --vertex").exits(0);
    lab.run(BOOK).exits(0).says("shared with vision").says("gcap share more --vertex");
    assert_eq!(shared_with(&lab), "vision");
    lab.run("share tune --remove-projects=vision").exits(0);
    lab.run(BOOK).exits(0).says("booked already").never_shows("warning");
}

#[test]
fn sharing_that_cannot_be_read_is_not_guessed_in_silence() {
    let lab = Lab::new(&format!("{HELD}\ndenied: [reservations.list]"));
    lab.run(BOOK).exits(0).says("shared as it was bought");
    assert_eq!(shared_with(&lab), "speech");

    let lab = Lab::new(&format!("{HELD}\nfaults: [{{route: reservations, status: 503}}]"));
    lab.run(BOOK).exits(1).says("the sharing of tune is unknown");
    assert!(lab.calls("insert").is_empty());
    lab.run(&format!("{BOOK} --share-with=speech")).exits(0);
    lab.run(BOOK).exits(0).says("booked already");
}

#[test]
fn it_may_have_another_count_which_its_suggestions_keep() {
    let lab = Lab::new(HELD);
    for (flags, count) in [
        ("tune --duration=3d", 12),
        ("tune --duration=3d --vm-count=6", 6),
        ("tune --duration=3d --gpu-count=16", 2),
        ("tune --gpu-hours=768 --gpu-count=8-32", 4),
        ("eval --duration=3d --chip-count=16", 16),
    ] {
        let find = format!("find --after={flags}");
        assert_eq!(lab.run(&format!("{find} --format=json")).json()[0]["count"], json!(count));
        let said = lab.run_typing(&find, "").exits(0).err.replace("\\\n", "");
        let book = said.split_once("gcap book NAME").unwrap().1;
        lab.run(&format!("book more {book} --dry-run")).exits(0).says(&format!("{count}x "));
    }
    for flags in
        ["tune --chip-count=8", "eval --vm-count=2", "eval --chip-count=48", "tune --gpu-count=9"]
    {
        lab.run(&format!("find --duration=3d --after={flags}")).exits(2).says("-count");
    }
}

#[test]
fn the_last_moment_is_the_last_at_which_book_takes_it() {
    for (rules, hours) in [("cancellable: false", 87), ("cancellable: true", 120)] {
        let lab = Lab::new(HELD);
        let last =
            || under(&lab, rules, "status tune --format=json").json()[0]["followOnBy"].take();
        lab.sleep((11 * 24 - hours) * 3600 - 15 * 60);
        assert_eq!(last(), json!(lab.now()));
        under(&lab, rules, &format!("{BOOK} --dry-run")).exits(0);

        lab.sleep(1);
        assert_eq!(last(), json!(null));
        under(&lab, rules, &format!("{BOOK} --dry-run")).exits(2);
        under(&lab, rules, "status tune").shows("too late").never_shows("--after");
    }
}
