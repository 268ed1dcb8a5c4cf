//! Comparisons that allow for sampling error, and the gate that is built on them.

use expect_test::expect;
use larkspur_profile::profile::{Label, Metric};
use larkspur_profile::trie::NodeId;
use larkspur_profile::{Profile, Report};

use crate::fixtures::cpu_profile;
use crate::report::text;

/// Two macros, of which `big` has a helper, with these costs: `big` itself, the helper, and `small`.
fn build([big, helper, small]: [i64; 3]) -> Profile {
    cpu_profile(&[
        ("<toplevel>@BUILD:1:1 big@m:1:2", big),
        ("<toplevel>@BUILD:1:1 big@m:1:3 helper@m:5:6 sorted", helper),
        ("<toplevel>@BUILD:1:2 small@m:8:9", small),
    ])
}

fn exact(mut profile: Profile) -> Profile {
    profile.period = None;
    profile
}

/// What has grown by more than 10%, each with the lines that are blamed.
fn verdict(now: &Profile, base: &Profile) -> Vec<String> {
    let report = Report::compare(now, base).unwrap();
    let regressions = report.regressions(10.0).into_iter();
    regressions
        .map(|it| format!("{} {:?}", it.row.key, Vec::from_iter(it.lines.iter().map(|row| row.key.line))))
        .collect()
}

#[test]
fn the_total_and_whatever_has_one_percent_of_it_are_judged() {
    let base = exact(build([900, 100, 2]));
    let check = |costs, expected: &[&str]| assert_eq!(verdict(&exact(build(costs)), &base), expected);
    check([900, 100, 2], &[]);
    check([990, 110, 2], &[]);
    check([10, 1, 2], &[]);
    check([900, 100, 9], &[]);
    check([900, 100, 20], &["macro small [9]"]);
    check([800, 111, 2], &["function helper [6]"]);
    check([920, 300, 2], &["the total [6, 2]", "macro big [6, 2]", "function helper [6]"]);
}

#[test]
fn a_function_that_is_renamed_or_split_off_has_not_grown() {
    let now = cpu_profile(&[("<toplevel>@BUILD:1:1 large@m:1:2 part@m:20:21", 1000)]);
    assert_eq!(verdict(&exact(now), &exact(build([900, 100, 0]))), [""; 0]);
}

#[test]
fn a_change_within_the_sampling_error_is_no_change() {
    let (base, lucky, slower) = (build([40, 30, 15]), build([50, 22, 26]), build([50, 130, 26]));
    assert_eq!(verdict(&lucky, &base), [""; 0]);
    let print = |now| {
        let report = Report::compare(now, &base).unwrap();
        let regressions = report.regressions(10.0);
        text(|text| {
            text.totals(&report).and(text.macros(&report, 9)).and(text.regressions(&report, &regressions, 10.0, 9))
        })
    };
    expect![[r#"
        cpu: 98.00ms, was 85.00ms (no change: the sampling error is ±40.58ms)

          change  change%     base      now  macro
               ~        ~  70.00ms  72.00ms  big
               ~        ~  15.00ms  26.00ms  small

        passed: nothing of consequence has grown by more than 10%
        cpu: 206.00ms, was 85.00ms (+121.00ms, +142.4%)

             change  change%     base       now  macro
          +110.00ms  +157.1%  70.00ms  180.00ms  big
                  ~        ~  15.00ms   26.00ms  small

        failed: these have grown by more than 10%
          the total: 206.00ms, was 85.00ms (+121.00ms, +142.4%)
             +100.00ms  m:6  (no source)
              +11.00ms  m:9  (no source)
              +10.00ms  m:2  (no source)
          macro big: 180.00ms, was 70.00ms (+110.00ms, +157.1%)
             +100.00ms  m:6  (no source)
              +10.00ms  m:2  (no source)
          function helper: 130.00ms, was 30.00ms (+100.00ms, +333.3%)
             +100.00ms  m:6  (no source)
    "#]]
    .assert_eq(&(print(&lucky) + &print(&slower)));
}

#[test]
fn a_macro_whose_wrapper_is_gone_has_not_grown() {
    let wrapped = [("<toplevel>@BUILD:1:1 lib@m:1:2", 10), ("<toplevel>@BUILD:1:2 suite@m:5:6 lib@m:1:2", 990)];
    let direct = |cost| exact(cpu_profile(&[("<toplevel>@BUILD:1:1 lib@m:1:2", cost)]));
    assert_eq!(verdict(&direct(1000), &exact(cpu_profile(&wrapped))), [""; 0]);
    assert_eq!(verdict(&direct(1050), &exact(cpu_profile(&wrapped))), ["macro lib [2]"]);
}

#[test]
fn a_few_samples_of_small_objects_are_no_sign_of_growth() {
    let heap = |small_samples: i64| {
        let mut profile = Profile::new([("alloc_objects", "count"), ("alloc_space", "bytes")]);
        profile.period = Some((1 << 19, Metric::new("space", "bytes")));
        for (name, values) in [("small", [small_samples << 14, small_samples << 19]), ("large", [200, 200 << 20])] {
            let labels = profile.add_labels([Label::text("type", name)]);
            profile.add_sample(NodeId::ROOT, labels, &values);
        }
        profile
    };
    let has_grown = |now, base| {
        let report = Report::compare(&heap(now), &heap(base)).unwrap().with_metric("alloc_objects").unwrap();
        !report.regressions(10.0).is_empty()
    };
    assert!(!has_grown(12, 6) && has_grown(200, 100));
}
