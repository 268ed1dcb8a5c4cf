//! The page that `report --html` writes works in a real browser, with no network.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::sandbox::{Outcome, Sandbox, skip};

const MACROS: &str = "\
def small(name):
    native.filegroup(name = name, tags = ['</table><script>document.title = 1</script>'])

def large(name):
    for i in range(300):
        native.filegroup(name = name + str(i))
";
const BUILD: &str = "load('//:defs.bzl', 'large', 'small')\nlarge('a')\nsmall('b')\n";

#[test]
fn the_page_leads_from_a_macro_to_its_line() {
    let files = [("MODULE.bazel", ""), ("BUILD", ""), ("defs.bzl", MACROS), ("p/BUILD", BUILD), ("q/BUILD", BUILD)];
    let sandbox = Sandbox::with(&files);
    sandbox.run("query --heap-profile heap --heap-rate 1").ok();
    assert_eq!(sandbox.run("report heap --html page.html").ok(), "");
    let page = fs::read_to_string(sandbox.path("page.html")).unwrap();
    fs::write(sandbox.path("page.html"), format!("{page}<script>{}</script>", include_str!("page.js"))).unwrap();

    let mut args = vec!["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"];
    args.extend(["--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=browser"]);
    args.extend(["--virtual-time-budget=5000", "--dump-dom", "page.html"]);
    // Chromium's sandbox refuses to run as root.
    args.extend((fs::metadata(sandbox.path("")).unwrap().uid() == 0).then_some("--no-sandbox"));
    let Ok(browser) = sandbox.spawn_tool("chromium", &args) else { return skip("chromium") };
    let dom = Outcome::of(browser).stdout;
    let title = dom.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>")).map(|(title, _)| title);
    let expected = [
        "heap",
        "opens on defs.bzl:6",
        "tables macro function line file package rule type",
        "large is 1 box, or 2 unmerged",
        "inverted, filegroup is called by large",
        "zoomed 100%",
        "filegroup has callers large small",
        "small is at defs.bzl:2, quoted true",
        "//q leads to defs.bzl:6",
        "sorted from small",
        "found large and large",
    ];
    assert_eq!(Vec::from_iter(title.unwrap().split("; ")), expected);
}
