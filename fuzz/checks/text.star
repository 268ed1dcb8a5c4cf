VALUES = [0, -1234567, 1 << 70, 0.0, -1.5e-7, 1e300, float("nan"), "", "wörld", True, None, [1], b"\xff"]

def check(text):
    for encoding in ["standard", "url_raw"]:
        same(base64.decode(base64.encode(text, encoding), encoding), text)
        for data in attempt(base64.decode, text, encoding):
            same(base64.decode(base64.encode(data, encoding), encoding), data)
    for base in [0, 10, 36]:
        for n in attempt(int, text, base):
            same(int(str(n)), n)
    for x in attempt(float, text):
        same(float(str(x)), x)
    for value in VALUES:
        attempt(text.format, value, 7, name = value)
        attempt(lambda: text % (value,))
        attempt(lambda: text % (7, value))
        attempt(lambda: text % {"name": value})
