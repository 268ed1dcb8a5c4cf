//! Memory by rule class and by aspect.

use expect_test::expect;
use larkspur::hooks::Activity;
use larkspur::{Args, Context, Globals, Host, HostType, Program, Thread, Value, native};
use larkspur_profile::{ClassKind, RuleClass, RuleTable};

use crate::harness::{alone, run};
use crate::heap::{Kept, exact};

fn rows(table: &RuleTable) -> Vec<(ClassKind, &str, u64, u64)> {
    table.rows().iter().map(|row| (row.kind, &*row.key, row.instances, row.bytes)).collect()
}

#[test]
fn a_rule_pays_for_what_its_function_keeps() {
    alone(|| {
        let kept = Kept::new();
        let (for_rule, for_macro) = (kept.clone(), kept.clone());
        let rule = native!(fn my_rule(cx) {
            for_rule.keep(128);
            drop(std::hint::black_box(vec![0u8; 1000]));
            Ok(Value::NONE)
        });
        let other = native!(fn other(cx) {
            for_macro.keep(7);
            Ok(Value::NONE)
        });
        let globals =
            Globals::standard().builder().function(RuleClass::new("key", "my_rule").mark(rule)).function(other);
        let source = "def g():\n    my_rule()\n    other()\ndef f():\n    g()\nf()";
        let program = Program::compile("a.star", source, &globals.build().unwrap()).unwrap();
        Thread::new().execute(&program).unwrap();

        let profiler = exact();
        Thread::new().execute(&program).unwrap();
        assert_eq!(rows(&profiler.snapshot().rules), [(ClassKind::Rule, "key", 1, 128)]);
        kept.free();
        assert_eq!(rows(&profiler.stop([]).rules), [(ClassKind::Rule, "key", 1, 0)]);
    });
}

#[test]
fn the_current_rule_or_aspect_pays_without_a_stack() {
    alone(|| {
        let (kept, rule, aspect) = (Kept::new(), RuleClass::new("key", "rule"), RuleClass::aspect("key", "aspect"));
        let profiler = exact();
        rule.scope(|| {
            kept.keep(10);
            aspect.scope(|| kept.keep(12));
            kept.keep(20);
        });
        kept.keep(1000);
        let snapshot = profiler.stop([]);
        assert_eq!(rows(&snapshot.rules), [(ClassKind::Rule, "key", 1, 30), (ClassKind::Aspect, "key", 1, 12)]);
        assert_eq!(snapshot.profile.samples().count(), 0);
    });
}

#[test]
fn the_current_rule_pays_for_starlark_values_too() {
    alone(|| {
        let (class, implementation) = (RuleClass::new("key", "rule"), run("def f(n): return 'x' * n"));
        let profiler = exact();
        let analyse = || Thread::new().freeze(|cx| cx.call(implementation.value(cx, "f").unwrap(), &[100_000.into()]));
        let _result = class.scope(analyse).unwrap();
        let snapshot = profiler.stop([]);
        assert!((100_016..101_000).contains(&snapshot.rules.rows()[0].bytes), "{}", snapshot.rules);
        assert!(snapshot.profile.total(3) >= 100_016);
    });
}

/// A rule that is a host value, and calls its argument back.
struct Rule(RuleClass, Activity, Kept);

impl HostType for Rule {
    fn type_name(&self) -> &str {
        "rule"
    }

    fn frame(&self) -> Option<&Activity> {
        Some(&self.1)
    }

    fn call<'a>(&self, cx: Context<'a>, _: Host<'a>, args: Args<'a>) -> larkspur::Result<Value<'a>> {
        self.0.count_instance();
        self.2.keep(50);
        cx.call(args.positional()[0], &[])
    }
}

#[test]
fn a_rule_pays_only_while_it_is_the_top_frame() {
    alone(|| {
        let class = RuleClass::new("key", "rule");
        let globals = Globals::standard().builder().value("rule", Rule(class.clone(), class.frame(), Kept::new()));
        let source = "n = 1000\nx = [rule(lambda: 'x' * n) for _ in range(3)]";
        let program = Program::compile("a.star", source, &globals.build().unwrap()).unwrap();
        let profiler = exact();
        let _module = Thread::new().run(&program).unwrap();
        assert_eq!(rows(&profiler.stop([]).rules), [(ClassKind::Rule, "key", 3, 150)]);
    });
}

#[test]
fn classes_are_told_apart_by_key() {
    alone(|| {
        let (kept, reused) = (Kept::new(), RuleClass::new("//a.bzl%lib", "lib"));
        let earlier = exact();
        reused.scope(|| kept.keep(1));
        drop(earlier);

        let profiler = exact();
        reused.scope(|| kept.keep(10));
        for _ in 0..3 {
            RuleClass::new("//b.bzl%lib", "lib").scope(|| kept.keep(100));
        }
        RuleClass::new("test", "test\u{1b}").scope(|| ());
        RuleClass::aspect("//a.bzl%lint", "lint").scope(|| kept.keep(5));
        expect![[r#"
            instances        bytes      each  rule
                    3          300       100  lib (//b.bzl%lib)
                    1           10        10  lib (//a.bzl%lib)
                    1            0         0  test�

            instances        bytes      each  aspect
                    1            5         5  lint
        "#]]
        .assert_eq(&profiler.stop([]).rules.to_string());
    });
}
