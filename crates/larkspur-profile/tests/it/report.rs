//! Reports on profiles whose right answers are known.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use expect_test::expect;
use larkspur_profile::profile::{Function, Label, Location, Merger};
use larkspur_profile::report::{Row, Text};
use larkspur_profile::{Error, Profile, Report};

use crate::fixtures::{cpu_profile, small_profile};

pub fn text(print: impl FnOnce(&mut Text<&mut Vec<u8>>) -> io::Result<()>) -> String {
    let mut out = Vec::new();
    print(&mut Text::new(&mut out)).unwrap();
    String::from_utf8(out).unwrap()
}

fn every_section(report: &Report<'_>) -> String {
    text(|text| {
        text.totals(report)?;
        text.functions(report, 4)?;
        text.lines(report, 4)?;
        text.listings(report, 4)?;
        text.macros(report, 4)?;
        text.label(report, "package", 4)?;
        text.roots(report, 4)
    })
}

/// Each row's key, and its milliseconds in the base and now.
fn milliseconds<K: Copy>(rows: &[Row<K>]) -> Vec<(K, i64, i64)> {
    rows.iter().map(|row| (row.key, row.base.own / 1_000_000, row.cost.own / 1_000_000)).collect()
}

#[test]
fn text_report() {
    expect![[r#"
        cpu: 100.00ms in 100 samples
          made by hand

             self   self%    total  total%  samples  function  defined at
          50.00ms  50.00%  50.00ms  50.00%       50  sorted
          30.00ms  30.00%  90.00ms  90.00%       30  f         a.star:3
          10.00ms  10.00%  60.00ms  60.00%       10  g         a.star:1
          10.00ms  10.00%  10.00ms  10.00%       10  <host>
          … and 1 more

             self   self%    total  total%  line      source
          60.00ms  60.00%  60.00ms  60.00%  a.star:2  return sorted(x)
          30.00ms  30.00%  90.00ms  90.00%  a.star:4  g([n])

              self      total  a.star
                                  1  def g(x):
           60.00ms    60.00ms     2      return sorted(x)
                                  3  def f(n):
           30.00ms    90.00ms     4      g([n])
                      30.00ms     5      n and f(n - 1)
                      90.00ms     6  f(2)

            total  total%  macro
          90.00ms  90.00%  f
          10.00ms  10.00%  (none)

            total  total%  package
          80.00ms  80.00%  x
          10.00ms  10.00%  (none)
          10.00ms  10.00%  y

            total  total%  root
          60.00ms  60.00%  g
          30.00ms  30.00%  f
    "#]]
    .assert_eq(&every_section(&Report::new(&small_profile())));
}

#[test]
fn folded_stacks() {
    let profile = cpu_profile(&[("f@a:1:1 g;h", 1), ("f@a:1:2 g;h", 2), ("f2", 4), ("f@a:1:1", 8), ("idle", 0)]);
    let report = Report::new(&profile).with_metric("samples").unwrap();
    assert_eq!(report.folded(), ["f 8", "f;g,h 3", "f2 4"]);
}

#[test]
fn rankings_agree_with_adding_up_each_stack() {
    let mut random = fastrand::Rng::with_seed(7);
    let words = ["f@a:1:2", "f@a:1:3", "g@a:5:6", "h@b:1:2", "len", "<gc>"];
    for _ in 0..200 {
        let mut stack = || (Vec::from_iter((0..random.usize(..7)).map(|_| words[random.usize(..6)])), random.i64(0..3));
        let stacks = Vec::from_iter((0..12).map(|_| stack()));
        let texts = Vec::from_iter(stacks.iter().map(|(frames, _)| frames.join(" ")));
        let profile = cpu_profile(&Vec::from_iter(texts.iter().zip(&stacks).map(|(text, stack)| (&**text, stack.1))));
        let report = Report::new(&profile).with_metric("samples").unwrap();

        let costly = || stacks.iter().filter(|(_, cost)| *cost != 0);
        let added_up = |key: fn(&str) -> Option<String>| {
            let mut sums = BTreeMap::<String, (i64, i64)>::new();
            for (frames, cost) in costly() {
                let keys = Vec::from_iter(frames.iter().filter_map(|frame| key(frame)));
                for key in BTreeSet::from_iter(&keys) {
                    let (own, total) = sums.entry(key.clone()).or_default();
                    *own += if keys.last() == Some(key) { *cost } else { 0 };
                    *total += cost;
                }
            }
            sums
        };
        let name = |frame: &str| frame.split('@').next().map(str::to_owned);
        let rows = report.functions().into_iter().map(|row| (row.key.to_owned(), (row.cost.own, row.cost.total)));
        assert_eq!(BTreeMap::from_iter(rows), added_up(name), "{stacks:?}");

        let line = |frame: &str| frame.split_once('@').map(|(_, place)| format!("{}{}", &place[..1], &place[4..]));
        let rows = report.lines().into_iter();
        let rows = rows.map(|row| (format!("{}{}", row.key.file, row.key.line), (row.cost.own, row.cost.total)));
        assert_eq!(BTreeMap::from_iter(rows), added_up(line), "{stacks:?}");

        let mut folded = BTreeMap::<Vec<String>, i64>::new();
        for (frames, cost) in costly().filter(|(frames, _)| !frames.is_empty()) {
            *folded.entry(frames.iter().filter_map(|frame| name(frame)).collect()).or_default() += cost;
        }
        let folded = folded.iter().map(|(names, cost)| format!("{} {cost}", names.join(";")));
        assert_eq!(report.folded(), Vec::from_iter(folded));
    }
}

#[test]
fn a_cut_hides_the_macro_up_to_the_next_top_level() {
    let profile = cpu_profile(&[
        ("<truncated> f@m:1:2", 1),
        ("<toplevel>@a:1:1 g@m:3:4 <truncated> f@m:1:2", 2),
        ("<truncated> f@m:1:2 <toplevel>@b:1:1 sorted h@m:5:6 g@m:3:4", 4),
    ]);
    assert_eq!(milliseconds(&Report::new(&profile).macros()), [(Some("h"), 0, 4), (Some("g"), 0, 2), (None, 0, 1)]);
}

#[test]
fn an_empty_profile_makes_an_empty_report() {
    let report = every_section(&Report::new(&cpu_profile(&[])));
    assert_eq!(report, "cpu: 0 in 0 samples\n\nno roots: the stacks never branch\n");
}

#[test]
fn roots_see_past_files_loads_phases_and_strays() {
    let profile = cpu_profile(&[
        ("<toplevel>@a:1:1 all@m:1:2 cc@m:5:6 glob", 40),
        ("<toplevel>@b:1:1 all@m:1:3 java@m:8:9", 15),
        ("<toplevel>@b:1:2 <toplevel>@c:1:1 all@m:1:3 java@m:8:9 <gc>", 5),
        ("<toplevel>@b:1:2 <parse>", 9),
        ("<toplevel>@b:1:3 stray@m:20:21 cc@m:5:6", 1),
        ("<toplevel>@b:1:4", 9000),
        ("<host>", 9000),
    ]);
    assert_eq!(milliseconds(&Report::new(&profile).roots()), [("cc", 0, 40), ("java", 0, 20)]);
}

#[test]
fn merging_adds_equal_stacks() {
    let mut profile = cpu_profile(&[("f@a:1:2", 1), ("lambda@a:3:3", 2)]);
    profile.merge(&cpu_profile(&[("f@b:1:2", 4), ("f@a:1:2", 8), ("lambda@a:4:4", 16)])).unwrap();
    let expected = [("lambda in a #2", 0, 16), ("f in a", 0, 9), ("f in b", 0, 4), ("lambda in a #1", 0, 2)];
    assert_eq!(milliseconds(&Report::new(&profile).functions()), expected);
}

#[test]
fn a_merger_remembers_what_each_profile_brought() {
    let mut sum = cpu_profile(&[("len", 1)]);
    let mut merger = Merger::new(&mut sum).unwrap();
    for (stack, note) in [("f@a:1:2", "first"), ("f@a:7:8", "second"), ("f@a:9:9", "first")] {
        let mut profile = cpu_profile(&[(stack, 2)]);
        profile.notes.push(note.to_owned());
        merger.add(&profile).unwrap();
    }
    assert_eq!(milliseconds(&Report::new(&sum).functions()), [("f", 0, 6), ("len", 0, 1)]);
    assert_eq!(sum.notes, ["first", "second"]);

    let huge = cpu_profile(&[("len", (1 << 61) / 1_000_000)]);
    let mut merger = Merger::new(&mut sum).unwrap();
    merger.add(&huge).unwrap();
    assert!(matches!(merger.add(&huge), Err(Error::Overflow)));
}

#[test]
fn profiles_of_different_kinds_do_not_mix() {
    let error = small_profile().merge(&Profile::new([("calls", "count")])).unwrap_err().to_string();
    assert_eq!(
        error,
        "the profiles are of different kinds: one has samples/count, cpu/nanoseconds, the other has calls/count"
    );
}

#[test]
fn a_comparison_follows_code_that_moved() {
    let mut base = cpu_profile(&[("f@old/a:1:2", 10), ("f@old/a:1:3", 7), ("lambda@old/a:5:5", 5), ("g@old/b:1:1", 3)]);
    base.sources.insert("old/a".into(), "def f():\n    slow()\n    gone()\n\nh = lambda: 1\n".into());
    let mut now = cpu_profile(&[("f@new/a:2:3", 30), ("lambda@new/a:5:5", 4), ("g@new/b:9:9", 3), ("len", 2)]);
    now.sources.insert("new/a".into(), "# A comment.\ndef f():\n    slow()\n\nh = lambda: 1\n".into());
    (now.period, base.period) = (None, None);
    let report = Report::compare(&now, &base).unwrap();
    assert_eq!(milliseconds(&report.functions()), [("f", 17, 30), ("len", 0, 2), ("lambda", 5, 4), ("g", 3, 3)]);
    assert_eq!(report.folded()[0], "f 17000000 30000000");
    expect![[r#"
        cpu: 39.00ms, was 25.00ms (+14.00ms, +56.0%)

            change  change%     base      now  total change  samples  function  defined at
          +13.00ms   +76.5%  17.00ms  30.00ms      +13.00ms      +13  f         new/a:2
           +2.00ms      new        0   2.00ms       +2.00ms       +2  len
          … and 2 more

            change  change%     base      now  total change  line     source
          +20.00ms  +200.0%  10.00ms  30.00ms      +20.00ms  new/a:3  slow()
           -7.00ms  -100.0%   7.00ms        0       -7.00ms  new/a    (deleted lines)
          … and 3 more
    "#]]
    .assert_eq(&text(|text| text.totals(&report).and(text.functions(&report, 2)).and(text.lines(&report, 2))));
}

fn hostile_profile() -> Profile {
    let mut profile = cpu_profile(&[("</script><img>\u{1b}[2J@\"><img>:1:1 <img>=<img>", 1)]);
    profile.sources.insert("\"><img>".into(), "x = '</table><img>\u{1b}[2J'\n".into());
    profile.notes.push("<img>\u{1b}[2J".to_owned());
    profile
}

#[test]
fn no_output_lets_a_profile_reorder_text() {
    for control in ['\u{61c}', '\u{200f}', '\u{2028}', '\u{202a}', '\u{202e}', '\u{2066}', '\u{2069}'] {
        let word = format!("a{control}b");
        let mut profile = Profile::new([(&*word, &*word)]);
        let function =
            profile.add_function(Function { name: (*word).into(), file: (*word).into(), line: 1, column: 1 });
        let frames = [profile.add_location(Location { function, line: 1, column: 1 }), profile.add_native(&word)];
        let (stack, labels) = (profile.add_stack(frames), profile.add_labels([Label::text("package", &*word)]));
        profile.add_sample(stack, labels, &[1]);
        profile.sources.insert((*word).into(), (*word).into());
        profile.notes.push(word.clone());

        let report = Report::new(&profile);
        let mut printed = every_section(&report) + &report.folded().concat();
        printed += &profile.metric_named("other").unwrap_err().to_string();
        printed += &Report::compare(&profile, &small_profile()).unwrap_err().to_string();
        #[cfg(feature = "html")]
        {
            let mut page = Vec::new();
            report.write_html(&word, &mut page).unwrap();
            printed += str::from_utf8(&page).unwrap();
        }
        assert!(printed.contains("a\u{fffd}b") && !printed.contains(control), "{printed}");
    }
}

#[test]
fn text_from_a_profile_cannot_drive_the_terminal() {
    let profile = hostile_profile();
    let report = Report::new(&profile);
    let printed = every_section(&report) + &report.folded().concat();
    assert!(printed.contains("x = '</table><img>\u{fffd}[2J'") && !printed.contains('\u{1b}'), "{printed}");
}

#[cfg(feature = "html")]
#[test]
fn text_from_a_profile_stays_text_in_the_page() {
    let mut page = Vec::new();
    Report::new(&hostile_profile()).write_html("<img>", &mut page).unwrap();
    let page = String::from_utf8(page).unwrap();
    assert!(page.contains(r"x = '\u003c/table>\u003cimg>") && !page.contains("<img>"));
    assert_eq!(page.matches("</script>").count(), 2);
}

#[cfg(feature = "json")]
#[test]
fn json_keeps_every_character_and_shows_none_that_acts() {
    let (mut profile, mut out) = (hostile_profile(), Vec::new());
    profile.notes = vec!["\u{202e}\u{9b}\u{7f}<é".to_owned()];
    Report::new(&profile).write_json(9, None, &mut out).unwrap();
    assert!(str::from_utf8(&out).unwrap().contains(r#""notes":["\u202e\u009b\u007f\u003cé"]"#));
}

#[test]
fn callers_and_callees() {
    let profile = small_profile();
    let report = Report::new(&profile);
    let functions = ["f", "sorted"].map(|name| report.functions_named(name).unwrap()).concat();
    expect![[r#"
        cpu: 100.00ms in 100 samples
          made by hand

             self   self%    total  total%  samples  caller of f  line      source
                0   0.00%  90.00ms  90.00%        0  <toplevel>   a.star:6  f(2)
          30.00ms  30.00%  30.00ms  30.00%       30  f            a.star:5  n and f(n - 1)

             self   self%    total  total%  samples  called by f  line      source
          10.00ms  10.00%  60.00ms  60.00%       10  g            a.star:4  g([n])
          30.00ms  30.00%  30.00ms  30.00%       30  f            a.star:5  n and f(n - 1)

             self   self%    total  total%  samples  caller of sorted  line      source
          50.00ms  50.00%  50.00ms  50.00%       50  g                 a.star:2  return sorted(x)
    "#]]
    .assert_eq(&text(|text| text.totals(&report).and(text.callers(&report, &functions, 9))));
    assert_eq!(report.functions_named("h").unwrap_err().to_string(), "no function named h has a cost in the profile");
}
