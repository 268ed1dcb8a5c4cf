def check(text):
    for value in attempt(json.decode, text):
        same(json.decode(json.indent(text, indent = "")), value)

        # A number that is too large decodes as an infinity, which has no encoding.
        if "inf" not in repr(value) and json.decode(json.encode(value)) != value:
            fail("encoding changed the value")
