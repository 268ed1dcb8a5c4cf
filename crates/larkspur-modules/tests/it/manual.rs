//! Makes `docs/modules.md` from the doc comments. `UPDATE_EXPECT=1 cargo test` rewrites it.

use expect_test::expect_file;
use larkspur::Limits;

const INTRODUCTION: &str = "\
<!-- Made from the doc comments in crates/larkspur-modules: UPDATE_EXPECT=1 cargo test -p larkspur-modules -->
# Library modules

The command line predeclares `base64`, `re`, `time` and `yaml`, except under `query`. A Rust host takes them from the
`larkspur-modules` crate, which has a feature for each, and predeclares those that it wants:

```rust
let time = TimeModule::new().with_clock(SystemTime::now); // With no clock, `time.now()` fails.
let globals = Globals::extended().builder().value(\"re\", ReModule).value(\"time\", time).build()?;
```

Every function obeys the step, memory and time limits, and shows in profiles under its own name. Their
[speed](performance.md#library-modules) is measured beside CPython's.
";

/// Each module's source files, of which the first describes it.
const MODULES: [(&str, &[&str]); 4] = [
    ("base64", &["base64.rs"]),
    ("re", &["re/mod.rs", "re/pattern.rs", "re/matched.rs"]),
    ("time", &["time/mod.rs", "time/moment.rs"]),
    ("yaml", &["yaml/mod.rs"]),
];

fn source(file: &str) -> String {
    std::fs::read_to_string(format!("{}/src/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// A table of the functions that a file defines, each from its doc comment.
fn table(source: &str) -> String {
    let (_, definitions) = source.split_once("documented_methods! {").unwrap();
    let lines: Vec<_> =
        definitions.lines().take_while(|&line| line != "}").map(|it| it.strip_prefix("    /// ")).collect();
    let comments = lines.split(Option::is_none).filter(|comment| !comment.is_empty());
    comments.fold("\n| Call | Gives |\n|---|---|\n".to_owned(), |table, comment| {
        let comment: Vec<_> = comment.iter().flatten().map(|line| line.replace('|', "\\|")).collect();
        table + &format!("| {} | {} |\n", comment[0], comment[1..].join(" "))
    })
}

fn page() -> String {
    let mut page = INTRODUCTION.to_owned();
    for (name, files) in MODULES {
        let first = source(files[0]);
        let header = first.lines().map_while(|line| line.strip_prefix("//!")).map(|line| format!("{}\n", line.trim()));
        let header: String = header.collect();
        let (summary, details) = header.split_once("\n\n").unwrap();
        let tables: String = files.iter().map(|file| table(&source(file))).collect();
        page += &format!("\n## {name}\n\n{summary}\n{tables}\n{details}");
    }
    page
}

#[test]
fn the_page_is_up_to_date() {
    expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/modules.md")].assert_eq(&page());
}

#[test]
fn the_page_names_every_function_and_attribute() {
    let script = "
values = [base64, re, time, yaml, re.compile(''), re.match('', ''), time.from_timestamp(0), time.hour]
names = [name for value in values for name in dir(value)]";
    let (names, page): (Vec<String>, _) =
        (crate::run(script, Limits::default()).unwrap().get_as("names").unwrap(), page());
    assert!(names.len() > 80);
    for name in names {
        let spellings = [format!(".{name}("), format!(".{name}`"), format!("`{name}`")];
        assert!(spellings.iter().any(|spelling| page.contains(spelling)), "{name}");
    }
}
