eq(json.encode([None, True, -1, 1 << 70, 1.5, 1e6, 2.0, (1,), range(2), set([3])]), "[null,true,-1,1180591620717411303424,1.5,1e+06,2.0,[1],[0,1],[3]]")
eq(json.encode({"b": {}, "a": struct(z = [], y = "")}), '{"a":{"y":"","z":[]},"b":{}}')
eq([json.encode(s) for s in ["a<b", "a<b\n", '"\\', "é\x01", "é"[0]]], ['"a<b"', r'"a\u003cb\n"', r'"\"\\"', r'"é\u0001"', r'"\ufffd"'])
json.encode({1: 2}) ### dict key: got int, want string
json.encode(float("nan")) ### cannot encode nan
json.encode(b"a") ### cannot encode bytes
json.encode({"a": [0, len]}) ### key "a": element 1: cannot encode builtin_function_or_method
cycle, shared = [], [1]
cycle.append({"a": cycle})
eq(json.encode([shared, shared]), "[[1],[1]]")
json.encode(cycle) ### the list contains itself
---
eq(json.decode(' {"b": [1, -2.5e1, null], "a": {"": true}, "b": false}\n'), {"b": False, "a": {"": True}})
eq(json.decode("[0, -0, 1.0, 1E2, 123456789012345678901234567890, 1e999, 5., -.5]"), [0, 0, 1.0, 100.0, 123456789012345678901234567890, float("inf"), 5.0, -0.5])
eq(json.decode(r'"\"\\\/\b\f\n\r\t\u00e9\ud83d\ude00\ud83d!"'), '"\\/\b\f\n\r\té😀\ufffd!')
eq([json.decode('"a\tb"'), json.decode('"' + "é"[0] + '"')], ["a\tb", "\ufffd"])
eq([json.decode("{", None), json.decode("", default = 1), json.decode("2", 1)], [None, 1, 2])
json.decode("") ### the text ends, want a value
json.decode("[1,]") ### at offset 3: got ']', want a value
json.decode("[1 2]") ### want ',' or ']'
json.decode("{1: 2}") ### want a string as the key
json.decode('{"a" 1}') ### want ':'
json.decode("1 2") ### want the end
json.decode("01") ### invalid number
json.decode("-") ### invalid number
json.decode("nul") ### want a value
json.decode('"a') ### no closing quote
json.decode(r'"\x41"') ### invalid escape
json.decode(r'"\u12"') ### invalid escape
json.decode(1) ### got int, want string
---
eq(json.indent('{"a":[1,{ }],"b\\"[":[]}'), '{\n\t"a": [\n\t\t1,\n\t\t{}\n\t],\n\t"b\\"[": []\n}')
eq(json.encode_indent([1], prefix = ">", indent = " "), "[\n> 1\n>]")
eq(json.indent("  1  "), "1  ")
json.indent("[nope]") ### want a value
