//! `run`, `check`, `disasm` and `repl`.

use std::io::{BufRead, BufReader};
use std::path::Path;

use crate::sandbox::{Outcome, Sandbox};

#[test]
fn code_comes_from_a_file_an_argument_or_standard_input() {
    let sandbox = Sandbox::with(&[("a.star", "print(json.encode(struct(a = math.floor(1.5))))")]);
    assert_eq!(sandbox.run("run a.star").ok(), "{\"a\":1}\n");
    assert_eq!(sandbox.run("run -c print(1,2)").ok(), "1 2\n");
    assert_eq!(sandbox.run_with_input("run -", "print(3)").ok(), "3\n");
}

#[test]
fn every_example_runs() {
    let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples");
    let scripts: Vec<_> = examples.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!scripts.is_empty());
    for script in scripts.iter().filter(|path| path.extension().is_some_and(|extension| extension == "star")) {
        // The largest would take long in a debug build.
        let text = std::fs::read_to_string(script).unwrap().replace("PACKAGES = 10000", "PACKAGES = 50");
        assert!(!Sandbox::with(&[]).run_with_input("run -", &text).ok().is_empty());
    }
}

#[test]
fn an_error_has_its_place_its_source_and_a_backtrace() {
    let sandbox = Sandbox::with(&[("a.star", "print('before')\ndef f():\n    return 1 // 0\nf()\n")]);
    let outcome = sandbox.run("run a.star").fails(1, &["a.star:3:14", "return 1 // 0", "<toplevel> at a.star:4"]);
    assert_eq!(outcome.stdout, "before\n");
}

#[test]
fn statuses_tell_wrong_usage_from_unreadable_files() {
    let sandbox = Sandbox::with(&[("a.star", "")]);
    sandbox.run("run absent.star").fails(1, &["cannot read absent.star"]);
    for args in [
        "",
        "run",
        "run a.star -c 1",
        "run a.star --dialect go",
        "run a.star --max-memory lots",
        "run a.star --cpu-rate 0",
    ] {
        sandbox.run(args).fails(2, &["--help"]);
    }
}

#[test]
fn the_names_for_types_and_the_buck_library_follow_the_dialect() {
    let sandbox = Sandbox::with(&[
        ("typed", "Point = record(x = int)\nprint(Point(x = 1))"),
        ("library", "twice = partial(map, lambda n: 2 * n)"),
        ("buck", "load('library', 'twice')\npprint(twice([1, 2]), 'a')"),
    ]);
    assert_eq!(sandbox.run("run typed").ok(), "record[Point](x=1)\n");
    assert_eq!(sandbox.run("run --dialect buck buck").ok(), "[\n  2,\n  4\n] \"a\"\n");
    sandbox.run("run --dialect strict typed").fails(1, &["undefined name `record`"]);
    sandbox.run("check library").fails(1, &["undefined name `partial`"]);
}

#[test]
fn loads_are_relative_and_run_once() {
    let sandbox = Sandbox::with(&[
        ("app/main.star", "load(':lib/a.star', 'a')\nload('../b.star', 'b')\nprint(a + b)"),
        ("app/lib/a.star", "load('../../b.star', 'b')\na = b + 1"),
        ("b.star", "print('loading b')\nb = 10"),
    ]);
    assert_eq!(sandbox.run("run app/main.star").ok(), "loading b\n21\n");
}

#[test]
fn a_missing_file_or_a_cycle_names_the_files() {
    let sandbox = Sandbox::with(&[("a", "load('b', 'x')"), ("b", "load('./a', 'x')"), ("c", "load('absent', 'x')")]);
    sandbox.run("run a").fails(1, &["load cycle: a -> b -> a"]);
    sandbox.run("run c").fails(1, &["cannot load absent", "c:1:"]);
}

#[test]
fn each_limit_stops_a_runaway_even_in_a_loaded_file() {
    let sandbox = Sandbox::with(&[
        ("spin", "while True: x = 1"),
        ("grow", "x = []\nwhile True: x.append([1])"),
        ("main", "load('spin', 'x')"),
    ]);
    sandbox.run("run main --max-steps 1000").fails(1, &["step limit"]);
    sandbox.run("run main --timeout 50ms").fails(1, &["time limit"]);
    sandbox.run("run grow --max-memory 4MiB").fails(1, &["memory"]);
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let sandbox = Sandbox::with(&[("main", "load('yes', 'x')"), ("yes", "while True: x = print('y')")]);
    let mut child = sandbox.spawn("run main");
    assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "y");
    Outcome::of(child).ok();
}

#[test]
fn output_is_not_held_back_when_the_script_goes_quiet() {
    let sandbox = Sandbox::with(&[("a", "for i in range(5000): print(i)\nwhile True: pass")]);
    let mut child = sandbox.spawn("run a --timeout 60s");
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.take(5000).map(Result::unwrap).eq((0..5000).map(|number| number.to_string())));
    assert!(child.try_wait().unwrap().is_none());
    child.kill().and_then(|()| child.wait()).unwrap();
}

#[test]
fn check_reports_every_file_and_runs_none() {
    let sandbox = Sandbox::with(&[("good", "while True: fail()"), ("name", "rule(lenn)"), ("syntax", "x = (")]);
    assert_eq!(sandbox.run("check good").ok(), "");
    sandbox
        .run("check name absent syntax good")
        .fails(1, &["name:1:", "did you mean `len`", "cannot read absent", "syntax:1:"]);
    sandbox.run("check --dialect strict good").fails(1, &["while"]);
    sandbox.run("check --syntax-only --dialect bazel name").ok();
    sandbox.run("check --syntax-only syntax name").fails(1, &["syntax:1:"]);
}

#[test]
fn check_reports_in_the_order_of_its_arguments() {
    let long = "x = 1\n".repeat(50_000) + "1 +";
    let sandbox = Sandbox::with(&[("long", &long), ("short", "1 +")]);
    let errors = sandbox.run("check --syntax-only long short absent").stderr;
    let places = ["long:50001:", "short:1:", "cannot read absent"].map(|text| errors.find(text).unwrap());
    assert!(places.is_sorted(), "{errors}");
}

#[test]
fn disasm_lists_each_function() {
    let listing = Sandbox::with(&[("a", "def twice(x): return x + x")]).run("disasm a").ok();
    assert!(["twice", "<toplevel>", "Add"].iter().all(|word| listing.contains(word)), "{listing}");
}

#[test]
fn the_repl_keeps_its_globals_through_blocks_and_errors() {
    let input =
        "x = [1,\n2]\ndef f():\n    x.append('é')\n    return x\n\n1 // 0\nf()\nNone\nload('lib', 'y')\nif y: print(y)";
    let outcome = Sandbox::with(&[("lib", "y = 7")]).run_with_input("repl", input).fails(0, &["<input 3>:1:3"]);
    assert_eq!(outcome.stdout, "[1, 2, \"é\"]\n7\n");
}

#[test]
fn load_stays_inside_unless_a_root_is_given() {
    let sandbox = Sandbox::with(&[
        ("job/main", "load('../lib/a', 'x')\nprint(x)"),
        ("job/near", "load('b', 'x')\nprint(x)"),
        ("job/b", "x = 1"),
        ("lib/a", "x = 'hidden-42'"),
    ]);
    let from_job = |args: &str| sandbox.run_in("job", args);
    let refused = from_job("run main").fails(1, &["cannot load ../lib/a", "outside", "--root"]);
    assert!(!refused.stderr.contains("hidden-42") && refused.stdout.is_empty());
    assert_eq!(sandbox.run("run job/main").ok(), "hidden-42\n");
    assert_eq!(sandbox.run_in("lib", "run ../job/near").ok(), "1\n");
    assert_eq!(from_job("run main --root ../lib").ok(), "hidden-42\n");
    from_job("run near --root ../lib").fails(1, &["--root"]);
    assert_eq!(from_job("run near --root ../lib --root .").ok(), "1\n");
    from_job("run -c load('../lib/a','x')").fails(1, &["--root"]);
    from_job("run main --root absent").fails(2, &["no such folder"]);
    sandbox.run_with_input("repl --root job", "load('lib/a', 'x')").fails(0, &["--root"]);
}

#[test]
fn limits_are_for_the_whole_run_from_reading_on() {
    let loads: String = (0..8).map(|n| format!("load('m{n}', x{n} = 'x')\n")).collect();
    let (names, long) = ((0..8).map(|n| format!("m{n}")).collect::<Vec<_>>(), "x = [1]\n".repeat(100_000));
    let modules = names.iter().map(|name| (&**name, "x = ['a' * 1000000 for _ in range(1)] + [i for i in range(900)]"));
    let sandbox = Sandbox::with(&Vec::from_iter(modules.chain([("main", &*loads), ("long", &*long)])));
    sandbox.run("run m0 --max-memory 4MiB --max-steps 50000").ok();
    sandbox.run("run main --max-memory 4MiB").fails(1, &["memory limit"]);
    sandbox.run("run main --max-steps 50000").fails(1, &["step limit"]);
    sandbox.run("run long --max-memory 100KiB").fails(1, &["cannot read long: memory limit"]);
    sandbox.run("run long --max-memory 4MiB").fails(1, &["cannot compile long: memory limit"]);
    #[cfg(unix)]
    sandbox.run("run /dev/zero --max-memory 4MiB").fails(1, &["cannot read /dev/zero: memory limit"]);
}

#[test]
fn the_modules_are_predeclared_in_every_file_and_have_a_clock() {
    let lib = "year = time.now().year";
    let main = "load('lib', 'year')\nprint(year > 2020, yaml.decode(re.sub('a', 'b', base64.decode('W2Fd'))))";
    let sandbox = Sandbox::with(&[("lib", lib), ("main", main), ("MODULE.bazel", ""), ("BUILD", "re")]);
    assert_eq!(sandbox.run("run main").ok(), "True [\"b\"]\n");
    assert_eq!(sandbox.run("check lib main").ok(), "");
    sandbox.run("query").fails(3, &["`re`"]);
}

#[test]
fn the_list_of_commands_has_the_summary_that_each_gives_of_itself() {
    let sandbox = Sandbox::with(&[]);
    let overview = sandbox.run("--help").ok();
    for command in ["run", "test", "check", "disasm", "repl", "query", "report", "dap", "completions"] {
        let help = sandbox.run(&format!("{command} --help")).ok();
        assert!(overview.contains(help.lines().next().unwrap()) && help.contains("Options:"), "{command}: {help}");
    }
}

#[test]
fn the_summary_gives_an_option_one_line_and_leaves_bazels_flags_to_help() {
    let sandbox = Sandbox::with(&[]);
    let summary = sandbox.run("query --help").ok();
    assert!(summary.lines().any(|line| line.contains("--timeout <DURATION>") && line.contains("500ms")), "{summary}");
    assert!(!summary.contains("--deleted_packages") && sandbox.run("help query").ok().contains("--deleted_packages"));
}

#[test]
fn completions_know_the_options_of_every_command() {
    let sandbox = Sandbox::with(&[]);
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = sandbox.run(&format!("completions {shell}")).ok();
        assert!(["wall-profile", "fail-above", "junit"].iter().all(|option| script.contains(option)), "{shell}");
        assert_eq!(script.contains(r"--graph\:node_limit"), shell == "zsh");
    }
    #[cfg(unix)]
    {
        std::fs::write(sandbox.path("my file"), "").unwrap();
        let ask = r#"eval "$("$0" completions bash)"; COMP_WORDS=(larkspur "$@") COMP_CWORD=$#
            _larkspur larkspur "${@: -1}" "${@: -2:1}"; printf '%s|' "${COMPREPLY[@]}""#;
        for (words, wanted) in [
            ("run --wa", "--wall-profile|"),
            ("report --base my", "my file|"),
            ("report --metric my", "my|"),
            ("query --output lab", "label_kind|label|"),
        ] {
            let arguments =
                Vec::from_iter(["-c", ask, env!("CARGO_BIN_EXE_larkspur")].into_iter().chain(words.split(' ')));
            assert_eq!(crate::sandbox::Outcome::of(sandbox.spawn_tool("bash", &arguments).unwrap()).stdout, wanted);
        }
    }
}

#[test]
fn the_repl_finds_the_end_of_a_long_input() {
    let (items, statements) = ("1,\n".repeat(300), "    n += 1\n".repeat(300));
    let input = format!("len([\n{items}])\nlen([\n{items}  ])\n\ndef f(n):\n{statements}    return n\n\nf(1)");
    assert_eq!(Sandbox::with(&[]).run_with_input("repl", &input).ok(), "300\n300\n301\n");
}
