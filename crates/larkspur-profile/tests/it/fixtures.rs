//! Profiles written out by hand.

use larkspur_profile::Profile;
use larkspur_profile::profile::{Function, Label, Location, Metric};

/// A CPU profile from stacks, outermost frame first, and their milliseconds.
///
/// A frame is a built-in's name, or `name@file:start:line`. A word `key=value` is a label.
pub fn cpu_profile(stacks: &[(&str, i64)]) -> Profile {
    let mut profile = Profile::new([("samples", "count"), ("cpu", "nanoseconds")]);
    profile.period = Some((1_000_000, Metric::new("cpu", "nanoseconds")));
    for &(stack, milliseconds) in stacks {
        let (mut frames, mut labels) = (Vec::new(), Vec::new());
        for word in stack.split_whitespace() {
            match word.split(['@', ':', '=']).collect::<Vec<_>>()[..] {
                [name] => frames.push(profile.add_native(name)),
                [key, value] => labels.push(Label::text(key, value)),
                [name, file, start, line] => {
                    let function =
                        Function { name: name.into(), file: file.into(), line: start.parse().unwrap(), column: 1 };
                    let function = profile.add_function(function);
                    frames.push(profile.add_location(Location { function, line: line.parse().unwrap(), column: 1 }));
                }
                _ => panic!("bad frame {word}"),
            }
        }
        let (stack, labels) = (profile.add_stack(frames), profile.add_labels(labels));
        profile.add_sample(stack, labels, &[milliseconds, milliseconds * 1_000_000]);
    }
    profile
}

/// A profile with recursion, a built-in, labels and source.
pub fn small_profile() -> Profile {
    let mut profile = cpu_profile(&[
        ("<toplevel>@a.star:1:6 f@a.star:3:4 g@a.star:1:2 sorted package=x", 50),
        ("<toplevel>@a.star:1:6 f@a.star:3:4 g@a.star:1:2 package=y", 10),
        ("<toplevel>@a.star:1:6 f@a.star:3:5 f@a.star:3:5 f@a.star:3:4 package=x", 30),
        ("<host>", 10),
    ]);
    let source = "def g(x):\n    return sorted(x)\ndef f(n):\n    g([n])\n    n and f(n - 1)\nf(2)\n";
    profile.sources.insert("a.star".into(), source.into());
    profile.notes.push("made by hand".to_owned());
    profile
}

pub fn to_pprof(profile: &Profile) -> Vec<u8> {
    let mut bytes = Vec::new();
    profile.write_pprof_with_sources(&mut bytes).unwrap();
    bytes
}
