//! Properties of the two parsers and the printers, over generated input.

use chrono::DateTime;
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

fn renderer(options: &OutputFlags) -> Result<Renderer, SyntaxError> {
    let at = TimeReader { now: DateTime::UNIX_EPOCH, read: |text, _| text.parse().ok() };
    Renderer::compile("yaml", options, at)
}

fn print(format: &str, item: Value) -> String {
    renderer(&OutputFlags { format: Some(format), ..OutputFlags::default() }).unwrap().one(item)
}

fn sample() -> Value {
    json!({"a": "x/é", "b": [{"a": 1.5}, {"a": [true]}], "t": "2027-03-01T00:00:00Z"})
}

/// Compiles to a renderer that runs, or to an error with a caret inside the excerpt.
fn runs_or_points(options: &OutputFlags) -> bool {
    match renderer(options) {
        Ok(renderer) => renderer.print(renderer.select([sample()]), true).concat().len() < 1 << 20,
        Err(error) => {
            let [text, caret] = error.excerpt();
            caret.chars().count() <= text.chars().count() + 1
        }
    }
}

fn values() -> impl Strategy<Value = Value> {
    let text = "([a-c0-9é:#'\"\\\\.?&\t\n\r\u{1b}-]|  ?|word |true|2027-03-01){0,60}";
    let leaf = prop_oneof![text.prop_map(Value::from), any::<i64>().prop_map(Value::from)];
    leaf.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map("[a-c1: #]{0,4}", inner, 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// A filter with its truth for [`sample`], built from terms whose truth is known.
fn filters() -> impl Strategy<Value = (String, bool)> {
    let terms = [("a:x", true), ("a=x", false), ("b.a>1", true), ("c:*", false), ("É", true)];
    let term = prop::sample::select(terms.to_vec()).prop_map(|(text, truth)| (text.into(), truth));
    term.prop_recursive(5, 24, 2, |inner| {
        (inner.clone(), inner, 0..5).prop_map(|((a, p), (b, q), join): ((String, _), _, _)| {
            match join {
                0 => (format!("({a} AND {b})"), p && q),
                1 => (format!("({a} OR {b})"), p || q),
                2 => (format!("( {a}  {b} )"), p && q),
                3 => (format!("NOT {a}"), !p),
                _ => (format!("-{a}"), !p),
            }
        })
    })
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_format_runs_or_is_pointed_at(
        printer in "(json|yaml|csv|list|table|text|value)(\\[(box|title=|quote|é|,){0,3}\\]?)?",
        keys in "(a|b|t|é|[,.:'()]|\\[-?[0:]?\\]|:sort=1|\\.(len|map|join|slice|date|duration)\\(\\)\
                 |\\.(format|sub|date|slice|filter|extract|flatten)\\(('[{}%0:é>.]{0,6}'|,|a|-9){0,3}\\)){0,6}",
    ) {
        let format = format!("{printer}({keys})");
        let options = OutputFlags { format: Some(&format), ..OutputFlags::default() };
        prop_assert!(runs_or_points(&options));
    }

    #[test]
    fn any_filter_runs_or_is_pointed_at(text in "([abté1*'\\\\(),.=:~<!\\[\\] -]|AND|OR|NOT){0,12}") {
        let options = OutputFlags { filter: Some(&text), ..OutputFlags::default() };
        prop_assert!(runs_or_points(&options));
    }

    #[test]
    fn filters_obey_logic((text, truth) in filters()) {
        let renderer = renderer(&OutputFlags { filter: Some(&text), ..OutputFlags::default() }).unwrap();
        prop_assert_eq!(renderer.select([sample()]).count() == 1, truth);
    }

    #[test]
    fn a_quoted_label_comes_out_as_written(label in "[a-z(),:='\" ]{0,12}x") {
        let format = format!("table(a:label='{}')", label.replace('\'', "\\'"));
        prop_assert_eq!(print(&format, sample()), format!("{label}\nx/é\n"));
    }

    #[test]
    fn yaml_reads_back(value in values()) {
        let item = json!({"key": value});
        let read: Value = serde_yaml::from_str(&print("yaml", item.clone())).unwrap();
        prop_assert_eq!(read, item);
    }
}

#[test]
fn yaml_matches_gcloud() {
    let cases: Vec<Value> =
        serde_json::from_str(include_str!("../../tests/conformance/yaml.json")).unwrap();
    for case in cases {
        assert_eq!(print("yaml", case["input"].clone()), case["gcloud"].as_str().unwrap());
    }
}

#[test]
fn nesting_stops_at_the_limit() {
    let compiles = |depth: usize| {
        let filter = format!("{}a{}", "(".repeat(depth), ")".repeat(depth));
        renderer(&OutputFlags { filter: Some(&filter), ..OutputFlags::default() }).is_ok()
    };
    assert_eq!([64, 65, 100_000].map(compiles), [true, false, false]);
    for deep in ["firstof(".repeat(100_000), "a.map().".repeat(100_000), "map().".repeat(100_000)] {
        let format = format!("value({deep}");
        assert!(
            renderer(&OutputFlags { format: Some(&format), ..OutputFlags::default() }).is_err()
        );
    }
}

#[test]
fn a_formula_in_csv_is_written_as_text() {
    let cell = |text: &str| print("csv[no-heading](a)", json!({"a": text}));
    assert_eq!(
        ["=1+1", "@x", "-2+3", "-2", "-"].map(cell),
        ["'=1+1\n", "'@x\n", "'-2+3\n", "-2\n", "-\n"]
    );
}

#[test]
fn json_in_pieces_is_the_whole_text() {
    // Wide characters at every offset, and one string longer than a piece.
    let items: Vec<_> = (0..600).chain([50_000]).map(|n| json!({"a": "é€𝄞".repeat(n)})).collect();
    let pieces = json::print(items.iter().cloned(), true).unwrap();
    assert!(pieces.len() > 1);
    assert_eq!(pieces.concat(), format!("{:#}\n", Value::from(items)));
}

#[test]
fn expressions_that_would_exhaust_memory_are_stopped() {
    let overgrows = |step: &str, times| {
        let format = format!("value(a{})", step.repeat(times));
        let renderer = renderer(&OutputFlags { format: Some(&format), ..OutputFlags::default() });
        let renderer = renderer.unwrap();
        renderer.one(sample());
        renderer.has_overgrown()
    };
    for step in
        [".sub('','xxxxxxx')", ".format('{0}{0}{0}')", ".join(xxxxxxx)", ".split('').list()"]
    {
        assert_eq!([overgrows(step, 3), overgrows(step, 30)], [false, true], "{step}");
    }
    assert!(!overgrows(".sub('PROCURING','waiting for capacity')", 30));

    let compiles = |options: OutputFlags| renderer(&options).is_ok();
    let filter = |groups: usize| format!("a~'{}'", "(a?)".repeat(groups));
    assert!(compiles(OutputFlags { filter: Some(&filter(50)), ..OutputFlags::default() }));
    assert!(!compiles(OutputFlags { filter: Some(&filter(51)), ..OutputFlags::default() }));
    assert!(!compiles(OutputFlags {
        filter: Some("a~'(?:a{999}){999}'"),
        ..OutputFlags::default()
    }));
    assert!(compiles(OutputFlags { flatten: &vec!["a".into(); 64], ..OutputFlags::default() }));
    assert!(!compiles(OutputFlags { flatten: &vec!["a".into(); 65], ..OutputFlags::default() }));
}
