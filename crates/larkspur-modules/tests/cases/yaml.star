# The core schema.
eq(yaml.decode("[~, null, True, no, on, 012, 0o12, 0x1f, -1_0, 1e3, .5, -.inf, inf, 1:30, 2024-01-01, '1', !!str 1, ! 1, !!float 1]"), [None, None, True, "no", "on", 12, 10, 31, "-1_0", 1000.0, 0.5, float("-inf"), "inf", "1:30", "2024-01-01", "1", "1", "1", 1.0])
eq(yaml.decode("z: 99999999999999999999\n1: !!binary |\n  YW\n  Jj\na:\n"), {"z": 99999999999999999999, 1: b"abc", "a": None})
eq([yaml.decode(""), yaml.decode("# only this"), yaml.decode_all(""), yaml.decode_all(b"1\n---\n---\n3\n...\n")], [None, None, [], [1, None, 3]])
eq(yaml.decode("\ufeffa: |\r\n  b\r\n  c\r\nd: >-\r\n  e\r\n  f"), {"a": "b\nc\n", "d": "e f"})

# An alias is a copy, and a mapping's own keys win over merged ones.
config = yaml.decode("""
base: &base {image: alpine, ports: [80]}
web: {ports: [443], <<: *base}
job: {<<: [{image: perl}, *base], ports: []}
copy: *base
""")
config["copy"]["ports"].append(81)
eq(config.values()[:3], [{"image": "alpine", "ports": [80]}, {"ports": [443], "image": "alpine"}, {"image": "perl", "ports": []}])

for text, message in [
    ("a: 1\nb:\n  c: 1\n  c: 2", 'line 4, column 3: duplicate key "c"'),
    ("é: [1\nb", "line "),
    ("a: b: c", "line 1, column 5"),
    ("a: *b", "line 1, column 4"),
    ("&a [*a]", "line 1, column 5: an alias is inside the value that it names"),
    ("[1]: 2", "line 1, column 1: a list cannot be a key"),
    ("a: !Ref b", 'the tag "!Ref" is not supported'),
    ("!!int x", '"x" is not a valid !!int'),
    ("<<: 1", "`<<` needs a mapping"),
    ("1\n---\n2", "line 2, column 1: there is a second document"),
    (b"a:\n b\xe9", "line 2, column 3: the text is not UTF-8"),
    (b"\xff\xfea\x00", "UTF-16"),
]:
    fails(lambda: yaml.decode(text), message)

eq(yaml.encode({"name": "web", "ports": (80, [1, 2], {}), "env": [{"k": None, "v": struct(on = True)}], "run": "a\n\n  b\n", 1: b"abc"}), """\
name: web
ports:
- 80
- - 1
  - 2
- {}
env:
- k: null
  v:
    "on": true
run: |
  a

    b
1: !!binary "YWJj"
""")
for text in ["", "no", "Y", "null", "1:30", "0b1", "1_0", "017", "1e3", "2024-01-01", "=", "<<", "a: b", "a #b", "- a", " a", "*a", "---"]:
    eq(yaml.encode(text), '"%s"\n' % text)
eq([yaml.encode(it) for it in ["é界", "-v", "a:b#c", "100m", '\t"\u2028']], ["é界\n", "-v\n", "a:b#c\n", "100m\n", '"\\t\\"\\u2028"\n'])
eq(yaml.encode([1.0, 1e22, 1.5e-9, float("nan"), 1 << 70]), "- 1.0\n- 1.0e+22\n- 1.5e-9\n- .nan\n- 1180591620717411303424\n")
fails(lambda: yaml.encode([len]), "cannot encode a builtin_function_or_method")
fails(lambda: yaml.encode({(1,): 2}), "a key: cannot encode a tuple")
fails(lambda: yaml.encode("é"[:1]), "not valid UTF-8")

deep = "- " * 300 + "x\n"
eq(yaml.encode(yaml.decode(deep)), deep)

# A record keeps the order of its fields, and an enum's member is its string.
Level = enum("debug")
Logging = record(sinks = dict[Level, int], level = Level)
eq(yaml.encode(Logging(level = Level.debug, sinks = {Level.debug: 1})), "sinks:\n  debug: 1\nlevel: debug\n")
fails(lambda: yaml.encode({"debug": 1, Level.debug: 2}), 'both stand for "debug"')
