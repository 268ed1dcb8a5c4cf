//! The page that `report --html` writes works in a real browser, with no network.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::sandbox::{Outcome, Sandbox, skip};

const SOURCE: &str = "\
def small(): return '</table><script>document.title = 1</script>'
def large(): [abs(i) for i in range(3000)]
def main(): large(), [small() for _ in range(1000)]
main()
";

#[test]
fn the_page_zooms_searches_and_sorts() {
    let sandbox = Sandbox::with(&[("a.star", SOURCE)]);
    sandbox.run("run a.star --call-profile calls").ok();
    assert_eq!(sandbox.run("report calls --html page.html").ok(), "");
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
    assert_eq!(
        title,
        Some("calls; first abs, then small; zoomed 100.0000%; found small and small; line 1; quoted true")
    );
}
