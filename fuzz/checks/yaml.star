def check(text):
    for documents in attempt(yaml.decode_all, text):
        for value in documents:
            same(yaml.decode(yaml.encode(value)), value)
    for value in [text, bytes(text), {text: [text, {"k": text}]}]:
        for encoded in attempt(yaml.encode, value):
            same(yaml.decode(encoded), value)
