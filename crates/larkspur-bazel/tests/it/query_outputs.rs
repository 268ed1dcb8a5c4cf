//! The outputs that Bazel has too.

use larkspur_bazel::{Layout, Order, Output};
use serde_json::{Value, json};

use crate::fixture::{EXPLICIT, Fixture};

fn shop() -> Fixture {
    let build = r#"genrule(name = 'make', outs = ['out'], cmd = 'a"\n')
filegroup(name = 'top', srcs = ['x', 'y'] + select({'//:on': ['out']}))
package_group(name = 'us', packages = ['//p/...', '-//p/q'])"#;
    Fixture::new(&[("BUILD", "config_setting(name = 'on', values = {'cpu': 'k8'})"), ("p/BUILD", build)])
}

fn print(text: &str, layout: impl Into<Layout>) -> String {
    let shop = shop();
    let root = format!("{}/", larkspur_syntax::path_name(&shop.path("").canonicalize().unwrap()));
    String::from_utf8(shop.print(text, EXPLICIT, layout.into())).unwrap().replace(&root, "")
}

#[test]
fn lines_for_each_target_or_package() {
    assert_eq!(print("deps(//p:top)", Output::Package), "\np\n");
    assert_eq!(
        print("//p:out + //p:x + //p:us", Output::Location),
        "p/BUILD:1:8: generated file //p:out\np/BUILD:3:14: package group //p:us\np/x:1:1: source file //p:x\n"
    );
    let by_dependencies = Layout { order: Order::Dependencies, ..Output::Label.into() };
    assert_eq!(print("//p:make + //p:out + //p:top", by_dependencies), "//p:top\n//p:out\n//p:make\n");
}

#[test]
fn build_gives_each_rule_once() {
    let wanted = r#"# p/BUILD:1:8
genrule(
  name = "make",
  cmd = "a\"\n",
  outs = ["//p:out"],
)

# p/BUILD:2:10
filegroup(
  name = "top",
  srcs = ["//p:x", "//p:y"] + select({"//:on": ["//p:out"]}),
)

"#;
    assert_eq!(print("//p:*", Output::Build), wanted);
}

#[test]
fn graphs_put_like_targets_in_one_box() {
    let wanted = r#"digraph mygraph {
  node [shape=box];
  "//p:top"
  "//p:top" -> "//:on\n//p:x\n//p:y"
  "//p:top" -> "//p:out"
  [label="//:on"];
  "//p:out"
  "//p:out" -> "//p:make"
  "//p:make"
  "//:on\n//p:x\n//p:y"
}
"#;
    assert_eq!(print("deps(//p:top)", Output::Graph), wanted);
    let narrow = Layout { node_limit: Some(0), ..Output::Graph.into() };
    assert!(print("deps(//p:top)", narrow).contains(r#""//:on\n...and 2 more items""#));
    assert_eq!(print("deps(//p:top)", Layout { is_factored: false, ..narrow }).matches("->").count(), 5);
}

#[test]
fn messages_have_bazels_fields() {
    let text = print("//p:top + //p:make + //p:us", Output::StreamedJsonProto);
    let [make, top, us] = &Vec::from_iter(text.lines().map(|it| serde_json::from_str::<Value>(it).unwrap()))[..] else {
        panic!("{text}");
    };
    assert_eq!(make["rule"]["ruleOutput"], json!(["//p:out"]));
    assert_eq!(top["rule"]["ruleInput"], json!(["//:on", "//p:out", "//p:x", "//p:y"]));
    let srcs = json!({"name": "srcs", "type": "LABEL_LIST", "stringListValue": ["//p:x", "//p:y", "//p:out"],
                      "explicitlySpecified": true, "nodep": false});
    assert!(top["rule"]["attribute"].as_array().unwrap().contains(&srcs));
    assert_eq!(us["packageGroup"]["containedPackage"], json!(["//p/...", "-//p/q"]));

    let target = "\x08\x04\x2a\x19\x0a\x06//p:us\x12\x07//p/...\x12\x06-//p/q";
    assert_eq!(print("//p:us", Output::StreamedProto), format!("\x1d{target}"));
    assert_eq!(print("//p:us", Output::Proto), format!("\x0a\x1d{target}"));
    // A length over 127 takes two bytes.
    let long = shop().print("//p:top", EXPLICIT, Output::StreamedProto.into());
    assert_eq!(usize::from(long[0] - 0x80) + 128 * usize::from(long[1]), long.len() - 2);
}
