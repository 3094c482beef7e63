use std::collections::BTreeSet;

use proptest::prelude::*;
use reqwest::header::{HeaderMap, HeaderName};

use super::*;
use crate::api::permissions::Granted;
use crate::api::quotas::QuotaInfo;
use crate::api::storage::{Deleted, Object, Written};
use crate::api::{Advice, Operation, Page, Refusal, Reply as _, Resource};
use crate::domain::catalog::Catalog;
use crate::domain::compute::request::Stage;
use crate::domain::search::spot::Question;

fn read_resource(resource: &Resource, path: &str) {
    if path.contains("futureReservations") {
        let request = resource.request(&Catalog::built_in());
        let is_whole =
            request.window.is_some() && (request.hardware.is_some() || !request.calendar);
        assert!(is_whole && request.reported_stage() != Stage::Unknown, "{}", resource.0);
    } else if path.contains("reservations") {
        assert!(resource.reservation(&Catalog::built_in()).usage.is_some(), "{}", resource.0);
    }
}

/// Reads a reply as the command that made the call did, and names the reader.
fn read(entry: &Value) -> Result<&'static str, String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let url: Url = text(&entry["request"]["url"]).parse().unwrap();
    let method = text(&entry["request"]["method"]);
    let response = &entry["response"];
    let path = url.path();
    let body = &text(&response["content"]["text"]);
    let header = |it: &Value| {
        (text(&it["name"]).parse::<HeaderName>().unwrap(), text(&it["value"]).parse().unwrap())
    };
    let headers = &HeaderMap::from_iter(response["headers"].as_array().unwrap().iter().map(header));
    let Ok(status) = StatusCode::from_u16(response["status"].as_u64().unwrap() as u16) else {
        return Ok("no reply");
    };
    let last = path.rsplit('/').next().unwrap();
    let advice = || Advice::decode(body, headers);
    Ok(match (&*method, last) {
        _ if !status.is_success() => Refusal::read(status, body).map_or("foreign", |_| "refusal"),
        (_, "calendarMode") => advice()?.answer().map(|_| "answer").map_err(|it| it.to_string())?,
        (_, "capacity") => {
            let region = "us-east5".parse()?;
            let question = Question::new(Vec::new(), 1);
            advice()?.placements(&region, &question).map(|_| "spot").map_err(|it| it.to_string())?
        }
        (_, "capacityHistory" | "calendarModeExtension") => advice().map(|_| "advice")?,
        _ if last.ends_with(":testIamPermissions") => {
            Granted::decode(body, headers).map(|_| "granted")?
        }
        _ if path.contains("/quotaInfos/") => QuotaInfo::decode(body, headers).map(|_| "limits")?,
        ("GET", _) if path.contains("/b/") => Object::decode(body, headers).map(|_| "object")?,
        ("POST", "o") => Written::decode(body, headers).map(|_| "object")?,
        _ if path.contains("/b/") => Deleted::decode(body, headers).map(|_| "object")?,
        ("GET", "futureReservations" | "reservations" | "instances" | "regions") => {
            for item in Page::decode(body, headers)?.into_items().drain() {
                read_resource(&item.map_err(|it| it.to_string())?, path);
            }
            "page"
        }
        ("GET", _) if !path.contains("/operations/") => {
            read_resource(&Resource::decode(body, headers)?, path);
            "resource"
        }
        _ => Operation::decode(body, headers).map(|_| "operation")?,
    })
}

#[test]
fn every_recording_among_the_fixtures_can_be_read() {
    let mut readers = BTreeSet::new();
    for file in
        fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/recordings")).unwrap()
    {
        let file = file.unwrap().path();
        let har: Value = serde_json::from_str(&fs::read_to_string(&file).unwrap()).unwrap();
        for entry in har["log"]["entries"].as_array().unwrap() {
            readers.insert(read(entry).unwrap_or_else(|why| panic!("{file:?}: {why}: {entry}")));
        }
    }
    let all = [
        "answer",
        "granted",
        "limits",
        "object",
        "operation",
        "page",
        "refusal",
        "resource",
        "spot",
    ];
    assert!(readers.is_superset(&all.into()), "{readers:?}");
}

#[test]
fn an_error_keeps_its_code_status_and_reasons() {
    let error = |text| {
        json!({"error": {
            "code": 403, "status": "PERMISSION_DENIED", "message": text,
            "errors": [{"reason": "forbidden", "message": text, "domain": text, "location": text}],
            "details": [{"reason": "LOCATION_POLICY_VIOLATED", "metadata": text}, text],
        }})
    };
    let sent = error("zebra").to_string();
    let shown = error("[hidden]").to_string();
    assert_eq!(Disguise::new().refusal(&sent), shown);
    assert_eq!(Disguise::new().body(&sent), shown);
}

#[test]
fn nothing_of_a_proxys_page_is_kept() {
    for page in [
        "Access for Zebra is blocked",
        r#"{"error": "zebra"}"#,
        r#"{"zebra": 1, "status": "zebra", "zone": "zebra"}"#,
        r#"{"error": {"reason": "Zebra may not", "code": "ann@zebra.example"}}"#,
    ] {
        assert!(!Disguise::new().refusal(page).to_lowercase().contains("zebra"), "{page}");
    }
    let success = r#"{"status": "Ask Zebra", "location": "Zebra House", "details": "Zebra"}"#;
    assert!(!Disguise::new().body(success).contains("Zebra"));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn no_name_shows_wherever_it_is(
        name in "zq[a-z]{3}(-[a-z0-9]{1,3}){0,2}",
        field in "x[a-zA-Z]{3}",
        (before, after) in ("[ -~]{0,6}", "[ -~]{0,6}"),
    ) {
        let link = format!("https://{name}.example/{name}/projects/{name}/zones/us-east5-a/reservations/{name}");
        let body = json!({
            "selfLink": link, "status": {&field: name, name.clone() + "-": 1}, &field: {&name: [name]},
            "shareSettings": {"projectMap": {&name: {"projectId": name}}},
            "params": {"resourceManagerTags": {&name: name}},
            "error": {"message": format!("{before}{name}{after}")},
            "dimensionsInfos": [{"details": {&field: name}, "dimensions": {"network": name}}, name],
            "warnings": [{"message": name, "data": [{"value": name}]}], "statusMessage": name,
        });
        let mut disguise = Disguise::new();
        let url = disguise.url(&format!("{link}?filter={name}&trace={name}&name={name}&paths=shareSettings.projectMap.{name}").parse().unwrap());
        let shown = disguise.body(&body.to_string()) + url.as_str();
        prop_assert!(!shown.contains(&name[..5]) && shown.contains("us-east5-a"), "{}", shown);
    }
}
